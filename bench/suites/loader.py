"""The Go loader beside Grain without reader threads, which is Grain's fastest setting for records in memory."""

from typing import Any

import numpy as np

from bench.harness import Context, timed

PACK_LENGTH = 512


def small_records(count: int) -> list[dict[str, Any]]:
    return [{"x": np.full(16, i % 100, np.float32), "label": i % 10} for i in range(count)]


def double(record: dict[str, Any]) -> dict[str, Any]:
    return {"x": record["x"] * 2, "label": record["label"]}


def summarise(batches: list[Any]) -> list[int]:
    return [len(batches), sum(int(batch["label"] @ batch["x"][:, 0]) for batch in batches)]


def grain_batches(count: int) -> list[int]:
    import grain

    records = small_records(count)
    with timed():
        dataset = grain.MapDataset.source(records).shuffle(seed=0).map(double).batch(32)
        batches = list(dataset.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)))
    return summarise(batches)


def grain_packs(count: int, overflow: str, bins: int) -> list[int]:
    import grain

    records = [{"x": np.full(1 + i * 7919 % 199, i % 1000, np.int32)} for i in range(count)]
    source = grain.MapDataset.source(records).to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
    options: dict[str, Any] = {"length_struct": {"x": PACK_LENGTH}}
    if overflow != "split":
        options |= {"num_packing_bins": bins, "shuffle_bins": False}
    packer = {
        "split": grain.experimental.ConcatThenSplitIterDataset,
        "first_fit": grain.experimental.FirstFitPackIterDataset,
        "best_fit": grain.experimental.BestFitPackIterDataset,
    }[overflow]
    number = total = 0
    with timed():
        for number, pack in enumerate(packer(source, **options), 1):
            total += number * int(pack["x"][PACK_LENGTH // 2] + pack["x_segment_ids"][-1])
    return [number, total]


def run(ctx: Context) -> None:
    program = ctx.go_build("./bench/programs/loader")
    count = ctx.size(200_000, quick=2000)
    peer = ctx.call(grain_batches, count)
    for form, flags in ("maps", ()), ("structs", ("-structs",)):
        ours = ctx.run(program, "-records", count, *flags, repeat=3)
        ctx.require_equal("batches", ours.result["summary"], peer.result)
        ctx.compare(f"Shuffle, map and batch small records, kept as {form}", "Grain", ours, peer, must=20)

    count = ctx.size(50_000, quick=1000)
    for overflow, bins in ("split", 0), ("first_fit", 100), ("best_fit", 100):
        ours = ctx.run(program, "-records", count, "-pack", overflow, "-bins", bins, repeat=3)
        peer = ctx.call(grain_packs, count, overflow, bins)
        ctx.require_equal(f"packs ({overflow})", ours.result["summary"], peer.result)
        ctx.compare(f"Pack ({overflow.replace('_', ' ')})", "Grain", ours, peer, must=10)

    count = ctx.size(300_000, quick=1000)
    seconds = {
        bins: ctx.run(program, "-records", count, "-pack", "best_fit", "-bins", bins, repeat=2).seconds
        for bins in (10, 100, 1000, 10_000)
    }
    rows = [(f"{bins:,}", f"{took / count * 1e9:.0f}") for bins, took in seconds.items()]
    ctx.table("Best fit by number of bins", ["Bins", "ns a record"], rows)
    ctx.limit("Best fit, cost of a record at 10,000 bins over that at 10", seconds[10_000] / seconds[10], 10, "x")
