"""Signals, with their specs and axes. All times are whole microseconds from a record's zero."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._equality import EqualByField
from ._lazy import Lazy, Loaded
from .errors import ValidationError
from .spans import Annotation

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from .model import Record


@dataclass
class Missing:
    """Allows a spec's signals to have null steps, for a reason such as "sensor_gap"."""

    reason: str | None = None
    description: str | None = None


@dataclass
class Spec:
    """A kind of signal. Within a dataset, one `spec_type` has one spec. A `unit` of None is unknown."""

    spec_type: str
    _: KW_ONLY
    name: str | None = None
    unit: str | None = None
    dtype: str = "float32"
    categories: list[str] = field(default_factory=list)
    value_shape: list[int] = field(default_factory=list)
    dimension_names: list[str] = field(default_factory=list)
    missing: Missing | None = None
    modality: str | None = None


@dataclass(eq=False)
class Axis(EqualByField):
    """Places a signal's steps in time. Make one with `regular`, `irregular` or `ordinal`.

    On a regular axis, step k lies at `offset + floor((start_index + k) * period)`.
    """

    kind: str
    _: KW_ONLY
    key: str | None = None
    period: Fraction | None = None
    start_index: int = 0
    offset: int = 0
    offsets: Loaded[NDArray[np.int64] | None] = Loaded(keep=True)
    first: int = 0
    last: int = 0
    calendar_step: str | None = None

    @classmethod
    def regular(cls, hertz: float | Fraction, *, offset: int = 0) -> Axis:
        """Return an axis with a fixed rate. A float is taken as the decimal that it prints as."""
        if not 0 < hertz <= 1_000_000:
            raise ValidationError(f"a rate must be above 0 and at most 1 MHz, not {hertz} Hz")
        period = 1_000_000 / Fraction(str(hertz))
        if period.numerator >= 1 << 63:
            raise ValidationError(f"the rate {hertz} Hz has too many digits to store; give it as a Fraction")
        return cls("regular", period=period, offset=offset)

    @classmethod
    def irregular(cls, offsets: ArrayLike) -> Axis:
        """Return an axis with an offset for each step, as integers or `timedelta64`."""
        given = np.asarray(offsets)
        times = given.astype("m8[us]" if given.dtype.kind == "m" else np.int64)
        if given.ndim != 1 or not len(given) or given.dtype.kind not in "iumf" or (times != given).any():
            raise ValidationError("offsets must be a vector of whole microseconds from the record's zero")
        times = times.view(np.int64)
        return cls("irregular", offsets=times, first=int(times[0]), last=int(times[-1]))

    @classmethod
    def ordinal(cls) -> Axis:
        """Return an axis with order but no times."""
        return cls("ordinal")

    @property
    def hertz(self) -> float | None:
        """The rate of a regular axis."""
        return None if self.period is None else float(1_000_000 / self.period)

    def __repr__(self) -> str:
        return f"<Axis regular, {self.hertz:g} Hz>" if self.period else f"<Axis {self.kind}>"


