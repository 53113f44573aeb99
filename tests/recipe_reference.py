"""What docs/recipes.md promises, written the slow and obvious way in NumPy and SciPy, one example at a time."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from scipy.signal import resample_poly

SPLITS = ("train", "validation", "test")


@dataclass
class Series:
    values: np.ndarray  # NaN or None where missing
    times: np.ndarray  # microseconds
    period: int | None  # None on an irregular axis


@dataclass
class Recording:
    channels: dict[str, Series]
    fields: dict
    events: list = field(default_factory=list)  # start, end, text
    tasks: list = field(default_factory=list)  # prompt, answer, scope or None


def micros(duration):
    return int(duration.removesuffix("us"))


def steps(size, period):
    return size if isinstance(size, int) else micros(size) // period


def resampled(series, how):
    x, period = series.values.astype(float), micros(how["freq"])
    if how["method"] == "poly":
        ratio = Fraction(series.period, period)
        y = resample_poly(x, ratio.numerator, ratio.denominator, padtype="edge")
        if len(set(x)) == 1:  # The values are random, so only a single step is flat.
            y[:] = x[0]
    else:
        bins, seen = (series.times - series.times[0]) // period, ~np.isnan(x)
        n = bins[-1] + 1
        with np.errstate(invalid="ignore"):
            y = np.bincount(bins[seen], x[seen], n) / np.bincount(bins[seen], minlength=n)
    return Series(y, series.times[0] + period * np.arange(len(y)), period)


def ended(series, limit):
    kept = series.times < limit
    return Series(series.values[kept], series.times[kept], series.period)


def group_of(recording, names, recipe, limit=np.inf):
    """The channels as the rows of one array, or None if the record is to be skipped. It ends at the time `limit`."""
    own = {name.lower(): ended(series, limit) for name, series in recording.channels.items()}
    found = [own.get(name.lower()) for name in names]
    if None in found and recipe["missing_channels"] == "skip":
        return None
    if "resample" in recipe:
        found = [series and resampled(series, recipe["resample"]) for series in found]
    longest = max((series for series in found if series), key=lambda series: len(series.values))
    rows = np.full((len(names), len(longest.values)), np.nan)
    for row, series in zip(rows, found, strict=True):
        if series:
            row[: len(series.values)] = series.values
    return Series(rows, longest.times, longest.period), [series is not None for series in found]


def cuts(splits, n):
    ends = np.cumsum([Fraction(str(splits.get(name, 0))) for name in SPLITS])
    edges = [0, *(math.floor(end * n) for end in ends)]
    return {name: (edges[i], edges[i + 1]) for i, name in enumerate(SPLITS) if name in splits}


def ranges_of(recording, n, splits, selected):
    if splits is None:
        return {recording.fields["split"]: (0, n)}
    named = {name: splits[name] for name in SPLITS if name in splits}
    are_fractions = isinstance(splits["train"], float)
    if splits["by"] == "time":
        return cuts(splits, n) if are_fractions else {k: slice(*v).indices(n)[:2] for k, v in named.items()}
    if are_fractions:
        values = {other.fields[splits["by"]] for other in selected}
        order = sorted(values, key=lambda value: hashlib.sha256(f"{splits['seed']}:{value}".encode()).digest())
        named = {name: order[lo:hi] for name, (lo, hi) in cuts(splits, len(order)).items()}
    return {name: (0, n) for name, values in named.items() if recording.fields[splits["by"]] in values}


def windows_in(lo, hi, window, period):
    """The start, end and future end of each example in steps [lo, hi)."""
    if window is None:
        return [(lo, hi, hi)] if lo < hi else []
    size, horizon = steps(window["size"], period), steps(window.get("horizon", 0), period)
    stride, least = steps(window.get("stride", size), period), steps(window.get("min_size", size), period)
    if horizon:
        return [(at - size, at, at + horizon) for at in range(max(lo, least), hi - horizon + 1, stride)]
    found = []
    for at in range(lo, hi, stride):
        if hi - at >= least:
            found.append((at, min(at + size, hi), min(at + size, hi)))
        if at + size >= hi:
            break
    return found


def has_gap(times, window):
    intervals = np.diff(times[0])
    usual = np.sort(intervals[intervals > 0])
    limit = window.get("max_gap", f"{usual[(len(usual) - 1) // 2] * 3 // 2}us")
    return limit != "any" and (np.diff(times[1]) > micros(limit)).any()


def label_of(recording, label, first, lo, hi):
    """The label of steps [lo, hi) of the first group, or None."""
    source, times, classes = label["from"], first.times[lo:hi], label.get("classes")
    if source in recording.fields:
        value = recording.fields[source]
        if isinstance(value, list):
            return np.array([name in value for name in classes], np.float32)
        return np.int64(classes.index(value)) if classes else np.float32(value)
    if source == "stage":
        texts = [next((text for start, end, text in recording.events if start <= t < end), None) for t in times]
    elif source in recording.channels:
        series = recording.channels[source]
        inside = (
            (series.times >= times[0]) & (series.times < times[-1] + first.period) if first.period else slice(lo, hi)
        )
        if first.period and series.period and series.period > first.period:
            inside = times // series.period
        texts = series.values[inside]
        texts = [None if text is None or text != text else text for text in texts]
    else:
        return None
    rename = label.get("map")
    texts = [label.get("default") if text is None else rename[text] if rename else text for text in texts]
    texts = [text for text in texts if text is not None]
    if not texts:
        return None
    rank = classes.index if classes else float
    counts = Counter(texts)
    value = {
        "majority": lambda: min(counts, key=lambda text: (-counts[text], rank(text))),
        "last": lambda: texts[-1],
        "max": lambda: max(texts, key=rank if isinstance(texts[0], str) else float),
        "mean": lambda: np.mean(texts),
    }[label["reduce"]]()
    return np.int64(classes.index(value)) if classes else np.float32(value)


def statistics(rows):
    observed = [row[~np.isnan(row)] for row in rows]
    loc = np.array([row.mean() if len(row) else 0 for row in observed])
    return loc, np.array([row.std() if len(row) and np.ptp(row) else 1 for row in observed])


def filled(rows, fill):
    out = np.nan_to_num(rows)
    for row, seen in zip(out, ~np.isnan(rows), strict=True):
        at = np.flatnonzero(seen)
        if fill == "linear" and len(at):
            row[:] = np.interp(np.arange(len(row)), at, row[at])
        elif fill == "ffill" and len(at):
            row[at[0] :] = row[at[np.searchsorted(at, np.arange(at[0], len(row)), "right") - 1]]
    return out


def taken(rows, lo, hi):
    part = rows[:, lo:hi]
    return np.pad(part, ((0, 0), (0, hi - lo - part.shape[1])), constant_values=np.nan)


def times_of(group, start, n):
    return group.times[0] + group.period * np.arange(start, start + n) if group.period else group.times[start:][:n]


def carried(step, first, group, clip):
    """The step of a group at which a step of the first group begins."""
    if clip and step == len(first.times):
        return len(group.times)
    at = step if group is first else -(-step * first.period // group.period)
    return min(at, len(group.times)) if clip else at


class Reference:
    def __init__(self, recordings, recipe, passes):
        self.recipe = recipe
        channels = recipe["channels"]
        self.names = {f"{k}_": v for k, v in channels.items()} if isinstance(channels, dict) else {"": channels}
        self.records = []
        for position, recording in enumerate(recordings):
            groups = [group_of(recording, names, recipe) for names in self.names.values()]
            if passes(recording.fields) and None not in groups:
                self.records.append((position, recording, [group for group, _ in groups], groups[0][1]))

    def ranges(self, recording, first):
        selected = [record[1] for record in self.records]
        return ranges_of(recording, len(first.times), self.recipe.get("splits"), selected)

    def values(self, recording, groups, g, limit):
        """A group's values as they are if the record ends at a step of the first group."""
        if limit >= len(groups[0].times) or "resample" not in self.recipe:
            return groups[g].values
        names = list(self.names.values())[g]
        rows = group_of(recording, names, self.recipe, groups[0].times[limit])[0].values
        return taken(rows, 0, len(groups[g].times))

    def train_part(self, recording, groups, g):
        lo, hi = self.ranges(recording, groups[0]).get("train", (0, 0))
        return self.values(recording, groups, g, hi or np.inf), (
            carried(at, groups[0], groups[g], True) for at in (lo, hi)
        )

    def pieces(self, recording, first):
        """Each task's, or the record's, steps in each split."""
        ranges = self.ranges(recording, first)
        for task in recording.tasks if self.recipe["examples"] == "tasks" else [None]:
            start, end = np.searchsorted(first.times, task[2]) if task and task[2] else (0, len(first.times))
            own = {split: (max(lo, start), min(hi, end)) for split, (lo, hi) in ranges.items()}
            if not (task and task[2] and any(lo < hi and (lo, hi) != (start, end) for lo, hi in own.values())):
                yield task, own

    def train_statistics(self, g):
        parts = []
        for _, recording, groups, _ in self.records:
            used = np.zeros(len(groups[g].times), bool)
            for _, ranges in self.pieces(recording, groups[0]):
                lo, hi = ranges.get("train", (0, 0))
                used[carried(lo, groups[0], groups[g], True) : carried(max(lo, hi), groups[0], groups[g], True)] = True
            parts.append(self.train_part(recording, groups, g)[0][:, used])
        rows = np.concatenate(parts, axis=1)
        return statistics(rows) if rows.size else None

    def examples(self, split):
        recipe, found = self.recipe, []
        if recipe["normalize"] == "train":
            self.train = [self.train_statistics(g) for g in range(len(self.names))]
            if self.train[0] is None:
                return []
        for position, recording, groups, present in self.records:
            choices = [[c] for c in np.flatnonzero(present)] if recipe["univariate"] else [slice(None)]
            for task, ranges in self.pieces(recording, groups[0]):
                limits = {name: hi for name, (_, hi) in self.ranges(recording, groups[0]).items()}
                spans = sorted((*span, limits[name]) for name, span in ranges.items() if split in ("all", name))
                for rows in choices:
                    for lo, hi, limit in spans:
                        for edges in windows_in(lo, hi, recipe.get("window"), groups[0].period):
                            found.append(self.example(position, recording, groups, task, rows, limit, *edges))
        return [example for example in found if example]

    def example(self, position, recording, groups, task, rows, limit, start, end, future_end):
        recipe, first, window = self.recipe, groups[0], self.recipe.get("window")
        if window and not first.period and has_gap((first.times, first.times[max(start, 0) : future_end]), window):
            return None
        example, masks = {"record": position}, []
        if "label" in recipe:
            example["label"] = label_of(recording, recipe["label"], first, max(start, 0), end)
        for g, (prefix, group) in enumerate(zip(self.names, groups, strict=True)):
            lo, hi, size, horizon = (
                carried(start, first, group, not window),
                carried(end, first, group, not window),
                0,
                0,
            )
            if window:
                size, horizon = (steps(window.get(key, 0), group.period) for key in ("size", "horizon"))
                is_whole = end - start == steps(window["size"], first.period)
                lo, hi = (hi - size, hi) if horizon else (lo, lo + size if is_whole else min(hi, lo + size))
            in_split = self.values(recording, groups, g, limit)[rows]
            context = self.values(recording, groups, g, end)[rows] if horizon else in_split
            of_record = group.values
            if recipe.get("splits", {}).get("by") == "time":
                of_record, ends = self.train_part(recording, groups, g)
                of_record = of_record[:, slice(*ends)]
            keys = self.arrays(g, group, rows, (context, in_split, of_record[rows]), lo, hi, size, horizon)
            masks.append(~np.isnan(taken(in_split, max(lo, 0), hi)))
            example |= {prefix + key: value for key, value in keys.items()}
            if g == 0:
                example |= {"start": keys["start"], "length": keys["length"]}
        share = Fraction(str((window or {}).get("min_observed", 0)))
        if sum(m.sum() for m in masks) < share * sum(m.size for m in masks) or example.get("label", 0) is None:
            return None
        if recipe["univariate"]:
            example["channel"] = rows[0]
        if task:
            example |= {"prompt": task[0], "answer": task[1]}
        texts = {key: text.format_map(recording.fields | example) for key, text in recipe["text"].items()}
        return example | texts | {name: recording.fields.get(name, np.nan) for name in recipe["fields"]}

    def arrays(self, g, group, rows, values, lo, hi, size, horizon):
        recipe, pad, keys = self.recipe, self.recipe["pad"], {}
        context, future, of_record = taken(values[0], max(lo, 0), hi), taken(values[1], hi, hi + horizon), values[2]
        if recipe["normalize"] != "none":
            loc, scale = {
                "train": lambda: [of_all[rows] for of_all in self.train[g]],
                "record": lambda: statistics(
                    [c if np.isnan(r).all() else r for r, c in zip(of_record, context, strict=True)]
                ),
                "window": lambda: statistics(context),
            }[recipe["normalize"]]()
            context, future = ((part - loc[:, None]) / scale[:, None] for part in (context, future))
            keys |= {"loc": loc.astype(np.float32), "scale": scale.astype(np.float32)}
        values, mask = filled(context, recipe["fill"]), ~np.isnan(context)
        length = steps(pad.get("length", 0), group.period)
        if "truncate" in pad and values.shape[1] > length:
            skip = values.shape[1] - length if pad["truncate"] == "left" else 0
            values, mask, lo = values[:, skip : skip + length], mask[:, skip : skip + length], lo + skip
        n, lead = values.shape[1], max(-lo, 0)
        width = -(-max(n, size, length) // pad["multiple"]) * pad["multiple"]
        around = ((0, 0), (width - n, 0) if pad["side"] == "left" else (lead, width - n - lead))
        keys |= {"values": np.pad(values, around).astype(np.float32), "mask": np.pad(mask, around)}
        if recipe["timestamps"]:
            keys["time"] = np.pad(times_of(group, max(lo, 0), n), around[1])
            keys |= {"future_time": times_of(group, hi, horizon)} if horizon else {}
        if horizon:
            keys |= {
                "future_values": filled(future, recipe["fill"]).astype(np.float32),
                "future_mask": ~np.isnan(future),
            }
        return keys | {"start": lo, "length": n}
