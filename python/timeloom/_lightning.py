"""Keeps a loader in step with Lightning's fit, which counts epochs and batches by itself.

Lightning starts a loop before it knows the epoch, restores a loader from some checkpoints only, and reads one batch
ahead of a loader that has no length. So its counters decide where a loop starts, and what a checkpoint has covered.
"""

from __future__ import annotations

import collections
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _callers
from .errors import StateError

if TYPE_CHECKING:
    from .loader import Loader, State


class Trail:
    """The last few places of a loop, one of which Lightning has trained up to."""

    def __init__(self, fit: Any, start: State) -> None:
        self.fetcher = weakref.ref(fit._data_fetcher)
        self._total = fit.epoch_loop.batch_progress.total
        self._first = self._delivered = self._total.processed
        self._places = collections.deque([start], maxlen=3)

    def add(self, place: State) -> None:
        self._places.append(place)
        self._delivered += 1

    def has_moved(self) -> bool:
        return bool(self._total.processed != self._first)

    def trained(self) -> State:
        ahead: int = self._delivered - self._total.processed
        return self._places[-1 - min(max(ahead, 0), len(self._places) - 1)]


def fit_loop(loader: Loader) -> Iterator[Any] | None:
    """If Lightning is starting a loop over the loader to train on it, return that loop."""
    fetcher = _callers.instance("loops.fetchers", "_PrefetchDataFetcher")
    fit = fetcher and _callers.instance("loops.fit_loop", "_FitLoop")
    if fit and fit._data_fetcher is fetcher and any(loader is each for each in fetcher.combined_loader.flattened):
        return _batches(loader, fit)
    return None


def _batches(loader: Loader, fit: Any) -> Iterator[Any]:
    batches = _from_start(loader, fit)
    if fit._data_fetcher.length is not None:
        yield from batches
        return
    for first in batches:
        yield first
        # Lightning still holds that batch. `estimated_stepping_batches` has it read before the checkpoint is restored.
        if loader._trail and loader._trail.has_moved() and fit._combined_loader_states_to_load:
            if not isinstance(first, dict):
                raise StateError("Lightning read a batch before it restored the run; avoid estimated_stepping_batches")
            loader._trail = None
            batches = _from_start(loader, fit)
            first.clear()
            first.update(next(batches))
        break
    yield from batches


def _from_start(loader: Loader, fit: Any) -> Iterator[Any]:
    start = _start(loader, fit)
    loader._trail = trail = Trail(fit, start or loader._place)
    if start is None:
        return
    for batch in (iterator := loader._loop_from(start)):
        _count_epoch(fit)
        trail.add(iterator._place)
        loader._trail, loader._due = trail, "read"  # a hook may have set the epoch, or made a loop of its own
        yield batch


def _count_epoch(fit: Any) -> None:
    """Count the epoch that follows a checkpoint on a last step. Lightning does not, and a later resume repeats it."""
    progress = fit.epoch_progress
    if getattr(fit, "restarted_mid_epoch", False) and progress.total.started == progress.total.processed:
        progress.increment_ready()
        progress.increment_started()


def _start(loader: Loader, fit: Any) -> State | None:
    """Return where the loop that Lightning is about to train on starts, or None if it expects no batch."""
    trail = loader._trail
    if trail and trail.fetcher() is fit._data_fetcher and loader._due != "chosen":
        return loader._epoch_after(trail.trained())
    done = fit.epoch_loop.batch_progress.current.ready
    _restore(fit, is_inside_epoch=done > 0)
    if loader._due == "loaded" and fit.trainer.ckpt_path:
        if done >= fit.trainer.num_training_batches:
            return None
        is_over = done == 0 or loader._is_finished(loader._place)
        return loader._epoch_after(loader._place) if is_over else loader._place
    if loader._due in ("loaded", "chosen"):
        return loader._start()
    return loader._start_of(fit.epoch_progress.current.processed)


def _restore(fit: Any, is_inside_epoch: bool) -> None:
    """Load the states that Lightning has left in its checkpoint. At an epoch's start, its number says all."""
    states, fit._combined_loader_states_to_load = fit._combined_loader_states_to_load, []
    if is_inside_epoch:
        fit._combined_loader._load_state_dicts(states)
