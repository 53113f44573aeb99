"""The peers of the ECG suites, each used as well as we know how. These functions run in child processes."""

import csv
import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bench.ecg_data import BATCH_SIZE, LATER_EPOCHS, LEADS, STEPS
from bench.harness import processor_time, timed
from bench.passes import measure, shuffled_batches

RELEASE = "bench/data/1.0.0"


def store_records(out: str, records: Iterable[Any], **options: int) -> None:
    """Have timenet write its records at RELEASE under out, with zstd at level 1."""
    from timenet import types
    from timenet.dataset import TimeFDataset
    from timenet.writer import TimeFWriter

    card = types.DatasetMetadata(
        dataset_id="bench/data",
        dataset_version=types.Version(1, 0, 0),
        name="Data",
        description="For benchmarks.",
        license=types.License("CC0-1.0"),
    )
    dataset = TimeFDataset(metadata=card)
    for record in records:
        dataset.add_record(record=record)
    dataset.derive_schema()
    with TimeFWriter(Path(out), dataset, compression_level=1, **options) as writer:
        writer.write()


def write_timenet(
    out: str, records: Iterator[tuple[str, dict[str, Any], dict[str, str]]], hertz: int, **options: int
) -> None:
    """Store records, each a name, signals and fields, at RELEASE under out."""
    from timenet import types
    from timenet.dataset import Record, RegularAxis, Signal, Source

    stored = []
    spec = types.TimeSeriesSpec(spec_type="voltage", name="Voltage", unit_value=types.ureg.millivolt)
    axis = RegularAxis.from_rate_hz(hertz)
    for name, channels, fields in records:
        # timenet sorts by source_id, and without one would scatter a record's channels over the files.
        signals = tuple(
            Signal(spec=spec, time_axis=axis, name=key, data=data, source_id=name) for key, data in channels.items()
        )
        record = Record(record_id=name, sources=(Source(name=name, signals=signals),))
        record.add_annotations(types.Annotation(key=key, value=value) for key, value in fields.items())
        stored.append(record)
    store_records(out, stored, **options)


def spare_wfdb_pandas() -> None:
    """For each field of a header, wfdb looks up a default in a data frame. With pandas 3 that is most of its time."""
    from wfdb.io import _header

    for name in ("RECORD_SPECS", "SIGNAL_SPECS"):
        frame = getattr(_header, name)
        cells = {(row, column): frame.loc[row, column] for row in frame.index for column in frame.columns}
        setattr(_header, name, SimpleNamespace(index=list(frame.index), loc=cells))


def import_with_wfdb(corpus: str, out: str, options: dict[str, int], patched: bool = True) -> None:
    """Each record is read once, as float32, when timenet comes to write it. Its leads are known beforehand."""
    import numpy as np
    import pyarrow as pa
    import timenet.writer  # noqa: F401 (loading it is not timed)
    import wfdb
    from timenet import types
    from timenet.dataset import Record, RegularAxis, Signal, Source

    spec = types.TimeSeriesSpec(spec_type="voltage", name="Voltage", unit_value=types.ureg.millivolt)
    shared = {"spec": spec, "time_axis": RegularAxis.from_rate_hz(500), "n_values": STEPS}

    @functools.lru_cache(maxsize=1)
    def leads_of(name: str) -> Any:
        return np.ascontiguousarray(wfdb.rdrecord(f"{corpus}/{name}", return_res=32).p_signal.T)

    def load(name: str, lead: int) -> Any:
        return pa.array(leads_of(name)[lead])

    def records() -> Iterator[Any]:
        with open(f"{corpus}/labels.csv") as table:
            for row in csv.DictReader(table):
                name = row["record"]
                signals = tuple(
                    Signal.from_loader(name=lead, loader=functools.partial(load, name, i), source_id=name, **shared)
                    for i, lead in enumerate(LEADS)
                )
                record = Record(record_id=name, sources=(Source(name=name, signals=signals),))
                record.add_annotations(types.Annotation(key=key, value=value) for key, value in row.items())
                yield record

    if patched:
        spare_wfdb_pandas()
    with timed(processor_time):
        store_records(out, records(), **options)


def open_timenet(release: str) -> Any:
    from timenet.reader import TimeFReader
    from timenet.registry import DatasetVersion

    return TimeFReader(DatasetVersion.open_local(release))


def timenet_epoch(release: str, shuffle: bool) -> int:
    import numpy as np
    import timenet.reader  # noqa: F401 (loading it is not timed)

    def batches() -> Iterator[Any]:
        records = list(open_timenet(release).iter_records(with_annotations=False))
        count = len(records)
        in_order = [range(start, min(count, start + BATCH_SIZE)) for start in range(0, count, BATCH_SIZE)]
        for positions in shuffled_batches(count, BATCH_SIZE) if shuffle else in_order:
            batch = np.empty((len(positions), len(LEADS), STEPS), np.float32)
            for row, position in zip(batch, positions, strict=True):
                for signal in records[position].signals:
                    row[LEADS.index(signal.name)] = signal.to_numpy()
            yield batch

    return measure(batches)


def write_npy(corpus: str, out: str) -> None:
    """Write all records as one float32 array, with the values that wfdb reads."""
    import numpy as np

    paths = sorted(Path(corpus).glob("*.dat"))
    array = np.lib.format.open_memmap(out, "w+", np.float32, (len(paths), len(LEADS), STEPS))
    for row, path in zip(array, paths, strict=True):
        row[:] = np.fromfile(path, "<i2").reshape(STEPS, len(LEADS)).T / 1000
    array.flush()


def memmap_epoch(path: str) -> int:
    """Time later epochs: the first has mapped every page."""
    import numpy as np

    array = np.load(path, mmap_mode="r")

    def batches() -> Iterator[Any]:
        return (array[positions] for positions in shuffled_batches(len(array), BATCH_SIZE))

    for _ in batches():
        pass
    return measure(lambda: (batch for _ in range(LATER_EPOCHS) for batch in batches()))


def write_lance(npy: str, out: str) -> None:
    import lance
    import numpy as np
    import pyarrow as pa

    values = pa.FixedSizeListArray.from_arrays(np.load(npy, mmap_mode="r").reshape(-1), len(LEADS) * STEPS)
    lance.write_dataset(pa.table({"values": values}), out)


def lance_epoch(path: str) -> int:
    import lance

    def batches() -> Iterator[Any]:
        dataset = lance.dataset(path)
        for positions in shuffled_batches(dataset.count_rows(), BATCH_SIZE):
            column = dataset.take(positions, columns=["values"]).column(0)
            values = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            yield values.flatten().to_numpy().reshape(-1, len(LEADS), STEPS)

    return measure(batches)
