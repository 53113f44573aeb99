"""Arrow and Parquet files import as the programs that write them read them."""

import json
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from imported import run_import

KINDS = ["parquet", "arrow", "arrows"]


def write(table, path, **options):
    if path.suffix == ".parquet":
        pq.write_table(table, path, **options)
    else:
        with (pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream)(str(path), table.schema) as file:
            file.write_table(table)
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_every_float16_and_a_column_of_none(cli, tmp_path, kind):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    halves = halves[np.isfinite(halves)]
    path = write(pa.table({"v": halves, "nothing": pa.nulls(len(halves))}), tmp_path / f"t.{kind}")
    _, [record] = run_import(cli, tmp_path / "out", path, "--time", "none")
    np.testing.assert_array_equal(record.channels["v"].values.filled(np.nan), halves.astype("f4"))
    assert record.channels["nothing"].values.count() == 0


@pytest.mark.parametrize("kind", KINDS[:2])
@pytest.mark.parametrize(
    ("stored", "steps", "flags"),
    [
        ("rct", 500, []),
        ("rtc", 500, []),
        ("rct", 5, ["--axes", "channel,time"]),
        ("rtc", 5, ["--axes", "time,channel"]),
    ],
)
def test_a_tensor_gives_channels(cli, tmp_path, kind, stored, steps, flags):
    series = np.random.default_rng(0).random((2, 12, steps), "f4")
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.einsum(f"rct->{stored}", series).copy())
    path = write(pa.table({"ecg": tensors}), tmp_path / f"t.{kind}")
    _, records = run_import(cli, tmp_path / "out", path, *flags)
    np.testing.assert_array_equal([[c.values for c in record.channels.values()] for record in records], series)


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_integers_of_128_bits(cli, tmp_path, method):
    path = tmp_path / ("t.parquet" if "parquet" in method else "t.arrow")
    columns = {"a": pl.Series([1, -2, None], dtype=pl.Int128), "b": pl.Series([7, 2**127, 0], dtype=pl.UInt128)}
    getattr(pl.DataFrame(columns), method)(path)
    _, [record] = run_import(cli, tmp_path / "out", path, "--time", "none", "--round-integers")
    assert [channel.values.tolist() for channel in record.channels.values()] == [[1, -2, None], [7, 2.0**127, 0]]
    getattr(pl.DataFrame({"a": pl.Series([1, 2**100 + 1], dtype=pl.Int128)}), method)(path)
    assert "--round-integers" in cli("import", path, "--time", "none", "--dry-run", status=1).stderr


@pytest.mark.parametrize(("zone", "store_schema", "hour"), [(None, True, 11), (None, False, 11), ("UTC", True, 12)])
def test_int96_has_no_zone_of_its_own(cli, tmp_path, zone, store_schema, hour):
    table = pa.table({"time": pd.date_range("2020-01-01 12:00", periods=3, freq="h", tz=zone), "v": [1.5, 2, 3]})
    path = write(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=store_schema)
    _, [record] = run_import(cli, tmp_path / "out", path, "--timezone", "Europe/Berlin")
    assert record.start == datetime(2020, 1, 1, hour)


def test_notes_stay_with_the_dataset(cli, tmp_path):
    path = write(pa.table({"v": [1.5, 1.5, 1.5]}), tmp_path / "t.parquet")
    summary, _ = run_import(cli, tmp_path / "out", path)
    assert "constant channels: v" in summary["notes"]
    cli("convert", tmp_path / "out", "-o", tmp_path / "copy", "--format", "schema3")
    for dataset in ("out", "copy"):
        assert json.loads(cli("info", tmp_path / dataset, "--json").stdout)["notes"] == summary["notes"]
        assert "note: constant channels: v\n" in cli("info", tmp_path / dataset).stdout


def test_a_condition_on_float32_keeps_what_pandas_keeps(cli, tmp_path):
    table = pd.DataFrame({"v": np.float32([0.05, 0.1, 0.3])})
    table.to_parquet(path := tmp_path / "t.parquet")
    _, [record] = run_import(cli, tmp_path / "out", path, "--where", "v <= 0.1")
    np.testing.assert_array_equal(record.channels["v"].values, table.query("v <= 0.1")["v"])
