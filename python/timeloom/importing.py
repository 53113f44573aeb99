"""Importing files, data frames and arrays."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _engine
from ._options import StrPath, listed, with_card, with_lists
from .dataset import Dataset, open
from .errors import ValidationError

if TYPE_CHECKING:
    import pandas

Save = Callable[[Path], Path]


def import_files(
    files: StrPath | Iterable[StrPath], output: StrPath, *, quiet: bool = False, **options: Any
) -> Dataset:
    """Make a dataset from files, folders, archives and patterns, print what was understood, and open it.

    Args:
        quiet: Print nothing. The dataset's `import_summary` has the same facts and notes.
        options: The flags of `timeloom import`, with underscores: `time="date"`, `freq="1min"`, `force=True`.
            `join` and `tasks` also take data frames, and `events` a mapping from names to files.
            Beside several tables in `join`, `on` can be a list with an item for each.
    """
    return _opened(output, _import(listed(files), output, quiet, options))


def dry_run(files: StrPath | Iterable[StrPath], *, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """Read everything as `import_files` would, write nothing, and print and return what was understood."""
    return _import(listed(files), "", quiet, options | {"dry_run": True})


def import_dataframe(frame: pandas.DataFrame, output: StrPath, *, quiet: bool = False, **options: Any) -> Dataset:
    """Import a table as `import_files` would from a file. The index counts, unless it is unnamed numbers."""
    return _opened(output, _import([_frame_saver(frame, "dataframe")], output, quiet, options))


def import_arrays(
    values: ArrayLike | Mapping[str, ArrayLike],
    output: StrPath,
    labels: ArrayLike | None = None,
    *,
    quiet: bool = False,
    **options: Any,
) -> Dataset:
    """Import an array as `import_files` would from a .npz file. For series of unequal lengths, use `create`.

    Args:
        values: The array, or the named arrays of such a file: X_train, y_train, X_test and so on.
        labels: One for each record.
        options: `axes` names the axes in order, such as "record,channel,time", and `freq` gives the rate.
    """
    arrays = dict(values) if isinstance(values, Mapping) else {"X": values}
    if labels is not None:
        arrays["y"] = labels

    def save(directory: Path) -> Path:
        dense: dict[str, Any] = {name: _dense(name, array) for name, array in arrays.items()}
        np.savez(directory / "arrays.npz", **dense)
        return directory / "arrays.npz"

    return _opened(output, _import([save], output, quiet, options))


def _dense(name: str, given: ArrayLike) -> np.ndarray[Any, Any]:
    try:
        array = np.asanyarray(given)
    except ValueError:
        raise ValidationError(f"the series in {name} differ in shape; write them with timeloom.create") from None
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(np.promote_types(array.dtype, np.float32)), np.nan)
    if array.dtype.kind not in "OT":
        return np.asarray(array)
    if not all(isinstance(member, str) for member in array.flat):
        raise ValidationError(f"{name} must hold numbers or text, and not other Python objects")
    return np.array(array.tolist(), str)


def _with_index_as_columns(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Keep each level of the index, unless it has no name and only numbers the rows, or a column repeats it."""
    import pandas as pd

    columns = {}
    for position, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        if name is None and pd.api.types.is_numeric_dtype(level) and frame.index.nlevels == 1:
            continue
        if isinstance(level, pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex) and name is None:
            name = "time"
        if name in frame.columns and level.equals(pd.Index(frame[name])):
            continue
        is_free = name is not None and name not in frame.columns and name not in columns
        columns[name if is_free else f"__index_level_{position}__"] = level
    return pd.concat([pd.DataFrame(columns), frame.reset_index(drop=True)], axis=1) if columns else frame


def _frame_saver(frame: pandas.DataFrame, name: str) -> Save:
    import pandas as pd
    import pyarrow as pa

    frame = _with_index_as_columns(pd.DataFrame(frame)).rename(columns=str)
    # Arrow would store a period as a bare count of periods.
    periods = (name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.PeriodDtype))
    frame = frame.assign(**{str(name): frame[name].dt.start_time for name in periods})
    table = pa.Table.from_pandas(frame, preserve_index=False)

    def save(directory: Path) -> Path:
        with pa.ipc.new_file(str(directory / f"{name}.arrow"), table.schema) as file:
            file.write_table(table, max_chunksize=1 << 16)
        return directory / f"{name}.arrow"

    return save


def as_tables(name: str, given: Any) -> list[Any]:
    """List files and data frames as `run_with_tables` takes them."""
    tables = [given] if hasattr(given, "columns") else listed(given)
    return [
        _frame_saver(table, f"{name}-{i}") if hasattr(table, "columns") else table for i, table in enumerate(tables, 1)
    ]


def run_with_tables(run: Callable[[list[Any], dict[str, Any]], Any], files: list[Any], options: dict[str, Any]) -> Any:
    """Call `run` with files and options in which all that lay in memory has become a temporary file."""
    if isinstance(options.get("header"), int):
        options = options | {"header": str(options["header"])}
    for name in ("arrays", "triggers"):
        if isinstance(renamed := options.get(name), Mapping):
            options = options | {name: [f"{new}={old}" for new, old in renamed.items()]}
    options = with_lists(options, "list", "missing", "not_missing", "text", "drop", "triggers", "arrays")
    if isinstance(events := options.get("events"), Mapping):
        options["events"] = [f"{name}={os.fspath(path)}" for name, paths in events.items() for path in listed(paths)]
    elif events is not None:
        options["events"] = listed(events)
    tables = {name: as_tables(name, options[name]) for name in ("join", "tasks") if options.get(name) is not None}
    # A list names several columns, but beside several tables `on` has an item for each.
    separators = {"series": ",", "concat_by": ",", "on": ";" if len(tables.get("join", ())) > 1 else ","}
    for name, separator in separators.items():
        if isinstance(options.get(name), list | tuple):
            options[name] = separator.join(one if isinstance(one, str) else ",".join(one) for one in options[name])
    with contextlib.ExitStack() as stack:

        def saved(given: list[Any]) -> list[Any]:
            return [one(stack.enter_context(_engine.scratch_directory())) if callable(one) else one for one in given]

        return run(saved(files), options | {name: saved(given) for name, given in tables.items()})


def _import_here(**job: Any) -> Any:
    return _engine.run("import", **job)


def _import(
    files: list[Any], output: StrPath, quiet: bool, options: dict[str, Any], do: Callable[..., Any] = _import_here
) -> dict[str, Any]:
    if output and options.get("dry_run"):
        raise TypeError("a dry run makes no dataset; call timeloom.dry_run")

    def run(files: list[Any], options: dict[str, Any]) -> Any:
        return do(input=files, output=output, options=with_card(options))

    result = run_with_tables(run, files, options)
    summary: dict[str, Any] = result["summary"]
    if not quiet:
        skipped = (f"skipped {file['file']}: {file['reason']}" for file in summary["skipped"])
        print(result["text"].rstrip("\n"), *(f"note: {note}" for note in (*summary["notes"], *skipped)), sep="\n")
    return summary


def _opened(output: StrPath, summary: dict[str, Any]) -> Dataset:
    dataset = open(output)
    dataset.import_summary = summary
    return dataset
