"""The examples that a recipe makes, and mixes of them."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

import numpy as np

from . import _checks
from ._engine import Engine, Handle, Link, Reopening
from ._json import plain_recipe, to_json
from ._options import StrPath, listed, open_options
from ._outline import Outline
from ._pipeline import PerPart
from ._predictions import Forecasts, Labels, are_of_labels, as_array
from ._report import abridge, html_table, note
from ._rows import Unusual, columns_of, rows_of
from ._scores import score_forecasts, score_labels
from ._wire import Decoder
from .batches import Batchable, Draws
from .errors import FileError, NotFoundError, ValidationError
from .mixture import Mixture
from .model import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from .dataset import Dataset

Weights = Sequence[float] | Literal["size"] | None

_ORIGIN_KEYS = ("dataset", "task", "record")


def _batch_axes(given: object) -> int | None:
    """Return 0 for an example, 1 for a batch and 2 for packs. A task can have several records, so it goes first."""
    return np.ndim(given.get("task", given["record"])) if isinstance(given, Mapping) else None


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
        replacing = to_json(plain_recipe(keys)) if keys else ""
        return cls(dataset, text, {"name": name, "keys": replacing, "options": options})

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        attachments = [np.frombuffer(self.text, np.uint8)]
        if self.dataset is None:
            return engine.call("open_mix", self.arguments, attachments)
        return self.dataset._handle().call("examples", self.arguments, attachments)

    def dataset_of(self, examples: Examples, part: int) -> Dataset:
        from .dataset import Dataset

        if self.dataset is not None:
            return self.dataset
        return Dataset(examples.counts()[part]["dataset"], self.arguments["open"])


@dataclass
class _MixArguments:
    parts: list[Examples]
    weights: Weights

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        weights = {"by_size": True} if self.weights == "size" else {"weights": self.weights}
        return engine.call("mix", {"parts": [part._handle().number for part in self.parts], **weights})

    def dataset_of(self, examples: Examples, part: int) -> Dataset:
        return self.parts[part]._arguments.dataset_of(self.parts[part], 0)


@dataclass
class _SplitArguments:
    sibling: Examples
    name: str

    def open(self, engine: Engine) -> tuple[Any, Decoder]:
        return self.sibling._handle().call("examples_of_split", self.name)

    def dataset_of(self, examples: Examples, part: int) -> Dataset:
        return self.sibling._arguments.dataset_of(examples, part)


class Examples(Batchable):
    """What a recipe makes of a dataset or a mix: a sequence of dictionaries of arrays.

    It is safe for threads and survives forks and pickling, so it also serves as a source for PyTorch and Grain.

    Attributes:
        classes: The class that each index of a label stands for, or None if labels are not classes.
        channels: The names of the targets, in output order.
        categories: The texts of each covariate, in the order of their codes, which count from 1.
    """

    classes: list[Any] | None
    channels: list[str]
    categories: dict[str, list[str]]

    def __init__(
        self, arguments: RecipeArguments | _MixArguments | _SplitArguments, name: str, split: str | None
    ) -> None:
        self._arguments, self._name, self._split = arguments, name, split
        if isinstance(arguments, _SplitArguments):
            self._is_mix = arguments.sibling._is_mix
        else:
            self._is_mix = isinstance(arguments, _MixArguments) or arguments.dataset is None
        self._is_padded = False  # a batch has been found to hold more than its examples
        self._record_ids: dict[int, tuple[Dataset, list[int]]] = {}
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
        self.categories, self._is_held_out = opened["categories"], opened["is_held_out"]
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

    def save_fit(self, path: StrPath) -> None:
        """Write the statistics, classes, categories and units that were learned, for a recipe's key `fit`."""
        self._handle().call("save_fit", os.path.abspath(path))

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
        """Draw an example with matplotlib, as the model gets it: with its mask, labels, covariates and future."""
        from .plotting import plot_example

        example, row = self[index], operator.index(index) % len(self)
        (inspection, raws), decoder = self._handle().call("inspect_example", row)
        return plot_example(example, inspection, decoder.value(raws), row, channels)

    def to_frame(self, predictions: Any, *, quantiles: Sequence[float] | None = None) -> DataFrame:
        """Return predictions beside the actual values, in the data's own units and dates. It needs pandas.

        Args:
            predictions: One array or tensor for all examples, in their unshuffled order and the scale of the batches.
                Forecasts are (N, C, H), or (N, C, Q, H) with quantiles. Labels are (N), or (N, K) scores of classes.
            quantiles: The level of each predicted quantile, such as [0.1, 0.5, 0.9].
        """
        from ._frames import forecast_frame, label_frame

        checked = self._checked(predictions, quantiles)
        if isinstance(checked, Forecasts):
            return forecast_frame(self._handle(), checked, self.channels, self._length)
        return label_frame(self._handle(), checked, self.channels if "channel" in self._outline().keys else None)

    def score(
        self,
        predictions: Any,
        *,
        quantiles: Sequence[float] | None = None,
        season: int | None = None,
        scaled: bool = False,
    ) -> dict[str, float]:
        """Return mae, mse, smape and mase over the observed steps, and wql for quantiles; or the scores of labels.

        Args:
            predictions, quantiles: As for `to_frame`.
            season: The steps of a season, for mase. The default is 1.
            scaled: Stay in the scale of the batches, and not in the data's own units.
        """
        checked = self._checked(predictions, quantiles)
        if isinstance(checked, Labels):
            return score_labels(self._handle(), checked)
        season = None if season is None else _checks.size("season", season)
        return score_forecasts(self._handle(), checked, season, _checks.flag("scaled", scaled))

    def _checked(self, predictions: Any, quantiles: Sequence[float] | None) -> Forecasts | Labels:
        outline, array = self._outline(), as_array(predictions)
        if self._is_mix:
            raise ValidationError("the batches of a mix interleave and repeat its parts; predict each part by itself")
        if self._is_filtered():
            raise ValidationError("predictions cannot be matched to filtered examples; use the recipe's where")
        if outline.is_drawn:
            raise ValidationError(
                "these examples are drawn anew in each epoch, so predictions cannot be matched to them; "
                "make them without per_record, a range of sizes and augment"
            )
        if outline.shuffles:
            note("this recipe shuffles, so predictions must come from batches(shuffle=False)")
        horizon = self._handle().call("horizons", {})[0][0]
        if quantiles is None and are_of_labels(array, outline, horizon, self.classes):
            return Labels(array, outline, self.classes, self._length)
        return Forecasts(array, quantiles, outline, horizon, self._length)

    def _outline(self) -> Outline:
        return Outline(**self._reader().call("outline", {})[0])

    def record(self, example: Mapping[str, Any]) -> Any:
        """Return the record that an example comes from, or a list if some task is about several records."""
        if _batch_axes(example) != 0:
            raise TypeError("record takes one example, as in ex.record(ex[0]); for a batch, use ex.records")
        return self.records({key: np.asarray(example[key])[None] for key in _ORIGIN_KEYS if key in example})[0]

    def records(self, batch: Mapping[str, Any]) -> list[Any]:
        """Return what `record` gives for each example of a batch, with None or an empty list for a row of padding."""
        if _batch_axes(batch) != 1:
            raise TypeError("records takes a batch that is not packed; for one example, use ex.record")
        parts = batch["dataset"].tolist() if self._is_mix else [0] * len(batch["record"])
        record_at = functools.cache(self._record_at)
        rows = [
            [record_at(part, position) for position in positions if position >= 0]
            for part, positions in zip(parts, batch["record"].reshape(len(parts), -1).tolist(), strict=True)
        ]
        return rows if np.ndim(batch["record"]) == 2 else [row[0] if row else None for row in rows]

    def _record_at(self, part: int, position: int) -> Record:
        if part not in self._record_ids:
            dataset = self._arguments.dataset_of(self, part)
            self._record_ids[part] = dataset, dataset.record_ids()
        dataset, ids = self._record_ids[part]
        if not 0 <= position < len(ids):
            raise NotFoundError(f"there is no record at position {position} among {len(ids)}")
        return dataset.get(Record, ids[position])

    def __len__(self) -> int:
        self._reader()  # PyTorch's DataLoader asks before it starts its workers, which then share what is open here
        return super().__len__()

    def _reader(self) -> Handle:
        return self._remote.borrowed() or self._handle()

    def _source(self, identified: bool) -> tuple[Link, dict[str, Any]]:
        handle = self._reader()
        return handle.engine, {"examples": handle.number}

    def _fetch(self, rows: Sequence[int], draws: Draws | None) -> list[Any]:
        reads = {"rows": rows, **(vars(draws) if draws else {})}
        if draws and len(rows) > 1 and not self._is_padded:
            encoded, decoder = self._reader().call("get_batch", reads)
            try:
                return rows_of(columns_of(decoder.batch(encoded)))
            except Unusual:
                self._is_padded = True
        encoded, decoder = self._reader().call("get_examples", reads)
        examples: list[Any] = decoder.value(encoded)
        return examples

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


