"""The Python side of TestPeers: `write DIR SEED COUNT` makes cases, and `check DIR` reads what Go wrote for them.

A case is a directory entry NAME.theirs, written by cloudly, fastavro or PyArrow. `want` is the text of what that
library reads back. Go must read the same, and the library must read the same from NAME.ours.
"""

import csv
import datetime as dt
import decimal
import gzip
import io
import json
import math
import pickle
import random
import struct
import sys
from pathlib import Path

import fastavro
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import zstandard
from cloudly.util import serializer as s

CHARACTERS = "ab Z09,;\"'\\/<\t\r\n\b\f\x01\x1f\x7f\xa0\xe9\u2028\u6e29\U0001f600"


def text(r):
    return "".join(r.choices(CHARACTERS, k=r.choice([0, 1, 3, 12])))


def number(r):
    bits = struct.unpack("d", r.randbytes(8))[0]
    return r.choice([bits if math.isfinite(bits) else -0.0, round(r.uniform(-99, 99), 3), 10.0 ** r.randint(-9, 18)])


def integer(r):
    return r.choice([1, -1]) * (2 ** r.randint(0, 62) + r.choice([-1, 0]))


def scalar(r):
    return r.choice([text, number, integer, lambda r: r.choice([None, True, False])])(r)


def value(r, depth=3, python=False):
    kinds = [lambda: scalar(r)]
    if python:
        kinds += [
            lambda: r.choice([r.randbytes(r.choice([0, 2, 300])), bytearray(r.randbytes(2)), {text(r)}, frozenset()]),
            lambda: r.choice([integer(r) * 2 ** r.choice([1, 9, 2100]), math.inf, math.nan, "\ud800"]),
        ]
    if depth:
        items = [value(r, depth - 1, python) for _ in range(r.randint(0, 5))]
        kinds += [lambda: items, lambda: {text(r): item for item in items}]
        if python:
            kinds += [lambda: tuple(items), lambda: {(scalar(r), i): item for i, item in enumerate(items)}]
    return r.choice(kinds)()


def record(r):
    events = [{"at": integer(r), "kind": text(r)} for _ in range(r.randint(0, 2))]
    return {"id": integer(r), "ok": r.random() < 0.5, "x": number(r), "site": {"name": text(r)}, "events": events}


def show(v):
    """Python's repr, with the kinds that Go spells differently reduced to plain data."""
    if isinstance(v, np.ndarray | np.generic):
        return show(v.tolist())
    if hasattr(v, "to_pytimedelta"):
        return show(v.to_pytimedelta())
    if isinstance(v, dt.date | dt.time | dt.timedelta):
        return repr(str(v))
    if isinstance(v, decimal.Decimal):
        return f"{v:f}"
    if isinstance(v, dict):
        return "{" + ", ".join(f"{show(k)}: {show(x)}" for k, x in v.items()) + "}"
    if isinstance(v, list) and v and all(type(x) is Pair for x in v):
        return show(dict(v))
    if isinstance(v, list):
        return "[" + ", ".join(map(show, v)) + "]"
    return repr(v)


class Pair(tuple):
    """An entry of an Arrow map."""


def from_arrow(rows):
    return [{k: [Pair(p) for p in v] if k == "tags" and v else v for k, v in row.items()} for row in rows]


def arrow_bytes(rows, schema, new):
    table, sink = pa.Table.from_pylist(rows, schema), io.BytesIO()
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return sink


def avro_bytes(rows, schema, codec):
    sink = io.BytesIO()
    fastavro.writer(sink, schema, rows, codec=codec)
    return sink


def unsized_zstd(rows):
    parts = [zstandard.ZstdCompressor().compressobj() for _ in "ab"]
    data = orjson.dumps(rows)
    return b"".join(z.compress(d) + z.flush() for z, d in zip(parts, [data[:1], data[1:]], strict=True))


CSV_DIALECTS = {
    "csv": {},
    "csv-semicolon-all": {"delimiter": ";", "quotechar": "'", "quoting": csv.QUOTE_ALL, "lineterminator": "\n"},
    "csv-escaped": {"escapechar": "\\", "doublequote": False},
    "csv-unquoted": {"escapechar": "\\", "quoting": csv.QUOTE_NONE},
    "csv-wide-delimiter": {"delimiter": "\xe9"},
    "csv-numeric": {"quoting": csv.QUOTE_NONNUMERIC},
}

