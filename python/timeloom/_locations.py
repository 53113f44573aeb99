"""The datasets that jobs are given, open or by their location."""

from __future__ import annotations

from typing import Any

from ._options import StrPath
from .dataset import Dataset, open

DatasetLike = Dataset | StrPath


def opened(dataset: DatasetLike, options: dict[str, Any]) -> Dataset:
    """Open a dataset that is given by its location, taking the options for that out of the others."""
    sources_root, registry = options.pop("sources_root", None), options.pop("registry", None)
    return dataset if isinstance(dataset, Dataset) else open(dataset, sources_root, registry=registry)


def located(dataset: DatasetLike) -> StrPath:
    """Name a dataset for a job that opens its input itself."""
    if not isinstance(dataset, Dataset):
        return dataset
    given: str = dataset._arguments["dataset"]
    return given if "://" in given else dataset.location


def with_sources_root(options: dict[str, Any], *datasets: DatasetLike) -> dict[str, Any]:
    """Let a job that opens its input itself find payload sources where an open dataset does."""
    roots = (dataset._arguments["sources_root"] for dataset in datasets if isinstance(dataset, Dataset))
    return {"sources_root": next(filter(None, roots), None)} | options
