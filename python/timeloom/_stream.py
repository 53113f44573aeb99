"""Runs a plan: the conversation in which Go delivers batches, and asks for Python's part of the work."""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from . import _alike, _engine
from ._channel import WatchedProcessEnded
from ._rows import Shortcut, Unusual
from ._stages import Context, Runner, Stage, Step
from ._torch import array_to_torch, restore_tensors, to_torch
from ._wire import Decoder, Held
from ._workers import Workers

State = dict[str, Any]
# None once the work has started, and then each batch with the place after it.
Deliveries = Generator[Any, None, None]


@dataclass
class Plan:
    """All that makes a stream, but its source."""

    document: dict[str, Any]
    stages: list[Stage] = field(default_factory=list)
    start_method: str | None = None
    # Batches of examples hold text as lists; those of Python sequences, as NumPy does.
    text_arrays: bool = False
    as_torch: bool = False
    # What the reader does to each batch.
    last_steps: list[Step] = field(default_factory=list)
    # A quicker way to the same batches, from those of the recipe alone.
    shortcut: Shortcut | None = None


def deliveries(plan: Plan, engine: _engine.Link, source: dict[str, Any], place: State) -> Deliveries:
    run = (_by_shortcut if plan.shortcut else _stream)(plan, engine, source, place)
    return _finished(run, plan.last_steps) if plan.last_steps else run


def _finished(run: Deliveries, steps: list[Step]) -> Deliveries:
    with contextlib.closing(run):
        yield next(run)
        for batch, after in run:
            context = Context(after["rows"], after.pop("seed", 0))
            for step in steps:
                batch = step(batch, context)
            yield batch, after


def _by_shortcut(plan: Plan, engine: _engine.Link, source: dict[str, Any], place: State) -> Deliveries:
    assert plan.shortcut
    plain = Plan(plan.document | {"steps": [], "collate": None, "row_keys": True})
    with contextlib.closing(_stream(plain, engine, source, place)) as run:
        yield next(run)
        for batch, after in run:
            try:
                batch = plan.shortcut(batch, after.pop("indices", ()), after.pop("seeds", ()))
            except Unusual:
                break
            place = after
            yield to_torch(batch) if plan.as_torch else batch, after
        else:
            return
    with contextlib.closing(_stream(plan, engine, source, place)) as run:
        next(run)
        yield from run


def _stream(plan: Plan, engine: _engine.Link, source: dict[str, Any], place: State) -> Deliveries:
    held, workers = Held(), None
    runner = Runner(plan.stages, plan.text_arrays, held)
    as_format = array_to_torch() if plan.as_torch else None
    request = {
        "plan": plan.document | source | {"epoch": place.get("epoch", 0)},
        "from": place if "rows" in place else None,
        "arena": engine.arena.file if engine.arena else None,
    }
    try:
        with _engine.Conversation(engine, held) as conversation:
            conversation.request("stream", request)
            remote = conversation.receive()[1]
            if count := plan.document.get("workers", 0) if plan.stages else 0:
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
                groups = [_alike.unpack(group, decoder, blocks, as_format) for group in turn.get("alike", ())]
                del blocks  # so that only a batch keeps its own
                for group in groups:
                    yield from group
                for delivery in turn.get("deliveries", ()):
                    batch = restore_tensors(decoder.batch(delivery["value"]))
                    yield to_torch(batch) if plan.as_torch else batch, delivery["after"]
                if tasks:
                    conversation.send(*runner.answer(tasks, attachments))
    except WatchedProcessEnded:
        assert workers
        raise workers.explain_loss() from None
    finally:
        if workers:
            workers.stop()  # it does nothing in a fork
