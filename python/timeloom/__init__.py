"""Time series from raw files to exact, resumable training batches.

    ds = timeloom.import_files("sensors.csv", "sensors", time="date")
    ex = ds.examples(window={"size": "30min"}, label={"from": "occupied"})
    for batch in ex.batches(32, shuffle=True, format="torch"):
        step(batch["values"], batch["mask"], batch["label"])

The work is done by the `timeloom` command, which runs as a child of this process. Import names from here and
from `timeloom.ray`; the other modules may change.
"""

from .batches import Batches
from .dataset import Dataset, open
from .errors import (
    EngineError,
    ExistsError,
    FileError,
    FormatError,
    FormatVersionError,
    NotFoundError,
    RegistryError,
    StateError,
    TimeloomError,
    ValidationError,
)
from .examples import Examples, mix
from .importing import dry_run, import_arrays, import_dataframe, import_files
from .jobs import convert, edit, export, start_edit, verify
from .loader import Loader, LoaderIterator, merge_states
from .mixture import Mixture
from .model import (
    ALL_EAGER,
    ALL_LAZY,
    AnnotationDescriptor,
    Card,
    Clock,
    Contents,
    Import,
    LoadPlan,
    Record,
    Schema,
    Source,
    Window,
)
from .packing import Pack
from .registry import list_datasets, pull, push
from .sequences import DataLoader, Subset, train_validation_split
from .signals import Axis, Missing, Signal, Spec
from .spans import Annotation, Span
from .tasks import (
    AnswerTask,
    ClassificationTask,
    ForecastingTask,
    Label,
    LabelSet,
    ScalarPredictionTask,
    Task,
    Template,
    TemplateKeys,
    TemplateOption,
    TemporalLocalizationTask,
    TSCorrespondenceTask,
    TSEditingTask,
    TSGenerationTask,
)
from .transforms import (
    ApplyTemplate,
    Batch,
    BatchMap,
    Compose,
    Filter,
    FlatMap,
    IndexMap,
    Map,
    MapFields,
    MapTransform,
    RandomMap,
)
from .volumes import carry, collect, extract, list_volumes, map_ids
from .writer import Writer, create

__version__ = "0.1.0"

# fmt: off
__all__ = [
    "ALL_EAGER", "ALL_LAZY", "Annotation", "AnnotationDescriptor", "AnswerTask", "ApplyTemplate", "Axis", "Batch",
    "BatchMap", "Batches", "Card", "ClassificationTask", "Clock", "Compose", "Contents", "DataLoader", "Dataset",
    "EngineError", "Examples", "ExistsError", "FileError", "Filter", "FlatMap", "ForecastingTask", "FormatError",
    "FormatVersionError", "Import", "IndexMap", "Label", "LabelSet", "LoadPlan", "Loader", "LoaderIterator", "Map",
    "MapFields", "MapTransform", "Missing", "Mixture", "NotFoundError", "Pack", "RandomMap", "Record", "RegistryError",
    "ScalarPredictionTask", "Schema", "Signal", "Source", "Span", "Spec", "StateError", "Subset",
    "TSCorrespondenceTask", "TSEditingTask", "TSGenerationTask", "Task", "Template", "TemplateKeys", "TemplateOption",
    "TemporalLocalizationTask", "TimeloomError", "ValidationError", "Window", "Writer", "carry", "collect", "convert",
    "create", "dry_run", "edit", "export", "extract", "import_arrays", "import_dataframe", "import_files",
    "list_datasets", "list_volumes", "map_ids", "merge_states", "mix", "open", "pull", "push", "start_edit",
    "train_validation_split", "verify",
]
# fmt: on
