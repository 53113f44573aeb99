"""NetCDF, through xarray. A file becomes a long table, with a series for each place along its other dimensions."""

from __future__ import annotations

import math
from typing import Any

import netCDF4
import numpy as np
import pyarrow as pa
import xarray

from .request import PIECE_BYTES, Refusal, Request, ambiguous, describe, listed

_SHOWN = 10


def netcdf(request: Request) -> dict[str, Any]:
    _check_unread(request)
    opened = xarray.open_dataset(
        request.path, engine="netcdf4", decode_coords="all", decode_timedelta=False, cache=False
    )
    with opened as data:
        _check_length(request)
        clock = _find_clock(request, data)
        time = str(clock.dims[0])
        data, stations = _split_ragged(data, time)
        data = data.squeeze([dim for dim, length in data.sizes.items() if length == 1 and dim != time])
        timed = {
            str(name): array for name, array in data.data_vars.items() if time in array.dims and name != clock.name
        }
        if not timed:
            raise Refusal(f"no variable runs along {time}; name another dimension with --time")
        dims = {name: f"({', '.join(map(str, array.dims))})" for name, array in timed.items()}
        names = request.choose(dims) if request.arrays else {name: name for name in timed}
        if len(set(names.values())) < len(names):
            raise Refusal(f"--arrays gives one name to several of {', '.join(names)}")
        widest = max((timed[name] for name in names), key=lambda array: array.ndim)
        if any(set(timed[name].dims) - set(widest.dims) for name in names):
            raise ambiguous(dims)
        places = {str(dim): data.sizes[dim] for dim in widest.dims if dim != time}
        keys = _keys(data, places)
        time_name, times = _times(request, clock)
        channels = {new: timed[name].variable for name, new in names.items()}
        _write(request, channels, time, {time_name: times} | stations, places, keys)
        others = [str(n) for n, array in data.data_vars.items() if array.ndim and n not in timed and n not in keys]
        if others and not request.arrays:
            request.notes.append(
                f"variables that do not run along {time} are left out: {listed(others, _SHOWN)} (--time)"
            )
        return {"table": {"time": time_name, "series": [*stations, *keys]}}


def _check_unread(request: Request) -> None:
    """Tell of the groups that xarray passes over, and refuse the times that it cannot read."""
    with netCDF4.Dataset(request.path) as file:
        if file.groups:
            groups = listed(list(file.groups), _SHOWN)
            request.notes.append(f"the groups {groups} are left out; save each as a file with xarray")
        for name, variable in file.variables.items():
            unit, calendar = str(getattr(variable, "units", "")), getattr(variable, "calendar", "")
            if unit.startswith(("months since", "years since")) and calendar != "360_day":
                raise Refusal(f"{name} counts {unit}, which have no fixed length; give it dates with xarray")


def _split_ragged(data: xarray.Dataset, time: str) -> tuple[xarray.Dataset, dict[str, Any]]:
    """Take out what describes the stations of CF's ragged arrays, and return it with a value for each row."""
    for name, array in data.variables.items():
        if array.attrs.get("sample_dimension") == time:
            dim, rows = str(array.dims[0]), np.repeat(np.arange(array.size), array.values.astype(np.int64))
        elif "instance_dimension" in array.attrs and array.dims == (time,):
            dim, rows = array.attrs["instance_dimension"], array.values.astype(np.int64)
        else:
            continue
        if len(rows) != data.sizes[time]:
            raise Refusal(f"{name} counts {len(rows):,} rows, but {time} has {data.sizes[time]:,}")
        data = data.drop_vars(str(name))
        keys = _keys(data, {dim: data.sizes[dim]}) if dim in data.sizes else {dim: pa.array(range(rows.max() + 1))}
        return data.drop_dims(dim, errors="ignore"), {key: values.take(rows) for key, values in keys.items()}
    return data, {}


def _check_length(request: Request) -> None:
    """Refuse a classic file that is cut short, for which the library gives zeros."""
    with request.path.open("rb") as file:
        if file.read(4) not in (b"CDF\x01", b"CDF\x02"):
            return
    import scipy.io

    try:
        scipy.io.netcdf_file(request.path, mmap=True).close()
    except (ValueError, TypeError):
        raise Refusal("the file is shorter than its header says; fetch it again") from None


