"""What all loaders share: loops, epochs, ranks and checkpoints."""

from __future__ import annotations

import json
import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from . import _accelerate, _checks, _dataloader, _engine, _lightning
from ._report import note
from ._stream import Deliveries, Plan, deliveries
from .errors import StateError

# A whole state, or the part of one that moves, which is called a place. An epoch's start needs no more than its number.
State = dict[str, Any]
# What a loop does after another. It reads the next epoch, goes on where that one stopped, or starts the same epoch
# again. A fixed loader also ignores `set_epoch`.
Sequel = Literal["advance", "continue", "repeat", "fixed"]

ENDLESS = -1  # as a number of epochs in Go


def merge_states(states: Sequence[Mapping[str, Any]]) -> State:
    """Join the partial states that all ranks saved after the same step, when lanes are spread over ranks."""
    merged: State = _engine.run("merge_states", states=[dict(state) for state in states])
    return merged


@dataclass
class _Share:
    """A loader's plan for one rank."""

    plan: Plan
    length: int | None
    identity: State | None = None


class Loader:
    """A stream of batches. It may be made before `torch.distributed` runs, since each loop settles its rank."""

    def __init__(self, options: dict[str, Any], rank: int | None, world_size: int | None, sequel: Sequel) -> None:
        self._options, self._ranks, self._sequel = options, (rank, world_size), sequel
        self._shares: dict[tuple[int, int], _Share] = {}
        self._loops_ended = 0
        self._move({}, "new")
        self._share()

    def _move(self, place: State, due: Literal["new", "chosen", "loaded", "read"]) -> None:
        """Set the place, and say how the loader came there."""
        self._place, self._due = place, due
        self._latest: weakref.ref[LoaderIterator] | None = None
        self._trail: _lightning.Trail | None = None
        # The copies in the workers of PyTorch's DataLoader count their loops from here.
        self._token, self._worker_loops = uuid.uuid4().hex, 0

    def _compile(self, options: dict[str, Any]) -> Plan:
        raise NotImplementedError

    def _source(self, identified: bool) -> tuple[_engine.Link, dict[str, Any]]:
        """Return the plan's entries for the source, and the engine that knows it."""
        raise NotImplementedError

    def _share(self) -> _Share:
        ranks = _dataloader.ranks(*self._ranks)
        if ranks not in self._shares:
            plan = self._compile(self._options | {"rank": ranks[0], "world_size": ranks[1]})
            described = self._inspect(plan.document)
            if described["warning"]:
                note(described["warning"])
            self._shares[ranks] = _Share(plan, described["length"])
        return self._shares[ranks]

    def _inspect(self, document: dict[str, Any], identified: bool = False, state: Any = None) -> dict[str, Any]:
        engine, source = self._source(identified)
        described: dict[str, Any] = engine.call("inspect", {"plan": document | source, "state": state})[0]
        return described

    def __iter__(self) -> LoaderIterator:
        if fit_loop := _lightning.fit_loop(self):
            return fit_loop  # type: ignore[return-value]
        is_divided = self._ranks != (None, None) or self._options.get("shard_count", 1) > 1
        if turn := _dataloader.worker_turn(is_divided):
            return self._loop_in_worker(turn)
        if self._sequel == "repeat" and self._due == "read" and self._loops_ended == 1 and self._options["shuffle"]:
            note("every loop over this loader has the same order; call its set_epoch before each")
        self._trail = None
        return self._loop_from(self._start())

    def _loop_from(self, start: State) -> LoaderIterator:
        iterator = LoaderIterator(self, start)
        if self._due == "read":
            self._due = "new"  # a loop counts only once it has delivered a batch
        self._place, self._latest = start, weakref.ref(iterator)
        return iterator

    def _loop_in_worker(self, turn: tuple[int, int]) -> LoaderIterator:
        start = self._start()
        loops = _dataloader.count_loop(self._token, self._worker_loops)
        self._worker_loops += 1
        if loops:
            start = self._start_of(start.get("epoch", 0) + loops * (self._sequel != "repeat"))
        return LoaderIterator(self, start, turn)

    def _start(self) -> State:
        """Return where the next loop starts."""
        place = self._place
        if self._due == "loaded" and self._sequel == "advance" and self._is_finished(place):
            return self._epoch_after(place)
        if self._due != "read" or self._sequel == "continue":
            return place
        return self._start_of(place.get("epoch", 0) + (self._sequel == "advance"))

    def _start_of(self, epoch: int) -> State:
        return {"epoch": epoch} if epoch and self._sequel != "fixed" else {}

    def _epoch_after(self, place: State) -> State:
        """Return the start of the first epoch of which nothing has been read."""
        return self._start_of(place.get("epoch", 0) + 1) if place.get("rows") else place

    def _has_counted_all(self, place: State) -> bool | None:
        """Tell from the length, if that is known, whether a place lies in the last step."""
        share = self._share()
        step = max(self._options["batch_size"], 1) * share.plan.document["options"]["world_size"]
        return None if share.length is None else place.get("rows", 0) > (share.length - 1) * step

    def _is_finished(self, place: State) -> bool:
        if not place.get("rows") or self._has_counted_all(place) is False:
            return False
        probe = LoaderIterator(self, place)
        try:
            next(probe)
        except Exception as error:  # the loop itself will meet any failure
            return isinstance(error, StopIteration)
        finally:
            probe.close()
        return False

    @property
    def epoch(self) -> int:
        """The epoch that the next loop reads, counted from 0."""
        return int(self._start().get("epoch", 0))

    def set_epoch(self, epoch: int) -> None:
        """Make the next loop read an epoch from its start, or from a state of that epoch that has just been loaded."""
        start = self._start_of(_checks.size("epoch", epoch, 0))
        stays = self._due in ("loaded", "chosen") and self._place.get("epoch") == start.get("epoch")
        self._move(self._place if stays else start, "chosen")

    def __len__(self) -> int:
        """Count the batches that this rank gets in a whole loop, which is possible if it is finite and one to one."""
        length = self._share().length
        if length is None:
            raise TypeError("the length is unknown, because the stream is endless, or filters, expands or packs")
        return length

    if not TYPE_CHECKING:  # so that type checkers still refuse an index

        def __getitem__(self, index: object) -> NoReturn:
            raise TypeError(
                "a loader is a stream and has no index. Loop over it directly, with format='torch' for tensors; "
                "PyTorch's DataLoader takes the examples themselves, as in DataLoader(examples, batch_size=32)"
            )

    def __bool__(self) -> bool:
        return self._share().length != 0

    def __repr__(self) -> str:
        share, defaults = self._share(), {"world_size": 1, "shard_count": 1, "lanes": 1, "epochs": 1}
        options = {k: v for k, v in share.plan.document["options"].items() if v and v != defaults.get(k)}
        count = "an unknown number of" if share.length is None else f"{share.length:,}"
        return f"<Loader of {count} batches: {', '.join(f'{k}={v!r}' for k, v in options.items())}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None, "_trail": None, "_inheritance": _dataloader.Inheritance()}

    def state_dict(self) -> State:
        """Return a checkpoint of the epoch, and of what the latest loop has handed out. It is small, and plain JSON."""
        if _dataloader.was_read_by_workers(self._token):
            raise StateError(
                "the workers of PyTorch's DataLoader read copies of this loader, so it does not know its place; "
                "loop over the loader itself"
            )
        return self._state_at(self._trail.trained() if self._trail else self._place)

    def load_state_dict(self, state: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Make the next loop go on from a checkpoint, on any number of ranks. A list of partial states is merged.

        Raises:
            StateError: The state is of other data, another recipe or another seed. The message says which.
        """
        self._move(self._place_of(state), "loaded")

    def _state_at(self, place: State) -> State:
        share = self._share()
        if share.identity is None:
            share.identity = self._inspect(share.plan.document, True)["state"]
        if place and "rows" not in place:
            place = self._inspect(share.plan.document | place)["place"]
        copy: State = json.loads(json.dumps(share.identity | place))
        return copy

    def _place_of(self, state: Any) -> State:
        document = self._share().plan.document
        try:
            if isinstance(state, Sequence) and not isinstance(state, str | bytes):
                state = merge_states(state)
            place: State = self._inspect(document, True, dict(state))["place"]
        except (TypeError, ValueError) as error:
            if isinstance(error, StateError):
                raise
            raise StateError(f"this is not a loader's state: {error}") from None
        return place


class LoaderIterator(Iterator[Any]):
    """One loop over a loader. After an exception or Ctrl-C, the next call goes on with the batch that was due."""

    def __init__(self, loader: Loader, place: State, turn: tuple[int, int] = (0, 1)) -> None:
        self._loader, self._place, self._turn = loader, place, turn
        self._plan = loader._share().plan
        self._run: Deliveries | None = None
        self._process = 0
        self._is_over = False
        self._withdraw: Callable[[], object] | None = None

    def __next__(self) -> Any:
        if self._is_over:
            raise StopIteration
        try:
            delivery = next(self._started(), None)
        except BaseException:
            self.close()
            raise
        if delivery is None:
            self._is_over = True
            self.close()
            self._loader._loops_ended += self._move_to(self._place)
            raise StopIteration
        self._move_to(delivery[1])
        return delivery[0]

    def _started(self) -> Deliveries:
        if self._run is None or self._process != os.getpid():
            engine, source = self._loader._source(False)
            run = deliveries(self._plan, engine, source | {"turn": self._turn}, self._place)
            next(run)
            self._run, self._process = run, os.getpid()
            self._withdraw = self._withdraw or _accelerate.announce(self)
        return self._run

    def _is_at_last_batch(self) -> bool:
        return bool(self._loader._has_counted_all(self._place))

    def _move_to(self, place: State) -> bool:
        """Set the place, and return whether the loader follows this loop."""
        self._place, loader = place, self._loader
        is_latest = loader._latest is not None and loader._latest() is self
        if is_latest:
            loader._place, loader._due = place, "read"
        return is_latest

    def start_prefetch(self) -> None:
        """Begin the background work before the first batch is asked for."""
        self._started()

    def close(self) -> None:
        """Stop the background work and any workers. The iterator keeps its place, and stays usable."""
        if self._run is not None:
            self._run.close()
            self._run = None
        if self._withdraw:
            self._withdraw()
            self._withdraw = None

    def get_state(self) -> bytes:
        """Return a checkpoint of what this iterator has handed out, as JSON."""
        return json.dumps(self._loader._state_at(self._place)).encode()

    def set_state(self, state: bytes | str) -> None:
        """Move this iterator to a checkpoint."""
        place = self._loader._place_of(json.loads(state))
        self.close()
        self._is_over = False
        self._move_to(place)