@overload
def mix(parts: Sequence[Examples], weights: Weights = None) -> Examples: ...
@overload
def mix(parts: StrPath | Mapping[str, Any], weights: Literal["size"] | None = None, **options: Any) -> Examples: ...
@overload
def mix(parts: Sequence[Sequence[Any]], weights: Weights = None) -> Mixture: ...
def mix(parts: Any, weights: Weights = None, **options: Any) -> Examples | Mixture:
    """Interleave by weight, without randomness. Each part restarts and reshuffles alone. Weights are equal by default.

    Args:
        parts: `Examples`, which keep their attached functions. Their mix has the key "dataset" and endless batches.
            Or a recipe with the key `mix`, as a file or a mapping. Python sequences can be parts too, and that
            mix has `batches` and is a source for `DataLoader`.
        weights: A number for each part, or "size" for their lengths, with which an epoch has each example once.
        options: For a recipe, the keywords of `Dataset.examples`, and `registry` and `sources_root`.
    """
    if isinstance(weights, str) and weights != "size":
        raise ValidationError(f'weights are a number for each part, or "size", and not {weights!r}')
    if isinstance(parts, str | os.PathLike | Mapping) and (weights is None or isinstance(weights, str)):
        if weights:
            options["weights"] = weights
        reading = {name: options.pop(name, None) for name in ("split", "threads", "cache_bytes")}
        opening = open_options(options.pop("sources_root", None), options.pop("registry", None))
        recipe = RecipeArguments.of(None, parts, options, reading)
        recipe.arguments["open"] = opening
        return Examples(recipe, "a mix", reading["split"])
    if options or isinstance(parts, str | os.PathLike | Mapping):
        raise TypeError("mix takes either a recipe with keywords, or parts with weights")
    parts = list(parts)
    if not all(isinstance(part, Examples) for part in parts):
        if isinstance(weights, str):
            weights = [len(part) for part in parts]
        return Mixture(parts, weights)
    name = "a mix of " + abridge(part._name for part in parts)
    mixed = Examples(
        _MixArguments(parts, weights if weights is None or isinstance(weights, str) else list(weights)), name, None
    )
    operations = [part._operations for part in parts]
    return mixed._with(PerPart(operations)) if any(operations) else mixed
