"""Small datasets from arrays, and all their examples at once."""

import numpy as np
import timeloom


def write(path, *records, hertz=100):
    """A record is an array of channels, which are called c0, c1 and so on, or a `timeloom.Record`."""
    with timeloom.create(path) as writer:
        for record in records:
            writer.add_record(record if isinstance(record, timeloom.Record) else record_of(record, hertz))
    return timeloom.open(path)


def record_of(values, hertz=100, **fields):
    axis = timeloom.Axis.regular(hertz)
    return timeloom.Record.of(*(timeloom.Signal(f"c{i}", row, axis) for i, row in enumerate(values)), **fields)


def walk(channels, steps, seed=0):
    """Noise on a drift and an offset, so that every band holds something."""
    noise = np.random.default_rng(seed).normal(size=(channels, steps))
    return (3 + noise + noise.cumsum(1) / 30).astype(np.float32)


def everything(dataset, recipe=None, **keys):
    examples = dataset.examples(recipe, **keys)
    return next(iter(examples.batches(len(examples), shuffle=False)))


def assert_close(got, want, share=1e-5):
    """Within a share of the signal's size."""
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=0, atol=share * np.nanmax(abs(want)))
