"""The Go reader beside timenet's, on 100,000 small records with 500,000 tasks, and on a long irregular signal.

Both read the same files. Opening counts, except for the windows.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.ecg_peers import RELEASE, open_timenet, store_records
from bench.harness import Context, Run, timed

WINDOW_US, WINDOWS, PEER_WINDOWS = 30_000_000, 200, 5


def run(ctx: Context) -> None:
    program, records = ctx.go_build("./bench/programs/reader"), ctx.size(100_000, quick=300)

    def ours(workload: str, release: Path, number: int = 0, **options: Any) -> Run:
        done = ctx.run(program, workload, release, number, **options)
        return replace(done, result=done.result["result"])

    def compare(workload: str, against: str, go: Run, peer: Run, must: float | None) -> None:
        ctx.require_equal(workload, go.result, peer.result)
        ctx.compare(workload, against, go, peer, must)

    small, large = (
        ctx.generated(f"tasks-{count}", lambda out, count=count: ours("write", out, count))  # type: ignore[misc]
        for count in (records, 4 * records)
    )
    objects = ctx.call(timenet_tasks, small)
    compare("All tasks as objects", "timenet", ours("tasks", small, repeat=2), objects, must=8)
    compare("All tasks as objects in Python", "timenet", ctx.call(python_tasks, small), objects, must=None)
    compare(
        "All tasks as Arrow", "timenet", ours("table", small, repeat=3), ctx.call(timenet_table, small, repeat=3), 1
    )
    one, middle = ours("record", small, records // 2, repeat=3), f"{records // 2:019}"
    compare("Open and read one record", "timenet", one, ctx.call(timenet_record, small, middle, repeat=3), must=1)
    ctx.compare("Open and read one record", "timenet's lazy open", one, ctx.call(timenet_open, small, repeat=3), must=1)
    before, after = ours("stream", small), ours("stream", large)
    ctx.limit("Streaming all records and tasks, peak memory", before.peak_mb, None, "MB")
    ctx.limit("Its growth at four times the dataset", after.peak_mb / before.peak_mb, 1.3, "x")

    steps = ctx.size(2_000_000, quick=20_000)
    irregular = ctx.generated(f"irregular-{steps}", lambda out: ctx.call(write_irregular, out, steps)) / RELEASE
    go, peer = ours("windows", irregular, WINDOWS, repeat=2), ctx.call(timenet_windows, irregular)
    ctx.require_equal("the windows", go.result[:PEER_WINDOWS], peer.result, tolerance=1e-9)
    each = replace(go, seconds=go.seconds / WINDOWS)
    ctx.compare("30 s of an irregular signal of 2 million steps", "timenet", each, peer.seconds / PEER_WINDOWS, 100)


def timenet_tasks(release: str) -> list[int]:
    import timenet.reader  # noqa: F401 (loading it is not timed)

    with timed():
        tasks = open_timenet(release).tasks
    return [len(tasks), sum(len(t.prompt) + len(t.targets[0]) + len(t.inputs[0].record_id) for t in tasks)]


def python_tasks(release: str) -> list[int]:
    import timeloom

    with timed():
        tasks: list[Any] = timeloom.open(release).read_tasks()
    return [len(tasks), sum(len(t.prompt) + len(t.targets[0]) + len(t.inputs[0].key) for t in tasks)]


def timenet_table(release: str) -> int:
    import timenet.reader  # noqa: F401 (loading it is not timed)

    with timed():
        return int(open_timenet(release).task_table().num_rows)


def timenet_open(release: str) -> None:
    """What its lazy PyTorch dataset does before the first item."""
    import timenet.reader  # noqa: F401 (loading it is not timed)

    with timed():
        open_timenet(release).record_ids()


def timenet_record(release: str, key: str) -> Any:
    import timenet.reader  # noqa: F401 (loading it is not timed)

    with timed():
        return next(open_timenet(release).iter_records([key])).signals[0].to_numpy().tolist()


def write_irregular(out: str, steps: int) -> None:
    import numpy as np
    from timenet import types
    from timenet.dataset import Record, Signal, Source

    random = np.random.default_rng(0)
    signal = Signal.from_irregular(
        random.standard_normal(steps, np.float32),
        time_offsets_us=random.integers(5_000, 15_000, steps).cumsum(),
        spec=types.TimeSeriesSpec(spec_type="voltage", name="Voltage", unit_value=types.ureg.millivolt),
        name="voltage",
    )
    store_records(out, [Record(sources=(Source(name="sensor", signals=(signal,)),))])


def timenet_windows(release: str) -> list[list[float]]:
    from timenet.types import TimeInterval

    signal, found = next(open_timenet(release).iter_records()).signals[0], []
    for i in range(PEER_WINDOWS):
        begin = (signal.time_axis.last_us - WINDOW_US) // WINDOWS * (i * 7919 % WINDOWS)
        with timed():
            start, end = signal.step_range(TimeInterval(start_us=begin, end_us=begin + WINDOW_US))
            values = signal.read_steps(start, end).to_numpy()
        found.append([start, float(values.sum(dtype=float))])
    return found
