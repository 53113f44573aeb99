"""A model's predictions, checked against the examples and read beside their truth, a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._engine import Conversation, Handle
from ._outline import Outline
from ._wire import Decoder, is_masked_array
from .errors import ValidationError


@dataclass
class Piece:
    """Consecutive examples, of which there are n. internal/feed/truth describes the arrays."""

    rows: slice
    arrays: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        try:
            return self.arrays[name]
        except KeyError:
            raise AttributeError(name) from None


def pieces(handle: Handle, method: Literal["futures", "labels"], **wanted: Any) -> Iterator[Piece]:
    with Conversation(handle.engine.follow()) as conversation:
        conversation.request(method, {"object": handle.number, "arguments": wanted})
        start = 0
        while (turn := conversation.receive())[0]:
            arrays = Decoder(conversation.attachments).value(turn[1])
            conversation.send({})
            rows = slice(start, start + len(arrays["record"]))
            yield Piece(rows, arrays)
            start = rows.stop


def as_array(predictions: Any) -> Any:
    if hasattr(predictions, "detach"):
        tensor = predictions.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()
    if is_masked_array(predictions) and predictions.mask.any():
        return np.where(predictions.mask, np.float32("nan"), predictions.data)
    try:
        return np.asarray(predictions)
    except (ValueError, RuntimeError) as error:
        raise ValidationError(f"predictions must be one array, so concatenate those of the batches ({error})") from None


def are_of_labels(predictions: Any, outline: Outline, horizon: int, classes: Sequence[Any] | None) -> bool:
    """Tell whether predictions are of labels. Where a recipe has a horizon too, their shape decides."""
    if not horizon and not outline.label:
        remedy = "without labels, ex.classes names a model's outputs" if classes else "add window.horizon or label"
        raise ValidationError(f"the recipe has nothing to predict; {remedy}")
    if not horizon or not outline.label:
        return not horizon
    is_one_channel = outline.targets == 1 and predictions.shape[1:] == (horizon,)
    if is_one_channel and len(classes or ()) == horizon:
        raise ValidationError("these could be forecasts or labels; give forecasts as (N, 1, H), or labels as (N)")
    return predictions.ndim <= 2 and not is_one_channel


class Forecasts:
    """Predictions of the future, as (N, C, Q, H). A point forecast has one quantile and no levels."""

    def __init__(
        self, array: Any, quantiles: Sequence[float] | None, outline: Outline, horizon: int, examples: int
    ) -> None:
        if not horizon:
            raise ValidationError("quantiles are for forecasts, and the recipe has no window.horizon")
        if outline.arrays > 1:
            raise ValidationError("forecasts are for one list of channels of one record; take each group by itself")
        if outline.channels_last and outline.targets == horizon > 1:
            raise ValidationError(
                "with as many channels as steps, the order of the axes is not plain from the shape; "
                "take examples without channels_last, and give them forecasts as (examples, channels, steps)"
            )
        self.channels, self.levels = outline.targets, None if quantiles is None else _levels(quantiles)
        axes = {"examples": examples, "channels": outline.targets, "steps": horizon}
        if self.levels:
            axes = {"examples": examples, "channels": outline.targets, "quantiles": len(self.levels)} | axes
        shape = tuple(axes.values())
        if array.shape != shape and not (outline.targets == 1 and array.shape == shape[:1] + shape[2:]):
            raise ValidationError(
                f"the predictions have the shape {array.shape}, and need {shape}: ({', '.join(axes)})"
                + _remedy(array.shape, shape)
            )
        if array.dtype.kind not in "biuf":
            raise ValidationError(f"forecasts must be numbers, not {array.dtype}")
        array = array if array.shape == shape else array[:, None]
        self._array = array if self.levels else array[:, :, None]

    def of(self, piece: Piece, scaled: bool = False) -> Any:
        """Return a piece's predictions in float64, and in the data's own units unless they are to stay scaled."""
        given = np.array(self._array[piece.rows], np.float64, order="C")
        if not scaled:
            given *= piece.scale[..., None, None]
            given += piece.loc[..., None, None]
        return given


def _levels(quantiles: Sequence[float]) -> list[float]:
    # A model's own levels are float32, in which 0.1 is 0.10000000149.
    levels = [float(f"{float(level):.6g}") for level in np.ravel(as_array(quantiles)).tolist()]
    if not levels or len(set(levels)) < len(levels) or not all(0 < level < 1 for level in levels):
        raise ValidationError(f"quantiles must be distinct levels between 0 and 1, such as [0.1, 0.5, 0.9]: {levels}")
    return levels


def _remedy(given: tuple[int, ...], needed: tuple[int, ...]) -> str:
    if given[:1] != needed[:1]:
        return ". Concatenate the predictions of all batches, from batches(shuffle=False) on one rank"
    if sorted(given) == sorted(needed):
        return ". Put the axes in that order, as with swapaxes(1, 2)"
    if len(given) == len(needed) + 1 or needed[1] == 1 and len(needed) == 3 and given[-1] == needed[-1]:
        return ". If an axis holds quantiles, give their levels as quantiles=[...]"
    if given[-1] > needed[-1]:
        return f". If the model predicts past the horizon, keep [..., :{needed[-1]}]"
    return ""


class Labels:
    """Predictions of labels: (N) numbers or indices of classes, or (N, K) scores."""

    def __init__(self, array: Any, outline: Outline, classes: Sequence[Any] | None, examples: int) -> None:
        self.kind, self.classes = outline.label, list(classes or ())
        count = len(self.classes)
        if self.kind == "several":
            raise ValidationError("predictions are for one label of each example; remove label.every")
        shapes = {"class": [[count], []], "number": [[], [1]], "list": [[count]]}[self.kind]
        if array.shape not in [(examples, *shape) for shape in shapes]:
            needed = " or ".join(str((examples, *shape)) for shape in shapes)
            raise ValidationError(f"the predictions have the shape {array.shape}, and need {needed}")
        if array.dtype.kind not in "biuf" or np.isnan(array).any():
            raise ValidationError("predictions of labels must be numbers, such as indices into ex.classes, and not NaN")
        self.scores = array if self.kind != "number" and array.ndim == 2 else None
        self.values = array.reshape(-1) if self.scores is None else array.argmax(1)
        if self.kind == "class" and not np.isin(self.values, range(count)).all():
            raise ValidationError(f"give indices of classes from 0 to {count - 1}, or a score for each class")

    def actual(self, label: Any) -> Any:
        """Return the labels of pieces in the form of the predictions."""
        return (
            label > 0 if self.kind == "list" else label[:, 0].astype(np.int64 if self.kind == "class" else np.float64)
        )
