"""The main job on 2,000 ECGs: import, a shuffled epoch and a scan, beside timenet, Lance and a NumPy memmap.

Every reader's time includes opening the dataset, and none includes loading Python modules. Our locator index is in
the cache, as it is from the second run on. Batches have 64 records, which peers fetch in stored order.
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import ecg_peers as peers
from bench.ecg_data import corpus, go_epoch, import_corpus, python_epoch, python_epoch_when_open, size_of
from bench.harness import Context, Run

RECORD_BYTES = 240_000
MEMORY_MB = 400


@dataclass(frozen=True)
class Data:
    """The corpus as each reader stores it."""

    ours: Path
    stock: Path
    tuned: Path
    npy: Path
    lance: Path


def run(ctx: Context) -> None:
    records = ctx.size(2000, quick=70)
    folder = corpus(ctx, records)
    ours, stock = imports(ctx, folder)
    layout = {"row_group_target_bytes": RECORD_BYTES}
    tuned = ctx.generated(f"ecg-{records}-tuned", lambda out: ctx.call(peers.import_with_wfdb, folder, out, layout))
    npy = ctx.generated(f"ecg-{records}.npy", lambda out: ctx.call(peers.write_npy, folder, out))
    lance = ctx.generated(f"ecg-{records}.lance", lambda out: ctx.call(peers.write_lance, npy, out))
    data = Data(ours, stock, tuned / peers.RELEASE, npy, lance)

    one, two = (epochs(ctx, data, cores) for cores in (1, 2))
    ctx.compare("Shuffled epoch, with starting and opening", "one core", two, one)
    one, two = ctx.in_turns(*(partial(ctx.call, python_epoch_when_open, ours, cores=n) for n in (1, 2)), rounds=7)
    ctx.require_equal("the epochs on one core and two", one.result, two.result)
    ctx.compare("First shuffled epoch of an open dataset", "one core", two, one, must=1.7, goal=1.9)
    scan_against_its_limit(ctx, ours)


def scan_against_its_limit(ctx: Context, release: Path) -> None:
    """Both sides make several passes, and so reuse their memory."""
    passes, env = 5, {"TIMELOOM_BENCH_RELEASE": str(release)}

    def decompress(decoder: str) -> Run:
        return ctx.go_benchmark("./internal/values/parquet", f"BenchmarkDecompressPages/{decoder}", env=env)

    scans, library, ours = ctx.in_turns(
        partial(go_epoch, ctx, release, "--epochs", passes, repeat=1),
        partial(decompress, "library"),
        partial(decompress, "ours"),
        rounds=5,
    )
    scan, against = replace(scans, seconds=scans.seconds / passes), "reading and decompressing our pages"
    ctx.compare("Scan in Go", f"{against} with klauspost/compress", scan, library, must=0.7, goal=0.9)
    ctx.compare("Scan in Go", f"{against} with our own decoder", scan, ours, must=0.7, goal=0.9)


def imports(ctx: Context, folder: Path) -> tuple[Path, Path]:
    """Measure both imports in processor time, and return the releases that they made."""
    release = ctx.fresh("ours")
    for against, patched in (("wfdb as installed", False), ("wfdb without its look-ups in pandas", True)):
        registry = ctx.fresh("stock")
        ours = import_corpus(ctx, folder, release, repeat=2)
        peer = ctx.call(peers.import_with_wfdb, folder, registry, {}, patched)
        ctx.compare("Import of WFDB", f"{against} + timenet", replace(ours, seconds=ours.cpu), peer, must=10, goal=15)
    ctx.limit("Import, peak memory", import_corpus(ctx, folder, release, cores=2).peak_mb, MEMORY_MB, "MB")
    ctx.limit("Size, as a multiple of timenet's at level 1", size_of(release) / size_of(registry), 1.2, "x")
    return release, registry / peers.RELEASE


def epochs(ctx: Context, data: Data, cores: int) -> Run:
    """Report every row for one number of cores, and return our shuffled epoch."""

    def compare(workload: str, against: str, ours: Run, peer: Run, must: float, goal: float) -> None:
        ctx.require_equal(f"{workload}: our examples and those of {against}", ours.result, peer.result)
        ctx.compare(workload, against, ours, peer, must, goal)

    def read(release: Path, shuffle: bool = True, cache_bytes: int = 0, repeat: int = 3) -> Run:
        return ctx.call(python_epoch, release, shuffle, cache_bytes, cores=cores, repeat=repeat)

    def timenet(release: Path, shuffle: bool = True) -> Run:
        return ctx.call(peers.timenet_epoch, release, shuffle, cores=cores)

    ours, lance = ctx.in_turns(
        partial(read, data.ours, repeat=1), partial(ctx.call, peers.lance_epoch, data.lance, cores=cores), rounds=7
    )
    stock = timenet(data.stock)
    compare("Shuffled epoch", "timenet, stock", ours, stock, 12, 16)
    compare("Shuffled epoch", "timenet, a row group per record", ours, timenet(data.tuned), 4, 5)
    compare("Shuffled epoch", f"Lance, {size_of(data.lance) / size_of(data.ours):.1f}x our size", ours, lance, 1, 1.4)
    compare("Shuffled epoch on timenet's files", "timenet", read(data.stock), stock, 3, 4.5)
    cached, memmap = ctx.in_turns(
        partial(read, data.ours, cache_bytes=10**9, repeat=1),
        partial(ctx.call, peers.memmap_epoch, data.npy, cores=cores),
        rounds=4,
    )
    compare("Five later epochs, 1 GB cache", "float32 .npy memmap", cached, memmap, 0.8, 1)
    compare("Scan", "timenet", read(data.ours, shuffle=False), timenet(data.stock, shuffle=False), 3, 5)
    ctx.limit(f"Shuffled epoch on {cores} core(s), peak memory of both processes", ours.peak_mb, MEMORY_MB, "MB")
    return ours
