"""BrainVision, EEGLAB, FIF and GDF through MNE, and BIDS through MNE-BIDS. Values are in MNE's units, such as volts."""

from __future__ import annotations

import contextlib
import csv
import math
import os
import re
import time
import warnings
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from fractions import Fraction
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from .request import PIECE_BYTES, Refusal, Request, plain

_UNITS = {
    FIFF.FIFF_UNIT_V: "V",
    FIFF.FIFF_UNIT_T: "T",
    FIFF.FIFF_UNIT_T_M: "T/m",
    FIFF.FIFF_UNIT_CEL: "degC",
    FIFF.FIFF_UNIT_S: "S",
    FIFF.FIFF_UNIT_M: "m",
    FIFF.FIFF_UNIT_RAD: "rad",
}
_CUT_SHORT = re.compile(r"Invalid tag|truncated|does not match the file size")
_IRRELEVANT = re.compile(r"naming conventions|Unable to map|[Cc]oordinate|montage|head radius|preload|DigMontage")


def eeg(request: Request) -> dict[str, Any]:
    is_fif = ".fif" in request.path.name.lower()
    with _warnings_as_notes(request):
        try:
            if is_fif and mne.what(request.path) == "epochs":
                return _epochs(request, mne.read_epochs(request.path, proj=False, preload=False))
            raw = mne.io.read_raw(request.path)
        except TypeError as error:
            if "trials" not in str(error):
                raise
            return _epochs(request, mne.read_epochs_eeglab(request.path))
        return {"records": [_continuous(request, raw, [], has_zone=is_fif)]}


def bids(request: Request) -> dict[str, Any]:
    import mne_bids

    os.environ["TZ"] = "UTC"  # MNE-BIDS reads a time without a zone in that of this machine.
    time.tzset()
    path = mne_bids.get_bids_path_from_fname(request.path, check=False)
    with _warnings_as_notes(request):
        raw = mne_bids.read_raw_bids(path)
        facts = {name: value for name, value in path.entities.items() if value and name != "split"}
        # MNE-BIDS keeps only the columns that MNE has a place for.
        facts |= _row(path.root / "participants.tsv", "participant_id", f"sub-{path.subject}")
        scans = next(request.path.parent.parent.glob("*_scans.tsv"), None)
        acquired = _row(scans, "filename", f"{request.path.parent.name}/{request.path.name}").get("acq_time", "n/a")
        has_zone = path.extension == ".fif" if acquired == "n/a" else bool(re.search(r"(Z|[-+]\d\d:\d\d)$", acquired))
        fields = [{"name": name, "value": value, "is_cell": name not in path.entities} for name, value in facts.items()]
        return {"records": [_continuous(request, raw, fields, has_zone=has_zone)]}


def _row(table: Path | None, column: str, key: str) -> dict[str, str]:
    if table is None or not table.is_file():
        return {}
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        row = next((row for row in csv.DictReader(file, delimiter="\t") if row.get(column) == key), {})
    return {name: value for name, value in row.items() if name and value and name != column}


@contextlib.contextmanager
def _warnings_as_notes(request: Request) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught, mne.use_log_level("WARNING"):
        warnings.simplefilter("always", RuntimeWarning)
        yield
    for text in (" ".join(str(warning.message).split())[:300] for warning in caught):
        if _CUT_SHORT.search(text):
            _accept_partial(request, text)
        elif not _IRRELEVANT.search(text):
            request.notes.append(f"MNE says: {text}")


def _accept_partial(request: Request, problem: str) -> None:
    if not request.keep_partial:
        raise Refusal(f"it is cut short ({problem}); fetch it again, or keep what is whole with --keep-partial")
    request.is_partial = True
    request.notes.append("the file is cut short, and what is whole is kept (--keep-partial)")


def _rate(info: mne.Info) -> Fraction:
    return Fraction(info["sfreq"]).limit_denominator(1 << 16)


def _micros(seconds: float, rate: Fraction) -> int:
    """Give a moment that is meant to be a step the very time of that step."""
    step = round(seconds * rate)
    is_step = abs(seconds - step / rate) < min(1e-4, 0.05 / rate)
    return math.floor(step * 1_000_000 / rate) if is_step else round(seconds * 1e6)


def _reserve(request: Request, info: mne.Info, steps: int, dtype: str) -> list[dict[str, Any]]:
    """Describe the channels of a record, and give each its place in the scratch file."""
    channels, offset = [], request.scratch.seek(0, os.SEEK_END)
    for channel, kind in zip(info["chs"], info.get_channel_types(), strict=True):
        own = "float64" if kind == "stim" else dtype
        channels.append(
            {
                "name": channel["ch_name"],
                "unit": "" if kind == "stim" else _UNITS.get(channel["unit"], ""),
                "dtype": own,
                "offset": offset,
                "is_trigger": kind == "stim",
                "metadata": {"type": kind},
            }
        )
        offset += steps * np.dtype(own).itemsize
    return channels


