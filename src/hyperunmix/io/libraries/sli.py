"""ENVI spectral libraries."""

from pathlib import Path

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.io.envi_header import Header, find_data_file, find_header, read_header
from hyperunmix.io.libraries import headings
from hyperunmix.io.libraries.library import Library
from hyperunmix.io.tables import parse_table, read_text
from hyperunmix.spectra.names import short_names

SUFFIXES = (".sli", ".hdr")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".asc")


def has_header(path: Path) -> bool:
    return path.suffix.lower() not in _TEXT_SUFFIXES and find_header(path) is not None


def read_sli(path: Path) -> Library:
    header = _header(path)
    n_spectra, n_bands, planes = header.shape
    if planes != 1 or not ("library" in header.get("file type", "").lower() or "spectra names" in header):
        raise UnmixError("this is an image, not a spectral library; give it as the cube")
    data = find_data_file(header) if path == header.path else path
    header.check_size(data)
    stored = np.fromfile(data, header.dtype, offset=header.offset).reshape(n_spectra, n_bands)

    library = _bands(header)
    with np.errstate(all="ignore"):
        library.values = stored / np.float64(header.number("reflectance scale factor") or 1)
        if (fill := header.number("data ignore value")) is not None:
            library.values[stored == (header.dtype.type(fill) if header.dtype.kind == "f" else fill)] = np.nan
    if (flags := header.numbers("bbl")) is not None:
        if len(flags) != n_bands:
            raise UnmixError(f"'bbl' has {len(flags)} flags for {n_bands} bands; correct the header")
        library.values[:, flags == 0] = np.nan
    titles = header.texts("spectra names")
    library.names = short_names(titles) or None
    library.classes = header.texts("material class") or _classes_beside(data.with_suffix(".csv"), titles)
    return library


def _header(path: Path) -> Header:
    header = path if path.suffix.lower() == ".hdr" else find_header(path)
    if header is None:
        raise UnmixError(f"its header, {path.stem}.hdr, is not beside it; put the two together")
    return read_header(header)


def _bands(header: Header) -> Library:
    centres, unit = header.numbers("wavelength"), header.get("wavelength units")
    if centres is not None and (headings.counts_up(centres) or (unit or "").lower() == "index"):
        centres = None
    return Library(np.empty(0), centres=centres, widths=header.numbers("fwhm"), unit=unit)


def _classes_beside(path: Path, titles: list[str]) -> list[str] | None:
    """From the table of metadata that EnMAP-Box and Viper Tools keep: a row for each spectrum, in order."""
    if not titles or not path.is_file():
        return None
    text = read_text(path)
    if "name" not in text[:20].lower():
        return None
    cells = parse_table(text).cells
    if len(cells) != len(titles) + 1 or [" ".join(cell.split()) for cell in cells[1:, 0]] != titles:
        return None
    return next((list(column[1:]) for column in cells.T if headings.CLASS.fullmatch(column[0])), None)
