"""From the reference's examples to each rank's batches: packs, lanes and padding, the slow and obvious way."""

import itertools

import numpy as np

STEP_KEYS = ("values", "mask", "time")


def as_steps(example, shares_scaling):
    """An example with time as the last axis of every key."""
    n, steps = example["length"], {}
    for key, value in example.items():
        if key in STEP_KEYS:
            steps[key] = value[..., :n]
        elif key != "length" and not (shares_scaling and key in ("loc", "scale")):
            steps[key] = np.repeat(np.asarray(value)[..., None], n, -1)
    return steps | {"positions": np.arange(n, dtype=np.int32)}


def pieces_of_packs(lengths, length, overflow="whole", fit="next", bins=16):
    """Yield each pack as a list of (example, first step, end)."""
    opened, most = [], 1 if fit == "next" else bins

    def room(pack):
        return length - sum(end - start for _, start, end in pack)

    for i, n in enumerate(lengths):
        start = 0
        while start < n:
            fitting = [pack for pack in opened if room(pack) >= (n if overflow == "whole" else 1)]
            if not fitting:
                if len(opened) == most:
                    yield from opened
                    opened = []
                opened.append([])
                fitting = opened[-1:]
            pack = min(fitting, key=room) if fit == "best" else fitting[0]
            end = min(n, start + room(pack))
            pack.append((i, start, end))
            start = n if overflow == "truncate" else end
    yield from opened


def packed(examples, how, shares_scaling):
    for pieces in pieces_of_packs([example["length"] for example in examples], **how):
        parts = [
            {key: steps[..., start:end] for key, steps in as_steps(examples[i], shares_scaling).items()}
            | {"segment_ids": np.full(end - start, number, np.int32)}
            for number, (i, start, end) in enumerate(pieces, 1)
        ]
        pack = {"length": sum(end - start for _, start, end in pieces)}
        for key in parts[0]:
            steps = np.concatenate([part[key] for part in parts], -1)
            padding = {"record": -1, "scale": 1, "label": -100 * (steps.ndim == 1)}.get(key, 0)
            around = [(0, 0)] * (steps.ndim - 1) + [(0, how["length"] - pack["length"])]
            pack[key] = np.pad(steps, around, constant_values=padding)
        if "label" in pack:
            pack["label"] = pack["label"].T
        yield pack | ({key: examples[0][key] for key in ("loc", "scale")} if shares_scaling else {})


def packed_in_lanes(examples, how, lanes, shares_scaling):
    turns = itertools.zip_longest(*(packed(examples[lane::lanes], how, shares_scaling) for lane in range(lanes)))
    return [pack for turn in turns for pack in turn if pack]


def stacked(rows, recipe):
    batch, on_left = {}, recipe.get("pad", {}).get("side") == "left"
    for key in rows[0]:
        column = [np.asarray(row[key]) for row in rows]
        if key.endswith(STEP_KEYS):
            gaps = [max(a.shape[-1] for a in column) - a.shape[-1] for a in column]
            column = [
                np.pad(a, [(0, 0)] * (a.ndim - 1) + [(gap, 0) if on_left else (0, gap)])
                for a, gap in zip(column, gaps, strict=True)
            ]
        batch[key] = np.stack([a.T if recipe["channels_last"] and key != "label" else a for a in column])
    return batch


def dealt(rows, first, batch_size, rank, world_size):
    """The rows of each of a rank's batches, from row `first` of the stream on."""
    step = batch_size * world_size
    return [
        [rows[r] for r in range(at, min(at + step, len(rows))) if r % world_size == rank]
        for at in range(first, len(rows), step)
    ]
