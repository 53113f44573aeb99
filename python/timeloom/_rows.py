"""The short way for functions on examples: take a batch apart, call them on its rows, and stack the results.

It gives what Go would if it sent each example and collated what came back. Whatever is unusual is left to that way.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._stages import Context, Step, run_steps
from ._wire import NUMERIC_DTYPES

ROW_MASK = "row_mask"
_PYTHON_SCALARS = {int: np.dtype(np.int64), float: np.dtype(np.float64), bool: np.dtype(bool)}


class Unusual(Exception):
    """The batch or the results need Go's way."""


def columns_of(batch: dict[str, Any]) -> dict[str, list[Any]]:
    """Return, by key, what each example of a batch holds when it is read alone."""
    columns = {}
    for key, column in batch.items():
        is_plain = type(column) is np.ndarray and column.ndim == 1 and column.dtype != np.float32
        columns[key] = column.tolist() if is_plain else list(column)
    for key, lengths in columns.items():
        values = batch.get(key.removesuffix("length") + "values") if key.endswith("length") else None
        if values is not None and (len(set(lengths)) > 1 or lengths[0] not in values.shape[1:]):
            raise Unusual  # an example may have been padded to the longest
    return columns


def rows_of(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row)) for row in zip(*columns.values())]  # noqa: B905 (checking takes longer)


@dataclass
class Shortcut:
    steps: list[Step]
    collate: Callable[[list[Any]], Any] | None

    def __call__(self, batch: dict[str, Any], indices: Sequence[int], seeds: Sequence[int]) -> Any:
        row_mask = batch.pop(ROW_MASK, None)
        if row_mask is not None and (self.collate or not row_mask.all()):
            raise Unusual
        columns = columns_of(batch)
        contexts = map(Context, indices, seeds)
        results = [run_steps(self.steps, row, at) for row, at in zip(rows_of(columns), contexts, strict=True)]
        if self.collate:
            return self.collate(results)
        stacked = _stack(results, batch, columns)
        if row_mask is None:
            return stacked
        if type(stacked) is not dict or ROW_MASK in stacked:
            raise Unusual
        return dict(sorted((stacked | {ROW_MASK: row_mask}).items()))


def _stack(rows: Sequence[Any], batch: dict[str, Any], given: dict[str, list[Any]]) -> Any:
    """Stack rows. Where they hold what they were given under a key, the batch's own array serves."""
    first, kind = rows[0], type(rows[0])
    if len(set(map(type, rows))) > 1:
        raise Unusual
    if kind is dict and len(set(map(len, rows))) == 1 and all(type(key) is str for key in first):
        stacked = {}
        for key in sorted(first):
            try:
                column = list(map(operator.itemgetter(key), rows))
            except KeyError:
                raise Unusual from None
            if key in given and all(map(operator.is_, column, given[key])):
                stacked[key] = batch[key]
            elif key in given and type(given[key][0]) is list:
                raise Unusual
            else:
                stacked[key] = _stack(column, {}, {})
        return stacked
    if kind in (tuple, list) and len(set(map(len, rows))) == 1:
        return [_stack(column, {}, {}) for column in zip(*rows, strict=True)]
    if kind is str:
        return list(rows)
    if kind in _PYTHON_SCALARS and (kind is not int or -(1 << 63) <= min(rows) <= max(rows) < 1 << 63):
        return np.array(rows, _PYTHON_SCALARS[kind])
    if kind is np.ndarray or isinstance(first, np.generic):
        forms = set(map(operator.attrgetter("dtype", "shape"), rows))
        if len(forms) == 1 and first.dtype in NUMERIC_DTYPES:
            return np.array(rows)
    raise Unusual
