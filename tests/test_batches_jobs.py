"""Whole jobs on real files, from `timeloom import` to `timeloom batches`.

The figures were computed with pandas, NumPy, SciPy, wfdb and pyedflib.
"""

import csv
import json
from datetime import datetime, timedelta

import numpy as np
import pytest

SPLITS = ("train", "validation", "test")


def close(want):
    return pytest.approx(want, rel=1e-4, abs=1e-4)


class Job:
    def __init__(self, cli, data, directory):
        self.cli, self.data, self.directory = cli, data, directory

    def load(self, name, *args):
        self.cli("import", *args, "-o", self.directory / name, cwd=self.data)

    def run(self, dataset, recipe, *args, status=0):
        (self.directory / "r.yaml").write_text(recipe)
        command = ["batches", *([dataset] if dataset else []), "--recipe", "r.yaml", "--json", "-o", "out.npz", *args]
        return self.cli(*command, status=status, cwd=self.directory)

    def read(self, dataset, recipe, split=None, *args):
        """The saved arrays. What the command printed is kept in `report`."""
        self.report = json.loads(self.run(dataset, recipe, *(["--split", split] if split else []), *args).stdout)
        with np.load(self.directory / "out.npz") as arrays:
            return dict(arrays)

    def counts(self, key, part=0):
        return [split.get(key) for split in self.report["datasets"][part]["splits"]]


@pytest.fixture
def job(cli, shared, tmp_path):
    return Job(cli, shared / "data", tmp_path)


def test_sensor_log_to_labelled_windows(job):
    job.load("occ", "csv/datatest.txt", "--time", "date", "--freq", "1min")
    recipe = """
splits: {by: time, train: 0.6, validation: 0.2, test: 0.2}
window: {size: 30min, stride: 10min}
label: {from: Occupancy, classes: [0, 1], reduce: REDUCE}
normalize: train
"""
    for reduce, occupied in {"last": [70, 5, 18], "max": [79, 8, 19], "majority": [69, 6, 17]}.items():
        train = job.read("occ", recipe.replace("REDUCE", reduce), "train", "--batch-size", 32)
        assert job.counts("examples") == [157, 51, 51]
        assert [classes[1] for classes in job.counts("classes")] == occupied
        assert train["label"].sum() == occupied[0]
    assert (job.report["batches"], job.report["keys"]["values"]) == (5, {"dtype": "float32", "shape": [32, 5, 30]})
    assert train["values"].shape == (157, 5, 30)
    assert train["values"][0, :, 0] == close([1.92607, 0.48561, 1.43560, 0.02793, 1.11050])
    assert {key: str(array.dtype) for key, array in train.items()} == {
        **dict.fromkeys(["values", "loc", "scale"], "float32"),
        **dict.fromkeys(["label", "record", "start", "length"], "int64"),
        "mask": "bool",
    }
    everything = job.read("occ", recipe.replace("REDUCE", "majority"))
    assert everything["start"][[0, 157, 208]].tolist() == [0, 1599, 2132]
    assert everything["label"][np.isin(everything["start"], [180, 1659])].tolist() == [0, 0]


def test_splits_by_speaker(job):
    files = sorted((job.data / "wav").glob("*.wav"))
    job.load("digits", *files, "--fields", r"(?P<digit>\d)_(?P<speaker>[a-z]+)")
    recipe = """
window: {size: 100ms}
label: {from: digit, classes: [0, 1]}
splits: {by: speaker, train: 0.5, validation: 0.25, test: 0.25}
fields: [speaker]
"""
    speakers = [{"jackson", "george"}, {"nicolas"}, {"lucas"}]
    for split, names, windows in zip(SPLITS, speakers, [18, 7, 9], strict=True):
        got = job.read("digits", recipe, split)
        assert (set(got["speaker"]), got["values"].shape) == (names, (windows, 1, 800))
    assert job.report["datasets"][0]["records"] == 8


def test_forecasting(job):
    job.load("ett", "csv/ETTh1.csv", "--time", "date")
    recipe = """
splits: {by: time, train: [0, 8640], validation: [8640, 11520], test: [11520, 14400]}
window: {size: 96, horizon: 96, stride: 1}
normalize: train
"""
    test = job.read("ett", recipe, "test")
    assert job.counts("examples") == [8449, 2785, 2785]
    assert test["values"].shape == test["future_values"].shape == test["future_mask"].shape == (2785, 7, 96)
    assert test["loc"][0] == close([7.93774, 2.02104, 5.07977, 0.74619, 2.78176, 0.78845, 17.12826])
    assert test["scale"][0, -1] == close(9.17649)
    assert test["start"][0] == 11424
    assert [test["values"][0, 6, 0], test["future_values"][0, 6, 0]] == close([-0.90059, -0.86234])
    error = (test["future_values"] - test["values"][..., -1:]).astype(float)
    assert [np.mean(error**2), np.mean(abs(error))] == close([1.29437, 0.71318])

    by_date = recipe.replace("[11520, 14400]", "[2017-10-24, 600d]")
    assert np.array_equal(job.read("ett", by_date, "test")["values"], test["values"])


