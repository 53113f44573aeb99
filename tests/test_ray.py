"""The Ray extra on a local cluster of two workers."""

import os

import local_ray
import numpy as np
import pytest
import timeloom as tl

LABELS = {
    "fields": r"(?P<record>ecg\d+)",
    "join": "raw/labels.csv",
    "on": "record",
    "label": "rhythm",
    "id": "demo/ecg",
}


@pytest.fixture(scope="module")
def on_ray():
    with local_ray.cluster() as ray:
        import timeloom.ray

        ray.data.DataContext.get_current().execution_options.preserve_order = True
        yield timeloom.ray


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    directory = tmp_path_factory.mktemp("ray") / "demo"
    cli("demo", "-o", directory)
    return directory


def assert_same_rows(rows, examples):
    for row, example in zip(rows, examples, strict=True):
        assert row.keys() == example.keys()
        for key, value in example.items():
            np.testing.assert_array_equal(row[key], value, strict=np.ndim(value) > 0, err_msg=key)


def test_an_import_in_tasks_makes_the_dataset_of_one_process(on_ray, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(demo)
    alone = tl.import_files("raw/ecg", tmp_path / "alone/ecg", quiet=True, **LABELS)
    spread = on_ray.import_files("raw/ecg", tmp_path / "spread/ecg", volumes=3, quiet=True, **LABELS)
    assert (spread.metadata, spread.schema, spread.samples) == (alone.metadata, alone.schema, alone.samples)
    assert spread.sql("from tasks").equals(alone.sql("from tasks"))
    assert spread.import_summary["records"] == 40
    assert len(list((tmp_path / "spread/ecg/time_series").iterdir())) == 3
    assert os.listdir(tmp_path / "spread") == ["ecg"]
    with pytest.raises(tl.ExistsError):
        on_ray.import_files("absent.csv", tmp_path / "spread/ecg")


def test_a_bad_file_is_named_and_nothing_is_left(on_ray, tmp_path):
    (tmp_path / "a.csv").write_text("time,level\n2024-01-01,1\n2024-01-02,2\n")
    (tmp_path / "b.csv").write_text("time,level\n2024-01-01,1\nnot a time,2\n")
    with pytest.raises(tl.ValidationError, match=r"b\.csv") as caught:
        on_ray.import_files(tmp_path / "*.csv", tmp_path / "out", time="time")
    assert type(caught.value) is tl.ValidationError
    assert sorted(os.listdir(tmp_path)) == ["a.csv", "b.csv"]


def test_rows_are_the_examples(on_ray, demo):
    examples = tl.open(demo / "sensor").examples(demo / "sensor.yaml")
    rows = on_ray.read_examples(examples, override_num_blocks=3)
    assert rows.count() == len(examples) > 300
    assert_same_rows(rows.take_all(), examples)
    with pytest.raises(TypeError, match="dictionary"):
        on_ray.read_examples(examples.map(len))


def test_functions_run_in_the_tasks_and_rows_may_differ_in_length(on_ray, demo):
    def cut(example, generator):
        return {"values": example["values"][:, : generator.integers(1, 9)], "text": f"record {example['record']}"}

    examples = tl.open(demo / "ecg").examples().filter(lambda example: example["record"] >= 25).random_map(cut)
    rows = on_ray.read_examples(examples, override_num_blocks=4).take_all()
    assert len(rows) == 15
    assert_same_rows(rows, examples)
