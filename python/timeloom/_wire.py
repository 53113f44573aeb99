"""Values of any type as JSON with attachments. internal/bridge/value.go and rows.go describe the forms."""

from __future__ import annotations

import itertools
import pickle
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._channel import Bytes

NUMERIC_DTYPES = {
    np.dtype(name): name
    for name in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()  # noqa: SIM905
}
_DTYPES_BY_NAME = {name: dtype for dtype, name in NUMERIC_DTYPES.items()}

# The label of a sealed value says how it was pickled, or else is the number of a held object.
_PICKLE, _PICKLED_ARRAY, _FIRST_HELD = 0, 1, 2
_SMALLEST_SEPARATE_BUFFER = 1 << 14
_LARGEST_STACKED = 1 << 15


def is_masked_array(value: object) -> bool:
    return type(value) is not np.ndarray and isinstance(value, np.ndarray) and np.ma.isMaskedArray(value)


def size_of(value: object, depth: int = 0) -> int:
    """Estimate the memory of a record, for the prefetch budget."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) and value and depth < 4:
        sample = value[:32]
        return sum(size_of(member, depth + 1) for member in sample) * len(value) // len(sample)
    size = len(value) if isinstance(value, str | bytes) else getattr(value, "nbytes", 0)
    return 64 + (size if isinstance(size, int) else 0)


class Held:
    """Objects that stay in this process while Go carries their numbers. Each is taken back once."""

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}
        self._numbers = itertools.count(_FIRST_HELD)

    def hold(self, value: object, size: int) -> dict[str, Any]:
        number = next(self._numbers)
        self.objects[number] = value
        return {"s": [size, number]}


class Encoder:
    """Collects the attachments of one message."""

    def __init__(self) -> None:
        self.attachments: list[Bytes] = []

    def attach(self, data: Any) -> int:
        self.attachments.append(np.frombuffer(data, np.uint8))
        return len(self.attachments) - 1

    def value(self, value: Any, *, strict: bool = False) -> Any:
        """Encode a value that Go may look into. Other objects are pickled or, if strict, refused."""
        if value is None or type(value) in (str, bool, int):
            return value
        if isinstance(value, np.ndarray | np.generic) and not strict:
            return self.sealed(value, _PICKLED_ARRAY) if is_masked_array(value) else self.array(np.asarray(value))
        if isinstance(value, float):
            return {"f": repr(float(value))}
        if isinstance(value, list | tuple):
            return [self.value(member, strict=strict) for member in value]
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {"m": {key: self.value(member, strict=strict) for key, member in value.items()}}
        if isinstance(value, str | int):
            return value
        if strict:
            plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            if type(plain) is type(value):
                raise TypeError(f"expected text, numbers, lists, or mappings keyed by text, not {type(value).__name__}")
            return self.value(plain, strict=True)
        return self.array(np.asarray(value)) if hasattr(value, "__array__") else self.sealed(value)

    def array(self, array: np.ndarray[Any, Any]) -> dict[str, Any]:
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        if array.dtype.kind in "UT":
            return {"a": ["str", array.shape, array.ravel().tolist()]}
        name = NUMERIC_DTYPES.get(array.dtype)
        if name is None:
            return self.sealed(array, _PICKLED_ARRAY)
        return {"a": [name, array.shape, self.attach(array.ravel())]}

    def sealed(self, value: object, label: int = _PICKLE) -> dict[str, Any]:
        """Encode a value that Go only carries."""
        buffers: list[memoryview] = []

        def is_in_band(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _SMALLEST_SEPARATE_BUFFER:
                return True
            buffers.append(buffer.raw())
            return False

        parts = [memoryview(pickle.dumps(value, 5, buffer_callback=is_in_band)), *buffers]
        return {"s": [sum(part.nbytes for part in parts), label, *map(self.attach, parts)]}

    def rows(self, values: Sequence[Any]) -> dict[str, Any]:
        """Encode a list of values, by column if they are mappings with the same keys."""
        keys = values[0].keys() if len(values) > 1 and type(values[0]) is dict else None
        if keys and all(type(key) is str for key in keys) and all(type(v) is dict and v.keys() == keys for v in values):
            return {"count": len(values), "columns": {key: self._column([v[key] for v in values]) for key in keys}}
        return {"count": len(values), "list": self.value(values)}

    def _column(self, column: list[Any]) -> Any:
        first = column[0]
        kind = type(first)
        if (
            isinstance(first, np.ndarray | np.generic)
            and first.nbytes <= _LARGEST_STACKED
            and not is_masked_array(first)
        ):
            dtype, shape = first.dtype, first.shape
            if dtype in NUMERIC_DTYPES and all(
                type(v) is kind and v.dtype == dtype and v.shape == shape for v in column
            ):
                return self.array(np.array(column, dtype))
        return self.value(column)


class Decoder:
    """Reads the values of one message. Text arrays become lists, unless `text_arrays` is set."""

    def __init__(self, attachments: list[Bytes], held: Held | None = None, *, text_arrays: bool = False) -> None:
        self.attachments = attachments
        self._held = held or Held()
        self._text_arrays = text_arrays

    def value(self, value: Any) -> Any:
        if type(value) is list:
            return [self.value(member) if type(member) in (list, dict) else member for member in value]
        if type(value) is not dict:
            return value
        ((tag, content),) = value.items()
        if tag == "a":
            return self._array(*content)
        if tag == "m":
            return {key: self.value(member) for key, member in content.items()}
        if tag == "f":
            return float(content)
        if tag == "g":
            return self.chunk(content)
        _, label, *parts = content
        if label >= _FIRST_HELD:
            return self._held.objects.pop(label)
        return pickle.loads(self.attachments[parts[0]].data, buffers=[self.attachments[i] for i in parts[1:]])

    def batch(self, value: Any) -> Any:
        """Like `value`, but stack the arrays that Go could only gather, such as those of float16."""
        if type(value) is dict and "m" in value:
            return {
                key: self._array(*member["a"]) if type(member) is dict and "a" in member else self.batch(member)
                for key, member in value["m"].items()
            }
        if type(value) is not list:
            return self.value(value)
        if value and all(type(member) is dict and member.get("s", (0, 0))[1] == _PICKLED_ARRAY for member in value):
            arrays = self.value(value)
            return np.ma.stack(arrays) if any(map(is_masked_array, arrays)) else np.stack(arrays)
        return [self.batch(member) for member in value]

    def _array(self, name: str, shape: list[int], content: Any) -> Any:
        if name == "str":
            if len(shape) == 1 and not self._text_arrays:
                return content
            texts = np.array(content, str if self._text_arrays else object).reshape(shape)
            return texts if self._text_arrays else texts.tolist()
        if content is None:
            array = np.empty(shape, bool)
            array.fill(True)
        else:
            array = np.ndarray(shape, _DTYPES_BY_NAME[name], self.attachments[content])
        return array if shape else array[()]

    def chunk(self, chunk: dict[str, Any]) -> list[tuple[Any, int, int]]:
        """Return each record with its index and seed."""
        columns = chunk["rows"].get("columns")
        if columns is None:
            values = self.value(chunk["rows"]["list"])
        else:
            keys = list(columns)
            values = [dict(zip(keys, row, strict=True)) for row in zip(*map(self.value, columns.values()), strict=True)]
        return list(zip(values, chunk["indices"], chunk["seeds"], strict=True))
