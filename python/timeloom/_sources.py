"""What can be a source. Tables can, although their own indexing goes by column or by label."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _fingerprint
from .loader import Loader


class Rows:
    """The rows of a table of pandas, Polars or Arrow, each a dictionary."""

    def __init__(self, table: Any, library: str) -> None:
        self._length, self._is_arrow = len(table), library == "pyarrow"
        names = table.column_names if self._is_arrow else list(table.columns)
        if len(set(names)) < len(names):
            raise TypeError("a table that is a source needs a different name for each column")
        self._columns = {name: table[name].array if library == "pandas" else table[name] for name in names}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, row: int) -> dict[Any, Any]:
        row = range(self._length)[row]
        return {name: column[row].as_py() if self._is_arrow else column[row] for name, column in self._columns.items()}

    def fingerprint(self) -> str:
        return _fingerprint.digest(self._columns.items())


def as_source(name: str, source: Any) -> Any:
    """Check a source, and return it with the number of a row as its index."""
    is_indexed = hasattr(source, "__len__") and hasattr(source, "__getitem__")
    if not is_indexed or isinstance(source, str | bytes | Mapping | Loader):
        raise TypeError(f"{name} must have a length and integer indexing, unlike {type(source).__name__}")
    classes = {(base.__module__.partition(".")[0], base.__name__) for base in type(source).__mro__}
    for library, table in [("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "Table")]:
        if (library, table) in classes:
            return Rows(source, library)
    return source.reset_index(drop=True) if ("pandas", "Series") in classes else source
