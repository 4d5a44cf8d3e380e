"""Spectra from wherever users keep them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

import xarray as xr
from numpy.typing import ArrayLike

from hyperunmix.errors import UnmixError
from hyperunmix.io.failures import cause
from hyperunmix.io.libraries import in_memory, matrices, sli
from hyperunmix.io.libraries.folder import read_folder
from hyperunmix.io.libraries.library import Library, labelled
from hyperunmix.io.libraries.text_formats import read_spectra_text, read_wavelengths_text

__all__ = ["open_spectra", "read_band_list"]


def open_spectra(
    source: str | PathLike[str] | xr.Dataset | xr.DataArray | ArrayLike, *, wavelength_unit: str | None = None
) -> xr.DataArray:
    """Spectra as a float64 DataArray (endmember, band), with NaN for deleted values.

    `source` is an ENVI library (.sli or its .hdr), an ENVI plot, USGS or ECOSTRESS text file, a CSV or TSV
    table, a MATLAB or NumPy file ("FILE:VARIABLE" picks a matrix), a folder of those, a result (in memory or
    saved), a DataArray, or an array (endmember, band). `wavelength_unit` overrides the file's.

    The coordinate `endmember` holds unique names; `wavelength` and `fwhm` (nm) and `material_class` are there
    where known. The attribute `notes` says what was assumed or left out.
    """
    if not isinstance(source, str | PathLike):
        spectra = labelled(in_memory.read_object(source), wavelength_unit)
        return spectra.assign_attrs(
            source=source.attrs.get("source", "") if isinstance(source, xr.DataArray) else ""
        )
    path, variable = Path(source).expanduser(), None
    file, _, name = str(path).rpartition(":")
    if file.lower().endswith(matrices.SUFFIXES) and not path.exists():
        path, variable = Path(file), name
    with _naming(path):
        library = _read(path, variable, wavelength_unit)
        if len(library.values) == 1 and not any(library.names or []):
            library.names = [path.stem]
        is_folder = path.is_dir()  # its files have been converted already
        return labelled(library, None if is_folder else wavelength_unit).assign_attrs(source=str(path))


def read_band_list(path: Path) -> Library:
    """Band centres as a file states them: a list, a table, or a MATLAB or NumPy file."""
    with _naming(path):
        if path.suffix.lower() in matrices.SUFFIXES:
            library = matrices.read_matrix_wavelengths(path)
        else:
            library = read_wavelengths_text(path)
        if library.centres is None:
            raise UnmixError("no complete list of wavelengths was found; give one a line for each band")
    return library


def _read(path: Path, variable: str | None, wavelength_unit: str | None) -> Library:
    suffix = path.suffix.lower()
    if (path / "result.nc").is_file():
        return in_memory.read_saved(path / "result.nc")
    if path.is_dir():
        return read_folder(path, partial(open_spectra, wavelength_unit=wavelength_unit))
    if suffix == ".nc":
        return in_memory.read_saved(path)
    if suffix in matrices.SUFFIXES:
        return matrices.read_matrix(path, variable)
    if suffix in sli.SUFFIXES or sli.has_header(path):
        return sli.read_sli(path)
    return read_spectra_text(path)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        if not path.exists():
            raise UnmixError("there is no such file or folder; check the path")
        yield
    except OSError as error:
        raise UnmixError(f"cannot read {path}: {cause(error)}; check its permissions") from None
    except UnmixError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from None
