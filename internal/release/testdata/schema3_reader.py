"""Usage: schema3_reader.py RELEASE...

Holds each release with Parquet values against the description of control schema 3, with SQL and PyArrow alone.
It prints, by release, the values and offsets of each signal and the prompt of each task.
"""

import json
import math
import sys
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from schema3_tables import PAYLOAD_SCHEMA, TABLES, columns, digest, file_record

KEYS = {
    "manifest": "dataset_id metadata files schema counts values_backend value_encoding parent_cards lineage "
    "payload_sources build_env timef_format_version",
    "card": "dataset_id dataset_version parents source_revision name description license domains tags source_url "
    "license_url citation access access_url yaml_schema_version",
    "spec": "spec_type name unit_value dtype categories value_shape dimension_names missing modality",
    "annotation": "key annotation_type value_type unit description",
    "counts": "records sources signals axes annotation_contents annotation_occurrences tasks signal_chunks "
    "signals_by_spec",
    "files": "control time_series payloads",
    "build_env": "python packages git",
}

# Each query finds rows that break a rule. A target that schema 3 cannot hold is in the metadata, and leaves a gap.
BREACHES = """
FROM signals WHERE null_count IS NULL OR null_count > 0 AND missing_reason IS NULL
FROM signals WHERE missing_reason IS NULL AND missing_description IS NOT NULL
FROM axes WHERE axis_type = 'regular' AND gcd(period_numerator_us, period_denominator) <> 1
SELECT * EXCLUDE (axis_id) FROM axes WHERE axis_type <> 'irregular' GROUP BY ALL HAVING count(*) > 1
FROM records ANTI JOIN clocks USING (clock_id)
SELECT 1 FROM records HAVING list(read_order ORDER BY read_order) <> range(count(*))
FROM annotation_occurrences WHERE (object_id IS NULL) <> (object_type = 'Dataset')
FROM annotation_occurrences WHERE span_type = 'point' AND end_us <> start_us + 1 OR json_type(provenance) <> 'VARCHAR'
FROM annotation_contents ANTI JOIN annotation_occurrences USING (content_id)
FROM tasks WHERE (label_set_id IS NOT NULL) <> (task_type = 'classification')
FROM tasks WHERE input_modalities = [] OR input_modalities <> list_sort(list_distinct(input_modalities))
FROM tasks WHERE scope_type LIKE '%point' AND scope_end IS NOT NULL OR scope_signal_ids = []
FROM tasks WHERE has_inline_targets = (task_id IN (SELECT task_id FROM task_annotation_refs WHERE field LIKE 'target%'))
FROM tasks WHERE strlen(prompt) > 4096 OR strlen(rationale) > 4096
FROM tasks JOIN external_values ON object_id = task_id AND field = 'prompt' WHERE prompt IS DISTINCT FROM ''
FROM task_targets WHERE target_kind LIKE '%point' AND span_end IS NOT NULL OR span_signal_ids = []
SELECT task_id FROM task_targets JOIN tasks USING (task_id) WHERE metadata NOT LIKE '%"span_targets"%' \
    GROUP BY ALL HAVING list(position ORDER BY position) <> range(count(*))
FROM task_targets JOIN tasks USING (task_id) JOIN label_sets USING (label_set_id) \
    WHERE text_value NOT IN (SELECT unnest(labels).name)
FROM records, control_metadata WHERE key = 'last_id.Record' AND record_id > TRY_CAST(value AS BIGINT)
FROM signals, control_metadata WHERE key = 'last_id.Signal' AND signal_id > TRY_CAST(value AS BIGINT)
FROM tasks, control_metadata WHERE key = 'last_id.Task' AND task_id > TRY_CAST(value AS BIGINT)
""".strip().splitlines()


def same(got, want, what):
    assert got == want, f"{release}: {what}: got {got}, want {want}"


def query(text):
    return database.execute(text).fetchall()


