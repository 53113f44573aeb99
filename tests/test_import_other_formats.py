"""The formats that are read through Python import with the values that their own libraries read."""

import contextlib
import gzip
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import h5py
import hdf5storage
import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
import scipy.io
import timeloom
import xarray
from imported import read_back, run_import

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def _python_for_the_command(monkeypatch):
    monkeypatch.setenv("TIMELOOM_PYTHON", sys.executable)
    mne.set_log_level("error")


def stacked(record):
    return np.array([channel.values.filled(np.nan) for channel in record.channels.values()])


def refusal(*files, **options):
    """Through the Python package, whose engine keeps its helper from one import to the next."""
    with pytest.raises(timeloom.ValidationError) as caught:
        timeloom.dry_run(files, quiet=True, **options)
    return str(caught.value)


def make_raw(first_step=0):
    info = mne.create_info(["Cz", "Pz", "EOG"], 256, ["eeg", "eeg", "eog"])
    raw = mne.io.RawArray(RANDOM.normal(0, 2e-5, (3, 2560)), info, first_samp=first_step)
    raw.set_meas_date(datetime(2021, 3, 4, 5, 6, 7, tzinfo=timezone.utc))
    return raw.set_annotations(mne.Annotations([1.5, 257 / 256], [0.5, 1], ["Stimulus/S  1", "Stimulus/S  2"]))


def write_gdf(path):
    levels = RANDOM.integers(-3000, 3000, (10, 2, 100), "<i2")
    head = b"GDF 1.25" + b"P1 Lee".ljust(160) + b"2021030405060700" + struct.pack("<q44xqIII", 768, 10, 1, 1, 2)
    signals = b"Cz".ljust(16) + b"Pz".ljust(16) + b" " * 160 + b"uV".ljust(8) * 2
    signals += struct.pack("<4d4q160x4i64x", -100, -100, 100, 100, -32768, -32768, 32767, 32767, 100, 100, 3, 3)
    path.write_bytes(head + signals + levels.tobytes() + struct.pack("<B3sI2I2H", 1, b"d", 2, 101, 501, 769, 770))


