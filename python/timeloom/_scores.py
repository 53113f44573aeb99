"""The usual errors of forecasts and of labels."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from ._engine import Handle
from ._predictions import Forecasts, Labels, pieces
from ._report import note
from .errors import ValidationError


def score_forecasts(handle: Handle, forecasts: Forecasts, season: int | None, scaled: bool) -> dict[str, float]:
    sums: dict[str, float] = collections.defaultdict(float)
    levels = forecasts.levels or [0.5]
    weights = _median_weights(levels)
    for piece in pieces(handle, "futures", season=season or 1, needs_season=season is not None):
        actual, seasonal, predicted = piece.actual, piece.seasonal_error, forecasts.of(piece, scaled)
        if scaled:
            actual, seasonal = (actual - piece.loc[..., None]) / piece.scale[..., None], seasonal / piece.scale
        is_observed = ~np.isnan(actual)
        actual = np.where(is_observed, actual, 0)
        np.copyto(predicted, 0, where=~is_observed[:, :, None])  # so that a missing step adds nothing to any sum
        if not (is_finite := np.isfinite(predicted).all((1, 2, 3))).all():
            raise ValidationError(f"the prediction for example {piece.rows.start + is_finite.argmin()} is not finite")

        median = sum(weight * predicted[:, :, i] for i, weight in weights.items())
        error, size, steps = np.abs(actual - median), np.abs(actual) + np.abs(median), is_observed.sum(2)
        has_scale = (steps > 0) & (seasonal > 0)
        sums["steps"] += steps.sum()
        sums["mae"] += error.sum()
        sums["mse"] += np.square(error).sum()
        sums["smape"] += 200 * (error / np.where(size > 0, size, 1)).sum()
        sums["mase"] += (error.sum(2)[has_scale] / (steps * seasonal)[has_scale]).sum()
        sums["with scale"] += has_scale.sum()
        sums["series"] += (steps > 0).sum()
        sums["size"] += np.abs(actual).sum()
        for i, level in enumerate(forecasts.levels or ()):
            miss = actual - predicted[:, :, i]
            sums["wql"] += 2 * np.abs(miss * ((miss <= 0) - level)).sum() / len(levels)

    if not sums["steps"]:
        raise ValidationError(
            "no step of any future is observed, so there is nothing to score; "
            "give window.at some dates after which the targets have values"
        )
    if flat := int(sums["series"] - sums["with scale"]):
        note(f"mase leaves out {flat:,} of {int(sums['series']):,} forecasts, whose history has no seasonal error")
    over = {"mae": "steps", "mse": "steps", "smape": "steps", "mase": "with scale", "wql": "size"}
    return {key: float(sums[key] / sums[by]) if sums[by] else float("nan") for key, by in over.items() if key in sums}


def _median_weights(levels: list[float]) -> dict[int, float]:
    """Return the share of each quantile in the median, which lies between the nearest two if it is not given."""
    below, above = [level for level in levels if level <= 0.5], [level for level in levels if level >= 0.5]
    if not below or not above:
        raise ValidationError(f"the point forecast is the median, so quantiles needs 0.5 or levels around it: {levels}")
    low, high = max(below), min(above)
    if low == high:
        return {levels.index(low): 1}
    return {levels.index(low): (high - 0.5) / (high - low), levels.index(high): (0.5 - low) / (high - low)}


def score_labels(handle: Handle, labels: Labels) -> dict[str, float]:
    actual = np.concatenate([labels.actual(piece.label) for piece in pieces(handle, "labels")])
    if labels.kind == "number":
        error = actual - labels.values
        return {"mae": float(np.abs(error).mean()), "mse": float(np.square(error).mean())}
    if labels.kind == "list":
        assert labels.scores is not None
        areas = [
            _area(scores, hot) for scores, hot in zip(labels.scores.T, actual.T, strict=True) if 0 < hot.mean() < 1
        ]
        if flat := len(labels.classes) - len(areas):
            note(f"auroc leaves out {flat:,} of {len(labels.classes):,} classes, which all examples have or none")
        return {"auroc": float(np.mean(areas)) if areas else float("nan")}
    predicted, count = labels.values.astype(np.int64), len(labels.classes)
    hits, present, chosen = (np.bincount(x, minlength=count) for x in (actual[actual == predicted], actual, predicted))
    return {
        "accuracy": float(hits.sum() / len(actual)),
        "balanced_accuracy": float(np.mean(hits[present > 0] / present[present > 0])),
        "f1": float(np.mean(2 * hits[present + chosen > 0] / (present + chosen)[present + chosen > 0])),
    }


def _area(scores: Any, is_positive: Any) -> float:
    """Return the area under the ROC curve: how often a positive example outscores a negative one, with ties as half."""
    positives, negatives = scores[is_positive], np.sort(scores[~is_positive])
    beaten = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))
