"""Random windows: 30 s of a day-long recording beside timenet, and forecasting windows beside a NumPy gather.

Datasets are open before the clock starts. For the recording, neither reader keeps decoded values, as with a
collection of recordings that is much larger than memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.ecg_data import LEADS, STEPS, corpus
from bench.ecg_peers import RELEASE, open_timenet, write_timenet
from bench.harness import Context, processor_time, timed
from bench.passes import digest, measure

CHANNELS, HERTZ, WINDOW = 4, 100, 3000
CONTEXT, HORIZON, TRAIN_STEPS, EPOCHS, BATCH_SIZE = 336, 96, 8640, 40, 32


def run(ctx: Context) -> None:
    long_recording(ctx)
    forecasting(ctx)


def long_recording(ctx: Context) -> None:
    steps = ctx.size(24 * 3600 * HERTZ, quick=70 * STEPS)
    folder = corpus(ctx, ctx.size(2000, quick=70))
    raw = ctx.generated(f"day-{steps}", lambda out: ctx.call(write_recording, folder, out, steps))
    theirs = ctx.generated(f"day-{steps}-timenet", lambda out: ctx.call(store_with_timenet, raw, out)) / RELEASE
    release = ctx.fresh("day")
    ctx.timeloom("import", raw, "-o", release, cores=2)
    for cores in (1, 2):
        ours = ctx.call(our_windows, release, cores=cores, repeat=2)
        starts = ours.result["starts"]
        peer = ctx.call(timenet_windows, theirs, starts, cores=cores)
        ctx.require_equal("the windows", ours.result["digest"], peer.result)
        each = replace(ours, seconds=ours.seconds / (steps // WINDOW))
        workload = "Random 30 s window of 24 h x 100 Hz x 4, uncached"
        ctx.compare(workload, "timenet", each, peer.seconds / len(starts), must=25, goal=60)


def write_recording(folder: str, out: str, steps: int) -> None:
    """Join the first leads of many ECGs into one WFDB record."""
    import numpy as np

    paths = sorted(Path(folder).glob("*.dat"))[: steps // STEPS]
    frames = np.concatenate([np.fromfile(path, "<i2").reshape(STEPS, len(LEADS))[:, :CHANNELS] for path in paths])
    sums = frames.sum(axis=0, dtype=np.int16)
    lines = [f"day.dat 16 1000(0)/mV 16 0 {frames[0, i]} {sums[i]} 0 {i}" for i in range(CHANNELS)]
    Path(out).mkdir()
    frames.tofile(f"{out}/day.dat")
    Path(out, "day.hea").write_text("\n".join([f"day {CHANNELS} {HERTZ} {steps}", *lines, ""]))


def store_with_timenet(raw: str, out: str) -> None:
    import numpy as np
    import wfdb

    record = wfdb.rdrecord(f"{raw}/day")
    channels = dict(zip(record.sig_name, np.ascontiguousarray(record.p_signal.T, np.float32), strict=True))
    write_timenet(out, iter([("day", channels, {})]), HERTZ)


def our_windows(release: str) -> dict[str, Any]:
    """Time all windows, and describe the first batch, which is as much as the peer has time for."""
    import timeloom

    examples = timeloom.open(release, cache_bytes=1).examples(window={"size": WINDOW}, cache_bytes=-1)
    batches = examples.batches(64, shuffle=True, seed=0)
    first = next(iter(examples.batches(64, shuffle=True, seed=1)))
    with timed():
        for _ in batches:
            pass
    return {"starts": first["start"].tolist(), "digest": digest(first["values"])}


def timenet_windows(release: str, starts: list[int]) -> int:
    import numpy as np
    from timenet.values_backends.parquet import reader

    reader._ROW_GROUP_CACHE_SIZE = 0  # It has no option for this.
    signals = next(open_timenet(release).iter_records()).signals

    def window(start: int) -> Any:
        return np.stack([signal.read_steps(start, start + WINDOW).to_numpy() for signal in signals])[None]

    window(0)
    return measure(lambda: map(window, starts))


def forecasting(ctx: Context) -> None:
    table, release = ctx.shared / "data" / "csv" / "ETTh1.csv", ctx.fresh("ett")
    ctx.timeloom("import", table, "--time", "date", "-o", release)
    ours, gather, dataset = ctx.in_turns(
        partial(ctx.call, our_forecasts, release),
        partial(ctx.call, gathered_forecasts, table),
        partial(ctx.call, torch_forecasts, table),
        rounds=3,
    )
    for peer in (gather, dataset):
        ctx.require_equal("the forecasting windows", ours.result, peer.result, tolerance=1e-6)
    workload = f"{EPOCHS} shuffled epochs of ETTh1 windows of {CONTEXT} + {HORIZON} steps, batches of {BATCH_SIZE}"
    ctx.compare(workload, "one fancy index into `sliding_window_view`", ours, gather, must=1, goal=1.5)
    ctx.compare(workload, "a PyTorch Dataset slicing an array in memory", ours, dataset)


def summarise(pairs: Iterable[Any]) -> list[float]:
    """The number of windows, and the squared error of repeating each one's last value."""
    errors = [(future - past[..., -1:]).double().square().sum((1, 2)) for past, future in pairs]
    return [sum(map(len, errors)), sum(float(error.sum()) for error in errors)]


