"""Values that stay in storage until they are asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

import numpy as np

from ._engine import Engine, Handle, Reopening
from ._wire import Decoder

if TYPE_CHECKING:
    from .dataset import Dataset

T = TypeVar("T")


class StepsDecoder(Decoder):
    """Also reads a signal's values, which are masked if some steps are null."""

    def value(self, value: Any) -> Any:
        if type(value) is not dict or "v" not in value:
            return super().value(value)
        encoded, validity = value["v"]
        name, shape, content = encoded["a"]
        # NumPy's own string type drops trailing NULs, and gives every string the room of the longest.
        steps = np.array(content, object).reshape(shape) if name == "str" else super().value(encoded)
        if validity is None:
            return steps
        is_null = ~super().value(validity)
        steps[is_null] = {"f": np.nan, "O": None}.get(steps.dtype.kind, 0)
        return np.ma.masked_array(steps, np.broadcast_to(is_null.reshape(-1, *[1] * (steps.ndim - 1)), shape).copy())


@dataclass(eq=False)
class Owner:
    """A record, a task or the dataset, whose lazy values Go holds. It pickles as the release and an ID."""

    dataset: Dataset
    kind: str
    id: int
    lazies: Reopening

    def handle(self) -> Handle:
        def read_again(engine: Engine) -> Handle:
            if self.kind == "Dataset":
                graph, _ = self.dataset._call("annotations")
            else:
                graph, _ = self.dataset._call("get", kind=self.kind, ids=[self.id])
            return Handle(engine, graph.get("lazies", 0))

        return self.lazies.get(read_again)


@dataclass(eq=False)
class Lazy:
    owner: Owner
    name: str
    length: int

    def __len__(self) -> int:
        return self.length

    def read(self, start: int = 0, end: int | None = None) -> Any:
        handle = self.owner.handle()
        span = {"start": start, "end": self.length if end is None else end}
        result, decoder = handle.engine.call("load", {"lazies": handle.number, "name": self.name, **span})
        return StepsDecoder(decoder.attachments).value(result)


class Loaded(Generic[T]):
    """A dataclass field that may hold a `Lazy`, and gives its content. With `keep`, it reads that only once."""

    def __init__(self, *, keep: bool = False) -> None:
        self._keep = keep

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type) -> None: ...
    @overload
    def __get__(self, instance: object, owner: type) -> T: ...
    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None:
            return None  # the field's default
        value = vars(instance)[self._name]
        if isinstance(value, Lazy):
            value = value.read()
            if self._keep:
                vars(instance)[self._name] = value
        return value

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)[self._name] = value