@dataclass(eq=False)
class Signal(EqualByField):
    """One channel: values of one spec along one axis, a step to a row.

    Null steps are masked, and hold NaN in floats. To write a signal, give it a name, values and an axis; without a
    spec it gets one after its name and dtype.
    """

    name: str
    values: Loaded[NDArray[Any]] = Loaded()
    axis: Axis = field(default_factory=Axis.ordinal)
    spec: Spec = None  # type: ignore[assignment]  # set by __post_init__
    _: KW_ONLY
    id: int | None = None
    key: str | None = None
    annotations: list[Annotation] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    record: Record | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(vars(self)["values"], Lazy):
            self.values = np.asanyarray(self.values)
            if self.values.ndim == 0:
                raise ValidationError(f"signal {self.name!r} needs values with an axis of steps")
        if self.spec is None:
            values = self.values
            dtype = {"U": "str", "T": "str", "O": "str"}.get(values.dtype.kind, values.dtype.name)
            dtype = {"int64": "int32", "uint64": "uint32", "float16": "float32"}.get(dtype, dtype)
            self.spec = Spec(self.name, name=self.name, dtype=dtype, value_shape=list(values.shape[1:]))

    def __len__(self) -> int:
        return len(vars(self)["values"])

    def _summary(self) -> str:
        rate = f"at {self.axis.hertz:g} Hz" if self.axis.period else self.axis.kind
        return f"{len(self):,} {self.spec.dtype} {rate}, {self.spec.unit or 'no unit'}"

    def __repr__(self) -> str:
        return f"<Signal {self.id} {self.name!r}: {self._summary()}>"

    def _range(self, start: int, end: int | None) -> tuple[int, int]:
        end = len(self) if end is None else end
        if not 0 <= start <= end <= len(self):
            raise ValidationError(f"steps [{start}, {end}) are not within the {len(self)} of signal {self.name!r}")
        return start, end

    def to_numpy(self, start: int = 0, end: int | None = None) -> NDArray[Any]:
        """Return steps [start, end), reading no others. If any is null, the result is a masked array."""
        start, end = self._range(start, end)
        stored = vars(self)["values"]
        steps: NDArray[Any] = stored.read(start, end) if isinstance(stored, Lazy) else stored[start:end]
        return steps if np.ma.is_masked(steps) else np.asarray(steps)

    def times(self, start: int = 0, end: int | None = None) -> NDArray[np.int64]:
        """Return the offsets of steps [start, end)."""
        start, end = self._range(start, end)
        axis = self.axis
        if axis.period is not None:
            first, (numerator, denominator) = axis.start_index + start, axis.period.as_integer_ratio()
            fits = (first + end - start) * numerator < 1 << 63
            steps = np.arange(first, first + end - start, dtype=np.int64 if fits else object)
            return np.asarray(steps * numerator // denominator + axis.offset, np.int64)
        stored = vars(axis)["offsets"]
        if stored is None:
            raise ValidationError(f"signal {self.name!r} is on an ordinal axis, which has no times")
        times: NDArray[np.int64] = stored.read(start, end) if isinstance(stored, Lazy) else stored[start:end]
        return times

    def to_arrow(self, start: int = 0, end: int | None = None) -> pyarrow.Array:
        """Return steps [start, end) with their nulls. An enum is a dictionary array, and a tensor a fixed-shape one."""
        import pyarrow as pa
        import pyarrow.compute as pc

        steps = self.to_numpy(start, end)
        is_null = np.ma.getmaskarray(steps).any(axis=tuple(range(1, steps.ndim)))
        flat = np.asarray(steps).reshape(-1)
        element = pa.string() if steps.dtype.kind in "OU" else pa.from_numpy_dtype(steps.dtype)
        if steps.ndim > 1:
            rows = pa.FixedSizeListArray.from_arrays(
                pa.array(flat, element), int(np.prod(steps.shape[1:])), mask=pa.array(is_null)
            )
            kind = pa.fixed_shape_tensor(element, steps.shape[1:], dim_names=self.spec.dimension_names or None)
            return pa.ExtensionArray.from_storage(kind, rows)
        array = pa.array(flat, element, mask=is_null)
        if self.spec.dtype != "enum":
            return array
        categories = pa.array(self.spec.categories, pa.string())
        return pa.DictionaryArray.from_arrays(pc.index_in(array, categories), categories)

    def to_pandas(self, start: int = 0, end: int | None = None) -> pandas.Series[Any]:
        """Return steps [start, end), indexed by time stamp, by offset if the start is unknown, or else by step."""
        import pandas as pd

        start, end = self._range(start, end)
        steps = self.to_numpy(start, end)
        index: pd.Index[Any] = pd.RangeIndex(start, end, name="step")
        if self.axis.kind != "ordinal":
            index = pd.TimedeltaIndex(self.times(start, end).astype("m8[us]"), name="time")
            if self.record and self.record.start_time:
                index = index + pd.Timestamp(self.record.start_time)
        series = pd.Series(list(steps) if steps.ndim > 1 else np.asarray(steps), index, name=self.name)
        if self.spec.dtype == "enum":
            return series.astype(pd.CategoricalDtype(self.spec.categories))
        if np.ma.is_masked(steps) and steps.ndim == 1 and steps.dtype.kind in "biu":
            return series.convert_dtypes().mask(np.ma.getmaskarray(steps))
        return series
