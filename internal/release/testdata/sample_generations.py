"""Usage: sample_generations.py ROOT

Writes the early and the late form of the first generation, as ROOT/early and ROOT/late, with PyArrow alone.
"""

import json
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from schema3_tables import file_record

S, I, F = pa.string(), pa.int64(), pa.float64()  # noqa: E741


def write(release, path, schema, rows):
    (release / path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(schema)), release / path, compression="zstd")
    return path


def write_index(release, path, sample_type, chunks):
    schema = {"sample_id": sample_type, "time_series_id": S, "chunk_idx": pa.int32(), "chunk_file": S}
    schema |= {"chunk_major_idx": I, "chunk_minor_idx": I, "n_values": pa.int32()}
    return write(release, path, schema, [dict(zip(schema, chunk, strict=True)) for chunk in chunks])


def write_manifest(release, **members):
    card = {"dataset_id": "acme/pumps", "dataset_version": "0.1.0", "name": "Pumps", "description": "Two runs."}
    manifest = {"timef_format_version": 1, "dataset_id": "acme/pumps", "metadata": card | {"license": "MIT"}}
    (release / "manifest.json").write_text(json.dumps(manifest | members, indent=2))


def write_early(release):
    """Float seconds, views, bare paths and the first names of the task types."""
    series = {"spec_type": S, "channel": S, "source_id": S, "time_series_id": S}
    series |= {"sampling_rate_hz": F, "t_start_s": F, "t_end_s": F}

    def one(channel, key, rate, start, n):
        return dict(zip(series, ["pressure", channel, None, key, rate, start, start + n / rate], strict=True))

    samples = [
        {"sample_id": "s1", "view": "full", "subject_ids": ["ann"], "annotation_ids": ["a2", "a1"],
         "time_series": [one("out", "t2", 500.0, 0.004, 3), one("in", "t1", 44100.0, 0.0, 2)]},
        {"sample_id": "s2", "view": "window", "subject_ids": [], "annotation_ids": ["a3"],
         "time_series": [one("out", "t3", 1 / 3600, 7200.0, 2), one("in", "t4", 1 / 0.0003, 0.0, 1)]},
    ]  # fmt: skip
    sample = {"sample_id": S, "view": S, "subject_ids": pa.list_(S), "time_series": pa.list_(pa.struct(series))}
    sample |= {"task_ids": pa.list_(S), "annotation_ids": pa.list_(S)}
    annotation = {"id": S, "key": S, "annotation_type": S, "value": S, "start_time_s": F, "end_time_s": F}
    annotation |= {"time_series_ids": pa.list_(S), "sample_ids": pa.list_(S)}
    annotations = [
        {"id": "a1", "key": "rig", "annotation_type": "static", "value": '"A"', "sample_ids": ["s1"]},
        {"id": "a2", "key": "burst", "annotation_type": "interval", "start_time_s": 0.004, "end_time_s": 0.007,
         "time_series_ids": ["t2"], "sample_ids": ["s1"]},
        {"id": "a3", "key": "peak", "annotation_type": "point", "value": "1.5", "start_time_s": 7200.1,
         "sample_ids": ["s2"]},
    ]  # fmt: skip
    shard = "time_series/shard-00000.parquet"
    values = [[1, 2], [3, 4], [5], [6, 7], [8]]
    write(release, shard, {"values": pa.list_(pa.float32())}, [{"values": chunk} for chunk in values])
    chunks = [("s1", "t1", 0), ("s1", "t2", 0), ("s1", "t2", 1), ("s2", "t3", 0), ("s2", "t4", 0)]
    chunks = [(*chunk, shard, 0, row, len(values[row])) for row, chunk in enumerate(chunks)]
    span = pa.struct({"start_s": F, "end_s": F, "time_series_ids": pa.list_(S)})
    task = {"id": S, "sample_ids": pa.list_(S), "from_task_ids": pa.list_(S), "prompt": S, "scope": span, "target": S}
    tasks = {
        "labeling": {"id": "k1", "sample_ids": ["s1"], "target": "worn", "scope": {"start_s": 0.004, "end_s": 0.006}},
        "captioning": {"id": "k2", "sample_ids": ["s2"], "target": "Flat."},
        "question_and_answer": {"id": "k3", "sample_ids": ["s2"], "prompt": "Why?", "target": "So.", "grade": 3},
        "reasoning": {"id": "k4", "sample_ids": ["s1"], "from_task_ids": ["k1"], "target": "Hence."},
    }
    files = {
        "samples": write(release, "samples.parquet", sample, samples),
        "annotations": write(release, "annotations.parquet", annotation, annotations),
        "time_series_index": write_index(release, "time_series_index.parquet", S, chunks),
        "tasks": [write(release, f"tasks/task={k}/part-0.parquet", task | {"grade": I}, [v]) for k, v in tasks.items()],
        "time_series": [shard],
    }
    spec = {"spec_type": "pressure", "name": "Pressure", "unit_value": "kilopascal", "data_source": "bench"}
    spec |= {"unit_sampling_rate": "hertz", "unit_timestamp": "second"}
    schema = {"time_series_specs": [spec], "data_sources": [{"data_source_type": "bench", "name": "Bench"}]}
    checksums = {shard: file_record(release, shard)["checksum"]}
    write_manifest(release, files=files, schema=schema, counts={"samples": 2}, checksums=checksums, derived_from=None)


