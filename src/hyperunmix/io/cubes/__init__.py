"""Opens a cube from a file or an array. `docs/formats.md` lists the formats."""

import operator
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes import in_memory
from hyperunmix.io.cubes.files import open_file
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.georeference import placement_of

Window = tuple[tuple[int | None, int | None], tuple[int | None, int | None]]


def open_cube(
    source: Any,
    *,
    variable: str | None = None,
    wavelengths: Any = None,
    wavelength_unit: str | None = None,
    window: Window | None = None,
    mask: Any = None,
    mask_flags: str | Sequence[str] | None = None,
) -> xr.DataArray:
    """Open a cube as physical values (y, x, band), or (pixel, band) for a table, with NaN for no data.

    Pixels are read only when they are used, wherever the format allows. Where known, the coordinates
    `wavelength` and `fwhm` (nm) and `good_band` describe the bands. `attrs["notes"]` says what was found
    or assumed, and `encoding["files"]` lists the files involved.

    Args:
        source: a path, a NumPy or Dask array, or a DataArray with its dimensions in any order.
        variable: the cube's name, in a file that holds several.
        wavelengths: band centres, or a file of them, in place of the cube's own.
        wavelength_unit: their unit, in place of the stated or inferred one.
        window: `((first row, end row), (first column, end column))`, counted from 0, ends excluded.
        mask: an array or raster that is non-zero at the pixels to leave out, or an EMIT mask file.
        mask_flags: the labels of the EMIT mask's flags to use.
    """
    options = (variable, wavelengths, wavelength_unit, window, mask, mask_flags)
    unchanged = isinstance(source, xr.DataArray) and all(option is None for option in options)
    if unchanged and in_memory.is_opened(source):
        return source
    stored = _stored(source, variable)
    if wavelengths is not None:
        from hyperunmix.io.cubes.wavelengths import replace_wavelengths

        replace_wavelengths(stored, wavelengths)
    if wavelength_unit is not None:
        stored.bands.unit = wavelength_unit
    box = None if window is None else _box(window, stored)
    left_out = None
    if mask is not None or mask_flags is not None:
        from hyperunmix.io.cubes.masks import pixels_left_out

        left_out = pixels_left_out(stored, mask, mask_flags, box)
    cube = stored.to_data_array(left_out)
    if isinstance(source, str | os.PathLike):
        cube.attrs["source"] = os.fspath(source)
    elif isinstance(source, xr.DataArray) and stored.files:
        cube.attrs["source"] = str(source.attrs.get("source", stored.files[0]))
    return cube if box is None else _cropped(cube, box)


def _stored(source: Any, variable: str | None) -> StoredCube:
    if isinstance(source, str | os.PathLike):
        return open_file(Path(source).expanduser().absolute(), variable)
    if isinstance(source, xr.Dataset):
        return in_memory.open_dataset(source, variable)
    if isinstance(source, xr.DataArray):
        return in_memory.open_data_array(source)
    return in_memory.open_array(source)


def _box(window: Window, stored: StoredCube) -> tuple[slice, slice]:
    if len(stored.pixels.shape) != 3:
        raise UnmixError(f"{stored.name} has no rows and columns to take a window from; leave the window out")
    rows, columns, _ = stored.pixels.shape
    try:
        (top, bottom), (left, right) = window
        limits = (
            top or 0,
            rows if bottom is None else bottom,
            left or 0,
            columns if right is None else right,
        )
        top, bottom, left, right = map(operator.index, limits)
    except (TypeError, ValueError):
        raise UnmixError(
            f"the window {window!r} is not ((row0, row1), (col0, col1)) in whole numbers"
        ) from None
    if not (0 <= top < bottom <= rows and 0 <= left < right <= columns):
        raise UnmixError(
            f"the window of rows {top}:{bottom} and columns {left}:{right} is empty or outside the image of "
            f"{rows} rows and {columns} columns; choose one inside it"
        )
    stored.notes.append(f"a window of rows {top}:{bottom} and columns {left}:{right} is used")
    return slice(top, bottom), slice(left, right)


def _cropped(cube: xr.DataArray, box: tuple[slice, slice]) -> xr.DataArray:
    cube = cube[box]
    if placement := placement_of(cube):
        cube = cube.assign_coords(placement.coordinates(*cube.shape[:2]))
    return cube
