"""Band centres that the user supplies in place of a cube's own."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes.envi import header_bands
from hyperunmix.io.cubes.names import WAVELENGTH_NAMES, plain_name
from hyperunmix.io.cubes.stored import Bands, StoredCube
from hyperunmix.io.envi_header import read_header
from hyperunmix.io.failures import reading
from hyperunmix.io.matlab import read_variables
from hyperunmix.spectra.units import unit_in


def replace_wavelengths(cube: StoredCube, source: Any) -> None:
    count = cube.pixels.shape[-1]
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser().absolute()
        with reading(path, "a list of wavelengths"):
            given = _from_file(path, count)
        cube.files.append(path)
        cube.notes.append(f"wavelengths are from {path.name}")
    else:
        try:
            given = Bands(
                np.asarray(source, np.float64).ravel(), unit=getattr(source, "attrs", {}).get("units")
            )
        except (TypeError, ValueError):
            raise UnmixError("wavelengths must be a number for each band, or a file of them") from None
    if given.wavelengths is None:
        raise UnmixError(f"{source} lists no wavelengths; give a file with one for each band")
    numbers = cube.bands.numbers
    if numbers is not None and len(given.wavelengths) > count and numbers.max() <= len(given.wavelengths):
        kept = numbers.astype(int) - 1  # the list is the sensor's, and the cube names the bands that it kept
        given = Bands(given.wavelengths[kept], None if given.fwhm is None else given.fwhm[kept], given.unit)
    cube.bands = replace(cube.bands, wavelengths=given.wavelengths, fwhm=given.fwhm, unit=given.unit)


def _from_file(path: Path, count: int) -> Bands:
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        return header_bands(read_header(path))
    if suffix == ".npy":
        return _from_columns(np.load(path, allow_pickle=False), path, count)
    if suffix != ".mat":
        return _from_text(path, count)
    arrays = {name: values for name, values in read_variables(path).items() if values.dtype.kind in "iuf"}
    lists = [values for name, values in arrays.items() if plain_name(name) in WAVELENGTH_NAMES]
    lists = lists or [values for values in arrays.values() if values.size > 1]
    return _from_columns(lists[0], path, count) if len(lists) == 1 else Bands()


def _from_text(path: Path, count: int) -> Bands:
    from hyperunmix.io.tables import parse_table, read_text

    try:
        table = parse_table(read_text(path))
    except UnmixError as error:
        raise UnmixError(f"{path}: {error}") from error
    found = table.is_number.sum(axis=1)
    if not found.any():
        return Bands()
    one_row = found.max() >= count > np.count_nonzero(found)
    rows = found == found.max() if one_row else (found > 0) & (found >= table.is_text.sum(axis=1))
    numbers = table.numbers[rows]
    bands = _from_columns(numbers[:, ~np.isnan(numbers).any(axis=0)], path, count)
    headings = " ".join(table.cells[: np.argmax(rows) + one_row][table.is_text[: np.argmax(rows) + one_row]])
    unit = unit_in(headings)
    return replace(bands, unit=unit if unit in ("nm", "um", "cm-1") else None)


def _from_columns(values: np.ndarray, path: Path, count: int) -> Bands:
    """Centres and perhaps widths, with or without a column of band numbers."""
    table = np.atleast_2d(values).astype(np.float64)
    columns = list(table if len(table) == 1 or table.shape[1] == count != len(table) else table.T)
    if len(columns) > 1:
        columns = [c for c in columns if c.min() > 250 or np.any(c % 1) or np.any(np.diff(c) <= 0)] or columns
    if not columns or not len(columns[0]):
        raise UnmixError(f"{path} has no complete column of numbers; give one wavelength on each line")
    if len(columns) > 1 and np.all(columns[1] > 0) and np.all(columns[1] < columns[0] / 2):
        return Bands(columns[0], columns[1])
    return Bands(columns[0])
