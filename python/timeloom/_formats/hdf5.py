"""HDF5, through h5py."""

from __future__ import annotations

import math
from typing import Any

import h5py
import numpy as np

from . import arrays
from .request import PIECE_BYTES, Refusal, Request, plain


def hdf5(request: Request) -> dict[str, Any]:
    with h5py.File(request.path, "r", locking=False) as file:
        contents = _contents(file)
        chosen = arrays.select(request, contents)
        nodes = [contents.arrays[path].values for path in chosen]
        if tables := [node for node in nodes if isinstance(node, h5py.Group) or node.dtype.names]:
            if len(nodes) > 1:
                raise Refusal(f"{tables[0].name} is a table, and is read alone (--arrays)")
            return _write_table(request, tables[0])
        for node in nodes:
            check_whole(node)
            if packing := {"scale_factor", "add_offset"} & set(node.attrs):
                raise Refusal(f"{node.name} has NetCDF's {min(packing)}; give the file the ending .nc")
        return arrays.pass_on(request, contents, chosen)


def check_whole(dataset: h5py.Dataset) -> None:
    """Refuse values from other files. Where those are absent, HDF5 gives fill values without a word."""
    if dataset.external or dataset.is_virtual:
        raise Refusal(f"the values of {dataset.name} lie in other files; import those")


def _contents(file: h5py.File) -> arrays.Contents:
    contents = arrays.Contents()

    def visit(path: str, node: Any) -> None:
        if isinstance(node, h5py.Group) and "pandas_type" in node.attrs:
            contents.arrays[path] = arrays.Array(node, tuple(len(node[a]) for a in ("axis1", "axis0") if a in node))
        elif isinstance(node, h5py.Group):
            contents.scalars |= {f"{path}/{name}".lstrip("/"): plain(value) for name, value in node.attrs.items()}
        elif not isinstance(node, h5py.Dataset) or not node.size or "pandas_type" in node.parent.attrs:
            pass
        elif node.size == 1:
            check_whole(node)
            contents.scalars[path] = plain(node[()])
        else:
            unit = plain(node.attrs.get("units", node.attrs.get("unit")))
            codes = [code for name in ("missing_value", "_FillValue") for code in np.ravel(node.attrs.get(name, []))]
            contents.arrays[path] = arrays.Array(node, node.shape, unit=str(unit or ""), missing=codes)

    visit("", file)
    file.visititems(visit)
    return contents


def _write_table(request: Request, node: Any) -> dict[str, Any]:
    import pyarrow as pa

    is_frame = isinstance(node, h5py.Group)
    if is_frame and (plain(node.attrs["pandas_type"]) != "frame" or "axis1" not in node or "axis0" not in node):
        raise Refusal("only pandas' plain frames are read; give pandas.read_hdf's result to timeloom.import_dataframe")
    parts = [part for part in node.values() if isinstance(part, h5py.Dataset)] if is_frame else [node]
    for part in parts:
        check_whole(part)
    rows = len(node["axis1"] if is_frame else node)
    step = max(1, PIECE_BYTES * rows // max(1, sum(math.prod(part.shape) * part.dtype.itemsize for part in parts)))
    writer = None
    for start in range(0, rows, step):
        piece = slice(start, start + step)
        if is_frame:
            columns = _frame_columns(node, piece)
        else:
            values = node[piece]
            columns = {name: _column(name, values[name]) for name in values.dtype.names}
        table = pa.table(columns)
        writer = writer or pa.ipc.new_stream(request.scratch, table.schema)
        writer.write_table(table)
    if writer is None:
        raise Refusal("the table has no rows")
    return {"table": {}}


def _frame_columns(frame: h5py.Group, piece: slice) -> dict[str, Any]:
    """Read what DataFrame.to_hdf writes. pandas' own reader would run the pickles in the file."""
    import pyarrow as pa

    index, columns = frame["axis1"], {}
    kind = str(plain(index.attrs.get("kind")))
    if kind.startswith("datetime64"):
        stamps = index[piece].astype(kind if "[" in kind else "datetime64[ns]")
        zone = plain(index.attrs.get("tz"))
        if zone in (None, "N."):  # The second is the pickle of None.
            columns["time"] = stamps
        else:  # The stamps are in UTC, whatever zone shows them.
            columns["time"] = pa.array(stamps, pa.timestamp(np.datetime_data(stamps.dtype)[0], "UTC"))
    elif (name := plain(index.attrs.get("name"))) not in (None, "N."):
        columns[str(name)] = _column("the index", index[piece])
    blocks = {}
    for block in range(int(frame.attrs["nblocks"])):
        stored = frame[f"block{block}_values"]
        values = stored[piece]
        for position, item in enumerate(frame[f"block{block}_items"][()]):
            if stored.ndim != 2 or "value_type" in stored.attrs:
                raise Refusal(f"the column {plain(item)} holds no numbers; use timeloom.import_dataframe")
            is_bool = stored.id.get_type().get_class() == h5py.h5t.BITFIELD
            blocks[item] = values[:, position].astype(bool) if is_bool else values[:, position]
    return columns | {str(plain(item)): blocks[item] for item in frame["axis0"][()]}


def _column(name: str, values: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if values.ndim != 1:
        raise Refusal(f"{name} has several values in each row")
    if values.dtype.kind in "OS":
        return np.char.decode(values.astype("S"), errors="backslashreplace")
    return values.astype(values.dtype.newbyteorder("="))
