"""What the Python front end costs: an ECG epoch beside the same in Go, and a user's function beside Grain.

Both ECG epochs leave out opening the dataset. Grain has no reader threads, its fastest setting for small examples.
"""

from pathlib import Path
from typing import Any

import numpy as np

from bench.ecg_data import BATCH_SIZE, corpus, go_epoch, import_corpus
from bench.harness import Context, timed
from bench.passes import digest
from bench.suites.loader import double, grain_batches, small_records, summarise

CHANNELS, WINDOW = 3, 32


def run(ctx: Context) -> None:
    release = ctx.fresh("ecg")
    import_corpus(ctx, corpus(ctx, ctx.size(2000, quick=70)), release, cores=2)
    for cores in (1, 2):
        go = go_epoch(ctx, release, "--shuffle", cores=cores)
        ours = ctx.call(epoch, release, cores=cores, repeat=3)
        ctx.require_equal("the counts of examples", ours.result, go.result["examples"])
        ctx.compare("Shuffled ECG epoch in Python", "the same in Go", ours, go, must=0.85)

    count = ctx.size(100_000, quick=2000)
    peer = ctx.call(grain_batches, count)
    ours = ctx.call(map_records, count, repeat=2)
    ctx.require_equal("batches", ours.result, peer.result)
    ctx.compare("Shuffle, map in Python and batch a list of small records", "Grain", ours, peer, must=1)

    raw = ctx.generated(f"noise-{count}.npy", lambda out: ctx.call(write_noise, out, count))
    release = ctx.fresh("noise")
    ctx.timeloom("import", raw, "--axes", "record,channel,time", "-o", release)
    peer = ctx.call(grain_map_windows, raw)
    ours = ctx.call(map_windows, release, repeat=2)
    ctx.require_equal("windows", ours.result, peer.result)
    ctx.compare("Shuffle, map in Python and batch small windows", "Grain over an array in memory", ours, peer, must=1)


def epoch(release: str) -> int:
    import timeloom

    loader = timeloom.open(release).examples().batches(BATCH_SIZE, shuffle=True)
    with timed():
        return sum(len(batch["values"]) for batch in loader)


def map_records(count: int) -> list[int]:
    import timeloom

    loader = timeloom.DataLoader(small_records(count), [timeloom.Map(double)], batch_size=32, shuffle=True)
    with timed():
        batches = list(loader)
    return summarise(batches)


def write_noise(out: str, windows: int) -> None:
    with Path(out).open("wb") as file:
        np.save(file, np.random.default_rng(0).standard_normal((10, CHANNELS, windows // 10 * WINDOW), np.float32))


def doubled(example: dict[str, Any]) -> dict[str, Any]:
    return {**example, "values": example["values"] * 2}


def map_windows(release: str) -> int:
    import timeloom

    loader = timeloom.open(release).examples(window=WINDOW).map(doubled).batches(32, shuffle=True)
    with timed():
        batches = list(loader)
    return sum(digest(batch["values"]) for batch in batches)


class Windows:
    """The same examples from an array, as a user of Grain would write them."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self.array, self.each = array, array.shape[2] // WINDOW

    def __len__(self) -> int:
        return len(self.array) * int(self.each)

    def __getitem__(self, index: int) -> dict[str, Any]:
        record, start = index // self.each, index % self.each * WINDOW
        values = self.array[record, :, start : start + WINDOW]
        return {"values": values, "mask": ~np.isnan(values), "record": record, "start": start, "length": WINDOW}


def grain_map_windows(raw: str) -> int:
    import grain

    dataset = grain.MapDataset.source(Windows(np.load(raw))).shuffle(seed=0).map(doubled).batch(32)
    with timed():
        batches = list(dataset.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)))
    return sum(digest(batch["values"]) for batch in batches)
