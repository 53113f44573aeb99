"""Examples, and batches of them."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

import numpy as np

from . import _checks
from ._engine import Engine, Handle, Reopening
from ._json import to_json, with_plain_keys
from ._options import StrPath, listed, open_options
from ._pipeline import PerPart, Pipeline
from ._report import abridge, html_table
from ._stages import DROPPED, Apply, Context, run_steps
from ._torch import to_torch
from ._wire import Decoder
from .errors import FileError, ValidationError
from .loader import ENDLESS, Loader, Plan, ranks
from .sequences import Mixture
from .transforms import Compose, Filter, Map, Operation, RandomMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .dataset import Dataset

_EXAMPLES_AT_A_TIME = 16


@dataclass
class RecipeArguments:
    """A recipe as it was read, so that a later change to its file does not reach a fork. A mix has no dataset."""

    dataset: Dataset | None
    text: bytes
    arguments: dict[str, Any]

    @classmethod
    def of(
        cls,
        dataset: Dataset | None,
        recipe: StrPath | Mapping[str, Any] | None,
        keys: Mapping[str, Any],
        options: dict[str, Any],
    ) -> RecipeArguments:
        if recipe is None or isinstance(recipe, Mapping):
            text, name, keys = b"{}", "", {**(recipe or {}), **keys}
        else:
            text, name = Path(recipe).read_bytes(), os.path.abspath(recipe)
        replacing = to_json(with_plain_keys(keys)) if keys else ""
        return cls(dataset, text, {"name": name, "keys": replacing, "options": options})

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        attachments = [np.frombuffer(self.text, np.uint8)]
        if self.dataset is None:
            return engine.call("open_mix", self.arguments, attachments)
        return self.dataset._handle().call("examples", self.arguments, attachments)


@dataclass
class _MixArguments:
    parts: list[Examples]
    weights: Sequence[float] | None

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        return engine.call("mix", {"parts": [part._handle().number for part in self.parts], "weights": self.weights})


@dataclass
class _SplitArguments:
    sibling: Examples
    name: str

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        return self.sibling._handle().call("examples_of_split", self.name)


class Examples:
    """What a recipe makes of a dataset or a mix: a sequence of dictionaries of arrays.

    It is safe for threads and survives forks and pickling, so it also serves as a source for PyTorch and Grain.

    Attributes:
        classes: The class that each index of a label stands for, or None if labels are not classes.
        channels: The names of the channels, in output order.
    """

    classes: list[Any] | None
    channels: list[str]

    def __init__(
        self, arguments: RecipeArguments | _MixArguments | _SplitArguments, name: str, split: str | None
    ) -> None:
        self._arguments, self._name, self._split = arguments, name, split
        self._operations: tuple[Operation, ...] = ()
        self._fingerprint: str | None = None
        self._remote = Reopening()
        self._handle()

    def _handle(self) -> Handle:
        return self._remote.get(self._open)

    def _open(self, engine: Engine) -> Handle:
        opened, decoder = self._arguments.open(engine)
        handle = Handle(engine, opened["handle"])
        if self._fingerprint not in (None, opened["fingerprint"]):
            raise FileError(f"the data of {self._name} has been replaced since its examples were made")
        self._fingerprint, self._length = opened["fingerprint"], int(opened["length"])
        self.classes, self.channels = decoder.value(opened["classes"]), opened["channels"]
        return handle

    def fingerprint(self) -> str:
        """Identify the data, the recipe and the attached functions, for checkpoints."""
        return " ".join([str(self._fingerprint), *self._pipeline(True).names])

    def split(self, name: str) -> Examples:
        """Return another split's examples, without attached functions. Labels and statistics are not read again."""
        return Examples(_SplitArguments(self, name), self._name, name)

    def counts(self) -> list[dict[str, Any]]:
        """Return, for each dataset, the examples, classes and drops of every split."""
        counts: list[dict[str, Any]] = self._handle().call("counts", {})[0]
        return counts

    def export(
        self, output: StrPath, keys: Sequence[str] | None = None, *, format: str | None = None, raw: bool = False
    ) -> int:
        """Write a row for each example to a file, as `Dataset.export` does. Return the number of rows."""
        if self._operations:
            raise ValidationError("examples are exported as the recipe makes them, so without attached functions")
        handle = self._handle()
        handle.engine.follow()
        file = {"path": output, "format": format, "raw": raw}
        return int(handle.call("export_examples", {"input": listed(keys), "output": file})[0])

    def plot(self, index: SupportsIndex = 0, channels: str | Sequence[str] | None = None) -> Figure:
        """Draw an example with matplotlib, as the model gets it: with its mask, label and future."""
        from .plotting import plot_example

        example, row = self[index], operator.index(index) % len(self)
        return plot_example(example, self._handle().call("example_origin", row)[0], row, channels)

    def _with(self, operation: Operation) -> Examples:
        extended = copy.copy(self)
        extended._operations += (operation,)
        return extended

    def map(self, function: Callable[[Any], Any]) -> Examples:
        """Return examples that have been through `function(example)`."""
        return self._with(Map(function))

    def random_map(self, function: Callable[[Any, np.random.Generator], Any]) -> Examples:
        """Return examples that have been through `function(example, generator)`.

        In `batches` the generator is keyed by seed, epoch and position. Under `examples[i]` it is keyed by i alone.
        """
        return self._with(RandomMap(function))

    def filter(self, function: Callable[[Any], object]) -> Examples:
        """Return the examples for which `function` is true. They can be looped over and batched, but not indexed."""
        return self._with(Filter(function))

    def _pipeline(self, is_one_rank: bool) -> Pipeline:
        pipeline = Pipeline(is_one_rank=is_one_rank)
        for operation in self._operations:
            pipeline.add(operation)
        return pipeline

    def _is_filtered(self) -> bool:
        return bool(self._operations) and self._pipeline(True).drops()

    def __len__(self) -> int:
        if self._is_filtered():
            raise TypeError("filtered examples have no length or index; loop over them, or use the recipe's where")
        return self._length

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Any]:
        """Return several examples in one trip. PyTorch's loader uses this."""
        rows, length = [operator.index(index) for index in indices], len(self)
        for row in rows:
            if not -length <= row < length:
                raise IndexError(f"there is no example {row} among {length}")
        return list(self._read([row % length for row in rows]))

    def _read(self, rows: Sequence[int]) -> Iterator[Any]:
        encoded, decoder = self._handle().call("get_examples", rows)
        steps = self._pipeline(True).pending if self._operations else []
        for row, example in zip(rows, decoder.value(encoded), strict=True):
            if (example := run_steps(steps, example, Context(row, row))) is not DROPPED:
                yield example

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, self._length, _EXAMPLES_AT_A_TIME):
            yield from self._read(range(start, min(start + _EXAMPLES_AT_A_TIME, self._length)))

    def _facts(self) -> list[tuple[str, str]]:
        facts = {
            "split": self._split or "",
            "channels": abridge(self.channels),
            "classes": abridge(self.classes or ()),
            "functions": abridge(self._pipeline(True).names),
        }
        return [(name, text) for name, text in facts.items() if text]

    def __repr__(self) -> str:
        facts = "".join(f"\n  {name}: {text}" for name, text in self._facts())
        return f"<{self._length:,} examples of {self._name}{facts}>"

    def _repr_html_(self) -> str:
        return html_table(f"{self._length:,} examples of {self._name}", self._facts())

    def batches(
        self,
        batch_size: int,
        *,
        shuffle: bool | None = None,
        seed: int = 0,
        epochs: float | None = None,
        format: Literal["numpy", "torch"] = "numpy",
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

        Args:
            batch_size: The examples that each rank gets in a step.
            shuffle: Read each epoch in a new order. By default the recipe decides.
            epochs: The passes, which form one stream, or `math.inf`. The default is 1, and endless for a mix.
            format: "numpy" or "torch". Text is a list of strings in both.
            drop_remainder: Drop a short last step.
            pad_remainder: Fill a short last batch with padding rows, and mark the real ones in "row_mask".
            rank, world_size: This process's share. The default comes from `torch.distributed` if it is running.
            lanes: Replaces the recipe's lanes.
            workers: Processes that run the attached Python functions. With 0 they run in the caller.
            start_method: How workers start: "fork" (the default on Linux), "spawn" or "forkserver".
            threads, prefetch, prefetch_bytes: Bound the work done ahead. They never change a batch.
        """
        if format not in ("numpy", "torch"):
            raise ValidationError(f'format must be "numpy" or "torch", not {format!r}')
        options = {
            "batch_size": _checks.size("batch_size", batch_size),
            "shuffle": None if shuffle is None else _checks.flag("shuffle", shuffle),
            "seed": _checks.seed(seed, 64),
            "epochs": None if epochs is None else ENDLESS if epochs == float("inf") else _checks.size("epochs", epochs),
            "drop_remainder": drop_remainder,
            "pad_remainder": pad_remainder,
            **ranks(rank, world_size),
            "lanes": lanes,
            "threads": threads,
            "prefetch": prefetch,
            "prefetch_bytes": prefetch_bytes,
        }
        settings = _Settings(options, _checks.size("workers", workers, 0), start_method, format == "torch")
        return Batches(self, settings, ())


@dataclass
class _Settings:
    options: dict[str, Any]
    workers: int
    start_method: str | None
    as_torch: bool


class Batches(Loader):
    """A stream of batches of examples; see `Examples.batches`."""

    def __init__(self, examples: Examples, settings: _Settings, functions: tuple[Callable[[Any], Any], ...]) -> None:
        self.examples, self._settings, self._functions = examples, settings, functions
        pipeline = examples._pipeline(settings.options["world_size"] == 1)
        pipeline.flush("open")
        document = {"options": settings.options, "workers": settings.workers, "recipe": ", ".join(pipeline.names)}
        document["steps"] = pipeline.take_steps()
        plan = Plan(document, pipeline.stages, settings.start_method)
        if functions and settings.workers:
            pipeline.pending = [Apply(function) for function in (to_torch,) * settings.as_torch + functions]
            pipeline.flush(all_return=True)
            document["after_batch"] = pipeline.take_steps()
        else:
            plan.as_torch, plan.convert = settings.as_torch, Compose(*map(Map, functions)) if functions else None
        super().__init__(plan)

    def _source(self, identified: bool) -> tuple[Engine, dict[str, Any]]:
        handle = self.examples._handle()
        return handle.engine, {"examples": handle.number}

    def map(self, function: Callable[[Any], Any]) -> Batches:
        """Return a loader whose batches have been through `function(batch)`. It starts where this one would."""
        mapped = Batches(self.examples, self._settings, (*self._functions, _checks.function("function", function)))
        if self._resumes:
            mapped._place, mapped._resumes = self._place, True
        return mapped


@overload
def mix(parts: Sequence[Examples], weights: Sequence[float] | None = None) -> Examples: ...
@overload
def mix(parts: StrPath | Mapping[str, Any], weights: None = None, **options: Any) -> Examples: ...
@overload
def mix(parts: Sequence[Sequence[Any]], weights: Sequence[float] | None = None) -> Mixture: ...
def mix(parts: Any, weights: Sequence[float] | None = None, **options: Any) -> Examples | Mixture:
    """Interleave by weight, without randomness. Each part restarts and reshuffles alone. Weights are equal by default.

    Args:
        parts: `Examples`, which keep their attached functions. Their mix has the key "dataset" and endless batches.
            Or a recipe with the key `mix`, as a file or a mapping. Or plain sequences, whose mix is a source for
            `DataLoader`.
        options: For a recipe, the keywords of `Dataset.examples`, and `registry` and `sources_root`.
    """
    if isinstance(parts, str | os.PathLike | Mapping) and weights is None:
        reading = {name: options.pop(name, None) for name in ("split", "threads", "cache_bytes")}
        opening = open_options(options.pop("sources_root", None), options.pop("registry", None))
        recipe = RecipeArguments.of(None, parts, options, reading)
        recipe.arguments["open"] = opening
        return Examples(recipe, "a mix", reading["split"])
    if options or isinstance(parts, str | os.PathLike | Mapping):
        raise TypeError("mix takes either a recipe with keywords, or parts with weights")
    parts = list(parts)
    if not all(isinstance(part, Examples) for part in parts):
        return Mixture(parts, [1] * len(parts) if weights is None else weights)
    name = "a mix of " + abridge(part._name for part in parts)
    mixed = Examples(_MixArguments(parts, None if weights is None else list(weights)), name, None)
    operations = [part._operations for part in parts]
    return mixed._with(PerPart(operations)) if any(operations) else mixed
