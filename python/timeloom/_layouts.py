"""Batches as the families of forecasting models take them."""

from __future__ import annotations

import math
from typing import Any, ClassVar, NamedTuple, NoReturn

import numpy as np

from ._outline import Outline
from ._report import note
from ._rows import ROW_MASK
from .errors import ValidationError

Batch = dict[str, Any]

# Each role of covariates, and what its keys start with.
_DYNAMIC = {"past_only": "past_only_", "known": "known_"}
_CONSTANT = {"static covariates": "static_", "calendar features": "calendar"}


class Layout:
    """Checks a recipe when it is made, and arranges a batch when it is called."""

    name: ClassVar[str]
    uses: ClassVar[tuple[str, ...]] = ()  # of the prefixes above

    def __init__(self, outline: Outline, is_held_out: bool) -> None:
        self.outline, self.is_held_out = outline, is_held_out
        self.has_targets = outline.has_horizon and not outline.is_at_end
        if outline.is_packed:
            self.refuse("would read a pack as one series", "remove pack")
        if "values" not in outline.keys:
            self.refuse("takes one list of channels", "replace the groups in channels with a list, and resample")
        if outline.arrays > 1:
            self.refuse("takes one record for an example", "leave out the tasks that are about several")
        if outline.pads_right and (outline.has_horizon or not outline.label):
            self.refuse("would read padding on the right as the latest steps", "add pad: {side: left}")
        for role, prefix in _DYNAMIC.items():
            if self.has(prefix) and prefix not in self.uses:
                self.refuse(
                    f"has no place for {role} covariates",
                    f"list the targets in channels and remove covariates.{role}, or use the layout chronos-2",
                )
        self.check()
        if unused := [what for what, prefix in _CONSTANT.items() if self.has(prefix) and prefix not in self.uses]:
            note(f"the layout {self.name} has no place for {' or '.join(unused)}, and leaves them out")

    def check(self) -> None:
        """Refuse what only this family cannot take."""

    def arrange(self, batch: Batch) -> Any:
        raise NotImplementedError

    def __call__(self, batch: Any) -> Any:
        if not isinstance(batch, dict):
            self.refuse("needs the recipe's keys", "have your functions on examples return a dictionary")
        try:
            return self.arrange(batch)
        except KeyError as key:
            self.refuse(f"needs the key {key}", "have your functions on examples keep it")

    def has(self, prefix: str) -> bool:
        return any(
            key.startswith(prefix) and key.endswith(("values", "codes", "calendar")) for key in self.outline.keys
        )

    def refuse(self, problem: str, remedy: str) -> NoReturn:
        raise ValidationError(f"the layout {self.name} {problem}; {remedy}") from None

    def require_fixed_size(self) -> None:
        if not self.outline.has_fixed_size:
            self.refuse("needs contexts of one length", "set window.size to the model's context length in steps")

    def require_horizon(self) -> None:
        if not self.outline.has_horizon:
            self.refuse("is for forecasts", "add window.horizon")

    def require_observed(self, batch: Batch, prefix: str, part: str) -> None:
        """Refuse steps that the model has no mask for, and so would learn as zeros."""
        mask, fill = self.array(batch, prefix + "mask"), self.outline.fill
        if self.is_held_out or mask.all():
            return
        is_filled = mask.any(2) if fill == "linear" else mask[..., 0] if fill == "ffill" else mask.all(2)
        if not is_filled[batch.get(ROW_MASK, ...)].all():
            has_values = f'lambda e: e["{prefix}mask"].any({0 if self.outline.channels_last else 1}).all()'
            self.refuse(
                f"has no mask for the {part}, so the model would take missing steps for zeros",
                "set fill: linear" if fill != "linear" else f"leave out the longest gaps with ex.filter({has_values})",
            )

    def array(self, batch: Batch, key: str) -> Any:
        """Return an array of steps as (B, C, T)."""
        return batch[key].swapaxes(1, 2) if self.outline.channels_last else batch[key]

    def with_nan(self, batch: Batch, prefix: str) -> Any:
        """Return values as (B, C, T), with NaN for missing steps and padding."""
        return np.where(self.array(batch, prefix + "mask"), self.array(batch, prefix + "values"), np.float32("nan"))

    def by_step(self, batch: Batch, key: str) -> Any:
        """Return an array as (B, T, C), without NaN, which a mask that multiplies would let through."""
        array = np.array(self.array(batch, key).swapaxes(1, 2), order="C")
        if array.dtype.kind == "f":
            array[np.isnan(array)] = 0
        return array


