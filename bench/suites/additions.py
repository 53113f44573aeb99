"""Add a day to a year of 1 GB, beside one import of all the files. Times are processor time on one core."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Context
from bench.suites.csv_import import COLUMNS

DAY_MS = 86_400_000


@dataclass(frozen=True)
class Year:
    name: str
    machines: int
    jitter_ms: int = 0

    def write(self, folder: Path, days: int, rows_a_day: int) -> None:
        import polars as pl

        folder.mkdir()
        random, index = np.random.default_rng(0), np.arange(rows_a_day)
        for day in range(days):
            times = day * DAY_MS + index // self.machines * (DAY_MS * self.machines // rows_a_day)
            times += random.integers(0, self.jitter_ms + 1, rows_a_day)
            table: dict[str, Any] = {
                "time": np.datetime64("2023-01-01", "ms") + times,
                "machine": index % self.machines,
            }
            for name, mean, deviation, decimals in COLUMNS:
                table[name] = random.normal(mean, deviation, rows_a_day).round(decimals)
            pl.DataFrame(table).write_csv(folder / f"{day:03}.csv")


YEARS = (Year("one machine", 1), Year("1,200 machines", 1200), Year("one machine with jittered stamps", 1, 500))


def digest(release: str) -> str:
    """Of every time and value."""
    import timeloom

    found = hashlib.sha256()
    for record in timeloom.open(release):
        found.update(record.signals[0].times().tobytes())
        for signal in record.signals:
            found.update(signal.to_numpy().tobytes())
    return found.hexdigest()


def run(ctx: Context) -> None:
    days, rows_a_day = ctx.size(366, quick=4), 28_800
    for year in YEARS:
        name = f"year-{days}-{year.machines}-{year.jitter_ms}"
        folder = ctx.generated(name, partial(year.write, days=days, rows_a_day=rows_a_day))
        files = sorted(folder.iterdir())
        base, added, whole = ctx.fresh("base"), ctx.fresh("added"), ctx.fresh("whole")
        ctx.timeloom("import", *files[:-1], "--series", "machine", "-o", base, cores=2)
        ours = ctx.timeloom("edit", base, "--add", files[-1], "-o", added, "--force", repeat=3)
        again = ctx.timeloom("import", *files, "--series", "machine", "-o", whole)
        ctx.require_equal("the datasets", *(ctx.call(digest, release).result for release in (added, whole)))
        gigabytes = sum(file.stat().st_size for file in files) / 1e9
        workload = f"Add a day to {gigabytes:.1f} GB of {year.name}"
        ctx.compare(workload, "importing all files", replace(ours, seconds=ours.cpu), again.cpu, must=10)
