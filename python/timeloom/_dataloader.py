"""What a read must know when PyTorch's DataLoader makes it: its ranks, its turn among the workers, and its epoch."""

from __future__ import annotations

import fcntl
import itertools
import multiprocessing.context
import multiprocessing.reduction
import os
import sys
import tempfile
import threading
import weakref
import zlib
from dataclasses import dataclass, replace
from typing import Any

from . import _callers, _checks
from .errors import ValidationError

_DATALOADERS = ("torch.utils.data.dataloader", "stateful_dataloader")
_WORKER_ITERATORS = ("_MultiProcessingDataLoaderIter", "_StatefulMultiProcessingDataLoaderIter")
_ITERATORS = ("_SingleProcessDataLoaderIter", "_StatefulSingleProcessDataLoaderIter", *_WORKER_ITERATORS)
_ACCELERATE = "accelerate.data_loader"


@dataclass(frozen=True)
class _Parent:
    """What a worker cannot find out by itself, as it was when the worker started."""

    ranks: tuple[int, int] | None
    is_dealt: bool
    loop: tuple[int, int, int]
    order: tuple[int, int] | None
    log: int


_parent: _Parent | None = None
_forking = threading.local()


def is_starting_worker() -> bool:
    return "torch" in sys.modules and _callers.method_frame(_DATALOADERS, *_WORKER_ITERATORS) is not None


def is_spawning_worker() -> bool:
    """Tell whether this is called by the pickling of a worker's dataset."""
    return multiprocessing.context.get_spawning_popen() is not None and is_starting_worker()


def _as_parent() -> _Parent:
    return _parent or _Parent(_distributed_ranks(), _is_dealt(), _loop(), _order(), _open_log())


def _before_fork() -> None:
    _forking.parent = _as_parent() if is_starting_worker() else None


def _after_fork() -> None:
    global _parent
    _parent = _forking.parent


os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


class Inheritance:
    """Pickled with a worker's dataset, this tells a spawned worker what a forked one learns at the fork."""

    def __reduce__(self) -> tuple[Any, ...]:
        if not is_spawning_worker():
            return Inheritance, ()
        if getattr(_forking, "spawn", None) is not (spawn := multiprocessing.context.get_spawning_popen()):
            _forking.spawn, _forking.log = spawn, multiprocessing.reduction.DupFd(_open_log())
        return _inherit, (_as_parent(), _forking.log)


def _inherit(parent: _Parent, log: Any) -> Inheritance:
    global _parent
    _parent = _parent or replace(parent, log=log.detach())
    return Inheritance()


def _worker_info() -> Any:
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data else None


# Ranks


def _distributed_ranks() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def _is_dealt() -> bool:
    """Tell whether Accelerate divides what is read here among the ranks, as it does with an IterableDataset."""
    return _callers.method_frame(_ACCELERATE, "DataLoaderDispatcher", "IterableDatasetShard") is not None