ECG_IMPORT = (
    *("ptbxl/challenge2021", "ptbxl/records100", "--fields", r"(?P<ecg_id>\d+)"),
    *("--join", "ptbxl/ptbxl_database_excerpt.csv", "--on", "ecg_id", "--list", "scp_codes"),
)
ECG_RECIPE = """
channels: [I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6]
resample: {freq: 100Hz, method: poly}
splits: {by: strat_fold, train: [1, 2, 3, 4, 5, 6, 7, 8], validation: [9], test: [10]}
normalize: record
"""


def test_ecg_with_a_label_table(job):
    job.load("ecg", *ECG_IMPORT)
    recipe = ECG_RECIPE + "label: {from: scp_codes}\nfields: [height]"
    train = job.read("ecg", recipe, "train")
    assert job.counts("examples") == [9, 0, 2]
    assert job.report["classes"] == ["IRBBB", "LVOLT", "NORM", "NST_", "NT_", "SBRAD", "SR", "STACH"]
    assert train["label"].sum(0).tolist() == job.counts("classes")[0] == [1, 1, 8, 1, 0, 1, 7, 1]
    assert (train["values"].shape, train["label"].dtype) == ((9, 12, 1000), np.float32)
    assert train["values"][8, 3, 0] == close(0.94296)
    test = job.read("ecg", recipe, "test")
    assert [test["loc"][0, 1], test["scale"][0, 1]] == close([-0.00239, 0.11342])
    assert test["values"][0, 1, :3] == close([-0.14314, -0.18486, -0.01310])
    assert np.isnan(train["height"]).sum() + np.isnan(test["height"]).sum() == 4
    assert len(job.read("ecg", recipe + "\nwhere: height is not null")["record"]) == 7

    assert (
        "r.yaml:4: splits: the split validation is empty"
        in job.run("ecg", recipe, "--split", "validation", status=1).stderr
    )
    assert "500Hz" in job.run("ecg", "normalize: record", status=1).stderr


SLEEP_RECIPE = """
window: {size: 30s}
label:
  from: stage
  map: {Sleep stage W: W, Sleep stage 1: N1, Sleep stage 2: N2, Sleep stage 3: N3, Sleep stage 4: N3,
        Sleep stage R: REM, "Sleep stage ?": null}
  classes: [W, N1, N2, N3, REM]
"""
HYPNOGRAM = ("--events", "stage=edf/SC4001EC-Hypnogram.edf")


def test_sleep_epochs_in_groups(job):
    job.load("sleep", "edf/short_psg.edf", *HYPNOGRAM)
    got = job.read("sleep", SLEEP_RECIPE + "channels: {eeg: [EEG Fpz-Cz, EEG Pz-Oz], emg: [EMG submental]}")
    assert got["label"].tolist() == [0] * 10
    assert (got["eeg_values"].shape, got["emg_values"].shape) == ((10, 2, 3000), (10, 1, 30))
    assert got["eeg_values"][0, 0, :2] == close([5.01685, -2.57875])
    assert got["emg_values"][0, 0, :2] == close([3.552, 3.490])
    assert got["eeg_values"][9].mean(1) == close([0.52597, -0.74706])
    assert "named groups" in job.run("sleep", SLEEP_RECIPE, status=1).stderr


def test_sleep_stages_of_a_whole_night(job):
    start = datetime(1989, 4, 24, 16, 13)
    rows = (f"{start + timedelta(seconds=i)},{i % 97}\n" for i in range(80_000))
    (job.directory / "night.csv").write_text("time,x\n" + "".join(rows))
    job.load("night", job.directory / "night.csv", "--time", "time", *HYPNOGRAM)
    labels = job.read("night", SLEEP_RECIPE)["label"]
    assert job.counts("dropped") == [{"unlabelled": 16}]
    assert np.bincount(labels).tolist() == job.counts("classes")[0] == [1997, 58, 250, 220, 125]
    assert np.argmax(labels == 1) == 1021


VOWELS = ("ts/JapaneseVowels_TRAIN.ts", "ts/JapaneseVowels_TEST.ts")
VOWELS_RECIPE = "label: {from: label}\nnormalize: train\n"


