"""Figures of a record and of an example. This module needs matplotlib, and is imported on first use."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._report import abridge
from .errors import NotFoundError, ValidationError
from .model import Record
from .signals import Signal
from .spans import Annotation

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ImportError as error:
    raise ImportError("plot() needs matplotlib; install it, or timeloom with its extra [plot]") from error

_COLUMNS = 2000
_MAX_LANES = 32
_MAX_EVENT_ROWS = 24
_MAX_COMPONENTS = 64
_ELEMENTS_PER_READ = 1 << 21
_UNITS = ((172_800e6, 86_400e6, "d"), (7_200e6, 3_600e6, "h"), (300e6, 60e6, "min"), (0, 1e6, "s"))

# The start and the length of each event, by name and value.
_Events = Mapping[tuple[str, str], Sequence[tuple[float, float]]]


@dataclass
class _Trace:
    """The least and the greatest value in each column, by lane. Both are NaN where a column has none."""

    places: NDArray[np.int64]
    least: NDArray[np.float64]
    greatest: NDArray[np.float64]


def _plain(text: object, most: int = 24) -> str:
    """Keep matplotlib from reading a dataset's text as mathematics."""
    text = str(text)
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def _record_name(number: object, key: str | None) -> str:
    """Leave out a key that only repeats the ID, as a generated one does."""
    name = key if key and key.lstrip("0") != str(number) else number
    return "Record" if name is None else f"Record {name}"


def _figure(heights: Sequence[float], *title: str) -> tuple[Figure, list[Axes]]:
    figure = pyplot.figure(figsize=(11, 0.9 + sum(heights)), layout="constrained")
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    figure.suptitle("\n".join(_plain(line, 100) for line in title if line))
    rows = [figure.add_subplot(grid[row]) for row in range(len(heights))]
    for axes in rows:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
    return figure, rows


def _join(rows: Sequence[Axes], label: str, limits: tuple[float, float]) -> None:
    for axes in rows[:-1]:
        axes.sharex(rows[-1])
        axes.tick_params(labelbottom=False)
    rows[-1].set(xlabel=label, xlim=limits)


def _lane_height(lanes: int) -> float:
    return min(max(7 / lanes, 0.7), 2.2)


def _events_height(events: _Events) -> list[float]:
    return [0.15 + 0.17 * len(events)] if events else []


def _name_lane(axes: Axes, name: str, unit: str | None = None) -> None:
    lines = [_plain(text) for text in (name, unit) if text and text != "dimensionless"]
    axes.set_ylabel("\n".join(lines), rotation=0, ha="right", va="center", fontsize=9)


def _name_levels(axes: Axes, categories: Sequence[str]) -> None:
    if 0 < len(categories) <= 12:
        axes.set_yticks(range(len(categories)), [_plain(category) for category in categories])


def _first_lanes(lanes: list[Any]) -> list[Any]:
    if len(lanes) > _MAX_LANES:
        warnings.warn(f"the first {_MAX_LANES} of {len(lanes)} channels are drawn; choose with channels=", stacklevel=4)
    return lanes[:_MAX_LANES]


def _check_channels(channels: str | Sequence[str] | None, known: Sequence[str]) -> list[str]:
    chosen = list(known) if channels is None else [channels] if isinstance(channels, str) else list(channels)
    if unknown := [name for name in chosen if name not in known]:
        raise NotFoundError(f"there is no channel {unknown[0]!r}, only {abridge(known)}")
    if not chosen:
        raise ValidationError("there is no channel to draw")
    return chosen