def write_late(release):
    """Microseconds, sample IDs as 16 bytes, tables in parts, and offsets beside the values."""
    first, second, key = uuid.UUID(int=1).bytes, uuid.UUID(int=2).bytes, pa.binary(16)
    span = pa.struct({"start_us": I, "end_us": I, "time_series_ids": pa.list_(S), "frame": S})
    series = {"spec_type": S, "channel": S, "source_id": S, "time_series_id": S, "axis_type": S, "n_values": I}
    series |= dict.fromkeys(["period_numerator_us", "period_denominator", "start_index"], I)
    series |= dict.fromkeys(["first_time_offset_us", "last_time_offset_us"], I)
    sample = {"sample_id": key, "start_time_us": I, "time_span": span, "subject_ids": pa.list_(S)}
    sample |= {"time_series": pa.list_(pa.struct(series)), "task_ids": pa.list_(S), "annotation_ids": pa.list_(S)}
    common = {"spec_type": "count", "n_values": 2}
    regular = {"axis_type": "regular", "period_numerator_us": 2000, "period_denominator": 1, "start_index": 1}
    irregular = {"axis_type": "irregular", "first_time_offset_us": 5, "last_time_offset_us": 50}
    samples = [
        {"sample_id": first, "start_time_us": -5, "time_span": {"start_us": 0, "end_us": 9000, "frame": "seconds"},
         "annotation_ids": ["a1"], "time_series": [common | regular | {"channel": "x", "time_series_id": "t1"}]},
        {"sample_id": second, "annotation_ids": ["a2"], "time_series": [
            common | irregular | {"channel": "y", "time_series_id": "t2"},
            common | {"channel": "z", "time_series_id": "t3", "axis_type": "ordinal"}]},
    ]  # fmt: skip
    annotation = {"id": S, "key": S, "value": S, "span": span, "sample_ids": pa.list_(key)}
    annotations = [
        {"id": "a1", "key": "stage", "value": '"N2"', "span": {"start_us": 2000}, "sample_ids": [first]},
        {"id": "a2", "key": "limits", "value": "[1, 2]", "sample_ids": [second]},
    ]
    shard = "time_series/part-00000000.parquet"
    rows = [{"values": [1, 2]}, {"values": [3, 4], "time_offsets_us": [5, 50]}, {"values": [5, 6]}]
    write(release, shard, {"values": pa.list_(pa.int16()), "time_offsets_us": pa.list_(I)}, rows)
    chunks = [(owner, f"t{row + 1}", 0, shard, 0, row, 2) for row, owner in enumerate([first, second, second])]
    task = {"id": S, "sample_ids": pa.list_(key), "prompt": S, "scope": span, "rationale": S}
    task |= dict.fromkeys(["from_task_ids", "input_annotation_ids", "target_annotation_ids"], pa.list_(S))
    steps = {"start_us": 0, "end_us": 1, "time_series_ids": ["t3"], "frame": "steps"}
    tasks = {
        "classification": ({"target": S, "target_schema": S}, {"target_annotation_ids": ["a1"], "target_schema": "s"}),
        "answer": ({"target": S}, {"prompt": "Why?", "target": "So.", "rationale": "As is."}),
        "scalar_prediction": (
            {"target": F, "unit": S, "target_name": S},
            {"target": 2.5, "unit": "kPa", "sample_ids": [second], "scope": steps},
        ),
        "temporal_localization": ({"target": pa.list_(span), "mode": S}, {"target": [], "mode": "exhaustive"}),
        "forecasting": (
            {"context_sample_ids": pa.list_(key), "target_sample_id": key, "target_span": span},
            {"target_span": {"start_us": 4000, "end_us": 6000, "frame": "seconds"}},
        ),
        "ts_editing": (
            {"source_sample_id": key, "target_sample_id": key},
            {"source_sample_id": first, "target_sample_id": second},
        ),
        "ts_generation": ({"target_sample_id": key}, {"sample_ids": [], "prompt": "Make", "target_sample_id": first}),
        "ts_correspondence": (
            {"candidate_sample_ids": pa.list_(key), "target": pa.list_(key)},
            {"candidate_sample_ids": [first, second], "target": [second]},
        ),
    }
    part = "part-00000000.parquet"
    files = {
        "samples": [write(release, f"samples/part-{i:08}.parquet", sample, [row]) for i, row in enumerate(samples)],
        "annotations": [write(release, f"annotations/{part}", annotation, annotations)],
        "time_series_index": [write_index(release, f"time_series_index/{part}", key, chunks)],
        "tasks": [
            write(release, f"tasks/task={name}/{part}", task | own, [{"id": f"k{i}", "sample_ids": [first]} | row])
            for i, (name, (own, row)) in enumerate(tasks.items(), 1)
        ],
        "time_series": [shard],
    }
    write_manifest(
        release,
        files={group: [file_record(release, path) for path in paths] for group, paths in files.items()},
        schema={
            "time_series_specs": [{"spec_type": "count", "name": "Count", "unit_value": "count", "dtype": "int16"}]
        },
        id_encoding={"sample_id": "uuid16"},
        derived_from={"dataset_version": "0.0.9"},
    )


write_early(Path(sys.argv[1], "early"))
write_late(Path(sys.argv[1], "late"))