def ranks(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """Return the rank and the world size: as given, else from a running `torch.distributed`."""
    running = _parent.ranks if _parent else _distributed_ranks()
    if running and running[1] > 1 and (_parent.is_dealt if _parent else _is_dealt()):
        if rank or world_size not in (None, 1):
            raise ValidationError("Accelerate divides an IterableDataset itself, so leave out rank and world_size")
        return 0, 1
    if running:
        world_size = running[1] if world_size is None else world_size
        rank = running[0] if rank is None and world_size != 1 else rank
    elif world_size is None and not _parent and _worker_info() and os.environ.get("WORLD_SIZE", "1") != "1":
        raise ValidationError(
            "a spawned worker cannot tell its rank; make the loader in the main process, or give rank and world_size"
        )
    if rank is None and world_size not in (None, 1):
        raise ValidationError("world_size needs a rank, unless torch.distributed is running")
    size = _checks.size("world_size", 1 if world_size is None else world_size)
    return _checks.size("rank", 0 if rank is None else rank, 0), size


# A loader inside an IterableDataset


def worker_turn(is_divided: bool) -> tuple[int, int] | None:
    """Return this process's number among the workers that read an IterableDataset, and how many they are.

    Args:
        is_divided: The loader was given ranks or shards, by which the dataset may have divided it among its workers.
    """
    info = _worker_info()
    if not info or not isinstance(info.dataset, sys.modules["torch.utils.data"].IterableDataset):
        return None
    inside = itertools.takewhile(lambda frame: frame.f_code.co_name != "_worker_loop", _callers.frames())
    foreign = (frame for frame in inside if not _callers.module_of(frame).startswith("timeloom."))
    if info.num_workers == 1 or not any("get_worker_info" in frame.f_code.co_names for frame in foreign):
        return info.id, info.num_workers
    if not is_divided:
        raise ValidationError(
            "a loader divides its batches among DataLoader's workers, and this dataset calls get_worker_info, so it "
            "may divide them again. Remove that call, or take over by giving the loader rank and world_size"
        )
    return 0, 1


# Each epoch's workers get new copies of a loader, so they count their loops in a file that all of them append to.
_log: int | None = None


def _open_log() -> int:
    global _log
    if _log is None:
        with tempfile.TemporaryFile() as file:
            fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
            _log = os.dup(file.fileno())
    return _log


def _logged_loops(token: str) -> list[str]:
    log = _parent.log if _parent else _log
    lines = [] if log is None else os.pread(log, os.fstat(log).st_size, 0).decode().splitlines()
    return [line for line in dict.fromkeys(lines) if line.startswith(token)]


def count_loop(token: str, own_loops: int) -> int:
    """Note that this worker starts a loop over the loader with a token, and return how many loops came before it."""
    if not _parent:
        return own_loops
    info = _worker_info()
    line = f"{token} {info.seed - info.id} {own_loops}"
    os.write(_parent.log, f"{line}\n".encode())
    return _logged_loops(token).index(line)


def was_read_by_workers(token: str) -> bool:
    return bool(_logged_loops(token))


# Examples as a dataset with an index

_accelerated: weakref.WeakKeyDictionary[Any, tuple[int, list[int]]] = weakref.WeakKeyDictionary()
_loops: weakref.WeakKeyDictionary[Any, tuple[int, int | None]] = weakref.WeakKeyDictionary()
_worker_loops = itertools.count()
# The samplers of PyTorch and Accelerate that only group or pass on the indices of another.
_SAMPLER_INSIDE = {"BatchSampler": "sampler", "BatchSamplerShard": "batch_sampler", "SkipBatchSampler": "batch_sampler"}


def _loop() -> tuple[int, int, int]:
    """Return a seed, an epoch and an attempt at that epoch, which together name the DataLoader's loop."""
    drawn = _callers.instance(_DATALOADERS, *_ITERATORS)._base_seed
    prepared = _callers.instance(_ACCELERATE, "DataLoaderShard")
    if prepared is None:
        return drawn, 0, 0
    # The Trainer restores PyTorch's generator too late for the seed that it drew, but it does set the epoch.
    epoch, attempts = _accelerated.get(prepared, (-1, []))
    attempts = list(dict.fromkeys([*attempts, drawn])) if epoch == prepared.iteration else [drawn]
    _accelerated[prepared] = prepared.iteration, attempts
    return sys.modules["torch"].initial_seed(), prepared.iteration, attempts.index(drawn)


def _known_name(sampler: object) -> str:
    """Return the name of a sampler's class, or nothing if that is the user's own."""
    kind = type(sampler)
    return kind.__name__ if kind.__module__.startswith(("torch.", "torchdata.", "accelerate.")) else ""


def _order() -> tuple[int, int] | None:
    """If the DataLoader only shuffles its dataset, return a seed and an epoch for its order, which all ranks share.

    It is None where the user picks the examples, with a sampler or a dataset of their own.
    """
    iterator = _callers.instance(_DATALOADERS, *_ITERATORS)
    sampler = iterator._index_sampler
    while (name := _known_name(sampler)) in _SAMPLER_INSIDE:
        sampler = getattr(sampler, _SAMPLER_INSIDE[name])
    if name == "DistributedSampler" and sampler.shuffle and sampler.dataset is iterator._dataset:
        return sampler.seed, sampler.epoch
    if name in ("RandomSampler", "SeedableRandomSampler") and sampler.data_source is iterator._dataset:
        prepared = _callers.instance(_ACCELERATE, "DataLoaderShard")
        return (iterator._base_seed, 0) if prepared is None else (0, prepared.iteration)
    return None


@dataclass(frozen=True)
class Fetch:
    """A DataLoader's request for one batch. A dataset that reads an example twice during it gets the same one."""

    seed: int  # of the loop
    indices: Any
    dataset: object
    order: int | None  # the seed of the order, if the DataLoader only shuffles

    def number(self) -> int:
        return zlib.crc32(repr(self.indices).encode())

    def order_for(self, dataset: object, rows: list[int]) -> int | None:
        """Return the seed of the order, if a read is this request itself."""
        if self.order is None or self.dataset is not dataset:
            return None
        return self.order if self.indices in (rows, *rows[:1]) else None


def fetch() -> Fetch | None:
    """Return the request that a DataLoader is making, if any."""
    frame = "torch" in sys.modules and _callers.method_frame("torch.utils.data._utils.fetch", "_MapDatasetFetcher")
    if not frame:
        return None
    fetcher = frame.f_locals["self"]  # each loop has its own, in a persistent worker too
    if fetcher not in _loops:
        seed, epoch, attempt = _parent.loop if _parent else _loop()
        shuffle, loops = (_parent.order, next(_worker_loops)) if _parent else (_order(), 0)
        _loops[fetcher] = (
            mixed(seed, epoch + loops, attempt),
            mixed(shuffle[0], shuffle[1] + loops) if shuffle else None,
        )
    seed, order = _loops[fetcher]
    return Fetch(seed, frame.f_locals["possibly_batched_index"], fetcher.dataset, order)


def mixed(*numbers: int) -> int:
    """Hash integers, to the same 60 bits in every process."""
    return hash(numbers) % (1 << 60)