def our_forecasts(release: str) -> list[float]:
    import timeloom
    import torch  # noqa: F401 (loading it is not timed)

    examples = timeloom.open(release).examples(
        split="train",
        splits={"by": "time", "train": [0, TRAIN_STEPS]},
        window={"size": CONTEXT, "horizon": HORIZON, "stride": 1},
        normalize="train",
    )
    with timed(processor_time):
        for _ in examples.batches(BATCH_SIZE, shuffle=True, seed=0, epochs=EPOCHS, format="torch"):
            pass
    return summarise(
        (batch["values"], batch["future_values"]) for batch in examples.batches(BATCH_SIZE, format="torch")
    )


def scaled_series(table: str) -> Any:
    import numpy as np
    import pandas as pd

    train = pd.read_csv(table, index_col="date").to_numpy()[:TRAIN_STEPS]
    return np.ascontiguousarray((train - train.mean(axis=0)) / train.std(axis=0), np.float32)


def gathered_forecasts(table: str) -> list[float]:
    """The fastest that a user writes: one fancy index for each batch. It gives two views of that, and no masks."""
    import numpy as np
    import torch

    windows = np.lib.stride_tricks.sliding_window_view(scaled_series(table), CONTEXT + HORIZON, axis=0)
    generator = np.random.default_rng(0)

    def epoch() -> Iterator[Any]:
        order = generator.permutation(len(windows))
        for start in range(0, len(order), BATCH_SIZE):
            batch = windows[order[start : start + BATCH_SIZE]]
            yield torch.from_numpy(batch[..., :CONTEXT]), torch.from_numpy(batch[..., CONTEXT:])

    with timed(processor_time):
        for _ in range(EPOCHS):
            for _ in epoch():
                pass
    return summarise(epoch())


def torch_forecasts(table: str) -> list[float]:
    import torch

    torch.set_num_threads(1)  # More threads only slow down such small copies.
    series = torch.from_numpy(scaled_series(table).T).contiguous()

    class Windows:
        def __len__(self) -> int:
            return TRAIN_STEPS - CONTEXT - HORIZON + 1

        def __getitem__(self, start: int) -> Any:
            return series[:, start : start + CONTEXT], series[:, start + CONTEXT : start + CONTEXT + HORIZON]

    loader = torch.utils.data.DataLoader(Windows(), BATCH_SIZE, shuffle=True)
    with timed(processor_time):
        for _ in range(EPOCHS):
            for _ in loader:
                pass
    return summarise(loader)
