"""Training batches beside PyTorch Forecasting and Braindecode, each with its data prepared and in memory.

Each side reads some batches before the clock starts, and gives tensors.
"""

import itertools
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Context
from bench.suites import forecasting
from bench.suites.forecasting import BATCH_SIZE, CONTEXT, HORIZON, for_one_batch, time_batches, weighted_sum

EEG_CHANNELS, EEG_HERTZ, EEG_WINDOW, EEG_BATCH_SIZE, BAND = 22, 250, 1000, 64, (4, 38)


def run(ctx: Context) -> None:
    retail(ctx)
    eeg(ctx)


def retail(ctx: Context) -> None:
    series, release = ctx.size(300, quick=20), ctx.fresh("retail")
    table = ctx.generated(f"retail-{series}.parquet", partial(forecasting.write_table, series=series))
    ctx.timeloom("import", table, "--series", "item", "--time", "date", "-o", release)
    ours = ctx.call(forecasting.our_windows, release, ctx.size(1500, quick=4))
    peer = ctx.call(pytorch_forecasting_windows, table, ctx.size(24, quick=2))
    ctx.require_equal("each series' last window", ours.result["sums"][:2], peer.result["sums"], tolerance=1e-5)
    workload = f"A batch of {BATCH_SIZE} windows of {CONTEXT} + {HORIZON} steps from {series:,} series"
    ctx.compare(workload, "PyTorch Forecasting", for_one_batch(ours), for_one_batch(peer))


def pytorch_forecasting_windows(table: str, batches: int) -> dict[str, Any]:
    import pandas as pd
    from pytorch_forecasting import TimeSeriesDataSet

    frame = pd.read_parquet(table).astype({"sales": "float32"})
    dates = frame["date"].dt
    frame = frame.assign(
        step=frame.groupby("item").cumcount(), weekday=dates.weekday, day=dates.day, yearday=dates.dayofyear
    )
    known = ["price", "weekday", "day", "yearday"]
    windows = TimeSeriesDataSet(
        frame,
        time_idx="step",
        target="sales",
        group_ids=["item"],
        max_encoder_length=CONTEXT,
        max_prediction_length=HORIZON,
        time_varying_known_reals=known,
        time_varying_unknown_reals=["sales"],
        target_normalizer=None,
        scalers=dict.fromkeys(known),
    )
    time_batches(windows.to_dataloader(train=True, batch_size=BATCH_SIZE), batches)
    ends = TimeSeriesDataSet.from_dataset(windows, frame, predict=True)
    ((last, _),) = ends.to_dataloader(train=False, batch_size=len(ends))
    return {"batches": batches, "sums": [weighted_sum(last[key]) for key in ("encoder_target", "decoder_target")]}


def eeg(ctx: Context) -> None:
    recordings, release = ctx.size(10, quick=2), ctx.fresh("eeg")
    shape = (recordings, EEG_CHANNELS, ctx.size(600, quick=60) * EEG_HERTZ)
    noise = np.random.default_rng(0).standard_normal
    array = ctx.generated(f"eeg-{recordings}.npy", lambda out: np.save(out, noise(shape, np.float32)))
    ctx.timeloom("import", array, "--freq", f"{EEG_HERTZ}Hz", "-o", release)
    ours = ctx.call(our_trials, release, ctx.size(400, quick=4))
    peer = ctx.call(braindecode_trials, array, ctx.size(80, quick=4))
    ctx.require_equal("the filtered windows", ours.result["sum"], peer.result["sum"], tolerance=1e-5)
    workload = f"A batch of {EEG_BATCH_SIZE} filtered EEG windows of {EEG_CHANNELS} x {EEG_WINDOW:,} steps, with noise"
    ctx.compare(workload, "Braindecode, filtered beforehand", for_one_batch(ours), for_one_batch(peer))


def our_trials(release: str, batches: int) -> dict[str, Any]:
    import timeloom

    dataset, recipe = timeloom.open(release), {"filter": [{"bandpass": BAND}], "window": EEG_WINDOW}
    noisy = dataset.examples(recipe, augment=[{"noise": 0.1}])
    time_batches(noisy.batches(EEG_BATCH_SIZE, shuffle=True, epochs=float("inf"), format="torch"), batches)
    return {"batches": batches, "sum": weighted_sum(next(iter(dataset.examples(recipe).batches(8)))["values"])}


def braindecode_trials(array: str, batches: int) -> dict[str, Any]:
    import mne
    from braindecode.augmentation import AugmentedDataLoader, GaussianNoise
    from braindecode.datasets import BaseConcatDataset, RawDataset
    from braindecode.preprocessing import create_fixed_length_windows

    mne.set_log_level("ERROR")
    info = mne.create_info(EEG_CHANNELS, EEG_HERTZ, "eeg")
    raws = [mne.io.RawArray(steps, info).filter(*BAND) for steps in np.load(array)]
    windows = create_fixed_length_windows(
        BaseConcatDataset([RawDataset(raw) for raw in raws]),
        window_size_samples=EEG_WINDOW,
        window_stride_samples=EEG_WINDOW,
        drop_last_window=True,
        preload=True,
    )
    noise = GaussianNoise(probability=1, std=0.1)
    loader = AugmentedDataLoader(
        windows, noise, batch_size=EEG_BATCH_SIZE, shuffle=True, drop_last=len(windows) > EEG_BATCH_SIZE
    )
    time_batches(itertools.chain.from_iterable(itertools.repeat(loader)), batches)
    return {"batches": batches, "sum": weighted_sum([windows[i][0] for i in range(8)])}
