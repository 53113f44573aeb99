"""The Ray Data source behind `timeloom.ray.read_examples`."""

from __future__ import annotations

import functools
import itertools
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from ray.data import Datasource, ReadTask
from ray.data.block import BlockAccessor, BlockMetadata

from .examples import Examples

_BLOCK_BYTES = 16 << 20
_MOST_ROWS_AT_A_TIME = 256
_SAMPLED_ROWS = 8

# A worker keeps the latest examples open for its next task, since opening may take a pass over the data.
_latest: dict[uuid.UUID, Examples] = {}


class ExamplesDatasource(Datasource):  # type: ignore[misc]
    """Examples travel to the tasks as a location and a recipe, and are opened there."""

    def __init__(self, examples: Examples) -> None:
        super().__init__()
        self._examples, self._count, self._identity = examples, examples._length, uuid.uuid4()
        sample = list(examples._read(range(0, self._count, self._count // _SAMPLED_ROWS + 1)))
        self._row_bytes = sum(map(_size, sample)) // max(1, len(sample)) + 1

    def estimate_inmemory_data_size(self) -> int:
        return self._count * self._row_bytes

    def get_read_tasks(self, parallelism: int, per_task_row_limit: int | None = None, **_: object) -> list[Any]:
        shares = max(1, min(parallelism, self._count))
        at_a_time = max(1, min(_BLOCK_BYTES // self._row_bytes, _MOST_ROWS_AT_A_TIME))
        tasks = []
        for start, stop in itertools.pairwise(self._count * share // shares for share in range(shares + 1)):
            rows = None if self._examples._is_filtered() else stop - start
            metadata = BlockMetadata(num_rows=rows, size_bytes=(stop - start) * self._row_bytes, exec_stats=None)
            read = functools.partial(_blocks, self._identity, self._examples, range(start, stop), at_a_time)
            read.__name__ = "read_examples"  # type: ignore[attr-defined]
            tasks.append(ReadTask(read, metadata, per_task_row_limit=per_task_row_limit))
        return tasks


def _size(example: Any) -> int:
    if not isinstance(example, Mapping):
        raise TypeError(f"a row of a Ray dataset is a dictionary, and a function gave a {type(example).__name__}")
    return sum(value.nbytes if isinstance(value, np.ndarray) else len(str(value)) for value in example.values())


def _blocks(identity: uuid.UUID, examples: Examples, rows: range, at_a_time: int) -> Iterator[Any]:
    if identity not in _latest:
        _latest.clear()
    examples = _latest.setdefault(identity, examples)
    for start in range(0, len(rows), at_a_time):
        if found := list(examples._read(rows[start : start + at_a_time])):
            keys = dict.fromkeys(key for example in found for key in example)
            yield BlockAccessor.batch_to_block({key: [example.get(key) for example in found] for key in keys})
