"""What examples and mixes share: attached functions, reading by index, and batches."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from . import _checks, _dataloader
from ._engine import Link
from ._layouts import Layout, layout_named
from ._outline import Outline
from ._pipeline import Pipeline
from ._rows import Shortcut
from ._stages import DROPPED, Apply, ApplyWithGenerator, Context, Step, may_drop, run_steps
from ._stream import Plan
from ._torch import pinned, to_torch
from .errors import ValidationError
from .loader import ENDLESS, Loader, Sequel
from .transforms import Filter, Map, Operation, RandomMap

if TYPE_CHECKING:
    from typing_extensions import Self

_EXAMPLES_AT_A_TIME = 16
_FIRST_BATCH_SALT = 1 << 16  # past those of functions on examples, whose last row shares its seed with the batch


@dataclass
class Draws:
    """The keys of the random draws for some rows. Without them, a row's draws depend on its number alone."""

    seed: int
    positions: list[int]


class Batchable:
    """A sequence of examples that takes functions and gives batches."""

    _length: int
    _needs_weights = False
    _may_have_weights = True  # until the engine has said otherwise
    _is_mix = False
    _is_held_out = False  # for validation or testing, and so the same in every epoch
    _operations: tuple[Operation, ...] = ()
    _steps: Sequence[Step] = ()

    def _fetch(self, rows: Sequence[int], draws: Draws | None) -> list[Any]:
        """Return examples as they are before the attached functions."""
        raise NotImplementedError

    def _source(self, identified: bool) -> tuple[Link, dict[str, Any]]:
        """Return a plan's entries for the examples, and the engine that knows them."""
        raise NotImplementedError

    def _outline(self) -> Outline:
        raise ValidationError("a layout needs the examples of a recipe, and this mix has Python sequences")

    def _with(self, operation: Operation) -> Self:
        extended = copy.copy(self)
        extended._attach(operation)
        return extended

    def _attach(self, operation: Operation) -> None:
        self._operations += (operation,)
        self._steps = self._pipeline(True).pending

    def map(self, function: Callable[[Any], Any]) -> Self:
        """Return examples that have been through `function(example)`."""
        return self._with(Map(function))

    def random_map(self, function: Callable[[Any, np.random.Generator], Any]) -> Self:
        """Return examples that have been through `function(example, generator)`.

        The generator is new in each epoch of `batches` or of PyTorch's DataLoader. Elsewhere, i keys that of example i.
        """
        return self._with(RandomMap(function))

    def filter(self, function: Callable[[Any], object]) -> Self:
        """Return the examples for which `function` is true. They can be looped over and batched, but not indexed."""
        return self._with(Filter(function))

    def _pipeline(self, is_one_rank: bool) -> Pipeline:
        pipeline = Pipeline(is_one_rank=is_one_rank)
        for operation in self._operations:
            pipeline.add(operation)
        return pipeline

    def _is_filtered(self) -> bool:
        return may_drop(self._steps)

    def __len__(self) -> int:
        if self._is_filtered():
            raise TypeError("filtered examples have no length or index; loop over them, or use the recipe's where")
        return self._length

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Any]:
        """Return several examples in one trip. PyTorch's DataLoader uses this, and gets new draws in each epoch."""
        rows, length = [operator.index(index) for index in indices], len(self)
        for row in rows:
            if not -length <= row < length:
                raise IndexError(f"there is no example {row} among {length}")
        rows, draws = [row % length for row in rows], None
        if not self._is_held_out and (fetch := _dataloader.fetch()):
            number = fetch.number()
            draws = Draws(fetch.seed, [_dataloader.mixed(fetch.seed, number, i, row) for i, row in enumerate(rows)])
            if self._may_have_weights and (order := fetch.order_for(self, rows)) is not None:
                rows = self._drawn(rows, order)
        return list(self._read(rows, draws))

    def _drawn(self, positions: list[int], seed: int) -> list[int]:
        """Return the rows that `balance` and the weights of a mix put at some positions of a shuffled epoch."""
        engine, source = self._source(False)
        plan = source | {"options": {"batch_size": 1, "shuffle": True, "seed": seed}}
        rows: list[int] | None = engine.call("draw", {"plan": plan, "positions": positions})[0]
        self._may_have_weights = rows is not None
        return positions if rows is None else rows

    def _check_plain_shuffle(self) -> None:
        """Refuse a shuffle of the indices where it would mix splits, or lose `balance` or the weights of a mix."""
        self._drawn([], 0)
        if self._may_have_weights:
            raise ValidationError(
                "this loader would ignore balance and the weights of a mix; use the examples' batches"
            )

    def _read(self, rows: Sequence[int], draws: Draws | None = None) -> Iterator[Any]:
        for row, seed, example in zip(rows, draws.positions if draws else rows, self._fetch(rows, draws), strict=True):
            if (example := run_steps(self._steps, example, Context(row, seed))) is not DROPPED:
                yield example

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self._length, _EXAMPLES_AT_A_TIME):
            yield from self._read(range(start, min(start + _EXAMPLES_AT_A_TIME, self._length)))

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
        epochs: float | None = None,
        format: Literal["numpy", "torch"] | None = None,
        layout: str | None = None,
        label_len: int | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_remainder: bool = False,
        pad_remainder: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        lanes: int | None = None,
        workers: int = 0,
        start_method: str | None = None,
        threads: int | None = None,
        prefetch: int | None = None,
        prefetch_bytes: int | None = None,
    ) -> Batches:
        """Return a loader of batches, each a dictionary of arrays that belongs to the caller.

        Each loop over the loader reads the next epoch. The splits validation and test are the same in every loop.

        Args:
            batch_size: The examples that each rank gets in a step.
            shuffle: Read each epoch in a new order. By default the recipe decides.
            epochs: Makes one loop the whole run, of so many passes or `math.inf`. A mix is endless by default.
            format: "numpy", or "torch", which is the default with a layout. Text is a list of strings in both.
            layout: Arranges batches for a family of models: "patchtst", "patchtsmixer", "tinytimemixer",
                "transformer", "chronos-bolt", "chronos-2" or "tslib".
            label_len: In the layout "tslib", the steps of y before the future. The default is half the context.
            collate_fn: Makes a batch of a list of examples, in place of padding and stacking them.
            pin_memory: Copy tensors to pinned memory, if there is a GPU.
            drop_remainder: Drop a short last step.
            pad_remainder: Fill a short last batch with padding rows, and mark the real ones in "row_mask".
            rank, world_size: This process's share. By default `torch.distributed` is asked when a loop starts.
            lanes: Replaces the recipe's lanes.
            workers: Processes that run the attached Python functions. With 0 they run in the caller.
            start_method: How workers start: "fork" (the default on Linux), "spawn" or "forkserver".
            threads, prefetch, prefetch_bytes: Bound the work done ahead. They never change a batch.
        """
        if format is None:
            format = "numpy" if layout is None else "torch"
        if format not in ("numpy", "torch"):
            raise ValidationError(f'format must be "numpy" or "torch", not {format!r}')
        if _checks.flag("pin_memory", pin_memory) and format != "torch" and collate_fn is None:
            raise ValidationError('pin_memory needs tensors, so give format="torch"')
        if self._needs_weights and epochs not in (None, float("inf")):
            raise ValidationError(
                "the parts of the mix differ in length, so an epoch that draws them equally often would miss some "
                'rows and repeat others; give weights, or weights="size" for one full pass'
            )
        if layout is not None and (collate_fn or pad_remainder):
            raise ValidationError("a layout decides what a batch holds, so leave out collate_fn and pad_remainder")
        if label_len is not None and layout != "tslib":
            raise ValidationError('label_len needs layout="tslib"')
        label_len = None if label_len is None else _checks.size("label_len", label_len, 0)
        options = {
            "batch_size": _checks.size("batch_size", batch_size),
            "shuffle": None if shuffle is None else _checks.flag("shuffle", shuffle),
            "seed": _checks.seed(seed, 64),
            "epochs": None if epochs is None else ENDLESS if epochs == float("inf") else _checks.size("epochs", epochs),
            "drop_remainder": drop_remainder,
            "pad_remainder": pad_remainder,
            "lanes": lanes,
            "threads": threads,
            "prefetch": prefetch,
            "prefetch_bytes": prefetch_bytes,
        }
        settings = _Settings(
            as_torch=format == "torch",
            collate=None if collate_fn is None else _checks.function("collate_fn", collate_fn),
            layout=None if layout is None else layout_named(layout, self._outline(), self._is_held_out, label_len),
            pins=pin_memory,
            workers=_checks.size("workers", workers, 0),
            start_method=start_method,
        )
        return Batches(self, settings, options, rank, world_size)


