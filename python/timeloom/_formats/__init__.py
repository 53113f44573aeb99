"""Reads the formats whose libraries exist only for Python, on behalf of the importer.

The importer starts `serve` in a process of its own and writes a request on each line. A reader puts the samples into
the scratch file that the request names, and describes them in its reply. internal/ingest/external is the other side.
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Any

from .request import Refusal, Request

# A reader's module, and the extra that installs its libraries.
_READERS = {
    "eeg": ("eeg", "eeg"),
    "bids": ("eeg", "eeg"),
    "hdf5": ("hdf5", "hdf5"),
    "matlab": ("matlab", "hdf5"),
    "netcdf": ("netcdf", "netcdf"),
}


def serve() -> None:
    """Answer requests until standard input ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What the libraries print must not mix with the replies.
    for line in sys.stdin.buffer:
        print(json.dumps(_answer(json.loads(line)), allow_nan=False), file=replies, flush=True)


def _answer(asked: dict[str, Any]) -> dict[str, Any]:
    module, extra = _READERS[asked["reader"]]
    path = Path(os.fsdecode(bytes.fromhex(asked["path"])))
    try:
        with open(bytes.fromhex(asked["scratch"]), "wb") as scratch, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            request = Request(path, scratch, asked["arrays"] or [], asked["time"], asked["keep_partial"])
            reply: dict[str, Any] = getattr(importlib.import_module(f".{module}", __name__), asked["reader"])(request)
        notes = [note.replace(f"{path.parent}/", "") for note in request.notes]
        return reply | {"notes": notes, "partial": request.is_partial}
    except ImportError as error:
        return {
            "error": f"reading it needs {error.name or error}; run pip install 'timeloom[{extra}]'",
            "uninstalled": True,
        }
    except Refusal as error:
        return {"error": str(error)}
    except Exception as error:  # The libraries raise all kinds for a damaged file.
        problem = f"it is damaged, cut short or of another kind ({type(error).__name__}: {str(error)[:500]})"
        return {"error": problem, "errno": max(0, getattr(error, "errno", 0) or 0)}
