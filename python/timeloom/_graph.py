"""The model's objects to and from graphs. internal/bridge/graph.go describes the form."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from . import model, signals, spans, tasks
from ._channel import Bytes
from ._engine import Engine, Handle, Reopening
from ._lazy import Lazy, Owner, StepsDecoder
from ._wire import Encoder
from .errors import ValidationError
from .model import Record, Window
from .signals import Axis, Signal
from .spans import Annotation, Span
from .tasks import Task

if TYPE_CHECKING:
    from .dataset import Dataset

_TASK_CLASSES = {kind.type: kind for kind in Task.__subclasses__()}
_CLASSES: dict[str, Any] = {
    name: kind
    for module in (model, signals, spans, tasks)
    for name, kind in vars(module).items()
    if dataclasses.is_dataclass(kind)
}
_MAKERS: dict[str, Callable[..., Any]] = _CLASSES | {
    "Window": Window,
    "Period": lambda num, den: Fraction(num, den),
    "Target": lambda **one: one.popitem()[1],
    "Annotation": lambda name="", **fields: Annotation(name, **fields),
}
# Links from an object back to what holds it, which Go's objects lack.
_BACK_LINKS = ("record", "dataset")


def _parts_of(record: Record) -> Iterator[Any]:
    holders: list[Any] = [record, *(source for root in record.sources for source in root.walk()), *record.signals]
    for holder in holders:
        yield holder
        yield from holder.annotations


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """A new graph holds no garbage, and searching it again and again would take longer than building it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class GraphDecoder(StepsDecoder):
    """Builds the objects of one graph. Those of the records in `reuse` take the place of new ones."""

    def __init__(
        self, dataset: Dataset, engine: Engine, attachments: list[Bytes], reuse: Iterable[Record] = ()
    ) -> None:
        super().__init__(attachments)
        self._dataset, self._engine = dataset, engine
        self._known = {(type(part).__name__, part.id): part for record in reuse for part in _parts_of(record)}
        self._objects: list[Any] = []
        self._owners: dict[tuple[str, int], Owner] = {}
        self._lazies: Handle | None = None

    def graph(self, graph: dict[str, Any]) -> Any:
        if "lazies" in graph:
            self._lazies = Handle(self._engine, graph["lazies"])
        with _without_collection():
            for line in io.BytesIO(self.attachments[graph["nodes"]].data):
                for kind, fields in json.loads(b"[%b]" % line):
                    self._objects.append(self._node(kind, fields))
            return self.value(graph["root"])

    def _node(self, kind: str, fields: dict[str, Any]) -> Any:
        if self._known and (known := self._known.get((kind, fields.get("id", 0)))) is not None:
            return known
        for name, value in fields.items():
            if type(value) is list or type(value) is dict:
                fields[name] = self.value(value)
        make: Any = _TASK_CLASSES[fields.pop("type")] if kind == "Task" else _MAKERS[kind]
        made = make(**fields)
        if kind == "Record":
            made.dataset = self._dataset
        return made

    def value(self, value: Any) -> Any:
        if type(value) is list:
            return [member if type(member) is str else self.value(member) for member in value]
        if type(value) is dict:
            if "r" in value:
                return self._objects[value["r"]]
            if "l" in value:
                kind, number, name, length = value["l"]
                if (kind, number) not in self._owners:
                    self._owners[kind, number] = Owner(self._dataset, kind, number, Reopening(self._lazies))
                return Lazy(self._owners[kind, number], name, length)
        return super().value(value)


