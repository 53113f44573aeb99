"""Batches as PyTorch's tensors, which share the memory of NumPy's arrays."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_WERE_TENSORS = "\0tensors"


def array_to_torch() -> Callable[[Any], Any]:
    """Return the conversion of one array of numbers."""
    import torch

    convert: Callable[[Any], Any] = torch.from_numpy
    return convert


def to_torch(batch: Any) -> Any:
    convert = array_to_torch()
    return _on_leaves(batch, lambda leaf: convert(leaf) if _is_numeric(leaf) else leaf)


def _is_numeric(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc"


def pinned(batch: Any) -> Any:
    """Copy a batch's tensors to pinned memory, which only a machine with a GPU has."""
    import torch

    if not torch.cuda.is_available():
        return batch
    return _on_leaves(batch, lambda leaf: leaf.pin_memory() if hasattr(leaf, "pin_memory") else leaf)


def _on_leaves(value: Any, function: Callable[[Any], Any]) -> Any:
    if type(value) is np.ndarray:
        return function(value)
    if isinstance(value, MutableMapping):
        changed = copy.copy(value)
        changed.update({key: _on_leaves(member, function) for key, member in value.items()})
        return changed
    if isinstance(value, list | tuple):
        members = [_on_leaves(member, function) for member in value]
        return type(value)(*members) if hasattr(value, "_fields") else type(value)(members)
    return function(value)


@dataclass
class MarkTensors:
    """Collates a batch that Go may have to pad. Go turns its tensors into arrays, so a column says what they were."""

    collate: Callable[[list[Any]], Any]

    def __call__(self, rows: list[Any]) -> Any:
        batch, torch = self.collate(rows), sys.modules.get("torch")
        if torch and isinstance(batch, dict) and any(isinstance(value, torch.Tensor) for value in batch.values()):
            return batch | {_WERE_TENSORS: np.zeros(len(rows), bool)}
        return batch


def restore_tensors(batch: Any) -> Any:
    """Undo what Go did to a batch of `MarkTensors`."""
    return to_torch(batch) if type(batch) is dict and batch.pop(_WERE_TENSORS, None) is not None else batch
