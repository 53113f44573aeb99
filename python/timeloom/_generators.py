"""The generators of random functions, which are those of `np.random.default_rng((salt, seed))`.

NumPy takes 15 µs to hash a seed. Hashing the seeds of a whole batch at once takes a tenth of that for each.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

Words = NDArray[np.uint32]

_FEWEST_HASHED_TOGETHER = 8
_POOL = 4
_OTHERS = [np.delete(np.arange(_POOL), word) for word in range(_POOL)]


def _powers(first: int, factor: int, count: int) -> Words:
    return np.array([[first * factor**n % (1 << 32)] for n in range(count)], np.uint32)


# The constants of NumPy's SeedSequence, whose output is fixed for all its versions.
_MIXING = _powers(0x43B0D7E5, 0x931E8875, 17)
_OUTPUT = _powers(0x8B51F9DD, 0x58F38DED, 9)
_LEFT, _RIGHT, _HALF = np.uint32(0xCA01F9DD), np.uint32(0x4973F715), np.uint32(16)


def _hashed(words: Words, constants: Words) -> Words:
    words = (words ^ constants[:-1]) * constants[1:]
    return words ^ words >> _HALF


def _states(salt: int, seeds: Sequence[int]) -> NDArray[np.uint64]:
    pool = np.zeros((_POOL, len(seeds)), np.uint32)
    pool[0], pool[1:3] = salt, np.array(seeds, "<u8").view("<u4").reshape(-1, 2).T
    pool = _hashed(pool, _MIXING[: _POOL + 1])
    for source in range(_POOL):
        others = _OTHERS[source]
        mixed = _LEFT * pool[others] - _RIGHT * _hashed(pool[source], _MIXING[_POOL + 3 * source :][:_POOL])
        pool[others] = mixed ^ mixed >> _HALF
    return np.ascontiguousarray(_hashed(np.concatenate([pool, pool]), _OUTPUT).T, "<u4").view("<u8")


class _HashedSeed(ISpawnableSeedSequence):
    """A seed sequence whose state for PCG64 is known. NumPy's own serves for all else."""

    def __init__(self, entropy: tuple[int, int], state: NDArray[np.uint64]) -> None:
        self.entropy, self._state = entropy, state

    @functools.cached_property
    def _whole(self) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.entropy)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return self._state if (n_words, dtype) == (_POOL, np.uint64) else self._whole.generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> Any:
        return self._whole.spawn(n_children)


def generators(salt: int, seeds: Sequence[int]) -> list[np.random.Generator]:
    if len(seeds) < _FEWEST_HASHED_TOGETHER:
        return [np.random.default_rng((salt, seed)) for seed in seeds]
    # NumPy's annotations leave out the interface that its generators take.
    hashed: Any = map(_HashedSeed, [(salt, seed) for seed in seeds], _states(salt, seeds))
    return list(map(np.random.Generator, map(np.random.PCG64, hashed)))
