"""Tells Accelerate when a loop is at its last batch, after which `accumulate` takes an optimizer step."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .loader import LoaderIterator


class _Loop:
    """What Accelerate asks of its own loaders."""

    remainder = 0  # No example is repeated to fill the last step.

    def __init__(self, iterator: LoaderIterator) -> None:
        self._iterator = weakref.ref(iterator)

    @property
    def end_of_dataloader(self) -> bool:
        iterator = self._iterator()
        return iterator is not None and iterator._is_at_last_batch()


def announce(iterator: LoaderIterator) -> Callable[[], object] | None:
    """Make a loop Accelerate's current one, until it is collected or the returned function is called."""
    module = sys.modules.get("accelerate.state")
    if not module or not module.GradientState._shared_state:
        return None
    state, loop = module.GradientState(), _Loop(iterator)
    if state.in_dataloader and not isinstance(state.active_dataloader, _Loop):
        return None  # One of its own loaders reads this loop, or runs beside it.

    def withdraw() -> None:
        if state.initialized:
            state._remove_dataloader(loop)

    state._add_dataloader(loop)
    return weakref.finalize(iterator, withdraw)
