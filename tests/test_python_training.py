"""Loops and epochs, PyTorch's DataLoader, and what else a training loop needs of a loader."""

import functools
import itertools
import json
import math
import pickle

import numpy as np
import pytest
import timeloom as tl
from timeloom import _generators

RECORDS = 10
CROPS = {
    "window": {"size": 8, "stride": 1, "per_record": 2},
    "splits": {"by": "part", "train": ["a"], "validation": ["b"]},
    "label": {"from": "size"},
    "fields": ["tags", "size", "part"],
    "normalize": "window",
}


@pytest.fixture(scope="module")
def ds(tmp_path_factory):
    with tl.create(tmp_path_factory.mktemp("training") / "data") as writer:
        for n in range(RECORDS + 4):
            signal = tl.Signal("x", np.random.default_rng(n).standard_normal(100 + n // 6, np.float32))
            fields = {"part": "ab"[n >= RECORDS], "size": n + 0.5, "tags": ["t"] * (n % 3 + 1)}
            writer.add_record(tl.Record.of(signal, **fields))
        return writer.commit()


def jitter(example, generator):
    return example | {"values": example["values"] + generator.standard_normal(example["values"].shape, "float32")}


def always(_):
    return True


@pytest.fixture(scope="module")
def ex(ds):
    return ds.examples(CROPS, split="train").random_map(jitter)


def rows(batches):
    """The record, the start and the first value of each example."""
    columns = [(b["record"].tolist(), b["start"].tolist(), b["values"][:, 0, 0].tolist()) for b in batches]
    return [row for batch in columns for row in zip(*batch, strict=True)]


def described(value):
    if isinstance(value, dict):
        return [(key, described(member)) for key, member in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [described(member) for member in value]
    return (type(value), value.dtype, value.shape, value.tolist()) if hasattr(value, "dtype") else (type(value), value)


def test_each_loop_is_the_next_epoch_of_a_longer_run(ex):
    run = rows(ex.batches(4, shuffle=True, epochs=4))
    epochs = [run[at : at + 20] for at in range(0, 80, 20)]
    assert len({frozenset(row[:2] for row in epoch) for epoch in epochs}) == 4
    loader = ex.batches(4, shuffle=True)
    iter(loader)  # it delivers nothing, so it does not count
    assert rows(loader) == epochs[0]
    assert rows(itertools.islice(loader, 1)) == epochs[1][:4]
    assert loader.epoch == 2 and rows(pickle.loads(pickle.dumps(loader))) == rows(loader) == epochs[2]
    loader.set_epoch(1)
    fresh = ex.batches(4, shuffle=True)
    fresh.load_state_dict(loader.state_dict())
    assert rows(loader) + rows(loader) == rows(fresh) + rows(fresh) == run[20:60]
    with pytest.raises(tl.ValidationError, match="epoch"):
        loader.set_epoch(-1)


@pytest.mark.parametrize("kind", ["plain", "filtered", "dropping", "packed"])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_loop_over_epochs_resumes_from_any_step(ds, ex, kind, sets_epoch):
    examples = {"filtered": ex.filter(always), "packed": ds.examples(pack={"length": 256})}.get(kind, ex)

    def make():
        loader = examples.batches(3, shuffle=True, drop_remainder=kind == "dropping")
        return loader.random_map(lambda batch, generator: batch | {"draw": generator.random()})

    def train(loader, first):
        for epoch in range(first, 3):
            if sets_epoch:
                loader.set_epoch(epoch)
            for batch in loader:
                yield (batch["values"].sum(), batch["draw"]), epoch, json.dumps(loader.state_dict())

    steps, epochs, states = zip(*train(make(), 0), strict=True)
    assert len({draw for _, draw in steps}) == len(steps)
    for done, state in enumerate(states, 1):
        resumed = make()
        resumed.load_state_dict(json.loads(state))
        first = epochs[done - 1] if sets_epoch else resumed.epoch
        assert tuple(step for step, _, _ in train(resumed, first)) == steps[done:]


def test_a_run_of_given_epochs_is_one_loop(ex):
    loader, resumed = ex.batches(4, shuffle=True, epochs=2), ex.batches(4, shuffle=True, epochs=2)
    run = rows(loader)
    resumed.load_state_dict(loader.state_dict())
    assert list(resumed) == [] and rows(loader) == run
    loader.set_epoch(1)
    assert run + rows(loader) == rows(ex.batches(4, shuffle=True, epochs=4))
    with pytest.raises(tl.StateError, match="number of epochs"):
        ex.batches(4, shuffle=True, epochs=3).load_state_dict(loader.state_dict())


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_loop_over_an_endless_stream_does_not_repeat_the_last(ds, shuffle):
    windows = ds.examples(window=8, splits=CROPS["splits"], split="train")
    for examples, options in [(windows, {"epochs": math.inf}), (tl.mix([windows, windows]), {})]:
        loader = examples.batches(4, shuffle=shuffle, **options)
        stream = rows(itertools.islice(examples.batches(4, shuffle=shuffle, **options), 6))
        assert rows(itertools.islice(loader, 3)) + rows(itertools.islice(loader, 3)) == stream
        starts = set()
        for epoch in [0, 1, 2, 3, 1]:
            loader.set_epoch(epoch)
            starts.add(tuple(rows(itertools.islice(loader, 3))))
        assert len(starts) == 4


def test_validation_is_the_same_in_every_loop(ex):
    from iterable_datasets import Wrapped
    from torch.utils.data import DataLoader

    validation = ex.split("val").random_map(jitter)
    for examples in (validation, tl.mix([validation, validation])):
        loader = examples.batches(2, shuffle=True)
        first = rows(itertools.islice(loader, 2))
        assert rows(itertools.islice(loader, 2)) == first
        loader.set_epoch(5)
        assert rows(itertools.islice(loader, 2)) == first
    expected, plain = rows(DataLoader(validation.map(numbers), 4)), validation.batches(2, shuffle=True)
    for options in ({}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}):
        by_index = DataLoader(validation.map(numbers), 4, shuffle=True, **options)
        assert sorted(rows(by_index)) == sorted(rows(by_index)) == sorted(expected)
        streamed = DataLoader(Wrapped(validation.batches(2, shuffle=True)), None, **options)
        assert rows(streamed) == rows(streamed) == rows(plain)


def test_the_loader_of_sequences_starts_again_and_takes_an_epoch():
    def make(**options):
        return tl.DataLoader(range(9), [tl.RandomMap(lambda n, rng: (n, rng.random()))], shuffle=True, **options)

    loader, run = make(), list(make(num_epochs=2))
    assert list(loader) == list(loader) == run[:9]
    loader.set_epoch(1)
    assert list(loader) == list(loader) == run[9:]


def test_ranks_are_settled_when_a_loop_starts(ex, monkeypatch):
    import torch

    loaders = [ex.batches(2), tl.DataLoader(range(20), [tl.Filter(always), tl.Map(lambda n: {"n": n})], batch_size=2)]
    shares = [rows(ex.batches(2, rank=1, world_size=2)), [[n, n + 2] for n in range(1, 20, 4)]]
    assert len(loaders[0]) == 10
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert len(loaders[0]) == 5
    assert [rows(loaders[0]), [batch["n"].tolist() for batch in loaders[1]]] == shares


def test_tables_give_rows():
    import pandas as pd
    import pyarrow as pa

    frame = pd.DataFrame({0: [1, 2, 3], "x": [0.5, 1.5, 2.5]}, index=[7, 0, 1])
    expected = [{0: 1, "x": 0.5}, {0: 2, "x": 1.5}, {0: 3, "x": 2.5}]
    assert list(tl.DataLoader(frame)) == list(tl.mix([frame])) == expected
    assert list(tl.train_validation_split(frame, 1, shuffle=False)[0]) == expected[1:]
    assert next(iter(tl.DataLoader(frame, batch_size=3)))[0].dtype == np.int64
    assert list(tl.DataLoader(frame["x"])) == [0.5, 1.5, 2.5]
    assert list(tl.DataLoader(pa.table({"x": [1, 2]}))) == [{"x": 1}, {"x": 2}]
    with pytest.raises(tl.StateError, match="data differs"):
        tl.DataLoader(frame.replace(1.5, 9)).load_state_dict(tl.DataLoader(frame).state_dict())


def numbers(example):
    return {key: example[key] for key in ("record", "start", "values")}


class ReadsTwice:
    def __init__(self, examples):
        self.examples = examples

    def __len__(self):
        return len(self.examples)

    def __getitem__(self, i):
        assert described(self.examples[i]) == described(self.examples[i])
        return self.examples[i]


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}], ids=str)
@pytest.mark.parametrize("wrap", [lambda examples: examples, ReadsTwice], ids=["plain", "wrapped"])
def test_pytorch_gets_new_draws_in_each_epoch(ex, options, wrap):
    import torch

    def run(seed):
        torch.manual_seed(seed)
        loader = torch.utils.data.DataLoader(wrap(ex.map(numbers)), 4, **options)
        return [rows(loader) for _ in range(3)]

    epochs = run(0)
    assert epochs == run(0) != run(1)
    assert len({frozenset(row[:2] for row in epoch) for epoch in epochs}) == 3
    assert all(len({row[:2] for row in epoch}) == 20 for epoch in epochs)
    assert len({row[2] for epoch in epochs for row in epoch}) == 60


