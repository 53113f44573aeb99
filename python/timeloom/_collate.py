"""The default collation of Python records, which may hold any of NumPy's dtypes."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .errors import ValidationError

_SCALARS = (bool, int, float, complex, str, bytes, np.generic)


def _structure(value: Any) -> object:
    if isinstance(value, Mapping):
        return value.keys()
    if isinstance(value, list | tuple):
        return type(value), len(value)
    return type(value) if dataclasses.is_dataclass(value) else None


def stack(rows: Sequence[Any], path: str = "record") -> Any:
    """Stack matching leaves on a new first axis, keeping the nesting and sorting the keys of mappings."""
    first = rows[0]
    structure = _structure(first)
    is_one_type = len(set(map(type, rows))) == 1
    if is_one_type and type(first) is dict:
        is_alike = all(row.keys() == structure for row in rows)
    else:
        is_alike = is_one_type and structure is None or all(_structure(row) == structure for row in rows)
    if not is_alike:
        raise ValidationError(f"cannot stack rows that differ in structure at {path}; give a collate_fn")
    if structure is None:
        return _stack_leaves(rows, path)
    if isinstance(first, Mapping):
        keys = sorted(first, key=lambda key: (type(key).__name__, key))
        return {key: stack([row[key] for row in rows], f"{path}[{key!r}]") for key in keys}
    if isinstance(first, list | tuple):
        members = [stack(column, f"{path}[{i}]") for i, column in enumerate(zip(*rows, strict=True))]
        return type(first)(*members) if hasattr(first, "_fields") else type(first)(members)
    batch = copy.copy(first)
    for field in dataclasses.fields(first):
        object.__setattr__(batch, field.name, stack([getattr(row, field.name) for row in rows], f"{path}.{field.name}"))
    return batch


def _stack_leaves(leaves: Sequence[Any], path: str) -> np.ndarray[Any, Any]:
    kinds = set(map(type, leaves))
    if not all(issubclass(kind, _SCALARS) or hasattr(kind, "__array__") for kind in kinds):
        return np.fromiter(leaves, object, len(leaves))
    try:
        if all(kind is np.ndarray or issubclass(kind, _SCALARS) for kind in kinds):
            return np.array(leaves)
        if any(map(np.ma.isMaskedArray, leaves)):
            return np.ma.stack(leaves)
        return np.array([np.asarray(leaf) for leaf in leaves])
    except ValueError:
        shapes = sorted({np.shape(leaf) for leaf in leaves})
        raise ValidationError(f"cannot stack shapes {shapes} at {path}; pad them or give a collate_fn") from None