class GraphEncoder(Encoder):
    """Encodes objects for writing. What a task only refers to goes as its ID."""

    def __init__(self) -> None:
        super().__init__()
        self._nodes: list[dict[str, Any]] = []
        self._objects: dict[int, Any] = {}  # by node, those that may be given an ID
        self._numbers: dict[int, int] = {}  # by id(object)

    def graph(self, root: Any) -> dict[str, Any]:
        encoded = self._encode(root)
        return {"nodes": self._nodes, "root": encoded}

    def assign(self, assigned: dict[str, dict[str, Any]]) -> None:
        """Copy the IDs and keys that a writer gave to the objects."""
        for number, fields in assigned.items():
            for name, value in fields.items() if int(number) in self._objects else ():
                setattr(self._objects[int(number)], name, value or None)

    def _node(self, kind: str, fields: dict[str, Any]) -> dict[str, int]:
        self._nodes.append({"type": kind, "fields": fields})
        return {"r": len(self._nodes) - 1}

    def _encode(self, value: Any) -> Any:
        if isinstance(value, Window):
            return self._node("Window", value._asdict())
        if isinstance(value, Fraction):
            return self._node("Period", {"num": value.numerator, "den": value.denominator})
        if isinstance(value, list | tuple):
            return [self._encode(member) for member in value]
        if not dataclasses.is_dataclass(value) or isinstance(value, type):
            return self.value(value, strict=True)
        if id(value) not in self._numbers:
            kind = next((base.__name__ for base in reversed(type(value).__mro__) if base.__name__ in _CLASSES), "")
            names = (f.name for f in dataclasses.fields(value) if f.name not in _BACK_LINKS)
            fields = {name: self._field(value, name) for name in names}
            if isinstance(value, Task):
                fields["type"] = value.type
            number = self._node(kind or type(value).__name__, fields)["r"]
            self._numbers[id(value)], self._objects[number] = number, value
        return {"r": self._numbers[id(value)]}

    def _field(self, holder: Any, name: str) -> Any:
        value = getattr(holder, name)
        if value is None or isinstance(value, list | dict) and not value and name not in ("targets", "value"):
            return None
        if isinstance(holder, Signal) and name == "values":
            return self._steps(holder, value)
        if isinstance(holder, Annotation) and name == "value":
            _check_annotation_value(holder.name, value)
        if isinstance(holder, Axis) and name == "offsets":
            return self.array(np.asarray(value))
        if isinstance(holder, Task) and name == "targets":
            if not isinstance(value, list | tuple):
                raise TypeError(f"a task's targets must be a list, not {type(value).__name__}")
            return [self._target(target) for target in value]
        if isinstance(holder, Task) and name in _REFERENCES:
            return [self._reference(member) for member in value]
        if name == "parent_cards":
            return {"m": {alias: self._encode(card) for alias, card in value.items()}}
        return self._encode(Window(*value) if name == "time_span" else value)

    def _reference(self, value: Any) -> Any:
        if not isinstance(value, Record | Signal | Task | Annotation):
            raise TypeError(f"a task refers to records, signals, tasks and annotations, not {type(value).__name__}")
        fields = {"id": value.id}
        if isinstance(value, Annotation):  # whether it is text decides the task's modalities
            fields["value"] = self.value(value.value, strict=True)
        return self._node("Task" if isinstance(value, Task) else type(value).__name__, fields)

    def _target(self, target: Any) -> Any:
        if isinstance(target, Record | Signal):
            return self._node("Target", {"record" if isinstance(target, Record) else "signal": self._reference(target)})
        return self._node("Target", {"span" if isinstance(target, Span) else "value": self._encode(target)})

    def _steps(self, signal: Signal, values: Any) -> Any:
        steps, masked = np.asarray(values), np.ma.getmaskarray(values)
        is_text = signal.spec.dtype in ("str", "enum")
        if is_text and steps.dtype.kind in "OT":
            masked = masked | np.vectorize(_is_absent, [bool])(steps.astype(object))
        within = tuple(range(1, steps.ndim))
        is_null = masked.any(axis=within)
        if (is_null != masked.all(axis=within)).any() and steps.size:
            raise ValidationError(f"signal {signal.name!r}: a step must be masked whole or not at all")
        if is_text:
            texts = np.where(masked, "", steps.astype(object)).ravel().tolist()
            if not all(isinstance(text, str) for text in texts):
                other = next(text for text in texts if not isinstance(text, str))
                raise TypeError(
                    f"signal {signal.name!r} is stored as text, but holds {other!r}; "
                    "give numbers as an array of their dtype, masked where they are missing"
                )
            encoded = {"a": ["str", steps.shape, texts]}
        else:
            encoded = self.array(_cast(signal, steps, masked))
        return {"v": [encoded, self.array(np.asarray(~is_null)) if is_null.any() else None]}


_REFERENCES = ("inputs", "input_annotations", "target_annotations", "parents", "candidates")


def _is_absent(text: object) -> bool:
    """Tell None, and the NaN and NA with which pandas marks missing text."""
    return text is None or type(text).__name__ == "NAType" or (isinstance(text, float) and math.isnan(text))


def _check_annotation_value(name: str, value: Any) -> None:
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(plain, list | tuple) and not all(isinstance(item, str) for item in plain):
        raise ValidationError(f"annotation {name!r}: a list may only hold text; put other lists in its metadata")
    if isinstance(plain, int) and not -(1 << 63) <= plain < 1 << 63:
        raise ValidationError(f"annotation {name!r}: {plain} does not fit 64 bits; store it as text")


def _cast(signal: Signal, steps: Any, masked: Any) -> Any:
    """Convert values to their spec's dtype. Floats may be rounded, but no value may become another number."""
    if steps.dtype.kind not in "biuf":
        raise TypeError(f"signal {signal.name!r} needs real numbers or booleans, and has values of {steps.dtype}")
    with np.errstate(all="ignore"):
        cast = steps.astype(signal.spec.dtype, copy=False)
    if cast is not steps:
        is_kept = (
            np.isfinite(cast) == np.isfinite(steps) if steps.dtype.kind == cast.dtype.kind == "f" else cast == steps
        )
        if not (is_kept | masked).all():
            raise ValidationError(
                f"signal {signal.name!r}: {cast.dtype} cannot hold {steps[~(is_kept | masked)][0]}; use float64"
            )
    return cast