@pytest.mark.parametrize("recipe", [CROPS | {"window": 8}, {"fields": ["tags"]}], ids=["windows", "unequal"])
def test_pytorch_gets_the_examples_of_the_index(ds, recipe):
    from torch.utils.data import DataLoader

    examples = ds.examples(recipe)
    assert described(sum(DataLoader(examples, 4, collate_fn=list), [])) == described(list(examples))


@pytest.fixture(scope="module")
def balanced(ds):
    """Ten records of the class a, and four of b."""
    return ds.examples(window=100, label={"from": "part"}, balance=True)


def epochs_of(dataset, key, **options):
    import torch

    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(dataset, **{"batch_size": 4} | options)
    return [[int(value) for batch in loader for value in np.ravel(batch[key])] for _ in range(3)]


@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"num_workers": 2, "persistent_workers": True}], ids=str)
def test_a_shuffling_dataloader_balances(balanced, options):
    epochs = epochs_of(balanced.map(dict), "record", shuffle=True, **options)
    assert [sum(record < RECORDS for record in epoch) for epoch in epochs] == [7, 7, 7]
    assert len({frozenset(epoch) for epoch in epochs}) > 1


def test_a_shuffling_dataloader_keeps_the_weights_of_a_mix(ds):
    part, sequence = ds.examples(window=100), [{"x": i} for i in range(14)]
    for parts, weights, first in [([part, part], [3, 1], 21), ([part, part], "size", 14)]:
        assert [epoch.count(0) for epoch in epochs_of(tl.mix(parts, weights), "dataset", shuffle=True)] == [first] * 3
    drawn = epochs_of(tl.mix([sequence, [{"x": -1}] * 14], [1, 6]), "x", shuffle=True)
    assert [epoch.count(-1) for epoch in drawn] == [24] * 3


