"""Batches of examples that crossed by column. internal/bridge/alike.go describes the form."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._channel import Bytes
from ._wire import Decoder

ArrayFormat = Callable[[Any], Any]


def unpack(
    groups: list[dict[str, Any]], decoder: Decoder, blocks: dict[int, Bytes], as_format: ArrayFormat | None
) -> collections.deque[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each batch with the place after it."""
    batches: collections.deque[tuple[dict[str, Any], dict[str, Any]]] = collections.deque()
    for group in groups:
        keys = list(group["columns"])
        columns = [_column(column, decoder, blocks, as_format) for column in group["columns"].values()]
        rows = map(dict, map(zip, itertools.repeat(keys), zip(*columns, strict=True)))
        batches.extend(zip(rows, group["after"], strict=True))
    return batches


def _column(column: dict[str, Any], decoder: Decoder, blocks: dict[int, Bytes], as_format: ArrayFormat | None) -> Any:
    if "values" in column:
        values = decoder.value(column["values"])
        return map(as_format, values) if as_format and isinstance(values[0], np.ndarray) else values
    if "stacked" in column:
        arrays = decoder.value(column["stacked"])
    else:
        shape, dtype, offset = tuple(column["shape"]), np.dtype(column["dtype"]), column["offset"]
        arrays = [np.ndarray(shape, dtype, blocks[start], offset) for start in column["blocks"]]
    return map(as_format, arrays) if as_format else arrays
