"""Random crops of ECGs with a Butterworth band-pass, a gain and noise, beside PyTorch's DataLoader.

Times are processor time on one core, and all sides give tensors. The DataLoader has its records in memory, either
filtered beforehand or as they are stored. Ours has default settings, and its first epoch includes opening the dataset.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from bench.ecg_data import STEPS, corpus, import_corpus
from bench.harness import Context, processor_time

CROP, BATCH_SIZE, HERTZ = 1250, 32, 500
BAND, GAIN, NOISE = (0.5, 40), 0.1, 0.05
RECIPE = {
    "filter": [{"bandpass": BAND, "method": "butter"}],
    "window": {"size": CROP, "stride": 1, "per_record": 1},
    "augment": [{"scale": GAIN}, {"noise": NOISE}],
}
FIRST, LATER = "the first epoch", "later epochs"
WITH_NUMPY = "DataLoader, filtered beforehand, with NumPy's noise"
WITH_TORCH = "DataLoader, filtered beforehand, with PyTorch's noise"
FILTERING = "DataLoader, `sosfiltfilt` on each record"


def run(ctx: Context) -> None:
    records, release = ctx.size(2000, quick=200), ctx.fresh("ecg")
    folder = corpus(ctx, records)
    import_corpus(ctx, folder, release, cores=2)
    sides = ctx.call(take_turns, release, folder, ctx.size(4, quick=1)).result
    for name, (_, *augmentation) in sides.items():
        ctx.require_equal(f"{name}: the gain and the noise on SciPy's crops", augmentation, [1, GAIN, NOISE], 0.15)
    for rival, must, goal in [(WITH_NUMPY, 2, 5), (WITH_TORCH, 2, 5), (FILTERING, 20, 50)]:
        ctx.compare("A crop, in later epochs", rival, sides[LATER][0], sides[rival][0], must, goal)
    ctx.compare("A crop, in the first epoch", FILTERING, sides[FIRST][0], sides[FILTERING][0], must=4)
    short, long = (filter_recording(ctx, hours) for hours in ctx.size((20, 80), quick=(1, 4)))
    ctx.limit("Filtering four times as long a recording, growth of peak memory", long / short, 1.3, "x")


def filter_recording(ctx: Context, hours: int) -> float:
    """Return the peak memory of an uncached pass. From 20 hours on, the reader's budget for pages is full."""
    release, recipe = ctx.fresh("long"), ctx.fresh("long.yaml")
    ctx.call(write_recording, release, hours)
    recipe.write_text("filter: [{bandpass: [0.5, 40], method: butter}, {notch: 50}]\nwindow: 30s\n")
    return ctx.timeloom("batches", release, "--recipe", recipe, "--cache", 0, "--json").peak_mb


def write_recording(release: str, hours: int) -> None:
    import timeloom

    values = np.random.default_rng(0).integers(-500, 500, (hours * 3600 * 250, 4), np.int16)
    timeloom.import_arrays(values, release, axes="time,channel", freq="250Hz", quiet=True)


def stored(folder: str) -> Any:
    frames = [np.fromfile(path, "<i2").reshape(STEPS, -1).T for path in sorted(Path(folder).glob("*.dat"))]
    return np.ascontiguousarray(np.stack(frames), np.float32) / np.float32(1000)


def band_pass() -> Callable[[Any], Any]:
    from scipy import signal

    sections = signal.butter(4, BAND, "bandpass", fs=HERTZ, output="sos")
    return lambda record: signal.sosfiltfilt(sections, record).astype(np.float32)


def seconds_a_crop(batches: Callable[[], Iterable[Any]]) -> float:
    start = processor_time()
    crops = sum(len(batch["values"]) for batch in batches())
    return (processor_time() - start) / crops


def augmentation_of(loader: Iterable[Any], records: Any) -> list[float]:
    """Fit some crops to SciPy's. Return the mean and the deviation of the gains, and the deviation of what is left."""
    filtered, gains, rests = band_pass(), [], []
    for batch in islice(loader, 6):
        for crop, record, start in zip(*(batch[key].numpy() for key in ("values", "record", "start")), strict=True):
            clean = filtered(records[record])[:, start : start + CROP]
            gains.append(np.sum(crop * clean) / np.sum(clean * clean))
            rests.append(np.std(crop - gains[-1] * clean))
    return [float(np.mean(gains)), float(np.std(gains)), float(np.max(rests))]


def take_turns(release: str, folder: str, rounds: int) -> dict[str, list[float]]:
    """Return, for each side, its best time for a crop and what `augmentation_of` finds."""
    import timeloom

    raw, filtered = stored(folder), band_pass()
    prepared = np.stack([filtered(record) for record in raw])

    def opened() -> Any:
        return timeloom.open(release).examples(RECIPE).batches(BATCH_SIZE, shuffle=True, format="torch")

    ours = opened()
    seconds_a_crop(lambda: ours)
    sides: dict[str, Callable[[], Iterable[Any]]] = {
        FIRST: opened,
        LATER: lambda: chain(*[ours] * 4),
        WITH_NUMPY: partial(torch_loader, prepared, np.asarray, "numpy"),
        WITH_TORCH: partial(torch_loader, prepared, np.asarray, "torch"),
        FILTERING: partial(torch_loader, raw, filtered, "torch"),
    }
    times = np.min([[seconds_a_crop(side) for side in sides.values()] for _ in range(rounds)], axis=0)
    return {name: [time, *augmentation_of(sides[name](), raw)] for name, time in zip(sides, times, strict=True)}


def torch_loader(records: Any, prepare: Callable[[Any], Any], noise: str) -> Any:
    import torch

    generator = np.random.default_rng(0)

    class Crops:
        def __len__(self) -> int:
            return len(records)

        def __getitem__(self, record: int) -> Any:
            start, gain = generator.integers(STEPS - CROP + 1), generator.normal(1, GAIN)
            crop = prepare(records[record])[:, start : start + CROP]
            if noise == "torch":
                values = torch.empty(crop.shape).normal_(0, NOISE).add_(torch.from_numpy(crop), alpha=gain)
            else:
                values = torch.from_numpy(crop * gain + NOISE * generator.standard_normal(crop.shape, np.float32))
            return {"values": values, "record": record, "start": start}

    return torch.utils.data.DataLoader(Crops(), BATCH_SIZE, shuffle=True)
