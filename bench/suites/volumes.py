"""Extract and collect: the Descartes letters against Text-Fabric, and a release of ECGs."""

import hashlib
import shutil
from pathlib import Path

from bench.ecg_data import corpus, import_corpus, size_of
from bench.harness import Context, timed

PARKED = ("ointerfrom", "ointerto")


def extract_with_peer(work: str, output: str) -> bool:
    from tf.volumes import extract

    with timed():
        return bool(extract(work, output, silent="deep"))


def collect_with_peer(volumes: list[str], output: str) -> bool:
    from tf.volumes import collect

    with timed():
        return bool(collect(volumes, output, silent="deep"))


def data_lines(feature: Path) -> bytes:
    return feature.read_bytes().partition(b"\n\n")[2]


def digests(directory: Path, without: tuple[str, ...]) -> dict[str, str]:
    """A digest of the data of each feature under a directory."""
    features = [path for path in directory.rglob("*.tf") if path.is_file() and path.stem not in without]
    return {str(path.relative_to(directory)): hashlib.sha256(data_lines(path)).hexdigest() for path in features}


def count_edges(feature: Path) -> int:
    """The edges of a feature with values."""
    lines = data_lines(feature).decode().splitlines()
    runs = [run.split("-") for line in lines for run in line.split("\t")[-2].split(",")]
    return sum(int(run[-1]) - int(run[0]) + 1 for run in runs)


def text_fabric(ctx: Context) -> None:
    name = ctx.size("descartes", quick="banks-volumes/work")
    # Text-Fabric leaves its cache beside the files, so it gets a copy.
    work = shutil.copytree(ctx.shared / "data" / "text-fabric" / name, ctx.fresh("work"))
    our_volumes, their_volumes = ctx.fresh("ours"), ctx.fresh("theirs")
    ours = ctx.timeloom("extract", work, "-o", our_volumes, repeat=3, before=lambda: ctx.fresh("ours"))
    peer = ctx.call(extract_with_peer, work, their_volumes)
    ctx.require_equal("volumes", digests(our_volumes, PARKED), digests(their_volumes, PARKED))
    ctx.compare(f"Extract {name}", "Text-Fabric, no cache", ours, peer, must=10)
    ctx.limit(f"Extract {name}, peak memory", ours.peak_mb, peer.peak_mb / 4, "MB")

    our_all, their_all = ctx.fresh("our-all"), ctx.fresh("their-all")
    ours = ctx.timeloom(
        "collect", *sorted(our_volumes.iterdir()), "-o", our_all, repeat=3, before=lambda: ctx.fresh("our-all")
    )
    peer = ctx.call(collect_with_peer, sorted(their_volumes.iterdir()), their_all)
    lossy = (*PARKED, "sim", *ctx.size((), quick=("oslots",)))  # Text-Fabric drops edges, and clips spanning nodes.
    ctx.require_equal("collections", digests(our_all, lossy), digests(their_all, lossy))
    edges = [count_edges(directory / "sim.tf") for directory in (work, our_all, their_all)]
    ctx.require_equal("edges of the collection and the work", edges[1], edges[0])
    ctx.compare(f"Collect {name}", "Text-Fabric, no cache", ours, peer, must=10)
    ctx.limit(f"Collect {name}, peak memory", ours.peak_mb, peer.peak_mb / 4, "MB")
    ctx.table("Edges after extract and collect", ["Work", "Timeloom", "Text-Fabric"], [edges])


def release(ctx: Context) -> None:
    """Volumes of a tenth and of nine tenths of the ECGs: memory must not follow their size, nor collect decode them."""
    records = ctx.size(2000, quick=70)
    work, volumes = ctx.fresh("ecg"), ctx.fresh("volumes")
    import_corpus(ctx, corpus(ctx, records), work, cores=2)
    small, large = (
        ctx.timeloom("extract", work, "--volume", spec, "-o", volumes, "--json")
        for spec in (f"small=1-{records // 10}", f"large={records // 10 + 1}-{records}")
    )
    ctx.limit(
        "Extract a volume of ECGs, growth of peak memory with 9x the records", large.peak_mb / small.peak_mb, 1.5, "x"
    )
    whole = ctx.fresh("all")
    collected = ctx.timeloom("collect", volumes, "-o", whole, "--json")
    ctx.require_equal("records of the collection and the work", collected.result["records"], records)
    shards = list((whole / "time_series").iterdir())
    ctx.limit("Collect ECGs, value files that are not links", sum(file.stat().st_nlink == 1 for file in shards), 0)
    runs = (("Extract", small, volumes / "small"), ("Extract", large, volumes / "large"), ("Collect", collected, whole))
    rows = [(job, size_of(output) / 1e6, done.seconds, done.peak_mb) for job, done, output in runs]
    ctx.table("Volumes of a release, on one core.", ("Job", "Output, MB", "Seconds", "Peak memory, MB"), rows)


def run(ctx: Context) -> None:
    text_fabric(ctx)
    release(ctx)
