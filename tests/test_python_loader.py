"""The loader over Python sequences: order, workers, ranks, checkpoints and failures."""

import itertools
import json
import os
import pickle
import threading

import numpy as np
import pytest
import timeloom as tl

RECORDS = [{"x": np.arange(n % 7, dtype="f4") + n} for n in range(30)]


def jitter(record, rng):
    return {"x": record["x"] + np.float32(rng.random())}


def is_even(record):
    return len(record["x"]) % 2 == 0


def twice(record):
    return [record, record]


def total(record):
    return {"sum": record["x"].sum()}


PIPELINES = {
    "one to one": [tl.RandomMap(jitter), tl.Map(total)],
    "filter": [tl.Filter(is_even), tl.RandomMap(jitter), tl.Map(total)],
    "fan-out": [tl.FlatMap(twice, 2), tl.RandomMap(jitter), tl.BatchMap(list, 3), tl.Map(total)],
    "pack": [tl.RandomMap(jitter), tl.Pack(2, "x", position_key="p")],
    "best fit": [tl.Pack(8, "x", overflow="best_fit", bins=3, segment_key="s")],
}


def lists(batches):
    return [{key: column.tolist() for key, column in batch.items()} for batch in batches]


def loader_for(pipeline, **options):
    return tl.DataLoader(RECORDS, PIPELINES[pipeline], **{"batch_size": 4, "shuffle": True, "seed": 3} | options)


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_workers_and_prefetch_never_change_output(pipeline):
    expected = lists(loader_for(pipeline))
    assert lists(loader_for(pipeline, worker_count=2)) == expected
    assert lists(loader_for(pipeline, prefetch_bytes=1)) == expected
    assert lists(loader_for(pipeline, seed=4)) != expected


def test_spawned_workers_run_the_functions():
    loader = tl.DataLoader(range(4), [tl.Map(lambda n: (n, os.getpid()))], worker_count=1, start_method="spawn")
    numbers, processes = zip(*loader, strict=True)
    assert numbers == (0, 1, 2, 3)
    assert os.getpid() not in processes


def test_without_workers_objects_never_leave_the_calling_thread():
    lock = threading.Lock()  # cannot be pickled
    operations = [tl.Filter(bool), tl.FlatMap(twice, 2), tl.Map(lambda r: (r, threading.current_thread()))]
    assert list(tl.DataLoader([lock], operations)) == [(lock, threading.current_thread())] * 2


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_resume_after_every_batch(pipeline):
    loader = loader_for(pipeline)
    states, expected = [loader.state_dict()], []
    for batch in loader:
        expected += lists([batch])
        states.append(json.loads(json.dumps(loader.state_dict())))
    resumed = pickle.loads(pickle.dumps(loader))
    for k, state in enumerate(states):
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        assert lists(resumed) == expected[k:]
    assert lists(resumed) == expected  # a new loop starts at the beginning


def test_iterators_have_their_own_state():
    loader = tl.DataLoader(range(5))
    first, second = iter(loader), iter(loader)
    first.start_prefetch()
    assert [next(first), next(first), next(second)] == [0, 1, 0]
    second.set_state(first.get_state())
    assert (list(second), list(second), list(first), len(loader)) == ([2, 3, 4], [], [2, 3, 4], 5)


def test_a_second_loop_is_told_that_it_repeats_the_shuffle(caplog):
    loader = tl.DataLoader(range(9), shuffle=True)
    next(iter(loader))
    first = list(loader)
    assert not caplog.messages
    assert list(loader) == list(loader) == first
    assert ["same order" in message for message in caplog.messages] == [True]


def test_foreign_state_is_refused():
    def make(source=RECORDS, operation=None, **options):
        return tl.DataLoader(source, [operation or tl.Map(lambda r: len(r) + 1)], **options)

    state = make().state_dict()
    make(list(RECORDS), batch_size=2).load_state_dict(state)
    for loader, difference in [
        (make([*RECORDS[:17], {"x": RECORDS[17]["x"] + 1}, *RECORDS[18:]]), "data"),
        (make(operation=tl.Map(lambda r: len(r) + 2)), "recipe"),
        (make(operation=tl.Map(total)), "recipe"),
        (make(seed=1), "seed"),
        (make(shuffle=True), "order"),
    ]:
        with pytest.raises(tl.StateError, match=f"the {difference} differs"):
            loader.load_state_dict(state)
    for junk in ({}, {"rows": "a"}, {"epoch": 1}, 5, "text", [1]):
        with pytest.raises(tl.StateError):
            make().load_state_dict(junk)


