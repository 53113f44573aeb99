"""What a suite works with: child processes on a fixed number of cores, generated data, and a table of ratios.

def read_with_peer(path: str) -> float:     # runs in a fresh interpreter
    import peer
    with timed():
        total = peer.read(path).sum()
    return total

def run(ctx: Context) -> None:
    rows = ctx.size(1_000_000, quick=1000)
    data = ctx.generated(f"table-{rows}.csv", lambda path: write_table(path, rows))
    ours, peer = ctx.timeloom("sum", data, "--json"), ctx.call(read_with_peer, data)
    ctx.require_equal("sums", ours.result["sum"], peer.result)
    ctx.compare("Sum a table", "peer", ours, peer, must=3)
    ctx.limit("Sum a table, peak memory", ours.peak_mb, 500, "MB")
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from bench.child import processor_time, timed
from bench.report import Report

__all__ = ["BenchError", "Context", "Run", "processor_time", "timed"]

ROOT = Path(__file__).resolve().parent.parent
T = TypeVar("T")


class BenchError(Exception):
    """A measurement that cannot be trusted: a child failed, or results differ."""


@dataclass(frozen=True)
class Run:
    """A finished child process."""

    seconds: float
    """The part that the child timed itself, or else the whole of `wall`."""
    wall: float
    cpu: float
    peak_mb: float
    cores: int
    stdout: str
    result: Any
    """What a called function returned, or a command's output if that is JSON or ends in a line of it."""


