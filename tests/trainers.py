"""What each rank does in test_trainers.py, with the real Lightning, Accelerate and Trainer."""

import itertools
import logging
import math
import os
import signal
import warnings

import accelerate
import lightning
import pytest
import timeloom as tl
import torch
import transformers
from iterable_datasets import Wrapped
from lightning.pytorch.callbacks import ModelCheckpoint
from timeloom import _engine
from torch.utils.data import DataLoader
from transformers import Trainer, TrainingArguments

logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
transformers.logging.set_verbosity_error()
warnings.simplefilter("ignore")

RECORDS, STEP, EPOCHS = 12, 4, 3
STEPS = RECORDS // STEP


def world_size():
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))  # Lightning removes WORLD_SIZE after a fit


def jitter(example, generator):
    return example | {"values": example["values"] + generator.standard_normal(8, "float32") / 100}


def crops(root):
    return tl.open(root / "data").examples(window={"size": 8, "stride": 1, "per_record": 1}).random_map(jitter)


def batches(examples, **options):
    return examples.batches(STEP // world_size(), shuffle=True, format="torch", **options)


def same_weights(a, b):
    return all(map(torch.equal, a.parameters(), b.parameters()))


def gathered(seen):
    """Join the steps of all ranks."""
    ranks = [seen] * world_size()
    if world_size() > 1:
        torch.distributed.all_gather_object(ranks, seen)
    return [sum(step, []) for step in zip(*ranks, strict=True)]


def check_epochs(steps, epochs=EPOCHS):
    """Each epoch has every record once, in a new order, with new crops and new noise."""
    rows = sum(steps, [])
    assert len(rows) == epochs * RECORDS
    each = [rows[at : at + RECORDS] for at in range(0, len(rows), RECORDS)]
    assert all(sorted(record for record, _, _ in epoch) == list(range(RECORDS)) for epoch in each)
    assert len({tuple(record for record, _, _ in epoch) for epoch in each}) == epochs
    assert len({frozenset((record, start) for record, start, _ in epoch) for epoch in each}) == epochs
    assert len({value for _, _, value in rows}) == len(rows)


def rows_of(record, start, values):
    return list(zip(record.tolist(), start.tolist(), values[:, 0, 0].tolist(), strict=True))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.seen = torch.nn.Linear(8, 1), []

    def forward(self, values, record, start):
        if self.training:
            self.seen.append(rows_of(record, start, values))
        return {"loss": (self.linear(values) - 1).square().mean()}

    def loss(self, batch):
        return self(batch["values"], batch["record"], batch["start"])["loss"]


class Module(lightning.LightningModule):
    def __init__(self, estimates=False, makes=None):
        super().__init__()
        self.model, self.estimates, self.makes = Model(), estimates, makes

    def train_dataloader(self):
        return self.makes()

    def training_step(self, batch, _):
        return self.model.loss(batch)

    def validation_step(self, batch, _):
        self.model.loss(batch)

    def configure_optimizers(self):
        assert not self.estimates or self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


def lightning_trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    settings = {"accelerator": "cpu", "devices": world_size(), "enable_checkpointing": "callbacks" in options}
    return lightning.Trainer(**quiet | settings | options)


def always(_):
    return True


# The loader, the Trainer's options, and how the module gets it and whether it validates.
BY_EPOCHS, BY_STEPS = {"max_epochs": EPOCHS}, {"max_steps": EPOCHS * STEPS}
FITS = {
    "plain": (batches, BY_EPOCHS, ""),
    "validated": (batches, BY_EPOCHS, "validates"),
    "by steps": (batches, BY_STEPS, ""),
    "by steps, validated": (batches, BY_STEPS | {"val_check_interval": 1}, "validates"),
    "cut short": (batches, BY_EPOCHS | {"limit_train_batches": 2}, ""),
    "made anew": (batches, BY_EPOCHS | {"reload_dataloaders_every_n_epochs": 1}, "makes"),
    "estimated": (batches, BY_EPOCHS, "estimates"),
    "filtered": (lambda ex: batches(ex.filter(always)), BY_EPOCHS, "validates"),
    "filtered, by steps": (lambda ex: batches(ex.filter(always)), BY_STEPS, ""),
    "endless": (lambda ex: batches(ex, epochs=math.inf), BY_STEPS, ""),
    "endless, estimated": (lambda ex: batches(ex, epochs=math.inf), BY_STEPS, "estimates"),
    "endless, cut short": (lambda ex: batches(ex, epochs=math.inf), BY_EPOCHS | {"limit_train_batches": STEPS}, ""),
    "one run": (lambda ex: batches(ex, epochs=EPOCHS), {"max_epochs": 1}, ""),
}


def lightning_fit(root, name):
    make, options, how = FITS[name]
    examples, folder = crops(root), root / f"{name} on {world_size()}"

    def fit(checkpoint=None, **more):
        module = Module(how == "estimates", lambda: make(examples))
        validation = examples.batches(RECORDS, format="torch") if how == "validates" else None
        loader = None if how == "makes" else make(examples)
        if loader and not checkpoint:
            next(iter(loader))  # as users do, to look at a batch
        lightning_trainer(**options | more).fit(module, loader, validation, ckpt_path=checkpoint)
        return module.model

    moments = {
        "step": {"every_n_train_steps": 1},
        "epoch": {"every_n_epochs": 1, "save_on_train_epoch_end": True},
        "validation": {"every_n_epochs": 1, "save_on_train_epoch_end": False},
    }

    class Saver(ModelCheckpoint):
        state_key = property(lambda self: self.filename)

    unbroken = fit(callbacks=[Saver(folder, f"{at} {{step}}", save_top_k=-1, **when) for at, when in moments.items()])
    steps = gathered(unbroken.seen)
    if name == "cut short":
        assert len({value for step in steps for _, _, value in step}) == EPOCHS * 2 * STEP
    else:
        check_epochs(steps)
    checkpoints = {path: int(path.stem.partition("=")[2]) for path in sorted(folder.iterdir())}
    assert set(checkpoints.values()) == set(range(1, len(steps) + 1))
    for path, step in checkpoints.items():
        if step < len(steps):
            resumed = fit(path)
            assert resumed.seen == unbroken.seen[step:], path.name
            assert same_weights(resumed, unbroken), path.name
    if name in ("plain", "validated", "filtered"):
        again = folder.with_name(f"{folder.name} again")
        savers = [Saver(again, f"{at} {{step}}", save_top_k=-1, **when) for at, when in moments.items()]
        fit(folder / f"step step={STEPS}.ckpt", callbacks=savers)
        for step in (STEPS + 1, 2 * STEPS, 2 * STEPS + 1):
            twice = fit(again / f"step step={step}.ckpt")
            assert twice.seen == unbroken.seen[step:] and same_weights(twice, unbroken), step


def lightning_starts_its_own_ranks(root):
    class Checked(Module):
        def on_train_end(self):
            os.environ["LOCAL_WORLD_SIZE"] = "2"
            check_epochs(gathered(self.model.seen))
            (root / f"checked by {self.global_rank}").touch()

    loader = crops(root).batches(STEP // 2, shuffle=True, format="torch")
    lightning_trainer(devices=2, strategy="ddp_fork", max_epochs=EPOCHS).fit(Checked(), loader)
    assert len(list(root.glob("checked by *"))) == 2


def lightning_saves_after_sigterm(root):
    class Signalled(Module):
        def on_train_batch_start(self, batch, _):
            if self.global_step == 4:
                for process in (_engine.current().process.pid, os.getpid()):
                    os.kill(process, signal.SIGTERM)

    unbroken, stopped, resumed = Module(), Signalled(), Module()
    lightning_trainer(**BY_EPOCHS).fit(unbroken, batches(crops(root)))
    saver = lightning.pytorch.callbacks.OnExceptionCheckpoint(root, "signalled")
    with pytest.raises(SystemExit):
        lightning_trainer(**BY_EPOCHS, callbacks=[saver], default_root_dir=root).fit(stopped, batches(crops(root)))
    lightning_trainer(**BY_EPOCHS).fit(resumed, batches(crops(root)), ckpt_path=saver.ckpt_path)
    assert len(stopped.model.seen) == 5 and stopped.model.seen + resumed.model.seen == unbroken.model.seen
    assert same_weights(resumed, unbroken)


def accelerate_loop(root):
    examples, folder = crops(root), root / f"accelerate on {world_size()}"

    def train(checkpoint=None):
        loader, model = batches(examples), Model()  # the first time, before the ranks are known
        accelerator = accelerate.Accelerator()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
        prepared, optimizer, loader = accelerator.prepare(model, optimizer, loader)
        accelerator.register_for_checkpointing(loader)
        assert len(loader) == STEPS
        if checkpoint:
            accelerator.load_state(checkpoint)
        for _ in range(loader.epoch, EPOCHS):
            for batch in loader:
                optimizer.zero_grad()
                accelerator.backward(prepared(batch["values"], batch["record"], batch["start"])["loss"])
                optimizer.step()
                if not checkpoint:
                    accelerator.save_state(folder / str(len(model.seen)))
        accelerator.wait_for_everyone()
        return model

    unbroken = train()
    check_epochs(gathered(unbroken.seen))
    for step in range(1, EPOCHS * STEPS + 1):
        resumed = train(folder / str(step))
        assert resumed.seen == unbroken.seen[step:] and same_weights(resumed, unbroken), step


def accelerate_accumulates(root):
    accelerator, examples = accelerate.Accelerator(gradient_accumulation_steps=2), crops(root)
    for loader in (batches(examples), accelerator.prepare(DataLoader(Wrapped(batches(examples)), None))):
        steps = []
        for _ in range(2):
            for _ in loader:
                next(iter(batches(examples)))  # a loop within, which is left
                assert len(list(batches(examples))) == STEPS
                with accelerator.accumulate():
                    steps.append(accelerator.sync_gradients)
        assert steps == [False, True, True] * 2
        assert not accelerator.gradient_state.in_dataloader
    for _ in zip(loader, examples.batches(1), strict=False):
        with accelerator.accumulate():
            steps.append(accelerator.sync_gradients)
    assert steps[-STEPS:] == [False, True, True]


def loops(loader, epochs=EPOCHS):
    each = itertools.chain.from_iterable(loader for _ in range(epochs))
    return [rows_of(batch["record"], batch["start"], batch["values"]) for batch in each]


def iterable_dataset(root):
    examples, accelerator = crops(root), accelerate.Accelerator()
    torch.manual_seed(accelerator.process_index)
    expected = loops(batches(examples))
    check_epochs(gathered(expected))
    for options in ({}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}):
        assert loops(DataLoader(Wrapped(batches(examples)), None, **options)) == expected, options
        prepared = accelerator.prepare(DataLoader(Wrapped(batches(examples)), None, **options))
        check_epochs(gathered(loops(prepared)))
    if world_size() > 1:
        divided = batches(examples, rank=accelerator.process_index, world_size=2)
        with pytest.raises(tl.ValidationError, match="leave out rank"):
            list(accelerate.data_loader.IterableDatasetShard(Wrapped(divided), num_processes=2))


def trainer_run(root, options):
    examples, folder = crops(root), root / f"trainer {len(options)} on {world_size()}"

    def train(checkpoint=None):
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=STEP // world_size(),
            num_train_epochs=EPOCHS,
            save_strategy="no" if checkpoint else "steps",
            save_steps=1,
            use_cpu=True,
            report_to="none",
            disable_tqdm=True,
            ddp_backend="gloo" if world_size() > 1 else None,
            **options,
        )
        model = Model()
        trainer = Trainer(model, arguments, train_dataset=examples)
        trainer.train(checkpoint and str(checkpoint))
        trainer.accelerator.wait_for_everyone()
        return model

    unbroken = train()
    check_epochs(gathered(unbroken.seen))
    for step in range(1, EPOCHS * STEPS):
        resumed = train(folder / f"checkpoint-{step}")
        assert resumed.seen == unbroken.seen[step:] and same_weights(resumed, unbroken), step
