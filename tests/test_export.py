"""Exports, as PyArrow, pandas, fastavro and cloudly read them, against what timenet reads from the same release."""

import gzip
import json
import math
import pickle
import zlib

import fastavro
import lz4.frame
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from cloudly.util import serializer

READERS = {
    "jsonl": lambda path: [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]],
    "json": lambda path: json.loads(path.read_bytes()),
    "parquet": lambda path: pq.read_table(path).to_pylist(),
    "arrow": lambda path: pa.ipc.open_file(path).read_all().to_pylist(),
    "avro": lambda path: list(fastavro.reader(path.open("rb"))),
    "pkl": lambda path: pickle.loads(path.read_bytes()),
    "pkl.zst": lambda path: serializer.ZstdPickleSerializer.deserialize(path.read_bytes()),
    "pkl.lz4": lambda path: pickle.loads(lz4.frame.decompress(path.read_bytes())),
    "json.zlib": lambda path: json.loads(zlib.decompress(path.read_bytes())),
    "json.gz": lambda path: json.loads(gzip.decompress(path.read_bytes())),
}
TASK_COLUMNS = """task_id task_type prompt rationale scope_type scope_start scope_end scope_signal_ids label_set_id unit
    target_name mode has_inline_targets input_modalities split input_record_ids from_task_ids metadata"""


def sample(shared, generation, name):
    """A release that timenet wrote, and what timenet reads from it."""
    folder = shared / "data" / "timef" / generation / "timeloom" / name
    expected = next(folder.glob("*.expected.json*"))
    opener = gzip.open if expected.suffix == ".gz" else open
    with opener(expected, "rt") as file:
        return folder / expected.name.split(".expected")[0], json.load(file)


def signals_of(owner):
    return [*owner.get("signals", []), *(s for source in owner.get("sources", []) for s in signals_of(source))]


def exported(cli, dataset, table, path, *flags):
    cli("export", dataset, "--table", table, "-o", path, *flags)
    return path


def test_every_format_holds_the_same_tasks(cli, shared, tmp_path):
    release, expected = sample(shared, "0.11.0", "rich")
    tables = {ext: read(exported(cli, release, "tasks", tmp_path / f"t.{ext}")) for ext, read in READERS.items()}
    tasks = tables["parquet"]
    assert list(tasks[0]) == TASK_COLUMNS.split()
    assert sorted(repr((t["task_type"], t["prompt"], t["rationale"])) for t in tasks) == sorted(
        repr((t["type"], t["prompt"], t["rationale"])) for t in expected["tasks"]
    )
    assert [ext for ext, rows in tables.items() if rows != tasks] == []

    ours = exported(cli, release, "tasks", tmp_path / "t.csv", "--raw").read_bytes()
    assert ours == serializer.CsvSerializer.serialize(tasks)