def test_indices_that_the_user_picks_stay_those_examples(balanced):
    from torch.utils.data import DataLoader, Subset, SubsetRandomSampler

    picked = [0, 1, 2, 12]
    assert epochs_of(balanced, "record") == [list(range(14))] * 3
    assert sorted(epochs_of(Subset(balanced, picked), "record", shuffle=True)[0]) == picked
    assert sorted(epochs_of(balanced, "record", sampler=SubsetRandomSampler(picked))[0]) == picked
    assert epochs_of(balanced, "record", batch_size=1, batch_sampler=np.reshape(picked, (2, 2)))[0] == picked
    assert set(DataLoader(balanced, 2, shuffle=True, collate_fn=lambda _: int(balanced[3]["record"]))) == {3}


def test_a_shuffling_dataloader_does_not_train_on_held_out_splits(ds):
    with pytest.raises(tl.ValidationError, match='split="all"'):
        epochs_of(ds.examples(CROPS).map(numbers), "record", shuffle=True)
    assert set(epochs_of(ds.examples(CROPS, split="all").map(numbers), "record", shuffle=True)[0]) == set(range(14))


def test_the_loader_of_sequences_refuses_a_shuffle_that_would_mislead(ds, balanced):
    with pytest.raises(tl.ValidationError, match='split="all"'):
        tl.DataLoader(ds.examples(CROPS), shuffle=True)
    with pytest.raises(tl.ValidationError, match="ignore balance"):
        tl.DataLoader(balanced, shuffle=True)
    assert len(tl.DataLoader(balanced)) == len(tl.DataLoader(ds.examples(), shuffle=True)) == 14


