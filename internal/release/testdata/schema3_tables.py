"""Control schema 3 and its payload files as the format's description gives them. A `?` marks a nullable column."""

import hashlib

import pyarrow as pa

TYPES = {"I": "BIGINT", "S": "VARCHAR", "F": "DOUBLE", "B": "BOOLEAN", "J": "JSON"}
TYPES["L"] = 'STRUCT("name" VARCHAR, description VARCHAR)'

TABLES = {
    "control_metadata": "key S, value S",
    "imports": "alias S, parent_ref S",
    "external_values": "object_kind S, object_id I, field S, position I, source_key S?, value_path S, row_index I, "
    "value_kind S, n_values I, value_digest S?",
    "imported_objects": "alias S, object_kind S, parent_id I, object_id I",
    "datasets": "dataset_id S",
    "records": "record_id I, clock_id I, time_span_start_us I?, time_span_end_us I?, metadata J, read_order I",
    "clocks": "clock_id I, start_time_us I?",
    "sources": "source_id I, record_id I, parent_source_id I?, name S, metadata J",
    "axes": "axis_id I, axis_type S, period_numerator_us I?, period_denominator I?, start_index I?, offset_us I?, "
    "first_us I?, last_us I?",
    "signals": "signal_id I, source_id I, name S, axis_id I, spec_type S, spec_name S, unit S?, dtype S, "
    "categories S[], value_shape I[], dimension_names S[], missing_reason S?, missing_description S?, n_values I, "
    "null_count I?, metadata J, modality S",
    "signal_chunks": "signal_id I, chunk_index I, value_path S, source_key S?, chunk_major_index I, "
    "chunk_minor_index I?, n_values I",
    "annotation_contents": "content_id I, name S, value_kind S?, text_value S?, integer_value I?, float_value F?, "
    "boolean_value B?, text_list_value S[]?, unit S?, description S?, metadata J",
    "annotation_occurrences": "occurrence_id I, content_id I, object_type S, object_id I?, span_type S, start_us I?, "
    "end_us I?, provenance J?, confidence F?, metadata J",
    "label_sets": "label_set_id I, labels L[], multi_label B, ordered B",
    "tasks": "task_id I, task_type S, prompt S?, input_modalities S[], split S?, scope_type S?, scope_start I?, "
    "scope_end I?, scope_signal_ids I[]?, has_inline_targets B, label_set_id I?, unit S?, target_name S?, mode S?, "
    "rationale S?, metadata J",
    "task_targets": "task_id I, position I, target_kind S, text_value S?, integer_value I?, float_value F?, "
    "boolean_value B?, record_id I?, signal_id I?, span_start I?, span_end I?, span_signal_ids I[]?",
    "task_record_refs": "task_id I, field S, position I, record_id I",
    "task_annotation_refs": "task_id I, field S, position I, occurrence_id I",
    "task_dependencies": "task_id I, position I, parent_task_id I",
}

PAYLOAD_SCHEMA = pa.schema(
    {
        "text": pa.string(),
        "texts": pa.list_(pa.field("element", pa.string(), nullable=False)),
        "time_offsets": pa.list_(pa.field("element", pa.int64(), nullable=False)),
    }
)


def columns(table):
    """Returns the name, SQL type and nullability of each column."""
    pairs = (column.split() for column in TABLES[table].split(", "))
    return [(name, TYPES[code[0]] + code[1:].rstrip("?"), code.endswith("?")) for name, code in pairs]


def checksum(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def digest(offsets):
    return checksum(b"".join(offset.to_bytes(8, "little", signed=True) for offset in offsets))


def file_record(release, path):
    data = (release / path).read_bytes()
    return {"path": path, "checksum": checksum(data), "size": len(data)}
