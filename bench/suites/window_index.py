"""An index of 100 million windows takes memory by record, and not by window.

The same 1,000 records give a hundred thousand windows or a hundred million, as the stride changes.
"""

from pathlib import Path

from bench.harness import Context, Run

SIZE, STEPS_READ, BATCH_SIZE = 100, 2000, 64


def run(ctx: Context) -> None:
    records, windows_each = ctx.size(1000, quick=10), 100_000
    steps = windows_each + SIZE - 1
    raw = ctx.generated(f"ramps-{records}.npy", lambda out: ctx.call(write_ramps, out, records, steps))
    release = ctx.fresh("ramps")
    ctx.timeloom("import", raw, "-o", release, cores=2)

    def read(stride: int) -> Run:
        recipe = ctx.fresh("recipe.yaml")
        recipe.write_text(f"window: {{size: {SIZE}, stride: {stride}}}")
        options = ("--shuffle", "--batch-size", BATCH_SIZE, "--steps", ctx.size(STEPS_READ, quick=10), "--cache", 0)
        done = ctx.timeloom("batches", release, "--recipe", recipe, "--epochs", -1, *options, "--json", repeat=2)
        counted = done.result["datasets"][0]["splits"][0]["examples"]
        ctx.require_equal("the counts of windows", counted, records * windows_each // stride)
        return done

    few, many = read(1000), read(1)
    total = records * windows_each
    ctx.limit(f"Peak memory with {total:,} shuffled windows", many.peak_mb, None, "MB")
    ctx.limit("The same, as a multiple of that with a thousandth of the windows", many.peak_mb / few.peak_mb, 1.3, "x")
    ctx.limit(f"Time to open the dataset and index {total:,} windows", 1000 * (many.wall - many.seconds), None, "ms")


def write_ramps(out: str, records: int, steps: int) -> None:
    import numpy as np

    ramp = (np.arange(steps) % 101).astype(np.int8)
    with Path(out).open("wb") as file:
        np.save(file, np.tile(ramp, (records, 1)))
