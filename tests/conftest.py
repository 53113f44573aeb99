"""Fixtures for the tests that drive the command and the Python package, and compare them with the peers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "build" / "timeloom"


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    os.environ.update(
        TIMELOOM_BINARY=str(BINARY),
        TIMELOOM_CACHE=str(tmp_path_factory.mktemp("cache")),
        TIMELOOM_REGISTRY="",
        TIMENET_HOME=str(tmp_path_factory.mktemp("timenet")),
        TIMENET_REGISTRY=str(tmp_path_factory.mktemp("registry")),
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_EC2_METADATA_DISABLED="true",
        HF_HUB_DISABLE_TELEMETRY="1",
        PYTHONPATH=os.pathsep.join([str(ROOT / "python"), str(ROOT / "tests")]),
    )


@pytest.fixture(scope="session")
def shared():
    """The folder of real sample files, which is not part of the repository."""
    path = ROOT.parent / "shared"
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is absent: it holds the real sample files")
    return path


@pytest.fixture(scope="session")
def hub():
    """The Hugging Face hub, or the copy of its models that an earlier run left."""
    import huggingface_hub

    try:
        huggingface_hub.hf_hub_download("amazon/chronos-bolt-tiny", "config.json")
    except OSError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"published weights need the Hugging Face hub: {error}")


@pytest.fixture(scope="session")
def cli():
    """Run the command that `make build` made, check its exit status, and return the finished process."""

    def run(*args, status=0, **options):
        done = subprocess.run([BINARY, *map(str, args)], capture_output=True, text=True, **options)
        assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    return run


@pytest.fixture(scope="session")
def timenet_dump(shared):
    """Have timenet 0.11.0 verify, audit and read a release, and return all that it read."""

    def dump(release):
        script = shared / "tools" / "timenet_dump.py"
        done = subprocess.run([sys.executable, script, release], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return dump
