"""What ten times the records does to the time per record and to peak memory, on one core."""

import os
from pathlib import Path

from bench.ecg_data import corpus, go_epoch, import_corpus, python_epoch
from bench.harness import BenchError, Context, Run

FACTOR = 10


def repeat_corpus(folder: Path, out: Path) -> None:
    """Link each record's samples under FACTOR names, which is much quicker than making as many new ones."""
    out.mkdir()
    header, *rows = (folder / "labels.csv").read_text().splitlines()
    labels = [header]
    for copy in range(FACTOR):
        for row in rows:
            name = row.partition(",")[0]
            renamed = name.replace("ecg", f"ecg{copy}")
            os.link(folder / f"{name}.dat", out / f"{renamed}.dat")
            (out / f"{renamed}.hea").write_text((folder / f"{name}.hea").read_text().replace(name, renamed))
            labels.append(row.replace(name, renamed))
    (out / "labels.csv").write_text("\n".join(labels) + "\n")


def measure(ctx: Context, folder: Path, records: int) -> tuple[Run, Run, Run]:
    release = ctx.fresh("release")
    imported = import_corpus(ctx, folder, release)
    go_epoch(ctx, release, "--steps", 1, repeat=1)  # This builds the locator index.
    epoch = go_epoch(ctx, release, "--shuffle", repeat=2)
    if epoch.result["examples"] != records:
        raise BenchError(f"the epoch had {epoch.result['examples']} examples, not {records}")
    return imported, epoch, ctx.call(python_epoch, release, True, repeat=2)


def run(ctx: Context) -> None:
    records = ctx.size(2000, quick=70)
    folder, larger = corpus(ctx, records), ctx.fresh("corpus")
    repeat_corpus(folder, larger)
    small, large = measure(ctx, folder, records), measure(ctx, larger, FACTOR * records)
    rows = []
    for name, before, after in zip(
        ("Import", "Shuffled epoch in Go", "Open and shuffled epoch in Python"), small, large, strict=True
    ):
        ctx.limit(f"{name}, growth of the time per record", after.seconds / FACTOR / before.seconds, 1.3, "x")
        ctx.limit(f"{name}, growth of peak memory", after.peak_mb / before.peak_mb, 1.3, "x")
        rows.append((name, before.seconds, after.seconds, before.peak_mb, after.peak_mb))
    sizes = (f"{records:,}", f"{FACTOR * records:,}")
    ctx.table("By number of records.", ("", *(f"{n}, {unit}" for unit in ("s", "MB") for n in sizes)), rows)
