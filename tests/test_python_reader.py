"""The reader, on releases that timenet wrote."""

import concurrent.futures
import copy
import gzip
import json
import math
import pickle
import shutil

import numpy as np
import pytest
import timeloom as tl

RICH, TENSORS = "timeloom/rich/1.2.3", "timeloom/tensors/0.1.0"


@pytest.fixture(scope="module")
def registry(shared):
    return shared / "data/timef/0.11.0"


@pytest.fixture(scope="module")
def rich(registry):
    return tl.open(registry / RICH)


def read_by_timenet(release):
    (path,) = release.parent.glob("*.expected.json*")
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def plain(value):
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return [plain(member) for member in value] if isinstance(value, list) else value


def signals_in(source):
    return [*source.get("signals", ()), *(s for child in source["sources"] for s in signals_in(child))]


@pytest.mark.parametrize("release", [RICH, TENSORS])
def test_signals_and_tasks_equal_timenets(registry, release):
    expected, contents = read_by_timenet(registry / release), tl.open(registry / release).read()
    assert [record.key for record in contents.samples] == [record["id"] for record in expected["records"]]
    for record, theirs in zip(contents.records, expected["records"], strict=True):
        assert record.metadata == theirs["metadata"]
        assert {a.key: plain(a.value) for a in record.annotations} == {
            a["occurrence_id"]: a["value"] for a in theirs["annotations"]
        }
        by_key = {signal["id"]: signal for signal in signals_in(theirs)}
        assert by_key.keys() == {signal.key for signal in record.signals}
        for signal in record.signals:
            array, values = signal.to_arrow(), by_key[signal.key]["values"]
            assert plain(getattr(array, "storage", array).to_pylist()) == values
            assert signal.to_pandas().isna().tolist() == [value in (None, "NaN") for value in values]
            assert signal.to_arrow(len(signal) // 2).to_string() == array[len(signal) // 2 :].to_string()
            if signal.axis.kind == "irregular":
                assert signal.times().tolist() == by_key[signal.key]["axis"]["time_offsets_us"]
    assert {task.key: (task.type, task.prompt) for task in contents.tasks} == {
        task["id"]: (task["type"], task["prompt"]) for task in expected["tasks"]
    }


def test_opening(registry, rich, tmp_path):
    assert (rich.metadata.dataset_id, rich.metadata.dataset_version) == ("timeloom/rich", "1.2.3")
    assert (rich.values_backend, len(rich.schema.task_types)) == ("parquet", 8)
    assert "timeloom/rich@1.2.3" in repr(rich) and "<table>" in rich._repr_html_()
    with tl.open("timeloom/rich", registry=registry) as by_name:
        ids = by_name.record_ids()
    assert [record.id for record in by_name.iter_samples()] == ids == pickle.loads(pickle.dumps(by_name)).record_ids()
    assert rich.verify()["values"] > 0 and rich.info()["format"] == "0.11"
    with pytest.raises(tl.NotFoundError):
        tl.open(tmp_path / "absent")


def test_objects_pickle_and_compare_field_for_field(rich):
    lazy = rich.read()
    assert pickle.loads(pickle.dumps(lazy)) == rich.read(tl.ALL_EAGER) == copy.deepcopy(lazy)
    signal = max(lazy.records[0].signals, key=len)
    assert signal != rich.get(tl.Signal, next(s.id for s in lazy.records[0].signals if s is not signal))
    assert len(pickle.dumps(lazy)) < len(pickle.dumps(rich.read(tl.ALL_EAGER))) / 2


def test_eager_objects_need_no_storage(registry, tmp_path):
    shutil.copytree(registry / TENSORS, tmp_path / "copy")
    ds = tl.open(tmp_path / "copy")
    eager, lazy = ds.read(tl.ALL_EAGER), pickle.dumps(ds.read())
    for path in [tmp_path / "copy", *(tmp_path / "copy").rglob("*")]:
        path.chmod(0o700)
    shutil.rmtree(tmp_path / "copy")
    assert pickle.loads(pickle.dumps(eager)) == tl.open(registry / TENSORS).read()
    with pytest.raises(tl.NotFoundError):
        pickle.loads(lazy).records[0].signals[0].to_numpy()


def test_get(rich):
    record = next(iter(rich))
    first, again = rich.get_many(tl.Record, [record.id, record.key])
    assert first is again and first == record
    signal = rich.get("signal", record.signals[0].id)
    assert signal.record == record and signal is signal.record.signals[0]
    task = next(task for task in rich.tasks if isinstance(task, tl.AnswerTask))
    assert rich.get(tl.AnswerTask, task.id) == task and rich.get_many(tl.Task, []) == []
    for kind, read in [
        (tl.NotFoundError, lambda: rich.get(tl.ForecastingTask, task.id)),
        (tl.NotFoundError, lambda: rich.get_many(tl.Record, [record.id, 10**9])),
        (tl.NotFoundError, lambda: next(rich.iter_records([record.id, 10**9], batch_size=1))),
        (tl.NotFoundError, lambda: rich.get(tl.Record, 1, parent="other/dataset@1.0.0")),
        (tl.ValidationError, lambda: rich.get(tl.Source, 1)),
        (tl.ValidationError, lambda: rich.get(tl.Record, 0)),
        (tl.ValidationError, lambda: rich.get(tl.Signal, record)),
        (tl.ValidationError, lambda: rich.get_many(tl.Record, "12")),
        (tl.ValidationError, lambda: rich.read_tasks(split="tset")),
        (tl.ValidationError, lambda: signal.to_numpy(0, len(signal) + 1)),
    ]:
        with pytest.raises(kind):
            read()


def test_streams_filters_and_tables_agree(rich):
    tasks, ids = rich.read_tasks(), rich.record_ids()
    assert list(rich.iter_tasks(batch_size=2)) == tasks
    assert [record.id for record in rich.iter_records(ids[::-1], batch_size=2)] == ids[::-1]
    assert list(rich.iter_records([])) == [] and not any(r.annotations for r in rich.iter_records(None, False))
    assert rich.read_task_table()["task_id"].to_pylist() == [task.id for task in tasks] == rich.task_ids
    assert rich.read_target_table().num_rows == sum(len(task.targets or ()) for task in tasks)
    assert rich.read_annotation_table(tl.Record).num_rows == sum(len(record.annotations) for record in rich)
    assert rich.read_annotation_table("dataset").num_rows == len(rich.annotations) > 0
    with_text = [task.id for task in tasks if "text" in task.modalities]
    assert [task.id for task in rich.read_tasks(required_modalities="text")] == with_text != rich.task_ids
    assert rich.sql("select count(*) as n from records").to_pylist() == [{"n": len(ids)}]

    record = rich.get(tl.Record, next(task.inputs[0].id for task in tasks if task.inputs))
    before = len(pickle.dumps(record))
    about = rich.read_tasks([record], load=tl.ALL_EAGER)
    assert [task.id for task in about] == record.task_ids == [t.id for t in tasks if record in t.inputs]
    assert all(any(given is record for given in task.inputs) for task in about)
    assert len(pickle.dumps(record)) <= before + 1000  # it has not been loaded


def test_any_number_of_threads(rich):
    signals = [signal for record in rich for signal in record.signals]

    def read(signal):
        if signal is signals[5]:
            rich.close()
        return rich.get(tl.Signal, signal.id) == signal

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert all(pool.map(read, signals))


def test_null_steps_are_masked(rich):
    nullable = [s for record in rich for s in record.signals if s.spec.missing and s.spec.dtype.startswith("float")]
    values = next(s.to_numpy() for s in nullable if s.to_arrow().null_count)
    assert np.ma.is_masked(values) and np.isnan(np.asarray(values)[values.mask]).all()
