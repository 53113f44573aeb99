"""Import a 1 GB CSV, beside pandas and timenet, and show that memory does not follow the size of the file."""

from pathlib import Path

import numpy as np

from bench.ecg_peers import RELEASE, store_records
from bench.harness import Context, timed
from bench.suites.edf import checksums, size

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


def import_with_peers(path: str, root: str, engine: str) -> None:
    """Both engines round numbers correctly, as the check of the values shows. The writer uses zstd level 1."""
    import pandas as pd
    import pyarrow as pa
    import timenet.writer  # noqa: F401 (loading it is not timed)
    from timenet.dataset import Record, RegularAxis, Signal, Source
    from timenet.types import TimeSeriesSpec, ureg

    with timed():
        if engine == "pyarrow":
            frame = pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow")
        else:
            frame = pd.read_csv(path, parse_dates=["time"], date_format="ISO8601")
        seconds = frame.pop("time").to_numpy("datetime64[s]").astype(np.int64)
        if not (np.diff(seconds) == 1).all():
            raise ValueError("the log is not regular")
        spec = TimeSeriesSpec(spec_type="value", name="value", unit_value=ureg.dimensionless, dtype="float64")
        signals = tuple(
            Signal.from_loader(
                spec=spec,
                name=str(name),
                time_axis=RegularAxis.from_rate_hz(1),
                n_values=len(frame),
                loader=lambda name=name: pa.array(frame[name].to_numpy(np.float64)),
            )
            for name in frame
        )
        store_records(root, [Record(sources=(Source(name="csv", signals=signals),))])


def run(ctx: Context) -> None:
    rows = ctx.size(10**9, quick=10**7) // BYTES_PER_ROW
    log = ctx.generated(f"log-{rows}.csv", lambda path: write_log(path, rows, 1))
    workload = f"Import a CSV of {log.stat().st_size / 1e9:.2f} GB"
    ours_dir = ctx.fresh("ours")
    ours = ctx.timeloom("import", log, "--time", "time", "-o", ours_dir, "--force", cores=2, repeat=2)
    for engine, against in (("c", "pandas"), ("pyarrow", "pandas with its PyArrow engine")):
        peer_root = ctx.fresh("peer")
        peer = ctx.call(import_with_peers, log, peer_root, engine, cores=2)
        ctx.require_equal("values", *ctx.call(checksums, ours_dir, peer_root / RELEASE, cores=2).result)
        ctx.compare(workload, f"{against} + timenet at zstd level 1", ours, peer, must=3)
    ctx.limit(f"{workload}, size over timenet's", size(ours_dir) / size(peer_root), None, "x")
    ctx.limit(f"{workload}, peak memory", ours.peak_mb, 500, "MB")

    mixed = ctx.generated(f"log-{3 * rows}-shuffled.csv", lambda path: write_log(path, 3 * rows, 100))
    larger = ctx.timeloom("import", mixed, "--series", "machine", "-o", ctx.fresh("ours"), cores=2)
    ctx.limit("Import a long, shuffled CSV of three times the size, peak memory", larger.peak_mb, 500, "MB")
    ctx.limit("Import a long, shuffled CSV of three times the size, time", larger.seconds, None, "s")
