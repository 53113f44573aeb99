"""The child's side of `Context.call`. Its arguments are a module, a function and a JSON list."""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_measured: dict[str, float] = {}


@contextmanager
def timed(clock: Callable[[], float] = time.perf_counter) -> Iterator[None]:
    """Count only this part of a called function, and not imports, set-up or checks. Several parts add up."""
    start = clock()
    yield
    _measured["seconds"] = _measured.get("seconds", 0) + clock() - start
    _measured["peak"] = max(_measured.get("peak", 0), _peak_bytes(os.getpid()))


def processor_time() -> float:
    """A clock for work on one core, which other programs do not disturb. On Linux it counts child processes too."""
    threads = [path for child in _children(os.getpid()) for path in Path(f"/proc/{child}/task").glob("*/schedstat")]
    return time.process_time() + sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def _children(pid: int) -> list[int]:
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def _peak_bytes(pid: int) -> int:
    """The peak memory of a process plus that of its living descendants, or 0 without /proc."""
    try:
        status = Path(f"/proc/{pid}/status").read_text().splitlines()
        children = _children(pid)
    except OSError:
        return 0
    own = sum(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM:"))
    return own + sum(map(_peak_bytes, children))


def main() -> None:
    module, function, arguments = sys.argv[1:]
    result = getattr(importlib.import_module(module), function)(*json.loads(arguments))
    print("\n" + json.dumps({**_measured, "result": result}))
