"""Batches of examples that crossed by column. internal/bridge/alike.go describes the form."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._channel import Bytes
from ._wire import Decoder

ArrayFormat = Callable[[Any], Any]


def unpack(
    group: dict[str, Any], decoder: Decoder, blocks: dict[int, Bytes], as_format: ArrayFormat | None
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Return each batch with the place after it. A batch that has been handed out is not kept."""
    columns = {key: _column(column, decoder, blocks) for key, column in group["columns"].items()}
    others = [key for key, column in columns.items() if not isinstance(column[0], np.ndarray)]
    keys, rows = list(columns), collections.deque(zip(*columns.values(), strict=True))

    def batch() -> dict[str, Any]:
        # Tensors that are made just before they are used take the memory of those just freed, which is much quicker.
        row = rows.popleft()
        if as_format and others:
            return {key: value if key in others else as_format(value) for key, value in zip(keys, row, strict=True)}
        return dict(zip(keys, map(as_format, row) if as_format else row))  # noqa: B905 (checking takes longer)

    return ((batch(), after) for after in group["after"])


def _column(column: dict[str, Any], decoder: Decoder, blocks: dict[int, Bytes]) -> Any:
    if "blocks" not in column:
        return decoder.value(column.get("values") or column["stacked"])
    shape, dtype, offset = tuple(column["shape"]), np.dtype(column["dtype"]), column["offset"]
    return [np.ndarray(shape, dtype, blocks[start], offset) for start in column["blocks"]]
