"""The command's other jobs as functions. Their keywords are its flags, with underscores."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _engine
from ._options import StrPath, listed, with_lists
from .dataset import Dataset, open
from .importing import run_with_tables
from .model import Record
from .spans import Annotation
from .tasks import Task
from .writer import Writer

DatasetLike = Dataset | StrPath


def _opened(dataset: DatasetLike, options: dict[str, Any]) -> Dataset:
    """Open a dataset that is given by its location, taking the options for that out of the others."""
    sources_root, registry = options.pop("sources_root", None), options.pop("registry", None)
    return dataset if isinstance(dataset, Dataset) else open(dataset, sources_root, registry=registry)


def _located(dataset: DatasetLike) -> StrPath:
    """Name a dataset for a job that opens its input itself."""
    if not isinstance(dataset, Dataset):
        return dataset
    given: str = dataset._arguments["dataset"]
    return given if "://" in given else dataset.location


def _overwriting(options: dict[str, Any]) -> dict[str, Any]:
    """Let `force` stand for `overwrite="replace"`, as it does for the command."""
    force = options.pop("force", False)
    return {"overwrite": "replace" if force else None} | options


def verify(dataset: DatasetLike, **options: Any) -> dict[str, Any]:
    """Do `Dataset.verify`."""
    return _opened(dataset, options).verify(**options)


def convert(dataset: DatasetLike, output: StrPath, **options: Any) -> Dataset:
    """Write a copy that stands alone, and open it.

    Args:
        options: `format` ("0.11" or "schema3"), `values` ("parquet" or "zarr"), `compression`, `force`, `threads`.
    """
    _opened(dataset, options)._run("convert", output=output, options=options)
    return open(output)


def start_edit(
    dataset: DatasetLike, output: StrPath, *, remove: Iterable[Record | int | str] = (), **options: Any
) -> Writer:
    """Return a writer that holds a new version of a dataset, with all its IDs. Add to it, and commit.

    Args:
        remove: Records to leave out.
        options: `remove_where` (an SQL condition on fields), `cascade` (drop the tasks that need a removed record),
            `id`, `version`, and those of `convert`. `join`, `on`, `list`, `events`, `tasks`, `label` and `fields` add
            what they add in `import_files`; `skip_unmatched` lets records lack a row.
    """
    base, output = _opened(dataset, options), os.path.abspath(output)
    options = {"dataset_id": options.pop("id", None), **options, "remove": base._ids("Record", remove)}
    number = run_with_tables(lambda _, given: base._run("start_edit", output=output, options=given), [], options)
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
    base, annotations = _opened(dataset, options), annotations or {}
    given = [tasks] if hasattr(tasks, "columns") else listed(tasks)
    with start_edit(base, output, tasks=[one for one in given if not isinstance(one, Task)], **options) as writer:
        for id, added in zip(base._ids("Record", annotations), annotations.values(), strict=True):
            writer.annotate(*added, owner=Record(id=id))
        for task in given:
            if isinstance(task, Task):
                writer.add_task(task)
        return writer.commit()


def extract(
    work: DatasetLike, output: StrPath, volumes: Mapping[str, str | Iterable[Any]] | None = None, **options: Any
) -> list[dict[str, Any]]:
    """Cut a dataset or a Text-Fabric work into volumes in `output/<name>`. Return their names, places and counts.

    Args:
        volumes: By name, an SQL condition on fields, or a list of IDs, keys, values of `by`, or section headings.
        options: `by` gives a volume for each value of a field. `force` replaces volumes that exist.
    """
    selections = [
        {"name": name, **({"spec": what} if isinstance(what, str) else {"items": list(map(str, what))})}
        for name, what in (volumes or {}).items()
    ]
    options = with_lists(_overwriting(options), "features", "modules") | {"volumes": selections or None}
    made: list[dict[str, Any]] = _engine.run("extract", input=_located(work), output=output, options=options)
    return made


def collect(volumes: Iterable[DatasetLike], output: StrPath, **options: Any) -> dict[str, Any]:
    """Join volumes, collections or whole datasets in `output`. Return its name, place and counts."""
    options = {"dataset_id": options.pop("id", None)} | with_lists(_overwriting(options), "merge_types")
    made: dict[str, Any] = _engine.run("collect", input=_all_located(volumes), output=output, options=options)
    return made


def _all_located(datasets: DatasetLike | Iterable[DatasetLike]) -> list[StrPath]:
    return [_located(dataset) for dataset in ([datasets] if isinstance(datasets, Dataset) else listed(datasets))]


def map_ids(source: DatasetLike, target: DatasetLike, ids: Iterable[int | str], **options: Any) -> list[Any]:
    """Translate IDs, keys or nodes between a work, its volumes and its collections, as `timeloom map` does.

    Args:
        ids: All integers, or all keys.
        options: `kind` is "record", "signal", "task" or "position". With `missing="blank"`, what the target lacks is
            None.
    """
    items = listed(ids)
    are_keys = all(isinstance(item, str) for item in items)
    options = {"keys": are_keys and bool(items), **options}
    found = _engine.run(
        "map", input=_located(source), target=_located(target), items=list(map(str, items)), options=options
    )
    return [(item if are_keys else int(item)) if item else None for item in found or ()]


def carry(sources: Iterable[DatasetLike], target: DatasetLike, output: StrPath, **options: Any) -> dict[str, Any]:
    """Take what was added to some volumes over to a related dataset, as a new version of it in `output`."""
    options = with_lists(_overwriting(options), "only")
    arguments = {"input": _all_located(sources), "target": _located(target), "output": output, "options": options}
    carried: dict[str, Any] = _engine.run("carry", **arguments)
    return carried


def list_volumes(location: DatasetLike, **options: Any) -> list[dict[str, Any]]:
    """Say what the volumes and collections in a directory were made from."""
    return _engine.run("list_volumes", input=_located(location), options=options) or []


def export(dataset: DatasetLike, table: str, output: StrPath, **options: Any) -> int:
    """Do `Dataset.export`."""
    return _opened(dataset, options).export(table, output, **options)


def list_datasets(registry: StrPath | None = None, **filters: Any) -> list[dict[str, Any]]:
    """Return the latest version of each dataset in a registry, or with `all_versions` every one.

    Args:
        registry: A directory or a URL. The default is the variable TIMELOOM_REGISTRY.
        filters: `query`, `ids`, `licenses`, `domains`, `tasks`, `tags` and `specs`.
    """
    filters = with_lists(filters, "query", "ids", "licenses", "domains", "tasks", "tags", "specs")
    listings: list[dict[str, Any]] = _engine.run("list", registry=registry, **filters)
    return listings


def push(dataset: DatasetLike, target: StrPath, **options: Any) -> list[dict[str, Any]]:
    """Publish a dataset and its payload sources in a registry, a directory or an s3:// URL. Return what was copied."""
    copied: list[dict[str, Any]] = _engine.run("push", input=_located(dataset), output=target, options=options)
    return copied


def pull(dataset: DatasetLike, output: StrPath, **options: Any) -> Dataset:
    """Make a checked local copy of a dataset and its payload sources, and open it."""
    _engine.run("pull", input=_located(dataset), output=output, options=options)
    return open(output, options.get("sources_root"))