@pytest.mark.parametrize("pipeline", ["one to one", "pack"])
def test_resume_on_other_ranks(pipeline):
    def run(world, steps, states=None):
        loaders = [loader_for(pipeline, rank=r, world_size=world, lanes=4, num_epochs=None) for r in range(world)]
        for loader in loaders if states else []:
            loader.load_state_dict(states)
        batches = [batch for loader in loaders for batch in lists(itertools.islice(loader, steps))]
        rows = [row for batch in batches for row in zip(*batch.values(), strict=True)]
        return rows, [loader.state_dict() for loader in loaders]

    head, states = run(4, 2)
    assert sorted(head + run(2, 3, states)[0]) == sorted(run(1, 14)[0])


def test_a_rank_goes_on_alone_after_closing_its_iterator():
    loader = loader_for("pack", rank=1, world_size=2, lanes=2, num_epochs=None)
    iterator = iter(loader)
    batches = [next(iterator)]
    iterator.close()
    assert lists([*batches, next(iterator)]) == lists(itertools.islice(loader, 2))
    with pytest.raises(tl.StateError, match="partial"):
        loader.load_state_dict(loader.state_dict())


def test_padding_rows_are_marked():
    rows = [{"n": n + 1, "text": "t"} for n in range(3)]
    padded = tl.DataLoader(rows, batch_size=2, pad_remainder=True, padding_values={"n": -100})
    assert lists(padded)[1] == {"n": [3, -100], "text": ["t", ""], "row_mask": [True, False]}
    starved = tl.DataLoader(rows, batch_size=1, rank=1, world_size=2)
    assert lists(starved)[1] == {"n": [0], "text": [""], "row_mask": [False]}


def test_mixing_blocks_balance_samplers_and_splits():
    mixed = tl.DataLoader(tl.mix([list("abcdef"), list("XY")], weights=[2, 1]), num_epochs=None)
    assert "".join(itertools.islice(mixed, 9)) == "abXcdYefX"
    blocks = list(tl.DataLoader(range(100), shuffle={"block": 10, "window": 10}))
    assert sorted(blocks) == list(range(100)) != blocks
    assert len({row // 10 for row in blocks[:10]}) == 1
    assert list(tl.DataLoader(range(10), balance=["a"] * 9 + ["b"])).count(9) == 5
    assert list(tl.DataLoader(list("abc"), sampler=[2, 2, 0], num_epochs=5)) == ["c", "c", "a"]

    train, validation = tl.train_validation_split(range(10), 0.25, shuffle=False)
    assert (list(validation), list(train[1:3]), train[-1]) == ([0, 1], [3, 4], 9)
    train, validation = tl.train_validation_split(range(100), 30, seed=1)
    assert len(validation) == 30 and [*validation, *train] == np.random.default_rng(1).permutation(100).tolist()
    assert sorted([*tl.DataLoader(train), *validation]) == list(range(100)) != [*validation, *train]


class Unpicklable(Exception):
    def __init__(self, *, code):
        super().__init__(f"code {code}")


@pytest.mark.parametrize(
    ("workers", "error", "kind"),
    [
        (0, Unpicklable(code=7), Unpicklable),
        (0, StopIteration(), RuntimeError),
        (2, ZeroDivisionError("no"), ZeroDivisionError),
        (2, Unpicklable(code=7), RuntimeError),
    ],
)
@pytest.mark.parametrize("extra", [[], [tl.Filter(bool)]])
def test_an_exception_surfaces_at_its_position(workers, error, kind, extra):
    def fail(n):
        if n == 702:
            raise error
        return n

    loader = tl.DataLoader(range(1, 2000), [tl.Map(fail), *extra], batch_size=10, worker_count=workers)
    iterator = iter(loader)
    assert [batch[0] for batch in itertools.islice(iterator, 70)] == list(range(1, 701, 10))
    with pytest.raises(kind) as raised:
        next(iterator)
    assert "index 701" in "".join(
        [str(raised.value), *getattr(raised.value.__cause__ or raised.value, "__notes__", [])]
    )
    assert loader.state_dict()["rows"] == 700


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(tl.TimeloomError, match="worker process ended"):
        list(tl.DataLoader(range(9), [tl.Map(os._exit)], worker_count=1))


def test_batches_larger_than_the_ring_pass_both_ways_and_stay_valid():
    rows = [
        np.random.default_rng(n).integers(0, 256, size, "u1") for n, size in enumerate([0, 1 << 20, 4 << 20, 9_000_001])
    ]
    kept = list(tl.DataLoader(rows, worker_count=1))
    assert all(np.array_equal(row, copy) and copy.flags.writeable for row, copy in zip(rows, kept, strict=True))
    (pack,) = tl.Pack(sum(map(len, rows)), "x").pack({"x": row} for row in rows)
    assert np.array_equal(pack["x"], np.concatenate(rows))
