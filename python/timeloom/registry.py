"""Listing, publishing and downloading datasets."""

from __future__ import annotations

from typing import Any

from . import _engine
from ._locations import DatasetLike, located, with_sources_root
from ._options import StrPath, with_lists
from .dataset import Dataset, open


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
    """Publish a dataset and its payload sources in a registry, a directory or an s3:// URL. Return what was copied.

    Args:
        options: `discard_unfinished`, and `registry` and `sources_root`, which say where the dataset is found.
    """
    options = with_sources_root(options, dataset)
    copied: list[dict[str, Any]] = _engine.run("push", input=located(dataset), output=target, options=options)
    return copied


def pull(dataset: DatasetLike, output: StrPath, **options: Any) -> Dataset:
    """Make a checked local copy of a dataset and its payload sources, and open it.

    Args:
        options: `force`; `registry`, where the dataset is looked up; `sources_root`, which gets its payload sources.
    """
    _engine.run("pull", input=located(dataset), output=output, options=options)
    return open(output, options.get("sources_root"))
