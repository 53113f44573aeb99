"""What users see: notes, progress, and tables for a notebook."""

from __future__ import annotations

import html
import logging
import sys
from collections.abc import Iterable

_log = logging.getLogger("timeloom")


def note(text: str) -> None:
    """Tell of something that is not an error. Unless logging is configured, it goes to standard error."""
    _log.warning("note: %s", text)


class ProgressLine:
    """One line on a terminal or in a notebook that is drawn over and over."""

    def __init__(self) -> None:
        self._width = 0

    def draw(self, name: str, count: int, total: int, counts_bytes: bool) -> None:
        if sys.stderr is None or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            return
        amount = f"{count / 1e6:,.0f} MB" if counts_bytes else f"{count:,}"
        line = f"{name}: {amount}" + (f" ({min(count / total, 1):.0%})" if total else "")
        print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
        self._width = max(self._width, len(line))

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
            self._width = 0


def html_table(title: str, rows: Iterable[tuple[str, object]]) -> str:
    cells = "".join(
        f'<tr><th>{html.escape(name)}</th><td style="text-align: left">{html.escape(str(value))}</td></tr>'
        for name, value in rows
    )
    return f'<table><caption style="text-align: left"><b>{html.escape(title)}</b></caption>{cells}</table>'


def abridge(names: Iterable[object], most: int = 12) -> str:
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