def test_archive_classification(job):
    job.load("vowels", *VOWELS)
    train, test = (job.read("vowels", VOWELS_RECIPE + "pad: {length: 29}", split) for split in ("train", "test"))
    assert job.counts("classes") == [[30] * 9, [31, 35, 88, 44, 29, 24, 40, 50, 29]]
    assert (train["values"].shape, test["values"].shape) == ((270, 12, 29), (370, 12, 29))
    assert (train["length"].sum(), test["length"].sum()) == (4274, 5687)
    assert (train["label"][0], train["length"][0]) == (0, 20)
    assert train["values"][0, [0, 2, 10], 0] == close([2.03402, 0.05134, -1.94070])
    known, unknown = (part["values"].sum(2) / part["mask"].sum(2) for part in (train, test))
    means = np.stack([known[train["label"] == label].mean(0) for label in range(9)])
    nearest = np.linalg.norm(unknown[:, None] - means, axis=2).argmin(1)
    assert (nearest == test["label"]).sum() == 342


def test_questions_about_ecgs(job):
    with open(job.data / "ptbxl/ptbxl_database_excerpt.csv") as table, open(job.directory / "qa.csv", "w") as file:
        questions = csv.writer(file)
        questions.writerow(["ecg_id", "prompt", "answer"])
        for row in csv.DictReader(table):
            questions.writerows([[row["ecg_id"], "Age?", row["age"]], [row["ecg_id"], "Report?", row["report"]]])
    job.load("ecg", *ECG_IMPORT, "--tasks", job.directory / "qa.csv")
    text = 'examples: tasks\ntext: {prompt: "Lead II deviates by {scale[1]:.3f} mV. {prompt}"}'
    test = job.read("ecg", ECG_RECIPE + text, "test")
    assert job.counts("examples") == [18, 0, 4]
    assert (test["prompt"][0], test["answer"][0]) == ("Lead II deviates by 0.113 mV. Age?", "59.0")


def test_mixing_by_weight(job):
    job.load("ett", "csv/ETTh1.csv", "--time", "date")
    job.load("m1", "tsf/m1_yearly_dataset.tsf")
    recipe = """
mix: [{dataset: ett, weight: 3}, {dataset: m1, weight: 1}]
univariate: true
window: {size: 16, min_size: 4, horizon: 6, stride: 1}
normalize: window
"""
    got = job.read(None, recipe, None, "--batch-size", 40, "--steps", 10)
    assert (job.counts("examples", 0), job.counts("examples", 1)) == ([121_877], [2886])
    assert job.report["datasets"][1]["records"] == 181
    assert np.bincount(got["dataset"]).tolist() == [300, 100]
    first = {key: array[np.argmax(got["dataset"])] for key, array in got.items()}
    assert (first["start"], first["length"], first["mask"].tolist()) == (-12, 4, [[False] * 12 + [True] * 4])
    assert [first["loc"][0], first["scale"][0], first["future_values"][0, 0]] == close([13525, 10272.384, 3.29670])

    got = job.read(None, recipe, None, "--batch-size", 2886, "--steps", 8, "--shuffle")
    epochs = (got["record"] * 1000 + got["start"])[got["dataset"] == 1].reshape(2, 2886)
    assert len(set(epochs[0])) == 2886
    assert set(epochs[0]) == set(epochs[1])
    assert epochs[0].tolist() != epochs[1].tolist()


def test_packing(job):
    job.load("vowels", *VOWELS)
    padded = job.read("vowels", VOWELS_RECIPE, "train")
    steps = padded["values"].transpose(0, 2, 1)[padded["mask"][:, 0]]
    for overflow, count in {"": 36, ", overflow: split": 34}.items():
        packs = job.read("vowels", VOWELS_RECIPE + f"pack: {{length: 128{overflow}}}", "train")
        real = packs["segment_ids"] > 0
        assert packs["values"].shape == (count, 12, 128)
        assert packs["segment_ids"].shape == packs["positions"].shape == packs["label"].shape == (count, 128)
        assert np.bincount(packs["segment_ids"][0])[1:6].tolist() == [20, 26, 22, 20, 21]
        assert np.array_equal(packs["values"].transpose(0, 2, 1)[real], steps)
        assert np.array_equal(packs["label"][real], np.repeat(padded["label"], padded["length"]))
        assert np.array_equal(packs["positions"][real], np.concatenate([np.arange(n) for n in padded["length"]]))
        assert (packs["label"][~real] == -100).all()
        assert np.array_equal(packs["mask"][:, 0], real)
    assert packs["length"][-1] == real[-1].sum() == 50
