"""The imports of the worked jobs, on the real sample files."""

import csv
from collections import Counter
from datetime import datetime

import numpy as np
import pandas as pd
import wfdb
from imported import assert_same_samples, run_import


def has_note(summary, *parts):
    return any(all(part in note for part in parts) for note in summary["notes"])


def test_sensor_log(cli, shared, tmp_path):
    arguments = [shared / "data/csv/datatest.txt", "--time", "date", "--freq", "1min"]
    done = cli("import", *arguments, "--dry-run", cwd=tmp_path)
    assert done.stdout.splitlines()[:2] == [
        "1 record, 6 channels, 2,665 steps of 1min, 2015-02-02 14:19:00 to 2015-02-04 10:43:00 (no zone)",
        "Temperature  no unit  0% missing  min 20.2  mean 21.43  max 24.41",
    ]
    assert "note: rows have one more cell than the header; the first is a row name, not stored\n" in done.stderr
    assert "note: 830 stamps moved, by at most 1s (--freq)\n" in done.stderr
    assert not list(tmp_path.iterdir())

    summary, (record,) = run_import(cli, tmp_path / "occ", *arguments)
    table = pd.read_csv(arguments[0]).drop(columns="date")
    assert record.start == datetime(2015, 2, 2, 14, 19)
    for described, (name, column) in zip(summary["channels"], table.items(), strict=True):
        np.testing.assert_array_equal(record.channels[name].values, column)
        np.testing.assert_allclose([described[k] for k in ("min", "mean", "max")], column.agg(["min", "mean", "max"]))


def test_spoken_digits(cli, shared, tmp_path):
    pattern = r"(?P<digit>\d)_(?P<speaker>[a-z]+)"
    _, records = run_import(cli, tmp_path / "digits", shared / "data/wav/*.wav", "--fields", pattern)
    speakers = ["george", "jackson", "lucas", "nicolas"]
    assert [(r.fields["digit"], r.fields["speaker"]) for r in records] == [(d, s) for d in (0, 1) for s in speakers]


def test_ecgs_with_labels_and_questions(cli, shared, tmp_path, timenet_dump):
    folder = shared / "data/ptbxl"
    with (folder / "ptbxl_database_excerpt.csv").open() as file:
        rows = {int(row["ecg_id"]): row for row in csv.DictReader(file)}
    with (tmp_path / "qa.csv").open("w", newline="") as file:
        questions = [("Age?", "age"), ("Report?", "report")]
        csv.writer(file).writerows(
            [("ecg_id", "prompt", "answer")]
            + [(i, q, row[column]) for i, row in rows.items() for q, column in questions]
        )
    summary, records = run_import(
        cli, tmp_path / "ecg", folder / "challenge2021", folder / "records100", "--fields", r"(?P<ecg_id>\d+)",
        "--join", folder / "ptbxl_database_excerpt.csv", "--on", "ecg_id", "--list", "scp_codes",
        "--tasks", tmp_path / "qa.csv",
    )  # fmt: skip
    assert [record.fields["ecg_id"] for record in records] == [*range(6000, 6010), 1]
    assert sum("height" not in record.fields for record in records) == 4
    assert list(records[-1].fields["scp_codes"]) == ["NORM", "LVOLT", "SR"]
    for record in records:
        row = rows[record.fields["ecg_id"]]
        assert (record.fields["strat_fold"], record.fields["age"]) == (int(row["strat_fold"]), float(row["age"]))
        assert [(t.prompt, *t.targets) for t in record.tasks] == [(q, row[column].strip()) for q, column in questions]
        peer = wfdb.rdrecord(str(folder / record.fields["folder"] / record.fields["file"]).removesuffix(".hea"))
        for name, expected in zip(peer.sig_name, peer.p_signal.T, strict=True):
            assert_same_samples(record.channels[name], expected)
            assert record.channels[name].unit == "millivolt"
    assert summary["tasks"] == 22
    assert has_note(summary, "1 row of", "unmatched", "ecg_id 2 ")
    assert has_note(summary, "2 rows of", "qa.csv", "unmatched")
    assert has_note(summary, '"mv"', "millivolt")
    assert has_note(summary, "500Hz", "100Hz")
    assert has_note(summary, "aVR beside AVR")
    assert has_note(summary, "scp_codes", "values dropped")
    assert len(timenet_dump(tmp_path / "ecg")["records"]) == 11  # timenet's audit


def test_sleep_stages(cli, shared, tmp_path):
    stages = f"stage={shared / 'data/edf/SC4001EC-Hypnogram.edf'}"
    summary, (night,) = run_import(cli, tmp_path / "sleep", shared / "data/edf/short_psg.edf", "--events", stages)
    assert (len(night.channels), len(night.events["stage"])) == (7, 154)
    assert night.events["stage"][:2] == [(0, 30630e6, "Sleep stage W"), (30630e6, 30750e6, "Sleep stage 1")]
    assert has_note(summary, "153", "wholly past the end")

    late = pd.DataFrame({"time": pd.date_range("1989-04-24 16:14:00", periods=80_000, freq="s"), "x": 1.5})
    late.to_csv(tmp_path / "late.csv", index=False)
    _, (record,) = run_import(cli, tmp_path / "late", tmp_path / "late.csv", "--time", "time", "--events", stages)
    assert record.events["stage"][0] == (-60e6, 30570e6, "Sleep stage W")


def test_archive_with_declared_classes(cli, shared, tmp_path):
    files = [shared / f"data/ts/JapaneseVowels_{split}.ts" for split in ("TRAIN", "TEST")]
    _, records = run_import(cli, tmp_path / "vowels", *files)
    counts = Counter((record.fields["split"], record.fields["label"]) for record in records)
    assert [counts["train", label] for label in "123456789"] == [30] * 9
    assert [counts["test", label] for label in "123456789"] == [31, 35, 88, 44, 29, 24, 40, 50, 29]
    assert all([list(task.targets) for task in record.tasks] == [[record.fields["label"]]] for record in records)


def test_forecasting_files(cli, shared):
    ett = cli("import", shared / "data/csv/ETTh1.csv", "--time", "date", "--dry-run")
    assert ett.stdout.startswith("1 record, 7 channels, 17,420 steps of 1h, 2016-07-01 00:00:00 to 2018-06-26 19:00:00")
    assert cli("import", shared / "data/tsf/m1_yearly_dataset.tsf", "--dry-run").stdout.startswith("181 records")
