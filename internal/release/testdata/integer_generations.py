"""Usage: integer_generations.py ROOT

Writes one small dataset in each generation with integer IDs, as ROOT/acme/NAME/1.0.0, with SQL and PyArrow alone.
"""

import json
import struct
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from schema3_tables import PAYLOAD_SCHEMA, TABLES, columns, digest, file_record

ROOT = Path(sys.argv[1])
PART0, PART1, PART2 = (f"time_series/part-{n:08}.parquet" for n in range(3))
PAYLOADS = "payloads/part-00000000.parquet"
OFFSETS = [10, 40, 90]
PRESSURE = "'pressure', 'Pressure', 'kilopascal', 'float32', [], [], [], 'sensor_gap', 'A loose cable'"
STATE = "'state', 'State', NULL, 'enum', ['on', 'off'], [], [], NULL, NULL"
COUNT = "'count', 'Count', 'dimensionless', 'int16', [], [], [], NULL, NULL"

ROWS = f"""
INSERT INTO control_metadata VALUES ('last_id.Record', '20'), ('last_id.Signal', '30'), ('last_id.Task', '40');
INSERT INTO clocks VALUES (1, 1700000000000000);
INSERT INTO records VALUES (3, 1, 0, 1000000, '{{"rig":"\\u00e9"}}', 1), (7, 1, NULL, NULL, '{{}}', 0);
INSERT INTO sources VALUES (3, 7, NULL, 'bench', '{{}}'), (2, 3, 1, 'probe', '{{}}'), (1, 3, NULL, 'bench', '{{}}');
INSERT INTO axes VALUES (1, 'regular', 10000, 441, 2, 20000, NULL, NULL),
    (2, 'irregular', NULL, NULL, NULL, NULL, 10, 90), (3, 'ordinal', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO signals VALUES (15, 3, 'count', 3, {COUNT}, 2, 0, '{{}}', 'time_series'),
    (11, 1, 'p', 1, {PRESSURE}, 5, 1, '{{}}', 'audio'), (12, 2, 'state', 2, {STATE}, 3, 0, '{{}}', 'time_series'),
    (14, 3, 'p', 2, {PRESSURE}, 3, 0, '{{}}', 'audio');
INSERT INTO signal_chunks VALUES (11, 1, '{PART0}', NULL, 1, 0, 2), (11, 0, '{PART0}', NULL, 0, 1, 3),
    (14, 0, '{PART0}', NULL, 0, 0, 3), (12, 0, '{PART1}', NULL, 0, 0, 3), (15, 0, '{PART2}', NULL, 0, 0, 2);
INSERT INTO annotation_contents VALUES (1, 'note', 'text', '', NULL, NULL, NULL, NULL, NULL, NULL, '{{}}'),
    (2, 'tags', 'text_list', NULL, NULL, NULL, NULL, [], NULL, NULL, '{{}}'),
    (3, 'burst', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{{}}'),
    (4, 'speed', 'integer', NULL, 3, NULL, NULL, NULL, 'rpm', 'Of the shaft', '{{"description":1}}'),
    (5, 'checked', 'boolean', NULL, NULL, NULL, true, NULL, NULL, NULL, '{{}}');
INSERT INTO annotation_occurrences VALUES (1, 1, 'Dataset', NULL, 'static', NULL, NULL, NULL, NULL, '{{}}'),
    (2, 5, 'LabelSet', 1, 'static', NULL, NULL, NULL, NULL, '{{}}'),
    (3, 4, 'Source', 2, 'point', 40, 41, NULL, NULL, '{{}}'),
    (4, 5, 'Task', 2, 'static', NULL, NULL, NULL, NULL, '{{}}'),
    (5, 2, 'Record', 7, 'static', NULL, NULL, NULL, NULL, '{{}}'),
    (6, 3, 'Signal', 11, 'interval', 20050, 20100, '"detector"', 0.5, '{{"run":2}}');
INSERT INTO label_sets VALUES (1, [('worn', 'Old'), ('new', NULL)], false, true);
INSERT INTO tasks BY NAME SELECT *, true AS has_inline_targets, '{{}}' AS metadata FROM (VALUES
    (2, 'classification', '', ['audio', 'text', 'time_series'], 'train', NULL, NULL, NULL, NULL, 1, NULL, NULL),
    (4, 'answer', NULL, ['text', 'time_series'], 'test', NULL, NULL, NULL, NULL, NULL, NULL, ''),
    (5, 'temporal_localization', NULL, ['audio'], NULL, 'time_interval', 20050, 20150, [11], NULL, NULL, NULL),
    (6, 'ts_correspondence', NULL, ['time_series'], NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
    (8, 'scalar_prediction', NULL, ['time_series'], NULL, 'step_point', 1, NULL, [15], NULL, 'kPa', NULL)
) t(task_id, task_type, prompt, input_modalities, split, scope_type, scope_start, scope_end, scope_signal_ids,
    label_set_id, unit, rationale);
INSERT INTO task_targets (task_id, position, target_kind, text_value) VALUES (2, 0, 'text', 'worn'),
    (4, 1, 'text', ''), (4, 0, 'text', '');
INSERT INTO task_targets (task_id, position, target_kind, span_start, span_end, span_signal_ids) VALUES
    (5, 0, 'time_point', 20060, NULL, NULL), (5, 1, 'time_interval', 20070, 20080, [11]);
INSERT INTO task_targets (task_id, position, target_kind, float_value, record_id, signal_id) VALUES
    (6, 0, 'record', NULL, 7, NULL), (6, 1, 'signal', NULL, NULL, 14), (8, 0, 'float', 2.5, NULL, NULL);
INSERT INTO task_record_refs VALUES (2, 'inputs', 0, 3), (4, 'inputs', 1, 3), (4, 'inputs', 0, 7), (5, 'inputs', 0, 3),
    (6, 'inputs', 0, 3), (6, 'candidate_records', 0, 7), (8, 'inputs', 0, 7);
INSERT INTO task_annotation_refs VALUES (4, 'input_annotations', 0, 5);
INSERT INTO task_dependencies VALUES (4, 0, 5);
INSERT INTO external_values VALUES
    ('Axis', 2, 'time_offsets', 0, NULL, '{PAYLOADS}', 0, 'time_offsets', 3, '{digest(OFFSETS)}'),
    ('Task', 2, 'prompt', 0, NULL, '{PAYLOADS}', 1, 'text', 4, NULL),
    ('Task', 4, 'rationale', 0, NULL, '{PAYLOADS}', 2, 'text', 7, NULL),
    ('Task', 4, 'targets', 1, NULL, '{PAYLOADS}', 3, 'text', 3, NULL),
    ('Content', 1, 'value', 0, NULL, '{PAYLOADS}', 4, 'text', 6, NULL),
    ('Content', 2, 'value', 0, NULL, '{PAYLOADS}', 5, 'texts', 2, NULL);
"""

