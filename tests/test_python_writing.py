"""Writing from objects, frames and arrays, and the command's other jobs as functions."""

import datetime
import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import timeloom as tl


def write_small(path, **options):
    with tl.create(path, id="lab/small", license="MIT", **options) as writer:
        for n in range(4):
            signal = tl.Signal("x", np.arange(10, dtype="f4") + n, tl.Axis.regular(2))
            record = writer.add_record(tl.Record.of(signal, site="ab"[n % 2], age=20 + n))
            writer.add_task(
                tl.AnswerTask(inputs=[record], prompt="Why? " * 2000, targets=["So. " * 2000, 0, 0.0, False])
            )
        return writer.commit()


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return write_small(tmp_path_factory.mktemp("small") / "small")


@pytest.mark.parametrize("release", ["rich/1.2.3", "tensors/0.1.0"])
def test_all_that_timenet_wrote_can_be_written_again(shared, release, tmp_path):
    from timenet.reader import TimeFReader
    from timenet.registry import DatasetVersion

    original = tl.open(shared / "data/timef/0.11.0/timeloom" / release)
    contents = original.read()
    with tl.create(tmp_path / "copy", card=contents.card, values=original.values_backend) as writer:
        writer.add_contents(contents)
    assert tl.open(tmp_path / "copy").read() == original.read()
    with TimeFReader(DatasetVersion.open_local(tmp_path / "copy")) as peer:
        peer.verify()
        assert len(peer.read().tasks) == len(contents.tasks)


def test_imports_from_a_parent_are_found_by_its_ids_and_survive_a_copy(small, tmp_path):
    second, fourth = small.get_many(tl.Record, [2, 4])
    with tl.create(tmp_path / "child", format="schema3") as writer:
        (copy,) = writer.import_from("base", small, tl.Record, [fourth.key])
    with tl.create(tmp_path / "again", format="schema3") as writer:
        writer.add_contents(tl.open(tmp_path / "child").read())
        assert writer.import_from("base", small, "record", [4, 2])[0] == copy
    again = tl.open(tmp_path / "again")
    assert (len(again), again.metadata.parents) == (2, {"base": "lab/small@1.0.0"})
    for original in (second, fourth):
        assert again.get(tl.Record, original.id, parent="base").signal("x").values[0] == original.id - 1

    assert small.ids_of_keys(tl.Record, [fourth.key, second.key]) == [4, 2]
    assert small.manifest() == json.loads((Path(small.location) / "manifest.json").read_text())
    assert small.provenance() is None
    small.check_ids(tl.Record, [1, 4])
    with pytest.raises(tl.NotFoundError, match="5"):
        small.check_ids(tl.Record, [1, 5])


def test_new_objects_get_ids_and_read_back_equal(tmp_path):
    start = datetime.datetime(2020, 1, 2, 3, 4, 5)
    uneven = tl.Axis.irregular(np.array([0, 5, 7], "m8[ms]"))
    signals = [
        tl.Signal("count", np.ma.masked_equal([1, -1, 3], -1), uneven),
        tl.Signal("word", ["a", None, "c\0"], uneven),
        tl.Signal("sound", [0.5, np.nan, 1.0], tl.Axis.regular(44100)),
    ]
    record = tl.Record.of(*signals, start=start, tags=["a", "b"], empty=[], weight=np.float32(1.5), big=2**62)
    record.metadata = {"nested": [1, 1.0, None, {"huge": 10**30}]}
    event = tl.Annotation("beat", span=tl.Span.time(0, 10))
    with tl.create(tmp_path / "d", format="schema3") as writer:
        writer.add_record(record)
        writer.annotate(event, owner=record)
        task = writer.add_task(tl.TemporalLocalizationTask(inputs=[record], target_annotations=[event], split="test"))
    ds = tl.open(tmp_path / "d")
    found = ds.get(tl.Record, record.id)
    assert (found.start_time, found.fields, found.metadata) == (start, record.fields, record.metadata)
    assert found.annotations[-1].span == event.span and ds.get(tl.Task, task.id).target_annotations[0].id == event.id
    count, word, sound = found.signals
    assert (count.to_arrow().to_pylist(), word.to_arrow().to_pylist()) == ([1, None, 3], ["a", None, "c\0"])
    assert count.axis is word.axis and count.to_pandas().index[1] == start + datetime.timedelta(milliseconds=5)
    assert (sound.axis.period, sound.times().tolist()) == (Fraction(10000, 441), [0, 22, 45])
    assert sound.to_arrow().null_count == 0


def test_long_text_is_lazy_and_pickles_as_a_reference(tmp_path):
    (task, *_) = write_small(tmp_path / "d", format="schema3").tasks
    pickled = pickle.dumps(task)
    assert len(pickled) < 5000
    assert pickle.loads(pickled).prompt == "Why? " * 2000
    assert [(type(t), t) for t in pickle.loads(pickled).targets] == [
        (str, "So. " * 2000),
        (int, 0),
        (float, 0),
        (bool, 0),
    ]


