"""`timeloom edit --add` gives what one import of all files gives, and encodes only what is new."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timeloom
from imported import read_back

RANDOM = np.random.default_rng(0)


def write_days(folder, days, rows=20_000):
    """Days of two sites. The last has the first missing value and a new state."""
    frames = []
    for day in range(days):
        times = pd.date_range(f"2024-01-0{day + 1}", periods=rows, freq=pd.Timedelta("1D") / rows)
        frame = pd.DataFrame({"site": ["a", "b"] * rows, "time": times.repeat(2), "level": RANDOM.random(2 * rows)})
        frame["state"] = RANDOM.choice(["on", "off"], 2 * rows)
        if day == days - 1:
            frame.loc[5, ["level", "state"]] = np.nan, "idle"
        frame.to_csv(folder / f"{day}.csv", index=False)
        frames.append(frame)
    return pd.concat(frames)


def value_files(dataset):
    return {path.stat().st_ino: path.stat().st_size for path in dataset.glob("time_series*/**/*") if path.is_file()}


def assert_holds(dataset, frame):
    records = read_back(dataset)
    assert [record.fields["site"] for record in records] == ["a", "b"]
    for record, (_, rows) in zip(records, frame.groupby("site"), strict=True):
        assert (record.start, record.channels["level"].hertz) == (rows.time.min(), 20_000 / 86_400)
        np.testing.assert_array_equal(record.channels["level"].values.filled(np.nan), rows.level)
        assert list(record.channels["state"].values) == list(rows.state)


@pytest.mark.parametrize("values", ["parquet", "zarr"])
def test_days_extend_the_records_and_share_their_files(cli, tmp_path, values):
    frame = write_days(tmp_path, 4)
    cli("import", "0.csv", "--series", "site", "--values", values, "-o", "v1", cwd=tmp_path)
    told = cli("edit", "v1", "--add", "1.csv", "2.csv", "-o", "v2", cwd=tmp_path).stderr
    assert "added 0 records, and 160,000 values to 2 stored records" in told
    cli("edit", "v2", "--add", "3.csv", "-o", "v3", cwd=tmp_path)
    assert "nothing was added" in cli("edit", "v3", "--add", "2.csv", "-o", "v4", cwd=tmp_path).stderr
    assert_holds(tmp_path / "v4", frame)
    assert json.loads(cli("verify", tmp_path / "v4", "--json").stdout)["values"] == 2 * len(frame)

    v1, v2, v3, v4 = (value_files(tmp_path / name) for name in ("v1", "v2", "v3", "v4"))
    small = sum(size for inode, size in v1.items() if inode not in v2)  # Zarr's description of its root
    assert small < 1000
    if values == "parquet":
        assert v2.keys() < v3.keys() == v4.keys()
        assert sum(v3.values()) < 1.4 * sum(v2.values())

    cli("import", "[0-3].csv", "--series", "site", "-o", "whole", cwd=tmp_path)
    recipe = {"channels": ["level"], "window": {"size": 3000}}
    added, whole = (list(timeloom.open(tmp_path / name).examples(**recipe).batches(64)) for name in ("v4", "whole"))
    np.testing.assert_equal(added, whole)


def test_a_flag_for_files_needs_files(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n-1\n")
    cli("import", tmp_path / "a.csv", "-o", tmp_path / "ds")
    assert "--add" in cli("edit", tmp_path / "ds", "--missing", "x=-1", "-o", tmp_path / "next", status=2).stderr


def test_a_late_day_fills_its_gap(tmp_path):
    frame = write_days(tmp_path, 3)
    base = timeloom.import_files(tmp_path / "[02].csv", tmp_path / "v1", series="site", freq="4320ms", quiet=True)
    timeloom.edit(base, tmp_path / "v2", add=frame[frame.time.dt.day == 2].reset_index(drop=True))
    assert_holds(tmp_path / "v2", frame)
    v1, v2 = value_files(tmp_path / "v1"), value_files(tmp_path / "v2")
    assert v1.keys() < v2.keys()
    assert sum(v2.values()) < 2 * sum(v1.values())


def test_recordings_with_their_labels_and_tasks(cli, tmp_path):
    cli("demo", "-o", tmp_path / "demo")
    raw = tmp_path / "demo" / "raw"
    flags = ["--fields", r"(?P<record>ecg\d+)", "--on", "record", "--label", "rhythm"]
    flags += ["--join", "labels.csv", "--tasks", "questions.csv"]
    cli("import", "ecg/ecg00[0-1].hea", *flags, "-o", tmp_path / "v1", cwd=raw)
    cli("import", "ecg/ecg00[0-7].hea", *flags, "-o", tmp_path / "whole", cwd=raw)
    cli("edit", tmp_path / "v1", "--remove", 2, "--cascade", "-o", tmp_path / "v2")
    assert "added 7 records" in cli("edit", "v2", "--add", raw / "ecg/ecg00[0-7].hea", "-o", "v3", cwd=tmp_path).stderr
    for added, whole in zip(read_back(tmp_path / "v3"), read_back(tmp_path / "whole"), strict=True):
        assert (added.fields, added.events, len(added.tasks)) == (whole.fields, whole.events, len(whole.tasks))
        np.testing.assert_array_equal(*([c.values for c in record.channels.values()] for record in (added, whole)))

    (raw / "labels.csv").unlink()
    assert "give --join again" in cli("edit", "v3", "--add", raw / "ecg", "-o", "v4", cwd=tmp_path, status=1).stderr
    assert "--add" in cli("edit", "v3", "--series", "site", "-o", "v4", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["0.11-zarr", "schema3-parquet"])
def test_an_older_dataset_takes_the_flags_once(tmp_path, name):
    with tarfile.open(Path(__file__).parent / "stored" / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    dataset = timeloom.open(tmp_path / name / "dataset")
    before = dataset.get(timeloom.Record, 1).signal("level").to_numpy()
    for minute, flags in [(20, {"series": "tank"}), (21, {})]:
        row = {"tank": "t0", "time": f"2024-01-01 00:{minute}", "level": minute, "valve": 1, "state": "drain"}
        dataset = timeloom.edit(dataset, tmp_path / str(minute), add=pd.DataFrame([row]), **flags)
    record = dataset.get(timeloom.Record, 1)
    assert record.signal("level").to_numpy().tolist() == [*before.tolist(), 20, 21]
    assert (len(dataset), list(record.signal("state").to_numpy()[-3:])) == (4, ["idle", "drain", "drain"])
    dataset.verify()
