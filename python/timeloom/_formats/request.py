"""What the readers share: the request, and the choice among a file's arrays."""

from __future__ import annotations

import fnmatch
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

# PIECE_BYTES of a file are in memory at a time.
PIECE_BYTES = 16 << 20
_SHOWN_ARRAYS = 30
_LONGEST_FIELD = 1000


class Refusal(Exception):
    """A fault of the file or of the flags, in words for the user."""


@dataclass
class Request:
    path: Path
    scratch: BinaryIO
    arrays: list[str]
    time: str
    keep_partial: bool
    notes: list[str] = field(default_factory=list)
    is_partial: bool = False

    def choose(self, shapes: Mapping[str, object]) -> dict[str, str]:
        """Return the arrays that --arrays names, each with its new name or else its own."""
        chosen: dict[str, str] = {}
        for flag in self.arrays:
            for part in [flag] if flag in shapes else flag.split(","):
                new, _, pattern = ("", "", part) if part in shapes else part.strip().rpartition("=")
                pattern = pattern.lstrip("/")
                matches = [pattern] if pattern in shapes else fnmatch.filter(shapes, pattern)
                matches = matches or fnmatch.filter(shapes, f"*/{pattern}")
                if not matches:
                    raise Refusal(f"--arrays: no array is named {pattern}; it holds {describe(shapes)}")
                chosen |= {name: new or name.rpartition("/")[2] for name in matches}
        return chosen


def describe(shapes: Mapping[str, object]) -> str:
    return listed([f"{name} {shape}" for name, shape in shapes.items()], _SHOWN_ARRAYS)


def listed(items: list[str], most: int) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def ambiguous(shapes: Mapping[str, object]) -> Refusal:
    return Refusal(
        f"it holds several arrays: {describe(shapes)}; name those to read with --arrays, or arrays= in Python"
    )


def plain(value: Any) -> bool | int | float | str | None:
    """Return one number or a short text as JSON holds it, and None for anything else."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1:
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return value if 0 < len(value) <= _LONGEST_FIELD else None
    return value if isinstance(value, int | float) and math.isfinite(value) else None
