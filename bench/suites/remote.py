"""Epochs of ECGs from a web server that adds 20 ms to each request, beside a plain parallel download.

The download uses 16 connections and checks nothing. An epoch's time is that of the whole command, from an empty
cache. The server runs on the same cores.
"""

import contextlib
import json
import subprocess
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from bench.ecg_data import BATCH_SIZE, corpus, import_corpus, size_of
from bench.harness import Context, Run
from bench.suites.growth import FACTOR, repeat_corpus

LATENCY = "20ms"
GIGABIT = 125  # MB/s
RECIPE = "shuffle: {block: 256, window: 1024}"  # a block is about 16 MB


@contextlib.contextmanager
def serving(slowlink: Path, directory: Path, megabytes_per_second: int) -> Iterator[str]:
    command = [str(slowlink), "serve", str(directory), LATENCY, str(megabytes_per_second)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def take_counts(url: str) -> dict[str, int]:
    """What the server has sent since the last call."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/counts") as response:
        counts: dict[str, int] = json.load(response)
    return counts


def make_release(ctx: Context, records: int, out: Path) -> None:
    folder = ctx.fresh("corpus")
    repeat_corpus(corpus(ctx, records // FACTOR), folder)
    import_corpus(ctx, folder, out, cores=2)


def run(ctx: Context) -> None:
    records = FACTOR * ctx.size(2000, quick=70)
    release, recipe = ctx.fresh("release"), ctx.fresh("recipe.yaml")
    make_release(ctx, records, release)
    recipe.write_text(RECIPE)
    size, slowlink, rows = size_of(release), ctx.go_build("./bench/programs/slowlink"), []

    def epoch(url: str, label: str, cache_bytes: int = 10 * size) -> tuple[Run, dict[str, int]]:
        take_counts(url)
        flags = ("--recipe", recipe, "--batch-size", BATCH_SIZE, "--json")
        done = ctx.timeloom("batches", url, *flags, cores=2, env={"TIMELOOM_CACHE_SIZE": str(cache_bytes)})
        ctx.require_equal("examples of the epoch and records", done.result["examples"], records)
        counts = take_counts(url)
        rows.append((label, done.wall, done.cpu, size / 1e6 / done.wall, counts["requests"], counts["bytes"] / size))
        return done, counts

    def compare(url: str, label: str, download: Run, must: float | None, cache_bytes: int = 10 * size) -> None:
        ctx.fresh("cache")
        done, counts = epoch(url, f"First epoch, {label}", cache_bytes)
        ctx.compare(f"First epoch, {label}", "a plain download", done.wall, download.wall, must=must)
        ctx.limit(
            f"First epoch, {label}: bytes fetched, as a multiple of the dataset's", counts["bytes"] / size, 1.2, "x"
        )

    with serving(slowlink, release, GIGABIT) as url:
        download = ctx.run(slowlink, "download", url, ctx.fresh("download"), cores=2)
        compare(url, "1 Gbit/s, a cache of a third of the data", download, 0.7, cache_bytes=size // 3)
        compare(url, "1 Gbit/s", download, 0.7)
        ctx.limit("Second epoch, requests for values", epoch(url, "Second epoch")[1]["value_requests"], 0)
    # Without a limit the download only copies memory, and an epoch runs at the speed of decoding.
    with serving(slowlink, release, 0) as url:
        download = ctx.run(slowlink, "download", url, ctx.fresh("download"), cores=2)
        compare(url, "unlimited bandwidth", download, None)
    ctx.table(
        f"{records:,} ECGs, {size / 1e6:,.0f} MB.",
        ("", "Seconds", "CPU seconds", "MB/s", "Requests", "Bytes over size"),
        rows,
    )
