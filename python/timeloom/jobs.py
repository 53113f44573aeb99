"""The command's other jobs as functions. Their keywords are its flags, with underscores."""

from __future__ import annotations

from typing import Any

from . import _engine
from ._options import StrPath, with_lists
from .dataset import Dataset, open

DatasetLike = Dataset | StrPath


def _opened(dataset: DatasetLike, options: dict[str, Any]) -> Dataset:
    """Open a dataset that is given by its location, taking the options for that out of the others."""
    sources_root, registry = options.pop("sources_root", None), options.pop("registry", None)
    return dataset if isinstance(dataset, Dataset) else open(dataset, sources_root, registry=registry)


def _located(dataset: DatasetLike, options: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of a job that opens its input itself."""
    if not isinstance(dataset, Dataset):
        return {"input": dataset, "options": options}
    return {"input": dataset._arguments["dataset"], "options": {"registry": dataset._arguments["registry"], **options}}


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
    copied: list[dict[str, Any]] = _engine.run("push", output=target, **_located(dataset, options))
    return copied


def pull(dataset: DatasetLike, output: StrPath, **options: Any) -> Dataset:
    """Make a checked local copy of a dataset and its payload sources, and open it."""
    _engine.run("pull", output=output, **_located(dataset, options))
    return open(output, options.get("sources_root"))
