"""`timeloom view`: any zoom of a day's recording beside a full read of it, and paging through 100,000 records.

Times are those of whole requests over loopback, with client and server on the same cores.
"""

import contextlib
import http.client
import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlparse

from bench.harness import Context

CHANNELS, HERTZ, WIDTH, PLACES_PER_ZOOM, SPIKE = 4, 100, 1500, 5, 30_000
Get = Callable[[str], tuple[float, Any]]


def write_day(path: str, steps: int) -> None:
    """Whole levels of noise whose power falls with frequency, as float32, with one spike in the middle."""
    import numpy as np
    from scipy.signal import lfilter

    noise = np.random.default_rng(0).standard_normal((CHANNELS, steps), np.float32)
    levels = lfilter([80], [1, -0.98], noise).round().astype(np.float32)
    levels[0, steps // 2] = SPIKE
    with Path(path).open("wb") as file:
        np.save(file, levels)


def write_visits(path: Path, records: int) -> None:
    with path.open("w") as file:
        file.write("visit,site,age,step,value\n")
        for i in range(records):
            file.writelines(f"v{i:06},site{i % 20},{20 + i % 61},{step},{(i + step) % 17}\n" for step in range(4))


@contextlib.contextmanager
def served(release: str) -> Iterator[Get]:
    with subprocess.Popen(
        [os.environ["TIMELOOM_BINARY"], "view", release], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            address = urlparse(server.stdout.readline().strip())
            connection = http.client.HTTPConnection(address.netloc)
            headers = {"Authorization": "token " + parse_qs(address.query)["token"][0]}

            def get(path: str) -> tuple[float, Any]:
                start = time.perf_counter()
                connection.request("GET", "/api" + path, headers=headers)
                answer = connection.getresponse()
                body, seconds = answer.read(), time.perf_counter() - start
                if answer.status != 200:
                    raise RuntimeError(f"{path}: {body!r}")
                return seconds, json.loads(body)

            yield get
        finally:
            server.terminate()


def zoom(release: str, steps: int) -> dict[str, Any]:
    """Open the record, and then look at new places at each zoom from all of it down to 50 steps."""
    places, step_us, zooms = random.Random(0), 1_000_000 // HERTZ, []
    with served(release) as get:
        opening = get("/records/1")[0] + get(f"/records/1/traces?width={WIDTH}")[0]

        def look(start: int, length: int) -> tuple[float, Any]:
            return get(f"/records/1/traces?width={WIDTH}&from={start * step_us}&to={(start + length) * step_us}")

        length = steps
        while length >= 50:
            times = [look(places.randint(0, steps - length), length)[0] for _ in range(PLACES_PER_ZOOM)]
            peak = max(look(steps // 2 - length // 2, length)[1]["lanes"][0]["max"])
            zooms.append({"steps": length, "seconds": statistics.median(times), "peak": peak})
            length = length * 2 // 3
        readouts = [get(f"/records/1/samples?at={places.randrange(steps) * step_us}")[0] for _ in range(20)]
    return {"opening": opening, "zooms": zooms, "readout": statistics.median(readouts)}


def page(release: str, records: int) -> dict[str, Any]:
    with served(release) as get:
        first, listed = get("/records")
        pages = [get(f"/records?page={1 + i * (listed['pages'] - 1) // 8}") for i in range(9)]
        searches = [get(f"/records?search=v{i * (records - 1) // 4:06}") for i in range(5)]
        openings = [get(f"/records/{found['records'][0]['id']}")[0] for _, found in searches]
        overview = get("/overview")[0]
    return {
        "totals": [listed["total"], *(found["total"] for _, found in searches)],
        "last": pages[-1][1]["records"][-1]["id"],
        "first page, with opening the dataset": first,
        "any other page": statistics.median(seconds for seconds, _ in pages),
        "a search": statistics.median(seconds for seconds, _ in searches),
        "opening a record": statistics.median(openings),
        "the overview": overview,
    }


def run(ctx: Context) -> None:
    hours = ctx.size(24, quick=1)
    steps, day = hours * 3600 * HERTZ, ctx.fresh("day")
    raw = ctx.generated(f"day-{hours}.npy", lambda out: ctx.call(write_day, out, steps))
    ctx.timeloom("import", raw, "--axes", "channel,time", "--freq", f"{HERTZ}Hz", "-o", day, cores=2)
    full_read = ctx.timeloom("batches", day, "--batch-size", 1, "--json", repeat=3)
    viewed = ctx.call(zoom, day, steps).result
    ctx.require_equal("the spike at each zoom", {each["peak"] for each in viewed["zooms"]}, {SPIKE})
    slowest = max(each["seconds"] for each in viewed["zooms"])
    what = f"View {hours} h x {HERTZ} Hz x {CHANNELS} channels"
    ctx.compare(f"{what}, the slowest zoom", "a full read by timeloom batches", slowest, full_read, must=10)
    ctx.limit(f"{what}, opening", 1000 * viewed["opening"], None, "ms")
    ctx.limit(f"{what}, the values under the crosshair", 1000 * viewed["readout"], None, "ms")
    rows = [(f"{each['steps']:,}", 1000 * each["seconds"]) for each in viewed["zooms"][::3]]
    ctx.table(f"One view, {WIDTH:,} pixels wide.", ("Steps in view", "ms"), rows)

    records, visits = ctx.size(100_000, quick=500), ctx.fresh("visits")
    table = ctx.generated(f"visits-{records}.csv", lambda path: write_visits(path, records))
    ctx.timeloom(
        "import", table, "--series", "visit", "--time", "step", "--date-format", "seconds", "-o", visits, cores=2
    )
    paged = ctx.call(page, visits, records, cores=2).result
    ctx.require_equal(
        "the counts of records", [paged.pop("totals"), paged.pop("last")], [[records, *[1] * 5], str(records)]
    )
    for name, seconds in paged.items():
        ctx.limit(f"View {records:,} records, {name}", 1000 * seconds, 100 if name == "any other page" else None, "ms")
