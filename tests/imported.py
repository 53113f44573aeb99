"""Run `timeloom import`, and read the result back with timenet."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from timenet.reader import TimeFReader
from timenet.registry import DatasetVersion


@dataclass
class Channel:
    values: np.ndarray  # masked where null
    unit: str
    hertz: float | None
    metadata: dict


@dataclass
class Record:
    start: datetime | None
    channels: dict[str, Channel]
    fields: dict
    events: dict[str, list[tuple[int, int, str]]]  # start and end in microseconds, and text
    tasks: list


def run_import(cli, target, *arguments):
    """Return the summary and the records."""
    return json.loads(cli("import", *arguments, "-o", target, "--json").stdout), read_back(target)


def read_back(target):
    """timenet checks the files' checksums first."""
    with TimeFReader(DatasetVersion.open_local(target)) as reader:
        reader.verify()
        dataset = reader.read()
        tasks = {}
        for task in dataset.tasks:
            tasks.setdefault(task.inputs[0].id, []).append(task)
        return [_record(record, tasks.get(record.id, [])) for record in dataset.records]


def _record(record, tasks):
    fields, events = {}, {}
    for annotation in record.annotations:
        if span := annotation.span:
            end = span.start_us if span.is_point else span.exclusive_end
            events.setdefault(annotation.key, []).append((span.start_us, end, annotation.value))
        else:
            fields[annotation.key] = annotation.value
    start = None if record.start_time is None else datetime(1970, 1, 1) + timedelta(microseconds=record.start_time)
    channels = {signal.name: _channel(signal) for signal in record.sources[0].signals}
    return Record(start, channels, fields, {name: sorted(found) for name, found in events.items()}, tasks)


def _channel(signal):
    values, observed = signal.to_numpy_and_mask()
    period = getattr(signal.time_axis, "period_us", None)
    hertz = float(1_000_000 / period) if period else None
    return Channel(np.ma.array(values, mask=~observed), str(signal.spec.unit_value), hertz, signal.metadata)


def assert_same_samples(channel, expected):
    """The peer's float64 values, rounded once to the stored type, with nulls where it has NaN."""
    np.testing.assert_array_equal(np.ma.getmaskarray(channel.values), np.isnan(expected))
    np.testing.assert_array_equal(channel.values.filled(np.nan), expected.astype(channel.values.dtype))
    assert len(np.unique(channel.values.compressed())) == len(np.unique(expected[~np.isnan(expected)]))
