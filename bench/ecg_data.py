"""The ECG corpus that several suites measure on."""

import sys
from pathlib import Path

from bench.harness import Context


def corpus(ctx: Context, records: int) -> Path:
    """A folder of WFDB records of 12 leads by 5,000 steps, named ecg000000 and so on, and their labels.csv."""
    maker = ctx.shared / "tools" / "make_ecg_corpus.py"
    return ctx.generated(f"ecg-{records}", lambda path: ctx.run(sys.executable, maker, path, records))
