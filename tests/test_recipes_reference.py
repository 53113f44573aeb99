"""Seeded random recipes over random datasets that timenet wrote, against an independent reference."""

import itertools
import json
import os
from fractions import Fraction
from random import Random

import numpy as np
import pytest
import timeloom as tl
from recipe_reference import Recording, Reference, Series
from stream_reference import dealt, packed_in_lanes, stacked
from timenet import dataset as model
from timenet import types
from timenet.writer import TimeFWriter

SOAK = bool(os.environ.get("TIMELOOM_SOAK"))
PERIOD = 10_000
DTYPES = {"a": "float32", "b": "float64", "c": "int16", "slow": "float32", "state": "int32", "level": "float64"}
STAGES = ["wake", "light", "deep", "?"]
MOODS = ["calm", "busy", "alarm"]
CONDITIONS = {"fold < 3": lambda f: f["fold"] < 3, "subject <> 's1'": lambda f: f["subject"] != "s1"}


def runs(rng, n, choices, longest):
    picks = rng.integers(len(choices), size=n)
    return np.repeat(np.array(choices, object)[picks], rng.integers(1, longest, n))[:n]


def random_recording(rng, index, n, irregular):
    times = PERIOD * np.arange(n)
    if irregular:
        times = 777 + np.cumsum(rng.choice([9_900, 10_000, 10_100, 0, 45_000], n, p=[0.3, 0.37, 0.3, 0.01, 0.02]))

    def series(values, missing=0.0, every=1):
        values = values[::every].astype(float)
        values[runs(rng, len(values), [False] * 19 + [True], 12).astype(bool) & (rng.random() < missing)] = np.nan
        return Series(values, times[::every][: len(values)], None if irregular else PERIOD * every)

    channels = {
        "a": series(rng.normal(3, 2, n).astype(np.float32), missing=0.7),
        "b": series(1e6 + rng.normal(size=n - (index % 3) * 5 * (not irregular)).cumsum(), missing=0.3),
        "state": series(runs(rng, n, [0, 1, 5], 25), missing=0.5),
        "level": series(rng.integers(4, size=n) / 4, missing=0.8),
        "mood": Series(runs(rng, n, [*MOODS, None], 30), times, None if irregular else PERIOD),
    }
    if index % 4:
        channels["cC"[index % 2]] = series(rng.integers(-9, 9, n) * (index != 3))
    if not irregular:
        channels["slow"] = series(rng.normal(size=n).astype(np.float32), missing=0.3, every=4)
    edges = np.unique(rng.integers(0, n + 20, 9)) * PERIOD * 5 + rng.integers(PERIOD)
    events = [(int(a), int(b), str(rng.choice(STAGES))) for a, b in zip(edges[:-1] // 5, edges[1:] // 5, strict=True)]
    # Each event holds a step at any of the rates, since the reference has no rule for one that falls between two.
    events = [e for e in events if rng.random() < 0.8 and times[0] < e[0] < min(e[1] - 80_000, times[-1] - 200_000)]
    scope = (int(times[n // 4]), int(times[n - 3]))
    tasks = [(f"Q{index}.{i} é?", f"A{i}", scope if i == 1 else None) for i in range(index % 4)]
    fields = {"subject": f"s{index % 5}", "fold": index % 4, "split": ["train", "test", "train"][index % 3]}
    fields["tags"] = [tag for tag in "xyz" if rng.random() < 0.5] or ["x"]
    return Recording(channels, fields | ({"weight": 60.5 + index} if index % 3 else {}), events, tasks)


def signal_of(name, series, identity, axis):
    dtype = DTYPES.get(name.lower(), "enum")
    spec = types.TimeSeriesSpec(
        dtype, dtype, types.ureg.Unit(""), dtype, tuple(MOODS) if dtype == "enum" else (), nullable=True
    )
    plain = int if "int" in dtype else lambda value: value
    # A stored NaN is missing, as a null is.
    data = [None if v is None or (v != v and name != "b") else plain(v) for v in series.values.tolist()]
    if series.period is None:
        return model.Signal.from_irregular(data, time_offsets_us=series.times, spec=spec, name=name, id=identity)
    return model.Signal.from_values(data, spec=spec, name=name, id=identity, time_axis=axis(series.period))


def write_with_timenet(root, recordings, backend):
    card = types.DatasetMetadata("test/random", types.Version(1, 0, 0), "Random", "Random.", types.License.CC0_1_0)
    dataset = model.TimeFDataset(metadata=card)
    for index, recording in enumerate(recordings):
        signals = tuple(
            signal_of(name, series, f"{index}-{name}", lambda period: model.RegularAxis(period_us=Fraction(period)))
            for name, series in recording.channels.items()
        )
        source = model.Source(name="device", signals=signals)
        record = dataset.add_record(record=model.Record(record_id=f"r{index:02}", sources=(source,)))
        notes = [types.Annotation(key=key, value=value) for key, value in recording.fields.items()]
        for start, end, text in recording.events:
            notes.append(types.Annotation(key="stage", value=text, span=types.TimeInterval.micros(start, end)))
        record.add_annotations(notes)
        for i, (prompt, answer, scope) in enumerate(recording.tasks):
            span = scope and types.TimeInterval.micros(*scope)
            task = types.AnswerTask(id=f"{i}-{index}", inputs=(record,), prompt=prompt, targets=(answer,), scope=span)
            dataset.add_task(task=task)
    dataset.derive_schema()
    sizes = {"chunk_max_bytes": 4096, "compression_level": 1, "values_backend": backend}
    with TimeFWriter(root, dataset, **sizes) as writer:
        writer.write()
    return root / "test" / "random" / "1.0.0"


def random_label(r):
    reduce = r.choice(["majority", "majority", "last", "max"])
    stages = {"wake": "W", "light": "N", "deep": "N", "?": None}
    return {"reduce": reduce} | r.choice(
        [
            {"from": "subject", "classes": ["s4", "s3", "s2", "s1", "s0"]},
            {"from": "tags", "classes": ["z", "x", "y"]},
            {"from": "weight"},
            {"from": "state", "classes": [5, 0, 1]},
            {"from": "state", "classes": [0, 1, 5, 9], "default": 9},
            {"from": "level", "reduce": r.choice([reduce, "mean"])},
            {"from": "mood", "classes": MOODS},
            {"from": "stage", "map": stages, "classes": ["W", "N"]},
            {"from": "stage", "map": stages, "classes": ["none", "N", "W"], "default": "none"},
        ]
    )


def random_recipe(r, irregular, scale):
    """A recipe that is sound for the dataset. Sizes are multiples of scale steps."""
    grouped, period = not irregular and r.random() < 0.3, None if irregular else PERIOD
    names = r.sample(["a", "B", "c"], r.randint(1, 3))
    names += ["a"] * (names == ["c"])
    recipe = {
        "examples": r.choice(["records", "records", "tasks"]),
        "channels": dict(r.sample([("fast", names), ("lazy", ["slow"])], 2)) if grouped else names,
        "missing_channels": r.choice(["mask", "skip"]),
        "univariate": not grouped and r.random() < 0.3,
        "normalize": r.choice(["none", "train", "record", "window"]),
        "fill": r.choice(["zero", "ffill", "linear"]),
        "fields": r.sample(["subject", "fold", "weight"], r.randint(0, 2)),
        "text": r.choice([{}, {"note": "{subject:>4} {tags[0]} from {start}"}]),
        "pad": {"multiple": r.choice([1, 1, 8]), "side": r.choice(["right", "left"])},
        "channels_last": r.random() < 0.3,
        "timestamps": r.random() < 0.3,
    }
    if r.random() < 0.25:
        recipe["where"] = r.choice(list(CONDITIONS))
    if r.random() < 0.4:
        period = r.choice([10_000, 20_000, 25_000, 4_000, 70_000])
        recipe["resample"] = {"freq": f"{period}us", "method": "mean" if irregular else r.choice(["poly", "mean"])}
    unit = 4 * PERIOD if grouped and "resample" not in recipe else period

    def size(most):
        count = r.randint(1, most) * scale
        return f"{count * unit}us" if unit and (grouped or r.random() < 0.5) else count

    splits = r.choice(
        [
            None,
            {"by": "time", "train": 0.58, "validation": 0.29, "test": 0.1},
            {"by": "time", "train": [0, 21 * scale], "test": [22 * scale, None]},
            {"by": "subject", "train": 0.6, "test": 0.4, "seed": r.randrange(9)},
            {"by": "fold", "train": [1, 2], "test": [3]},
        ]
    )
    if splits:
        recipe["splits"] = splits
    if r.random() < 0.8:
        window = {"size": size(12), "stride": size(15), "horizon": size(5), "min_observed": r.choice([0.5, 0.9, 1])}
        window["min_size"] = f"{unit * scale}us" if grouped else scale
        window["max_gap"] = r.choice(["any", "10050us", "50000us"])
        recipe["window"] = {key: value for key, value in window.items() if key == "size" or r.random() < 0.5}
    elif r.random() < 0.5:
        recipe["pad"] |= {"length": size(60), "truncate": r.choice([True, "left"])}
    if recipe["normalize"] == "record" and "horizon" in recipe.get("window", {}) and (splits or {}).get("by") != "time":
        recipe["normalize"] = "window"
    if r.random() < 0.6:
        recipe["label"] = random_label(r)
    return recipe


def packable(recipe):
    """A recipe without what a pack has no place for."""
    recipe = recipe | {"examples": "records", "text": {}, "pad": {"multiple": 1, "side": "right"}}
    recipe["fields"] = [name for name in recipe["fields"] if name != "subject"]
    if "window" in recipe:
        recipe["window"] = {key: value for key, value in recipe["window"].items() if key != "horizon"}
    return recipe


def random_pack(r, longest):
    if r.random() < 0.5:
        return {"length": r.randint(longest // 4 + 1, 2 * longest), "overflow": r.choice(["split", "truncate"])}
    fits = [{}, {"fit": "first", "bins": 3}, {"fit": "best", "bins": 4}, {"fit": "best"}]
    return {"length": r.randint(longest, 3 * longest)} | r.choice(fits)


def random_stream(r, ds, recordings, recipe):
    """Return a recipe's examples, perhaps packed or mixed, options for their batches, and the rows that are due."""
    packs = isinstance(recipe["channels"], list) and r.random() < 0.4
    recipes = [packable(recipe) if packs else recipe]
    if r.random() < 0.3:
        recipes.append(recipes[0] | {"normalize": r.choice(["none", "window"]), "where": r.choice(list(CONDITIONS))})
    split, parts = r.choice(["all", "train", "test"]), []
    print("recipes:", json.dumps(recipes), split)
    for one in recipes:
        parts.append(Reference(recordings, one, CONDITIONS.get(one.get("where"), bool)).examples(split))
        if not parts[-1]:
            with pytest.raises(tl.ValidationError, match="empty|no examples|no split"):
                ds.examples(one, split=split)
            return None
    keys = {"split": split, "threads": r.choice([1, 3]), "cache_bytes": r.choice([-1, 40_000, 10**9])}
    if packs:
        keys |= {"pad": None, "pack": random_pack(r, max(int(e["length"]) for part in parts for e in part))}
    sources, source = [ds.examples(one, **keys) for one in recipes], parts[0]
    examples = sources[0]
    if len(parts) > 1:
        weights = r.choice([[1, 1], [3, 1], [0.3, 0.7]])
        examples, source = tl.mix(sources, weights), tl.mix(as_mixed(parts), weights)
    options = {"shuffle": r.random() < 0.7, "seed": r.randrange(9), "epochs": 1 + (len(source) < 40)}
    # The order alone is not the reference's own. The loader's tests cover it.
    rows = list(tl.DataLoader(source, shuffle=options["shuffle"], seed=options["seed"], num_epochs=options["epochs"]))
    if packs:
        options["lanes"] = r.choice([1, 2, 3])
        rows = packed_in_lanes(rows, keys["pack"], options["lanes"], shares_scaling(recipes))
    print("options:", keys, options)
    return examples, options, rows


def as_mixed(parts):
    """Number the parts. One part's scaling gives all of them the keys for it."""
    scaled = {key: value for part in parts for key, value in part[0].items() if key.endswith(("loc", "scale"))}
    unscaled = {key: np.full_like(value, key.endswith("scale")) for key, value in scaled.items()}
    return [[unscaled | example | {"dataset": number} for example in part] for number, part in enumerate(parts)]


def shares_scaling(recipes):
    return len(recipes) == 1 and recipes[0]["normalize"] == "train" and not recipes[0]["univariate"]


def assert_holds(batch, rows, recipe):
    real = batch.pop("row_mask", np.ones(len(batch["record"]), bool))
    assert real.tolist() == [i < len(rows) for i in range(len(real))]
    assert (batch["record"][~real] == -1).all()
    assert not any(column[~real].any() for key, column in batch.items() if key.endswith(("mask", "values")))
    want = stacked(rows, recipe) if rows else {}
    assert not rows or set(batch) - {"task"} == set(want)
    for key, array in want.items():
        got = np.asarray(batch[key])[real]
        assert got.shape == array.shape and (got.dtype == array.dtype or array.dtype.kind == "U"), key
        if array.dtype.kind == "f":
            assert np.allclose(got, array, rtol=1e-5, atol=1e-5, equal_nan=True), key
        else:
            assert np.array_equal(got, array), key


def check_ranks(r, examples, options, rows, recipe):
    """Read some steps on one number of ranks, and then the rest on another."""
    examples, state, first = examples.map(dict) if r.random() < 0.3 else examples, None, 0
    for steps in (r.randint(0, 2), None):
        world_size, batch_size = r.choice([1, 2, 3]), r.choice([1, 7, 64] if steps or len(rows) < 60 else [19, 64])
        for rank in range(world_size):
            ranked = {"rank": rank, "world_size": world_size, "pad_remainder": r.random() < 0.3}
            print("reading:", first, steps, batch_size, ranked)
            loader = examples.batches(batch_size, **ranked, **options)
            if state:
                loader.load_state_dict(state)
            due = dealt(rows, first, batch_size, rank, world_size)[:steps]
            for batch, own in zip(itertools.islice(loader, steps), due, strict=True):
                assert_holds(batch, own, recipe)
        state, first = loader.state_dict(), min(first + len(due) * batch_size * world_size, len(rows))


WORLDS = {  # irregular, lengths, scale of sizes, backend, recipes
    "regular": (False, (60, 200), 1, "parquet", 26),
    "irregular": (True, (60, 200), 1, "parquet", 14),
    "long": (False, (9_000, 18_000), 211, "zarr", 6),
}


@pytest.mark.filterwarnings("ignore:.*falls outside record")
@pytest.mark.parametrize("seed", range(12 if SOAK else 1))
@pytest.mark.parametrize("world", WORLDS)
def test_random_recipes_give_what_the_reference_gives(tmp_path, world, seed):
    irregular, lengths, scale, backend, count = WORLDS[world]
    rng, r = np.random.default_rng(seed), Random(f"{world} {seed}")
    recordings = [
        random_recording(rng, i, int(rng.integers(*lengths)), irregular) for i in range(4 if scale > 1 else 9)
    ]
    ds, compared = tl.open(write_with_timenet(tmp_path, recordings, backend)), 0
    for _ in range(count):
        recipe = random_recipe(r, irregular, scale)
        if stream := random_stream(r, ds, recordings, recipe):
            check_ranks(r, *stream, recipe)
            compared += 1
    assert compared >= count // 2
