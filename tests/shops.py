"""A small retail table, as forecasters have it: long, with covariates, and with planned rows that have no sales yet."""

import numpy as np
import pandas as pd

DAYS, PLANNED = 120, 7
COVARIATES = {"past_only": ["footfall"], "known": ["price", "event"], "static": ["shop"]}


def table():
    """Six series, of which the last starts late and the first lacks some sales."""
    generator, parts = np.random.default_rng(0), []
    for n, (shop, item) in enumerate((shop, item) for shop in ("north", "south") for item in ("bread", "milk", "tea")):
        dates = pd.date_range("2024-01-01", periods=DAYS + PLANNED)
        price, event = (
            generator.uniform(1, 3, len(dates)).round(2),
            generator.choice(["fair", "plain", "sale"], len(dates)),
        )
        sales = 100 * (n + 1) + 20 * np.sin(dates.day_of_week) - 9 * price + 15 * (event == "sale")
        columns = {"sales": (sales + generator.normal(0, 2, len(dates))).round(1), "price": price, "event": event}
        part = pd.DataFrame({"date": dates, "shop": shop, "item": item, **columns})
        part["footfall"] = generator.uniform(500, 900, len(dates)).round(1)
        part.loc[DAYS:, ["sales", "footfall"]] = np.nan
        part.loc[[30, 100, 110] if n == 0 else [], "sales"] = np.nan
        parts.append(part[80:] if n == 5 else part)
    return pd.concat(parts, ignore_index=True)
