"""Large batches are decoded in shared memory. They must behave like any other arrays."""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import timeloom as tl
from timeloom import _arena, _engine
from waiting import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every batch is copied")

LENGTHS = [9000 + 700 * (n % 5) for n in range(60)]


def series(record):
    values = np.arange(LENGTHS[record], dtype="f4") + np.float32(20_000 * record + 1)
    values[record::1000] = np.nan
    return values


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """Its engine has room for about ten batches of four."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_arena, "ARENA_BYTES", 2_621_440)
        patch.setattr(_engine, "_current", _engine.Engine())
        with tl.create(tmp_path_factory.mktemp("memory") / "ramps") as writer:
            for record in range(len(LENGTHS)):
                writer.add_record(tl.Record.of(tl.Signal("x", series(record))))
            ds = writer.commit()
        yield ds.examples()
        _engine._stop()


def is_right(batch):
    rows = [
        np.pad(series(r), (0, batch["values"].shape[2] - LENGTHS[r]), constant_values=np.nan) for r in batch["record"]
    ]
    return np.array_equal(batch["values"][:, 0], np.nan_to_num(rows)) and np.array_equal(
        batch["mask"][:, 0], ~np.isnan(rows)
    )


def is_lent(array):
    return np.shares_memory(array, np.frombuffer(_engine.current().arena._map, np.uint8))


def stream(examples, **options):
    return iter(examples.batches(4, shuffle=True, epochs=float("inf"), prefetch=2, **options))


def test_kept_batches_stay_valid_while_others_are_reused_and_when_there_is_no_room(examples):
    kept, lent = [], []
    for step, (batch, other) in enumerate(
        itertools.islice(zip(stream(examples), stream(examples, seed=1), strict=True), 150)
    ):
        assert is_right(batch) and is_right(other)
        other["values"][:], other["mask"][:] = -1, True
        if step % 10 == 0:
            kept.append({key: array[1:] for key, array in batch.items()})  # views alone keep the memory
        lent.append(is_lent(batch["values"]))
    assert lent[0] and not all(lent)
    del batch, other
    assert all(map(is_right, itertools.chain(examples.batches(4), kept)))


def test_abandoned_loops_give_their_memory_back(examples):
    def shared_bytes():
        status = Path(f"/proc/{_engine.current().process.pid}/smaps").read_text()
        return int(status.partition("timeloom-batches")[2].partition("Rss:")[2].split()[0]) * 1024

    for _ in range(30):
        assert is_right(next(stream(examples)))
    assert eventually(lambda: is_lent(next(stream(examples))["values"]))
    assert eventually(lambda: shared_bytes() <= 256 << 10)


def test_a_fork_has_its_own_copy(examples):
    batches = stream(examples)
    spoilt, dropped = eventually(lambda: is_lent((pair := [next(batches), next(batches)])[1]["values"]) and pair)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.close(writing)  # or this process would wait for ever after a failure in the other
        spoilt["values"][:] = 0
        del spoilt
        os.read(reading, 1)
        os._exit(0 if is_right(dropped) else 1)
    dropped["values"][:] = 0
    del dropped
    assert all(map(is_right, itertools.islice(batches, 20)))
    os.write(writing, b"\0")
    assert os.waitpid(child, 0)[1] == 0
    assert all(map(is_right, itertools.islice(batches, 20))) and is_right(spoilt)
    os.close(reading)
    os.close(writing)


@pytest.mark.parametrize("steps", [4099, 20_001])
def test_large_batches_hold_the_values_with_and_without_the_cache(steps, tmp_path):
    values = np.random.default_rng(0).standard_normal((2**20 // steps + 1, 1, steps), np.float32)
    values[1::3, 0, ::997], values[2, 0, -1], values[5, 0, 7] = np.nan, np.nan, np.inf
    dataset = tl.import_arrays(values, tmp_path / "large", axes="record,channel,time", quiet=True)
    for cache_bytes in (-1, 10**8):
        for size in (len(values), 2):
            batches = list(dataset.examples(cache_bytes=cache_bytes).batches(size, epochs=2))
            got, mask = (np.concatenate([batch[key] for batch in batches]) for key in ("values", "mask"))
            np.testing.assert_array_equal(got, np.tile(np.where(np.isnan(values), 0, values), (2, 1, 1)))
            np.testing.assert_array_equal(mask, np.tile(~np.isnan(values), (2, 1, 1)))


@pytest.mark.parametrize("recipe", [{"window": {"size": 3000, "stride": 977, "min_size": 10}}, {"window": 7}, {}])
@pytest.mark.parametrize("format", ["numpy", "torch"])
def test_batches_that_share_a_message_are_each_their_own(examples, recipe, format):
    """Their shapes change now and then, and some are lent while others find no room."""
    windows = examples._arguments.dataset.examples(**recipe, text={"name": "{record} at {start}"})
    batches = list(itertools.islice(windows.batches(6, format=format, pad_remainder=True), 70))
    for step, batch in enumerate(batches):
        for row, example in enumerate(windows[6 * step : 6 * step + 6]):
            length = example["length"]
            assert batch["name"][row] == example["name"] and batch["start"][row] == example["start"]
            assert np.array_equal(batch["values"][row, :, :length], example["values"][:, :length])
            assert np.array_equal(batch["mask"][row, :, :length], example["mask"][:, :length])
        for key in ("values", "mask", "start"):
            batch[key][:] = 0


def test_a_kept_label_does_not_keep_its_batch(examples):
    """More batches are lent than there is room for at once. Which ones are depends on timing."""
    records, lent = [], 0
    for batch in stream(examples):
        records.append(batch["record"])
        if (lent := lent + is_lent(batch["values"])) == 40 or len(records) == 20_000:
            break
    assert lent == 40 and sorted(np.concatenate(records[:15])) == list(range(len(LENGTHS)))


@pytest.mark.parametrize("size", [96, 99])
def test_small_windows_from_the_cache_hold_the_values(size, tmp_path):
    """Some windows cross from one cached block into the next, which has missing steps in one channel."""
    values = np.random.default_rng(0).standard_normal((3, 9000))
    values[2, 8500::50] = np.nan
    dataset = tl.import_arrays(values, tmp_path / "long", axes="channel,time", quiet=True)
    windows = dataset.examples(
        window={"size": size, "horizon": 80, "stride": 7}, splits={"by": "time", "train": 1.0}, normalize="train"
    )
    scaled = (values - np.nanmean(values, 1, keepdims=True)) / np.nanstd(values, 1, keepdims=True)
    for batch in windows.batches(128, shuffle=True, epochs=3):
        want = np.stack([scaled[:, start : start + size + 80] for start in batch["start"]])
        got, mask = (np.concatenate([batch[key], batch["future_" + key]], 2) for key in ("values", "mask"))
        np.testing.assert_allclose(got, np.nan_to_num(want), atol=1e-6)
        np.testing.assert_array_equal(mask, ~np.isnan(want))
        assert np.allclose(batch["scale"], np.nanstd(values, 1))
        batch["mask"][:] = batch["future_mask"][:] = False