KEY_COLUMNS = """key_enumerator VARCHAR, key_marker_prefix VARCHAR, key_marker_suffix VARCHAR,
    key_reference_prefix VARCHAR, key_reference_suffix VARCHAR, allowable_enumerators VARCHAR[]"""
TEMPLATES = f"""
CREATE TABLE classification_templates (classification_template_id BIGINT, source VARCHAR,
    options STRUCT(label VARCHAR, text VARCHAR, pinned BOOLEAN)[], {KEY_COLUMNS}, reproduces_published_prompt BOOLEAN);
INSERT INTO classification_templates VALUES
    (1, 'text', [('worn', 'Worn', false), ('new', NULL, true)], 'numeric', '(', ')', '', '', ['numeric'], true);
CREATE TABLE task_classification_templates AS SELECT 2::BIGINT AS task_id, 1::BIGINT AS classification_template_id;
"""
RIVAL_TEMPLATES = f"""
CREATE TABLE task_prompt_options (task_id BIGINT, options STRUCT(label VARCHAR, start BIGINT)[], {KEY_COLUMNS});
INSERT INTO task_prompt_options (task_id, options) VALUES (2, [('worn', 1)]);
"""

NO_LABEL_SETS = """
DELETE FROM annotation_occurrences WHERE object_type = 'LabelSet'; DROP TABLE label_sets;
ALTER TABLE tasks DROP label_set_id;
"""
NAMED_LABEL_SETS = f"""{NO_LABEL_SETS}
CREATE TABLE label_sets AS FROM (VALUES ('wear', ['worn', 'new'], false), ('age', ['old'], true))
    t(name, labels, multi_label);
ALTER TABLE tasks ADD label_set VARCHAR; UPDATE tasks SET label_set = 'wear' WHERE task_id = 2;
"""
EARLIEST = f"""{NO_LABEL_SETS}
ALTER TABLE tasks ADD target_schema VARCHAR; UPDATE tasks SET target_schema = 'wear' WHERE task_id = 2;
ALTER TABLE signals ADD nullable BOOLEAN; UPDATE signals SET nullable = missing_reason IS NOT NULL;
ALTER TABLE signals DROP missing_reason; ALTER TABLE signals DROP missing_description;
ALTER TABLE signals DROP null_count; ALTER TABLE records DROP read_order;
"""