def _reduce(places: NDArray[np.int64], values: NDArray[np.float64], width: int, longest: float) -> _Trace:
    """Join the steps that share a column. An interval that is longer than a column and than `longest` is a gap."""
    starts = np.flatnonzero(np.diff(places // width, prepend=-1))
    least, greatest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    after = np.flatnonzero(places[starts[1:]] - places[starts[1:] - 1] > max(longest, width)) + 1
    return _Trace(
        np.insert(places[starts], after, places[starts[after] - 1] + 1),
        np.insert(least, after, np.nan, axis=0),
        np.insert(greatest, after, np.nan, axis=0),
    )


def _draw(axes: Axes, trace: _Trace, lane: int | None, unit: float, is_stepped: bool = False, **look: Any) -> None:
    """Draw one lane, or with None the range of all."""
    least = np.fmin.reduce(trace.least, axis=1) if lane is None else trace.least[:, lane]
    greatest = np.fmax.reduce(trace.greatest, axis=1) if lane is None else trace.greatest[:, lane]
    places, values = np.repeat(trace.places / unit, 2), np.column_stack([least, greatest]).ravel()
    is_drawn = np.pad(~np.isnan(least), 1)
    is_lone = np.repeat(is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:], 2)
    style = "steps-post" if is_stepped else "default"
    axes.plot(places, values, linewidth=0.8, drawstyle=style, marker=".", markersize=3, markevery=list(is_lone), **look)


def _shade(axes: Axes, spans: Sequence[tuple[float, float]], color: str, alpha: float) -> None:
    """Tint stretches, each a start and a length, from top to bottom."""
    if spans:
        limits = axes.get_ylim()
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=color, alpha=alpha, linewidth=0)
        axes.set_ylim(limits)


