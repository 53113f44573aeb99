"""MATLAB's .mat files: those of version 7.3 through h5py, and older ones through SciPy."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.io

from . import arrays
from .request import Request, plain


def matlab(request: Request) -> dict[str, Any]:
    contents = arrays.Contents()
    with request.path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] < 2:
            for name, value in scipy.io.loadmat(file, simplify_cells=True).items():
                if not name.startswith("__"):
                    _add_loaded(contents, name, value)
            return arrays.pass_on(request, contents, arrays.select(request, contents))
    import h5py

    with h5py.File(request.path, "r", locking=False) as stored:
        for name, node in stored.items():
            if not name.startswith("#"):
                _add_stored(contents, name, node)
        return arrays.pass_on(request, contents, arrays.select(request, contents))


def _add_loaded(contents: arrays.Contents, path: str, value: Any) -> None:
    """Add a value. The members of structs and cells get paths, as in trials/1/eeg."""
    if hasattr(value, "_fieldnames"):  # SciPy leaves some nested structs as objects.
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, np.ndarray) and value.dtype.kind == "O":
        value = list(value.flatten("F"))
    if isinstance(value, list) and value and all(isinstance(member, str) for member in value):
        value = np.array(value)
    if isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value, 1):
            _add_loaded(contents, f"{path}/{name}", member)
    elif isinstance(value, np.ndarray) and value.size > 1:
        value = np.char.rstrip(value) if value.dtype.kind == "U" else value
        contents.arrays[path] = arrays.Array(value.T, value.shape, column_major=True)
    else:
        contents.scalars[path] = plain(value)


def _add_stored(contents: arrays.Contents, path: str, node: Any) -> None:
    """Do the same for a node of HDF5, which has MATLAB's axes in reverse."""
    from .hdf5 import check_whole

    kind = plain(node.attrs.get("MATLAB_class"))
    if {"MATLAB_empty", "MATLAB_sparse", "MATLAB_object_decode"} & set(node.attrs):
        return
    if not hasattr(node, "shape"):
        for name, member in node.items():
            if "MATLAB_class" in member.attrs or getattr(member, "dtype", None) != np.dtype(object):
                _add_stored(contents, f"{path}/{name}", member)
                continue
            for number, reference in enumerate(member[()].flat, 1):  # a field of an array of structs
                _add_stored(contents, f"{path}/{number}/{name}", node.file[reference])
        return
    check_whole(node)
    if kind == "cell":
        members = [node.file[reference] for reference in node[()].flat]
        if all(plain(member.attrs.get("MATLAB_class")) == "char" for member in members):
            _add_loaded(contents, path, ["".join(_rows_of_text(member)) for member in members])
            return
        for number, member in enumerate(members, 1):
            _add_stored(contents, f"{path}/{number}" if len(members) > 1 else path, member)
    elif kind == "char":
        _add_loaded(contents, path, _rows_of_text(node))
    elif node.size == 1:
        contents.scalars[path] = plain(node[()])
    else:
        shape = tuple(length for length in reversed(node.shape) if length > 1)
        contents.arrays[path] = arrays.Array(node, shape, column_major=True)


def _rows_of_text(node: Any) -> list[str]:
    if "MATLAB_empty" in node.attrs:
        return [""]
    return [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in node[()].T]