def test_missing_text_of_pandas_is_stored_as_null(tmp_path):
    import pandas as pd

    with tl.create(tmp_path / "d") as writer:
        texts = [tl.Signal(dtype, pd.Series(["a", None], dtype=dtype)) for dtype in ("category", "string", "object")]
        with pytest.raises(tl.ValidationError, match="'sizes': a list may only hold text"):
            writer.add_record(tl.Record.of(*texts, sizes=np.arange(2)))
        writer.add_record(tl.Record.of(*texts))
    (record,) = tl.open(tmp_path / "d")
    assert [signal.values.tolist() for signal in record.signals] == [["a", None]] * 3


def test_bad_objects_are_refused_and_nothing_is_half_written(tmp_path):
    with pytest.raises(ZeroDivisionError), tl.create(tmp_path / "d") as writer:
        for kind, record in [
            (tl.ValidationError, tl.Record()),
            (tl.ValidationError, tl.Record.of(tl.Signal("x", [2**40]))),
            (tl.ValidationError, tl.Record.of(tl.Signal("x", [1.5], spec=tl.Spec("x", dtype="int16")))),
            (tl.ValidationError, tl.Record.of(tl.Signal("x", [1]), mixed=[1, "a"])),
            (TypeError, tl.Record.of(tl.Signal("x", [1]), day=datetime.date.today())),
            (TypeError, tl.Record.of(tl.Signal(5, [1]))),
            (TypeError, tl.Signal("x", [1])),
        ]:
            with pytest.raises(kind):
                writer.add_record(record)
        with pytest.raises(tl.ValidationError, match="no ID"):
            writer.add_task(tl.AnswerTask(inputs=[tl.Record()], targets=["a"]))
        writer.add_record(tl.Record.of(tl.Signal("x", [1])))
        raise ZeroDivisionError
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(TypeError, match='no option "forse"'):
        tl.create(tmp_path / "d", forse=True)


def test_the_index_of_a_dataframe_is_not_lost(tmp_path):
    import pandas as pd

    days = pd.date_range("2024-01-01", periods=3, unit="us")
    frame = pd.DataFrame({"v": [1.5, 2, 3]}, days)
    frames = [
        frame.set_axis(days.date),
        frame.set_axis(days.strftime("%Y-%m-%d")),
        frame.set_axis(pd.MultiIndex.from_product([["a"], days])),
        frame.assign(time=[7, 5, 6]),
        frame.assign(time=days),
        frame.assign(date=days, site="a").set_index("date", drop=False).set_index("site", append=True),
    ]
    for given in frames:
        (record,) = tl.import_dataframe(given, tmp_path / "d", quiet=True, force=True)
        assert record.signal("v").to_pandas().to_dict() == frame["v"].to_dict()


def test_import_a_dataframe(tmp_path, capsys):
    import pandas as pd

    times = pd.date_range("2024-01-01", periods=3, freq="h", unit="us")
    frame = pd.DataFrame({"unit": list("aaabbb"), "load": [1.5, None, 3, 4, 5, 6]}, times.append(times))
    sites = pd.DataFrame({"unit": ["a", "b"], "site": ["north", "south"]})
    ds = tl.import_dataframe(frame, tmp_path / "d", series="unit", join=sites, on="unit")
    assert "2 records" in capsys.readouterr().out
    first, second = ds
    assert (first.fields["site"], second.fields["site"]) == ("north", "south")
    pd.testing.assert_series_equal(
        first.signal("load").to_pandas(), frame["load"][:3], check_names=False, check_freq=False, check_dtype=False
    )
    months = pd.period_range("2023-11", periods=4, freq="M")
    (monthly,) = tl.import_dataframe(pd.DataFrame({"sales": range(4)}, months), tmp_path / "months", quiet=True)
    assert monthly.signal("sales").to_pandas().index.tolist() == months.start_time.tolist()
    assert repr(monthly.signal("sales")) == "<Signal 1 'sales': 4 int32 irregular, no unit>"


def test_import_arrays(tmp_path):
    values = np.arange(24, dtype="f4").reshape(2, 3, 4)
    ds = tl.import_arrays(values, tmp_path / "d", ["up", "down"], axes="record,channel,time", freq="10Hz", quiet=True)
    ex = ds.examples(label={"from": "label"})
    (batch,) = ex.batches(2)
    assert np.array_equal(batch["values"], values) and [ex.classes[i] for i in batch["label"]] == ["up", "down"]
    with pytest.raises(FileExistsError):
        tl.import_arrays(values, tmp_path / "d")
    with pytest.raises(tl.ValidationError, match="timeloom.create"):
        tl.import_arrays([[1, 2], [3]], tmp_path / "ragged")


def test_edit_takes_tables_as_import_does(small, tmp_path):
    import pandas as pd

    ids = small.record_ids()
    notes = pd.DataFrame({"record_id": ids, "tags": ["a;b"] * len(ids)})
    questions = pd.DataFrame({"record_id": ids[:1], "prompt": ["Why?"], "answer": ["So."]})
    edited = tl.edit(small, tmp_path / "e", join=notes, on="record_id", list="tags", tasks=questions)
    assert list(edited.get(tl.Record, ids[-1]).fields["tags"]) == ["a", "b"]
    assert edited.task_ids[:-1] == small.task_ids and edited.get(tl.Task, edited.task_ids[-1]).prompt == "Why?"


