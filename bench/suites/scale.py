"""Shuffled windows at stride 1 from data that is ten times as long or as wide, and the memory that opening it takes.

Speeds are in processor time on one core, at default settings, once the caches are full.
"""

import itertools
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.harness import Context, Run, processor_time, timed

CHANNELS, WINDOW, BATCH_SIZE, SERIES_STEPS = 3, 500, 256, 1900
WINDOWS = {"size": WINDOW, "stride": 1}


def run(ctx: Context) -> None:
    long_recording(ctx)
    many_series(ctx)
    many_channels(ctx)
    jittered_stamps(ctx)
    many_tasks(ctx)
    many_datasets(ctx)


def imported(ctx: Context, name: str, write: Any, *arguments: object, flags: tuple[object, ...] = ()) -> Path:
    """A dataset that is kept between runs, from a file that a function writes."""

    def make(out: Path) -> None:
        raw = ctx.fresh(name)
        ctx.call(write, raw, *arguments)
        ctx.timeloom("import", raw, *flags, "-o", out, cores=2)
        raw.unlink()

    return ctx.generated(f"{name}.dataset", make)


def walk(shape: tuple[int, ...], seed: int = 0) -> Any:
    """Values as a converter of 12 bits gives them."""
    import numpy as np

    steps = np.random.default_rng(seed).integers(-8, 9, shape, np.int16)
    return (np.cumsum(steps, axis=-1, dtype=np.int16) & 4095).astype(np.float32) / 64


def write_array(out: str, shape: list[int], seed: int = 0) -> None:
    import numpy as np

    np.save(out, walk(tuple(shape), seed))


