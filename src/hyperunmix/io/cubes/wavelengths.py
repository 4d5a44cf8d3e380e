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
    rows = found == found.max() if one_row else (found > 0) & (found >= np.median(found[found > 0]) - 1)
    start = int(np.argmax(found == found.max() if one_row else found >= np.median(found[found > 0])))
    rows[:start] = False
    unit = unit_in(" ".join(table.cells[: start + one_row][table.is_text[: start + one_row]]))
    numbers = table.numbers[rows]
    bands = _from_columns(numbers[:, np.isnan(numbers).mean(axis=0) < 0.5], path, count)
    return replace(bands, unit=unit if unit in ("nm", "um", "cm-1") else None)


def _from_columns(values: np.ndarray, path: Path, count: int) -> Bands:
    """Centres and perhaps widths, in any order, with or without a column of band numbers."""
    table = np.atleast_2d(values).astype(np.float64)
    columns = list(table if len(table) == 1 or table.shape[1] == count != len(table) else table.T)
    if len(columns) > 1:
        columns = [column for column in columns if not _numbers_the_bands(column)]
    ordered = [column for column in columns if _is_mostly_ordered(column)]
    centres = max(ordered or columns, key=lambda column: np.nanmedian(column), default=None)
    if centres is None:
        return Bands()
    if np.isnan(centres).any():
        raise UnmixError(f"{path} has no wavelength for band {np.isnan(centres).argmax() + 1}; fill it in")
    # Other columns, such as a spectrum's values, are told from widths by their size.
    widest = min(10 * np.ptp(centres) / len(centres), centres.min() / 2)
    widths = [column for column in columns if np.all((column > 0) & (column < widest))]
    return Bands(centres, widths[0] if len(widths) == 1 else None)


def _numbers_the_bands(column: np.ndarray) -> bool:
    present = column[~np.isnan(column)]
    return bool(present[0] < 250 and not np.any(present % 1) and np.all(np.diff(present) > 0))


def _is_mostly_ordered(column: np.ndarray) -> bool:
    """Band centres rise or fall throughout, except where detectors overlap."""
    signs = np.sign(np.diff(column[~np.isnan(column)]))
    return bool(abs(signs.sum()) >= 0.8 * len(signs))