def test_a_mix_with_a_sequence_needs_one_unit(tmp_path):
    datasets = []
    for unit in ("mV", "uV"):
        with tl.create(tmp_path / unit) as writer:
            spec = tl.Spec("lead", unit=unit, dtype="float64")
            writer.add_record(tl.Record.of(tl.Signal("x", np.ones(2), tl.Axis.regular(1), spec)))
            datasets.append(writer.commit())
    with pytest.raises(tl.ValidationError, match="give units: {x: millivolt}"):
        tl.mix([*(each.examples() for each in datasets), [{}]])
    mixed = tl.mix([*(each.examples(units={"x": "millivolt"}) for each in datasets), [{}]])
    assert [float(mixed[i]["values"][0, 0]) for i in (0, 1)] == pytest.approx([1, 0.001])


def test_a_mix_with_a_sequence_needs_the_same_classes(ds):
    parts = [ds.examples(window=100, label={"from": "part", "classes": list(order)}) for order in ("ab", "ba")]
    with pytest.raises(tl.ValidationError, match="list the same classes"):
        tl.mix([*parts, [{}]])
    assert len(tl.mix([parts[0], parts[1].map(numbers), [{}]])) == 29


def test_ranks_share_the_draws_of_an_epoch_whatever_their_seeds(ds):
    import torch

    part = ds.examples(window=100)
    mixed, seen = tl.mix([part, part], [1, 1]), []
    for rank in range(2):
        torch.manual_seed(rank)
        sampler = torch.utils.data.DistributedSampler(mixed, 2, rank)
        for batch in torch.utils.data.DataLoader(mixed, 4, sampler=sampler):
            seen += zip(batch["dataset"].tolist(), batch["record"].tolist(), strict=True)
    assert sorted(seen) == list(itertools.product(range(2), range(14)))


def test_persistent_workers_draw_an_epoch_as_a_resumed_run_does(balanced):
    from torch.utils.data import DataLoader, DistributedSampler

    def last_of(epochs):
        sampler = DistributedSampler(balanced, 1, 0)
        loader = DataLoader(balanced, 14, sampler=sampler, num_workers=1, persistent_workers=True)
        for epoch in epochs:
            sampler.set_epoch(epoch)
            (batch,) = loader
        return batch["record"].tolist()

    assert last_of([0, 1, 2]) == last_of([2])


def test_the_trainer_balances(balanced, tmp_path):
    import torch
    from transformers import Trainer, TrainingArguments

    seen = []

    class Model(torch.nn.Linear):
        def forward(self, part):
            seen.extend(part.tolist())
            return {"loss": self.weight.sum()}

    inputs = balanced.map(lambda example: {"part": example["label"]})
    arguments = TrainingArguments(tmp_path, num_train_epochs=2, report_to="none", use_cpu=True, save_strategy="no")
    Trainer(Model(1, 1), arguments, train_dataset=inputs).train()
    assert (seen.count(0), seen.count(1)) == (14, 14)


def test_workers_read_through_the_engine_of_their_parent(ex):
    from iterable_datasets import with_engine
    from torch.utils.data import DataLoader

    examples = pickle.loads(pickle.dumps(ex.map(with_engine)))
    for loader in (DataLoader(examples, 4, True, num_workers=2), tl.DataLoader(examples, batch_size=4, worker_count=1)):
        assert [batch["has_engine"].any() for batch in [*loader, *loader]] == [False] * 10


def test_spawned_workers_share_a_loader_and_the_engine(ds):
    from iterable_datasets import Wrapped, with_engine
    from torch.utils.data import DataLoader

    def make():
        return ds.examples(CROPS, split="train").map(with_engine).batches(3, shuffle=True)

    loader, plain = DataLoader(Wrapped(make()), None, num_workers=2, multiprocessing_context="spawn"), make()
    first, second = list(loader), list(loader)
    assert rows(first) == rows(plain) and rows(second) == rows(plain)
    assert not any(batch["has_engine"].any() for batch in first)