class PatchTST(Layout):
    name = "patchtst"
    mask_key = "past_observed_mask"

    def check(self) -> None:
        self.require_fixed_size()
        if self.outline.label and self.outline.has_horizon:
            self.refuse("is for forecasts or for labels, and not for both", "remove label or window.horizon")
        if self.outline.label in ("list", "several"):
            self.refuse("takes one class or number for an example", "use a label with one value, and without every")

    def arrange(self, batch: Batch) -> Batch:
        arranged = {"past_values": self.by_step(batch, "values"), self.mask_key: self.by_step(batch, "mask")}
        if self.has_targets:
            arranged |= self.future(batch)
        if self.outline.label:
            arranged["target_values"] = batch["label"] if self.outline.label == "class" else batch["label"][:, None]
        return arranged

    def future(self, batch: Batch) -> Batch:
        self.require_observed(batch, "future_", "future")
        return {"future_values": self.by_step(batch, "future_values")}


class TinyTimeMixer(PatchTST):
    """Its loss takes a mask."""

    name = "tinytimemixer"

    def future(self, batch: Batch) -> Batch:
        values, mask = self.by_step(batch, "future_values"), self.by_step(batch, "future_mask")
        return {"future_values": values, "future_observed_mask": mask}


class PatchTSMixer(PatchTST):
    """It ignores `past_observed_mask` without a word."""

    name = "patchtsmixer"
    mask_key = "observed_mask"


class Transformer(Layout):
    name = "transformer"
    uses = ("known_", "static_", "calendar")

    def check(self) -> None:
        self.require_horizon()
        self.require_fixed_size()
        if not self.has("calendar") and not self.has("known_"):
            self.refuse("needs features for each step", "add calendar: auto, or known covariates")

    def arrange(self, batch: Batch) -> Batch:
        keys = {"past_values": "values", "past_observed_mask": "mask"}
        if self.has_targets:
            keys |= {"future_values": "future_values", "future_observed_mask": "future_mask"}
        arranged = {name: self.by_step(batch, key) for name, key in keys.items()}
        if arranged["past_values"].shape[2] == 1:
            arranged = {name: array[..., 0] for name, array in arranged.items()}
        arranged["past_time_features"] = self._features(batch, "calendar", "known_")
        arranged["future_time_features"] = self._features(batch, "future_calendar", "known_future_")
        if "static_codes" in batch:
            arranged["static_categorical_features"] = batch["static_codes"]
        if "static_values" in batch:
            arranged["static_real_features"] = np.nan_to_num(batch["static_values"])
        return arranged

    def _features(self, batch: Batch, calendar: str, known: str) -> Any:
        features = [self.by_step(batch, key) for key in (calendar, known + "values") if key in batch]
        for i, count in enumerate(self.outline.known_categories):
            # These models take only numbers for each step, and would read an order into codes.
            features.append(self.array(batch, known + "codes")[:, i, :, None] == np.arange(1, count + 1))
        return np.concatenate(features, 2, dtype=np.float32)


class ChronosBolt(Layout):
    name = "chronos-bolt"

    def check(self) -> None:
        if self.outline.targets > 1:
            self.refuse(f"takes one channel, and examples have {self.outline.targets}", "add univariate: true")

    def arrange(self, batch: Batch) -> Batch:
        arranged = {"context": self.with_nan(batch, ""), "mask": self.array(batch, "mask")}
        if self.has_targets:
            arranged |= {"target": self.with_nan(batch, "future_"), "target_mask": self.array(batch, "future_mask")}
        return {key: array[:, 0] for key, array in arranged.items()}