def _put(request: Request, channels: list[dict[str, Any]], start: int, values: np.ndarray[Any, Any]) -> None:
    if np.iscomplexobj(values):
        raise Refusal("it holds complex numbers")
    for channel, row in zip(channels, values, strict=True):
        request.scratch.seek(channel["offset"] + start * np.dtype(channel["dtype"]).itemsize)
        request.scratch.write(row.astype(channel["dtype"]).tobytes())


def _bad_channels(info: mne.Info) -> list[dict[str, Any]]:
    return [{"name": "bad_channels", "value": list(map(str, info["bads"]))}] if info["bads"] else []


def _continuous(request: Request, raw: Any, fields: list[dict[str, Any]], *, has_zone: bool) -> dict[str, Any]:
    steps, rate = int(raw.n_times), _rate(raw.info)
    _check_body(request, raw)
    channels = _reserve(request, raw.info, steps, "float32" if raw.orig_format in ("short", "single") else "float64")
    events, skips = [], []
    for annotation in raw.annotations:
        onset = float(annotation["onset"]) - raw.first_time
        end = onset + float(np.nan_to_num(annotation["duration"]))
        extras = {name: plain(value) for name, value in (annotation.get("extras") or {}).items()}
        events.append(
            {
                "text": str(annotation["description"]),
                "onset": _micros(onset, rate),
                "duration": _micros(end, rate) - _micros(onset, rate),
                "metadata": {name: value for name, value in extras.items() if value is not None} or None,
            }
        )
        if annotation["description"] == "BAD_ACQ_SKIP":  # MNE gives zeros where nothing was recorded.
            skips.append((round(onset * rate), round(end * rate)))
    size = max(1, PIECE_BYTES // (8 * len(channels)))
    for start in range(0, steps, size):
        values = raw.get_data(start=start, stop=min(steps, start + size))
        for first, end in skips:
            values[:, max(0, first - start) : max(0, end - start)] = np.nan
        _put(request, channels, start, values)
    record = {"rate": str(rate), "steps": steps, "channels": channels, "events": events}
    if date := raw.info["meas_date"]:
        since = date + timedelta(seconds=raw.first_time) - datetime(1970, 1, 1, tzinfo=timezone.utc)
        record |= {"start": since // timedelta(microseconds=1), "zoneless": not has_zone}
    return record | {"fields": fields + _bad_channels(raw.info)}


def _check_body(request: Request, raw: Any) -> None:
    """Tell of what MNE does without a word."""
    details = raw._raw_extras[0]
    if "sel" in details and len(set(np.asarray(details["n_samps"])[details["sel"]])) > 1:
        request.notes.append("its channels have several rates, and MNE has resampled them to the fastest")
    if request.path.suffix.lower() == ".vhdr" and isinstance(details["fmt"], str):
        frame_bytes = details["orig_nchan"] * (2 if details["fmt"] == "short" else 4)
        stated = re.search(rb"^DataPoints=(\d+)", request.path.read_bytes(), re.MULTILINE)
        if os.path.getsize(raw.filenames[0]) % frame_bytes or (stated and int(stated[1]) > raw.n_times):
            if details["order"] != "F":
                raise Refusal("it is cut short, and its channels lie one after another; fetch it again")
            _accept_partial(request, f"it ends after {raw.n_times:,} steps")


def _epochs(request: Request, epochs: Any) -> dict[str, Any]:
    """Make a record of each epoch, with its event as the label."""
    names, steps, rate = {code: name for name, code in epochs.event_id.items()}, len(epochs.times), _rate(epochs.info)
    records = []
    for i, (_, _, code) in enumerate(epochs.events):
        channels = _reserve(request, epochs.info, steps, "float64")
        _put(request, channels, 0, epochs.get_data(item=i)[0])
        facts = {} if epochs.metadata is None else {str(n): plain(v) for n, v in epochs.metadata.iloc[i].items()}
        fields = [{"name": name, "value": value} for name, value in ({"label": names[code]} | facts).items()]
        event = {"text": names[code], "onset": _micros(-float(epochs.tmin), rate)}
        record = {"rate": str(rate), "steps": steps, "channels": channels, "events": [event], "label": "label"}
        records.append(record | {"fields": fields + _bad_channels(epochs.info)})
    return {"records": records}
