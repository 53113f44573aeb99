"""What `timeloom batches` saves, as NumPy reads it: ranks, states, interruptions and damage."""

import json
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import BINARY


@pytest.fixture(scope="module")
def dataset(cli, tmp_path_factory):
    """Eleven series of 5 to 15 steps, in which no value comes twice."""
    folder = tmp_path_factory.mktemp("series")
    rows = [f"s{n},2024-01-{day + 1:02},{100 * n + day}.5" for n in range(5, 16) for day in range(n)]
    (folder / "long.csv").write_text("\n".join(["name,time,x", *rows]))
    tags = [f"""s{n},"{["é", "b"][: n % 3]}",{"日本" * (n - 5)}x""" for n in range(5, 16)]
    (folder / "tags.csv").write_text("\n".join(["name,tags,note", *tags]))
    joining = ("--join", "tags.csv", "--on", "name", "--list", "tags")
    cli("import", "long.csv", "--time", "time", "--series", "name", *joining, "-o", "data", cwd=folder)
    return folder / "data"


@pytest.fixture
def read(cli, dataset, tmp_path):
    def run(recipe, *args):
        (tmp_path / "r.yaml").write_text(recipe)
        cli("batches", dataset, "--recipe", "r.yaml", "-o", "out.npz", *args, cwd=tmp_path)
        with np.load(tmp_path / "out.npz") as arrays:
            return dict(arrays)

    return run


def dealt(parts, key):
    """The rows of all ranks, in the order of the stream."""
    return np.stack([part[key] for part in parts], axis=1).reshape(-1, *parts[0][key].shape[1:])


@pytest.mark.parametrize("side", ["left", "right"])
def test_batches_of_different_widths_are_joined(read, side):
    recipe = f"pad: {{side: {side}}}\nfields: [tags, note]\nchannels_last: true"
    whole, joined = read(recipe, "--batch-size", 11), read(recipe, "--batch-size", 2)
    assert whole.keys() == joined.keys()
    for key, array in whole.items():
        assert array.dtype == joined[key].dtype
        assert np.array_equal(array, joined[key]), key
    assert sorted(joined["note"], key=len) == ["日本" * n + "x" for n in range(11)]
    assert {tuple(json.loads(tags)) for tags in joined["tags"]} == {(), ("é",), ("é", "b")}


@pytest.mark.parametrize(
    "recipe", ["window: {size: 3, stride: 1, per_record: 4}", "pack: {length: 4, overflow: split}\nlanes: 4"]
)
def test_saved_on_four_ranks_and_resumed_on_two(read, recipe):
    endless = (recipe, "--shuffle", "--seed", 3, "--epochs", -1)
    want = read(*endless, "--batch-size", 8, "--steps", 9)["values"]
    first = ("--world-size", 4, "--batch-size", 2, "--steps", 3)
    before = [read(*endless, *first, "--rank", rank, "--state", f"{rank}.json") for rank in range(4)]
    then = ("--world-size", 2, "--batch-size", 4, "--steps", 6, *(f"--resume={rank}.json" for rank in range(4)))
    after = [read(*endless, *then, "--rank", rank) for rank in range(2)]
    assert np.array_equal(np.concatenate([dealt(before, "values"), dealt(after, "values")]), want)


def test_an_interrupted_run_saves_what_it_read(cli, dataset, tmp_path):
    endless = ["batches", dataset, "--epochs", "-1", "--batch-size", "1", "--state", tmp_path / "state.json"]
    cli(*endless, "--steps", 2)
    command = [BINARY, *endless, "--steps", str(10**12), "-o", tmp_path / "out.npz"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "resuming after 2 rows" in process.stderr.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    rows = json.loads((tmp_path / "state.json").read_text())["rows"]
    with np.load(tmp_path / "out.npz") as saved:
        assert list(saved.get("record", [])) == [row % 11 for row in range(2, rows)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.npz", "state.json"]


def test_an_interrupted_run_without_a_state_leaves_the_old_output(cli, dataset, tmp_path):
    endless = ["batches", dataset, "--epochs", "-1", "--batch-size", "1", "-o", tmp_path / "out.npz"]
    cli(*endless, "--steps", 2, "--state", tmp_path / "state.json")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    command = [BINARY, *endless, "--steps", str(10**12), "--resume", tmp_path / "state.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "resuming after 2 rows" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_damaged_shard_is_named_and_nothing_is_saved(cli, dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    (shard,) = copy.glob("time_series/*.parquet")
    data = bytearray(shard.read_bytes())
    data[60] ^= 1
    shard.write_bytes(data)
    done = cli("batches", copy, "-o", tmp_path / "out.npz", "--state", tmp_path / "state.json", status=1)
    assert shard.name in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
