"""Import a 1 GB CSV, beside polars writing Parquet, and show that memory and the cost of a row do not grow."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.harness import Context, Run, processor_time, timed
from bench.suites.edf import size

# Name, mean, deviation and decimals: a machine's log, a row each second.
COLUMNS = (
    ("temperature", 60, 8, 2),
    ("pressure", 1013, 20, 1),
    ("flow", 12, 3, 4),
    ("current", 5, 1, 3),
    ("voltage", 230, 2, 2),
    ("vibration_x", 0, 0.5, 6),
    ("vibration_y", 0, 0.5, 6),
    ("vibration_z", 1, 0.5, 6),
    ("efficiency", 0.8, 0.05, 15),
)
BYTES_PER_ROW = 97
PIECE_ROWS = 500_000


def write_log(path: Path, rows: int, machines: int) -> None:
    """With several machines the table is long, and its rows are in no order."""
    import pyarrow as pa
    from pyarrow import csv
    from scipy.signal import lfilter

    random = np.random.default_rng(0)
    options = {"quoting_style": "none", "quoting_header": "none"}
    with path.open("wb") as file:
        for start in range(0, rows, PIECE_ROWS):
            index = np.arange(start, min(rows, start + PIECE_ROWS))
            if machines > 1:
                index = index * 7_368_787 % rows  # a prime, so each row occurs once
            table = {"time": pa.array(1_700_000_000 + index // machines, pa.timestamp("s"))}
            if machines > 1:
                table["machine"] = pa.array(index % machines)
            for name, mean, deviation, decimals in COLUMNS:
                drift = lfilter([0.14], [1, -0.99], random.standard_normal(len(index)))
                table[name] = pa.array((mean + deviation * drift).round(decimals))
            csv.write_csv(pa.table(table), file, csv.WriteOptions(include_header=start == 0, **options))


def write_sales(path: Path, series: int) -> None:
    """A long table in order of date."""
    import polars as pl

    random, days = np.random.default_rng(0), 500
    with path.open("wb") as file:
        for day in range(days):
            table = {
                "date": np.full(series, np.datetime64("2020-01-01") + day),
                "item": pl.Series(np.arange(series)).cast(pl.String) + "_item",
                "sales": random.integers(0, 200, series),
                "price": random.uniform(1, 9, series).round(2),
            }
            pl.DataFrame(table).write_csv(file, include_header=day == 0)


def convert_with_polars(path: str, target: str, level: int) -> None:
    """It is told the types, so that it need not find them, and streams."""
    import polars as pl

    schema = {"time": pl.Datetime("us")} | {name: pl.Float64 for name, *_ in COLUMNS}
    with timed(processor_time):
        pl.scan_csv(path, schema=schema, quote_char=None).sink_parquet(
            target, compression_level=level, statistics=False
        )


def digests(ours: str, theirs: str) -> list[dict[str, str]]:
    """Of every value of each channel, on both sides."""
    import polars as pl
    import timeloom

    def digest(values: np.ndarray) -> str:
        return hashlib.sha256(np.ascontiguousarray(values, np.float64).data).hexdigest()

    [record] = timeloom.open(ours)
    found = {signal.name: digest(signal.to_numpy()) for signal in record.signals}
    return [found, {name: digest(pl.read_parquet(theirs, columns=[name])[name].to_numpy()) for name, *_ in COLUMNS}]


def beside_polars(ctx: Context, rows: int) -> None:
    """Measure both sides in processor time."""
    log = ctx.generated(f"log-{rows}.csv", lambda path: write_log(path, rows, 1))
    workload = f"Import a CSV of {log.stat().st_size / 1e9:.2f} GB"
    ours_dir, parquet, other = ctx.fresh("ours"), ctx.fresh("level-3.parquet"), ctx.fresh("level-1.parquet")

    def import_log() -> Run:
        done = ctx.timeloom("import", log, "--time", "time", "-o", ctx.fresh("ours"), cores=1)
        return replace(done, seconds=done.cpu)

    ours, fastest, default = ctx.in_turns(
        import_log,
        lambda: ctx.call(convert_with_polars, log, other, 1, cores=1),
        lambda: ctx.call(convert_with_polars, log, parquet, 3, cores=1),
        rounds=2,
    )
    ctx.require_equal("values", *ctx.call(digests, ours_dir, parquet, cores=2).result)
    ctx.compare(workload, "polars writing Parquet at its default, zstd level 3", ours, default, must=3)
    ctx.compare(workload, "polars writing Parquet at zstd level 1", ours, fastest, must=3)
    ctx.limit(f"{workload}, size over that of polars at level 3", size(ours_dir) / parquet.stat().st_size, None, "x")
    ctx.limit(f"{workload}, peak memory", ours.peak_mb, 500, "MB")


def run(ctx: Context) -> None:
    rows = ctx.size(10**9, quick=10**7) // BYTES_PER_ROW
    beside_polars(ctx, rows)

    mixed = ctx.generated(f"log-{rows}-shuffled.csv", lambda path: write_log(path, rows, 100))
    shuffled = ctx.timeloom("import", mixed, "--series", "machine", "-o", ctx.fresh("ours"), cores=2)
    ctx.limit("Import a long, shuffled CSV of that size, peak memory", shuffled.peak_mb, 500, "MB")

    def import_sales(series: int) -> float:
        path = ctx.generated(f"sales-{series}.csv", lambda path: write_sales(path, series))
        return ctx.timeloom(
            "import", path, "--series", "item", "-o", ctx.fresh("ours"), "--force", cores=1, repeat=2
        ).seconds

    series = ctx.size(3000, quick=30)
    growth = import_sales(10 * series) / import_sales(series)
    ctx.limit("Import a long table in order of date, time for ten times the series", growth, 11, "x")

    values = ctx.size(10**7, quick=10**6)
    wide = ctx.generated(f"rows-{values}.csv", lambda path: path.write_text(("-0.125," * (values - 1) + "1\n") * 3))
    long_rows = ctx.timeloom("import", wide, "--layout", "rows", "-o", ctx.fresh("ours"), cores=2)
    ctx.limit(f"Import three rows of {values:,} values, peak memory", long_rows.peak_mb, 400, "MB")
