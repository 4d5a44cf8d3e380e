"""The maps of a whole cube as a Dataset: computed now, or lazily for a Dask-backed cube."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.inversion.solver import Solver
from hyperunmix.io.georeference import georeference
from hyperunmix.streaming.block import Mapper
from hyperunmix.streaming.chunks import delayed_blocks
from hyperunmix.streaming.preparation import Source

_PUREST = 10


def _lazy_layers(cube: xr.DataArray, mapper: Mapper) -> dict[str, Any]:
    import dask.array as da

    blocks = delayed_blocks(cube, mapper, mapper.halo)
    return {
        name: da.concatenate(
            [da.from_delayed(task[name], layer.shape(rows), layer.dtype) for rows, task in blocks]
        )
        for name, layer in mapper.layers().items()
    }


def _summary(function: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: type, *inputs: Any) -> Any:
    """`function(*inputs)`, put off if the inputs are lazy."""
    if isinstance(inputs[0], np.ndarray):
        return function(*inputs)
    import dask
    import dask.array as da

    lazy = [
        dask.delayed(np.concatenate)(list(array.to_delayed(optimize_graph=False).ravel())) for array in inputs
    ]
    return da.from_delayed(dask.delayed(function)(*lazy), shape, dtype)


def _stretch(colours: np.ndarray) -> np.ndarray:
    """Each channel's 1st to 99th percentile as 0 to 255, with a mild gamma."""
    channels = np.ascontiguousarray(np.moveaxis(colours, -1, 0))
    for channel in channels:
        some = channel.ravel()[:: 1 + channel.size // 20000]
        low, high = np.quantile(some[np.isfinite(some)], (0.01, 0.99)) if np.isfinite(some).any() else (0, 1)
        low = min(low, high / 2) if high > 0 else low  # a uniform scene keeps its hue, not its noise
        channel -= low
        channel /= (high - low) or 1
    return np.moveaxis((255 * np.sqrt(np.fmax(np.fmin(channels, 1), 0))).astype(np.uint8), 0, -1).copy()


def _purest(
    abundances: np.ndarray, brightness: np.ndarray, residual: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """Many pixels are exactly pure, so the share is lowered by the misfit relative to the material's signal."""
    count, purest = abundances.shape[-1], []
    with np.errstate(divide="ignore", invalid="ignore"):
        misfit = (residual / brightness).ravel()
    for shares, size in zip(abundances.reshape(-1, count).T, sizes, strict=True):
        shares = np.ascontiguousarray(shares)
        candidates = np.flatnonzero(shares >= 0.9 * np.fmax.reduce(shares))
        if len(candidates) < _PUREST:
            candidates = np.arange(len(shares))
        cost = misfit[candidates] / np.float32(size or 1) - shares[candidates]
        best = np.argpartition(cost, min(_PUREST, len(cost)) - 1)[:_PUREST]
        purest.append(candidates[best[np.argsort(cost[best], kind="stable")]])
    return np.array(purest, np.int64)


def make_maps(
    source: Source,
    solver: Solver,
    found: tuple[np.ndarray, np.ndarray] | None = None,
    with_purest: bool = False,
) -> xr.Dataset:
    """A result's arrays and coordinates, without names or attributes."""
    cube, cleaning, rows = source.cube, source.cleaning, source.rows()
    mapper = Mapper(rows.shape, source.is_image, cleaning, solver, found)
    is_lazy = bool(cube.chunks) and found is None
    layers = _lazy_layers(cube, mapper) if is_lazy else mapper(rows, range(rows.shape[0]), 0)
    colours, observed, band_squares = (layers.pop(name) for name in ("colours", "observed", "band_squares"))

    def on_all_bands(values: np.ndarray) -> np.ndarray:
        spectra = np.full((*values.shape[:-1], rows.shape[2]), np.nan)
        spectra[..., cleaning.bands] = values * cleaning.scale
        return spectra

    def band_residual(squares: np.ndarray, brightness: np.ndarray) -> np.ndarray:
        return on_all_bands(
            np.sqrt(np.nansum(squares, axis=0, dtype=np.float64) / np.isfinite(brightness).sum())
        )

    step = mapper.layers()["observed"].step
    coarse = [np.arange(0, length, step) for length in rows.shape[:2]]
    dims, coarse_dims = (
        (("y", "x"), ("coarse_y", "coarse_x")) if source.is_image else (("pixel",), ("coarse_pixel",))
    )
    variables: dict[str, Any] = {"endmembers": (("endmember", "band"), on_all_bands(solver.endmembers))}
    for name, values in layers.items():
        variables[name] = (
            (*dims, "endmember")[: len(dims) + values.ndim - 2],
            values if source.is_image else values[:, 0],
        )
    by_band = _summary(band_residual, rows.shape[2:], np.float64, band_squares, layers["brightness"])
    variables["band_residual"] = ("band", by_band)
    variables["observed"] = ((*coarse_dims, "band"), observed if source.is_image else observed[:, 0])
    if source.is_image:
        variables["preview"] = (
            ("preview_y", "preview_x", "rgb"),
            _summary(_stretch, colours.shape, np.uint8, colours),
        )
    if with_purest:
        sizes = np.sqrt((solver.endmembers**2).mean(axis=1)) * cleaning.scale
        shape = (len(sizes), min(_PUREST, rows.shape[0] * rows.shape[1]))
        maps = (layers[name] for name in ("abundances", "brightness", "residual"))
        variables["purest"] = (
            ("endmember", "rank"),
            _summary(lambda *maps: _purest(*maps, sizes), shape, np.int64, *maps),
        )
    placement = georeference(cube)
    coords = {
        name: cube[name].variable.compute()
        for name in ("wavelength", "fwhm", "band_number")
        if name in cube.coords
    }
    coords |= dict(zip(coarse_dims, coarse, strict=False)) | dict(placement.coords.variables)
    return xr.Dataset(variables | dict(placement.data_vars.variables), coords)
