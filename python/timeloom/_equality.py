"""Equality of the model's objects."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np


class EqualByField:
    """Compares a dataclass field for field, loading what is lazy. NaN equals NaN, and arrays compare as wholes."""

    def __eq__(self: Any, other: object) -> bool:
        names = (field.name for field in dataclasses.fields(self) if field.compare)
        if type(other) is not type(self):
            return NotImplemented
        return self is other or all(_same(getattr(self, name), getattr(other, name)) for name in names)


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        is_null = np.ma.getmaskarray(a)
        if not np.array_equal(is_null, np.ma.getmaskarray(b)):
            return False
        a, b = np.asarray(a)[~is_null], np.asarray(b)[~is_null]
        return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(member, b[key]) for key, member in a.items())
    return bool(a == b) or isinstance(a, float) and isinstance(b, float) and a != a and b != b
