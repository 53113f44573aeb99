"""Volumes and collections, of datasets and of Text-Fabric works."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from . import _engine
from ._locations import DatasetLike, located, with_sources_root
from ._options import StrPath, listed, with_lists
from .dataset import Dataset, _kind_name
from .errors import ValidationError


def _overwriting(options: dict[str, Any]) -> dict[str, Any]:
    """Let `force` and `keep` stand for `overwrite="replace"` and `overwrite="keep"`, as they do for the command."""
    force, keep = options.pop("force", False), options.pop("keep", False)
    if force and keep:
        raise ValidationError("give force or keep, and not both")
    return {"overwrite": "replace" if force else "keep" if keep else None} | options


def _several(datasets: DatasetLike | Iterable[DatasetLike]) -> list[DatasetLike]:
    return [datasets] if isinstance(datasets, Dataset) else listed(datasets)


def extract(
    work: DatasetLike, output: StrPath, volumes: Mapping[str, str | Iterable[Any]] | None = None, **options: Any
) -> list[dict[str, Any]]:
    """Cut a dataset or a Text-Fabric work into volumes in `output/<name>`. Return their names, places and counts.

    Args:
        volumes: By name, an SQL condition on fields, or a list of IDs, keys, values of `by`, or section headings.
        options: `by` gives a volume for each value of a field. `force` replaces volumes that exist, and `keep` leaves
            them. Also `drop_crossing`, `format`, `dry_run`, and for Text-Fabric `by_number`, `features` and `modules`.
    """
    selections = [
        {"name": name, **({"spec": what} if isinstance(what, str) else {"items": list(map(str, what))})}
        for name, what in (volumes or {}).items()
    ]
    options = with_lists(_overwriting(with_sources_root(options, work)), "features", "modules")
    options["volumes"] = selections or None
    made: list[dict[str, Any]] = _engine.run("extract", input=located(work), output=output, options=options)
    return made


def collect(volumes: Iterable[DatasetLike], output: StrPath, **options: Any) -> dict[str, Any]:
    """Join volumes, collections or whole datasets in `output`. Return its name, place and counts.

    Args:
        options: `names` (one for each volume), `id`, `format`, `force` and `keep`; for Text-Fabric also `volume_type`,
            `volume_feature`, `merge_types` and `feature_meta`.
    """
    parts = _several(volumes)
    options = {"dataset_id": options.pop("id", None)} | with_lists(_overwriting(options), "merge_types")
    arguments = {"input": list(map(located, parts)), "output": output, "options": with_sources_root(options, *parts)}
    made: dict[str, Any] = _engine.run("collect", **arguments)
    return made


def map_ids(source: DatasetLike, target: DatasetLike, ids: Iterable[int | str], **options: Any) -> list[Any]:
    """Translate IDs, keys or nodes between a work, its volumes and its collections, as `timeloom map` does.

    Args:
        ids: All integers, or all keys.
        options: `kind` is "record", "signal", "task" or "position". With `missing="blank"`, what the target lacks is
            None.
    """
    items = listed(ids)
    are_keys = all(isinstance(item, str) for item in items)
    if not are_keys and any(isinstance(item, str) for item in items):
        raise ValidationError("give either integers or keys, and not both")
    options = with_sources_root({"keys": are_keys and bool(items), **options}, source, target)
    if options.get("kind") is not None:
        options["kind"] = _kind_name(options["kind"]).lower()
    found = _engine.run(
        "map", input=located(source), target=located(target), items=list(map(str, items)), options=options
    )
    return [(item if are_keys else int(item)) if item else None for item in found or ()]


def carry(sources: Iterable[DatasetLike], target: DatasetLike, output: StrPath, **options: Any) -> dict[str, Any]:
    """Take what was added to some volumes over to a related dataset, as a new version of it in `output`.

    Args:
        options: `only` (the names to carry), `version`, `force` and `keep`.
    """
    parts = _several(sources)
    options = with_lists(_overwriting(with_sources_root(options, target, *parts)), "only")
    arguments = {"input": list(map(located, parts)), "target": located(target), "output": output, "options": options}
    carried: dict[str, Any] = _engine.run("carry", **arguments)
    return carried


def list_volumes(location: DatasetLike, **options: Any) -> list[dict[str, Any]]:
    """Say what the volumes and collections in a directory were made from."""
    return _engine.run("list_volumes", input=located(location), options=with_sources_root(options, location)) or []
