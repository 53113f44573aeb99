"""What a process holds of the machine: open files, the cache directory and scratch space."""

import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import BINARY
from waiting import eventually

UNITS = ["m", "km", "mm", "cm", "s", "ms", "mmHg", "lux", "kg", "mg", "V", "mV", "A", "mA", "W", "kW", "Pa", "Hz", "K"]


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    path = tmp_path_factory.mktemp("limits") / "series.npy"
    np.save(path, np.random.default_rng(0).normal(size=(19, 5000)).astype("f4"))
    return path


def copies(dataset, count):
    """Copy a dataset. Their manifests differ in white space, so that each has an index of its own."""
    for i in range(count):
        copy = shutil.copytree(dataset, dataset.with_name(f"part{i}"))
        with (copy / "manifest.json").open("a") as manifest:
            manifest.write(" " * i)
        yield copy


def test_a_mix_of_many_shards_needs_few_open_files(cli, tmp_path):
    header = ",".join(f"c{i} ({unit})" for i, unit in enumerate(UNITS))  # each unit gets a file
    (tmp_path / "wide.csv").write_text(header + ("\n" + ",".join(["1.5"] * len(UNITS))) * 3)
    cli("import", tmp_path / "wide.csv", "--time", "none", "-o", tmp_path / "ds")
    assert len(list((tmp_path / "ds").rglob("*.parquet"))) >= 17
    parts = ", ".join(f"{{dataset: {path}}}" for path in copies(tmp_path / "ds", 50))
    (tmp_path / "mix.yaml").write_text(f"mix: [{parts}]\nunivariate: true")
    arguments = ("batches", "--recipe", tmp_path / "mix.yaml", "--epochs", 1)
    done = cli(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert "950 rows" in done.stdout


def test_the_cache_keeps_to_its_limit_and_to_its_own_files(cli, series, tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "thesis.txt").write_bytes(bytes(100_000))
    environment = os.environ | {"TIMELOOM_CACHE": str(cache), "TIMELOOM_CACHE_SIZE": "20KB"}
    cli("import", series, "--axes", "record,time", "--freq", "1d", "-o", tmp_path / "ds")
    for copy in copies(tmp_path / "ds", 8):
        for path in cache.rglob("*"):  # what was used within the last minute is spared
            os.utime(path, (0, time.time() - 3600))
        cli("batches", copy, env=environment)
    assert 1 <= len(list((cache / "index").iterdir())) <= 4
    assert (cache / "thesis.txt").exists()


def test_a_full_cache_is_named(cli, series, tmp_path):
    cli("import", series, "--axes", "record,time", "--freq", "1d", "-o", tmp_path / "ds")
    environment = os.environ | {"TIMELOOM_CACHE": str(tmp_path / "cache")}

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))

    assert "TIMELOOM_CACHE" in cli("batches", tmp_path / "ds", status=1, env=environment, preexec_fn=small_disk).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_clears_scratch(number, tmp_path):
    with (tmp_path / "long.csv").open("w") as table:
        table.write("id,step,value\n")
        table.writelines(f"{i % 50_000},{i // 50_000},{i}\n" for i in range(1_000_000))
    command = [BINARY, "import", "long.csv", "--series", "id", "--time", "none", "-o", "ds"]
    with subprocess.Popen(command, cwd=tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert eventually(lambda: any(tmp_path.glob(".ds.*")))
        process.send_signal(number)
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["long.csv"]
