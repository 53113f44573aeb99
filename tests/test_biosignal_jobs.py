"""The standard jobs on real files, each as one import and one recipe."""

import logging
import re

import mne
import numpy as np
import pandas as pd
import pytest
import timeloom
import wfdb
from biosignals import assert_close, everything

BEATS = {
    "filter": [{"bandpass": [0.5, 40]}],
    "window": {"around": "atr", "from": -90, "to": 162},
    "label": {"from": "atr", "map": {"N": "N", "A": "A", "V": "V", "+": None}, "classes": ["N", "A", "V"]},
}
STAGES = {"W": "W", "1": "N1", "2": "N2", "3": "N3", "4": "N3", "R": "REM", "?": None}


@pytest.fixture(scope="module")
def mitdb(shared, tmp_path_factory):
    return timeloom.import_files(shared / "data/wfdb/100.hea", tmp_path_factory.mktemp("mitdb") / "data", quiet=True)


@pytest.fixture(scope="module")
def ptbxl(shared, tmp_path_factory):
    folder, output = shared / "data/ptbxl", tmp_path_factory.mktemp("ptbxl") / "data"
    table = {"join": folder / "ptbxl_database_excerpt.csv", "on": "ecg_id", "list": "scp_codes"}
    return timeloom.import_files(folder / "challenge2021", output, fields=r"(?P<ecg_id>\d+)", quiet=True, **table)


def test_beats(shared, mitdb, caplog):
    with caplog.at_level(logging.INFO, "timeloom"):
        got = everything(mitdb, BEATS)
    assert re.search("does not fit are dropped: 3", caplog.text)
    assert got["values"].shape == (2271, 2, 252) and np.bincount(got["label"]).tolist() == [2237, 33, 1]
    assert got["start"][0] == 280 and got["values"][0, 0, [0, 90]] == pytest.approx([-0.04270, 1.23310], abs=1e-4)
    name = str(shared / "data/wfdb/100")
    filtered = mne.filter.filter_data(wfdb.rdrecord(name).p_signal.T, 360, 0.5, 40, verbose=False)
    assert_close(got["values"], np.stack([filtered[:, i - 90 : i + 162] for i in wfdb.rdann(name, "atr").sample[2:-1]]))
    butter = mitdb.examples(BEATS, filter=[{"bandpass": [0.5, 40], "method": "butter"}])[0]
    assert butter["values"][0, [0, 90]] == pytest.approx([-0.00278, 1.24099], abs=1e-4)


def test_segmentation(shared, mitdb):
    marks = {"N": "qrs", "A": "qrs", "V": "qrs", "+": "other"}
    label = {"from": "atr", "every": "step", "widen": "50ms", "map": marks, "default": "other"}
    want = np.zeros(650_000, int)
    for step in wfdb.rdann(str(shared / "data/wfdb/100"), "atr").sample[1:]:
        want[step - 18 : step + 19] = 1
    examples = mitdb.examples(window="10s", label=label)
    assert examples.classes == ["other", "qrs"] and examples.counts()[0]["splits"][0]["classes"] == [180, 180]
    np.testing.assert_array_equal(everything(mitdb, window="10s", label=label)["label"].ravel(), want[:648_000])


def test_sleep(shared, tmp_path):
    times = pd.date_range("1989-04-24 16:13", periods=80_000, freq="s")
    pd.DataFrame({"time": times, "x": range(80_000)}).to_csv(tmp_path / "night.csv", index=False)
    stages = f"stage={shared / 'data/edf/SC4001EC-Hypnogram.edf'}"
    night = timeloom.import_files(tmp_path / "night.csv", tmp_path / "data", time="time", events=stages, quiet=True)
    names = {f"Sleep stage {stage}": name for stage, name in STAGES.items()}
    label = {"from": "stage", "map": names, "classes": ["W", "N1", "N2", "N3", "REM"]}
    trim = {"label": ["W"], "keep": "30min"}
    epochs = everything(night, window="30s", label=label, trim=trim)
    assert epochs["start"].tolist() == list(range(28_830, 54_060, 30))
    assert np.bincount(epochs["label"]).tolist() == [188, 58, 250, 220, 125]
    sequences = everything(night, window="10min", label={**label, "every": "30s"}, trim=trim)
    np.testing.assert_array_equal(sequences["label"], epochs["label"][:840].reshape(42, 20))


