"""Finds the objects of other libraries that are calling us.

Trainers tell a dataset little, such as which epoch it is or who else reads it. The call stack does tell.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any


def frames() -> Iterator[FrameType]:
    """Yield the frames of the call stack, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def method_frame(modules: str | tuple[str, ...], *classes: str) -> FrameType | None:
    """Return the innermost call of a method of one of the classes, in a module whose name ends as given."""
    for frame in frames():
        is_function = module_of(frame).endswith(modules) and frame.f_code.co_name != "<listcomp>"
        if is_function and type(frame.f_locals.get("self")).__name__ in classes:
            return frame
    return None


def instance(modules: str | tuple[str, ...], *classes: str) -> Any:
    """Return the object whose method `method_frame` finds, or None."""
    frame = method_frame(modules, *classes)
    return frame.f_locals["self"] if frame else None
