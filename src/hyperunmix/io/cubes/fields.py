"""A cube among named arrays with CF-style attributes, as in NetCDF, HDF5, Zarr and xarray."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes import names
from hyperunmix.io.cubes.calibration import Calibration, per_band
from hyperunmix.io.cubes.names import plain_name
from hyperunmix.io.cubes.pixels import Key, Transposed
from hyperunmix.io.cubes.stored import Bands, StoredCube

_FILL_KEYS = ("_FillValue", "missing_value", "nodata", "Data_Ignore_Value", "data_ignore_value")
_COMPANIONS = ("uncertainty", "mask", "flag", "quality", "error")


@dataclass(frozen=True)
class Field:
    """One array of a file. `dims` has an empty string for an axis without a name."""

    array: Any
    dims: tuple[str, ...]
    attrs: Mapping[Any, Any] = field(default_factory=dict)
    chunks: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def is_numeric(self) -> bool:
        return self.array.dtype.kind in "biuf"

    def read(self) -> np.ndarray:
        return np.asarray(self.array[(slice(None),) * len(self.shape)])

    def physical(self) -> np.ndarray:
        return cf_calibration(self.attrs).apply(self.read())


Fields = Mapping[str, Field]


@dataclass(frozen=True)
class _Squeezed:
    """An array without some axes of length one, such as a single time."""

    array: Any
    kept: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape[axis] for axis in self.kept)

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    def __getitem__(self, key: Key) -> np.ndarray:
        parts = dict(zip(self.kept, key, strict=True))
        axes = range(len(self.array.shape))
        block = np.asarray(self.array[tuple(parts.get(axis, slice(0, 1, 1)) for axis in axes)])
        return block.squeeze(tuple(axis for axis in axes if axis not in parts))


def choose_cube(fields: Fields, variable: str | None, path: Path) -> str:
    """The name of the cube. Masks, uncertainties and thin stacks of other layers do not compete with it."""
    arrays = {name: item for name, item in fields.items() if item.is_numeric and len(item.shape) >= 2}
    found = [name for name, item in arrays.items() if len(_squeezed(item).shape) == 3]
    found = found or [
        name for name, item in arrays.items() if _named_axis(item, names.BAND_NAMES) is not None
    ]
    found = [name for name in found if not any(word in plain_name(name) for word in _COMPANIONS)] or found
    sizes = {name: int(np.prod(arrays[name].shape)) for name in found}
    found = [name for name in found if 4 * sizes[name] > max(sizes.values())]
    return names.choose_variable(found, arrays, variable, path)


def describe(cube: Field, fields: Fields, label: str) -> tuple[StoredCube, tuple[str, ...]]:
    """The cube with its axes in order, its bands and its calibration; and the file's names for those axes."""
    cube = _squeezed(cube)
    if len(cube.shape) not in (2, 3):
        raise UnmixError(f"{label} has shape {cube.shape}; select one image with bands from it")
    notes: list[str] = []
    axes = _axes(cube, fields, notes)
    pixels = cube.array.transpose(axes) if hasattr(cube.array, "dask") else Transposed(cube.array, axes)
    stored = StoredCube(pixels, cf_calibration(cube.attrs), _bands(cube, fields, axes[-1]), notes=notes)
    stored.chunk_rows = cube.chunks[axes[0]] if cube.chunks else None
    return stored, tuple(cube.dims[axis] for axis in axes)


def cf_calibration(attrs: Mapping[Any, Any]) -> Calibration:
    """CF's `scale_factor` multiplies; NEON's `Scale_Factor` and ENVI's reflectance scale factor divide."""
    stated = [attrs[key] for key in _FILL_KEYS if attrs.get(key) is not None]
    fills = tuple(dict.fromkeys(float(fill) for value in stated for fill in np.ravel(value)))
    gain = per_band(attrs.get("scales", attrs.get("scale_factor")), 1.0)
    offset = per_band(attrs.get("offsets", attrs.get("add_offset")), 0.0)
    calibration = Calibration(fills, gain, offset)
    divisor = attrs.get("Scale_Factor", attrs.get("reflectance_scale_factor"))
    if divisor is None or calibration.rescales:
        return calibration
    return Calibration(fills, divisor=float(np.ravel(divisor)[0]))


def find(fields: Fields, wanted: Iterable[str], shape: tuple[int, ...]) -> Field | None:
    """The first numeric field of that shape with one of the wanted names."""
    fitting = [(plain_name(name), item) for name, item in fields.items() if item.shape == shape]
    return next((item for key in wanted for name, item in fitting if name == key and item.is_numeric), None)


def text(value: Any) -> str:
    """An attribute or a dataset that holds one string, in any of the ways that HDF5 stores them."""
    items = np.ravel(value)
    item = items[0] if items.size else ""
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


