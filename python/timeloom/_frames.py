"""Predictions as a pandas DataFrame, in the data's own units and dates."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ._engine import Handle
from ._predictions import Forecasts, Labels, pieces

Columns = dict[str, Any]


class _Records:
    """The keys, fields and clocks of the records that have examples."""

    def __init__(self, handle: Handle) -> None:
        encoded, decoder = handle.call("records_of_examples", {})
        described = decoder.value(encoded)
        self.clock, self._zone = described["clock"], described["zone"]
        self._positions, self._keys, self._fields = described["positions"], described["keys"], described["fields"]

    def times(self, numbers: Any) -> Any:
        if self.clock == "instants":
            return pd.DatetimeIndex(numbers, dtype=pd.DatetimeTZDtype("us", self._zone), copy=False)
        return numbers.view({"wall": "M8[us]", "durations": "m8[us]", "steps": "i8"}[self.clock])

    def frame(self, positions: Any, repeats: Any, own: Columns) -> pd.DataFrame:
        """Put the key and the fields of each example's record, repeated for its rows, before some columns."""
        places, columns = np.searchsorted(self._positions, positions), {"record_key": self._keys}
        for name, values in sorted(self._fields.items()):
            while name in own or name in columns:
                name = "field_" + name
            columns[name] = values
        return pd.DataFrame({k: _spread(v, places, repeats) for k, v in columns.items()} | own, copy=False)


def _spread(values: list[Any], places: Any, repeats: Any) -> Any:
    """Give each row its record's value. Text becomes categories, so that a row takes a code and not a string."""
    is_text = all(value is None or isinstance(value, str) for value in values)
    has_gaps = None in values and all(value is None or isinstance(value, int) for value in values)
    column = pd.Series(values, dtype="category" if is_text else None) if not has_gaps else pd.Series(pd.array(values))
    return (
        column.take(places).array.repeat(repeats) if is_text or has_gaps else column.to_numpy()[places].repeat(repeats)
    )


def forecast_frame(handle: Handle, forecasts: Forecasts, channels: list[str], examples: int) -> pd.DataFrame:
    records, steps = _Records(handle), handle.call("horizons", {})[0][1] * forecasts.channels
    names = [str(level) for level in forecasts.levels] if forecasts.levels else ["prediction"]
    dtypes = {"channel": np.min_scalar_type(-len(channels) - 1), "cutoff": np.int64, "time": np.int64}
    columns: Columns = {name: np.empty(steps, dtypes.get(name, np.float64)) for name in [*dtypes, "actual", *names]}
    positions, repeats, start = np.empty(examples, np.int64), np.empty(examples, np.int64), 0
    for piece in pieces(handle, "futures", clock=records.clock):
        actual, predicted = piece.actual, forecasts.of(piece)
        is_step = np.broadcast_to(np.arange(actual.shape[2]) < piece.horizon[:, None, None], actual.shape)
        arrays = [piece.channel[..., None], piece.cutoff[:, None, None], piece.time[:, None], actual]
        positions[piece.rows], repeats[piece.rows] = piece.record, piece.horizon * actual.shape[1]
        end = start + repeats[piece.rows].sum()
        for column, array in zip(columns.values(), [*arrays, *np.moveaxis(predicted, 2, 0)], strict=True):
            column[start:end] = np.broadcast_to(array, actual.shape)[is_step]
        start = end
    columns["channel"] = pd.Categorical.from_codes(columns["channel"], pd.Index(channels))
    columns["cutoff"], columns["time"] = records.times(columns["cutoff"]), records.times(columns["time"])
    return records.frame(positions, repeats, columns)


def label_frame(handle: Handle, labels: Labels, channels: list[str] | None) -> pd.DataFrame:
    """Channels are given if each example has one of them."""
    records = _Records(handle)
    parts = [piece.arrays for piece in pieces(handle, "labels", clock=records.clock)]
    truth = {key: np.concatenate([part[key] for part in parts]) for key in ("record", "channel", "start", "label")}
    actual = labels.actual(truth["label"])
    columns: Columns = {}
    if channels:
        columns["channel"] = pd.Categorical.from_codes(truth["channel"][:, 0], pd.Index(channels))
    columns["time"], classes = records.times(truth["start"]), pd.Index(labels.classes)
    if labels.kind == "number":
        columns |= {"actual": actual, "prediction": labels.values.copy()}
    elif labels.kind == "class":
        columns["actual"] = pd.Categorical.from_codes(actual, classes)
        columns["prediction"] = pd.Categorical.from_codes(labels.values.astype(np.int64), classes)
    else:
        columns["actual"] = [[labels.classes[i] for i in np.flatnonzero(hot)] for hot in actual]
    if labels.scores is not None:
        columns |= {f"score_{name}": labels.scores[:, i].copy() for i, name in enumerate(labels.classes)}
    return records.frame(truth["record"], 1, columns)
