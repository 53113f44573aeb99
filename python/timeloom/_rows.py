"""The short way for functions on examples: take a batch apart, call them on its rows, and stack the results.

It gives what Go would if it sent each example and collated what came back. Whatever is unusual is left to that way.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._generators import generators
from ._stages import ApplyWithGenerator, Context, Step, run_steps
from ._wire import NUMERIC_DTYPES

ROW_MASK = "row_mask"
_LARGE_BYTES = 8 << 10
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
        steps = [_with_generators(step, seeds) for step in self.steps]
        results = (run_steps(steps, *row) for row in zip(rows_of(columns), map(Context, indices, seeds), strict=True))
        if self.collate:
            return self.collate(list(results))
        stacked = _stack(_copy_large(results, len(seeds), batch, columns), batch, columns)
        if row_mask is None:
            return stacked
        if type(stacked) is not dict or ROW_MASK in stacked:
            raise Unusual
        return dict(sorted((stacked | {ROW_MASK: row_mask}).items()))


def _with_generators(step: Step, seeds: Sequence[int]) -> Step:
    if not isinstance(step, ApplyWithGenerator):
        return step
    function, made = step.function, iter(generators(step.salt, seeds))
    return lambda example, _: function(example, next(made))


def _copy_large(results: Iterator[Any], count: int, batch: dict[str, Any], given: dict[str, list[Any]]) -> list[Any]:
    """Copy each large new array into the batch as soon as it is made, while it is in the processor's cache."""
    first = next(results)
    members = first.items() if type(first) is dict else ()
    large = [
        key
        for key, value in members
        if type(value) is np.ndarray and value.nbytes >= _LARGE_BYTES and value.dtype in NUMERIC_DTYPES
        if key not in given or value is not given[key][0]
    ]
    if not large:
        return [first, *results]
    for key in large:
        batch[key] = np.empty((count, *first[key].shape), first[key].dtype)
        given[key] = list(batch[key])
    rows = []
    for i, result in enumerate(itertools.chain([first], results)):
        if type(result) is not dict:
            raise Unusual
        rows.append(dict(result))
        for key in large:
            value, target = result.get(key), given[key][i]
            if type(value) is not np.ndarray or value.shape != target.shape or value.dtype != target.dtype:
                raise Unusual
            target[...] = value
            rows[i][key] = target
    return rows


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