@dataclass
class _Settings:
    as_torch: bool
    collate: Callable[[list[Any]], Any] | None
    layout: Layout | None
    pins: bool
    workers: int
    start_method: str | None


def _sequel(examples: Batchable, epochs: int | None) -> Sequel:
    if examples._is_held_out:
        return "fixed"
    if epochs == ENDLESS or epochs is None and examples._is_mix:
        return "continue"
    return "advance" if epochs is None else "repeat"


class Batches(Loader):
    """A stream of batches of examples; see `Examples.batches`."""

    def __init__(
        self,
        examples: Batchable,
        settings: _Settings,
        options: dict[str, Any],
        rank: int | None,
        world_size: int | None,
    ) -> None:
        self.examples, self._settings = examples, settings
        self._batch_steps: tuple[Step, ...] = ()
        super().__init__(options, rank, world_size, _sequel(examples, options["epochs"]))

    def _source(self, identified: bool) -> tuple[Link, dict[str, Any]]:
        return self.examples._source(identified)

    def _compile(self, options: dict[str, Any]) -> Plan:
        settings, pipeline = self._settings, self.examples._pipeline(options["world_size"] == 1)
        document = {"options": options, "workers": settings.workers, "recipe": ", ".join(pipeline.names)}
        plan = Plan(document, pipeline.stages, settings.start_method, as_torch=settings.as_torch)
        if pipeline.pending or settings.collate:
            self._compile_examples(plan, pipeline)
        steps, is_in_workers = list(self._batch_steps), bool(self._batch_steps and settings.workers)
        if settings.layout or is_in_workers:
            first = [Apply(settings.layout)] if settings.layout else []
            steps, plan.as_torch = [*first, *[Apply(to_torch)] * settings.as_torch, *steps], False
        if is_in_workers:
            pipeline.pending = steps
            pipeline.flush(all_return=True)
            document["after_batch"] = pipeline.take_steps()
        else:
            plan.last_steps = steps
            document["batch_keys"] = any(isinstance(step, ApplyWithGenerator) for step in steps)
        if settings.pins:
            plan.last_steps.append(Apply(pinned))
        return plan

    def _compile_examples(self, plan: Plan, pipeline: Pipeline) -> None:
        """Add the attached functions and the collation to a plan."""
        collate, options = self._settings.collate, plan.document["options"]
        packs = self._inspect({"options": options})["operations"] > 0
        if "examples" in self._source(False)[1] and not (packs or pipeline.drops() or self._settings.workers):
            plan.shortcut = Shortcut(pipeline.pending, collate)
        if packs or not collate:
            pipeline.flush("open")
        if collate:
            plan.document["collate"] = pipeline.collate(collate, options)
        plan.document["steps"] = pipeline.take_steps()

    def _with(self, step: Step) -> Batches:
        extended = copy.copy(self)
        extended._batch_steps += (step,)
        extended._shares = {}
        extended._move(self._place, self._due)
        return extended

    def map(self, function: Callable[[Any], Any]) -> Batches:
        """Return a loader whose batches have been through `function(batch)`. It starts where this one would."""
        return self._with(Apply(_checks.function("function", function)))

    def random_map(self, function: Callable[[Any, np.random.Generator], Any]) -> Batches:
        """Return a loader whose batches have been through `function(batch, generator)`, as `map` does.

        The generator is keyed by the seed, the epoch and the batch's place, so a resumed run draws the same numbers.
        """
        salt = _FIRST_BATCH_SALT + sum(isinstance(step, ApplyWithGenerator) for step in self._batch_steps)
        return self._with(ApplyWithGenerator(_checks.function("function", function), salt))
