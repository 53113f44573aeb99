"""A dataset with every kind of signal, whose names hold HTML and TeX, for the tests that draw."""

import datetime
from fractions import Fraction

import numpy as np
import timeloom
from timeloom import Annotation, Axis, Record, Signal, Span, Spec

MARKUP = "<img src=x onerror=alert(1)> & </script> $\\oops$"
SECOND = 1_000_000
SPIKE_STEP, SPIKE = 123_457, 50
HOLE = slice(40_000, 50_000)


def write_odd(path):
    wave = np.sin(np.arange(200_000, dtype=np.float32) / 3000)
    wave[SPIKE_STEP] = SPIKE
    wave = np.ma.masked_array(wave)
    wave[HOLE] = np.ma.masked
    stamps = np.r_[0:600:10, 1500:2000:10] * SECOND
    slow = Axis.regular(0.05)
    months = np.arange("1990-01", "2020-01", dtype="M8[M]").astype("M8[us]")
    monthly = Axis.irregular(months - months[0])
    monthly.calendar_step = "1mo"
    with timeloom.create(path, values="zarr", name=MARKUP, description=f"About {MARKUP}") as writer:
        mixed = Record.of(
            Signal(MARKUP, wave, Axis.regular(100), Spec("wave", name="wave", unit="millivolt")),
            Signal("uneven", np.sqrt(np.arange(len(stamps), dtype=np.float64)), Axis.irregular(stamps)),
            Signal(
                "state",
                np.repeat(["idle", MARKUP, "run", "idle"], 25),
                slow,
                Spec("state", name="state", dtype="enum", categories=["idle", "run", MARKUP]),
            ),
            Signal("open", np.arange(100) % 30 < 10, slow),
            Signal("log", np.array(["started", MARKUP, "stopped"]), Axis.irregular(np.array([0, 700, 1800]) * SECOND)),
            Signal("position", np.arange(200, dtype=np.int16).reshape(100, 2) ** 2 % 97, slow),
            Signal("image", np.arange(100 * 81, dtype=np.uint16).reshape(100, 9, 9), slow),
            Signal("rank", np.arange(50, dtype=np.int32) % 7),
            **{MARKUP: MARKUP, "site": "a"},
        )
        mixed.key = MARKUP
        mixed.annotations += [
            Annotation(f"phase {MARKUP}", value, Span.time(start * SECOND, (start + 400) * SECOND))
            for start, value in ((100, MARKUP), (800, "calm"))
        ]
        writer.add_record(mixed)
        sales = Signal("sales", 1e6 * np.cos(np.arange(len(months)) / 2) + 1e4 * np.arange(len(months)), monthly)
        other = writer.add_record(Record.of(sales, start=datetime.datetime(1990, 1, 1), site="b"))
        writer.add_record(Record.of(*(Signal(f"c{i:02}", np.float32([i]), slow) for i in range(40)), site="b"))
        scope = Span.time(800 * SECOND, 900 * SECOND)
        writer.add_task(timeloom.AnswerTask(inputs=[mixed], prompt=f"Why {MARKUP}?", targets=[MARKUP], scope=scope))
        writer.add_task(timeloom.ForecastingTask(inputs=[mixed], targets=[other], split="test"))
    return path


def write_shops(path):
    """Two shops of 60 days, with what each key of a recipe needs. Sales end four days before the prices do."""
    days = np.arange(60)
    axis = Axis.regular(Fraction(1, 86_400))
    with timeloom.create(path) as writer:
        shops = []
        for region, base in (("north", 100), ("south", 500)):
            sales = np.ma.masked_array(base + days + 10.0 * (days % 7 == 5), mask=(days >= 56) | (days == 45))
            shop = Record.of(
                Signal("sales", sales, axis),
                Signal("footfall", 2.0 * days, axis),
                Signal("price", 5.0 + days // 10, axis),
                Signal("promo", np.where(days % 10 < 3, "sale", "plain"), axis),
                start=datetime.datetime(2024, 1, 1),
                region=region,
                area=base / 8,
            )
            shop.key = region
            shops.append(writer.add_record(shop))
        writer.add_task(timeloom.AnswerTask(inputs=shops, prompt="Which sells more?", targets=["south"]))
    return path


def write_trials(path):
    """A minute at 100 Hz of a slow wave under a fast one, with a cue every ten seconds. Fz has an offset."""
    seconds = np.arange(6000) / 100
    wave = np.sin(2 * np.pi * 2 * seconds) + np.sin(2 * np.pi * 30 * seconds)
    channels = {"Cz": wave, "Fz": 900 + wave, "EOG": np.cos(seconds)}
    record = Record.of(
        *(Signal(name, values.astype(np.float32), Axis.regular(100)) for name, values in channels.items())
    )
    for n in range(1, 6):
        cue = Span.time(10 * n * SECOND, (10 * n + 1) * SECOND)
        record.annotations.append(Annotation("cue", ["left", "right"][n % 2], cue))
    with timeloom.create(path) as writer:
        writer.add_record(record)
    return path


BACKTEST = {
    "channels": ["sales"],
    "covariates": {"past_only": ["footfall"], "known": ["price", "promo"], "static": ["region", "area"]},
    "calendar": ["weekday"],
    "splits": {"by": "time", "train": [0, 44], "test": [44, None]},
    "window": {"size": 16, "horizon": 4, "last": 3},
    "fill": "nan",
    "channels_last": True,
}
TRIALS = {
    "filter": [{"bandpass": [1, 10], "channels": ["Cz", "Fz"]}],
    "window": {"around": "cue", "from": "-500ms", "to": "1500ms"},
    "label": {"from": "cue", "every": "step", "default": "rest"},
}
