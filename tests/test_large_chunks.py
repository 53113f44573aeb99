"""Sound datasets that timenet wrote with chunks far larger than its default."""

from fractions import Fraction

import numpy as np
import pyarrow.parquet as pq
import pytest
import timeloom as tl
from timenet import dataset as model
from timenet import types
from timenet.writer import TimeFWriter


def write_with_timenet(root, values, **options):
    card = types.DatasetMetadata("test/large", types.Version(1, 0, 0), "Large", "Large.", types.License.CC0_1_0)
    dataset = model.TimeFDataset(metadata=card)
    spec = types.TimeSeriesSpec("level", "level", types.ureg.Unit(""), str(values.dtype))
    signal = model.Signal.from_values(values, spec=spec, name="x", time_axis=model.RegularAxis(period_us=Fraction(1)))
    dataset.add_record(record=model.Record(record_id="r", sources=(model.Source(name="gauge", signals=(signal,)),)))
    dataset.derive_schema()
    with TimeFWriter(root, dataset, compression_level=1, **options) as writer:
        writer.write()
    return root / "test" / "large" / "1.0.0"


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: np.arange(1000, dtype="float32"), {"values_backend": "zarr", "chunk_max_bytes": 128 << 20}),
        (lambda: np.full(20_000_000, 7, "uint8"), {"chunk_max_bytes": 32 << 20}),
    ],
    ids=["zarr", "parquet"],
)
def test_large_chunks_are_read(make, options, tmp_path):
    values = make()
    [record] = tl.open(write_with_timenet(tmp_path, values, **options))
    assert np.array_equal(record.signals[0].to_numpy(), values)


def test_our_parquet_files_name_their_writer_and_its_version(cli, tmp_path):
    cli("convert", write_with_timenet(tmp_path, np.ones(3, "float32")), "--compression", "lz4", "-o", tmp_path / "ours")
    [shard] = (tmp_path / "ours").rglob("*.parquet")
    assert pq.read_metadata(shard).created_by == f"timeloom version {tl.__version__}"
