"""Turns a list of operations into Go's steps and Python's stages."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import transforms
from ._fingerprint import name_of
from ._stages import Apply, ApplyWithGenerator, ApplyWithIndex, ByPart, Collate, Keep, Stage, Step, may_drop
from ._torch import MarkTensors
from .packing import Pack
from .transforms import is_grain


class PerPart(transforms.Operation):
    """The maps and filters that were attached to each part of a mix."""

    def __init__(self, operations: Sequence[Sequence[transforms.Operation]]) -> None:
        self.operations = operations


class Pipeline:
    """Gathers adjacent Python steps into one stage, which ends where Go must see the result."""

    def __init__(self, *, is_one_rank: bool) -> None:
        self.stages: list[Stage] = []
        self.steps: list[dict[str, Any]] = []  # Go's
        self.pending: list[Step] = []
        self.names: list[str] = []  # for checkpoints
        # A rank lets go of other ranks' rows without telling Python.
        self._all_return = is_one_rank
        self._salts = 0

    def add(self, operation: Any) -> None:
        self.names.append(name_of(operation))
        self._add(operation)

    def _add(self, operation: Any) -> None:
        if transforms.is_map(operation):
            self.pending.append(Apply(operation.function if type(operation) is transforms.Map else operation.map))
        elif isinstance(operation, transforms.RandomMap) or is_grain(operation, "RandomMap", "RandomMapTransform"):
            self.pending.append(ApplyWithGenerator(operation.random_map, self._salts))
            self._salts += 1
        elif isinstance(operation, transforms.IndexMap) or is_grain(operation, "MapWithIndex"):
            self.pending.append(ApplyWithIndex(operation.map_with_index))
        elif isinstance(operation, transforms.Filter) or is_grain(operation, "Filter"):
            self.pending.append(Keep(operation.filter))
        elif isinstance(operation, transforms.FlatMap) or is_grain(operation, "FlatMap", "FlatMapTransform"):
            self.pending.append(Apply(transforms.FlatMap(operation.flat_map, operation.max_fan_out)))
            self._fan_out(operation.max_fan_out)
        elif isinstance(operation, transforms.Batch):
            self._group(operation, operation.collate)
        elif is_grain(operation, "Batch"):
            self._group(operation, transforms.Batch(operation.batch_size, collate_fn=operation.batch_fn).collate)
        elif isinstance(operation, transforms.BatchMap):
            self._group(operation, operation.map_rows)
            self._fan_out(operation.batch_size)
        elif isinstance(operation, Pack):
            self.pending.append(Apply(operation._prepare))
            self.flush("open")
            self.steps.append(operation._step())
            self.pending.append(Apply(operation._finish))
        elif isinstance(operation, PerPart):
            self.pending.append(ByPart([self._steps_of(part) for part in operation.operations]))
        else:
            raise TypeError(f"{operation!r} is not an operation; wrap a function of one record in Map")

    def _steps_of(self, operations: Sequence[transforms.Operation]) -> list[Step]:
        before, self.pending = self.pending, []
        for operation in operations:
            self._add(operation)
        steps, self.pending = self.pending, before
        return steps

    def flush(self, output: Literal["sealed", "fan_out", "open"] = "sealed", *, all_return: bool = False) -> None:
        """End the pending stage."""
        if self.pending:
            self.steps.append({"stage": len(self.stages), "drops": self.drops()})
            self.stages.append(Stage(self.pending, output, all_return or self._all_return))
            self.pending = []

    def take_steps(self) -> list[dict[str, Any]]:
        steps, self.steps = self.steps, []
        return steps

    def collate(self, function: Callable[[list[Any]], Any], options: dict[str, Any]) -> int:
        """Add the stage of the final batch of a loader with these options, and return its number."""
        if options["pad_remainder"] or options["world_size"] > 1 and not options["drop_remainder"]:
            stage = Stage([self._collating(MarkTensors(function))], "open" if options["pad_remainder"] else "batch")
        else:
            stage = Stage([self._collating(function)])
        self.stages.append(stage)
        return len(self.stages) - 1

    def drops(self) -> bool:
        """Tell whether the pending steps may drop a record."""
        return may_drop(self.pending)

    def _collating(self, function: Callable[[list[Any]], Any]) -> Collate:
        if self.drops():  # Go must know which rows remain before it can group them
            self.flush()
        steps, self.pending = self.pending, []
        return Collate(steps, function)

    def _group(self, operation: Any, function: Callable[[list[Any]], Any]) -> None:
        self.pending = [self._collating(function)]
        self.steps.append({"group": {"size": operation.batch_size, "drop_remainder": operation.drop_remainder}})

    def _fan_out(self, most: int) -> None:
        self.flush("fan_out")
        self.steps.append({"fan_out": most})
