"""A suite's findings, as Markdown."""

import sys
from collections.abc import Sequence

_SPEED_HEADER = ("Workload", "Against", "Cores", "Ours", "Theirs", "Ratio", "Must", "Goal", "Verdict")
_LIMIT_HEADER = ("Figure", "Measured", "At most", "Verdict")


class Report:
    """Collects rows, and shows each on stderr as it comes."""

    def __init__(self) -> None:
        self.misses = 0
        self._speeds: list[Sequence[object]] = []
        self._limits: list[Sequence[object]] = []
        self._tables: list[str] = []

    def speed(
        self,
        workload: str,
        against: str,
        cores: int | None,
        ours: float,
        peer: float,
        must: float | None,
        goal: float | None,
    ) -> None:
        ratio = peer / ours
        verdict = (
            "goal" if goal is not None and ratio >= goal else self._verdict(None if must is None else ratio >= must)
        )
        targets = ["" if target is None else f"{target:.3g}x" for target in (must, goal)]
        figures = (_duration(ours), _duration(peer), _figure(ratio) + "x")
        self._add(self._speeds, (workload, against, cores or "", *figures, *targets, verdict))

    def limit(self, what: str, value: float, at_most: float | None, unit: str) -> None:
        suffix = unit if unit in ("", "x", "%") else " " + unit
        verdict = self._verdict(None if at_most is None else value <= at_most)
        self._add(
            self._limits,
            (what, _figure(value) + suffix, "" if at_most is None else f"{_figure(at_most)}{suffix}", verdict),
        )

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        self._tables.append(f"{title}\n\n{_markdown(header, rows)}")

    def markdown(self) -> str:
        standard = ((_SPEED_HEADER, self._speeds), (_LIMIT_HEADER, self._limits))
        return "\n\n".join([_markdown(header, rows) for header, rows in standard if rows] + self._tables)

    def _verdict(self, is_met: bool | None) -> str:
        self.misses += is_met is False
        return {None: "", True: "met", False: "**missed**"}[is_met]

    def _add(self, rows: list[Sequence[object]], row: Sequence[object]) -> None:
        rows.append(row)
        print("  " + _line(row), file=sys.stderr, flush=True)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{_figure(seconds / size)} {unit}"
    return f"{_figure(seconds * 1e9)} ns"


def _line(row: Sequence[object]) -> str:
    return "| " + " | ".join(_figure(cell) if isinstance(cell, float) else str(cell) for cell in row) + " |"


def _markdown(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join([_line(header), "|" + "---|" * len(header), *map(_line, rows)])