def test_workers_share_a_loader_or_say_why_not(ex):
    from iterable_datasets import Divided, Making, Wrapped
    from torch.utils.data import DataLoader

    def read(dataset):
        return DataLoader(dataset, None, num_workers=2)

    make = functools.partial(ex.map(numbers).filter(always).batches, 3, shuffle=True)
    loader, plain = make(), make()
    assert rows(read(Making(make))) == rows(make())
    for each in (loader, plain):
        each.set_epoch(3)
    assert [rows(read(Wrapped(loader))) for _ in range(2)] == [rows(plain) for _ in range(2)]
    with pytest.raises(tl.StateError, match="loop over the loader itself"):
        loader.state_dict()
    with pytest.raises(tl.ValidationError, match="get_worker_info"):
        list(read(Divided(make())))
    assert rows(read(Divided(make(world_size=1)))) == rows(make())
    assert [int(n) for n in read(Wrapped(tl.DataLoader(range(9))))] == list(range(9))


def in_place(example):
    example["values"] *= 2
    return example


FUNCTIONS = {
    "same": lambda e: e,
    "in place": in_place,
    "types": lambda e: {f"type of {key}": repr(type(value)) for key, value in e.items()},
    "new keys": lambda e: e | {"clean": e["values"], "a": 1.5, "b": True, "c": "text", "d": np.int8(3), "e": 1},
    "pair": lambda e: (e["values"].T, {"y": [e["label"], e["start"]]}),
    "new list": lambda e: e | {"tags": [*e["tags"], "more"]},
    "cropped": lambda e: e | {key: e[key][:, : 1 + e["record"] % 5] for key in ("values", "mask")},
    "large": lambda e: e | {"values": np.tile(e["values"], (300, 1)), "new": np.full(3000, e["start"])},
    "large, of two types": lambda e: {"x": np.ones(3000, "f4" if e["record"] % 2 else "f8")},
    "mixed types": lambda e: {"x": 1 if e["record"] % 2 else 0.5, "half": e["values"].astype("f2"), "none": None},
}


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("window", [CROPS["window"], None], ids=["windows", "unequal"])
def test_functions_give_the_same_batches_in_the_caller_and_in_a_worker(ds, function, window):
    recipe = {key: value for key, value in (CROPS | {"window": window}).items() if value}
    examples = ds.examples(recipe, split="train").random_map(jitter).map(FUNCTIONS[function])
    pads = function != "pair"
    for options in ({}, {"rank": 1, "world_size": 2, "pad_remainder": pads, "drop_remainder": not pads}):
        loaders = [examples.batches(3, workers=workers, **options) for workers in (0, 1)]
        here, there = ([*loader, *loader] for loader in loaders)
        assert described(here) == described(there)


def test_the_generators_of_a_batch_are_those_of_numpy():
    seeds = [0, 1, 2**32 - 1, 2**32, 2**64 - 1, *np.random.default_rng(0).integers(0, 2**63, 20).tolist()]
    for salt in (0, 3):
        for seed, ours in zip(seeds, _generators.generators(salt, seeds), strict=True):
            theirs = np.random.default_rng((salt, seed))
            assert ours.bit_generator.state == theirs.bit_generator.state
            assert [ours.spawn(1)[0].random() for _ in range(2)] == [theirs.spawn(1)[0].random() for _ in range(2)]


def test_a_function_on_batches_draws_the_same_in_a_worker(ex):
    def draws(**options):
        loader = ex.batches(4, **options).random_map(lambda _, rng: [rng.random()])
        loader = loader.random_map(lambda drawn, rng: [*drawn, rng.random()])
        return sum([*loader, *loader], [])

    assert draws() == draws(workers=1)
    assert len({*draws(rank=0, world_size=2), *draws(rank=1, world_size=2), *draws(seed=1)}) == 12 + 12 + 20


def tokens(example):
    return {"tokens": list(range(1 + example["record"] % 4))}


def pad_tokens(examples):
    import torch

    return {"ids": torch.nn.utils.rnn.pad_sequence([torch.tensor(e["tokens"]) for e in examples], True, -1)}