def write_recording(out: str, steps: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = dict(zip("xyz", walk((CHANNELS, steps)), strict=True))
    states = np.random.default_rng(1).choice(3, steps // 1000, p=[0.9, 0.07, 0.03]).astype(np.int8)
    pq.write_table(pa.table(columns | {"state": np.repeat(states, 1000)}), out)


def steady(batches: Iterator[Any], warm: int, count: int) -> None:
    for _ in itertools.islice(batches, warm):
        pass
    with timed(processor_time):
        for _ in itertools.islice(batches, count):
            pass


def our_windows(release: str, keys: dict[str, Any], batch_size: int, warm: int, count: int) -> dict[str, Any]:
    """Time some batches, and describe the first."""
    import timeloom

    examples = timeloom.open(release).examples(**keys)
    batches = iter(examples.batches(batch_size, shuffle=True, epochs=float("inf"), format="torch"))
    first = next(batches)
    described = {"starts": first["start"].tolist(), "sum": float(first["values"].double().sum())}
    del first
    steady(batches, warm, count)
    return described


def gathered_windows(array: str, starts: list[int], warm: int, count: int) -> float:
    """The fastest that a user writes: one fancy index into a memmap for each batch. It gives no mask."""
    import numpy as np
    import torch

    series = np.load(array, mmap_mode="r")
    series.sum()  # maps every page
    windows, generator = np.lib.stride_tricks.sliding_window_view(series, WINDOW, axis=0), np.random.default_rng(0)
    steady(
        (torch.from_numpy(windows[generator.integers(len(windows), size=BATCH_SIZE)]) for _ in itertools.count()),
        warm,
        count,
    )
    return float(windows[starts].sum(dtype=np.float64))


def write_memmap(out: str, steps: int) -> None:
    import numpy as np

    np.save(out, np.ascontiguousarray(walk((CHANNELS, steps)).T))


def first_batch(ctx: Context, release: Path | None, recipe: dict[str, Any], *flags: object, repeat: int = 1) -> Run:
    path = ctx.fresh("recipe.json")
    path.write_text(json.dumps(recipe))
    arguments = ("batches", *([release] if release else []), "--recipe", path, "--json", "--shuffle")
    return ctx.timeloom(*arguments, *(flags or ("--steps", 1)), repeat=repeat)


def opening(ctx: Context, what: str, release: Path, recipe: dict[str, Any], seconds: float | None) -> None:
    """Report the first batch of a command, after an earlier one has filled the cache directory."""
    cold, warm = first_batch(ctx, release, recipe), first_batch(ctx, release, recipe)
    ctx.limit(f"{what}: the first batch ever", cold.cpu, None, "s")
    ctx.limit(f"{what}: the first batch, warm", warm.cpu, seconds, "s")
    ctx.limit(f"{what}: peak memory", max(cold.peak_mb, warm.peak_mb), 400, "MB")


def long_recording(ctx: Context) -> None:
    steps, warm, count = ctx.size((50_000_000, 300, 1500), quick=(100_000, 2, 5))
    release = imported(ctx, f"long-{steps}.parquet", write_recording, steps, flags=("--freq", "100Hz"))
    array = ctx.generated(f"long-{steps}.npy", lambda out: ctx.call(write_memmap, out, steps))
    keys, tenth = {"channels": list("xyz"), "window": WINDOWS}, 4 * CHANNELS * steps // 10
    for budget, must, goal, workload in ((0, 0.7, 1, ""), (tenth, 0.1, 0.3, ", with a budget of a tenth")):
        read = partial(ctx.call, our_windows, release, keys | {"cache_bytes": budget}, BATCH_SIZE, warm, count)
        first = read()
        gather = partial(ctx.call, gathered_windows, array, first.result["starts"], warm, count)
        ours, peer = ctx.in_turns(read, gather, rounds=2)
        ctx.require_equal("the windows", ours.result["sum"], peer.result)
        workload = f"Windows of {WINDOW} from {CHANNELS} x {steps:,} steps{workload}"
        ctx.compare(workload, "one fancy index into a memmap", ours, peer, must, goal)
    labelled = {"window": WINDOWS, "label": {"from": "state", "classes": [0, 1, 2]}}
    opening(ctx, f"A label from a channel of {steps:,} steps", release, labelled, 0.5)
    opening(ctx, "The same with balance", release, labelled | {"balance": True}, None)


def many_series(ctx: Context) -> None:
    few, count = ctx.size((3000, 2000), quick=(30, 5))
    keys = {"window": {"size": 112, "horizon": 28, "stride": 1}}
    sides = []
    for series in (few, 10 * few):
        release = imported(ctx, f"series-{series}.npy", write_array, [series, 1, SERIES_STEPS])
        sides.append(partial(ctx.call, our_windows, release, keys, BATCH_SIZE, count // 2, count))
    small, large = ctx.in_turns(*sides, rounds=2)
    ctx.limit(f"Cost of a row at {10 * few:,} series over that at {few:,}", large.seconds / small.seconds, 1.5, "x")


def many_channels(ctx: Context) -> None:
    few, count = ctx.size((300, 60), quick=(3, 2))
    keys = {"window": {"size": 96, "horizon": 96, "stride": 1}}
    sides = []
    for channels, batches in ((few, 10 * count), (10 * few, count)):
        release = imported(ctx, f"channels-{channels}.npy", write_array, [1, channels, 17_000])
        sides.append(partial(ctx.call, our_windows, release, keys, 32, batches // 3, batches))
    small, large = ctx.in_turns(*sides, rounds=2)
    ctx.limit(f"Cost of a value at {10 * few:,} channels over that at {few:,}", large.seconds / small.seconds, 1.5, "x")


def write_jittered(out: str, steps: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    stamps = 1_700_000_000_000_000 + np.cumsum(np.random.default_rng(0).integers(9_000, 11_000, steps))
    pq.write_table(pa.table({"time": stamps.astype("datetime64[us]"), "x": walk((steps,))}), out)


def jittered_stamps(ctx: Context) -> None:
    steps = ctx.size(50_000_000, quick=100_000)
    release = imported(ctx, f"jittered-{steps}.parquet", write_jittered, steps, flags=("--time", "time"))
    opening(ctx, f"{steps:,} jittered stamps", release, {"window": WINDOWS}, 0.5)


def write_series_table(out: str, series: int) -> None:
    rows = (f"{key},{step},{key % 7 + step}" for key in range(series) for step in range(8))
    Path(out).write_text("\n".join(["key,step,x", *rows]))


def many_tasks(ctx: Context) -> None:
    tasks = ctx.size(1_000_000, quick=1000)
    rows = (f"{i % 1000},Is there a rhythm of kind {i} in this ECG?,{'yes' if i % 3 else 'no'}" for i in range(tasks))
    table = ctx.generated(f"tasks-{tasks}.csv", lambda out: out.write_text("\n".join(["key,prompt,answer", *rows])))
    flags = ("--series", "key", "--time", "step", "--tasks", table, "--on", "key")
    release = imported(ctx, f"asked-{tasks}.csv", write_series_table, 1000, flags=flags)
    opening(ctx, f"{tasks:,} tasks", release, {"examples": "tasks"}, 2)


def many_datasets(ctx: Context) -> None:
    parts, series = ctx.size((50, 30_000), quick=(2, 30))
    names = [f"part-{series}-{seed}.npy" for seed in range(parts)]
    releases = [str(imported(ctx, name, write_array, [series, 1, 64], seed)) for seed, name in enumerate(names)]
    recipe = {"mix": releases, "window": {"size": 32, "stride": 1}}
    flags = ("--cache", "256MB", "--batch-size", BATCH_SIZE, "--steps", ctx.size(4000, quick=5))
    first_batch(ctx, None, recipe)
    done = first_batch(ctx, None, recipe, *flags)
    ctx.limit(
        f"A mix of {parts} datasets of {series:,} series with --cache 256MB: peak memory", done.peak_mb, 700, "MB"
    )
