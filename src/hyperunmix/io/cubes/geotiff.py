"""GeoTIFF cubes, with their bands described by tags or by an ENVI header."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes.calibration import Calibration, per_band
from hyperunmix.io.cubes.envi import header_bands, header_calibration, header_placement
from hyperunmix.io.cubes.pixels import Key
from hyperunmix.io.cubes.stored import Bands, StoredCube
from hyperunmix.io.envi_header import Header, find_data_file, find_header, read_header
from hyperunmix.io.failures import reading
from hyperunmix.io.gdal import open_raster
from hyperunmix.io.placement import Placement

# The usual size of a read: enough to repay opening the file, which is done each time.
_READ_BYTES = 16 * 2**20


@contextmanager
def opened(path: Path, driver: str = "GTiff") -> Iterator[Any]:
    """A dataset of one's own: threads cannot share GDAL's, and closing one frees its cache."""
    import rasterio

    with reading(path, "a raster"), rasterio.Env(), open_raster(path, driver=driver) as raster:
        yield raster


@dataclass(frozen=True)
class TiffArray:
    path: Path
    driver: str
    shape: tuple[int, int, int]
    dtype: np.dtype
    numbers: tuple[int, ...]  # of the bands that are not alpha
    by_pixel: bool
    has_mask: bool

    def __getitem__(self, key: Key) -> np.ndarray:
        (top, bottom, _), (left, right, _) = (key[axis].indices(self.shape[axis]) for axis in (0, 1))
        window, numbers = ((top, bottom), (left, right)), self.numbers[key[2]]
        size = (bottom - top, right - left)
        # Read into the file's own order, which GDAL copies without shuffling.
        if self.by_pixel:
            block = np.empty((*size, len(numbers)), self.dtype)
        else:
            block = np.empty((len(numbers), *size), self.dtype).transpose(1, 2, 0)
        with opened(self.path, self.driver) as raster:
            raster.read(numbers, window=window, out=block.transpose(2, 0, 1))
            if self.has_mask:
                hidden = raster.read_masks(numbers[0], window=window) == 0
                block = np.ma.MaskedArray(block, np.broadcast_to(hidden[..., None], block.shape))
        return block[:: key[0].step, :: key[1].step]


def open_geotiff(path: Path, driver: str = "GTiff") -> StoredCube:
    with opened(path, driver) as raster:
        cube = _from_tags(raster, path)
    if header_path := find_header(path):
        _add_header(cube, read_header(header_path), path)
    return cube


def _from_tags(raster: Any, path: Path) -> StoredCube:
    from rasterio.enums import ColorInterp, Interleaving, MaskFlags

    numbers = tuple(n for n, use in enumerate(raster.colorinterp, 1) if use != ColorInterp.alpha)
    has_mask = MaskFlags.per_dataset in raster.mask_flag_enums[0]
    if raster.count > 4 or not has_mask:  # GDAL by default labels the fourth of many bands as alpha
        numbers = tuple(raster.indexes)
    shape = (raster.height, raster.width, len(numbers))
    dtype = np.dtype(raster.dtypes[0].replace("complex_int16", "complex64"))
    by_pixel = raster.interleaving == Interleaving.pixel
    pixels = TiffArray(path, raster.driver, shape, dtype, numbers, by_pixel, has_mask)
    _check_complete(raster, path)
    notes = [f"GeoTIFF, {dtype.name}"]
    tags = _tags_as_header(raster, numbers, path)
    fills = () if raster.nodata is None else (raster.nodata,)
    gain, offset = ([values[n - 1] for n in numbers] for values in (raster.scales, raster.offsets))
    calibration = Calibration(fills, per_band(gain, 1.0), per_band(offset, 0.0))
    cube = StoredCube(pixels, calibration, header_bands(tags), notes=notes)
    cube.files = [path, *map(Path, raster.files[1:])]
    _add_calibration(cube, header_calibration(tags, notes))
    if cube.bands.wavelengths is None:
        cube.bands = _imagery_bands(raster, numbers, cube.bands)
    if raster.crs or not raster.transform.is_identity:
        cube.placement = Placement(raster.transform.to_gdal(), raster.crs.to_wkt() if raster.crs else None)
    block_rows = raster.block_shapes[0][0]
    cube.chunk_rows = block_rows * max(_READ_BYTES // (block_rows * shape[1] * shape[2] * 4), 1)
    return cube


def _check_complete(raster: Any, path: Path) -> None:
    """Refuse a truncated file now, with its sizes, rather than at its last block."""
    if raster.driver != "GTiff":
        return
    rows, columns = raster.block_shapes[-1]
    last = f"{(raster.width - 1) // columns}_{(raster.height - 1) // rows}"
    place = (raster.get_tag_item(f"BLOCK_{item}_{last}", "TIFF", raster.count) for item in ("OFFSET", "SIZE"))
    end, size = sum(int(number or 0) for number in place), path.stat().st_size
    if end > size:
        raise UnmixError(f"{path} has {size} bytes, but its pixels run to byte {end}; copy the file again")


def _tags_as_header(raster: Any, numbers: tuple[int, ...], path: Path) -> Header:
    """ENVI's keys, which GDAL and EnMAP-Box keep as tags of the dataset or of each band."""

    def spelt_as_envi(band: int) -> dict[str, str]:
        tags = raster.tags(band) | raster.tags(band, ns="ENVI")
        return {key.lower().replace("_", " "): value.strip("{} ") for key, value in tags.items()}

    header = Header(path)
    header |= {key: value for key, value in spelt_as_envi(0).items() if value}
    bands = [spelt_as_envi(number) for number in numbers]
    for key in ("wavelength", "fwhm", "bbl"):
        if all(key in tags for tags in bands):
            header[key] = ",".join(tags[key] for tags in bands)
    for key in ("wavelength unit", "wavelength units"):
        if unit := bands[0].get(key, header.get(key)):
            header["wavelength units"] = unit
    names = raster.descriptions
    header["band names"] = ",".join(
        (names[n - 1] or "").replace(", ", " ").replace(",", ".") for n in numbers
    )
    header |= {"lines": str(raster.height), "samples": str(raster.width), "bands": str(len(numbers))}
    return header


