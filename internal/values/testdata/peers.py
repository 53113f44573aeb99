"""PyArrow, DuckDB and zarr-python as oracles: peers.py JOB REQUEST.json. The answer is JSON on stdout."""

import base64
import functools
import json
import sys
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, ZstdCodec

TEXT = ("str", "enum")
STORE = "time_series.zarr"


def to_numpy(signal):
    spec = signal["spec"]
    if spec["dtype"] in TEXT:
        return np.array(signal["strings"], object)
    return np.frombuffer(base64.b64decode(signal["bytes"]), spec["dtype"]).reshape(-1, *spec.get("value_shape", []))


def describe(spec, placed, values, valid, offsets=None):
    signal = {"spec": spec, "placed": placed, "valid": valid.tolist(), "offsets": offsets}
    if spec["dtype"] in TEXT:
        return {**signal, "strings": [text or "" for text in values.tolist()]}
    assert values.dtype == spec["dtype"], (values.dtype, spec)
    return {**signal, "bytes": base64.b64encode(values.tobytes()).decode()}


@functools.cache
def row_group(path, index):
    return pq.ParquetFile(path, page_checksum_verification=True).read_row_group(index)


def from_parquet(root, spec, placed):
    groups = [(row_group(root / p["Path"], p["Major"]), p["Minor"]) for p in placed]
    values = pa.concat_arrays([group["values"][row].values for group, row in groups])
    offsets = [group["time_offsets_us"][row].as_py() for group, row in groups]
    valid = values.is_valid().to_numpy(zero_copy_only=False)
    values = values.cast(pa.string()) if spec["dtype"] in TEXT else values.fill_null(pa.scalar(0).cast(values.type))
    return describe(spec, placed, values.to_numpy(zero_copy_only=False), valid, offsets[0] and sum(offsets, []))


def from_zarr(root, spec, placed):
    def rows(group):
        paths = [p["Path"].replace(STORE, STORE + group) for p in placed]
        paths = [path.replace("_time_offsets/_irregular", "_time_offsets") for path in paths]
        arrays = [zarr.open_array(root / path, mode="r") for path in paths]
        return np.concatenate([a[p["Major"] : p["Major"] + p["Len"]] for a, p in zip(arrays, placed, strict=True)])

    values = rows("")
    if spec["dtype"] == "enum":
        values = np.array(spec["categories"], object)[values]
    valid = rows("/_validity") if "missing" in spec else np.ones(len(values), bool)
    offsets = rows("/_time_offsets").tolist() if "_irregular" in placed[0]["Path"] else None
    return describe(spec, placed, values, valid, offsets)


def read_signal(root, spec, placed):
    return (from_zarr if placed[0]["Path"].startswith(STORE) else from_parquet)(root, spec, placed)


def read(datasets):
    for dataset in datasets:
        root = Path(dataset["path"])
        dataset["signals"] = [read_signal(root, s["spec"], s["placed"]) for s in dataset["signals"]]
        for path in root.glob("time_series/*.parquet"):
            by_duckdb = duckdb.read_parquet(str(path)).to_arrow_table()
            assert repr(by_duckdb.to_pydict()) == repr(pq.read_table(path).to_pydict()), path
    return datasets


def only(encoding, dtypes):
    return {"use_dictionary": False, "column_encoding": {"values.list.element": encoding}, "dtypes": dtypes}