@pytest.mark.parametrize("options", [{}, {"workers": 1}, {"rank": 0, "world_size": 2}], ids=str)
def test_collate_fn_gets_the_examples(ex, options):
    import torch

    own = list(ex.map(tokens))[:: options.get("world_size", 1)]
    for examples in (ex.map(tokens), ex.filter(always).map(tokens)):
        batches = list(examples.batches(5, collate_fn=pad_tokens, **options))
        assert len(batches) == len(own) // 5
        for at, batch in enumerate(batches):
            assert torch.equal(batch["ids"], pad_tokens(own[5 * at : 5 * at + 5])["ids"])


def test_collate_fn_with_packs_and_a_rank_without_rows(ds, ex):
    packs = ds.examples(pack={"length": 256}).map(in_place)
    (expected,), (listed,) = packs.batches(99), packs.batches(99, collate_fn=list)
    assert np.array_equal(np.stack([pack["values"] for pack in listed]), expected["values"])
    *_, last = ex.map(tokens).batches(3, collate_fn=pad_tokens, rank=2, world_size=3)
    assert last.keys() == {"ids", "row_mask"} and last["row_mask"].tolist() == [False] and not last["ids"].any()


def test_pin_memory_pins_every_tensor_if_there_is_a_gpu(ex, monkeypatch):
    import torch

    assert rows(ex.batches(4, format="torch", pin_memory=True)) == rows(ex.batches(4))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda _: "pinned")
    loader = ex.batches(2, format="torch", pin_memory=True).map(lambda b: (b["part"], {"twice": 2 * b["values"]}))
    assert next(iter(loader)) == (["a", "a"], {"twice": "pinned"})
    with pytest.raises(tl.ValidationError, match="format"):
        ex.batches(2, pin_memory=True)


def test_a_sequence_in_a_mix(ds, ex):
    chats = [{"tokens": [7] * n} for n in range(1, 6)]
    mixed = tl.mix([ex.map(lambda e: tokens(e) | numbers(e)), chats], weights=[4, 1])

    def make():
        return mixed.map(lambda e: e | {"count": len(e["tokens"])}).batches(25, shuffle=True, collate_fn=list)

    loader, resumed = make(), make()
    (first,) = itertools.islice(loader, 1)
    resumed.load_state_dict(loader.state_dict())
    (second,) = itertools.islice(loader, 1)
    assert described(next(iter(resumed))) == described(second)
    for batch in (first, second):
        assert sorted(e["count"] for e in batch if e["dataset"] == 1) == [1, 2, 3, 4, 5]
        assert len({(e["record"], e["start"]) for e in batch if e["dataset"] == 0}) == 20
    assert {e.get("start") for e in first} != {e.get("start") for e in second}
    assert (len(mixed), mixed[-1], mixed[0]["start"]) == (25, chats[-1] | {"dataset": 1}, ex[0]["start"])

    whole = ds.examples()
    batch = next(iter(tl.mix([whole, whole[-2:]]).batches(4, format="torch")))
    assert (batch["values"].shape, batch["dataset"].tolist()) == ((4, 1, 102), [0, 1, 0, 1])
    with pytest.raises(tl.ValidationError, match="packs"):
        tl.mix([ds.examples(pack={"length": 256}), chats]).batches(2)


def test_examples_lead_to_their_records(ds, ex, tmp_path):
    validation = ex.split("validation")
    assert validation.record(validation[0]).fields["size"] == RECORDS + 0.5
    other = tl.import_arrays(np.zeros((3, 1, 8)), tmp_path / "other", axes="record,channel,time", quiet=True)
    recipe = {"window": 8, "mix": [{"dataset": ds.location}, {"dataset": other.location}]}
    for mixed in (tl.mix([ds.examples(window=8), other.examples(window=8)]), tl.mix(recipe)):
        records = mixed.records(next(iter(mixed.batches(4, format="torch"))))
        assert [record.fields.get("size") for record in records] == [0.5, None, 0.5, None]
        assert [record.id for record in records[1::2]] == other.record_ids()[:2]
    (batch,) = ex.batches(21, shuffle=True, pad_remainder=True)
    assert [record and record.fields["size"] for record in ex.records(batch)] == [*batch["size"][:20], None]
    with pytest.raises(TypeError, match="one example"):
        ex.record(batch["record"][0])
