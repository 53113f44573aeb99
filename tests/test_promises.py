"""Every version keeps the Python names that earlier ones had, and reads what they stored."""

import importlib
import inspect
import json
import os
import tarfile
from pathlib import Path
from unittest import mock

import local_ray
import numpy as np
import pytest
import timeloom
from scipy.signal import resample_poly

ROOT = Path(__file__).resolve().parent.parent
# Functions make these, so the parameters of their constructors are not promised.
MADE_FOR_USERS = {"Batches", "Dataset", "Examples", "Loader", "LoaderIterator", "Writer"}
PROTOCOLS = {"__call__", "__enter__", "__getitem__", "__iter__", "__len__", "__next__"}


def describe(name, value):
    """Yield a line for a name, one for each of its parameters, and those of its members."""
    yield name
    if inspect.isclass(value):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-1] if is_public(base))
        ours = [base for base in value.__mro__ if base.__module__.startswith("timeloom")]
        members = {member for base in ours for member in [*vars(base), *inspect.get_annotations(base)]}
        for member in members:
            if member in PROTOCOLS:
                yield f"{name}.{member}"
            elif not member.startswith("_"):
                yield from describe(f"{name}.{member}", inspect.getattr_static(value, member, None))
        value = value.__init__ if "__init__" in members and value.__name__ not in MADE_FOR_USERS else None
    value = getattr(value, "__func__", value)
    if inspect.isfunction(value):
        for place, parameter in enumerate(inspect.signature(value).parameters.values()):
            is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            bare = parameter.replace(annotation=parameter.empty, default=parameter.empty)
            default = "" if parameter.default is parameter.empty else "=..."
            if parameter.name not in ("self", "cls"):
                yield f"{name}({f'{place}: ' if is_positional else ''}{bare}{default})"


def is_public(base):
    return base.__name__ in timeloom.__all__ or base.__module__ == "builtins"


def test_python_api():
    listing, lines = ROOT / "api" / "python.txt", set()
    with mock.patch.dict(os.environ, local_ray.ENVIRONMENT):  # Ray reads its settings once, on import
        ray = importlib.import_module("timeloom.ray")
    for module in (timeloom, ray):
        for name in module.__all__:
            lines.update(describe(f"{module.__name__}.{name}", getattr(module, name)))
    promised = set(listing.read_text().splitlines())
    assert promised - lines == set(), "these were promised, and are gone"
    if os.environ.get("TIMELOOM_UPDATE"):
        listing.write_text("".join(f"{line}\n" for line in sorted(lines)))
    else:
        assert lines - promised == set(), "if these are meant to last, run the test with TIMELOOM_UPDATE=1"


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


# The recipe `windows` resamples with poly and has a horizon. Its stored values faded to zero at a record's ends, and
# its contexts saw their futures. Both are corrected, so these keys differ. The checkpoint gives the same examples.
CORRECTED = {"values", "future_values", "loc", "scale", "mask"}


def check_resampled_windows(batches):
    for i, (tank, start) in enumerate(zip(batches["record"], batches["start"], strict=True)):
        valve, end = np.arange(20 + 5 * tank) % 3.0, start + 8
        context = resample_poly(valve[: (end + 1) // 2], 2, 1, padtype="edge")[start:end]
        future = resample_poly(valve, 2, 1, padtype="edge")[end : end + 2]
        got = np.concatenate([batches[key][i, 1] for key in ("values", "future_values")])
        np.testing.assert_allclose(got * batches["scale"][i, 1] + batches["loc"][i, 1], [*context, *future], atol=1e-5)


@pytest.mark.parametrize("archive", sorted((ROOT / "tests" / "stored").glob("*.tar.xz")), ids=lambda path: path.name)
def test_what_was_stored_reads_the_same(archive, cli, tmp_path):
    with tarfile.open(archive) as opened:
        opened.extractall(tmp_path, filter="data")
    datasets = [manifest.parent for manifest in tmp_path.glob("*/dataset/manifest.json")]
    assert datasets
    for path in datasets:
        dataset = timeloom.open(path)
        dataset.verify()
        for table in path.parent.glob("*.jsonl"):
            dataset.export(table.stem, tmp_path / "now.jsonl")
            for then, now in zip(rows(table.read_text()), rows((tmp_path / "now.jsonl").read_text()), strict=True):
                assert then.items() <= now.items(), table
        for state in path.parent.glob("*.state.json"):
            name = state.name.partition(".")[0]
            flags = ["--recipe", tmp_path / f"{name}.yaml", *(tmp_path / "flags").read_text().split()]
            cli("batches", path, *flags, "--resume", state, "-o", path.parent / f"{name}.now.npz")
            then, now = np.load(path.parent / f"{name}.npz"), np.load(path.parent / f"{name}.now.npz")
            if name == "windows":
                check_resampled_windows(now)
            for key in set(then) - (CORRECTED if name == "windows" else set()):
                np.testing.assert_array_equal(now[key], then[key], err_msg=f"{key} of {state}", strict=True)
