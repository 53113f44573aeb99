"""The operations of a `DataLoader`. Each can also be used alone, and none changes its input."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from . import _checks
from ._collate import stack
from .errors import ValidationError


def as_mapping(record: Any, who: str) -> Mapping[Any, Any]:
    """Return a record that is a mapping, or raise the `TypeError` of the operation named."""
    if not isinstance(record, Mapping):
        raise TypeError(f"{who} needs a record that is a mapping, not {type(record).__name__}")
    return record


class Operation:
    """A step of a pipeline."""

    def __repr__(self) -> str:
        def show(value: object) -> str:
            return getattr(value, "__name__", None) or repr(value)

        return f"{type(self).__name__}({', '.join(f'{name}={show(value)}' for name, value in vars(self).items())})"


class MapTransform(Operation):
    """An operation that is a function of one record. Subclass it and define `map`."""

    def map(self, record: Any) -> Any:
        """Return the output for one record."""
        raise NotImplementedError

    def __call__(self, record: Any) -> Any:
        return self.map(record)


def is_grain(operation: object, *names: str) -> bool:
    """Tell whether an object is one of the named transforms of Grain, which need not be installed."""
    return any(base.__module__.startswith("grain.") and base.__name__ in names for base in type(operation).__mro__)


def is_map(operation: object) -> bool:
    """Tell whether an object is a map transform, ours or Grain's."""
    return isinstance(operation, MapTransform) or is_grain(operation, "Map", "MapTransform")


class Map(MapTransform):
    """Emit `function(record)`."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = _checks.function("function", function)

    def map(self, record: Any) -> Any:
        return self.function(record)


class Compose(MapTransform):
    """One map that applies plain functions and map transforms, ours or Grain's, from first to last."""

    def __init__(self, *functions: Any) -> None:
        for function in functions:
            if not is_map(function) and (isinstance(function, Operation) or not callable(function)):
                raise TypeError(f"Compose takes functions of one record and map transforms, not {function!r}")
        self.functions = tuple(function if is_map(function) else Map(function) for function in functions)

    def map(self, record: Any) -> Any:
        for function in self.functions:
            record = function.map(record)
        return record


class MapFields(MapTransform):
    """Emit a shallow copy of a mapping, with each listed field replaced by its function's result."""

    def __init__(self, functions: Mapping[Any, Callable[[Any], Any]]) -> None:
        if not isinstance(functions, Mapping):
            raise TypeError(f"functions must map fields to functions, and not be {type(functions).__name__}")
        self.functions = {key: _checks.function(f"the function for {key!r}", f) for key, f in functions.items()}

    def map(self, record: Any) -> dict[Any, Any]:
        result = dict(as_mapping(record, "MapFields"))
        for key, function in self.functions.items():
            result[key] = function(result[key])
        return result


class ApplyTemplate(MapTransform):
    """Emit a shallow copy of a mapping, with a rendered template under `return_key`.

    Strings in the template follow `str.format_map`. Its mappings, lists and tuples are rebuilt for each record, and
    other values pass through shared. `format_fn` runs once on the whole result.
    """

    def __init__(
        self, template: Any, format_fn: Callable[[Any], Any] | None = None, return_key: str = "template"
    ) -> None:
        self.template = template
        self.format_fn = None if format_fn is None else _checks.function("format_fn", format_fn)
        self.return_key = _checks.key("return_key", return_key)

    def map(self, record: Any) -> dict[Any, Any]:
        rendered = _render(self.template, as_mapping(record, "ApplyTemplate"))
        return {**record, self.return_key: rendered if self.format_fn is None else self.format_fn(rendered)}


def _render(template: Any, fields: Mapping[Any, Any]) -> Any:
    if isinstance(template, str):
        return template.format_map(fields)
    if isinstance(template, Mapping):
        return {key: _render(member, fields) for key, member in template.items()}
    if isinstance(template, list | tuple):
        members = [_render(member, fields) for member in template]
        return members if isinstance(template, list) else tuple(members)
    return template


class RandomMap(Operation):
    """Emit `function(record, generator)`. The NumPy generator is keyed by seed, position and operation."""

    def __init__(self, function: Callable[[Any, np.random.Generator], Any]) -> None:
        self.function = _checks.function("function", function)

    def random_map(self, record: Any, rng: np.random.Generator) -> Any:
        """Return the output for one record, drawing from `rng`."""
        return self.function(record, rng)

    __call__ = random_map


