"""Train a small classifier on .ts files. Kill it at any time and run it again: it ends with the same weights.

python examples/train_and_resume.py run JapaneseVowels_TRAIN.ts JapaneseVowels_TEST.ts
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import timeloom
import torch

STEPS_BETWEEN_CHECKPOINTS = 10


def jitter(example: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    noise = rng.standard_normal(example["values"].shape, np.float32)
    return {**example, "values": example["values"] + 0.1 * noise}


def predict(model: torch.nn.Module, batch: dict[str, Any]) -> torch.Tensor:
    observed = batch["mask"].any(1, keepdim=True)
    return (model(batch["values"] * observed) * observed).sum(2) / observed.sum(2)


def main(directory: Path, files: list[str], epochs: int = 20) -> None:
    # An import is whole or absent, so one that was killed simply runs again.
    data = directory / "data"
    ds = timeloom.open(data) if data.exists() else timeloom.import_files(files, data)
    recipe = {"label": {"from": "label"}, "normalize": "train"}
    train, test = ds.examples(recipe, split="train"), ds.examples(recipe, split="test")
    loader = train.random_map(jitter).batches(32, shuffle=True, seed=0, epochs=epochs, format="torch")

    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv1d(len(train.channels), 32, 3, padding=1),
        torch.nn.ReLU(),
        torch.nn.Conv1d(32, len(train.classes or ()), 1),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}

    done, checkpoint = 0, directory / "checkpoint.pt"
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        print(f"resuming after step {done}")

    for step, batch in enumerate(loader, done + 1):
        loss = torch.nn.functional.cross_entropy(predict(model, batch), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % STEPS_BETWEEN_CHECKPOINTS == 0 or step == len(loader):
            unfinished = checkpoint.with_suffix(".tmp")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, unfinished)
            unfinished.replace(checkpoint)
            print(f"step {step} of {len(loader)}: loss {loss.item():.4f}", flush=True)

    right = sum(int((predict(model, b).argmax(1) == b["label"]).sum()) for b in test.batches(256, format="torch"))
    print(f"{right} of {len(test)} test cases are right")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
