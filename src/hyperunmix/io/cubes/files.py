"""Recognises a file and hands it to its format's reader."""

from pathlib import Path

import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes import containers, enmap
from hyperunmix.io.cubes.arrays import open_matlab, open_npy, open_npz
from hyperunmix.io.cubes.envi import open_envi
from hyperunmix.io.cubes.geotiff import open_geotiff
from hyperunmix.io.cubes.products import open_container
from hyperunmix.io.cubes.stored import Bands, StoredCube
from hyperunmix.io.envi_header import find_data_file, find_header, read_header
from hyperunmix.io.failures import reading

_GDAL_DRIVERS = {
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "GTiff"),
    b"\x89PNG": "PNG",
    b"\0\0\0\x0c": "JP2OpenJPEG",
}
_ZARR_FILES = ("zarr.json", ".zgroup", ".zarray")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".sli")


def open_file(path: Path, variable: str | None = None) -> StoredCube:
    with reading(path, "a cube"):
        path = enmap.find_image(path) or path
        if path.is_dir():
            if not any((path / name).exists() for name in _ZARR_FILES):
                raise UnmixError(
                    f"{path} is a folder, but no Zarr store or EnMAP product; give the cube's file"
                )
            return open_container(containers.read_zarr(path), variable)
        if not path.stat().st_size and not find_header(path):
            raise UnmixError(f"{path} is empty (0 bytes); copy the file again")
        cube = _open_named(path, variable) or _open_single(path, variable)
        enmap.add_metadata(cube)
        return cube


def _start(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def _open_named(path: Path, variable: str | None) -> StoredCube | None:
    """The formats that hold variables by name."""
    start = _start(path)
    if start.startswith(b"PK\x03\x04"):
        return open_npz(path, variable)
    if start.startswith(b"MATLAB") or path.suffix.lower() == ".mat":
        return open_matlab(path, variable)
    if start == b"\x89HDF\r\n\x1a\n" or path.suffix.lower() in (".h5", ".hdf5", ".he5"):
        return open_container(containers.read_hdf5(path), variable)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        return open_container(containers.read_classic_netcdf(path), variable)
    return None


def _open_single(path: Path, variable: str | None) -> StoredCube:
    if variable is not None:
        raise UnmixError(f"{path} has no variables to choose from; leave --variable out")
    header = None
    if path.suffix.lower() == ".hdr":
        header = read_header(path)
        path = find_data_file(header)
    start = _start(path)
    if start.startswith(b"\x93NUMPY"):
        return open_npy(path)
    # Raw pixels can begin with any four bytes, so a signature counts only with a fitting name or no header.
    raw = path.suffix.lower() not in (".tif", ".tiff", ".png", ".jp2", ".csv", ".tsv", ".txt")
    if header is None and raw and (header_path := find_header(path)):
        header = read_header(header_path)
    if start[:4] in _GDAL_DRIVERS and (not raw or header is None or header.describes_tiff):
        return open_geotiff(path, _GDAL_DRIVERS[start[:4]])
    if path.suffix.lower() in _TABLE_SUFFIXES or (
        header and "library" in header.get("file type", "").lower()
    ):
        return _open_table(path)
    if header is not None:
        return open_envi(header, path)
    raise UnmixError(
        f"{path} is not GeoTIFF, NetCDF, HDF5, MATLAB, NumPy or a CSV table, and has no ENVI header "
        f"({path.stem}.hdr) beside it; put the header there, or convert the file"
    )


def _open_table(path: Path) -> StoredCube:
    from hyperunmix.io.libraries import open_spectra

    spectra = open_spectra(path)
    centres, widths = (
        spectra[key].values if key in spectra.coords else None for key in ("wavelength", "fwhm")
    )
    cube = StoredCube(spectra.values, bands=Bands(centres, widths, "nm"))
    cube.coords = {"pixel": xr.Variable("pixel", spectra["endmember"].values)}
    cube.files = [path, *map(Path, spectra.encoding.get("files", ()))]
    cube.notes = [f"a table of {len(spectra)} spectra", *spectra.attrs.get("notes", "").splitlines()]
    return cube