def check_raw(record, raw):
    assert list(record.channels) == raw.ch_names
    np.testing.assert_array_equal(stacked(record), raw.get_data().astype(stacked(record).dtype))
    np.testing.assert_allclose(stacked(record), raw.get_data(), rtol=1e-7)
    assert (record.channels["Cz"].unit, record.channels["Cz"].hertz) == ("volt", raw.info["sfreq"])
    date = raw.info["meas_date"]
    assert record.start == (date and date.replace(tzinfo=None) + timedelta(seconds=raw.first_time))
    steps, codes = mne.events_from_annotations(raw, event_id=lambda text: hash(text) % 10**9)
    names = {code: name for name, code in codes.items()}
    expected = [((step - raw.first_samp) * 10**6 // int(raw.info["sfreq"]), names[code]) for step, _, code in steps]
    assert len(expected) >= 2
    assert [(start, text) for start, _, text in record.events["annotation"]] == expected


def test_the_formats_of_mne(cli, tmp_path):
    (folder := tmp_path / "eeg").mkdir()
    make_raw().export(folder / "a.vhdr")
    make_raw().export(folder / "b.set")
    make_raw(first_step=512).save(folder / "c_raw.fif")
    write_gdf(folder / "d.gdf")
    long = mne.io.RawArray(RANDOM.normal(size=(1, 700_000)), mne.create_info(["Cz"], 256, "eeg"))
    long.set_annotations(mne.Annotations([1, 2000], 0, "a")).save(folder / "e_raw.fif", split_size="2MB")
    assert (folder / "e_raw-1.fif").exists()
    summary, records = run_import(cli, tmp_path / "out", folder, "--threads", 1)
    assert summary["formats"] == {"BrainVision": 1, "EEGLAB": 1, "FIF": 2, "GDF": 1}
    assert not any("left out" in note for note in summary["notes"])
    for record in records:
        check_raw(record, mne.io.read_raw(folder / record.fields["file"]))

    assert timeloom.dry_run(folder / "a.eeg", quiet=True)["formats"] == {"BrainVision": 1}
    for name, body in [("a.vhdr", "a.eeg"), ("c_raw.fif", "c_raw.fif")]:
        assert "has no effect" in str(timeloom.dry_run(folder / name, keep_partial=True, quiet=True)["notes"])
        (folder / body).write_bytes((folder / body).read_bytes()[:-5001])
        assert "cut short" in refusal(folder / name)
    assert "--keep-partial" in refusal(folder / "a.vhdr") and "--keep-partial" not in refusal(folder / "c_raw.fif")
    notes = str(timeloom.dry_run(folder / "a.vhdr", keep_partial=True, quiet=True)["notes"])
    assert "what is whole is kept" in notes and "has no effect" not in notes


def test_epochs_and_stimulus_channels(tmp_path):
    codes = np.zeros((1, 2560))
    codes[0, 300:310], codes[0, 1000:1010] = 5, 9
    raw = make_raw().add_channels([mne.io.RawArray(codes, mne.create_info(["STI"], 256, "stim"))], True)
    raw.save(tmp_path / "a_raw.fif")
    dataset = timeloom.import_files(tmp_path / "a_raw.fif", tmp_path / "a", triggers={"cue": "STI"}, quiet=True)
    assert [kind["count"] for kind in dataset.import_summary["event_kinds"] if kind["name"] == "cue"] == [2]

    raw.set_annotations(None)
    epochs = mne.Epochs(raw, mne.find_events(raw), {"left": 5, "right": 9}, -0.25, 0.5, picks="eeg", preload=True)
    epochs.save(tmp_path / "a-epo.fif", fmt="double")
    epochs.export(tmp_path / "b.set")
    dataset = timeloom.import_files([tmp_path / "a-epo.fif", tmp_path / "b.set"], tmp_path / "b", quiet=True)
    assert dataset.sql("SELECT label FROM records ORDER BY record_id")["label"].to_pylist() == ["left", "right"] * 2
    found = [[signal.to_numpy() for signal in record.signals] for record in dataset.iter_records()]
    np.testing.assert_allclose(found, np.tile(epochs.get_data(), (2, 1, 1)), rtol=1e-6)


def test_a_bids_folder(cli, tmp_path):
    paths = []
    for subject in ("01", "02"):
        paths.append(mne_bids.BIDSPath(subject, "a", "rest", root=tmp_path / "study", datatype="eeg"))
        raw = make_raw()
        raw.info["bads"] = ["Pz"]
        mne_bids.write_raw_bids(raw, paths[-1], format="BrainVision", allow_preload=True)
    (tmp_path / "study" / "participants.tsv").write_text(
        "participant_id\tage\tgroup\nsub-02\tn/a\tHC\nsub-01\t61\tPD\n"
    )
    events = paths[0].copy().update(suffix="events", extension=".tsv").fpath
    pd.read_csv(events, sep="\t").assign(response_time=0.25, trial=7).to_csv(events, sep="\t", index=False)
    shutil.copytree(tmp_path / "study" / "sub-01", tmp_path / "study" / "derivatives" / "clean" / "sub-01")
    summary, records = run_import(cli, tmp_path / "out", tmp_path / "study", "--threads", 1)
    for record, path in zip(records, paths, strict=True):
        check_raw(record, mne_bids.read_raw_bids(path))
    assert [[record.fields.get(name) for name in ("subject", "task", "age", "group")] for record in records] == [
        ["01", "rest", 61, "PD"],
        ["02", "rest", None, "HC"],
    ]
    assert (list(records[0].fields["bad_channels"]), summary["zoneless"]) == (["Pz"], False)


def test_hdf5(cli, tmp_path):
    values = RANDOM.normal(size=(3, 1_500_000))  # several pieces
    layouts = [(values, (3, 4096)), (values.T, (100_000, 1)), (values.astype(">f4"), None)]
    for i, (stored, chunks) in enumerate(layouts):
        with h5py.File(tmp_path / f"{i}.h5", "w") as file:
            file.create_dataset(f"run/name{i}", data=stored, chunks=chunks).attrs["units"] = "mV"
            file["run"].attrs["rpm"], file["operator"] = 1797, "A"
    _, records = run_import(cli, tmp_path / "out", tmp_path / "*.h5", "--freq", "12kHz", "--compression", "none")
    for record, expected in zip(records, [values, values, values.astype("f4")], strict=True):
        np.testing.assert_array_equal(stacked(record), expected)
        assert (record.channels["dim_2"].unit, record.channels["dim_2"].hertz) == ("millivolt", 12_000)
        assert (record.fields["rpm"], record.fields["operator"]) == (1797, "A")


def test_choosing_among_arrays(cli, tmp_path):
    series = {"train": RANDOM.normal(size=(4, 2, 50)), "test": RANDOM.normal(size=(3, 2, 50))}
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        for split, values in series.items():
            file[f"{split}/data"], file[f"{split}/kind"] = values, ["né", "b", "b", "c"][: len(values)]
    assert all(word in refusal(path) for word in ("train/data (4, 2, 50)", "test/kind (3,)", "arrays="))
    assert "no array is named z" in refusal(path, arrays="z")
    assert "fits neither" in refusal(path, arrays={"a": "train/data", "b": "test/data"})
    _, records = run_import(cli, tmp_path / "out", path, "--arrays", "data", "--arrays", "y=kind")
    np.testing.assert_array_equal([stacked(r) for r in records], np.concatenate([series["test"], series["train"]]))
    assert [(r.fields["split"], r.fields["label"]) for r in records[2:4]] == [("test", "b"), ("train", "né")]


@pytest.mark.parametrize(("dtype", "attribute", "code"), [("i2", "_FillValue", -9999), (">f4", "missing_value", -99.9)])
def test_the_missing_values_that_hdf5_declares(cli, tmp_path, dtype, attribute, code):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=[1, code, 3], dtype=dtype).attrs[attribute] = code
    _, [record] = run_import(cli, tmp_path / "out", tmp_path / "a.h5")
    np.testing.assert_array_equal(stacked(record), [[1, np.nan, 3]])
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["x"][1] = 2
    _, [record] = run_import(cli, tmp_path / "whole", tmp_path / "a.h5")
    assert record.channels["dim_0"].values.dtype.kind == np.dtype(dtype).kind


def test_tables_in_hdf5(cli, tmp_path):
    frame = pd.DataFrame(RANDOM.normal(size=(5, 2)), pd.date_range("2012-03-01", periods=5, freq="5min"), ["77", "a"])
    with h5py.File(tmp_path / "a.h5", "w") as file:  # as DataFrame.to_hdf lays it out
        group = file.create_group("df")
        group.attrs.update(pandas_type=np.bytes_("frame"), nblocks=1)
        group["axis0"] = group["block0_items"] = np.array(frame.columns, "S")
        group["axis1"], group["block0_values"] = frame.index.as_unit("ns").asi8, frame.to_numpy()
        group["axis1"].attrs["kind"] = np.bytes_("datetime64")
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["log"] = np.rec.fromarrays([frame.index.astype(str).to_numpy("S"), *frame.to_numpy().T], names="time,77,a")
    summary, records = run_import(cli, tmp_path / "out", tmp_path / "*.h5", "--time", "time", "--threads", 1)
    assert not any("apply" in note for note in summary["notes"])
    assert len(records) == 2
    for record in records:
        np.testing.assert_array_equal(stacked(record), frame.to_numpy().T)
        assert (record.start, record.channels["77"].hertz) == (datetime(2012, 3, 1), 1 / 300)


def test_matlab_of_every_version(cli, tmp_path):
    drive, fan = RANDOM.normal(size=(2, 500, 1))
    trials = RANDOM.normal(size=(2, 3, 40))
    cells = np.empty((1, 2), object)
    cells[0, :] = list(trials)
    bearing = {"X097_DE_time": drive, "X097_FE_time": fan.T, "RPM": np.array([[1797.0]])}
    scipy.io.savemat(tmp_path / "4.mat", bearing, format="4")
    bearing |= {"study": {"trials": cells, "site": "Graz"}}
    scipy.io.savemat(tmp_path / "7.mat", bearing, do_compression=True)
    hdf5storage.savemat(str(tmp_path / "73.mat"), bearing, format="7.3", store_python_metadata=False)
    (tmp_path / "8.mat.gz").write_bytes(gzip.compress((tmp_path / "7.mat").read_bytes()))
    (tmp_path / "labels.csv").write_text("file,fault\n4.mat,inner\n")
    _, records = run_import(cli, tmp_path / "out", tmp_path, "--arrays", "DE=*_DE_time,FE=*_FE_time", "--threads", 1)
    assert len(records) == 4
    for record in records:
        np.testing.assert_array_equal([record.channels[name].values for name in ("DE", "FE")], [drive[:, 0], fan[:, 0]])
        assert record.fields["RPM"] == 1797
    _, records = run_import(cli, tmp_path / "t", tmp_path / "7*.mat", "--arrays", "eeg=study/trials/*", "--threads", 1)
    np.testing.assert_array_equal([stacked(record) for record in records], [*trials, *trials])
    assert {record.fields["site"] for record in records} == {"Graz"}
    (tmp_path / "7.mat").write_bytes((tmp_path / "7.mat").read_bytes()[:3000])
    assert "cut short" in refusal(tmp_path / "7.mat")


def stations(start):
    temperature = RANDOM.uniform(-5, 30, (24, 2))
    temperature[3, 1] = np.nan
    return xarray.Dataset(
        {
            "temp": (("time", "station"), temperature, {"units": "degrees_C"}),
            "wind": (("station", "time"), RANDOM.random((2, 24), "f4"), {"units": "m s-1"}),
            "height": ("station", [12, 340]),
        },
        {"time": pd.date_range(start, periods=24, freq="h"), "station": ["007", "b"], "lat": ("station", [52.5, 48.1])},
    )


def test_netcdf_files_continue_each_other(cli, tmp_path):
    packed = {"temp": {"dtype": "int16", "scale_factor": 0.01, "add_offset": 10.0, "_FillValue": -32767}}
    stations("2020-01-01").to_netcdf(tmp_path / "1.nc", encoding=packed)
    stations("2020-01-02").to_netcdf(tmp_path / "2.nc", encoding=packed, format="NETCDF3_CLASSIC")
    expected = xarray.concat([xarray.load_dataset(tmp_path / f"{i}.nc")[["temp", "wind"]] for i in (1, 2)], "time")
    _, records = run_import(cli, tmp_path / "out", tmp_path)
    base = timeloom.import_files(tmp_path / "1.nc", tmp_path / "base", quiet=True)
    timeloom.edit(base, tmp_path / "added", add=tmp_path / "2.nc")
    np.testing.assert_array_equal(*([stacked(r) for r in each] for each in (read_back(tmp_path / "added"), records)))
    assert [[r.fields[name] for name in ("station", "lat", "height")] for r in records] == [
        ["007", 52.5, 12],
        ["b", 48.1, 340],
    ]
    for i, record in enumerate(records):
        np.testing.assert_array_equal(stacked(record), expected.isel(station=i).to_array())
        assert [channel.unit for channel in record.channels.values()] == ["degree_Celsius", "meter / second"]
        assert (record.start, record.channels["temp"].hertz) == (datetime(2020, 1, 1), 1 / 3600)
    (tmp_path / "2.nc").write_bytes((tmp_path / "2.nc").read_bytes()[:-100])
    assert "shorter than its header" in refusal(tmp_path / "2.nc")


def test_netcdf_grids_and_calendars(tmp_path):
    def write(calendar):
        days = xarray.date_range("2001-02-25", periods=9, calendar=calendar, use_cftime=True)
        grid = {"time": days, "lat": np.float32([0.1, 0.2]), "lon": [5.0, 6.0, 7.0], "level": [2]}
        variables = {"t": (list(grid), RANDOM.random((9, 2, 3, 1))), "flow": (("time", "river"), RANDOM.random((9, 4)))}
        xarray.Dataset(variables, grid).to_netcdf(tmp_path / f"{calendar}.nc")
        return tmp_path / f"{calendar}.nc"

    path = write("noleap")
    assert "flow (time, river)" in refusal(path)
    assert "convert_calendar" in refusal(write("360_day"), arrays="t")
    dataset = timeloom.import_files(path, tmp_path / "out", arrays="t", quiet=True)
    assert dataset.sql("SELECT DISTINCT lat FROM records ORDER BY 1")["lat"].to_pylist() == [0.1, 0.2]
    found = [record.signal("t").to_numpy() for record in dataset.iter_records()]
    np.testing.assert_array_equal(found, xarray.load_dataset(path)["t"].values.reshape(9, 6).T)


@pytest.mark.parametrize("is_indexed", [False, True])
def test_netcdf_ragged_stations_stay_apart(cli, tmp_path, is_indexed):
    rows = {"index": ("obs", [0, 0, 1, 1, 1], {"instance_dimension": "station"})}
    counts = {"row_size": ("station", [2, 3], {"sample_dimension": "obs"})}
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta([0, 2, 1, 3, 5], "h")
    variables = {"x": ("obs", [1.0, 2, 30, 40, 50]), "height": ("station", [12, 340])} | (
        rows if is_indexed else counts
    )
    xarray.Dataset(variables, {"time": ("obs", times), "station": ["a", "b"]}).to_netcdf(tmp_path / "a.nc")
    _, records = run_import(cli, tmp_path / "out", tmp_path / "a.nc")
    assert [(r.fields["station"], r.fields["height"], *stacked(r).tolist()) for r in records] == [
        ("a", 12, [1, 2]),
        ("b", 340, [30, 40, 50]),
    ]


def test_netcdf_says_what_it_leaves_out(tmp_path):
    days, path = pd.date_range("2024-01-01", periods=4), tmp_path / "a.nc"
    data = xarray.Dataset({"a": ("time", [1.0, 2, 3, 4]), "b": ("late", [5.0, 6])}, {"time": days, "late": days[2:]})
    xarray.DataTree.from_dict({"/": data, "/inner": xarray.Dataset({"c": ("time", np.ones(4))})}).to_netcdf(path)
    notes = str(timeloom.dry_run(path, time="time", quiet=True)["notes"])
    assert "along time are left out: b" in notes and "the groups inner are left out" in notes
    xarray.Dataset({"a": ("time", [1, 2])}, {"time": ("time", [0, 1], {"units": "months since 1960-1-1"})}).to_netcdf(
        path
    )
    assert "no fixed length" in refusal(path)


def test_what_to_install(cli, tmp_path, monkeypatch):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["x"] = np.arange(5.0)
    (tmp_path / "h5py.py").write_text("raise ImportError(name='h5py')")
    assert json.loads(cli("import", path, "--dry-run", "--json", cwd=tmp_path).stdout)["records"] == 1
    without_h5py = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])}
    error = cli("import", path, "--dry-run", "--skip-bad", status=1, env=without_h5py).stderr
    assert "needs h5py; run pip install 'timeloom[hdf5]'" in error
    monkeypatch.delenv("TIMELOOM_PYTHON")
    assert "pip install 'timeloom[hdf5]'" in cli("import", path, "--dry-run", status=1).stderr
    subprocess.run([sys.executable, "-m", "timeloom", "import", path, "--dry-run"], check=True, capture_output=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_follow_the_size_of_hdf5(tmp_path):
    gigabytes = 5 if os.environ.get("TIMELOOM_SOAK") else 0.6
    with h5py.File(tmp_path / "a.h5", "w") as file:  # Steps that are never written take no room, and read as 1.5.
        file.create_dataset("x", (int(gigabytes * 2**30 / 64), 8), "f8", chunks=(4096, 8), fillvalue=1.5)
    helper = tmp_path / "python"
    helper.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/pid\nexec {sys.executable} "$@"\n')
    helper.chmod(0o755)
    command = [os.environ["TIMELOOM_BINARY"], "import", tmp_path / "a.h5", "-o", tmp_path / "out"]
    process = subprocess.Popen(command, env=os.environ | {"TIMELOOM_PYTHON": str(helper)}, stdout=subprocess.DEVNULL)
    peaks = {}
    while process.poll() is None:
        with contextlib.suppress(OSError, TypeError):
            for pid in (process.pid, (tmp_path / "pid").read_text().strip()):
                peaks[pid] = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        time.sleep(0.05)
    assert (process.returncode, len(peaks)) == (0, 2)
    print("peak kB of the command and of its helper:", *peaks.values())
    assert sum(peaks.values()) < 500_000
