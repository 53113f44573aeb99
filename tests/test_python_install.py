"""A built wheel and a git URL, each installed by pip into a clean environment outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")

MAIN_JOB = """
import importlib.metadata, json, pathlib, timeloom

ds = timeloom.import_files("log.csv", "log", time="date", quiet=True)
ex = ds.examples(window={"size": "10min"}, label={"from": "open", "classes": [0, 1]})
batches = list(ex.batches(4, shuffle=True))
print(json.dumps({
    "packages": sorted(package.name for package in importlib.metadata.distributions()),
    "typed": str(pathlib.Path(timeloom.__file__).with_name("py.typed").resolve(strict=True)),
    "version": timeloom.__version__,
    "shapes": [batch["values"].shape for batch in batches],
    "rows": sorted((float(v[0, 0]), int(y)) for batch in batches for v, y in zip(batch["values"], batch["label"])),
}))
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def outside():
    """The variables of a user who has never seen the checkout."""
    hidden = ("PYTHONPATH", "TIMELOOM_BINARY", "PIP_NO_CACHE_DIR")
    return {name: value for name, value in os.environ.items() if name not in hidden}


def install(home, *arguments, **variables):
    venv.create(home / "env", symlinks=True)
    python = home / "env" / "bin" / "python"
    run(*PIP, "--python", python, "install", "--no-compile", *arguments, env=outside() | variables)


def git_url(repository):
    """Commit the working tree to a repository of its own, so that the test sees what is not committed yet."""
    git = ("git", "--git-dir", repository, "--work-tree", ROOT)
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--no-gpg-sign", "-m", "Test")
    return f"git+{repository.as_uri()}@{run(*git, 'rev-parse', 'HEAD').strip()}"


@pytest.mark.timeout(900)
def test_the_git_url_and_then_its_wheel_install_and_run_the_main_job(tmp_path):
    url, cache = git_url(tmp_path / "timeloom.git"), tmp_path / "cache"
    install(tmp_path / "git", url, "--cache-dir", cache)
    check_main_job(tmp_path / "git")

    (wheel,) = cache.rglob("timeloom-*-py3-none-*.whl")  # pip keeps what it builds from an exact commit
    if sys.platform == "linux":
        tag = json.loads(run(sys.executable, "-m", "auditwheel", "show", "--json", wheel))["overall_tag"]
        assert tag.startswith("manylinux_") and wheel.name.endswith(f"-{tag}.whl")
    install(tmp_path / "wheel", wheel, PATH="")  # so with neither Go nor a compiler
    check_main_job(tmp_path / "wheel")


def check_main_job(home):
    scripts = home / "env" / "bin"
    rows = (f"2024-01-01 00:{minute:02},{minute},{minute // 30}" for minute in range(60))
    (home / "log.csv").write_text("\n".join(["date,level,open", *rows]))
    as_user = {"cwd": home, "env": outside() | {"PATH": ""}}
    found = json.loads(run(scripts / "python", "-c", MAIN_JOB, **as_user))
    assert found["packages"] == ["numpy", "timeloom"]
    assert Path(found["typed"]).is_relative_to(home.resolve() / "env")
    assert found["shapes"] == [[4, 1, 10], [2, 1, 10]]
    assert found["rows"] == [[start, start // 30] for start in range(0, 60, 10)]
    assert found["version"] in run(scripts / "timeloom", "version", **as_user)
    assert json.loads(run(scripts / "python", "-m", "timeloom", "verify", "log", "--json", **as_user))["values"] == 120
    run(scripts / "timeloom", "demo", "-o", "timeloom-demo", **as_user)
    assert (home / "timeloom-demo" / "ecg" / "manifest.json").exists()

    with h5py.File(home / "a.h5", "w") as file:
        file["x"] = [1.5, 2.5]
    command = [scripts / "timeloom", "import", "a.h5", "--dry-run", "--json"]
    assert (
        "needs h5py; run pip install 'timeloom[hdf5]'"
        in subprocess.run(command, capture_output=True, text=True, **as_user).stderr
    )
    as_user["env"]["PYTHONPATH"] = sysconfig.get_path("platlib")  # as if that had been done
    assert json.loads(run(*command, **as_user))["records"] == 1
