"""Passes on the arrays of a file as .npy images, which the importer reads as it reads NumPy's files."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from .request import PIECE_BYTES, Refusal, Request, ambiguous, describe

_SHORTEST_WRITE = 16 << 10


@dataclass
class Array:
    values: Any  # an array of NumPy or of h5py
    shape: tuple[int, ...]
    # column_major says that the values have the axes of the shape in reverse.
    column_major: bool = False
    unit: str = ""
    # missing holds the numbers that the file declares to be no values.
    missing: Sequence[Any] = ()


@dataclass
class Contents:
    """What a file holds, by paths such as "subject1/ecg"."""

    arrays: dict[str, Array] = field(default_factory=dict)
    scalars: dict[str, Any] = field(default_factory=dict)


def select(request: Request, contents: Contents) -> dict[str, str]:
    """Return the paths of the arrays to read, with their names. A sole array has none."""
    shapes = {path: array.shape for path, array in contents.arrays.items()}
    if not shapes:
        raise Refusal("it holds no array of numbers")
    if request.arrays:
        return request.choose(shapes)
    if len(shapes) > 1:
        raise ambiguous(shapes)
    return dict.fromkeys(shapes, "")


def pass_on(request: Request, contents: Contents, chosen: dict[str, str]) -> dict[str, Any]:
    """Write the chosen arrays. Where names repeat, each group, or else each array, gives records of its own."""
    places = {(_parent(path), name) for path, name in chosen.items()}
    groups: dict[str, dict[str, str]] = {}
    repeats = len(set(chosen.values())) < len(chosen)
    for path, name in chosen.items():
        group = path if len(places) < len(chosen) else _parent(path) if repeats else ""
        groups.setdefault(group, {})[name] = path
    if len({frozenset(members) for members in groups.values()}) > 1:
        listed = describe({group or "/": sorted(members) for group, members in groups.items()})
        raise Refusal(f"--arrays gives records with different arrays: {listed}")
    scalars: dict[str, list[dict[str, Any]]] = {}
    for path, value in contents.scalars.items():
        if value is not None:
            scalars.setdefault(_parent(path), []).append({"name": path.rpartition("/")[2], "value": value})
    described = []
    for group, members in groups.items():
        parts = [path.split("/") for path in members.values()]
        ancestors = dict.fromkeys("/".join(path[:depth]) for path in parts for depth in range(len(path)))
        described.append(
            {
                "name": group,
                "fields": [scalar for ancestor in ancestors for scalar in scalars.get(ancestor, [])],
                "arrays": [
                    {"name": name, "path": path, **_write(request.scratch, path, contents.arrays[path])}
                    for name, path in members.items()
                ],
            }
        )
    return {"groups": described}


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _write(scratch: BinaryIO, path: str, array: Array) -> dict[str, Any]:
    values, start = array.values, scratch.tell()
    if values.dtype.kind == "O":  # texts of any length
        values = np.char.decode(values[()].astype("S"), errors="backslashreplace")
    if values.dtype.kind not in "biufSU":
        raise Refusal(f"the array {path} holds {values.dtype}, and not numbers or text")
    shape = values.shape
    block = _block(shape, getattr(values, "chunks", None) or [1] * len(shape), values.dtype.itemsize)
    codes = _codes_in(values, block, array.missing)
    dtype = np.promote_types(values.dtype, np.float32) if len(codes) else values.dtype
    header = {"descr": dtype.str, "fortran_order": array.column_major, "shape": array.shape}
    np.lib.format.write_array_header_2_0(scratch, header)
    body, width, cut = scratch.tell(), dtype.itemsize, _last_cut(shape, block)
    for corner, piece in _pieces(values, block):
        if len(codes):
            is_missing = np.isin(piece, codes)
            if piece.dtype.kind != "f" and (np.abs(piece[~is_missing].astype(float)) >= 2**53).any():
                raise Refusal(f"the array {path} has missing values and integers that are too large for float64")
            piece = np.where(is_missing, np.nan, piece).astype(dtype)
        for inner in np.ndindex(piece.shape[:cut]):
            first = [at + index for at, index in itertools.zip_longest(corner, inner, fillvalue=0)]
            scratch.seek(body + width * int(np.ravel_multi_index(first, shape)))
            scratch.write(piece[inner].tobytes())
    end = scratch.seek(body + width * math.prod(shape))
    return {"offset": start, "size": end - start, "unit": array.unit}


def _pieces(values: Any, block: Sequence[int]) -> Iterator[tuple[tuple[int, ...], Any]]:
    starts = (range(0, length, step) for length, step in zip(values.shape, block, strict=True))
    for corner in itertools.product(*starts):
        yield corner, values[tuple(slice(at, at + step) for at, step in zip(corner, block, strict=True))]


def _codes_in(values: Any, block: Sequence[int], declared: Sequence[Any]) -> Any:
    """Return the codes to replace by NaN. Integers in which none occurs stay integers."""
    codes = [code for code in declared if isinstance(code, np.number)]
    if values.dtype.kind == "f":
        return np.array(codes, values.dtype)
    is_needed = codes and values.dtype.kind in "iu"
    return codes if is_needed and any(np.isin(piece, codes).any() for _, piece in _pieces(values, block)) else []


def _block(shape: Sequence[int], chunk: Sequence[int], width: int) -> list[int]:
    """Return the shape of the pieces to read: whole chunks, unless their rows are too short to write one by one."""
    block = [min(step, length) for step, length in zip(chunk, shape, strict=True)]
    for axis in reversed(range(len(shape))):
        block[axis] = min(shape[axis], block[axis] * max(1, PIECE_BYTES // (width * math.prod(block))))
    cut = _last_cut(shape, block)
    if math.prod(block[:cut]) > 1 and width * math.prod(block[cut:]) < _SHORTEST_WRITE:
        return _block(shape, [1] * len(shape), width)
    return block


def _last_cut(shape: Sequence[int], block: Sequence[int]) -> int:
    return max((axis for axis in range(len(shape)) if block[axis] < shape[axis]), default=0)