def _runs(places: NDArray[Any], is_in: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """Return the start and the length of each run. There is one more place than flags, which ends the last."""
    edges = places[np.flatnonzero(np.diff(is_in, prepend=False, append=False))]
    return list(zip(edges[::2], edges[1::2] - edges[::2], strict=True))


def _places(signal: Signal, start: int, end: int) -> NDArray[np.int64]:
    return np.arange(start, end) if signal.axis.kind == "ordinal" else signal.times(start, end)


def _first_step_from(signal: Signal, place: float) -> int:
    low, high = 0, len(signal)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if _places(signal, middle, middle + 1)[0] < place else (low, middle)
    return low


def _categories(signal: Signal) -> list[str]:
    return ["false", "true"] if signal.spec.dtype == "bool" else signal.spec.categories


def _numbers(signal: Signal, start: int, end: int) -> NDArray[np.float64]:
    """Return a row for each step, with NaN for what is missing. An enum gives its category's index, and text 0."""
    steps = signal.to_numpy(start, end)
    values = np.asarray(steps)
    if signal.spec.dtype in ("enum", "str"):
        codes = {category: code for code, category in enumerate(signal.spec.categories)}
        values = np.array([codes.get(text, 0) for text in values.flat]).reshape(values.shape)
    numbers = values.astype(np.float64)
    numbers[np.ma.getmaskarray(steps) | np.isinf(numbers)] = np.nan
    return numbers.reshape(end - start, -1)


def _trace(signal: Signal, low: int, high: int) -> _Trace:
    """Read the places from low to high in pieces, with a step more on either side."""
    start, end = max(_first_step_from(signal, low) - 1, 0), min(_first_step_from(signal, high) + 1, len(signal))
    longest = math.inf
    if signal.axis.kind == "irregular" and not signal.axis.calendar_step:
        intervals = np.diff(signal.times(0, min(len(signal), 1 << 16)))
        longest = 1.5 * float(np.median(intervals[intervals > 0])) if intervals.any() else math.inf
    elements = math.prod(signal.spec.value_shape)
    pieces, steps = [], max(_ELEMENTS_PER_READ // elements, 1)
    for first in range(start, max(end - 1, start + 1), steps):
        last = min(first + steps + 1, end)  # Pieces share a step, so that a gap between them is seen.
        values = _numbers(signal, first, last)
        piece = _reduce(_places(signal, first, last), values, -(-(high - low) // _COLUMNS), longest)
        if elements > _MAX_COMPONENTS:
            piece.least = np.fmin.reduce(piece.least, axis=1, keepdims=True)
            piece.greatest = np.fmax.reduce(piece.greatest, axis=1, keepdims=True)
        pieces.append(piece)
    return _Trace(*(np.concatenate([vars(piece)[name] for piece in pieces]) for name in vars(pieces[0])))


def _named_signals(record: Record) -> dict[str, Signal]:
    """Name signals as recipes do: two that are called x become x#1 and x#2."""
    total, seen = Counter(signal.name for signal in record.signals), Counter[str]()
    named = {}
    for signal in record.signals:
        seen[signal.name] += 1
        named[signal.name if total[signal.name] == 1 else f"{signal.name}#{seen[signal.name]}"] = signal
    return named


def _lanes_of(name: str, signal: Signal) -> list[tuple[str, Signal, int | None]]:
    elements = math.prod(signal.spec.value_shape)
    if 1 < elements <= _MAX_COMPONENTS and signal.spec.dtype != "str":
        return [(f"{name}[{component}]", signal, component) for component in range(elements)]
    return [(name if elements == 1 else f"{name} (range)", signal, None)]


def _annotations(record: Record) -> Iterator[Annotation]:
    yield from record.annotations
    for source in (source for root in record.sources for source in root.walk()):
        yield from source.annotations
        yield from (annotation for signal in source.signals for annotation in signal.annotations)


def _event_rows(record: Record, low: int, high: int) -> _Events:
    """Return the start and length of the events in view, by name and value, or by name if that gives too many rows."""
    by_value: dict[tuple[str, str], list[tuple[int, int]]] = {}
    by_name: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for event in _annotations(record):
        if (span := event.span) and span.start < high and (span.end or span.start + 1) > low:
            stretch = span.start, (span.end or span.start) - span.start
            by_value.setdefault((event.name, "" if event.value is None else str(event.value)), []).append(stretch)
            by_name.setdefault((event.name, ""), []).append(stretch)
    return dict(sorted((by_value if len(by_value) <= _MAX_EVENT_ROWS else by_name).items())[:_MAX_EVENT_ROWS])


def _draw_events(rows: _Events, banded: str | None, top: Axes, lanes: list[Axes], unit: float) -> None:
    """Draw a row for each name and value, and tint the lanes with the events of one name."""
    for row, ((name, _), events) in enumerate(rows.items()):
        spans = [(start / unit, length / unit) for start, length in events]
        top.broken_barh(spans, (row - 0.35, 0.7), color=f"C{row}", linewidth=0.8)
        for axes in lanes if name == banded else ():
            _shade(axes, spans, f"C{row}", 0.13)
    top.set_yticks(
        range(len(rows)), [f"{_plain(name, 16)}: {_plain(value)}" if value else _plain(name) for name, value in rows]
    )
    top.set_ylim(len(rows) - 0.4, -0.6)


def _limits(signals: list[Signal], given: tuple[float, float] | None, name: str, unit: float) -> tuple[int, int]:
    if given is None:
        low = min(int(_places(signal, 0, 1)[0]) for signal in signals)
        return low, max(low + 1, *(int(_places(signal, len(signal) - 1, len(signal))[0]) for signal in signals))
    if not -math.inf < given[0] < given[1] < math.inf:
        raise ValidationError(f"{name} must be a start and a later end, not {given}")
    return math.floor(given[0] * unit), math.ceil(given[1] * unit)


def plot_record(
    record: Record,
    channels: str | Sequence[str] | None,
    seconds: tuple[float, float] | None,
    steps: tuple[int, int] | None,
) -> Figure:
    named = _named_signals(record)
    lanes = _first_lanes(
        [lane for name in _check_channels(channels, [*named]) for lane in _lanes_of(name, named[name])]
    )
    timed = [lane for lane in lanes if lane[1].axis.kind != "ordinal"]
    ordinal = [lane for lane in lanes if lane[1].axis.kind == "ordinal"]
    if (seconds and not timed) or (steps and not ordinal):
        raise ValidationError("seconds= is for signals with times, and steps= for signals without")
    window = _limits([lane[1] for lane in timed], seconds, "seconds", 1e6) if timed else (0, 0)
    ordinal_window = _limits([lane[1] for lane in ordinal], steps, "steps", 1) if ordinal else (0, 0)
    events = _event_rows(record, *window) if timed else {}
    heights = _events_height(events) + [_lane_height(len(lanes))] * len(lanes)
    figure, rows = _figure(heights, _record_name(record.id, record.key))
    timed_rows = rows[: len(rows) - len(ordinal)]
    if timed:
        _, unit, name = next(entry for entry in _UNITS if window[1] - window[0] >= entry[0])
        _draw_lanes(timed, timed_rows[bool(events) :], window, unit)
        if events:
            intervals = Counter(name for (name, _), spans in events.items() for _, length in spans if length)
            banded = next((name for name, count in intervals.items() if count > 1), None)
            _draw_events(events, banded, rows[0], timed_rows[1:], unit)
        since = f" since {record.start_time}" if record.start_time else ""
        _join(timed_rows, f"time ({name}){since}", (window[0] / unit, window[1] / unit))
    if ordinal:
        _draw_lanes(ordinal, rows[len(timed_rows) :], ordinal_window, 1)
        _join(rows[len(timed_rows) :], "step", ordinal_window)
    return figure


def _draw_lanes(
    lanes: list[tuple[str, Signal, int | None]], rows: list[Axes], window: tuple[int, int], unit: float
) -> None:
    traced = None
    for axes, (name, signal, component) in zip(rows, lanes, strict=True):
        if signal is not traced:
            traced, trace = signal, _trace(signal, *window)
        _name_lane(axes, name, signal.spec.unit)
        is_missing = np.isnan(trace.least[:, component or 0])
        if signal.spec.dtype == "str":
            axes.vlines(trace.places[~is_missing] / unit, 0, 1, linewidth=0.8)
            axes.set_yticks([])
            continue
        categories = _categories(signal)
        _draw(axes, trace, component, unit, is_stepped=bool(categories))
        _name_levels(axes, categories)
        _shade(axes, _runs(np.append(trace.places, max(trace.places[-1], window[1])) / unit, is_missing), "C3", 0.12)


@dataclass
class _Row:
    """A channel, a calendar feature or a label of an example: its context, and then its future."""

    about: Mapping[str, Any]
    values: NDArray[np.float64]
    mask: NDArray[np.bool_]
    context: int
    raw: NDArray[np.float32]

    @property
    def has_classes(self) -> bool:
        return bool(self.about["role"] == "label" and self.about["categories"])


def _piece(example: Any, index: Sequence[int], piece: Mapping[str, Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return the values and the mask of a row's context or future."""

    def cells(key: str) -> NDArray[Any]:
        array = np.asarray(example[key])
        if array.ndim != len(index):
            raise ValueError(key)
        return array[tuple(slice(None) if at < 0 else at for at in index)]

    values = cells(piece["key"]).astype(np.float64)
    mask = cells(piece["mask"]) != 0 if piece["mask"] else np.not_equal(values, piece["absent"])
    if values.shape != mask.shape:
        raise ValueError(piece["mask"])
    if piece["per"] == 1:
        return values, mask
    cell = np.minimum((np.arange(piece["steps"]) + piece["lead"]) // piece["per"], len(values) - 1)
    return values[cell], mask[cell]


def _rows(example: Any, panel: Mapping[str, Any], raws: Iterator[NDArray[np.float32]]) -> Iterator[_Row]:
    """Pass over what the user's functions removed or reshaped, unless it is a target."""
    for about, raw in zip(panel["rows"] or (), raws, strict=False):
        try:
            values, masks = zip(*(_piece(example, about["index"], piece) for piece in about["pieces"]), strict=True)
        except (LookupError, TypeError, ValueError):
            if about["role"] == "target":
                raise ValidationError(
                    "plot needs the values and mask that the recipe makes, and an attached function changed their form"
                ) from None
        else:
            yield _Row(about, np.concatenate(values), np.concatenate(masks), len(values[0]), raw)


def _is_in_place(panel: Mapping[str, Any], row: _Row) -> bool:
    """Say whether a row's steps are still where the recipe put them."""
    return bool(row.context == panel["context"])


def _example_events(inspection: Mapping[str, Any], panel: Mapping[str, Any], rows: Sequence[_Row]) -> _Events:
    events: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for row in rows:
        edges = np.arange(len(row.values) + 1) - 0.5
        for code, name in enumerate(row.about["categories"] if row.has_classes else ()):
            if len(events) < _MAX_EVENT_ROWS and (runs := _runs(edges, row.mask & (row.values == code))):
                events[row.about["name"], name] = runs
    if rows and _is_in_place(panel, rows[0]):
        if span := panel["event"]:
            event = inspection["event"]
            events[event["name"], event["value"]] = [(span["from"], span["to"] - span["from"])]
        if panel["origins"]:
            events["origins", ""] = [(origin - 0.5, 0) for origin in panel["origins"]]
    return events


def _draw_steps(axes: Axes, values: NDArray[Any], is_stepped: bool = False, **look: Any) -> None:
    if len(values):
        column = np.where(np.isinf(values), np.nan, values)[:, None].astype(np.float64)
        trace = _reduce(np.arange(len(values)), column, -(-len(values) // _COLUMNS), math.inf)
        _draw(axes, trace, 0, 1, is_stepped, **look)


def _draw_panel(panel: Mapping[str, Any], lanes: list[_Row], events: _Events, rows: list[Axes], owner: str) -> None:
    context, steps = lanes[0].context, lanes[0].context + panel["horizon"]
    has_roles = len({about["role"] for about in panel["rows"] if about["role"] != "label"}) > 1
    has_raw = False
    for axes, lane in zip(rows[bool(events) :], lanes, strict=True):
        about, categories = lane.about, lane.about["categories"] or ()
        role = about["role"] if has_roles or about["role"] not in ("target", about["name"]) else None
        _name_lane(axes, about["name"], role)
        _draw_steps(
            axes,
            np.where(lane.mask, lane.values, np.nan) if about["role"] == "label" else lane.values,
            bool(categories),
        )
        _name_levels(axes, categories)
        if len(lane.raw) and _is_in_place(panel, lane):
            has_raw = True
            _draw_steps(axes, lane.raw - about["raw_shift"], color="0.7", zorder=1.5)
            if about["raw_shift"]:
                axes.set_title(f"raw moved by {-about['raw_shift']:.3g}", loc="right", fontsize=8, color="0.4", pad=2)
        _shade(axes, _runs(np.arange(len(lane.mask) + 1) - 0.5, ~lane.mask), "C3", 0.15)
        _shade(axes, [(context - 0.5, panel["horizon"])] if panel["horizon"] else [], "C2", 0.12)
        if panel["event"] and _is_in_place(panel, lane):
            axes.axvline(panel["event"]["from"], color="0.3", linewidth=0.8, linestyle="--")
    if events:
        _draw_events(events, next(iter(events))[0], rows[0], rows[1:], 1)
    notes = [
        owner,
        panel["group"],
        panel["rate"] != "ordinal" and panel["rate"],
        has_raw and "grey: raw",
        not all(lane.mask.all() for lane in lanes) and "red: mask is false",
        panel["horizon"] and "green: future",
    ]
    note = ", ".join(str(note) for note in notes if note)
    _join(rows, _plain(f"step ({note})" if note else "step", 120), (-0.5, max(steps, 1) - 0.5))


def _example_title(inspection: Mapping[str, Any], index: int) -> tuple[str, str]:
    label = inspection["label"]
    title = [
        _record_name(inspection["record_id"], inspection["record_key"]),
        inspection["split"],
        f"example {index}",
        None if label is None else f"label {label or 'none'}",
    ]
    statics = [(static, panel) for panel in inspection["panels"] for static in panel["statics"] or ()]
    has_others = len({panel["record_id"] for _, panel in statics}) > 1
    facts = (
        static["name"] + f" of {panel['record_key'] or panel['record_id']}" * has_others + f" = {static['value']}"
        for static, panel in statics
    )
    return ", ".join(filter(None, title)), ", ".join(facts)


def plot_example(
    example: Any,
    inspection: Mapping[str, Any],
    raws: Sequence[NDArray[np.float32]],
    index: int,
    channels: str | Sequence[str] | None,
) -> Figure:
    """Draw an example, which may have been through the user's functions. The rest describes the recipe's."""
    panels, remaining = inspection["panels"], iter(raws)
    rows = [list(_rows(example, panel, remaining)) for panel in panels]
    lanes = [(number, row) for number, own in enumerate(rows) for row in own if not row.has_classes]
    chosen = set(_check_channels(channels, list(dict.fromkeys(row.about["name"] for _, row in lanes))))
    lanes = _first_lanes([(number, row) for number, row in lanes if row.about["name"] in chosen])
    drawn = [
        (panel, own, _example_events(inspection, panel, rows[number]))
        for number, panel in enumerate(panels)
        if (own := [row for owner, row in lanes if owner == number])
    ]
    heights = [_events_height(events) + [_lane_height(len(lanes))] * len(own) for _, own, events in drawn]
    figure, axes = _figure([height for own in heights for height in own], *_example_title(inspection, index))
    has_others = len({panel["record_id"] for panel in panels}) > 1
    for (panel, own, events), used in zip(drawn, map(len, heights), strict=True):
        owner = _record_name(panel["record_id"], panel["record_key"]) if has_others else ""
        _draw_panel(panel, own, events, axes[:used], owner)
        axes = axes[used:]
    return figure
