"""Shuffled training windows of a retail job, with a known covariate and calendar features, beside GluonTS.

GluonTS has its data in memory and its transformations done beforehand, so it only cuts and stacks windows. Each side
reads some batches before the clock starts, and gives tensors.
"""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import Context, Run, processor_time, timed

STEPS, CONTEXT, HORIZON, BATCH_SIZE, START = 1900, 112, 28, 256, "2015-01-01"
# GluonTS's names for our keys.
KEYS = {
    "past_target": ["values"],
    "future_target": ["future_values"],
    "past_observed": ["mask"],
    "future_observed": ["future_mask"],
    "past_features": ["calendar", "known_values"],
    "future_features": ["future_calendar", "known_future_values"],
}


def run(ctx: Context) -> None:
    series, release = ctx.size(3000, quick=20), ctx.fresh("retail")
    table = ctx.generated(f"retail-{series}.parquet", partial(write_table, series=series))
    ctx.timeloom("import", table, "--series", "item", "--time", "date", "-o", release)
    ours, usual, tuned = ctx.in_turns(
        partial(ctx.call, our_windows, release, ctx.size(2000, quick=4)),
        partial(ctx.call, gluonts_windows, series, 1, ctx.size(100, quick=2)),
        partial(ctx.call, gluonts_windows, series, 64, ctx.size(200, quick=2)),
        rounds=3,
    )
    workload = f"A batch of {BATCH_SIZE} windows of {CONTEXT} + {HORIZON} steps from {series:,} series"
    for peer, against, must, goal in [
        (usual, "GluonTS, with one window for each visit to a series, as it trains", 40, 100),
        (tuned, "GluonTS, with 64 windows for each visit", None, None),
    ]:
        ctx.require_equal("each series' last window", ours.result["sums"], peer.result["sums"], tolerance=1e-5)
        ctx.compare(workload, against, for_one_batch(ours), for_one_batch(peer), must=must, goal=goal)


def for_one_batch(run: Run) -> Run:
    return replace(run, seconds=run.seconds / run.result["batches"])


def sales_and_prices(series: int) -> tuple[Any, Any]:
    generator = np.random.default_rng(0)
    sales = generator.poisson(generator.uniform(1, 40, (series, 1)), (series, STEPS))
    return sales, generator.uniform(1, 9, (series, STEPS // 50)).round(2).repeat(50, 1)


def write_table(path: Path, series: int) -> None:
    import pandas as pd

    sales, prices = sales_and_prices(series)
    keys = {"item": np.arange(series).repeat(STEPS), "date": np.tile(pd.date_range(START, periods=STEPS), series)}
    pd.DataFrame(keys | {"sales": sales.ravel(), "price": prices.ravel()}).to_parquet(path)


def time_batches(loader: Iterable[Any], count: int) -> None:
    batches = iter(loader)
    for _ in itertools.islice(batches, count // 4):
        pass
    with timed(processor_time):
        for _ in range(count):
            next(batches)


def weighted_sum(array: Any) -> float:
    """A sum of an array with its steps last, in which each place has its own weight."""
    values = np.asarray(array, np.float64).ravel()
    return float(np.abs(values) @ np.random.default_rng(0).random(len(values)))


def our_windows(release: str, batches: int) -> dict[str, Any]:
    import timeloom

    recipe = {"channels": ["sales"], "covariates": {"known": ["price"]}, "calendar": "auto"}
    dataset, window = timeloom.open(release), {"size": CONTEXT, "horizon": HORIZON}
    examples = dataset.examples(recipe, window=window | {"stride": 1})
    time_batches(examples.batches(BATCH_SIZE, shuffle=True, format="torch"), batches)
    (last,) = dataset.examples(recipe, window=window | {"last": 1}).batches(len(dataset))
    sums = [weighted_sum(np.hstack([last[key] for key in keys])) for keys in KEYS.values()]
    return {"batches": batches, "sums": sums}


def gluonts_windows(series: int, windows_a_visit: int, batches: int) -> dict[str, Any]:
    import pandas as pd
    import torch
    from gluonts import transform
    from gluonts.dataset.loader import as_stacked_batches
    from gluonts.itertools import Cyclic
    from gluonts.time_feature import time_features_from_frequency_str

    start = pd.Period(START, "D")
    entries = [
        {"start": start, "target": sales.astype(np.float32), "price": prices[None].astype(np.float32)}
        for sales, prices in zip(*sales_and_prices(series), strict=True)
    ]
    beforehand = (
        transform.AddObservedValuesIndicator("target", "observed")
        + transform.AddTimeFeatures("start", "target", "features", time_features_from_frequency_str("D"), HORIZON)
        + transform.VstackFeatures("features", ["features", "price"])
    )
    entries = list(beforehand(entries, is_train=True))

    def loader(sampler: Any, source: Iterable[Any], batch_size: int) -> Any:
        names = ("target", "is_pad", "start", "forecast_start")
        splitter = transform.InstanceSplitter(
            *names, sampler, CONTEXT, HORIZON, output_NTC=False, time_series_fields=["features", "observed"]
        )
        windows = splitter.apply(source, is_train=True)
        return as_stacked_batches(windows, batch_size=batch_size, field_names=list(KEYS), output_type=torch.from_numpy)

    drawing = transform.ExpectedNumInstanceSampler(num_instances=windows_a_visit, min_past=CONTEXT, min_future=HORIZON)
    time_batches(loader(drawing, Cyclic(entries).stream(), BATCH_SIZE), batches)
    (last,) = loader(transform.ValidationSplitSampler(min_future=HORIZON), entries, series)
    return {"batches": batches, "sums": [weighted_sum(last[key]) for key in KEYS]}
