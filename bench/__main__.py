"""Run benchmark suites, and print their ratios to the peers as Markdown.

The exit status is 1 if a suite failed or two results differed. A missed target is reported, and is no failure.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import time
import traceback
from pathlib import Path

from bench import suites
from bench.harness import ROOT, Context
from bench.report import Report


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    pinning = "" if hasattr(os, "sched_setaffinity") else " This system cannot pin a process to cores."
    return f"{model}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}.{pinning}"


def run_suite(name: str, quick: bool) -> bool:
    print(f"{name}:", file=sys.stderr, flush=True)
    report, start, has_finished = Report(), time.perf_counter(), False
    ctx = Context(name, report, quick)
    try:
        importlib.import_module(f"bench.suites.{name}").run(ctx)
        has_finished = True
    except Exception:
        traceback.print_exc()
    finally:
        ctx.close()
    outcome = f"Targets missed: {report.misses}." if has_finished else "**The suite failed.**"
    text = f"## {name}\n\n{report.markdown()}\n\n{outcome} It took {time.perf_counter() - start:.0f} s.\n"
    print(text, flush=True)
    if not quick:
        (ROOT / "build" / "bench" / f"{name}.md").write_text(text)
    return has_finished


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"some of {', '.join(names)}; all by default")
    parser.add_argument(
        "--quick", action="store_true", help="use small sizes, to test a suite; the figures mean little"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no suite is called {', '.join(sorted(unknown))}")
    print(f"# Benchmarks\n\n{describe_machine()}\n")
    outcomes = [run_suite(name, arguments.quick) for name in arguments.suites or names]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
