"""Options and recipes as JSON, given the paths, times and NumPy values that users put in them."""

from __future__ import annotations

import datetime
import json
import os
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from .errors import ValidationError

_UNITS = {"D": "d", "h": "h", "m": "min", "s": "s", "ms": "ms", "us": "us"}


def _duration(value: Any) -> str:
    duration = value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)
    if np.datetime_data(duration.dtype)[0] not in ("Y", "M", "generic"):
        for unit, name in _UNITS.items():
            if (whole := duration.astype(f"m8[{unit}]")) == duration:
                return f"{whole.astype(np.int64)}{name}"
    raise ValidationError(f"a duration must be a whole number of microseconds, unlike {value!r}")


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return _duration(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, np.datetime64):
        return str(value.astype("M8[us]"))
    if isinstance(value, np.floating):
        return float(str(value))  # float32's nearest value to 0.8 means 0.8
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):  # sorted, so that every process reads the same recipe
        return sorted(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):  # arrays, and the series and indexes of pandas
        array = np.asarray(value)
        return list(array) if array.ndim else array[()]
    raise TypeError(f"an option cannot be of type {type(value).__name__}")


to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain).encode


def plain_recipe(value: Any, in_fill: bool = False) -> Any:
    """Allow what JSON refuses: NumPy's scalars as the keys of nested mappings, and NaN as a value of `fill`."""
    if isinstance(value, Mapping):
        return {
            _plain(k) if isinstance(k, np.generic) else k: plain_recipe(v, in_fill or k == "fill")
            for k, v in value.items()
        }
    if in_fill and isinstance(value, float | np.floating) and np.isnan(value):
        return "nan"
    return list(map(plain_recipe, value)) if isinstance(value, list | tuple) else value
