"""Tasks: questions about records, with their answers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from ._equality import EqualByField
from ._lazy import Lazy, Loaded
from .model import Record
from .signals import Signal
from .spans import Annotation, Span

Target = str | int | float | bool | Record | Signal | Span


@dataclass
class Label:
    """One class of a label set."""

    name: str
    description: str | None = None


@dataclass
class LabelSet:
    """The vocabulary of classification tasks. An `inferred` one was collected from their targets."""

    labels: list[Label] = field(default_factory=list)
    _: KW_ONLY
    multi_label: bool = False
    ordered: bool = False
    annotations: list[Annotation] = field(default_factory=list)
    inferred: bool = False


@dataclass(kw_only=True)
class TemplateOption:
    """One choice of a template. Without text, the label is shown."""

    label: str
    text: str | None = None
    pinned: bool = False


@dataclass(kw_only=True)
class TemplateKeys:
    """How a template's options are numbered, as in "(A)"."""

    enumerator: str = ""
    marker_prefix: str = ""
    marker_suffix: str = ""
    reference_prefix: str = ""
    reference_suffix: str = ""


@dataclass(kw_only=True)
class Template:
    """Says how to render a multiple-choice task again. Timeloom carries it and does not render it."""

    source: str
    options: list[TemplateOption] = field(default_factory=list)
    keys: TemplateKeys | None = None
    allowable_enumerators: list[str] = field(default_factory=list)
    reproduces_published_prompt: bool = False


class _Targets(Loaded[list[Target] | None]):
    def __get__(self, instance: object, owner: type) -> Any:
        targets = None if instance is None else vars(instance)["targets"]
        if targets and any(isinstance(target, Lazy) for target in targets):
            return [target.read() if isinstance(target, Lazy) else target for target in targets]
        return targets


@dataclass(kw_only=True, repr=False, eq=False)
class Task(EqualByField):
    """A question about records. Its answer is either `targets` or `target_annotations`. Each type has a subclass."""

    type: ClassVar[str] = ""

    id: int | None = None
    key: str | None = None
    inputs: list[Record] = field(default_factory=list)
    input_annotations: list[Annotation] = field(default_factory=list)
    scope: Span | None = None
    prompt: Loaded[str | None] = Loaded()
    rationale: Loaded[str | None] = Loaded()
    targets: _Targets = _Targets()
    target_annotations: list[Annotation] = field(default_factory=list)
    split: str | None = None
    modalities: list[str] = field(default_factory=list)
    parents: list[Task] = field(default_factory=list)
    annotations: list[Annotation] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        inputs = [record.id for record in self.inputs]
        return f"<{self.__class__.__name__} {self.id}: inputs={inputs}, split={self.split!r}>"


@dataclass(kw_only=True, repr=False, eq=False)
class ClassificationTask(Task):
    """Its targets are labels. Without a label set, one is inferred from all tasks with the same `target_schema`."""

    type = "classification"
    label_set: LabelSet | None = None
    target_schema: str | None = None
    template: Template | None = None


class AnswerTask(Task):
    """Its target is text."""

    type = "answer"


@dataclass(kw_only=True, repr=False, eq=False)
class ScalarPredictionTask(Task):
    """Its target is a number."""

    type = "scalar_prediction"
    unit: str | None = None
    target_name: str | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class TemporalLocalizationTask(Task):
    """Its targets are spans. Under the mode "exhaustive" they are complete; under "sparse", other time is unknown."""

    type = "temporal_localization"
    mode: str | None = None


class ForecastingTask(Task):
    """Its target is what follows its input."""

    type = "forecasting"


class TSEditingTask(Task):
    """Its target is its input after an edit."""

    type = "ts_editing"


class TSGenerationTask(Task):
    """Its target is a series that fits its prompt."""

    type = "ts_generation"


@dataclass(kw_only=True, repr=False, eq=False)
class TSCorrespondenceTask(Task):
    """Its targets are the records among `candidates` that match its input. No candidates means every record."""

    type = "ts_correspondence"
    candidates: list[Record] = field(default_factory=list)
