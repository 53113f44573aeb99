"""Packing of records into rows of one length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from . import _checks, _engine
from ._wire import NUMERIC_DTYPES, Decoder, Encoder
from .errors import ValidationError
from .transforms import Operation, as_mapping

_OVERFLOWS = ("split", "truncate", "next_fit", "first_fit", "best_fit")

# Go lacks these dtypes. They cross as one that holds them exactly, with their numbers in a hidden field.
_DTYPES_FIELD = "\0dtypes"
_AS_IS = 1
_TIME_UNITS = ("Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns")
_CARRIED = [np.dtype("float16"), *(np.dtype(f"{kind}8[{unit}]") for kind in "Mm" for unit in _TIME_UNITS)]


def _names(what: str, names: object) -> tuple[str, ...]:
    if not isinstance(names, Sequence):
        raise TypeError(f"{what} must be a field's name or a sequence of them, not {names!r}")
    return tuple(_checks.key(what, name) for name in ([names] if isinstance(names, str) else names))


class Pack(Operation):
    """Join array fields of consecutive records end to end, into records of exactly `length` steps.

    Args:
        keys: The fields to join. Fields that are in neither `keys` nor `spread` are discarded.
        axis: The axis of time, or a mapping with one for each key.
        padding_values: By field, the scalar that pads in place of zero.
        position_key: Adds an int32 vector of each step's offset in its record.
        mask_key: Names an optional input vector, whose zeros remove steps, and adds an int32 vector, 0 on padding.
        overflow: What becomes of a record that does not fit. "split" carries the rest over and "truncate" throws it
            away. "next_fit" keeps records whole and in order; "first_fit" and "best_fit" fill `bins` packs at a time.
        drop_remainder: Discard the last pack if it is not full.
        segment_key: Adds an int32 vector that numbers a pack's records from 1, and is 0 on padding.
        spread: Fields with one value for the record, such as a label, to repeat for each of its steps.
    """

    def __init__(
        self,
        length: int,
        keys: str | Sequence[str],
        axis: int | Mapping[str, int] = 0,
        padding_values: Mapping[str, Any] | None = None,
        position_key: str | None = None,
        mask_key: str | None = None,
        overflow: str = "split",
        drop_remainder: bool = False,
        *,
        segment_key: str | None = None,
        spread: str | Sequence[str] = (),
        bins: int | None = None,
    ) -> None:
        self.length = _checks.size("length", length)
        self.keys, self.spread = _names("keys", keys), _names("spread", spread)
        if not self.keys:
            raise TypeError("keys must name at least one field")
        self.axis = dict(axis) if isinstance(axis, Mapping) else dict.fromkeys(self.keys, axis)
        if not all(map(_checks.is_integer, self.axis.values())):
            raise TypeError(f"axis must be an integer, or map each key to one, and not be {axis!r}")
        if padding_values is not None and not isinstance(padding_values, Mapping):
            raise TypeError(f"padding_values must be a mapping, not {type(padding_values).__name__}")
        self.padding_values = dict(padding_values or {})
        self.position_key, self.mask_key, self.segment_key = (
            None if key is None else _checks.key(name, key)
            for name, key in {"position_key": position_key, "mask_key": mask_key, "segment_key": segment_key}.items()
        )
        if overflow not in _OVERFLOWS:
            raise ValidationError(f"overflow must be one of {', '.join(_OVERFLOWS)}, not {overflow!r}")
        self.overflow = overflow
        self.drop_remainder = _checks.flag("drop_remainder", drop_remainder)
        self.bins = None if bins is None else _checks.size("bins", bins)
        self._check_names()

    def _check_names(self) -> None:
        if len(set(self._outputs())) != len(self._outputs()):
            raise ValidationError(f"a field is named twice among {self._outputs()}")
        if set(self.axis) != set(self.keys):
            raise ValidationError(f"axis must be given for exactly the keys {self.keys}")
        for key, value in self.padding_values.items():
            if key not in self.keys + self.spread or np.ndim(value) != 0 or value is None:
                raise ValidationError(f"padding_values must give scalars for packed fields, not {value!r} for {key!r}")

    def _outputs(self) -> list[str]:
        added = (self.position_key, self.mask_key, self.segment_key)
        return [*self.keys, *self.spread, *filter(None, added)]

    def pack(self, records: Iterable[Any]) -> Iterator[dict[str, Any]]:
        """Pack any iterable lazily, without a loader."""
        records = iter(records)
        with _engine.Conversation(_engine.current()) as conversation:
            conversation.request("pack", self._step())
            while (message := conversation.receive())[0]:
                encoder, reply = Encoder(), []
                if message[1]:
                    yield self._finish(Decoder(conversation.attachments, text_arrays=True).value(message[1][0]))
                elif (record := next(records, encoder)) is not encoder:
                    reply = [encoder.value(self._prepare(record))]
                conversation.send(reply, encoder.attachments)

    __call__ = pack

    def _step(self) -> dict[str, Any]:
        options = {**vars(self), "axes": self.axis, "axis": 0, "spread": [*self.spread, _DTYPES_FIELD]}
        options["padding_values"] = {key: encode_scalar(value) for key, value in self.padding_values.items()}
        return {"pack": options}

    def _prepare(self, record: Any) -> dict[str, Any]:
        fields = as_mapping(record, "Pack")
        arrays = {key: np.asarray(fields[key]) for key in self.keys + self.spread}
        numbers = np.full(len(arrays), _AS_IS, np.uint8)
        for i, (key, array) in enumerate(arrays.items()):
            if np.ma.is_masked(fields[key]):
                raise ValidationError(
                    f"Pack would lose the mask of field {key!r}; fill it, or pack the mask as a field"
                )
            if (
                array.dtype in NUMERIC_DTYPES
                or array.dtype.kind in "UT"
                or array.dtype.newbyteorder() in NUMERIC_DTYPES
            ):
                continue
            if array.dtype not in _CARRIED:
                raise TypeError(f"Pack takes numbers, text and times, but field {key!r} has the dtype {array.dtype}")
            numbers[i] = _AS_IS + 1 + _CARRIED.index(array.dtype)
            arrays[key] = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        if self.mask_key is not None and self.mask_key in fields:
            arrays[self.mask_key] = np.asarray(fields[self.mask_key]) != 0
        arrays[_DTYPES_FIELD] = numbers
        return arrays

    def _finish(self, pack: dict[str, Any]) -> dict[str, Any]:
        numbers = pack[_DTYPES_FIELD]
        for i, key in enumerate(self.keys + self.spread if numbers.max() > _AS_IS else ()):
            found = np.unique(numbers[:, i][numbers[:, i] > 0])  # padding has the number 0
            if len(found) > 1:
                raise ValidationError(f"the dtype of field {key!r} changes between records")
            if found[0] != _AS_IS:
                pack[key] = pack[key].astype(_CARRIED[found[0] - _AS_IS - 1])
        return {key: pack[key] for key in self._outputs()}


def encode_scalar(value: Any) -> Any:
    """Encode a padding value, which needs no attachment."""
    return Encoder().value(value, strict=True)
