"""Writing spectra as a CSV table or an ENVI spectral library."""

import csv
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from hyperunmix.io.tables import text_cell

# ENVI lists have no escapes, so the characters that would end an item or a list give way to look-alikes.
_ENVI_SAFE = str.maketrans({",": ";", "{": "(", "}": ")"})


def write_csv(endmembers: xr.DataArray, path: str | PathLike[str]) -> None:
    """One row a band and one column a spectrum. Missing values are empty cells."""
    values = endmembers.transpose("band", "endmember").values
    if "wavelength" in endmembers.coords:
        label, axis = "wavelength_nm", endmembers["wavelength"].values
    else:
        label, axis = "band", np.arange(1, len(values) + 1)
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow([label, *map(text_cell, _names(endmembers))])
        if "material_class" in endmembers.coords:
            table.writerow(["class", *(text_cell(str(name)) for name in endmembers["material_class"].values)])
        for position, row in zip(axis, values, strict=True):
            table.writerow([position, *(value if np.isfinite(value) else "" for value in row)])


def write_sli(endmembers: xr.DataArray, path: str | PathLike[str]) -> None:
    """Write `path` and, beside it, the header with the suffix .hdr. Missing values are NaN."""
    values = endmembers.transpose("endmember", "band").values
    fields: dict[str, object] = {
        "samples": values.shape[1],
        "lines": values.shape[0],
        "bands": 1,
        "header offset": 0,
        "file type": "ENVI Spectral Library",
        "data type": 5,
        "interleave": "bsq",
        "byte order": 0,
        "spectra names": _envi_list(_names(endmembers)),
        "bbl": _envi_list(np.isfinite(values).any(axis=0).astype(int)),
    }
    if "wavelength" in endmembers.coords:
        fields["wavelength units"] = "Nanometers"
        for key in ("wavelength", "fwhm"):
            if key in endmembers.coords:
                fields[key] = _envi_list(endmembers[key].values.astype(np.float64))
    if "material_class" in endmembers.coords:
        fields["material class"] = _envi_list(endmembers["material_class"].values)
    path = Path(path)
    values.astype("<f8").tofile(path)
    lines = ["ENVI", *(f"{key} = {value}" for key, value in fields.items()), ""]
    path.with_suffix(".hdr").write_text("\n".join(lines), encoding="utf-8")


def _names(endmembers: xr.DataArray) -> list[str]:
    return [str(name) for name in endmembers["endmember"].values]


def _envi_list(items: Iterable[object]) -> str:
    words = [" ".join(str(item).translate(_ENVI_SAFE).split()) for item in items]
    # Ten a line, as GDAL limits a line's length. The comma leads, since a leading semicolon is a comment.
    return "{" + "\n, ".join(", ".join(words[i : i + 10]) for i in range(0, len(words), 10)) + "}"