def test_convert_edit_and_verify(small, tmp_path):
    converted = tl.convert(small, tmp_path / "zarr", format="schema3", values="zarr")
    assert (converted.values_backend, converted.samples) == ("zarr", small.samples)
    label = tl.ClassificationTask(inputs=[small.get(tl.Record, 2)], targets=["odd"])
    fields = {2: [tl.Annotation("checked", True)]}
    edited = tl.edit(small.location, tmp_path / "e", remove=[1], cascade=True, annotations=fields, tasks=[label])
    assert (edited.metadata.dataset_version, edited.record_ids()) == ("1.0.1", [2, 3, 4])
    assert edited.get(tl.Record, 2).fields["checked"] is True and edited.task_ids == [2, 3, 4, label.id]

    shard = next((tmp_path / "e/time_series").iterdir())
    damaged = bytes(shard.stat().st_size)
    shard.unlink()  # it may be a hard link
    shard.write_bytes(damaged)
    with pytest.raises(tl.FileError, match=shard.name):
        tl.verify(tmp_path / "e")


def test_export(small, tmp_path):
    assert tl.export(small, "records", tmp_path / "r.jsonl", where="age > 21") == 2
    assert [json.loads(line)["age"] for line in (tmp_path / "r.jsonl").read_text().splitlines()] == [22, 23]
    assert small.export_sql("select 1 as one", tmp_path / "q.csv") == 1
    assert small.examples().export(tmp_path / "e.jsonl", ["length"]) == 4
    assert json.loads((tmp_path / "e.jsonl").read_text().splitlines()[0]) == {"length": 10}


def test_volumes(small, tmp_path):
    volumes = tl.extract(small, tmp_path / "v", by="site")
    assert [(volume["name"], volume["records"]) for volume in volumes] == [("a", 2), ("b", 2)]
    assert [volume["name"] for volume in tl.list_volumes(tmp_path / "v")] == ["a", "b"]
    assert tl.map_ids(small, tmp_path / "v/b", [0, 3], kind="position", missing="blank") == [None, 1]
    assert tl.map_ids(small, tmp_path / "v/b", [2], kind=tl.Task) == [2]
    with pytest.raises(tl.ValidationError, match="not both"):
        tl.map_ids(small, tmp_path / "v/b", [2, "4"])
    assert [volume["new"] for volume in tl.extract(small, tmp_path / "v", by="site", keep=True)] == [False, False]
    tl.collect([volume["location"] for volume in volumes], tmp_path / "c")
    assert tl.open(tmp_path / "c").samples == small.samples

    chosen = tl.extract(small, tmp_path / "v", {"a": "age < 21", "b": [2, 3]}, force=True)
    assert [volume["records"] for volume in chosen] == [1, 2]
    scored = tl.edit(tmp_path / "v/b", tmp_path / "scored", annotations={3: [tl.Annotation("score", 0.5)]})
    assert tl.carry(scored, small, tmp_path / "carried")["names"] == ["score"]


def test_jobs_find_payload_sources_where_an_open_dataset_does(tmp_path):
    registry = tmp_path / "registry"
    base = write_small(registry / "lab/small/1.0.0", format="schema3")
    Path(tl.edit(base, registry / "lab/small/1.0.1").location).rename(tmp_path / "moved")
    with pytest.raises(tl.TimeloomError, match="reads values from"):
        tl.extract(tmp_path / "moved", tmp_path / "v", by="site")
    moved = tl.open(tmp_path / "moved", registry)
    assert len(tl.extract(moved, tmp_path / "v", by="site")) == 2
    assert tl.map_ids(tmp_path / "v/b", moved, [2]) == [2]
    assert tl.collect(moved, tmp_path / "c")["records"] == 4
    assert len(tl.push(moved, tmp_path / "other")) == 2


def test_skipped_files_are_printed(tmp_path, capsys):
    (tmp_path / "good.csv").write_text("level\n1.5\n2.5\n")
    (tmp_path / "bad.wav").write_bytes(b"RIFF")
    tl.dry_run([tmp_path / "good.csv", tmp_path / "bad.wav"], skip_bad=True)
    assert f"note: skipped {tmp_path / 'bad.wav'}: " in capsys.readouterr().out


def test_registries_follow_the_environment_and_the_directory(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [copied["already_there"] for copied in tl.push(small, "registry")] == [False]
    monkeypatch.setenv("TIMELOOM_REGISTRY", str(tmp_path / "registry"))
    assert len(tl.list_datasets()) == 1 and tl.list_datasets(query="absent") == []
    pulled = tl.pull("lab/small", "pulled")
    monkeypatch.chdir("/")
    assert pickle.loads(pickle.dumps(pulled)).samples == small.samples


def test_a_dataset_that_was_replaced_is_not_mistaken_for_the_old_one(tmp_path):
    pickled = pickle.dumps(write_small(tmp_path / "d"))
    write_small(tmp_path / "d", force=True, format="schema3")
    with pytest.raises(tl.FileError, match="replaced"):
        pickle.loads(pickled).record_ids()
