"""Every function of the Go facade has its counterpart in Python, under the same name unless it is listed here."""

import re
from pathlib import Path

import timeloom as tl

ROOT = Path(__file__).resolve().parent.parent
FUNCTION = re.compile(r"^func (?:\(\w+ \*(Dataset|Examples|Writer)\) )?([A-Z]\w*)\(", re.MULTILINE)

RENAMED = {
    # Python's own words
    "Import": "import_files",
    "List": "list_datasets",
    "OpenMap": "map_ids",
    "OpenMix": "mix",
    "MixWith": "mix",
    "Writer.Import": "Writer.import_from",
    "Examples.Len": "Examples.__len__",
    "Examples.Get": "Examples.__getitem__",
    # functions that also take a location
    "Dataset.Convert": "convert",
    "Dataset.Edit": "edit",
    "Dataset.StartEdit": "start_edit",
    # the names of TimeNet's reader
    "Dataset.Records": "Dataset.iter_records",
    "Dataset.Tasks": "Dataset.iter_tasks",
    **{f"Dataset.Get{kind}": "Dataset.get" for kind in ("Record", "Signal", "Task")},
    **{f"Dataset.Get{kind}s": "Dataset.get_many" for kind in ("Record", "Signal", "Task")},
    **{f"Dataset.{kind}Table": f"Dataset.read_{kind.lower()}_table" for kind in ("Task", "Target", "Annotation")},
}
GO_ONLY = {
    *("NewRecipe", "ParseRecipe", "ReadRecipe"),  # a recipe is an argument of examples
    *("ImportVolume", "CollectImport"),  # the steps of timeloom.ray.import_files
    *("Examples.Close", "Examples.Recycle", "Examples.Source", "WithNotes"),  # Go's means to what Python does itself
    *("Examples.Keys", "Examples.Inspect"),  # what plot draws
}


def snake_case(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def exists(name):
    holder, _, member = name.rpartition(".")
    if not holder:
        return member in tl.__all__
    return hasattr(getattr(tl, holder), member) or member in getattr(tl, holder).__annotations__


def test_python_offers_the_whole_facade():
    sources = [path.read_text() for path in ROOT.glob("*.go") if not path.name.endswith("_test.go")]
    same_names = {
        f"{holder}.{name}".lstrip("."): f"{holder}.{snake_case(name)}".lstrip(".")
        for source in sources
        for holder, name in FUNCTION.findall(source)
    }
    assert GO_ONLY | RENAMED.keys() <= same_names.keys()
    assert [go for go, python in (same_names | RENAMED).items() if go not in GO_ONLY and not exists(python)] == []