class Chronos2(Layout):
    name = "chronos-2"
    uses = ("past_only_", "known_")
    _PATCH = 16

    def check(self) -> None:
        self.require_horizon()

    def arrange(self, batch: Batch) -> Batch:
        targets, future = self.with_nan(batch, ""), self.with_nan(batch, "future_")
        past_only, known = self._variates(batch, "past_only_", targets), self._variates(batch, "known_", targets)
        context = np.concatenate([targets, *past_only, *known], 1)
        (examples, variates, _), horizon = context.shape, future.shape[2]

        covariates = np.full((examples, variates, horizon), np.nan, np.float32)
        if known:
            ahead = np.concatenate(self._variates(batch, "known_future_", targets), 1)
            covariates[:, -ahead.shape[1] :] = ahead
        arranged = {
            "context": context.reshape(examples * variates, -1),
            "group_ids": np.arange(examples).repeat(variates),
            "future_covariates": covariates.reshape(-1, horizon),
            "num_output_patches": math.ceil(horizon / self._PATCH),
        }
        if self.has_targets:
            target = np.full_like(covariates, np.nan)
            target[:, : future.shape[1]] = future
            arranged["future_target"] = target.reshape(-1, horizon)
        return arranged

    def _variates(self, batch: Batch, prefix: str, targets: Any) -> list[Any]:
        """Return the covariates under a prefix as numbers, those of text last."""
        variates = [self.with_nan(batch, prefix)] if prefix + "values" in batch else []
        if prefix + "codes" in batch:
            codes, past = (
                self.array(batch, prefix + "codes"),
                self.array(batch, prefix.replace("future_", "") + "codes"),
            )
            if targets.shape[1] == 1:
                numbers = _mean_targets(codes, past, targets)
            else:
                numbers = np.where(codes > 0, codes, np.nan).astype(np.float32)
            if "future" not in prefix:
                steps = numbers.shape[2]
                is_padding = np.arange(steps) < steps - batch["length"][:, None, None]
                numbers = np.where(is_padding, np.float32("nan"), numbers)
            variates.append(numbers)
        return variates


def _mean_targets(codes: Any, past: Any, target: Any) -> Any:
    """Replace each code as Chronos-2 expects: by the context's mean target under it, drawn toward the overall mean."""
    is_observed = np.broadcast_to(np.isfinite(target), past.shape)
    rows, width = past.shape[0] * past.shape[1], max(past.max(), codes.max()) + 1
    offsets = width * np.arange(rows).reshape(*past.shape[:2], 1)
    slots = (past + offsets)[is_observed]
    sums = np.bincount(slots, np.broadcast_to(target, past.shape)[is_observed], rows * width).reshape(rows, width)
    counts = np.bincount(slots, minlength=rows * width).reshape(rows, width)
    overall = sums.sum(1, keepdims=True) / np.maximum(counts.sum(1, keepdims=True), 1)
    return ((overall + sums) / (1 + counts)).astype(np.float32).ravel()[codes + offsets]


class TSLibBatch(NamedTuple):
    """In the order in which the loaders of Time-Series-Library give them."""

    x: Any
    y: Any
    x_mark: Any
    y_mark: Any


class TSLib(Layout):
    name = "tslib"
    uses = ("calendar",)
    label_len: int | None = None

    def check(self) -> None:
        self.require_horizon()
        self.require_fixed_size()
        if not self.has("calendar"):
            self.refuse("needs calendar features", "add calendar: auto")

    def arrange(self, batch: Batch) -> TSLibBatch:
        x, x_mark = self.by_step(batch, "values"), self.by_step(batch, "calendar")
        size = x.shape[1]
        start = size - (size // 2 if self.label_len is None else self.label_len)
        if start < 0:
            self.refuse(f"has a label_len of {self.label_len} and a context of {size}", "lower label_len")
        if (batch["length"] < size)[batch.get(ROW_MASK, ...)].any():
            self.refuse("has no mask for padding", "give window one size, and no min_size below it")
        self.require_observed(batch, "", "context")
        if self.has_targets:
            self.require_observed(batch, "future_", "future")
        y = np.concatenate([x[:, start:], self.by_step(batch, "future_values")], 1)
        y_mark = np.concatenate([x_mark[:, start:], self.by_step(batch, "future_calendar")], 1)
        return TSLibBatch(x, y, x_mark, y_mark)


_LAYOUTS = {
    kind.name: kind for kind in (PatchTST, PatchTSMixer, TinyTimeMixer, Transformer, ChronosBolt, Chronos2, TSLib)
}


def layout_named(name: str, outline: Outline, is_held_out: bool, label_len: int | None) -> Layout:
    if name not in _LAYOUTS:
        raise ValidationError(f"there is no layout {name!r}; the layouts are {', '.join(_LAYOUTS)}")
    layout = _LAYOUTS[name](outline, is_held_out)
    if isinstance(layout, TSLib):
        layout.label_len = label_len
    return layout
