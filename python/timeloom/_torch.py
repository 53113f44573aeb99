"""Batches as PyTorch's tensors, which share the memory of NumPy's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def array_to_torch() -> Callable[[Any], Any]:
    """Return the conversion of one array of numbers."""
    import torch

    convert: Callable[[Any], Any] = torch.from_numpy
    return convert


def to_torch(batch: Any) -> Any:
    return _converted(batch, array_to_torch())


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, np.ndarray):
        return convert(value) if value.dtype.kind in "biufc" else value
    if isinstance(value, dict):
        return {key: _converted(member, convert) for key, member in value.items()}
    return [_converted(member, convert) for member in value] if isinstance(value, list) else value
