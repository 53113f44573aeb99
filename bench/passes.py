"""Timing a pass over batches, with a digest that shows that two readers gave the same examples in any order."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

from bench.harness import timed

Batches = Callable[[], Iterable[Any]]


def digest(batch: Any) -> int:
    """The sum of the checksums of an array's rows."""
    return sum(zlib.crc32(row.tobytes()) for row in batch)


def measure(batches: Batches) -> int:
    """Time a pass, opening included, for a reader that works only while it is asked. Return the digest."""
    total = 0
    with timed():
        stream = iter(batches())
    while True:
        with timed():
            batch = next(stream, None)
        if batch is None:
            return total
        total += digest(batch)


def measure_apart(batches: Batches) -> int:
    """`measure` for a reader that works ahead, and so would gain from pauses. The digest is of a second pass."""
    with timed():
        for _ in batches():
            pass
    return sum(map(digest, batches()))


def shuffled_batches(count: int, size: int) -> list[Any]:
    """Batches of positions for a peer, each in stored order, which is how peers read fastest."""
    import numpy as np

    order = np.random.default_rng(0).permutation(count)
    return [np.sort(order[start : start + size]) for start in range(0, count, size)]
