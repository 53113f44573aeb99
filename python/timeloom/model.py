"""Records, and what describes a whole dataset."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ._equality import EqualByField
from ._report import abridge, html_table
from .errors import NotFoundError, ValidationError
from .signals import Signal, Spec
from .spans import Annotation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .dataset import Dataset
    from .tasks import Task

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
_MICROSECOND = datetime.timedelta(microseconds=1)


@dataclass(kw_only=True)
class Clock:
    """The origin of a record's offsets, in Unix microseconds if known. A zoneless one is counted as if it were UTC."""

    id: int | None = None
    start: int | None = None
    zoneless: bool = False
    zone: str = ""
    """Where the record was made, for its local days: a name such as "Europe/Berlin", or an offset such as "+02:00"."""

    @classmethod
    def at(cls, start: datetime.datetime) -> Clock:
        """Return a clock that starts at a time, which is zoneless if that is naive."""
        if not isinstance(start, datetime.datetime):
            raise TypeError(f"a start must be a datetime, not {type(start).__name__}")
        zoneless = start.utcoffset() is None
        aware = start.replace(tzinfo=datetime.timezone.utc) if zoneless else start
        return cls(start=(aware - _EPOCH) // _MICROSECOND, zoneless=zoneless)


class Window(NamedTuple):
    """The half-open range of offsets [start, end)."""

    start: int = 0
    end: int = 0


@dataclass(eq=False)
class Source(EqualByField):
    """A device, or another grouping of signals."""

    name: str
    signals: list[Signal] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    _: KW_ONLY
    id: int | None = None
    key: str | None = None
    annotations: list[Annotation] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    def walk(self) -> Iterator[Source]:
        """Yield this source and all below it, depth first."""
        yield self
        for source in self.sources:
            yield from source.walk()


@dataclass(eq=False)
class Record(EqualByField):
    """One recording: the unit that is split, shuffled and pointed at by tasks."""

    sources: list[Source] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    _: KW_ONLY
    id: int | None = None
    key: str | None = None
    clock: Clock | None = None
    time_span: Window | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    dataset: Dataset | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for signal in self.signals:
            signal.record = signal.record or self

    @classmethod
    def of(cls, /, *signals: Signal, start: datetime.datetime | None = None, **fields: Any) -> Record:
        """Return a record with one source that holds the signals, and a field for each other keyword."""
        annotations = [Annotation(name, value) for name, value in fields.items() if value is not None]
        return cls([Source("signals", list(signals))], annotations, clock=None if start is None else Clock.at(start))

    @property
    def signals(self) -> list[Signal]:
        """All signals, in the producer's order."""
        return [signal for root in self.sources for source in root.walk() for signal in source.signals]

    def signal(self, name: str) -> Signal:
        """Return the first signal with this name."""
        for signal in self.signals:
            if signal.name == name:
                return signal
        raise NotFoundError(f"record {self.id} has no signal {name!r}, only {abridge(s.name for s in self.signals)}")

    @property
    def fields(self) -> dict[str, Any]:
        """The value of the first annotation of each name that has no span."""
        found: dict[str, Any] = {}
        for annotation in self.annotations:
            if annotation.span is None and annotation.name not in found:
                found[annotation.name] = annotation.value
        return found

    @property
    def start_time(self) -> datetime.datetime | None:
        """The time of offset zero: in UTC, naive if the clock is zoneless, and None if unknown."""
        if self.clock is None or self.clock.start is None:
            return None
        time = _EPOCH + self.clock.start * _MICROSECOND
        return time.replace(tzinfo=None) if self.clock.zoneless else time

    @property
    def task_ids(self) -> list[int]:
        """The IDs of the tasks that take this record in. Each use is a query."""
        return self.dataset._task_ids([self]) if self.dataset else []

    def plot(
        self,
        channels: str | Sequence[str] | None = None,
        *,
        seconds: tuple[float, float] | None = None,
        steps: tuple[int, int] | None = None,
    ) -> Figure:
        """Draw channels and events with matplotlib. `seconds` limits signals with times, and `steps` those without."""
        from .plotting import plot_record

        return plot_record(self, channels, seconds, steps)

    def __repr__(self) -> str:
        return f"<Record {self.id} {self.key!r}: {abridge(signal.name for signal in self.signals)}>"

    def _repr_html_(self) -> str:
        rows = [(signal.name, signal._summary()) for signal in self.signals]
        return html_table(
            f"Record {self.id}", [("key", self.key), ("start", self.start_time), *self.fields.items(), *rows]
        )


@dataclass(kw_only=True)
class Card:
    """What a release is, and who may use it. `parents` holds, by alias, the releases that objects came from."""

    dataset_id: str = ""
    dataset_version: str = "0.0.0"
    parents: dict[str, str] = field(default_factory=dict)
    source_revision: str | None = None
    name: str = ""
    description: str = ""
    license: str = ""
    domains: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    source_url: str | None = None
    license_url: str | None = None
    citation: str | None = None
    access: str = "open"
    access_url: str | None = None


@dataclass(kw_only=True)
class AnnotationDescriptor:
    """What all annotations with one name have in common."""

    key: str = ""
    annotation_type: str = "static"
    value_type: str | None = None
    unit: str | None = None
    description: str | None = None


@dataclass(kw_only=True)
class Schema:
    """The kinds of things that a release holds."""

    specs: list[Spec] = field(default_factory=list)
    annotations: list[AnnotationDescriptor] = field(default_factory=list)
    task_types: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class Import:
    """Says that an object of this release is a copy of one in a parent."""

    alias: str
    kind: str
    parent_id: int
    id: int


@dataclass(kw_only=True, repr=False)
class Contents:
    """A whole release as objects."""

    card: Card
    parent_cards: dict[str, Card] = field(default_factory=dict)
    lineage: list[Card] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    # The highest ID that a "Record", a "Signal" and a "Task" ever had, so that a new version reuses none.
    last_ids: dict[str, int] = field(default_factory=dict)

    @property
    def samples(self) -> list[Record]:
        """The first generation's name for `records`."""
        return self.records

    def __repr__(self) -> str:
        return f"<Contents of {self.card.dataset_id}: {len(self.records):,} records, {len(self.tasks):,} tasks>"


@dataclass(frozen=True)
class LoadPlan:
    """What a read loads at once ("eager") and what on demand ("lazy"). `text` covers prompts, targets and fields."""

    signal_values: str = "lazy"
    time_offsets: str = "lazy"
    text: str = "lazy"

    def __post_init__(self) -> None:
        if not set(vars(self).values()) <= {"lazy", "eager"}:
            raise ValidationError(f'each part of a load plan is "lazy" or "eager", unlike in {self}')


ALL_LAZY = LoadPlan()
ALL_EAGER = LoadPlan("eager", "eager", "eager")
