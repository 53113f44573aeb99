"""A mix in which some parts are Python sequences."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex

from . import _engine, _fingerprint
from ._pipeline import PerPart
from ._sources import as_source
from .batches import Batchable, Draws
from .errors import ValidationError
from .transforms import Map


@dataclass
class _LookUp:
    sequence: Any

    def __call__(self, stand_in: dict[str, int]) -> Any:
        return self.sequence[stand_in["row"]]


class Mixture(Batchable):
    """Sequences and examples that `batches` or a `DataLoader` interleaves by weight. By index they lie end to end."""

    _is_mix = True

    def __init__(self, parts: Sequence[Any], weights: Sequence[float] | None = None) -> None:
        self.parts = [as_source("each part", part) for part in parts]
        self.weights = [1.0] * len(self.parts) if weights is None else list(weights)
        self._examples = {i: part for i, part in enumerate(self.parts) if _is_examples(part)}
        lengths = [part._length if i in self._examples else len(part) for i, part in enumerate(self.parts)]
        self._starts = [0, *itertools.accumulate(lengths)]
        self._length = self._starts[-1]
        self._needs_weights = weights is None and len(set(lengths)) > 1
        self._may_have_weights = weights is not None and self.weights != lengths
        self._is_held_out = bool(self._examples) and all(part._is_held_out for part in self._examples.values())
        if len(self._examples) > 1:
            handles = [part._handle().number for part in self._examples.values()]
            changed = [bool(part._operations) for part in self._examples.values()]
            _engine.current().call("check_parts", {"parts": handles, "changed": changed})
        self._data: dict[int, str] = {}
        self._attach(PerPart([part._operations if _is_examples(part) else [Map(_LookUp(part))] for part in self.parts]))

    def _locate(self, row: int) -> tuple[int, int]:
        part = bisect.bisect_right(self._starts, row) - 1
        return part, row - self._starts[part]

    def _is_plain(self) -> bool:
        """Tell whether this only joins sequences, whose records then need no key "dataset" when read by index."""
        return not self._examples and len(self._operations) == 1

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice) or not self._is_plain():
            return super().__getitem__(index)
        part, row = self._locate(range(self._length)[index])
        return self.parts[part][row]

    def _read(self, rows: Sequence[int], draws: Draws | None = None) -> Iterator[Any]:
        return map(self.__getitem__, rows) if self._is_plain() else super()._read(rows, draws)

    def _fetch(self, rows: Sequence[int], draws: Draws | None) -> list[Any]:
        records = []
        for i, (part, row) in enumerate(map(self._locate, rows)):
            record = {"row": row}
            if part in self._examples:
                (record,) = self._examples[part]._fetch([row], draws and Draws(draws.seed, [draws.positions[i]]))
            records.append(record | {"dataset": part})
        return records

    def _source(self, identified: bool) -> tuple[_engine.Link, dict[str, Any]]:
        if any(isinstance(part, Batchable) and part._is_mix for part in self.parts):
            raise ValidationError("a mix cannot be part of another; mix all their parts at once")
        handles = {i: part._reader() for i, part in self._examples.items()}
        if len({handle.engine for handle in handles.values()}) > 1:
            handles = {i: part._handle() for i, part in self._examples.items()}
        parts: list[dict[str, Any]] = []
        for i, part in enumerate(self.parts):
            if i in handles:
                parts.append({"examples": handles[i].number})
                continue
            if identified and i not in self._data:
                self._data[i] = _fingerprint.of_source(part)
            parts.append({"sequence": {"parts": [len(part)], "data": self._data[i] if identified else ""}})
        engine = next(iter(handles.values())).engine if handles else _engine.current()
        return engine, {"mixture": {"parts": parts, "weights": self.weights}}

    def __repr__(self) -> str:
        lengths = [end - start for start, end in itertools.pairwise(self._starts)]
        return f"<Mixture of {lengths} rows by {self.weights}>"

    def fingerprint(self) -> str:
        """Identify the parts and the attached functions, for checkpoints."""
        return " ".join([_fingerprint.digest(map(_fingerprint.of_source, self.parts)), *self._pipeline(True).names[1:]])


def _is_examples(part: Any) -> bool:
    return isinstance(part, Batchable) and not part._is_mix
