"""Drives Text-Fabric for the Go tests. `load DIR...` prints what it reads; `rewrite` has it save and cut works."""

import json
import sys
from contextlib import redirect_stdout

from tf.fabric import Fabric
from tf.volumes import extract


def read(directory):
    fabric = Fabric(locations=directory, silent="deep")
    api = fabric.loadAll(silent="deep")
    assert api, f"Text-Fabric does not load {directory}"
    return fabric, api


def text(value):
    return "" if value is None else str(value)


def load(directory):
    _, api = read(directory)
    nodes = {name: {node: text(value) for node, value in api.Fs(name).items()} for name in api.Fall()}
    edges = {}
    for name in api.Eall():
        valued = getattr(api.Es(name), "doValues", False)
        edges[name] = {
            f"{source}>{target}": text(targets[target]) if valued else ""
            for source, targets in api.Es(name).items()
            for target in targets
        }
    return {"Nodes": nodes, "Edges": edges, "Ranking": [level[0] for level in api.C.levels.data]}


def rewrite(work, copy, volumes):
    """Save a work again with Text-Fabric's writer, and cut that copy into a volume per section."""
    fabric, api = read(work)
    nodes = {name: dict(api.Fs(name).items()) for name in api.Fall()}
    edges = {name: dict(api.Es(name).items()) for name in api.Eall()}
    meta = {name: dict(fabric.features[name].metaData) for name in [*nodes, *edges, "otext"]}
    for name in edges:
        meta[name]["edgeValues"] = fabric.features[name].edgeValues
    assert fabric.save(nodeFeatures=nodes, edgeFeatures=edges, metaData=meta, location=copy, silent="deep")
    assert extract(copy, volumes, byTitle=False, silent="deep")


if __name__ == "__main__":
    command, *args = sys.argv[1:]
    with redirect_stdout(sys.stderr):
        if command == "load":
            result = [load(directory) for directory in args]
        else:
            result = [rewrite(*args[i : i + 3]) for i in range(0, len(args), 3)]
    json.dump(result, sys.stdout)