READERS = {
    "json": s.JsonSerializer.deserialize,
    "json-indented": s.JsonSerializer.deserialize,
    "json-utf16": lambda data: s.JsonSerializer.deserialize(data, encoding="utf-16"),
    "orjson": s.OrjsonSerializer.deserialize,
    "orjson-indented": s.OrjsonSerializer.deserialize,
    "orjson.zlib": s.ZstdPickleSerializer.ZOrjsonSerializer.deserialize,
    "orjson.zst": s.ZstdPickleSerializer.ZstdOrjsonSerializer.deserialize,
    "orjson.gz": lambda data: orjson.loads(gzip.decompress(data)),
    "jsonl": s.NewlineDelimitedOrjsonSeriealizer.deserialize,
    "pickle.zlib": s.ZPickleSerializer.deserialize,
    "pickle.zst": s.ZstdPickleSerializer.deserialize,
    "pickle.lz4": s.Lz4PickleSerializer.deserialize,
    "csv-objects": lambda data: s.CsvSerializer.deserialize(data, as_dict=True),
    "arrow": lambda data: from_arrow(pa.ipc.open_file(data).read_all().to_pylist()),
    "arrows": lambda data: from_arrow(pa.ipc.open_stream(data).read_all().to_pylist()),
    "parquet": lambda data: from_arrow(s.ParquetSerializer.deserialize(data)),
    **dict.fromkeys(["pickle", "pickle-2", "pickle-3", "pickle-4"], s.PickleSerializer.deserialize),
    **dict.fromkeys(["avro", "avro-deflate"], s.AvroSerializer.deserialize),
    **{name: lambda data, o=o: s.CsvSerializer.deserialize(data, **o) for name, o in CSV_DIALECTS.items()},
}

