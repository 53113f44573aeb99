"""Examples as a Ray Data source, and an import that is spread over a Ray cluster. This needs the extra `ray`.

Every node must have this package, and see the data at the same path or URL.
"""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _checks, _engine
from ._options import StrPath, listed
from .dataset import Dataset
from .errors import TimeloomError
from .examples import Examples
from .importing import _import, _opened
from .writer import create

try:
    import ray
except ImportError as error:
    raise ImportError("timeloom.ray needs Ray; install it with: pip install 'timeloom[ray]'") from error

__all__ = ["import_files", "read_examples"]

_CANCEL_SECONDS = 30


def read_examples(examples: Examples, **options: Any) -> ray.data.Dataset:
    """Return a Ray dataset with a row for each example. Each task reads a run of neighbours on its own node.

    Args:
        examples: From `Dataset.examples` or `mix`. Attached functions run in the tasks, and must give dictionaries.
        options: Those of `ray.data.read_datasource`, such as `override_num_blocks`.
    """
    if not isinstance(examples, Examples):
        raise TypeError(f"read_examples takes the result of Dataset.examples, not a {type(examples).__name__}")
    from ._ray_data import ExamplesDatasource  # Ray Data takes seconds to load, which an import's tasks are spared

    return ray.data.read_datasource(ExamplesDatasource(examples), **options)


def import_files(
    files: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    volumes: int | None = None,
    remote_args: Mapping[str, Any] | None = None,
    quiet: bool = False,
    **options: Any,
) -> Dataset:
    """Make the dataset that `timeloom.import_files` would, with a Ray task for each share of the files.

    The tasks write volumes beside `output`, so the files and that directory must be on a shared file system.

    Args:
        volumes: The number of shares. The default is one for each CPU of the cluster.
        remote_args: Ray's options for each task, such as `num_cpus`, which is also its number of threads.
        options: Those of `timeloom.import_files`. Tables must be files, unless the temporary directory is shared too.
    """
    if not ray.is_initialized():
        ray.init()
    count = _checks.size("volumes", max(1, int(ray.cluster_resources().get("CPU", 1))) if volumes is None else volumes)
    create(output, force=options.get("force", False)).abort()  # refuse a bad target before the work, not after it
    spread = functools.partial(_import_in_volumes, count, {"num_cpus": 1, **(remote_args or {})})
    return _opened(output, _import(listed(files), output, quiet, options, spread))


def _import_in_volumes(count: int, remote_args: dict[str, Any], output: StrPath, **job: Any) -> Any:
    target = Path(output).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # Being on the target's file system lets the collection link the volumes' shards.
    with tempfile.TemporaryDirectory(
        prefix=f".{target.name}.volumes-", dir=target.parent, ignore_cleanup_errors=True
    ) as scratch:
        os.chmod(scratch, target.parent.stat().st_mode)  # the tasks may run as another user
        job["volumes"] = [os.path.join(scratch, f"volume-{index}") for index in range(count)]
        # A task that Ray repeats may find the volume of its first attempt.
        options = {"threads": max(1, int(remote_args["num_cpus"])), **job["options"], "force": True}
        task, shared = ray.remote(**remote_args)(_import_volume), ray.put(job | {"options": options})
        _wait_for([task.remote(os.getcwd(), shared, index) for index in range(count)])
        return _engine.run("collect_import", output=output, **job)


def _import_volume(directory: str, job: dict[str, Any], index: int) -> None:
    before = os.getcwd()
    with contextlib.suppress(OSError):  # only relative paths need it, and they are then not found
        os.chdir(directory)
    try:
        _engine.run("import_volume", index=index, **job)
    finally:
        os.chdir(before)


def _wait_for(tasks: list[Any]) -> None:
    """Return when all tasks have succeeded. On the first failure, or Ctrl-C, stop the others and raise it."""
    try:
        while tasks:
            finished, tasks = ray.wait(tasks)
            ray.get(finished)
    except ray.exceptions.RayTaskError as error:
        raise (error.cause if isinstance(error.cause, TimeloomError) else error) from None
    finally:
        for task in tasks:
            ray.cancel(task)
        if tasks:
            ray.wait(tasks, num_returns=len(tasks), timeout=_CANCEL_SECONDS)
