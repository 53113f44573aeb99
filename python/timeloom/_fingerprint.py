"""Descriptions of Python's sources and functions, by which a checkpoint notices that they have changed.

They must be the same in every process, so they rest on neither addresses, hash() nor pickles.
"""

from __future__ import annotations

import dataclasses
import datetime
import functools
import hashlib
import os
import types
from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from .transforms import Operation

_SAMPLED_ROWS = 16
_DEEPEST = 12


def digest(values: Iterable[Any]) -> str:
    hasher = hashlib.sha256()
    for value in values:
        _absorb(hasher.update, value, 0)
    return hasher.hexdigest()[:16]


def _absorb(update: Callable[[Any], None], value: Any, depth: int) -> None:
    if value is None or isinstance(value, str | bytes | range | os.PathLike | datetime.date | Number):
        update(repr(value.item() if isinstance(value, np.generic) else value).encode() + b",")
    elif depth > _DEEPEST:
        return
    elif isinstance(value, list | tuple):
        update(b"[%d" % len(value))
        for member in value:
            _absorb(update, member, depth + 1)
    elif isinstance(value, Mapping | set | frozenset):
        members = value.items() if isinstance(value, Mapping) else value
        for member in sorted(members, key=lambda member: digest(member[:1] if type(member) is tuple else [member])):
            _absorb(update, member, depth + 1)
    elif isinstance(value, np.ndarray):
        update(f"{value.dtype.str}{value.shape}".encode())
        if value.dtype.hasobject:
            _absorb(update, value.tolist(), depth + 1)
        else:
            update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        _absorb(update, [getattr(value, field.name) for field in dataclasses.fields(value)], depth + 1)
    elif hasattr(type(value), "__array__"):
        _absorb(update, np.asarray(value.detach().cpu() if hasattr(value, "detach") else value), depth + 1)
    else:
        update(type(value).__qualname__.encode())


def of_source(source: Any) -> str:
    """Hash all of a source that lies in memory, and some rows of any other, unless it has a `fingerprint` method."""
    if callable(getattr(source, "fingerprint", None)):
        return str(source.fingerprint())
    if isinstance(source, list | tuple | range | np.ndarray) and not isinstance(source, np.memmap):
        return digest([source])
    last = len(source) - 1
    rows = sorted({last * i // (_SAMPLED_ROWS - 1) for i in range(_SAMPLED_ROWS)}) if last >= 0 else []
    try:
        first, second = (digest(source[row] for row in rows) for _ in range(2))
    except Exception:  # a damaged row must not prevent a checkpoint of the rows before it
        return "unreadable"
    return first if first == second else "random"


def name_of(value: Any) -> str:
    """Describe an operation or function. Editing a named function keeps its checkpoints; editing a lambda does not."""
    if isinstance(value, Operation) and type(value).__module__.startswith("timeloom."):
        return f"{type(value).__name__}({', '.join(map(name_of, vars(value).values()))})"
    if isinstance(value, functools.partial):
        return name_of(value.func) + name_of([*value.args, value.keywords])
    if isinstance(value, types.FunctionType) and value.__name__ == "<lambda>":
        code = value.__code__
        return f"lambda {digest([code.co_code, code.co_consts, code.co_names])[:8]}"
    if isinstance(value, Mapping):
        return name_of(list(value.items()))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(name_of, value))}]"
    if value is None or isinstance(value, str | Number):
        return str(value)
    return str(getattr(value, "__name__", type(value).__name__))