def _find_clock(request: Request, data: xarray.Dataset) -> xarray.DataArray:
    vectors = {str(name): data[name] for name in [*data.sizes, *data.variables] if data[name].ndim == 1}
    dated = [name for name, v in vectors.items() if v.dtype.kind == "M" or " since " in v.encoding.get("units", "")]
    named = [name for name in vectors if name.lower() in ("time", "t")]
    for found in [[request.time]] if request.time else [[n for n in dated if n in data.sizes], dated, named]:
        if len(found) == 1 and found[0] in vectors:
            return vectors[found[0]]
    raise Refusal(
        f"name its times with --time; the dimensions are {describe({str(d): n for d, n in data.sizes.items()})}"
    )


def _times(request: Request, clock: xarray.DataArray) -> tuple[str, Any]:
    name, values = str(clock.name), clock.values
    if values.dtype.kind == "O" and hasattr(values[0], "calendar"):
        calendar = values[0].calendar
        try:
            values = np.array([date.isoformat() for date in values], "datetime64[us]")
        except ValueError:
            raise Refusal(f"its calendar {calendar} has days that ours lacks; use xarray's convert_calendar") from None
        request.notes.append(f"its calendar is {calendar}, and the dates are stored as they are written")
    if values.dtype.kind == "M":  # CF's times are in UTC. Those stored as floats may be nanoseconds off.
        micros = (values + np.timedelta64(500, "ns") if values.dtype == "datetime64[ns]" else values).astype("M8[us]")
        return name, pa.array(micros, pa.timestamp("us", "UTC"))
    unit = clock.attrs.get("units")
    return f"{name} ({unit})" if unit else name, pa.array(values)


def _keys(data: xarray.Dataset, places: dict[str, int]) -> dict[str, Any]:
    """Return what tells the series apart and what describes them, with a value for each series."""
    keys = {}
    for name in dict.fromkeys([*places, *data.coords, *data.data_vars]):
        array = data[name]
        describes = set(array.dims) <= set(places) and (array.ndim > 0 or (name in data.coords and not places))
        if name in places or (describes and array.dtype.kind in "iufSUO" and not array.isnull().any()):
            values = array.variable.set_dims(places).transpose(*places).values.ravel()
            keys[str(name)] = _arrow(values.astype(str).astype(float) if values.dtype == np.float32 else values)
    return keys


def _arrow(values: np.ndarray[Any, Any]) -> Any:
    if values.dtype.kind == "S" or (values.dtype.kind == "O" and isinstance(values[0], bytes)):
        values = np.char.decode(values.astype("S"), errors="backslashreplace")
    return pa.array(values.astype(values.dtype.newbyteorder("="), copy=False), from_pandas=True)


def _write(
    request: Request,
    channels: dict[str, xarray.Variable],
    time: str,
    rows: dict[str, Any],
    places: dict[str, int],
    keys: dict[str, Any],
) -> None:
    series, length = math.prod(places.values()), len(next(iter(rows.values())))
    if not series * length:
        raise Refusal("its variables are empty")
    step = max(1, PIECE_BYTES // (8 * series * (len(channels) + len(keys) + 1)))
    units = {name: {"unit": str(v.attrs["units"])} for name, v in channels.items() if "units" in v.attrs}
    writer = None
    for start in range(0, length, step):
        steps = np.arange(start, min(length, start + step))
        shape = places | {time: len(steps)}
        columns = {name: values.take(np.repeat(np.arange(series), len(steps))) for name, values in keys.items()}
        columns |= {name: values.take(np.tile(steps, series)) for name, values in rows.items()}
        for name, variable in channels.items():
            piece = variable.isel({time: slice(start, start + step)}).set_dims(shape).transpose(*shape)
            columns[name] = _arrow(piece.values.ravel())
        schema = pa.schema([pa.field(name, values.type, metadata=units.get(name)) for name, values in columns.items()])
        writer = writer or pa.ipc.new_stream(request.scratch, schema)
        writer.write_table(pa.table(columns, schema))