class Context:
    """One suite's view of the run."""

    root = ROOT
    binary = ROOT / "build" / "timeloom"
    shared = ROOT.parent / "shared"

    def __init__(self, suite: str, report: Report, quick: bool) -> None:
        self.quick = quick
        self.report = report
        self.data = ROOT / "build" / "bench" / "data"
        self.scratch = ROOT / "build" / "bench" / "scratch" / suite
        _remove(self.scratch)
        self.scratch.mkdir(parents=True)
        self.data.mkdir(parents=True, exist_ok=True)
        self.environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "python")]),
            "TIMELOOM_BINARY": str(self.binary),
            "TIMELOOM_CACHE": str(self.scratch / "cache"),
            "TIMENET_HOME": str(self.scratch / "timenet"),
            "TIMENET_REGISTRY": str(self.scratch / "registry"),
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def close(self) -> None:
        _remove(self.scratch)

    def size(self, full: T, quick: T) -> T:
        """The size of a workload, which is small under --quick."""
        return quick if self.quick else full

    def generated(self, name: str, make: Callable[[Path], object]) -> Path:
        """Input data, kept between runs and shared by suites. `make` creates a file or directory at its argument."""
        path = self.data / name
        if not path.exists():
            partial = self.fresh("generating") / name
            partial.parent.mkdir()
            make(partial)
            partial.rename(path)
        return path

    def fresh(self, name: str) -> Path:
        """A path for output, with nothing at it. It is removed after the suite."""
        _remove(self.scratch / name)
        return self.scratch / name

    def run(
        self,
        *command: object,
        cores: int = 1,
        repeat: int = 1,
        before: Callable[[], object] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """Run a command pinned to some cores, and return the fastest of `repeat` runs. `before` precedes each.

        A command that prints a JSON object with the key "seconds" is taken to have timed itself.
        """
        return self._fastest(command, cores, repeat, before, env, is_call=False)

    def timeloom(self, *arguments: object, **options: Any) -> Run:
        """`run` for the command that `make build` made."""
        return self.run(self.binary, *arguments, **options)

    def call(
        self,
        function: Callable[..., object],
        *arguments: object,
        cores: int = 1,
        repeat: int = 1,
        before: Callable[[], object] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Run:
        """`run` for a module-level function, in a new interpreter. Arguments and the result travel as JSON."""
        program = (sys.executable, "-c", "from bench.child import main; main()")
        command = (*program, function.__module__, function.__name__, json.dumps(arguments, default=str))
        return self._fastest(command, cores, repeat, before, env, is_call=True)

    def in_turns(self, *sides: Callable[[], Run], rounds: int) -> list[Run]:
        """Return the fastest run of each side. They take turns, so that a slow minute of the machine hits all alike."""
        runs = [[side() for side in sides] for _ in range(1 if self.quick else rounds)]
        return [min(side, key=lambda run: run.seconds) for side in zip(*runs, strict=True)]

    def go_build(self, package: str) -> Path:
        """Build a Go program such as "./bench/programs/scan", and return its path."""
        program = self.scratch / ("program-" + Path(package).name)
        subprocess.run(["go", "build", "-o", program, package], cwd=ROOT, check=True)
        return program

    def go_benchmark(self, package: str, name: str, cores: int = 1, env: Mapping[str, str] | None = None) -> Run:
        """Run one benchmark of a Go package. `seconds` is per operation, and `result` maps units to figures."""
        program = self.scratch / ("test-" + package.strip("./").replace("/", "-"))
        if not program.exists():
            subprocess.run(["go", "test", "-c", "-o", program, package], cwd=ROOT, check=True)
        pattern = "/".join(f"^{part}$" for part in name.split("/"))
        length = self.size("1s", quick="1x")
        done = self.run(
            program, "-test.run=^$", f"-test.bench={pattern}", f"-test.benchtime={length}", cores=cores, env=env
        )
        lines = [line.split() for line in done.stdout.splitlines() if "ns/op" in line]
        if len(lines) != 1:
            raise BenchError(f"{name} in {package} gave {len(lines)} results:\n{done.stdout}")
        figures = {unit: float(figure) for figure, unit in zip(lines[0][2::2], lines[0][3::2], strict=True)}
        return Run(figures["ns/op"] / 1e9, done.wall, done.cpu, done.peak_mb, cores, done.stdout, figures)

    def require_equal(self, what: str, ours: object, peer: object, tolerance: float = 0) -> None:
        """Stop the suite unless two results agree. Floats, also in lists and dictionaries, may differ relatively."""
        if not _agree(ours, peer, tolerance):
            raise BenchError(f"{what} differ: {ours!r:.300} against {peer!r:.300}")

    def compare(
        self,
        workload: str,
        against: str,
        ours: Run | float,
        peer: Run | float,
        must: float | None = None,
        goal: float | None = None,
    ) -> None:
        """Report how many times faster ours is, from runs or seconds for the same work."""
        seconds = [run.seconds if isinstance(run, Run) else run for run in (ours, peer)]
        cores = ours.cores if isinstance(ours, Run) else None
        self.report.speed(workload, against, cores, seconds[0], seconds[1], must, goal)

    def limit(self, what: str, value: float, at_most: float | None, unit: str = "") -> None:
        """Report a figure, such as memory or a ratio of sizes, with its ceiling if it has one."""
        self.report.limit(what, value, at_most, unit)

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Report a table of the suite's own."""
        self.report.table(title, header, rows)

    def _fastest(
        self,
        command: Sequence[object],
        cores: int,
        repeat: int,
        before: Callable[[], object] | None,
        env: Mapping[str, str] | None,
        is_call: bool,
    ) -> Run:
        runs = []
        for _ in range(1 if self.quick else repeat):
            if before:
                before()
            runs.append(self._launch([str(part) for part in command], cores, env or {}, is_call))
        return min(runs, key=lambda run: run.seconds)

    def _launch(self, command: list[str], cores: int, env: Mapping[str, str], is_call: bool) -> Run:
        # Libraries size their pools by the machine, and more threads than cores would slow a peer down.
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOMAXPROCS"), str(cores))
        with tempfile.NamedTemporaryFile(dir=self.scratch) as usage_file:
            launcher = [sys.executable, "-I", "-S", str(ROOT / "bench" / "launch.py"), usage_file.name, str(cores)]
            done = subprocess.run(
                launcher + command, capture_output=True, text=True, cwd=ROOT, env={**self.environment, **threads, **env}
            )
            if done.returncode:
                raise BenchError(f"{' '.join(command):.500} failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
            usage = json.load(usage_file)
        output = _parse(done.stdout)
        own = output if isinstance(output, dict) else {}
        peak = (own.get("peak") if is_call else None) or usage["peak"]
        result = own["result"] if is_call else output
        return Run(
            own.get("seconds", usage["wall"]), usage["wall"], usage["cpu"], peak / 1e6, cores, done.stdout, result
        )


def _parse(stdout: str) -> Any:
    for text in (stdout, stdout.strip().rpartition("\n")[2]):
        try:
            return json.loads(text)
        except ValueError:
            continue
    return None


def _agree(a: object, b: object, tolerance: float) -> bool:
    if isinstance(a, float | int) and isinstance(b, float | int):
        return a == b or (tolerance > 0 and math.isclose(a, b, rel_tol=tolerance))
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(_agree(x, y, tolerance) for x, y in zip(a, b, strict=True))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_agree(a[key], b[key], tolerance) for key in a)
    return a == b


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
