"""Examples and batches from Python: the same bytes as the command, and as a source for PyTorch and Grain."""

import csv
import datetime
import itertools
import json
import math
import multiprocessing
import os
import pickle
import runpy
import signal
from pathlib import Path

import numpy as np
import pytest
import timeloom as tl

ECG = {
    "fields": r"(?P<ecg_id>\d+)",
    "join": "ptbxl/ptbxl_database_excerpt.csv",
    "on": "ecg_id",
    "list": "scp_codes",
    "tasks": "QUESTIONS",
}
VOWELS = ["ts/JapaneseVowels_TRAIN.ts", "ts/JapaneseVowels_TEST.ts"]
IMPORTS = {
    "occ": (["csv/datatest.txt"], {"time": "date", "freq": "1min"}),
    "digits": (["wav/*.wav"], {"fields": r"(?P<digit>\d)_(?P<speaker>[a-z]+)"}),
    "ett": (["csv/ETTh1.csv"], {"time": "date"}),
    "ecg": (["ptbxl/challenge2021", "ptbxl/records100"], ECG),
    "sleep": (["edf/short_psg.edf"], {"events": "stage=edf/SC4001EC-Hypnogram.edf"}),
    "vowels": (VOWELS, {}),
    "m1": (["tsf/m1_yearly_dataset.tsf"], {}),
}
LEADS = {
    "channels": ["I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"],
    "resample": {"freq": "100Hz", "method": "poly"},
    "splits": {"by": "strat_fold", "train": [1, 2, 3, 4, 5, 6, 7, 8], "validation": [9], "test": [10]},
    "normalize": "record",
}
SENSOR = {
    "splits": {"by": "time", "train": 0.6, "validation": 0.2, "test": 0.2},
    "window": {"size": "30min", "stride": "10min"},
    "label": {"from": "Occupancy", "classes": [0, 1]},
    "normalize": "train",
}
CLASSIFY = {"label": {"from": "label"}, "normalize": "train"}
SHORT = {"univariate": True, "window": {"size": 16, "min_size": 4, "horizon": 6, "stride": 1}, "normalize": "window"}
JOBS = {
    "sensor log": ("occ", "train", 157, SENSOR),
    "by speaker": (
        *("digits", "train", 18),
        {
            "window": {"size": "100ms"},
            "label": {"from": "digit", "classes": [0, 1]},
            "splits": {"by": "speaker", "train": 0.5, "validation": 0.25, "test": 0.25},
        },
    ),
    "forecasting": (
        *("ett", "test", 2785),
        {
            "splits": {"by": "time", "train": [0, 8640], "validation": [8640, 11520], "test": [11520, 14400]},
            "window": {"size": 96, "horizon": 96, "stride": 1},
            "normalize": "train",
        },
    ),
    "label table": ("ecg", "train", 9, LEADS | {"label": {"from": "scp_codes"}}),
    "sleep": (
        *("sleep", None, 10),
        {
            "channels": {"emg": ["EMG submental"], "eeg": ["EEG Fpz-Cz", "EEG Pz-Oz"]},
            "window": {"size": "30s"},
            "label": {"from": "stage"},
        },
    ),
    "archive": ("vowels", "test", 370, CLASSIFY | {"pad": {"length": 29}}),
    "questions": ("ecg", "train", 18, LEADS | {"examples": "tasks", "text": {"prompt": "{scale[1]:.3f}. {prompt}"}}),
    "mixing": (None, None, 124_763, SHORT | {"mix": [{"dataset": "ett", "weight": 3}, {"dataset": "m1", "weight": 1}]}),
    "packing": ("vowels", "train", 270, CLASSIFY | {"pack": {"length": 128}}),
}


@pytest.fixture(scope="module")
def root(cli, shared, tmp_path_factory):
    """Holds each dataset twice: under python/ and under command/."""
    root = tmp_path_factory.mktemp("jobs")
    with open(shared / "data" / ECG["join"]) as table, open(root / "qa.csv", "w", newline="") as questions:
        pairs = [(row["ecg_id"], f"{c.title()}?", row[c]) for row in csv.DictReader(table) for c in ("age", "report")]
        csv.writer(questions).writerows([("ecg_id", "prompt", "answer"), *pairs])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shared / "data")
        for name, (files, options) in IMPORTS.items():
            options = {key: root / "qa.csv" if value == "QUESTIONS" else value for key, value in options.items()}
            summary = tl.import_files(files, root / "python" / name, quiet=True, **options).import_summary
            flags = [f"--{key}={value}" for key, value in options.items()]
            printed = json.loads(cli("import", *files, *flags, "-o", root / "command" / name, "--json").stdout)
            assert summary.items() <= printed.items()
    return root


@pytest.fixture(scope="module")
def sensor(root):
    return tl.open(root / "python/occ").examples(SENSOR, split="train")


def contents(batches):
    batches = list(batches)
    joined = {key: np.concatenate([np.asarray(batch[key]) for batch in batches]) for key in batches[0]}
    return {key: (array.dtype, array.shape, array.tobytes()) for key, array in joined.items()}


