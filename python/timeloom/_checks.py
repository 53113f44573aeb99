"""Checks of arguments' Python types, which JSON would blur."""

from __future__ import annotations

from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from .errors import ValidationError

T = TypeVar("T")


def is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def size(name: str, value: Any, least: int = 1) -> int:
    if not is_integer(value) or value < least:
        raise ValidationError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def function(name: str, value: T) -> T:
    if not callable(value):
        raise TypeError(f"{name} must be callable, not {type(value).__name__}")
    return value


def key(name: str, value: object) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError(f"{name} must be a string that is not empty, not {value!r}")
    return value


def seed(value: Any, bits: int) -> int:
    if not is_integer(value):
        raise TypeError(f"seed must be an integer, not {value!r}")
    if not 0 <= value < 1 << bits:
        raise ValidationError(f"seed must be from 0 to 2**{bits} - 1, not {value}")
    return int(value)
