"""Python's part of a pipeline: runs of steps that Go sends chunks of records through."""

from __future__ import annotations

import contextlib
import pickle
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ._channel import Bytes
from ._wire import Decoder, Encoder, Held, size_of

DROPPED = object()


@dataclass(slots=True)
class Context:
    """What travels beside a record."""

    index: int
    seed: int
    row: int | None = None
    generator: np.random.Generator | None = None  # a custom sampler's


Step = Callable[[Any, Context], Any]


@dataclass
class Read:
    source: Any

    def __call__(self, row: int, context: Context) -> Any:
        context.row = row
        return self.source[row]


@dataclass
class Sample:
    """Looks a position up in a custom sampler, which gives a row or Grain's RecordMetadata."""

    sampler: Any

    def __call__(self, position: int, context: Context) -> Any:
        sample = self.sampler[position]
        if not hasattr(sample, "record_key"):
            return sample
        context.index, context.generator = sample.index, sample.rng
        return sample.record_key


@dataclass
class Apply:
    function: Callable[[Any], Any]

    def __call__(self, record: Any, context: Context) -> Any:
        return self.function(record)


@dataclass
class ApplyWithIndex:
    function: Callable[[int, Any], Any]

    def __call__(self, record: Any, context: Context) -> Any:
        return self.function(context.index, record)


@dataclass
class ApplyWithGenerator:
    function: Callable[[Any, np.random.Generator], Any]
    salt: int

    def __call__(self, record: Any, context: Context) -> Any:
        return self.function(record, context.generator or np.random.default_rng((self.salt, context.seed)))


@dataclass
class Keep:
    function: Callable[[Any], object]

    def __call__(self, record: Any, context: Context) -> Any:
        return record if self.function(record) else DROPPED


@dataclass
class ByPart:
    """Takes an example of a mix through the steps of its own part, which know nothing of the key "dataset"."""

    steps: list[list[Step]]

    def __call__(self, example: dict[str, Any], context: Context) -> Any:
        part = example.pop("dataset")
        result = run_steps(self.steps[part], example, context)
        return {**result, "dataset": part} if isinstance(result, Mapping) else result


def may_drop(steps: Sequence[Step]) -> bool:
    return any(isinstance(step, Keep) or isinstance(step, ByPart) and any(map(may_drop, step.steps)) for step in steps)


@dataclass
class Collate:
    """Takes a group of keyed rows through the steps that were put off until now, and then collates them."""

    steps: list[Step]
    function: Callable[[list[Any]], Any]

    def __call__(self, group: list[tuple[Any, int, int]], context: Context) -> Any:
        return self.function([run_steps(self.steps, row, Context(index, seed)) for row, index, seed in group])


_PLACE = "raised at index"


def add_note(error: BaseException, text: str) -> None:
    """Do what `BaseException.add_note` does from Python 3.11 on."""
    vars(error).setdefault("__notes__", []).append(text)


def run_steps(steps: Sequence[Step], record: Any, context: Context) -> Any:
    try:
        for step in steps:
            record = step(record, context)
            if record is DROPPED:
                break
    except Exception as error:
        if not any(note.startswith(_PLACE) for note in getattr(error, "__notes__", ())):
            row = "" if context.row is None else f" (source row {context.row})"
            add_note(error, f"{_PLACE} {context.index} of the stream{row}")
        raise
    return record


@dataclass
class Stage:
    """Adjacent steps, and the form in which Go needs their results."""

    steps: list[Step] = field(default_factory=list)
    # Go carries "sealed" results, each member of a "fan_out", and the "batch" of a rank, to which it may have to add
    # padding if it is a mapping. It looks into "open" ones.
    output: Literal["sealed", "fan_out", "batch", "open"] = "sealed"
    # Whether Go brings every result back, so that they can stay in the process that made them.
    all_return: bool = True


@dataclass
class Runner:
    """Answers Go's tasks. With `held`, it runs in the process that reads the stream."""

    stages: Sequence[Stage]
    text_arrays: bool
    held: Held | None = None

    def answer(self, tasks: list[dict[str, Any]], attachments: list[Bytes]) -> tuple[list[Any], list[Bytes]]:
        decoder, encoder = Decoder(attachments, self.held, text_arrays=self.text_arrays), Encoder()
        return [self._outcome(task, decoder, encoder) for task in tasks], encoder.attachments

    def _outcome(self, task: dict[str, Any], decoder: Decoder, encoder: Encoder) -> dict[str, Any]:
        stage = self.stages[task["stage"]]
        results: list[Any] = []
        outcome: dict[str, Any] = {"dropped": []}
        size = 0
        try:
            for i, (record, index, seed) in enumerate(decoder.chunk(task)):
                result = run_steps(stage.steps, record, Context(index, seed))
                if result is DROPPED:
                    outcome["dropped"].append(i)
                elif stage.output == "open":
                    results.append(result)
                elif stage.output == "batch" and isinstance(result, dict):
                    results.append(encoder.value(result))
                elif stage.output == "fan_out":
                    size = size or (size_of(result[0]) if result else 0)
                    results.append([self._seal(stage, member, size, encoder) for member in result])
                else:
                    size = size or size_of(result)
                    results.append(self._seal(stage, result, size, encoder))
        except Exception as error:
            outcome["raised"] = self._seal_error(error, encoder)
        outcome["rows"] = encoder.rows(results) if stage.output == "open" else {"count": len(results), "list": results}
        return outcome

    def _seal(self, stage: Stage, value: object, size: int, encoder: Encoder) -> dict[str, Any]:
        return self.held.hold(value, size) if self.held and stage.all_return else encoder.sealed(value)

    def _seal_error(self, error: Exception, encoder: Encoder) -> dict[str, Any]:
        if isinstance(error, StopIteration):  # raised again, it would end the user's loop without a word
            cause, error = error, RuntimeError("a function of the pipeline raised StopIteration")
            error.__cause__ = cause
        if self.held:
            return self.held.hold(error, 0)
        text = "in a worker process:\n" + "".join(traceback.format_exception(error))
        with contextlib.suppress(Exception):
            copy = pickle.loads(pickle.dumps(error))
            add_note(copy, text)
            return encoder.sealed(copy)
        return encoder.sealed(RuntimeError(f"an exception that cannot be pickled was raised {text}"))
