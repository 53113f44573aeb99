"""A loader over any Python sequence."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checks, _engine, _fingerprint
from ._pipeline import Pipeline
from ._sources import as_source
from ._stages import Read, Sample
from ._stream import Plan
from .errors import ValidationError
from .examples import Examples
from .loader import ENDLESS, Loader
from .mixture import Mixture
from .packing import encode_scalar
from .transforms import Batch

_LONGEST_SAMPLER = 1 << 60


class Subset:
    """A view of some rows of a source."""

    def __init__(self, source: Any, rows: NDArray[np.int64]) -> None:
        self.source = source
        self.rows = rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Subset(self.source, self.rows[index])
        return self.source[int(self.rows[index])]

    def __iter__(self) -> Iterator[Any]:
        return (self.source[row] for row in self.rows.tolist())

    def __repr__(self) -> str:
        return f"<Subset of {len(self):,} of the {len(self.source):,} rows of a {type(self.source).__name__}>"

    def fingerprint(self) -> str:
        """Identify the rows, for checkpoints."""
        return _fingerprint.digest([_fingerprint.of_source(self.source), self.rows])


def train_validation_split(
    source: Any, validation_size: float, shuffle: bool = True, seed: int = 0
) -> tuple[Subset, Subset]:
    """Divide a source into views for training and validation, given a count or a fraction of rows for the second.

    Validation takes the first rows of the order, which with `shuffle` is `np.random.default_rng(seed).permutation`.
    """
    source = as_source("source", source)
    if isinstance(validation_size, bool) or not isinstance(validation_size, Real):
        raise TypeError(f"validation_size must be a count or a fraction, not {validation_size!r}")
    size = {"count" if _checks.is_integer(validation_size) else "fraction": validation_size}
    generator = np.random.default_rng(_checks.seed(seed, 32))
    sides, decoder = _engine.current().call("split", {"rows": len(source), **size, "in_order": True})
    train, validation = decoder.value(sides)
    if _checks.flag("shuffle", shuffle):
        order = generator.permutation(len(source))
        train, validation = order[train], order[validation]
    return Subset(source, train), Subset(source, validation)


class DataLoader(Loader):
    """Read any sequence through operations, in an order that depends on the seed and the epoch alone.

    Each loop starts again. `set_epoch` gives it another order.

    Args:
        source: Anything with a length and integer indexing, or a DataFrame. It is never copied.
        operations: Timeloom's operations and Grain's transforms, in order.
        batch_size: The rows that each rank gets in a step. Without it, records come singly.
        drop_remainder: Drop a short last step.
        collate_fn: Makes a batch of a list of rows. The default stacks them.
        shuffle: True, or `{"block": rows, "window": rows}` to shuffle blocks and then rows within windows.
        num_epochs: The passes, which form one stream. None is endless.
        shard_index, shard_count: Keep every shard_count-th position. Shards may differ in length; ranks do not.
        worker_count: Processes that run the source and the functions. 0 runs them in the caller; None is one a CPU.
        worker_buffer_size: Pieces of work that each worker may finish ahead of the reader.
        sampler: A sequence of source rows, or a sampler of Grain. It overrides shuffle, epochs and shards.
        read_options: Grain's `ReadOptions`, accepted and not used: `worker_count` is what reads in parallel.
        balance: The class of each row. Every class is then drawn equally often.
        pad_remainder: Fill a short last batch with zeros or `padding_values`, and mark real rows in "row_mask".
        rank, world_size: This process's share. By default `torch.distributed` is asked when a loop starts.
        lanes: Independent parts of a pipeline that is not one to one, which the ranks of an endless run share out.
        prefetch_bytes: Bounds the memory of work done ahead.
        start_method: How workers start: "fork" (the default on Linux), "spawn" or "forkserver".
    """

    def __init__(
        self,
        source: Any,
        operations: Sequence[Any] = (),
        *,
        batch_size: int | None = None,
        drop_remainder: bool = False,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        shuffle: bool | Mapping[str, int] = False,
        seed: int = 0,
        num_epochs: int | None = 1,
        shard_index: int = 0,
        shard_count: int = 1,
        worker_count: int | None = 0,
        worker_buffer_size: int = 1,
        sampler: Any = None,
        read_options: object = None,
        balance: ArrayLike | None = None,
        pad_remainder: bool = False,
        padding_values: Mapping[str, Any] | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        lanes: int = 1,
        prefetch_bytes: int | None = None,
        start_method: str | None = None,
    ) -> None:
        self._rows = as_source("source", source)
        if operations is not None and (not isinstance(operations, Sequence) or isinstance(operations, str | bytes)):
            raise TypeError(f"operations must be a sequence, not {type(operations).__name__}")
        self.source, self.sampler = source, sampler
        workers = (os.cpu_count() or 1) if worker_count is None else _checks.size("worker_count", worker_count, 0)
        options: dict[str, Any] = {
            "batch_size": 0 if batch_size is None else _checks.size("batch_size", batch_size),
            "drop_remainder": _checks.flag("drop_remainder", drop_remainder),
            "pad_remainder": _checks.flag("pad_remainder", pad_remainder),
            "padding_values": {key: encode_scalar(value) for key, value in (padding_values or {}).items()},
            "shuffle": isinstance(shuffle, Mapping) or _checks.flag("shuffle", shuffle),
            "seed": _checks.seed(seed, 32),
            "epochs": ENDLESS if num_epochs is None else _checks.size("num_epochs", num_epochs),
            "shard_index": _checks.size("shard_index", shard_index, 0),
            "shard_count": _checks.size("shard_count", shard_count),
            "lanes": _checks.size("lanes", lanes),
            "prefetch": workers * (1 + _checks.size("worker_buffer_size", worker_buffer_size)),
            "prefetch_bytes": prefetch_bytes,
        }
        if shard_index >= shard_count:
            raise ValidationError(f"shard_index must be below shard_count={shard_count}, not {shard_index}")
        if collate_fn is not None and batch_size is None:
            raise ValidationError("collate_fn needs a batch_size")
        if sampler is None:
            if shuffle and isinstance(source, Examples) and balance is None:
                source._check_plain_shuffle()
            self._sequence = _order(self._rows, shuffle, balance)
        else:
            as_source("sampler", sampler)
            self._sequence = {"parts": [min(len(sampler), _LONGEST_SAMPLER)]}
            options |= {"shuffle": False, "epochs": 1, "shard_index": 0, "shard_count": 1}
        self._data: str | None = None
        self._operations, self._collate = tuple(operations or ()), collate_fn
        self._workers, self._start_method = workers, start_method
        # Whoever gives shards has divided the work already.
        super().__init__(options, rank, 1 if shard_count > 1 and world_size is None else world_size, "repeat")

    def _compile(self, options: dict[str, Any]) -> Plan:
        pipeline = Pipeline(is_one_rank=options["world_size"] == 1)
        pipeline.pending = [Read(self._rows)] if self.sampler is None else [Sample(self.sampler), Read(self._rows)]
        for operation in self._operations:
            pipeline.add(operation)
        document: dict[str, Any] = {"options": options, "recipe": ", ".join(pipeline.names), "workers": self._workers}
        if options["batch_size"]:
            collate = Batch(options["batch_size"], collate_fn=self._collate).collate
            document["collate"] = pipeline.collate(collate, options)
        pipeline.flush()
        return Plan(document | {"steps": pipeline.steps}, pipeline.stages, self._start_method, text_arrays=True)

    def _source(self, identified: bool) -> tuple[_engine.Link, dict[str, Any]]:
        if identified and self._data is None:
            self._data = _fingerprint.of_source(self._rows)
            if self.sampler is not None:
                self._data += " " + _fingerprint.of_source(self.sampler)
        return _engine.current(), {"sequence": self._sequence | {"data": self._data if identified else ""}}


def _order(source: Any, shuffle: bool | Mapping[str, int], balance: ArrayLike | None) -> dict[str, Any]:
    order: dict[str, Any] = {"parts": [len(source)]}
    if isinstance(source, Mixture):
        order = {"parts": [len(part) for part in source.parts], "weights": source.weights}
    if isinstance(shuffle, Mapping):
        if set(shuffle) != {"block", "window"}:
            raise ValidationError(f"shuffle takes the keys block and window, not {list(shuffle)}")
        order |= {name: _checks.size(name, size) for name, size in shuffle.items()}
    if balance is not None:
        if np.shape(balance) != (len(source),) or len(order) > 1:
            raise ValidationError("balance needs one class for each row, and goes with neither a mix nor blocks")
        order["classes"] = np.unique(balance, return_inverse=True)[1].tolist()
    return order
