"""The ECG corpus that several suites measure on, and our side of importing and reading it."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.harness import Context, Run
from bench.passes import measure_apart

LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
STEPS = 5000
BATCH_SIZE = 64
LATER_EPOCHS = 5


def corpus(ctx: Context, records: int) -> Path:
    """A folder of WFDB records of 12 leads by 5,000 steps, named ecg000000 and so on, and their labels.csv."""
    maker = ctx.shared / "tools" / "make_ecg_corpus.py"
    return ctx.generated(f"ecg-{records}", lambda path: ctx.run(sys.executable, maker, path, records))


def import_corpus(ctx: Context, folder: Path, out: Path, *flags: object, cores: int = 1, repeat: int = 1) -> Run:
    """Import a corpus with its labels."""
    labels = ("--fields", r"(?P<record>ecg\d+)", "--join", folder / "labels.csv", "--on", "record")
    return ctx.timeloom(
        *("import", folder, *labels, *flags, "-o", out),
        cores=cores,
        repeat=repeat,
        before=lambda: shutil.rmtree(out, ignore_errors=True),
    )


def go_epoch(ctx: Context, release: Path, *flags: object, cores: int = 1, repeat: int = 3) -> Run:
    """An epoch through the command. Its `seconds` are those of reading the batches, without opening."""
    return ctx.timeloom("batches", release, "--batch-size", BATCH_SIZE, "--json", *flags, cores=cores, repeat=repeat)


def python_epoch(release: str, shuffle: bool, cache_bytes: int = 0) -> int:
    """An epoch through the package, for `Context.call`. With a cache, later epochs, and else opening counts."""
    import numpy  # noqa: F401 (loading it is not timed)
    import timeloom

    def examples() -> Any:
        return timeloom.open(release).examples(channels=list(LEADS), cache_bytes=cache_bytes)

    def epoch(source: Any) -> Iterator[Any]:
        return (batch["values"] for batch in source.batches(BATCH_SIZE, shuffle=shuffle, seed=0))

    if not cache_bytes:
        return measure_apart(lambda: epoch(examples()))
    cached = examples()
    for _ in epoch(cached):
        pass
    return measure_apart(lambda: (batch for _ in range(LATER_EPOCHS) for batch in epoch(cached)))


def python_epoch_when_open(release: str) -> int:
    import timeloom

    batches = timeloom.open(release).examples(channels=list(LEADS)).batches(BATCH_SIZE, shuffle=True, seed=0)
    return measure_apart(lambda: (batch["values"] for batch in batches))


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