def unchanged(value):
    return value


def jitter(example, rng):
    return example | {"values": example["values"] + rng.standard_normal(example["values"].shape, np.float32)}


@pytest.mark.parametrize("job", JOBS)
def test_python_gives_the_bytes_and_the_state_of_the_command(job, root, cli, tmp_path):
    name, split, count, recipe = JOBS[job]
    for side in ("python", "command"):
        (root / side / "r.json").write_text(json.dumps(recipe))
    flags = ["--batch-size=4", "--shuffle", "--seed=5", "--steps=6", *([f"--split={split}"] if split else [])]
    files = ["--recipe", "r.json", "-o", tmp_path / "out.npz", "--state", tmp_path / "state.json"]
    cli("batches", *([name] if name else []), *flags, *files, cwd=root / "command")
    with np.load(tmp_path / "out.npz") as saved:
        expected = contents([dict(saved)])

    ex = tl.open(root / "python" / name).examples(split=split, **recipe) if name else tl.mix(root / "python/r.json")
    assert len(ex) == count
    loader = ex.batches(4, shuffle=True, seed=5)
    assert contents(itertools.islice(loader, 6)) == expected
    assert contents(itertools.islice(ex.map(unchanged).batches(4, shuffle=True, seed=5), 6)) == expected
    state = json.loads((tmp_path / "state.json").read_text())
    assert {**loader.state_dict(), "data": None} == {**state, "data": None}  # the two imports differ in their IDs


def test_indexing_agrees_with_batches(sensor):
    (batch,) = sensor.batches(200)
    assert sensor[0]["values"][:, 0] == pytest.approx([1.92607, 0.48561, 1.43560, 0.02793, 1.11050], abs=1e-4)
    assert contents({key: [value] for key, value in example.items()} for example in sensor) == contents([batch])
    assert sensor[np.int64(-1)]["start"] == batch["start"][-1]
    assert (sensor.classes, sensor.counts()[0]["splits"][0]["classes"]) == ([0, 1], [88, 69])
    assert "157 examples" in repr(sensor) and "Humidity" in sensor._repr_html_()
    test = pickle.loads(pickle.dumps(sensor.split("test")))
    assert (len(test), test[0]["start"], test[0]["loc"].tolist()) == (51, 2132, sensor[0]["loc"].tolist())
    with pytest.raises(IndexError):
        sensor[157]


def test_attached_functions(sensor):
    occupied = sensor.random_map(jitter).filter(lambda example: example["label"])
    assert len(list(occupied)) == 69
    with pytest.raises(TypeError, match="filtered"):
        len(occupied)

    def loader(**options):
        return occupied.batches(8, shuffle=True, epochs=2, **options).map(lambda b: b | {"mean": b["values"].mean(2)})

    first = loader()
    head = list(itertools.islice(first, 5))
    resumed = loader(workers=2, threads=1)
    resumed.load_state_dict(first.state_dict())
    assert contents([*head, *resumed]) == contents(loader())
    assert len(np.unique(np.concatenate([batch["mean"] for batch in loader()]), axis=0)) == 2 * 69
    with pytest.raises(tl.StateError, match="recipe differs"):
        sensor.batches(8, shuffle=True, epochs=2).load_state_dict(first.state_dict())

    odd = sensor.map(lambda e: (e["values"].astype("f2"), "text", Path("p"), 0.5))
    halves, texts, paths, floats = next(iter(odd.batches(2)))
    assert (halves.dtype, halves.shape, texts, paths) == (np.float16, (2, 5, 30), ["text"] * 2, [Path("p")] * 2)
    assert floats.tolist() == [0.5, 0.5]


def test_mix_of_examples(root):
    parts = [tl.open(root / "python" / name).examples(SHORT) for name in ("ett", "m1")]
    mixed = pickle.loads(pickle.dumps(tl.mix(parts, weights=[3, 1])))
    assert np.bincount(next(iter(mixed.batches(400)))["dataset"]).tolist() == [300, 100]


def test_parts_of_a_mix_keep_their_functions(sensor):
    noisy, occupied = sensor.random_map(jitter), sensor.filter(lambda example: example["label"])
    plain = next(iter(tl.mix([sensor, sensor]).batches(60)))
    batch = next(iter(tl.mix([noisy, sensor]).random_map(lambda e, rng: e | {"draw": rng.random()}).batches(60)))
    assert (batch["values"] != plain["values"]).all((1, 2)).tolist() == (batch["dataset"] == 0).tolist()
    assert not (batch["values"] != plain["values"])[batch["dataset"] == 1].any()
    (batch,) = tl.mix([sensor, occupied]).batches(999, epochs=1)
    assert np.bincount(batch["dataset"]).tolist() == [157, 69]