@pytest.mark.parametrize("generation", ["0.11.0", "0.1.0"])
@pytest.mark.parametrize("name", ["rich", "tensors"])
def test_values_are_what_timenet_reads(cli, shared, tmp_path, generation, name):
    release, expected = sample(shared, generation, name)
    values = pq.read_table(exported(cli, release, "values", tmp_path / "v.parquet"))
    signals = json.loads(cli("sql", release, "FROM signals JOIN records USING (record_id)", "--json").stdout)
    records = {record["id"]: record for record in expected["records"]}
    assert len(signals) == sum(len(signals_of(record)) for record in records.values())
    for signal in signals:
        rows = values.filter(pc.field("signal_id") == signal["signal_id"])
        record = records[signal["record_key"]]
        want = next(
            s for s in signals_of(record) if s["id"] in (signal["signal_key"], signal["signal_key"].split("@")[0])
        )
        is_text = want["spec"]["dtype"] in ("str", "enum")
        flat = [x for step in want["values"] for x in (step if isinstance(step, list) else [step])]
        if not is_text:
            flat = [None if x is None else float(x) for x in flat]
        assert list(map(repr, rows["text" if is_text else "value"].to_pylist())) == list(map(repr, flat))
        assert rows["missing"].to_pylist() == [x is None for x in flat]

        axis, width = want["axis"], math.prod(want["spec"]["value_shape"])
        times = axis.get("time_offsets_us", [None] * want["n_values"])
        if axis["type"] == "regular":
            numerator, denominator = axis["period_us"]
            times = [(axis["start_index"] + k) * numerator // denominator for k in range(want["n_values"])]
        assert rows["time_us"].to_pylist()[::width] == times
        start = record["start_time_us"]
        stamps = rows["time"].cast(pa.int64()).to_pylist()[::width]
        assert stamps == [None if start is None or t is None else start + t for t in times]


@pytest.mark.parametrize("ext", ["csv", "parquet", "arrow", "avro", "pkl.zst"])
def test_values_come_back_as_the_same_signals(cli, shared, tmp_path, ext):
    release, _ = sample(shared, "0.11.0", "rich")
    where = ["--where", "n_values < 200000" if ext == "parquet" else "n_values < 10000"]
    cli("import", exported(cli, release, "values", tmp_path / f"v.{ext}", *where), "-o", tmp_path / "again")
    before, after = (
        pq.read_table(exported(cli, dataset, "values", tmp_path / "check.parquet", *where))
        for dataset in (release, tmp_path / "again")
    )
    assert set(before["dtype"].to_pylist()) >= {"float32", "float64", "uint32", "bool", "str", "enum"}
    for column in set(before.column_names) - {"record_id", "signal_id", "signal", "value"}:
        assert after[column].equals(before[column]), column
    bits = [table["value"].fill_null(1).to_numpy().view(np.uint64) for table in (before, after)]
    assert np.array_equal(*bits)
    renamed = set(zip(before["signal"].to_pylist(), after["signal"].to_pylist(), strict=True))
    assert {pair for pair in renamed if pair[0] != pair[1]} == {("a inlet", "a inlet_2")}


def test_a_log_survives_a_spreadsheet_safe_csv(cli, tmp_path):
    notes = ["=1+1", "'=x", "-", "'plain", "a, b"]
    log = pd.DataFrame(
        {"date": pd.date_range("2026-01-02", periods=5, freq="h"), "@note": notes, "x": np.arange(5) / 3}
    )
    log.to_parquet(tmp_path / "log.parquet")
    cli("import", tmp_path / "log.parquet", "--time", "date", "-o", tmp_path / "ds")
    first = exported(cli, tmp_path / "ds", "values", tmp_path / "first.csv")
    frame = pd.read_csv(first)
    assert frame["text"].dropna().tolist() == ["'=1+1", "''=x", "'-", "'plain", "a, b"]
    assert frame["value"].dropna().tolist() == log["x"].tolist()
    frame.to_csv(tmp_path / "saved.csv", index=False, sep=",", encoding="utf-8-sig")
    for source in [first, tmp_path / "saved.csv"]:
        cli("import", source, "-o", tmp_path / "again", "--force")
        assert exported(cli, tmp_path / "again", "values", tmp_path / "second.csv").read_bytes() == first.read_bytes()


def test_what_cannot_come_back_is_an_error(cli, shared, tmp_path):
    rich, _ = sample(shared, "0.11.0", "rich")
    done = cli("export", rich, "--table", "values", "--where", "n_values <= 10", "-o", tmp_path / "v.jsonl")
    assert "NaN or infinite" in done.stderr
    assert "JSON cannot hold NaN" in cli("import", tmp_path / "v.jsonl", "-o", tmp_path / "a", status=1).stderr

    lines = exported(cli, rich, "values", tmp_path / "v.csv", "--where", "name = 'int8'").read_bytes().splitlines(True)
    for damaged, message in [
        (lines[:2] + lines[3:], "step 2 where 1 belongs"),
        ([*lines[:-1], lines[-1][:12]], "cut short"),
        ([line.replace(b"127.0", b"128.0") for line in lines], "dtype int8"),
    ]:
        (tmp_path / "v.csv").write_bytes(b"".join(damaged))
        assert message in cli("import", tmp_path / "v.csv", "-o", tmp_path / "b", status=1).stderr

    tensors, _ = sample(shared, "0.11.0", "tensors")
    path = exported(cli, tensors, "values", tmp_path / "t.parquet")
    assert "holds tensors" in cli("import", path, "-o", tmp_path / "c", status=1).stderr


def test_views_are_alike_in_every_generation(cli, shared, tmp_path):
    release, _ = sample(shared, "0.11.0", "rich")
    cli("convert", release, "-o", tmp_path / "new", "--format", "schema3")
    old, _ = sample(shared, "0.1.0", "rich")
    for table in ["records", "signals", "annotations", "tasks", "targets"]:
        first, newest, oldest = (
            pq.read_table(exported(cli, dataset, table, tmp_path / "t.parquet"))
            for dataset in (release, tmp_path / "new", old)
        )
        fixed = first.column_names.index("metadata") + 1 if table != "targets" else first.num_columns
        assert list(oldest.schema)[:fixed] == list(first.schema)[:fixed]
        assert comparable(newest) == comparable(first)


def comparable(table):
    """The rows, without the IDs that mean nothing outside one file, and the count that 0.11 does not store."""
    return sorted(
        repr(
            sorted(
                (k, json.loads(v) if k.endswith("metadata") else v) for k, v in row.items() if k not in STORAGE_COLUMNS
            )
        )
        for row in table.to_pylist()
    )


STORAGE_COLUMNS = {"occurrence_id", "content_id", "label_set_id", "null_count"}
