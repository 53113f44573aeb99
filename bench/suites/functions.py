"""What a Python function costs, on random crops of ECGs: beside no function, and beside PyTorch's DataLoader.

The DataLoader has the same function, one generator for the whole run, and its data in memory as float32. Each side runs
one epoch before the clock starts, and gives tensors.
"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.ecg_data import LEADS, STEPS, corpus, import_corpus
from bench.harness import Context, processor_time, timed

CROP, BATCH_SIZE, EPOCHS = 1250, 32, 8
FUNCTIONS = {
    "none": "No function",
    "identity": "`ex.map` with a function that does nothing",
    "examples": "`ex.random_map` with a gain and noise",
    "batches": "`loader.random_map` with the same gain and noise",
}


def run(ctx: Context) -> None:
    records, release = ctx.size(500, quick=70), ctx.fresh("ecg")
    folder = corpus(ctx, records)
    import_corpus(ctx, folder, release, cores=2)
    sides = [partial(ctx.call, our_crops, release, function) for function in FUNCTIONS]
    *runs, peer = ctx.in_turns(*sides, partial(ctx.call, torch_crops, folder), rounds=3)
    ours = dict(zip(FUNCTIONS, runs, strict=True))
    for function in ("examples", "batches"):
        ctx.require_equal("the count and the power of the crops", ours[function].result, peer.result, tolerance=0.1)
        workload = f"Crops of {len(LEADS)} x {CROP:,}, {FUNCTIONS[function]}"
        ctx.compare(workload, "PyTorch's DataLoader, with the data in memory", ours[function], peer, must=1)
    costs = [[FUNCTIONS[function], f"{run.seconds / run.result[0] * 1e6:.1f}"] for function, run in ours.items()]
    ctx.table("The cost of a Python function", ["Function", "Microseconds an example"], costs)


def augment(example: dict[str, Any], generator: np.random.Generator) -> dict[str, Any]:
    """It takes a batch too, and then draws a gain for each row."""
    values = example["values"]
    gain = generator.uniform(0.8, 1.2, (*values.shape[:-2], 1, 1)).astype(np.float32)
    return {**example, "values": values * gain + 0.05 * generator.standard_normal(values.shape, np.float32)}


def epochs_of(loader: Iterable[Any]) -> list[float]:
    """Time the epochs. Return their examples, and the mean square of one more."""
    power = np.mean([float(batch["values"].square().mean()) for batch in loader])
    with timed(processor_time):
        count = sum(len(batch["values"]) for _ in range(EPOCHS) for batch in loader)
    return [count, float(power)]


def our_crops(release: str, function: str) -> list[float]:
    import timeloom
    import torch

    examples = timeloom.open(release).examples(window={"size": CROP, "stride": 1, "per_record": 1})
    if function == "batches":
        loader = examples.batches(BATCH_SIZE, shuffle=True).random_map(augment)
        return epochs_of(loader.map(lambda batch: {key: torch.from_numpy(array) for key, array in batch.items()}))
    attached = {"none": examples, "identity": examples.map(dict), "examples": examples.random_map(augment)}
    return epochs_of(attached[function].batches(BATCH_SIZE, shuffle=True, format="torch"))


def torch_crops(folder: str) -> list[float]:
    import torch

    frames = np.stack([np.fromfile(path, "<i2").reshape(STEPS, -1).T for path in sorted(Path(folder).glob("*.dat"))])
    records, generator = np.ascontiguousarray(frames / 1000, np.float32), np.random.default_rng(0)

    class Crops:
        def __len__(self) -> int:
            return len(records)

        def __getitem__(self, record: int) -> Any:
            start = generator.integers(STEPS - CROP + 1)
            return augment({"values": records[record, :, start : start + CROP], "record": record}, generator)

    return epochs_of(torch.utils.data.DataLoader(Crops(), BATCH_SIZE, shuffle=True))