def test_recipes_take_the_values_of_numpy_and_pandas(root, sensor):
    import pandas as pd

    def examples(**keys):
        return contents(tl.open(root / "python/occ").examples(SENSOR, split="train", **keys).batches(200))

    cut = datetime.datetime(2015, 2, 2, 14, 19) + datetime.timedelta(minutes=1599)
    half_hour, expected = datetime.timedelta(minutes=30), contents(sensor.batches(200))
    for size, end in [
        (half_hour, cut),
        (pd.Timedelta(half_hour), pd.Timestamp(cut)),
        (np.timedelta64(half_hour, "ns"), np.datetime64(cut, "ns")),
    ]:
        assert examples(window={"size": size, "stride": 10}, splits={"by": "time", "train": (0, end)}) == expected
    label = {"from": "Occupancy", "map": dict(zip(np.arange(2), "ny", strict=True)), "classes": {"y", "n"}}
    splits = {"by": "time", "train": np.float32(0.6), "test": np.float32(0.4)}
    assert examples(label=label, splits=splits, channels=pd.Index(sensor.channels)) == expected
    for size in (np.timedelta64(30, "ns"), np.timedelta64(1, "M"), np.timedelta64("NaT", "s")):
        with pytest.raises(tl.ValidationError, match="microseconds"):
            examples(window={"size": size})


def test_masked_arrays_keep_their_masks(sensor):
    def hide(example):
        return {"x": np.ma.masked_equal([0, 10], example["start"])}

    for loader in (sensor.map(hide).batches(3), tl.DataLoader(sensor[:3], [tl.Map(hide)], batch_size=3)):
        assert next(iter(loader))["x"].tolist() == [[None, 10], [0, None], [0, 10]]
    with pytest.raises(tl.ValidationError, match="mask"):
        next(tl.Pack(2, "x")(sensor.map(hide)))


def test_recipe_errors_and_endless_epochs(root, sensor):
    with pytest.raises(tl.ValidationError, match="windw"):
        tl.open(root / "python/occ").examples(windw={})
    with pytest.raises(TypeError, match="unknown"):
        len(sensor.batches(1, epochs=math.inf))


def test_rank_comes_from_torch_distributed(sensor, monkeypatch):
    import torch

    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    batch = next(iter(sensor.batches(2, format="torch")))
    assert (batch["start"].tolist(), batch["values"].dtype, batch["mask"].dtype) == (
        [10, 30],
        torch.float32,
        torch.bool,
    )
    assert next(iter(sensor.batches(2, world_size=1)))["start"].tolist() == [0, 10]


@pytest.mark.parametrize(("method", "workers"), [("fork", 2), ("spawn", 1)])
def test_source_for_pytorch_after_the_parent_has_read(sensor, method, workers):
    import torch

    expected = contents(sensor.batches(16))
    loader = torch.utils.data.DataLoader(sensor, 16, num_workers=workers, multiprocessing_context=method)
    assert contents(loader) == expected


def test_batches_are_no_source_for_another_loader(sensor):
    import torch

    for batch_size in (1, None):
        with pytest.raises(TypeError, match="Loop over it directly"):
            next(iter(torch.utils.data.DataLoader(sensor.batches(16), batch_size)))
    with pytest.raises(TypeError, match="integer indexing, unlike Batches"):
        tl.DataLoader(sensor.batches(16))


def test_source_for_grain_with_its_sixteen_threads(sensor):
    import grain

    dataset = grain.MapDataset.source(sensor).repeat(5).to_iter_dataset(grain.ReadOptions()).batch(16)
    assert contents(dataset) == contents(sensor.batches(16, epochs=5))


def test_the_training_example_ends_with_the_same_weights_after_a_kill(shared, tmp_path):
    import torch

    torch.optim.SGD([torch.zeros(1)])  # its imports take seconds, which the forks then share
    main = runpy.run_path(str(Path(__file__).parent.parent / "examples/train_and_resume.py"))["main"]

    def train(name, kill_at=None):
        def run():
            torch.set_num_threads(1)
            steps = itertools.count(1)
            zero_grad = torch.optim.Optimizer.zero_grad
            torch.optim.Optimizer.zero_grad = lambda self: (
                os.kill(os.getpid(), signal.SIGKILL) if next(steps) == kill_at else zero_grad(self)
            )
            main(tmp_path / name, [str(shared / "data" / file) for file in VOWELS], epochs=3)

        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        process.join()
        return process.exitcode, torch.load(tmp_path / name / "checkpoint.pt")

    status, unbroken = train("unbroken")
    assert (status, unbroken["step"]) == (0, 26)
    status, killed = train("broken", kill_at=17)
    assert (status, killed["step"]) == (-signal.SIGKILL, 10)
    _, resumed = train("broken")
    assert all(torch.equal(weights, resumed["model"][name]) for name, weights in unbroken["model"].items())


def test_nan_itself_can_fill(tmp_path):
    (tmp_path / "holes.csv").write_text("step,x\n0,1.5\n1,\n2,3.5\n")
    ds = tl.import_files(tmp_path / "holes.csv", tmp_path / "holes", time="step")
    for fill in (math.nan, {"x": np.float32("nan")}):
        np.testing.assert_array_equal(ds.examples(fill=fill)[0]["values"], [[1.5, math.nan, 3.5]])