# The child has record 7 of schema3 as its record 1, and a record of its own in Zarr.
CHILD = f"""
INSERT INTO imports VALUES ('base', 'acme/schema3@1.0.0');
INSERT INTO imported_objects VALUES ('base', 'Record', 7, 1), ('base', 'Signal', 14, 1), ('base', 'Task', 8, 1);
INSERT INTO clocks VALUES (1, 1700000000000000), (2, NULL);
INSERT INTO records VALUES (1, 1, NULL, NULL, '{{}}', 1), (2, 2, NULL, NULL, '{{}}', 0);
INSERT INTO sources VALUES (1, 1, NULL, 'bench', '{{}}'), (2, 2, NULL, 'own', '{{}}');
INSERT INTO axes (axis_id, axis_type, first_us, last_us) VALUES (1, 'irregular', 10, 90), (2, 'ordinal', NULL, NULL);
INSERT INTO signals VALUES (1, 1, 'p', 1, {PRESSURE}, 3, 0, '{{}}', 'audio'),
    (2, 2, 'count', 2, {COUNT}, 3, 0, '{{}}', 'time_series');
INSERT INTO signal_chunks VALUES (1, 0, '{PART0}', 'acme/schema3@1.0.0', 0, 0, 3),
    (2, 0, 'time_series.zarr/count', NULL, 1, NULL, 3);
INSERT INTO tasks (task_id, task_type, prompt, input_modalities, has_inline_targets, metadata)
    VALUES (1, 'answer', '', ['text'], true, '{{}}');
INSERT INTO task_record_refs VALUES (1, 'inputs', 0, 1);
INSERT INTO external_values VALUES
    ('Axis', 1, 'time_offsets', 0, 'acme/schema3@1.0.0', '{PAYLOADS}', 0, 'time_offsets', 3, '{digest(OFFSETS)}'),
    ('Task', 1, 'prompt', 0, 'acme/schema3@1.0.0', '{PAYLOADS}', 1, 'text', 4, NULL);
"""


def write_values(release):
    (release / "time_series").mkdir()
    (release / "payloads").mkdir()
    for path, kind, chunks in [
        (PART0, pa.float32(), [[7, 8, 9], [1.5, None, 2.5], [3.5, 4.5]]),
        (PART1, pa.dictionary(pa.int32(), pa.string()), [["off", "on", "off"]]),
        (PART2, pa.int16(), [[-1, 1]]),
    ]:
        table = pa.table({"values": pa.array(chunks, pa.list_(kind))})
        pq.write_table(table, release / path, row_group_size=2, compression="zstd", write_page_checksum=True)
    texts = [{"text": text} for text in ["压力 ?", "because", "yes", "a note"]]
    rows = [{"time_offsets": OFFSETS}, *texts, {"texts": ["a", "b"]}]
    pq.write_table(pa.Table.from_pylist(rows, PAYLOAD_SCHEMA), release / PAYLOADS, row_group_size=4, compression="zstd")


def write_array(release):
    """The second chunk holds only the fill value, and so has no file."""
    array = release / "time_series.zarr/count"
    (array / "c").mkdir(parents=True)
    (array / "c/0").write_bytes(struct.pack("<3h", 4, 5, 6))
    metadata = {
        "shape": [4], "data_type": "int16", "fill_value": 0, "zarr_format": 3, "node_type": "array",
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [3]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
    }  # fmt: skip
    (array / "zarr.json").write_text(json.dumps(metadata))


def card(name, **more):
    names = {"dataset_id": f"acme/{name}", "dataset_version": "1.0.0", "name": "Pumps", "description": "Two runs."}
    return names | {"license": "CC0-1.0"} | more


def write(name, schema_version, script, fill=write_values, **manifest):
    release = ROOT / "acme" / name / "1.0.0"
    release.mkdir(parents=True)
    fill(release)
    database.execute(f"ATTACH '{release}/control.duckdb' AS {name} (BLOCK_SIZE 16384); USE {name}; BEGIN")
    for table in TABLES:
        parts = (f'"{column}" {kind} {"" if nullable else "NOT NULL"}' for column, kind, nullable in columns(table))
        database.execute(f"CREATE TABLE {table} ({', '.join(parts)})")
    database.execute(f"INSERT INTO control_metadata VALUES ('schema_version', '{schema_version}')")
    database.execute(f"INSERT INTO datasets VALUES ('acme/{name}'); COMMIT; {script}; USE memory; DETACH {name}")
    paths = sorted(str(path.relative_to(release)) for path in release.rglob("*") if path.is_file())
    files = {
        group: [file_record(release, path) for path in paths if path.startswith(group)]
        for group in ["control", "time_series", "payloads"]
    }
    manifest = {
        "dataset_id": f"acme/{name}", "metadata": card(name), "files": {k: v for k, v in files.items() if v},
        "build_env": {"python": "none", "packages": {}, "git": {}}, "timef_format_version": 2,
    } | manifest  # fmt: skip
    (release / "manifest.json").write_text(json.dumps(manifest, indent=2))
    return release


database = duckdb.connect(config={"threads": 1})
base = write("schema3", 3, ROWS)
write("schema4", 4, ROWS + TEMPLATES)
write("rival4", 4, ROWS + RIVAL_TEMPLATES)
write("e", 2, ROWS + NAMED_LABEL_SETS, metadata=card("e", license="PDDL-1.0", domains=["energy", "robotics"]))
write("d", 1, ROWS + EARLIEST, timef_format_version=1)
parent = {"metadata": card("schema3", access="restricted", access_url="https://example.org/ask")}
pins = [file_record(base, PAYLOADS), file_record(base, PART0)]
source = {"release": {"dataset_id": "acme/schema3", "version": "1.0.0"}, "files": pins}
write(
    "child", 3, CHILD, write_array, values_backend="zarr", parent_cards={"base": parent}, lineage=[parent],
    metadata=card("child", parents={"base": "acme/schema3@1.0.0"}),
    payload_sources={"acme/schema3@1.0.0": source},
)  # fmt: skip
