"""The command's jobs on one dataset, as functions. Their keywords are its flags, with underscores."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _engine
from ._locations import DatasetLike, opened
from ._options import StrPath, listed
from .dataset import Dataset, open
from .importing import as_tables, run_with_tables
from .model import Record
from .spans import Annotation
from .tasks import Task
from .writer import Writer

_EDIT_OPTIONS = (
    "dataset_id", "version", "remove_where", "cascade", "skip_unmatched",
    "format", "values", "compression", "force", "threads",
)  # fmt: skip


def verify(dataset: DatasetLike, **options: Any) -> dict[str, Any]:
    """Do `Dataset.verify`."""
    return opened(dataset, options).verify(**options)


def convert(dataset: DatasetLike, output: StrPath, **options: Any) -> Dataset:
    """Write a copy that stands alone, and open it.

    Args:
        options: `format` ("0.11" or "schema3"), `values` ("parquet" or "zarr"), `compression`, `force`, `threads`.
    """
    opened(dataset, options)._run("convert", output=output, options=options)
    return open(output)


def start_edit(
    dataset: DatasetLike,
    output: StrPath,
    *,
    remove: Iterable[Record | int | str] = (),
    add: Any = (),
    **options: Any,
) -> Writer:
    """Return a writer that holds a new version of a dataset, with all its IDs. Add to it, and commit.

    Args:
        remove: Records to leave out.
        add: Files or data frames to import with the dataset's own options, or with those of `import_files` given here.
            They extend the records that they continue.
        options: `remove_where` (an SQL condition on fields), `cascade` (drop the tasks that need a removed record),
            `id`, `version`, and those of `convert`. `join`, `on`, `list`, `events`, `tasks`, `label` and `fields` add
            what they add in `import_files`; `skip_unmatched` lets records lack a row.
    """
    base, output = opened(dataset, options), os.path.abspath(output)
    own = {"dataset_id": options.pop("id", None), "remove": base._ids("Record", remove)}
    own |= {name: options.pop(name) for name in _EDIT_OPTIONS if name in options}

    def start(files: list[Any], reading: dict[str, Any]) -> Any:
        return base._run("start_edit", output=output, options=own | {"add": files, "import": reading})

    number = run_with_tables(start, as_tables("dataframe", add), options)
    return Writer(_engine.Handle(base._handle().engine, number), output, base._arguments["sources_root"])


def edit(
    dataset: DatasetLike,
    output: StrPath,
    *,
    annotations: Mapping[int | str, Iterable[Annotation]] | None = None,
    tasks: Any = (),
    **options: Any,
) -> Dataset:
    """Write a new version of a dataset, and open it. The dataset itself never changes.

    Args:
        annotations: Fields and events to add, by the ID or key of their record.
        tasks: Tasks to add: `Task` objects, or tables of prompts and answers as files or data frames.
        options: Those of `start_edit`.
    """
    base, annotations = opened(dataset, options), annotations or {}
    given = [tasks] if hasattr(tasks, "columns") else listed(tasks)
    with start_edit(base, output, tasks=[one for one in given if not isinstance(one, Task)], **options) as writer:
        for id, added in zip(base._ids("Record", annotations), annotations.values(), strict=True):
            writer.annotate(*added, owner=Record(id=id))
        for task in given:
            if isinstance(task, Task):
                writer.add_task(task)
        return writer.commit()


def export(dataset: DatasetLike, table: str, output: StrPath, **options: Any) -> int:
    """Do `Dataset.export`."""
    return opened(dataset, options).export(table, output, **options)