INTEGERS = ("int8", "int16", "int32", "uint8", "uint16", "uint32")
SMALL_PAGES = {"data_page_size": 64, "write_batch_size": 50}
PARQUET_VARIANTS = {
    "defaults": {},
    **{codec: {"compression": codec} for codec in ("none", "gzip", "lz4", "brotli", "zstd")},
    "rows across pages": SMALL_PAGES,
    "page index": {**SMALL_PAGES, "write_page_index": True, "write_page_checksum": True},
    "version 2 pages": {**SMALL_PAGES, "data_page_version": "2.0", "compression": "zstd"},
    "plain version 2 pages": {"data_page_version": "2.0", "use_dictionary": False, "compression": "none"},
    "old format": {"version": "1.0", "store_schema": False, "write_statistics": False},
    "abandoned dictionary": {**SMALL_PAGES, "dictionary_pagesize_limit": 64},
    "abandoned dictionary, indexed": {**SMALL_PAGES, "dictionary_pagesize_limit": 64, "write_page_index": True},
    "legacy list names": {"use_compliant_nested_type": False},
    "required": {"required": True},
    "narrower": {"narrow": True, "dtypes": ("float32", "float64", "int32")},
    "deltas": only("DELTA_BINARY_PACKED", INTEGERS),
    "split bytes": only("BYTE_STREAM_SPLIT", (*INTEGERS, "float32", "float64")),
    "string lengths": only("DELTA_LENGTH_BYTE_ARRAY", TEXT),
    "string prefixes": only("DELTA_BYTE_ARRAY", TEXT),
}


