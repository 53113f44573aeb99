"""Writing a dataset from objects."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from . import _engine
from ._graph import GraphEncoder
from ._options import StrPath, absolute, with_card
from .dataset import Dataset, _kind_name, open
from .errors import ValidationError
from .model import Contents, Record, Source
from .signals import Signal
from .spans import Annotation
from .tasks import Task


class Writer:
    """Streams a new release into a directory that appears whole or not at all; see `timeloom.create`.

    It gives an ID and a key to each object that lacks them, and keeps none in memory. As a context manager it
    commits at the end, or aborts after an exception. An object that breaks one of its own rules is refused, and the
    writer goes on; any other error ends it.
    """

    def __init__(self, handle: _engine.Handle, output: str, sources_root: str | None) -> None:
        self._handle, self._output, self._sources_root = handle, output, sources_root
        self._is_open = True

    def _add(self, method: str, root: object, **arguments: Any) -> None:
        encoder = GraphEncoder()
        graph = encoder.graph(root)
        encoder.assign(self._handle.call(method, {"graph": graph, **arguments}, encoder.attachments)[0])

    def add_record(self, record: Record) -> Record:
        """Store a record with all that it holds, and return it."""
        self._add("add_record", record)
        return record

    def add_task(self, task: Task) -> Task:
        """Store a task, and return it. The records, signals, annotations and tasks in it must have their IDs."""
        self._add("add_task", task)
        return task

    def annotate(self, *annotations: Annotation, owner: Record | Source | Signal | Task | None = None) -> None:
        """Add annotations to an object that has been added, or else to the dataset."""
        if owner is not None and owner.id is None:
            raise ValidationError("the owner has no ID; add it first, or put the annotations in it")
        kind = "Dataset" if owner is None else "Task" if isinstance(owner, Task) else type(owner).__name__
        self._add("annotate", annotations, kind=kind, id=None if owner is None else owner.id)

    def add_contents(self, contents: Contents) -> None:
        """Store all that `Dataset.read` gave but the card, so that a later `import_from` reuses the copies among it."""
        self._add("add_contents", contents)

    def import_from(self, alias: str, parent: Dataset, kind: type | str, ids: Iterable[int | str]) -> list[int]:
        """Copy records, signals or tasks of a parent, which is declared under `alias`. Return the IDs of the copies.

        It needs the format "schema3". If both datasets lie in one registry, the values stay in the parent.
        """
        name = _kind_name(kind)
        arguments = {"alias": alias, "parent": parent._handle().number, "kind": name, "ids": parent._ids(name, ids)}
        return self._handle.call("import_from", arguments)[0] or []

    def commit(self) -> Dataset:
        """Check the rules that span objects, publish the release, and open it."""
        self._is_open = False
        self._handle.call("commit", {})
        return open(self._output, self._sources_root)

    def abort(self) -> None:
        """Discard the release. After `commit` it does nothing."""
        self._is_open = False
        if self._handle.engine.is_usable:
            self._handle.call("abort", {})

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None and self._is_open:
            self.commit()
        else:
            self.abort()

    def __repr__(self) -> str:
        return f"<Writer of {self._output}, {'open' if self._is_open else 'ended'}>"


def create(output: StrPath, *, infer_specs: bool = True, **options: Any) -> Writer:
    """Start a new dataset in a directory, which must be empty or absent unless `force` is set.

    Args:
        infer_specs: Let a spec become nullable when a null arrives, and an enum without categories collect them.
        options: `format`, `values`, `compression`, `force` and `threads`, as for `convert`; and `id`, `version`,
            `license` and the other fields of a `Card`, or a whole `card`.
    """
    engine, output = _engine.current().follow(), os.path.abspath(output)
    number, _ = engine.call("create", {"output": output, "options": with_card({"infer_specs": infer_specs, **options})})
    return Writer(_engine.Handle(engine, number), output, absolute(options.get("sources_root")))
