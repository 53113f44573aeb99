"""Seeded random recipes over random datasets that timenet wrote, against an independent reference."""

import json
import os
from fractions import Fraction
from random import Random

import numpy as np
import pytest
from recipe_reference import Recording, Reference, Series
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
    if r.random() < 0.6:
        recipe["label"] = random_label(r)
        # The reference has no rule for a label's channel that is slower than the examples.
        if recipe["label"]["from"] in ("state", "level", "mood") and (period or PERIOD) < PERIOD:
            del recipe["label"]
    return recipe


WORLDS = {  # irregular, lengths, scale of sizes, backend, recipes
    "regular": (False, (60, 200), 1, "parquet", 50),
    "irregular": (True, (60, 200), 1, "parquet", 20),
    "long": (False, (9_000, 18_000), 211, "zarr", 8),
}


@pytest.mark.filterwarnings("ignore:.*falls outside record")
@pytest.mark.parametrize("seed", range(12 if SOAK else 1))
@pytest.mark.parametrize("world", WORLDS)
def test_random_recipes_give_what_the_reference_gives(cli, tmp_path, world, seed):
    irregular, lengths, scale, backend, count = WORLDS[world]
    rng, r = np.random.default_rng(seed), Random(f"{world} {seed}")
    recordings = [random_recording(rng, i, int(rng.integers(*lengths)), irregular) for i in range(4 if scale > 1 else 9)]
    release = write_with_timenet(tmp_path, recordings, backend)
    path, output, compared = tmp_path / "recipe.json", tmp_path / "batches.npz", 0
    for _ in range(count):
        recipe, split = random_recipe(r, irregular, scale), r.choice([None, "train", "test"])
        path.write_text(json.dumps(recipe))
        want = Reference(recordings, recipe, CONDITIONS.get(recipe.get("where"), bool)).archive(split)
        options = ["--batch-size", r.choice([1, 7, 64]), "--threads", r.choice([1, 3]), *(["--split", split] * bool(split))]
        options += ["--cache", r.choice(["0", "40KB", "1GB"])]
        print("recipe:", json.dumps(recipe), options)
        cli("batches", release, "--recipe", path, "-o", output, *options, status=0 if want else 1)
        if not want:
            continue
        with np.load(output) as got:
            assert set(got) - {"task"} == set(want)
            for key, array in want.items():
                assert got[key].shape == array.shape, key
                if array.dtype.kind == "f":
                    assert got[key].dtype == array.dtype, key
                    np.testing.assert_allclose(got[key], array, rtol=1e-5, atol=1e-5, err_msg=key)
                else:
                    np.testing.assert_array_equal(got[key], array, err_msg=key)
        compared += 1
    assert compared > count * 0.6
