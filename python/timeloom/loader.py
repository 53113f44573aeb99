"""What all loaders share: iteration, ranks and checkpoints."""

from __future__ import annotations

import json
import os
import sys
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from . import _alike, _checks, _engine
from ._channel import WatchedProcessEnded
from ._report import note
from ._stages import Runner, Stage
from ._torch import array_to_torch, to_torch
from ._wire import Decoder, Held
from ._workers import Workers
from .errors import StateError, ValidationError

State = dict[str, Any]

ENDLESS = -1  # as a number of epochs in Go


def ranks(rank: int | None, world_size: int | None) -> dict[str, int]:
    """Return the options for rank and world size: as given, else from a running `torch.distributed`."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        world_size = distributed.get_world_size() if world_size is None else world_size
        rank = distributed.get_rank() if rank is None and world_size != 1 else rank
    if rank is None and world_size not in (None, 1):
        raise ValidationError("world_size needs a rank, unless torch.distributed is running")
    size = _checks.size("world_size", 1 if world_size is None else world_size)
    return {"rank": _checks.size("rank", 0 if rank is None else rank, 0), "world_size": size}


def merge_states(states: Sequence[Mapping[str, Any]]) -> State:
    """Join the partial states that all ranks saved after the same step, when lanes are spread over ranks."""
    merged: State = _engine.run("merge_states", states=[dict(state) for state in states])
    return merged


@dataclass
class Plan:
    """All that makes a stream, but its source."""

    document: dict[str, Any]
    stages: list[Stage]
    start_method: str | None = None
    # Batches of examples hold text as lists; those of Python sequences, as NumPy does.
    text_arrays: bool = False
    as_torch: bool = False
    convert: Callable[[Any], Any] | None = field(default=None, repr=False)


class Loader:
    """A stream of batches. Each loop over it starts at the beginning, or at the state that was loaded just before."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._place: State | None = None  # after the last batch of the latest loop
        self._resumes = False
        self._loops_ended = 0
        self._latest: weakref.ref[LoaderIterator] | None = None
        self._identity: State | None = None
        described = self._inspect(identified=False)
        self._length: int | None = described["length"]
        if described["warning"]:
            note(described["warning"])

    def _source(self, identified: bool) -> tuple[_engine.Engine, dict[str, Any]]:
        """Return the plan's entries for the source, and the engine that knows it."""
        raise NotImplementedError

    def _inspect(self, *, identified: bool, state: Mapping[str, Any] | None = None) -> dict[str, Any]:
        engine, source = self._source(identified)
        described: dict[str, Any] = engine.call("inspect", {"plan": self._plan.document | source, "state": state})[0]
        return described

    def __iter__(self) -> LoaderIterator:
        if not self._resumes:
            self._place = None
            if self._loops_ended == 1 and self._plan.document["options"]["shuffle"]:
                note("every loop over a loader has the same order; ask for several epochs, or for another seed")
        self._resumes = False
        iterator = LoaderIterator(self, self._place)
        self._latest = weakref.ref(iterator)
        return iterator

    def __len__(self) -> int:
        """Count the batches of the whole stream, which is possible if it is finite and one to one."""
        if self._length is None:
            raise TypeError("the length is unknown, because the stream is endless, or filters, expands or packs")
        return self._length

    if not TYPE_CHECKING:  # so that type checkers still refuse an index

        def __getitem__(self, index: object) -> NoReturn:
            raise TypeError(
                "a loader is a stream and has no index. Loop over it directly, with format='torch' for tensors; "
                "PyTorch's DataLoader takes the examples themselves, as in DataLoader(examples, batch_size=32)"
            )

    def __bool__(self) -> bool:
        return self._length != 0

    def __repr__(self) -> str:
        defaults = {"world_size": 1, "shard_count": 1, "lanes": 1, "epochs": 1}
        options = {k: v for k, v in self._plan.document["options"].items() if v and v != defaults.get(k)}
        count = "an unknown number of" if self._length is None else f"{self._length:,}"
        return f"<Loader of {count} batches: {', '.join(f'{k}={v!r}' for k, v in options.items())}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_latest": None}

    def state_dict(self) -> State:
        """Return a checkpoint of what the latest loop has handed out. It is small, and plain JSON."""
        return self._state_at(self._place)

    def load_state_dict(self, state: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Make the next loop go on from a checkpoint, on any number of ranks. A list of partial states is merged.

        Raises:
            StateError: The state is of other data, another recipe or another seed. The message says which.
        """
        self._place, self._resumes, self._latest = self._place_of(state), True, None

    def _state_at(self, place: State | None) -> State:
        if self._identity is None:
            self._identity = self._inspect(identified=True)["state"]
        copy: State = json.loads(json.dumps(self._identity | (place or {})))
        return copy

    def _place_of(self, state: Any) -> State:
        try:
            if isinstance(state, Sequence) and not isinstance(state, str | bytes):
                state = merge_states(state)
            place: State = self._inspect(identified=True, state=dict(state))["place"]
        except (TypeError, ValueError) as error:
            if isinstance(error, StateError):
                raise
            raise StateError(f"this is not a loader's state: {error}") from None
        return place


class LoaderIterator(Iterator[Any]):
    """One loop over a loader. After an exception or Ctrl-C, the next call goes on with the batch that was due."""

    def __init__(self, loader: Loader, place: State | None) -> None:
        self._loader = loader
        self._place = place
        self._run: Generator[tuple[Any, State] | None, None, None] | None = None
        self._process = 0
        self._is_over = False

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
            self._loader._loops_ended += 1
            raise StopIteration
        self._move_to(delivery[1])
        return delivery[0]

    def _started(self) -> Generator[tuple[Any, State] | None, None, None]:
        if self._run is None or self._process != os.getpid():
            run = _stream(self._loader._plan, *self._loader._source(False), self._place)
            next(run)
            self._run, self._process = run, os.getpid()
        return self._run

    def _move_to(self, place: State) -> None:
        self._place = place
        if self._loader._latest is not None and self._loader._latest() is self:
            self._loader._place = place

    def start_prefetch(self) -> None:
        """Begin the background work before the first batch is asked for."""
        self._started()

    def close(self) -> None:
        """Stop the background work and any workers. The iterator keeps its place, and stays usable."""
        if self._run is not None:
            self._run.close()
            self._run = None

    def get_state(self) -> bytes:
        """Return a checkpoint of what this iterator has handed out, as JSON."""
        return json.dumps(self._loader._state_at(self._place)).encode()

    def set_state(self, state: bytes | str) -> None:
        """Move this iterator to a checkpoint."""
        place = self._loader._place_of(json.loads(state))
        self.close()
        self._is_over = False
        self._move_to(place)


def _finished(plan: Plan, batch: Any, after: State) -> tuple[Any, State]:
    return plan.convert(batch) if plan.convert else batch, after


def _stream(
    plan: Plan, engine: _engine.Engine, source: dict[str, Any], place: State | None
) -> Generator[tuple[Any, State] | None, None, None]:
    """Yield None once the work has started, and then each batch with the place after it."""
    held, workers, process = Held(), None, os.getpid()
    runner = Runner(plan.stages, plan.text_arrays, held)
    as_format = array_to_torch() if plan.as_torch else None
    try:
        with _engine.Conversation(engine, held) as conversation:
            arena = engine.arena.file if engine.arena else None
            conversation.request("stream", {"plan": plan.document | source, "from": place, "arena": arena})
            remote = conversation.receive()[1]
            if count := plan.document["workers"] if plan.stages else 0:
                distant = Runner(plan.stages, plan.text_arrays)
                workers = Workers(engine.control, remote, distant, count, plan.start_method)
            conversation.send([])
            yield None
            while True:
                if workers:
                    conversation.channel.wait(workers.sentinels())
                is_turn, turn = conversation.receive()
                if not is_turn:
                    return
                attachments, tasks = conversation.attachments, turn.get("tasks")
                blocks = engine.arena.take(turn["loans"]) if engine.arena and "loans" in turn else {}
                if not tasks:
                    conversation.send([])  # early, so that Go makes the next message ready meanwhile
                decoder = Decoder(attachments, held, text_arrays=plan.text_arrays)
                ready = _alike.unpack(turn.get("alike", ()), decoder, blocks, as_format)
                del blocks  # so that only a batch keeps its own
                while ready:
                    yield _finished(plan, *ready.popleft()) if plan.convert else ready.popleft()
                for delivery in turn.get("deliveries", ()):
                    batch = decoder.batch(delivery["value"])
                    yield _finished(plan, to_torch(batch) if plan.as_torch else batch, delivery["after"])
                if tasks:
                    conversation.send(*runner.answer(tasks, attachments))
    except WatchedProcessEnded:
        assert workers
        raise workers.explain_loss() from None
    finally:
        if workers and os.getpid() == process:
            workers.stop()