def _imagery_bands(raster: Any, numbers: tuple[int, ...], bands: Bands) -> Bands:
    """GDAL's IMAGERY tags, which are the last resort because it rounds them to whole nanometres."""
    imagery = [raster.tags(number, ns="IMAGERY") for number in numbers]
    centres, widths = (
        np.array([float(tags[key]) for tags in imagery]) if all(key in tags for tags in imagery) else None
        for key in ("CENTRAL_WAVELENGTH_UM", "FWHM_UM")
    )
    return replace(bands, wavelengths=centres, fwhm=widths, unit="um")


def _add_header(cube: StoredCube, header: Header, path: Path) -> None:
    """Fill in what the tags lack."""
    own = header.describes_tiff or find_data_file(header).samefile(path)
    if own and header.shape != cube.pixels.shape:
        raise UnmixError(
            f"{path} has lines, samples and bands of {cube.pixels.shape}, but {header.path.name} says "
            f"{header.shape}; correct or remove the header"
        )
    if header.shape != cube.pixels.shape:
        return
    cube.files.append(header.path)
    bands = header_bands(header)
    good = cube.bands.good if bands.good is None else bands.good
    cube.bands = replace(cube.bands if bands.wavelengths is None else bands, good=good)
    # The header of a raw file of the same name says nothing of how this one is scaled or placed.
    if own:
        _add_calibration(cube, header_calibration(header, cube.notes))
        cube.placement = cube.placement or header_placement(header)


def _add_calibration(cube: StoredCube, other: Calibration) -> None:
    """Take the other's fills, and its scale only if there is none yet, so that none is applied twice."""
    fills = tuple(dict.fromkeys(cube.calibration.fills + other.fills))
    cube.calibration = replace(cube.calibration if cube.calibration.rescales else other, fills=fills)
