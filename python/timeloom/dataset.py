"""The reader."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from . import _checks
from ._engine import Conversation, Engine, Handle, Reopening
from ._graph import GraphDecoder
from ._options import StrPath, absolute, listed, open_options
from ._report import abridge, html_table
from ._wire import Decoder
from .errors import FileError, NotFoundError, ValidationError
from .examples import Examples, RecipeArguments
from .model import ALL_LAZY, Card, Contents, LoadPlan, Record, Schema
from .signals import Signal
from .spans import Annotation
from .tasks import Task

if TYPE_CHECKING:
    import pyarrow

T = TypeVar("T", bound=Record | Signal | Task)
Records = Iterable[Record | int]


class Dataset:
    """An open release of any generation of TimeF; see `timeloom.open`.

    It is safe for any number of threads, and survives forks and pickling. An ID is a positive integer, or the
    string key that older generations use as one.

    Attributes:
        location: The path or URL of the exact release.
        metadata: Its card.
        schema: Its specs, annotations and task types.
        values_backend: "parquet" or "zarr".
        counts: The numbers of records, signals and so on, as the manifest gives them.
        import_summary: What the import understood, if one has just made this dataset.
    """

    location: str
    metadata: Card
    schema: Schema
    values_backend: str
    counts: dict[str, Any]
    import_summary: dict[str, Any] | None = None

    def __init__(self, dataset: StrPath, options: Mapping[str, Any]) -> None:
        self._arguments = {"dataset": absolute(dataset), **options}
        self._checksum: str | None = None
        self._remote = Reopening()
        self._handle()

    def _handle(self) -> Handle:
        return self._remote.get(self._open)

    def _open(self, engine: Engine) -> Handle:
        opened, decoder = engine.call("open", self._arguments)
        handle = Handle(engine, opened["handle"])
        if self._checksum not in (None, opened["checksum"]):
            raise FileError(f"{self.location} has been replaced since it was opened; open it again")
        self._checksum, self.location = opened["checksum"], opened["location"]
        self.values_backend, self.counts = opened["backend"], opened["counts"]
        self.metadata, self.schema = GraphDecoder(self, engine, decoder.attachments).graph(opened["card_and_schema"])
        if self._arguments["dataset"] == self.metadata.dataset_id:  # the latest version may be another later on
            self._arguments["dataset"] += f"@{self.metadata.dataset_version}"
        return handle

    def _call(self, method: str, **arguments: Any) -> tuple[Any, Decoder]:
        return self._handle().call(method, arguments)

    def _run(self, method: str, **arguments: Any) -> Any:
        """Run a job that may name files, and has a plain result."""
        self._handle().engine.follow()
        return self._call(method, **arguments)[0]

    def _objects(self, method: str, reuse: Iterable[Record] = (), /, **arguments: Any) -> Any:
        handle = self._handle()
        graph, decoder = handle.call(method, arguments)
        return GraphDecoder(self, handle.engine, decoder.attachments, reuse).graph(graph)

    def _stream(self, method: str, reuse: Iterable[Record] = (), /, **arguments: Any) -> Iterator[Any]:
        handle = self._handle()
        with Conversation(handle.engine) as conversation:
            conversation.request(method, {"object": handle.number, "arguments": arguments})
            while (message := conversation.receive())[0]:
                yield from GraphDecoder(self, handle.engine, conversation.attachments, reuse).graph(message[1])
                conversation.send({})

    def _table(self, method: str, **arguments: Any) -> pyarrow.Table:
        import pyarrow as pa

        number, decoder = self._call(method, **arguments)
        return pa.ipc.open_stream(pa.py_buffer(decoder.attachments[number])).read_all()

    def close(self) -> None:
        """Drop open files and caches. The dataset and its objects stay usable."""
        if handle := self._remote.peek():
            handle.call("close", {})

    def __enter__(self) -> Dataset:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return int(self.counts["records"])

    def __iter__(self) -> Iterator[Record]:
        return self.iter_records()

    def _facts(self) -> list[tuple[str, str]]:
        tasks = (f"{count:,} {kind}" for kind, count in (self.counts["tasks"] or {}).items())
        facts = {
            "location": self.location,
            "records": f"{len(self):,}, with {self.counts['signals']:,} signals",
            "specs": abridge(spec.spec_type for spec in self.schema.specs),
            "annotations": abridge(annotation.key for annotation in self.schema.annotations),
            "tasks": abridge(tasks),
        }
        return [(name, text) for name, text in facts.items() if text]

    def __repr__(self) -> str:
        facts = "".join(f"\n  {name}: {text}" for name, text in self._facts())
        return f"<Dataset {self.metadata.dataset_id}@{self.metadata.dataset_version}{facts}>"

    def _repr_html_(self) -> str:
        return html_table(f"Dataset {self.metadata.dataset_id}@{self.metadata.dataset_version}", self._facts())

    def examples(
        self,
        recipe: StrPath | Mapping[str, Any] | None = None,
        *,
        split: str | None = None,
        threads: int | None = None,
        cache_bytes: int | None = None,
        **keys: Any,
    ) -> Examples:
        """Apply a recipe: a YAML or JSON file, a mapping, or keywords, which replace the keys of either.

        Args:
            split: "train", "validation" or "test". The default is all examples.
            threads: Bounds the threads that read.
            cache_bytes: A budget for decoded values, which speeds up later epochs and never changes a batch.
        """
        options = {"split": split, "threads": threads, "cache_bytes": cache_bytes}
        return Examples(RecipeArguments.of(self, recipe, keys, options), self.metadata.dataset_id, split)

    def read(self, load: LoadPlan = ALL_LAZY) -> Contents:
        """Return the whole dataset as new objects."""
        contents: Contents = self._objects("read", **_plan(load))
        return contents

    def record_ids(self) -> list[int]:
        """Return the IDs of all records in the release's order, building nothing."""
        ids: list[int] = self._call("record_ids")[0]
        return ids

    @overload
    def get(self, kind: type[T], id: int | str, parent: str | None = None, load: LoadPlan = ALL_LAZY) -> T: ...
    @overload
    def get(self, kind: str, id: int | str, parent: str | None = None, load: LoadPlan = ALL_LAZY) -> Any: ...
    def get(self, kind: Any, id: int | str, parent: str | None = None, load: LoadPlan = ALL_LAZY) -> Any:
        """Return one `Record`, `Signal` or `Task`; `kind` is that class, a subclass of `Task`, or its name.

        With `parent`, an alias or an exact release, the ID is the parent's and the result is this dataset's copy.
        """
        return self.get_many(kind, [id], parent, load)[0]

    @overload
    def get_many(
        self, kind: type[T], ids: Iterable[int | str], parent: str | None = None, load: LoadPlan = ALL_LAZY
    ) -> list[T]: ...
    @overload
    def get_many(
        self, kind: str, ids: Iterable[int | str], parent: str | None = None, load: LoadPlan = ALL_LAZY
    ) -> list[Any]: ...
    def get_many(
        self, kind: Any, ids: Iterable[int | str], parent: str | None = None, load: LoadPlan = ALL_LAZY
    ) -> list[Any]:
        """Return an object for each ID, or raise. They are one graph: what they share is one object."""
        name = _kind_name(kind)
        if parent is not None and not isinstance(parent, str):
            raise ValidationError(f"parent must be an alias or an exact release such as org/name@1.0.0, not {parent!r}")
        ids = self._ids(name, ids, keys=parent is None)
        objects: list[Any] = self._objects("get", kind=name, ids=ids, parent=parent, load=_plan(load))[-1]
        for found in objects:
            if isinstance(kind, type) and not isinstance(found, kind):
                raise NotFoundError(f"task {found.id} is a {type(found).__name__}, not a {kind.__name__}")
        return objects

    def ids_of_keys(self, kind: type | str, keys: Iterable[str]) -> list[int]:
        """Return the ID of the record, signal or task with each key."""
        return self._ids(_kind_name(kind), keys)

    def check_ids(self, kind: type | str, ids: Iterable[int | str]) -> None:
        """Raise `NotFoundError` unless each ID names a record, signal or task, as `kind` says. It builds nothing."""
        self._call("check_ids", kind=_kind_name(kind), ids=self._ids(_kind_name(kind), ids))

    def _ids(self, kind: str, given: Iterable[Any], keys: bool = True) -> list[int]:
        """Return the ID for each ID, key or record."""
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise ValidationError(f"expected a list of IDs, not {given!r}")
        ids: list[Any] = [one.id if isinstance(one, Record) and kind == "Record" else one for one in given]
        for id in ids:
            if not (keys and isinstance(id, str) or _checks.is_integer(id) and 0 < id < 1 << 63):
                raise ValidationError(f"an ID is a positive integer, not {id!r}")
        named = [id for id in ids if isinstance(id, str)]
        found = iter(self._call("ids_of_keys", kind=kind, keys=named)[0] if named else ())
        return [next(found) if isinstance(id, str) else int(id) for id in ids]

    def iter_records(
        self,
        record_ids: Iterable[int | str] | None = None,
        with_annotations: bool = True,
        load: LoadPlan = ALL_LAZY,
        batch_size: int = 1000,
    ) -> Iterator[Record]:
        """Yield records in the order asked, or else in the release's, holding one batch at a time."""
        return self._stream(
            "records",
            record_ids=None if record_ids is None else self._ids("Record", record_ids),
            without_annotations=not with_annotations,
            load=_plan(load),
            batch_size=_checks.size("batch_size", batch_size),
        )

    def _filter(
        self,
        records: Records | None,
        split: str | None,
        required: Iterable[str] | None,
        supported: Iterable[str] | None,
    ) -> dict[str, Any]:
        return {
            "record_ids": None if records is None else self._ids("Record", records),
            "split": split,
            "required_modalities": listed(required),
            "supported_modalities": listed(supported),
        }

    def _task_arguments(
        self, inputs: Records | None, load: LoadPlan, *filters: Any
    ) -> tuple[list[Record], dict[str, Any]]:
        inputs = inputs if inputs is None or isinstance(inputs, str) else list(inputs)
        reuse = [record for record in inputs or () if isinstance(record, Record)]
        return reuse, self._filter(inputs, *filters) | {"load": _plan(load), "reused": [record.id for record in reuse]}

    def read_tasks(
        self,
        inputs: Records | None = None,
        split: str | None = None,
        required_modalities: Iterable[str] | None = None,
        supported_modalities: Iterable[str] | None = None,
        load: LoadPlan = ALL_LAZY,
    ) -> list[Task]:
        """Return the tasks that pass every filter, by ID, as one graph.

        Args:
            inputs: Keeps tasks that take in one of these records, and makes them refer to these very objects.
            required_modalities: Keeps tasks that take in all of these.
            supported_modalities: Keeps tasks that take in nothing else.
        """
        reuse, arguments = self._task_arguments(inputs, load, split, required_modalities, supported_modalities)
        tasks: list[Task] = self._objects("tasks", reuse, **arguments)
        return tasks

    def iter_tasks(
        self,
        inputs: Records | None = None,
        split: str | None = None,
        required_modalities: Iterable[str] | None = None,
        supported_modalities: Iterable[str] | None = None,
        load: LoadPlan = ALL_LAZY,
        batch_size: int = 5000,
    ) -> Iterator[Task]:
        """Yield what `read_tasks` returns, holding one batch at a time."""
        reuse, arguments = self._task_arguments(inputs, load, split, required_modalities, supported_modalities)
        return self._stream("tasks", reuse, batch_size=_checks.size("batch_size", batch_size), **arguments)

    def read_task_table(
        self,
        record_ids: Records | None = None,
        split: str | None = None,
        required_modalities: Iterable[str] | None = None,
        supported_modalities: Iterable[str] | None = None,
    ) -> pyarrow.Table:
        """Return a row for each task that passes the filters, building no objects."""
        return self._table("task_table", **self._filter(record_ids, split, required_modalities, supported_modalities))

    def read_target_table(
        self,
        record_ids: Records | None = None,
        split: str | None = None,
        required_modalities: Iterable[str] | None = None,
        supported_modalities: Iterable[str] | None = None,
    ) -> pyarrow.Table:
        """Return a row for each target of the tasks that pass the filters."""
        return self._table("target_table", **self._filter(record_ids, split, required_modalities, supported_modalities))

    def read_annotation_table(self, object_type: type | str | None = None) -> pyarrow.Table:
        """Return a row for each annotation on one kind of object, or on all."""
        return self._table("annotation_table", kind=None if object_type is None else _kind_name(object_type))

    def verify(self, *, quick: bool = False, threads: int | None = None) -> dict[str, Any]:
        """Check every checksum, audit the structure and decode every value; or only sizes and structure if `quick`.

        Returns what was covered, and raises `FormatError` at a fault.
        """
        covered: dict[str, Any] = self._run("verify", quick=quick, threads=threads)
        return covered

    def manifest(self) -> dict[str, Any]:
        """Return the release's manifest.json, in the form that its generation gives it."""
        manifest: dict[str, Any] = json.loads(self._call("manifest")[0])
        return manifest

    def info(self) -> dict[str, Any]:
        """Describe the card, generation, counts, channels, fields and classes, as `timeloom info --json` does."""
        info: dict[str, Any] = self._call("info")[0]
        return info

    def provenance(self) -> dict[str, Any] | None:
        """Say what a volume or a collection was made from. Any other dataset gives None."""
        provenance: dict[str, Any] | None = self._call("provenance")[0]
        return provenance

    def sql(self, query: str) -> pyarrow.Table:
        """Run one SELECT over the views records, signals, annotations, tasks and targets."""
        return self._table("sql", query=query)

    def export(
        self, table: str, output: StrPath, *, where: str | None = None, format: str | None = None, raw: bool = False
    ) -> int:
        """Write records, signals, values, annotations, tasks or targets to a file, and return the number of rows.

        Args:
            output: Its extension picks the format, unless `format` is given.
            where: An SQL condition on the table's columns and its records' fields.
            raw: In CSV, put no apostrophe before text that a spreadsheet would run as a formula.
        """
        return int(self._run("export", input=table, output={"path": output, "format": format, "raw": raw}, where=where))

    def export_sql(self, query: str, output: StrPath, *, format: str | None = None, raw: bool = False) -> int:
        """Write the result of a query as `export` does."""
        return int(self._run("export_sql", input=query, output={"path": output, "format": format, "raw": raw}))

    @property
    def annotations(self) -> list[Annotation]:
        """The annotations of the dataset itself."""
        found: list[Annotation] = self._objects("annotations")
        return found

    # The names that TimeNet's first reader had.

    iter_samples = iter_records

    @property
    def samples(self) -> list[Record]:
        """All records."""
        return list(self.iter_records())

    @property
    def tasks(self) -> list[Task]:
        """All tasks."""
        return self.read_tasks()

    @property
    def task_ids(self) -> list[int]:
        """The IDs of all tasks."""
        return self._task_ids(None)

    def _task_ids(self, records: Records | None) -> list[int]:
        ids: list[int] = self._call("task_ids", **self._filter(records, None, None, None))[0]
        return ids


def _plan(load: LoadPlan) -> dict[str, bool]:
    if not isinstance(load, LoadPlan):
        raise TypeError(f"load must be a LoadPlan, such as ALL_EAGER, not {load!r}")
    return {name: mode == "eager" for name, mode in vars(load).items()}


def _kind_name(kind: type | str) -> str:
    if isinstance(kind, str):
        return "LabelSet" if kind.lower().replace("_", "") == "labelset" else kind.capitalize()
    if not isinstance(kind, type):
        raise TypeError(f"a kind is a class such as Record, or its name, not {kind!r}")
    return "Task" if issubclass(kind, Task) else kind.__name__


def open(
    path: StrPath,
    sources_root: StrPath | None = None,
    *,
    registry: StrPath | None = None,
    cache_bytes: int | None = None,
) -> Dataset:
    """Open a release's directory, an s3:// or https:// URL of one, or org/name[@version]. It reads only the manifest.

    Args:
        sources_root: The registry that holds the dataset's payload sources, if that is not the one it lies in.
        registry: Where org/name is looked up. The default is the variable TIMELOOM_REGISTRY.
        cache_bytes: A budget for decoded values.
    """
    return Dataset(path, open_options(sources_root, registry) | {"cache_bytes": cache_bytes})
