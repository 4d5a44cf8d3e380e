"""What every format's reader returns, and how it becomes a DataArray."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.core.indexing import LazilyIndexedArray

from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes.calibration import Calibration, physical_dtype
from hyperunmix.io.cubes.pixels import PhysicalArray, Sliceable
from hyperunmix.io.placement import Placement
from hyperunmix.spectra.units import to_nanometres, widths_to_nanometres

_NO_WAVELENGTH_UNITS = ("", "unknown", "index", "band", "bands", "1", "unitless", "dimensionless")


@dataclass
class Bands:
    """What a file says of its bands. Wavelengths and widths are in `unit`."""

    wavelengths: np.ndarray | None = None
    fwhm: np.ndarray | None = None
    unit: str | None = None
    good: np.ndarray | None = None
    numbers: np.ndarray | None = None  # the sensor's own, where some bands were removed


@dataclass
class StoredCube:
    """Stored values as (y, x, band) or (pixel, band), and what is needed to make sense of them."""

    pixels: Sliceable
    calibration: Calibration = field(default_factory=Calibration)
    bands: Bands = field(default_factory=Bands)
    placement: Placement | None = None
    coords: dict[str, xr.Variable] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    chunk_rows: int | None = None

    @property
    def name(self) -> str:
        return str(self.files[0]) if self.files else "the array"

    def to_data_array(self, left_out: np.ndarray | None = None) -> xr.DataArray:
        self._check()
        shape = self.pixels.shape
        dims = ("y", "x", "band") if len(shape) == 3 else ("pixel", "band")
        band_coords, band_notes = self._band_coordinates()
        coords = self.coords | band_coords
        if self.placement and len(shape) == 3:
            coords |= self.placement.coordinates(*shape[:2])
        notes = dict.fromkeys(self.notes + self.calibration.describe() + band_notes)
        cube = xr.DataArray(xr.Variable(dims, self._values(left_out)), coords)
        cube.attrs = {"notes": "\n".join(notes)}
        cube.encoding = {"files": [str(path) for path in dict.fromkeys(self.files)]}
        if self.chunk_rows:
            cube.encoding["preferred_chunks"] = {dims[0]: min(self.chunk_rows, shape[0])}
        return cube

    def _values(self, left_out: np.ndarray | None) -> Any:
        pixels: Any = self.pixels
        unchanged = self.calibration.leaves_alone(pixels.dtype)
        if hasattr(pixels, "dask"):
            if not unchanged:
                dtype = physical_dtype(pixels.dtype)
                meta = np.empty((0,) * pixels.ndim, dtype)
                pixels = pixels.rechunk({pixels.ndim - 1: -1}).map_blocks(self.calibration.apply, meta=meta)
            return pixels if left_out is None else np.where(left_out[..., None], np.nan, pixels)
        if type(pixels) is np.ndarray and unchanged and left_out is None:
            return pixels
        return LazilyIndexedArray(PhysicalArray(pixels, self.calibration, left_out))

    def _check(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if dtype.kind not in "biuf":
            raise UnmixError(f"{self.name} holds {dtype.name} values; a cube needs real numbers")
        if len(shape) not in (2, 3) or 0 in shape:
            raise UnmixError(
                f"{self.name} has shape {shape}; a cube is (y, x, band) or (pixel, band), not empty"
            )
        calibration = self.calibration
        lists = {
            "wavelengths": self.bands.wavelengths,
            "band widths": self.bands.fwhm,
            "bad-band flags": self.bands.good,
            "gains": calibration.gain,
            "offsets": calibration.offset,
        }
        for label, values in lists.items():
            if isinstance(values, np.ndarray) and values.shape != shape[-1:]:
                raise UnmixError(
                    f"{self.name} has {shape[-1]} bands but {values.size} {label}; give one for each band"
                )
        factors = np.hstack([calibration.gain, calibration.offset, calibration.divisor])
        if not np.isfinite(factors).all() or calibration.divisor == 0 or not np.any(calibration.gain):
            raise UnmixError(f"{self.name} has a scale or offset that is zero or not finite; correct it")

    def _band_coordinates(self) -> tuple[dict[str, xr.Variable], list[str]]:
        bands, coords = self.bands, {}
        if bands.good is not None:
            coords["good_band"] = xr.Variable("band", bands.good != 0)
        if bands.numbers is not None:
            coords["band_number"] = xr.Variable("band", bands.numbers.astype(np.int64))
        if bands.wavelengths is None:
            return coords, []
        if not np.isfinite(bands.wavelengths).all():
            raise UnmixError(
                f"{self.name} has wavelengths that are not finite; give others with --wavelengths"
            )
        unit = None if (bands.unit or "").lower() in _NO_WAVELENGTH_UNITS else bands.unit
        first = np.round(bands.wavelengths[0])
        counting = first + np.arange(len(bands.wavelengths))
        if unit is None and first < 250 and np.array_equal(bands.wavelengths, counting):
            return coords, ["the file's wavelengths only number the bands, and are not used"]
        centres, note = to_nanometres(bands.wavelengths, unit)
        coords["wavelength"] = xr.Variable("band", centres, {"units": "nm"})
        if bands.fwhm is not None and np.any(bands.fwhm > 0):
            widths = widths_to_nanometres(bands.fwhm, bands.wavelengths, unit)
            coords["fwhm"] = xr.Variable("band", widths, {"units": "nm"})
        return coords, [note] if note else []
