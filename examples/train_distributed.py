"""Train a classifier with DistributedDataParallel. Stop it, and run it again on another number of processes.

    timeloom demo -o demo
    torchrun --nproc-per-node 2 examples/train_distributed.py demo/sensor demo/sensor.yaml run.pt --steps 10
    torchrun --nproc-per-node 3 examples/train_distributed.py demo/sensor demo/sensor.yaml run.pt

A step has the same examples on any number of processes, so the weights differ only by the rounding of sums.
"""

import argparse
from pathlib import Path
from typing import Any

import timeloom
import torch
import torch.distributed as distributed

EXAMPLES_PER_STEP = 24  # over all processes, whose number must divide it
EPOCHS = 3
STEPS_BETWEEN_CHECKPOINTS = 20


def make_model(examples: timeloom.Examples) -> torch.nn.Module:
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Conv1d(len(examples.channels), 16, 3, padding=1),
        torch.nn.Tanh(),
        torch.nn.AdaptiveAvgPool1d(1),
        torch.nn.Flatten(),
        torch.nn.Linear(16, len(examples.classes or ())),
    )


def train(dataset: str, recipe: Path, checkpoint: Path, steps: int | None) -> None:
    rank, world_size = distributed.get_rank(), distributed.get_world_size()
    if EXAMPLES_PER_STEP % world_size:
        raise SystemExit(f"{world_size} processes cannot share {EXAMPLES_PER_STEP} examples equally")
    examples = timeloom.open(dataset).examples(recipe, split="train")
    # The loader takes its rank and the world size from torch.distributed.
    loader = examples.batches(
        EXAMPLES_PER_STEP // world_size, shuffle=True, seed=0, epochs=EPOCHS, drop_remainder=True, format="torch"
    )
    model = make_model(examples)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}

    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    last = len(loader) if steps is None else min(len(loader), done + steps)

    parallel = torch.nn.parallel.DistributedDataParallel(model)
    for step, batch in zip(range(done + 1, last + 1), loader, strict=False):
        loss = torch.nn.functional.cross_entropy(parallel(batch["values"]), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if rank == 0 and (step % STEPS_BETWEEN_CHECKPOINTS == 0 or step == last):  # every rank has the same state
            unfinished = checkpoint.with_suffix(".tmp")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
            print(f"step {step} of {len(loader)} on {world_size} processes: loss {loss.item():.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="a directory, a URL, or a name in the registry")
    parser.add_argument("recipe", type=Path, help="a recipe with classes and a split called train")
    parser.add_argument("checkpoint", type=Path, help="the file to resume from, if it exists, and to save to")
    parser.add_argument("--steps", type=int, help="stop after this many steps of this run")
    arguments = parser.parse_args()
    distributed.init_process_group("gloo")
    try:
        train(**vars(arguments))
    finally:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
