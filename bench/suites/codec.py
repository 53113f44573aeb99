"""The serializers beside cloudly's on 100,000 rows, and the memory of an export as the dataset grows.

Each side runs on one core and counts its processor time, which includes collecting garbage.
"""

import gc
import hashlib
import json
import pickle
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.harness import Context

TURNS, REPEATS = 3, 5
# Our name, cloudly's class, what it calls, and the least speed that we may have beside it.
FORMATS = [
    ("json", "JsonSerializer", "json", 1),
    ("csv", "CsvSerializer", "csv", 1),
    ("avro", "AvroSerializer", "fastavro", 1),
    ("orjson", "OrjsonSerializer", "orjson", 1 / 1.5),
    ("jsonl", "NewlineDelimitedOrjsonSeriealizer", "orjson", 1 / 1.5),
    ("pickle", "PickleSerializer", "pickle", 1 / 1.5),
    ("pickle.zst", "ZstdPickleSerializer", "pickle, zstandard", 1 / 1.5),
    ("parquet", "ParquetSerializer", "PyArrow", 1 / 1.5),
]
AVRO_TYPES = {"id": "int", "at": "long", "sensor": "string", "value": "double", "ok": "boolean", "note": "string"}
AVRO_SCHEMA = {"type": "record", "name": "Row", "fields": [{"name": k, "type": t} for k, t in AVRO_TYPES.items()]}


def write_rows(path: Path, count: int, as_tuples: bool) -> None:
    r = random.Random(0)
    words = ["calm", "gusts", "door open", "recalibrated", "after rain, wet", "naïve fit"]
    rows: list[Any] = [
        {
            "id": i,
            "at": 1_767_225_600_000 + 250 * i,
            "sensor": f"north-{r.randrange(500)}",
            "value": round(r.gauss(20, 5), 3) if i % 2 else r.random(),
            "ok": r.random() < 0.9,
            "note": " ".join(r.choices(words, k=r.randrange(4))),
        }
        for i in range(count)
    ]
    if as_tuples:  # which Python's csv writes much faster than mappings
        rows = [tuple(AVRO_TYPES), *(tuple(row.values()) for row in rows)]
    path.write_bytes(pickle.dumps(rows))


def fastest(work: Callable[[], Any]) -> tuple[Any, float]:
    best, result = float("inf"), None
    for _ in range(REPEATS):
        result = None
        start = time.process_time()
        result = work()
        best = min(best, time.process_time() - start)
    return result, best


def serializer_named(name: str) -> Any:
    import pyarrow.parquet  # noqa: F401 (cloudly uses it without importing it)
    from cloudly.util import serializer

    return getattr(serializer, name)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def time_peer(name: str, source: str, output: str) -> dict[str, Any]:
    import fastavro

    peer, rows = serializer_named(name), pickle.loads(Path(source).read_bytes())
    options = {"schema": fastavro.parse_schema(AVRO_SCHEMA)} if name == "AvroSerializer" else {}
    gc.disable()  # Python at its best; Go's collector stays on
    data, write = fastest(lambda: peer.serialize(rows, **options))
    data = data if isinstance(data, bytes) else data.getvalue()
    Path(output).write_bytes(data)
    value, read = fastest(lambda: peer.deserialize(data))
    return {"write": write, "read": read, "digest": digest(value)}


def write_log(path: Path, series: int) -> None:
    r = random.Random(1)
    with path.open("w") as file:
        file.write("series,a,b\n")
        for n in range(series):
            file.writelines(f"s{n},{r.random():.4f},{r.randrange(1000)}\n" for _ in range(500))


def compare_codecs(ctx: Context) -> None:
    count, program = ctx.size(100_000, quick=1000), ctx.go_build("./bench/programs/codec")
    mappings = ctx.generated(f"codec-rows-{count}.pkl", lambda path: write_rows(path, count, False))
    tuples = ctx.generated(f"codec-tuples-{count}.pkl", lambda path: write_rows(path, count, True))
    for name, peer_name, library, must in FORMATS:
        source, theirs, ours = tuples if name == "csv" else mappings, ctx.fresh("theirs"), ctx.fresh("ours")
        peer, mine = [], []
        for _ in range(ctx.size(TURNS, quick=1)):
            peer.append(ctx.call(time_peer, peer_name, source, theirs).result)
            mine.append(ctx.run(program, name, source, theirs, ours, json.dumps(AVRO_SCHEMA)).result)
        ctx.require_equal(f"{name}: the rows read", mine[0]["digest"], peer[0]["digest"])
        written = serializer_named(peer_name).deserialize(ours.read_bytes())
        ctx.require_equal(f"{name}: the rows written", digest(written), peer[0]["digest"])
        for way in ["write", "read"]:
            our_best, their_best = (min(turn[way] for turn in side) for side in (mine, peer))
            ctx.compare(f"{way.title()} {count:,} rows, {name}", f"cloudly ({library})", our_best, their_best, must)


def measure_export(ctx: Context) -> None:
    small, datasets = ctx.size(400, quick=10), []
    for series in [small, 10 * small]:
        log = ctx.generated(f"codec-log-{series}.csv", lambda path, series=series: write_log(path, series))  # type: ignore[misc]
        datasets.append(ctx.fresh(f"dataset-{series}"))
        ctx.timeloom("import", log, "--series", "series", "--freq", "1s", "-o", datasets[-1], cores=2)
    rows = []
    for name in ["values.parquet", "values.csv.zst"]:
        one, ten = (ctx.timeloom("export", d, "--table", "values", "-o", ctx.fresh(name), "--json") for d in datasets)
        ctx.require_equal("rows exported", ten.result["rows"], 10 * one.result["rows"])
        ctx.limit(f"Export {name}, peak memory for ten times the data", ten.peak_mb / one.peak_mb, 1.5, "x")
        rate = ten.result["rows"] / ten.cpu / 1e6
        rows.append([name, f"{ten.result['rows']:,}", f"{rate:.1f}", f"{one.peak_mb:.0f}", f"{ten.peak_mb:.0f}"])
    ctx.table("Export on one core", ["File", "Rows", "Million rows/s", "MB for a tenth", "MB"], rows)


def run(ctx: Context) -> None:
    compare_codecs(ctx)
    measure_export(ctx)
