"""Spans, and the annotations that may have one."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from ._equality import EqualByField
from ._lazy import Loaded


@dataclass
class Span:
    """A point or a half-open interval, about the signals with the given IDs or else about all.

    The kinds "time_point" and "time_interval" count microseconds from the record's zero. "step_point" and
    "step_interval" count the steps of one signal on an ordinal axis. A point has no `end`.
    """

    kind: str
    start: int = 0
    end: int | None = None
    signal_ids: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.end is None and self.kind.endswith("interval"):
            self.end = 0  # Go leaves out what is zero

    @classmethod
    def time(cls, start: int, end: int | None = None) -> Span:
        """Return an interval of time, or a point if there is no end."""
        return cls("time_point" if end is None else "time_interval", start, end)


@dataclass(eq=False)
class Annotation(EqualByField):
    """One statement about its owner: a field if it has no span, and an event if it has.

    The value is text, a number, a boolean or a list of texts. An event without one is a marker.
    """

    name: str
    value: Loaded[str | int | float | bool | list[str] | None] = Loaded()
    span: Span | None = None
    _: KW_ONLY
    id: int | None = None
    key: str | None = None
    content_key: str | None = field(default=None, repr=False)
    unit: str | None = None
    description: str | None = field(default=None, repr=False)
    content_metadata: dict[str, Any] = field(default_factory=dict, repr=False)
    provenance: str | None = field(default=None, repr=False)
    confidence: float | None = field(default=None, repr=False)
    metadata: dict[str, Any] = field(default_factory=dict, repr=False)
