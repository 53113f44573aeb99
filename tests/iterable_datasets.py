"""Ways in which users put a loader inside an IterableDataset."""

import itertools

from timeloom import _engine
from torch.utils.data import IterableDataset, get_worker_info


class Wrapped(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        yield from self.loader


class Making(Wrapped):
    def __iter__(self):
        return iter(self.loader())


class Divided(Wrapped):
    def __iter__(self):
        worker = get_worker_info()
        return itertools.islice(self.loader, worker.id, None, worker.num_workers)


def with_engine(example):
    """Say whether this process has started an engine of its own."""
    return {key: example[key] for key in ("record", "start", "values")} | {"has_engine": _engine._current is not None}