def test_multi_label_crops_are_the_same_from_the_command_and_python(ptbxl, cli, tmp_path):
    (tmp_path / "r.yaml").write_text("""
units: uV
filter: [{bandpass: [0.5, 40], method: butter}, {notch: 50}]
resample: 100Hz
splits: {by: patient_id, folds: 5, fold: 1, validation: 0.2, stratify: sex}
window: {size: 2.5s, stride: 1, per_record: 4}
label: scp_codes
balance: true
normalize: {over: train, method: robust}
augment: [{warp: 0.1}, {scale: 0.1}, {flip: true, p: 0.5}, {wander: 0.1}, {noise: 0.05}, {mixup: 0.4},
          {mask: 0.1}, {drop_channels: 0.2}]
""")
    flags = ("--split", "train", "--seed", 7, "--epochs", 2, "--batch-size", 5, "--threads", 1, "--cache", 0)
    cli("batches", ptbxl.location, "--recipe", "r.yaml", *flags, "-o", "out.npz", cwd=tmp_path)
    batches = list(ptbxl.examples(tmp_path / "r.yaml", split="train").batches(8, seed=7, epochs=2))
    with np.load(tmp_path / "out.npz") as saved:
        assert set(saved) == set(batches[0]) and saved["values"].shape[1:] == (12, 250)
        for key, array in saved.items():
            assert np.concatenate([batch[key] for batch in batches]).tobytes() == array.tobytes(), key


def test_folds_test_each_patient_once(ptbxl):
    tested = []
    for fold in range(3):
        train = ptbxl.examples(splits={"by": "patient_id", "folds": 3, "fold": fold}, split="train")
        test = [example["record"] for example in train.split("test")]
        assert sorted([example["record"] for example in train] + test) == list(range(10))
        tested += test
    assert sorted(tested) == list(range(10))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"filter": {"lowpass": 250}}, r'filter: "I" of record 1: .* below 250 Hz'),
        ({"units": "degC"}, r'units: "I" of record 1 is in millivolt, .* give a unit for each name'),
        ({"splits": {"by": "sex", "folds": 3}}, r"splits.folds: there are 3 folds, but only 2 values of sex; use"),
    ],
)
def test_errors_name_the_key_the_record_and_the_remedy(ptbxl, keys, message):
    with pytest.raises(timeloom.ValidationError, match=message):
        ptbxl.examples(**keys)


def test_a_filter_needs_a_regular_axis(shared, tmp_path):
    room = timeloom.import_files(shared / "data/csv/datatest.txt", tmp_path / "data", time="date", quiet=True)
    with pytest.raises(timeloom.ValidationError, match=r'filter: "Temperature" of record 1 has irregular .* --freq'):
        room.examples(filter={"lowpass": 0.001})


def test_precision(shared, tmp_path):
    faults = shared / "data/faults"
    steady = timeloom.import_files(faults / "near_constant.csv", tmp_path / "steady", quiet=True)
    splits = {"by": "time", "train": 0.8, "test": 0.2}
    assert steady.examples(splits=splits, normalize="train", split="test")[0]["values"].max() == pytest.approx(0.1)
    counter = timeloom.import_files(faults / "counter.csv", tmp_path / "counter", quiet=True)
    with pytest.raises(timeloom.ValidationError, match="add normalize"):
        counter.examples(window=6)
    assert len(np.unique(counter.examples(window=6, normalize="record")[0]["values"])) == 6


def test_the_shorter_of_overlapping_events_labels_a_step(shared, tmp_path):
    faults = shared / "data/faults"
    events = f"kind={faults / 'overlap_events.csv'}"
    dataset = timeloom.import_files(faults / "overlap.csv", tmp_path / "data", events=events, quiet=True)
    examples = dataset.examples(window="2s", label="kind", timestamps=True)
    spikes = [example["time"][0] for example in examples if examples.classes[example["label"]] == "spike"]
    assert spikes == [4_000_000, 12_000_000]