def check_manifest():
    cards = [entry["metadata"] for entry in [manifest, *manifest["lineage"], *manifest["parent_cards"].values()]]
    objects = {name: [manifest[name]] for name in ["counts", "files", "build_env"]}
    objects |= {"manifest": [manifest], "card": cards, "spec": manifest["schema"]["time_series_specs"]}
    for name, found in (objects | {"annotation": manifest["schema"]["annotations"]}).items():
        for entry in found:
            same(list(entry), KEYS[name].split(), name)
    for file in sum(manifest["files"].values(), []):
        same(file, file_record(release, file["path"]), "a file")
    for key, source in manifest["payload_sources"].items():
        same(key, "{dataset_id}@{version}".format(**source["release"]), "a source's key")
        paths = sorted({file["path"] for file in source["files"]})
        same(source["files"], [file_record(directory_of(key), path) for path in paths], "pins")
    used = query(
        "SELECT source_key, value_path FROM signal_chunks UNION SELECT source_key, value_path FROM external_values"
    )
    pinned = {(key, file["path"]) for key, source in manifest["payload_sources"].items() for file in source["files"]}
    same(pinned, {pair for pair in used if pair[0]}, "the pinned files")
    parents = {alias: "{dataset_id}@{version}".format(**ref) for alias, ref in manifest["metadata"]["parents"].items()}
    same(dict(query("FROM imports")), parents, "parents")
    for name, count in manifest["counts"].items():
        if isinstance(count, int):
            same([(count,)], query(f"SELECT count(*) FROM {name}"), name)
    same(manifest["counts"]["tasks"], dict(query("SELECT task_type, count(*) FROM tasks GROUP BY 1")), "tasks")


def check_tables():
    same({name for (name,) in query("SHOW TABLES")}, set(TABLES), "tables")
    for table in TABLES:
        same([(row[0], row[1], row[2] == "YES") for row in query(f"DESCRIBE {table}")], columns(table), table)
        if "metadata J" in TABLES[table]:
            for (text,) in query(f"SELECT metadata FROM {table}"):
                same(text, json.dumps(json.loads(text), sort_keys=True, separators=(",", ":"), allow_nan=False), table)
    same(dict(query("FROM control_metadata"))["schema_version"], "3", "the schema version")
    for breach in BREACHES:
        same(query(breach), [], breach)


def directory_of(source_key):
    return release.parents[2] / source_key.replace("@", "/") if source_key else release


def read_packed():
    packed = {}
    for *place, source, path, row, kind, n, checksum in query("FROM external_values"):
        table = pq.read_table(directory_of(source) / path)
        assert table.schema.equals(PAYLOAD_SCHEMA), table.schema
        cells = {name: cell for name, cell in table.to_pylist()[row].items() if cell is not None}
        same((list(cells), len(cells[kind])), ([kind], n), "a packed value")
        same(checksum, digest(cells[kind]) if kind == "time_offsets" else None, "its digest")
        packed[tuple(place)] = cells[kind]
    return packed


def read():
    packed, signals = read_packed(), {}
    for signal, axis in query("SELECT signal_id, axis_id FROM signals"):
        signals[signal] = {"values": [], "offsets": packed.get(("Axis", axis, "time_offsets", 0))}
    for signal, _, path, source, group, row, _ in query("FROM signal_chunks ORDER BY chunk_index"):
        values = pq.ParquetFile(directory_of(source) / path).read_row_group(group)["values"][row].as_py()
        signals[signal]["values"] += [
            json.dumps(v) if isinstance(v, float) and not math.isfinite(v) else v for v in values
        ]
    prompts = query("SELECT task_id, prompt FROM tasks")
    return {
        "signals": signals,
        "prompts": {task: packed.get(("Task", task, "prompt", 0), text) for task, text in prompts},
    }


results = {}
for release in map(Path, sys.argv[1:]):
    manifest = json.loads((release / "manifest.json").read_bytes())
    with duckdb.connect(release / "control.duckdb", read_only=True, config={"threads": 1}) as database:
        check_manifest()
        check_tables()
        results[str(release)] = read()
print(json.dumps(results))
