"""Keyword arguments as the facade's options."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable
from typing import Any

from .model import Card

StrPath = str | os.PathLike[str]

_CARD_FIELDS = {field.name: field.name for field in dataclasses.fields(Card)}
_CARD_FIELDS |= {"id": "dataset_id", "version": "dataset_version"}


def with_card(options: dict[str, Any]) -> dict[str, Any]:
    """Gather `id`, `version`, `license` and the other fields of a card, over those of a whole `card` if given."""
    card = dict(vars(options.get("card") or Card()))
    card |= {_CARD_FIELDS[name]: value for name, value in options.items() if name in _CARD_FIELDS}
    rest = {name: value for name, value in options.items() if name not in _CARD_FIELDS}
    return rest | {"card": {name: value for name, value in card.items() if value}}


def listed(value: Any) -> Any:
    """Let one name or path stand for a list of one."""
    if isinstance(value, str | os.PathLike):
        return [value]
    return list(value) if isinstance(value, Iterable) else value


def with_lists(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: listed(value) if name in names else value for name, value in options.items()}


def absolute(location: StrPath | None) -> str | None:
    """Pin a local path, so that it means the same after a change of directory, and in another process."""
    if location is None:
        return None
    return os.path.abspath(location) if os.path.exists(location) else os.fspath(location)


def open_options(sources_root: StrPath | None, registry: StrPath | None) -> dict[str, Any]:
    return {
        "sources_root": absolute(sources_root),
        "registry": absolute(registry or os.environ.get("TIMELOOM_REGISTRY")),
    }