class IndexMap(Operation):
    """Emit `function(index, record)`. The index counts positions of the stream: over all ranks, but within a shard."""

    def __init__(self, function: Callable[[int, Any], Any]) -> None:
        self.function = _checks.function("function", function)

    def map_with_index(self, index: int, record: Any) -> Any:
        """Return the output for one record."""
        return self.function(index, record)

    __call__ = map_with_index


class Filter(Operation):
    """Pass on the records for which `function` is true."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self.function = _checks.function("function", function)

    def filter(self, record: Any) -> bool:
        """Return the verdict on one record."""
        return bool(self.function(record))

    __call__ = filter


class FlatMap(Operation):
    """Emit the items of `function(record)`. More than `max_fan_out` is an error, raised before any is emitted."""

    def __init__(self, function: Callable[[Any], Iterable[Any]], max_fan_out: int) -> None:
        self.function = _checks.function("function", function)
        self.max_fan_out = _checks.size("max_fan_out", max_fan_out)

    def flat_map(self, record: Any) -> tuple[Any, ...]:
        """Return the outputs for one record."""
        result = self.function(record)
        if isinstance(result, str | bytes | Mapping):
            raise TypeError(f"FlatMap's function must give records, not one {type(result).__name__}")
        outputs = tuple(itertools.islice(result, self.max_fan_out + 1))
        if len(outputs) > self.max_fan_out:
            raise ValidationError(f"a record gave more than max_fan_out={self.max_fan_out} outputs")
        return outputs

    __call__ = flat_map


class Batch(Operation):
    """Group consecutive records and emit `collate_fn(rows)`.

    The default stacks matching leaves on a new first axis and never pads. `collate_fn=list` keeps the rows.
    """

    def __init__(
        self, batch_size: int, drop_remainder: bool = False, collate_fn: Callable[[list[Any]], Any] | None = None
    ) -> None:
        self.batch_size = _checks.size("batch_size", batch_size)
        self.drop_remainder = _checks.flag("drop_remainder", drop_remainder)
        self.collate_fn = stack if collate_fn is None else _checks.function("collate_fn", collate_fn)

    def collate(self, rows: list[Any]) -> Any:
        """Return the batch for one group of rows."""
        return self.collate_fn(rows)

    def __call__(self, records: Iterable[Any]) -> Iterator[Any]:
        """Batch any iterable lazily, without a loader."""
        return map(self.collate, _groups(records, self.batch_size, self.drop_remainder))


class BatchMap(Operation):
    """Call `function` on up to `batch_size` rows at a time, and emit its results one by one.

    It gives a result for each row, or a mapping of such columns, which becomes a mapping for each row.
    """

    def __init__(self, function: Callable[[list[Any]], Any], batch_size: int, drop_remainder: bool = False) -> None:
        self.function = _checks.function("function", function)
        self.batch_size = _checks.size("batch_size", batch_size)
        self.drop_remainder = _checks.flag("drop_remainder", drop_remainder)

    def map_rows(self, rows: list[Any]) -> list[Any]:
        """Return the outputs for one group of rows."""
        count = len(rows)
        result = self.function(rows)
        if not isinstance(result, Mapping):
            return _one_for_each_row(result, count, "the result")
        columns = {}
        for key, column in result.items():
            if not isinstance(column, Sized) or getattr(column, "ndim", 1) == 0:
                raise ValidationError(f"BatchMap: column {key!r} has no length")
            columns[key] = _one_for_each_row(column, count, f"column {key!r}")
        return [{key: column[i] for key, column in columns.items()} for i in range(count)]

    def __call__(self, records: Iterable[Any]) -> Iterator[Any]:
        """Map any iterable lazily, without a loader."""
        for rows in _groups(records, self.batch_size, self.drop_remainder):
            yield from self.map_rows(rows)


def _groups(records: Iterable[Any], size: int, drop_remainder: bool) -> Iterator[list[Any]]:
    records = iter(records)
    while (rows := list(itertools.islice(records, size))) and (len(rows) == size or not drop_remainder):
        yield rows


def _one_for_each_row(values: Any, count: int, what: str) -> list[Any]:
    if isinstance(values, str | bytes):
        raise TypeError(f"BatchMap: {what} must have a member for each row, and not be {type(values).__name__}")
    members = list(itertools.islice(values, count + 1))
    if len(members) != count:
        found = len(members) if len(members) < count else "more"
        raise ValidationError(f"BatchMap: {what} must have {count} members, one for each row, and has {found}")
    return members