def to_parquet(root, index, signal, dtypes=None, required=False, narrow=False, **options):
    spec, values, valid = signal["spec"], to_numpy(signal), np.array(signal["valid"])
    if spec.get("value_shape") or spec["dtype"] not in (dtypes or [spec["dtype"]]):
        return None
    if narrow:
        values = (np.arange(len(values)) * 7919).astype("int16")
        signal = describe(spec, None, values.astype(spec["dtype"]), valid)
    array = pa.array(values, pa.string() if spec["dtype"] in TEXT else None, mask=~valid)
    element = pa.field("element", array.type, nullable=not (required and valid.all()))
    starts = [*range(0, len(array), 90), len(array)]
    column = pa.ListArray.from_arrays(starts, array, pa.list_(element))
    schema = pa.schema([("time_offsets_us", pa.list_(pa.int64())), pa.field("values", column.type, not required)])
    table = pa.table([pa.nulls(len(column), pa.list_(pa.int64())), column], schema=schema)
    pq.write_table(table, root / f"{index}.parquet", row_group_size=3, **options)
    lengths = np.diff(starts).tolist()
    placed = [{"Path": f"{index}.parquet", "Major": i // 3, "Minor": i % 3, "Len": n} for i, n in enumerate(lengths)]
    return {**signal, "placed": placed}


ZARR_VARIANTS = {
    **{
        f"{codec} {shuffle}": {"compressors": BloscCodec(cname=codec, shuffle=shuffle), "chunk": 400, "shard": 2}
        for codec in ("zstd", "lz4", "lz4hc", "zlib", "blosclz")
        for shuffle in ("noshuffle", "shuffle", "bitshuffle")
    },
    "odd blocks": {"compressors": BloscCodec(cname="zstd", shuffle="bitshuffle", blocksize=256), "chunk": 333},
    "level 0": {"compressors": BloscCodec(clevel=0)},
    "defaults": {},
    "raw": {"compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "."}},
    "gzip and checksum": {"compressors": [GzipCodec(), Crc32cCodec()], "big_endian": True},
    "other axes divided": {"compressors": ZstdCodec(), "divide": True, "shard": 2},
    "other axes in files": {"divide": True},
    "index first": {"index_first": True},
    "fill of its own": {"fill": True},
}


def to_zarr(root, index, signal, chunk=200, shard=0, divide=False, **options):
    spec, values = signal["spec"], to_numpy(signal)
    if spec["dtype"] == "enum":
        values = np.array([spec["categories"].index(label) for label in values], "int32")
    is_big, index_first, fill = (options.pop(key, False) for key in ("big_endian", "index_first", "fill"))
    twins = {"": values, **({"/_validity": np.array(signal["valid"])} if "missing" in spec else {})}
    for group, data in twins.items():
        own = dict(options, chunks=(chunk, *(min(2, n) if divide else n for n in data.shape[1:])))
        if shard:
            own["shards"] = (shard * chunk, *own["chunks"][1:-1], *(2 * n for n in own["chunks"][1:][-1:]))
        if data.dtype != object and is_big:
            own["serializer"] = BytesCodec(endian="big")
        if data.dtype != object and index_first:
            inner = (chunk // 4, *data.shape[1:])
            own.update(serializer=ShardingCodec(chunk_shape=inner, index_location="start"), compressors=None)
        if fill:
            own["fill_value"] = float("inf") if data.dtype.kind == "f" else data.flat[0]
        dtype = str if data.dtype == object else data.dtype
        array = zarr.create_array(f"{root}/{STORE}{group}/{index}", shape=data.shape, dtype=dtype, **own)
        array[:] = data
    return {**signal, "placed": [{"Path": f"{STORE}/{index}", "Major": 0, "Minor": -1, "Len": len(values)}]}


def write(request):
    """Store signals in every variant. Zarr is slow to write, so each variant gets a share of them, and all tensors."""
    datasets = []
    for backend, store, variants in (("parquet", to_parquet, PARQUET_VARIANTS), ("zarr", to_zarr, ZARR_VARIANTS)):
        for turn, (name, options) in enumerate(variants.items()):
            root = Path(request["path"]) / backend / name
            root.mkdir(parents=True)
            stored = [
                store(root, i, signal, **options)
                for i, signal in enumerate(request["signals"])
                if backend == "parquet"
                or (i + turn) % 5 == 0
                or ("divide" in options and "value_shape" in signal["spec"])
            ]
            datasets.append({"path": str(root), "backend": backend, "signals": [s for s in stored if s]})
    return datasets


def locators(root):
    """Each signal's spec type and chunks, from the control tables of 0.11 or 0.1."""
    if (root / "control.duckdb").exists():
        query = """select signal_key, spec_type, value_path, chunk_major_index, chunk_minor_index, c.n_values
                   from signal_chunks c join signals using (signal_key) order by signal_key, chunk_index"""
        rows = duckdb.connect(root / "control.duckdb", read_only=True).sql(query).fetchall()
    else:
        query = """select distinct time_series_id, spec_type, chunk_file, chunk_major_idx, chunk_minor_idx, n_values
                   from read_parquet(?) order by time_series_id, chunk_idx"""
        rows = duckdb.execute(query, [f"{root}/time_series_index/*.parquet"]).fetchall()
    signals = {}
    for key, spec_type, path, major, minor, length in rows:
        placed = {"Path": path, "Major": major, "Minor": -1 if minor is None else minor, "Len": length}
        signals.setdefault(key, (spec_type, []))[1].append(placed)
    return signals.values()


def releases(paths):
    datasets = []
    for root in map(Path, paths):
        manifest = json.loads((root / "manifest.json").read_text())
        specs = {spec["spec_type"]: spec for spec in manifest["schema"]["time_series_specs"]}
        for spec in specs.values():
            spec.update({"missing": {}} if spec["nullable"] else {})
        signals = [read_signal(root, specs[spec_type], placed) for spec_type, placed in locators(root)]
        datasets.append({"path": str(root), "backend": manifest["values_backend"], "signals": signals})
    return datasets


def payloads(paths):
    expected = pa.schema(
        [
            ("text", pa.string()),
            ("texts", pa.list_(pa.field("element", pa.string(), nullable=False))),
            ("time_offsets", pa.list_(pa.field("element", pa.int64(), nullable=False))),
        ]
    )
    tables = [pq.read_table(path, page_checksum_verification=True) for path in paths]
    assert all(table.schema.equals(expected) for table in tables), tables[0].schema
    table = pa.concat_tables(tables)
    pq.write_table(table, Path(paths[0]).with_name("rewritten.parquet"), row_group_size=2)
    return table.to_pylist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job = {job.__name__: job for job in (read, write, releases, payloads)}[sys.argv[1]]
    json.dump(job(json.loads(Path(sys.argv[2]).read_text())), sys.stdout)