def from_variable(variable: xr.Variable) -> Field:
    dims = tuple(map(str, variable.dims))
    if variable.chunks is not None:
        return Field(variable.data, dims, variable.attrs)
    preferred = variable.encoding.get("preferred_chunks", {})
    chunks = tuple(int(np.max(preferred.get(dim, 1))) for dim in dims) if preferred else None
    return Field(variable, dims, variable.attrs, chunks)


def _squeezed(cube: Field) -> Field:
    known = names.BAND_NAMES + names.ROW_NAMES + names.COLUMN_NAMES
    single = [axis for axis, size in enumerate(cube.shape) if size == 1]
    single.sort(key=lambda axis: plain_name(cube.dims[axis]) in known)
    dropped = single[: max(len(cube.shape) - 3, 0)]
    if not dropped:
        return cube
    kept = tuple(axis for axis in range(len(cube.shape)) if axis not in dropped)
    array = cube.array.squeeze(tuple(dropped)) if hasattr(cube.array, "dask") else _Squeezed(cube.array, kept)
    chunks = tuple(cube.chunks[axis] for axis in kept) if cube.chunks else None
    return Field(array, tuple(cube.dims[axis] for axis in kept), cube.attrs, chunks)


def _named_axis(cube: Field, wanted: Iterable[str]) -> int | None:
    dims = [plain_name(dim) for dim in cube.dims]
    return next((dims.index(name) for name in wanted if name in dims), None)


def _axes(cube: Field, fields: Fields, notes: list[str]) -> tuple[int, ...]:
    """Where the rows, the columns and the bands are: by name, else by the wavelengths, else bands last."""
    row, column = _named_axis(cube, names.ROW_NAMES), _named_axis(cube, names.COLUMN_NAMES)
    band = _named_axis(cube, names.BAND_NAMES)
    if band is None:
        last = len(cube.shape) - 1
        free = [axis for axis in dict.fromkeys((last, 0, 1)) if axis not in (row, column)]
        if not free:
            raise UnmixError(f"the dimensions {cube.dims} include no bands; give a cube, not a single image")
        listed = {axis: _band_list(cube, fields, names.WAVELENGTH_NAMES, axis) for axis in free}
        fitting = [axis for axis, item in listed.items() if item and item.shape == (cube.shape[axis],)]
        band = (fitting or free)[0]
        if len(fitting or free) > 1:
            notes.append(f"axis {band} of the shape {cube.shape} is taken as the bands")
    spatial = [axis for axis in range(len(cube.shape)) if axis != band]
    if spatial[0] == column or spatial[-1] == row:
        spatial.reverse()
    return (*spatial, band)


def _band_list(cube: Field, fields: Fields, wanted: tuple[str, ...], axis: int) -> Field | None:
    """A value for each band, from a field or else from an attribute of the cube."""
    dim = cube.dims[axis]
    on_axis = {name: item for name, item in fields.items() if item.dims == (dim,)}
    unnamed = {name: item for name, item in fields.items() if not dim or not set(item.dims) & set(cube.dims)}
    shape = (cube.shape[axis],)
    if found := find(on_axis, wanted, shape) or find(unnamed, wanted, shape):
        return found
    if found := find(unnamed, wanted, (1, *shape)) or find(unnamed, wanted, (*shape, 1)):
        return Field(found.read().ravel(), (dim,), found.attrs)
    attrs = {plain_name(key): value for key, value in cube.attrs.items()}
    for value in (attrs[key] for key in wanted if key in attrs):
        items = value.strip("{}[] ").replace(",", " ").split() if isinstance(value, str) else value
        try:
            values = np.ravel(items).astype(np.float64)
        except ValueError:  # a description rather than a list
            continue
        if values.shape == shape:
            return Field(values, (dim,))
    return None


def _bands(cube: Field, fields: Fields, axis: int) -> Bands:
    centres, fwhm, good, numbers = (
        _band_list(cube, fields, wanted, axis)
        for wanted in (names.WAVELENGTH_NAMES, names.FWHM_NAMES, names.GOOD_BAND_NAMES, ("bandnumber",))
    )
    if centres is None and (labels := _band_list(cube, fields, names.BAND_NAMES, axis)):
        # A band coordinate holds wavelengths if it has a unit, or if it does more than count.
        values = labels.read()
        counts = np.array_equal(values, np.round(values)) and values.min() < 300
        centres = labels if "units" in labels.attrs or not counts else None
    attrs = {plain_name(key): value for key, value in cube.attrs.items()}
    unit = attrs.get("wavelengthunits", attrs.get("wavelengthsunits"))
    if centres:
        unit = next((centres.attrs[key] for key in ("units", "Units", "unit") if key in centres.attrs), unit)
    return Bands(
        centres.physical() if centres else None,
        fwhm.physical() if fwhm else None,
        None if unit is None else text(unit),
        good.read() if good else None,
        numbers.read() if numbers else None,
    )