NOON = dt.datetime(2026, 1, 2, 12, 4, 5, 6000)
TYPED = [  # a field's spec and a value
    *((t, 127) for t in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]),
    *((t, "\xe9") for t in ["string", "utf8", "large_string", "large_utf8", ["dictionary", "int8", "string", True]]),
    *((t, b"\0\xff") for t in ["binary", "large_binary", ["binary", 2], ["binary", -1]]),
    *((t, [1.5, None]) for t in [["list_", "float32"], ["list_", "float64", 2], ["large_list", "float64"]]),
    *((["timestamp", unit], NOON) for unit in ["ms", "us", "ns"]),
    *((["duration", unit], dt.timedelta(days=-2, seconds=3)) for unit in ["s", "ms", "us", "ns"]),
    *((t, dt.time(3, 4, 5)) for t in [["time32", "s"], ["time32", "ms"], ["time64", "us"], ["time64", "ns"]]),
    *((t, dt.date(1960, 1, 2)) for t in ["date32", "date64"]),
    *((["decimal128", p, 2], decimal.Decimal("-1.25")) for p in [3, 18, 38]),
    (["timestamp", "s"], NOON.replace(microsecond=0)),
    (["timestamp", "ms", "UTC"], NOON.replace(tzinfo=dt.timezone.utc)),
    (["timestamp", "us", "+05:30"], NOON.replace(tzinfo=dt.timezone.utc)),
    (["dictionary", "int32", "int64"], 7),
    (["struct", [["a", "int8", True], ["b", ["list_", ["list_", "string"]]]]], {"a": 1, "b": [["x"], [], None]}),
    ("null", None),
    (["bool_"], True),
    ("uint64", 2**64 - 1),
]
NESTED = {"type": "record", "name": "L", "fields": [{"name": "b", "type": "int"}]}  # takes its parent's namespace
AVRO_TYPED = [
    (["null", "float", "double"], 0.1),
    ({"type": "record", "name": "N", "namespace": "x.y", "fields": [{"name": "n", "type": NESTED}]}, {"n": {"b": 1}}),
    (["null", {"type": "array", "items": "int"}], []),
    (["null", "double", "long"], 2**60 + 1),
    ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, "B"),
    ({"type": "fixed", "name": "F", "size": 2}, b"\0\xff"),
    ("F", b"ab"),
    ({"type": "map", "values": "bytes"}, {"a": b""}),
    ({"type": "array", "items": "null"}, [None, None]),
    ({"type": "int", "logicalType": "date"}, dt.date(1960, 1, 2)),
    ({"type": "int", "logicalType": "time-millis"}, NOON.time()),
    ({"type": "long", "logicalType": "timestamp-millis"}, NOON.replace(tzinfo=dt.timezone.utc)),
    ({"type": "long", "logicalType": "local-timestamp-micros"}, NOON),
    ({"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}, decimal.Decimal("-1.28")),
    ({"type": "fixed", "name": "D", "size": 4, "logicalType": "decimal", "precision": 5}, decimal.Decimal(-7)),
    ({"type": "record", "name": "L", "fields": [{"name": "to", "type": ["null", "L"]}]}, {"to": {"to": None}}),
]


def arrays():
    cube = np.arange(24).reshape(2, 3, 4)
    kinds = ["?", "i1", ">i2", "i4", "i8", "u1", "u2", "u4", ">u8", "f2", ">f4", "f8", "U2", ">U2"]
    odd = [cube.T, cube.transpose(1, 2, 0), cube[:, ::2], np.zeros((0, 3)), np.array(2.5), np.array(["\xe9\u6e29", ""])]
    return [*(cube.astype(k) for k in kinds), *odd, np.float32(0.5), np.int64(-3), np.bool_(True), np.str_("a")]


def random_cases(r):
    """Yield the codec, its bytes, and what else Go needs. With `source`, Go's bytes for that value must be equal."""
    plain = [value(r) for _ in range(6)]
    yield "json", s.JsonSerializer.serialize(plain), {"source": plain}
    yield "json-indented", s.JsonSerializer.serialize(plain, indent=3, sort_keys=True), {"source": plain}
    yield "json-utf16", s.JsonSerializer.serialize(plain, encoding="utf-16"), {"source": plain}
    yield "orjson", s.OrjsonSerializer.serialize(plain), {"source": plain}
    yield "orjson-indented", s.OrjsonSerializer.serialize(plain, option=orjson.OPT_INDENT_2), {"source": plain}
    yield "jsonl", s.NewlineDelimitedOrjsonSeriealizer.serialize(plain), {"source": plain}
    yield "orjson.zlib", s.ZstdPickleSerializer.ZOrjsonSerializer.serialize(plain), {}
    yield "orjson.zst", s.ZstdPickleSerializer.ZstdOrjsonSerializer.serialize(plain), {}
    yield "orjson.zst", unsized_zstd(plain), {"want": show(plain)}
    yield "orjson.gz", gzip.compress(orjson.dumps(plain)), {}

    rich = [value(r, python=True) for _ in range(6)]
    for protocol in range(6):
        yield f"pickle-{protocol}" if 2 <= protocol <= 4 else "pickle", pickle.dumps(rich + rich, protocol), {}
    yield "pickle.zlib", s.ZPickleSerializer.serialize(rich), {}
    yield "pickle.zst", s.ZstdPickleSerializer.serialize(rich), {}
    yield "pickle.lz4", s.Lz4PickleSerializer.serialize(rich), {}

    table = [{"a": text(r), "b,": scalar(r), "c": [value(r, 2, python=True)]} for _ in range(5)]
    yield "csv-objects", s.CsvSerializer.serialize(table), {"source": table}
    for name, options in CSV_DIALECTS.items():
        cells = [text, number] if name == "csv-numeric" else [scalar]
        rows = [["a", "b"], *([r.choice(cells)(r) for _ in "ab"] for _ in range(5))]
        yield name, s.CsvSerializer.serialize(rows, **options), {"source": rows}

    records = [record(r) for _ in range(r.randint(1, 9))]
    example = {"id": 1, "ok": 1.5, "x": 0.5, "site": {"name": ""}, "events": [{"at": 1, "kind": ""}]}
    schema = json.dumps(s.make_avro_schema(example, "Row", "lab")).replace('"int"', '"long"')
    schema = schema.replace('"double"', '"boolean"', 1)
    yield "avro", s.AvroSerializer.serialize(records, schema=json.loads(schema)), {"schema": schema}
    yield "avro-deflate", avro_bytes(records, json.loads(schema), "deflate"), {}
    yield "parquet", s.ParquetSerializer.serialize(records), {"same_schema": True}
    yield "arrow", arrow_bytes(records, None, pa.ipc.new_file), {}


def fixed_cases():
    odd = [{1: 1, 2.5: 2, False: 3, None: 4}, 2**70, math.nan, -math.inf, "\ud800 \udc00"]
    yield "json", s.JsonSerializer.serialize(odd), {"source": odd}
    odd = [math.nan, math.inf, (1, 2), 2**64 - 1, 1.5e-5, 1.5e-6, 1e-10]
    yield "orjson", s.OrjsonSerializer.serialize(odd), {"source": odd}
    odd = [["a"], [""], [None], [], [" b "]]
    yield "csv", s.CsvSerializer.serialize(odd), {"source": odd}
    for protocol in range(6):
        yield f"pickle-{protocol}" if 2 <= protocol <= 4 else "pickle", pickle.dumps(arrays(), protocol), {}

    r = random.Random(0)
    long = [{"id": i, "text": r.randbytes(20).hex() + '"\r\n'} for i in range(9000)]  # many frames, blocks and pieces
    yield "pickle.lz4", s.Lz4PickleSerializer.serialize([*long, "x" * 70000, dict(enumerate(range(2500)))]), {}
    yield "pickle.zst", s.ZstdPickleSerializer.serialize(long), {}
    spread = [{"i": r.choice([None, r.getrandbits(64) - 2**63, i]), "f": r.random(), "t": NOON} for i in range(20000)]
    yield "parquet", s.ParquetSerializer.serialize(spread), {}  # written without dictionaries
    yield "csv-objects", s.CsvSerializer.serialize(long), {"source": long}
    yield "jsonl", s.NewlineDelimitedOrjsonSeriealizer.serialize(long), {"source": long}

    spec = [[f"c{i}", t] for i, (t, _) in enumerate(TYPED)] + [["tags", ["map_", "string", "int16"]]]
    full = {**{f"c{i}": v for i, (_, v) in enumerate(TYPED)}, "tags": [("b", 1), ("a", None)]}
    rows, extra = [full, {}, full], {"schema": json.dumps(spec)}
    yield "parquet", s.ParquetSerializer.serialize(rows, schema_spec=spec), {**extra, "same_schema": True}
    yield "arrows", arrow_bytes(rows, s.make_parquet_schema(spec), pa.ipc.new_stream), extra
    inferred = [{"t": NOON, "d": NOON.date(), "o": NOON.time(), "s": dt.timedelta(1), "n": None, "l": [], "b": b""}]
    yield (
        "parquet",
        s.ParquetSerializer.serialize([{**inferred[0], "p": decimal.Decimal("1.25")}]),
        {"same_schema": True},
    )
    yield "parquet", s.ParquetSerializer.serialize([]), {}

    fields = [{"name": f"c{i}", "type": t} for i, (t, _) in enumerate(AVRO_TYPED)]
    schema = {"type": "record", "name": "Row", "namespace": "lab", "fields": fields}
    rows = [{f"c{i}": v for i, (_, v) in enumerate(AVRO_TYPED)}] * 400
    yield "avro", s.AvroSerializer.serialize(rows, schema=schema), {"schema": json.dumps(schema)}
    yield "avro", s.AvroSerializer.serialize([], schema=schema), {"schema": json.dumps(schema)}


def write(folder, seed, count):
    made = list(fixed_cases())
    for n in range(int(seed), int(seed) + int(count)):
        made += random_cases(random.Random(n))
    cases = []
    for i, (codec, data, extra) in enumerate(made):
        data = data.getvalue() if isinstance(data, io.BytesIO) else data
        name = f"{i}-{codec}"
        (folder / f"{name}.theirs").write_bytes(data)
        if "source" in extra:
            (folder / f"{name}.source").write_bytes(pickle.dumps(extra.pop("source")))
        cases.append({"name": name, "codec": codec, "want": extra.get("want") or show(READERS[codec](data)), **extra})
    (folder / "cases.json").write_text(json.dumps(cases))


def check(folder):
    for case in json.loads((folder / "cases.json").read_text()):
        for way in ["ours", "streamed"]:
            path = folder / f"{case['name']}.{way}"
            try:
                got = show(READERS[case["codec"]](path.read_bytes()))
            except Exception as error:
                got = repr(error)
            if got != case["want"]:
                print(f"{path.name}:\n got {got[:1500]}\nwant {case['want'][:1500]}")
            elif case.get("same_schema"):
                ours, theirs = pq.read_schema(path), pq.read_schema(path.with_suffix(".theirs"))
                if not ours.equals(theirs):
                    print(f"{path.name}:\n got {ours}\nwant {theirs}")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
