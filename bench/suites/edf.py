"""Import a night of EDF, beside pyedflib and timenet."""

import zlib
from pathlib import Path

import numpy as np

from bench.ecg_peers import RELEASE, store_records
from bench.harness import Context, timed

# Name, samples a second, and the deviation in digital levels: the montage of a home sleep study.
SIGNALS = (
    *((f"EEG {i}", 256, 400) for i in range(4)),
    ("EOG left", 256, 600),
    ("EOG right", 256, 600),
    ("EMG chin", 256, 100),
    ("ECG", 256, 900),
    ("Airflow", 32, 2000),
    ("Thorax", 32, 2000),
    ("Abdomen", 32, 2000),
    ("SpO2", 1, 20),
)


def write_night(path: Path, minutes: int) -> None:
    """Write 16-bit EDF in records of a second. Each signal is noise whose power falls with frequency."""
    from scipy.signal import lfilter

    header = f"{0:<8}{'':160}01.01.2422.00.00{256 * (len(SIGNALS) + 1):<52}{60 * minutes:<8}{1:<8}{len(SIGNALS):<4}"
    columns = [(name, "", "uV", -3276.8, 3276.7, -32768, 32767, "", rate, "") for name, rate, _ in SIGNALS]
    for i, width in enumerate((16, 80, 8, 8, 8, 8, 8, 80, 8, 32)):
        header += "".join(f"{column[i]:<{width}}" for column in columns)
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(header.encode())
        for _ in range(minutes):
            noise = (random.standard_normal(60 * rate, np.float32) * (0.2 * size) for _, rate, size in SIGNALS)
            parts = [lfilter([1], [1, -0.98], part).reshape(60, -1) for part in noise]
            file.write(np.hstack(parts).round().astype("<i2").tobytes())


def import_with_peers(path: str, root: str) -> None:
    """A signal at a time as float32, at zstd level 1."""
    import pyarrow as pa
    import pyedflib
    import timenet.writer  # noqa: F401 (loading it is not timed)
    from timenet.dataset import Record, RegularAxis, Signal, Source
    from timenet.types import TimeSeriesSpec, ureg

    with timed(), pyedflib.EdfReader(path) as edf:
        spec = TimeSeriesSpec(spec_type="microvolt", name="microvolt", unit_value=ureg.microvolt)
        signals = tuple(
            Signal.from_loader(
                spec=spec,
                name=edf.getLabel(i),
                time_axis=RegularAxis.from_rate_hz(int(edf.getSampleFrequency(i))),
                n_values=int(edf.getNSamples()[i]),
                loader=lambda i=i: pa.array(edf.readSignal(i).astype(np.float32)),
            )
            for i in range(edf.signals_in_file)
        )
        store_records(root, [Record(sources=(Source(name="edf", signals=signals),))])


def checksums(*releases: str) -> list[dict[str, int]]:
    """The CRC of each signal's values in each release, as timenet reads them."""
    from timenet.reader import TimeFReader
    from timenet.registry import DatasetVersion

    found = []
    for release in releases:
        with TimeFReader(DatasetVersion.open_local(Path(release))) as reader:
            signals = reader.read().records[0].sources[0].signals
            found.append({signal.name: zlib.crc32(signal.to_numpy()) for signal in signals})
    return found


def size(release: Path) -> int:
    return sum(path.stat().st_size for path in release.rglob("*") if path.is_file())


def run(ctx: Context) -> None:
    minutes = ctx.size(8 * 60, quick=10)
    night = ctx.generated(f"night-{minutes}.edf", lambda path: write_night(path, minutes))
    for cores in (1, 2):
        ours_dir, peer_root = ctx.fresh("ours"), ctx.fresh("peer")
        ours = ctx.timeloom("import", night, "-o", ours_dir, "--force", cores=cores, repeat=2)
        peer = ctx.call(import_with_peers, night, peer_root, cores=cores)
        ctx.require_equal("values", *ctx.call(checksums, ours_dir, peer_root / RELEASE, cores=2).result)
        ctx.compare("Import a night of EDF", "pyedflib + timenet at zstd level 1", ours, peer, must=3)
    ctx.limit("Import a night of EDF, size over timenet's", size(ours_dir) / size(peer_root), None, "x")
    ctx.limit("Import a night of EDF, peak memory", ours.peak_mb, 500, "MB")

    day = ctx.generated(f"night-{3 * minutes}.edf", lambda path: write_night(path, 3 * minutes))
    longer = ctx.timeloom("import", day, "-o", ctx.fresh("ours"), cores=2)
    ctx.limit("Import EDF of three times the length, peak memory", longer.peak_mb, 500, "MB")
