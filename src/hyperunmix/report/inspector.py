"""The numbers behind a click on a map, packed to fit the page's size limit. `inspector.js` reads them."""

from base64 import b64encode
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.report.axes import Bands
from hyperunmix.report.maps import PNG_BYTES_PER_CELL, Maps, evenly_spread
from hyperunmix.report.materials import Coverage
from hyperunmix.result import map_dims

# Before base64, which adds a third. The colour picture and the charts take the rest of 5 MB.
MAP_BYTES = 2_100_000
SPECTRA_BYTES = 750_000
MOST_LISTED = 8  # of more materials, a click lists only those in the pixel
TOP_LEVEL = 254  # of a stored spectrum; the level above it is a missing value


def _fit_in_a_byte(coverage: Coverage) -> bool:
    """Whether whole percentages in a signed byte hold the fractions, which unconstrained ones can defeat."""
    peak = max(material.peak for material in coverage.shown)
    trough = min(material.trough for material in coverage.shown)
    return trough >= -1.27 and 0.25 < peak <= 1.27 and not coverage.n_hidden


def affordable_cells(coverage: Coverage) -> int:
    """How many pixels the page can afford to draw and to answer for."""
    n_layers = len(coverage.shown) + bool(coverage.n_hidden)
    stored = n_layers * (1 if _fit_in_a_byte(coverage) else 4) + 4
    return int(MAP_BYTES / (stored + PNG_BYTES_PER_CELL * (len(coverage.shown) + 2)))


def _packed(values: np.ndarray, dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()


def inspector_data(result: xr.Dataset, maps: Maps, bands: Bands) -> dict[str, Any]:
    fractions = maps.fractions[..., [material.index for material in maps.coverage.shown]]
    if maps.coverage.n_hidden:
        fractions = np.dstack([fractions, maps.fractions.sum(axis=-1) - fractions.sum(axis=-1)])
    percentages = np.where(maps.masked[..., None], 0, 100 * fractions)
    in_bytes = _fit_in_a_byte(maps.coverage)
    return {
        "isTable": maps.is_table,
        "shape": maps.shape,
        "cells": maps.masked.shape,
        "steps": maps.steps,
        "listAll": result.sizes["endmember"] <= MOST_LISTED,
        "inBytes": in_bytes,
        "percentages": _packed(np.rint(percentages), "i1") if in_bytes else _packed(percentages, "<f4"),
        "residual": _packed(np.where(maps.masked, np.nan, maps.residual), "<f4"),
        "start": _central_cell(maps),
        "spectra": _spectra(result, bands) if "observed" in result else None,
    }


def _central_cell(maps: Maps) -> int:
    """A cell with data near the middle, for the page to open on."""
    rows, columns = (np.arange(side) - side // 2 for side in maps.masked.shape)
    return int(np.where(maps.masked, np.inf, rows[:, None] ** 2 + columns**2).argmin())


def _spectra(result: xr.Dataset, bands: Bands) -> dict[str, Any] | None:
    """Observed and modelled spectra of the stored pixels, each pair in 8 bits over its own range."""
    coarse = result["observed"]
    places = {dim: coarse[f"coarse_{dim}"].values.astype(int) for dim in map_dims(result)}
    sampled = result[["abundances", "brightness"]].isel(places)
    weights = (sampled["abundances"] * sampled["brightness"]).values.reshape(-1, result.sizes["endmember"])
    observed = coarse.values.reshape(len(weights), -1)
    kept = np.flatnonzero(np.isfinite(weights).all(axis=1) & np.isfinite(observed).any(axis=1))
    if not len(kept):
        return None
    affordable = max(1, SPECTRA_BYTES // (2 * len(bands.order) + 24))
    kept = evenly_spread(kept, affordable)

    endmembers = result["endmembers"].values
    pairs = bands.arrange(np.stack([observed[kept], weights[kept] @ endmembers], axis=1))
    # Bands left out of the fit often hold fill values, which would flatten the rest of the chart.
    pairs = np.where(np.isfinite(pairs).all(axis=1, keepdims=True), pairs, np.nan)
    low = np.nanmin(pairs, axis=(1, 2), keepdims=True, initial=0)
    high = np.nanmax(pairs, axis=(1, 2), keepdims=True, initial=0)
    high = np.where(high > low, high, low + 1)
    levels = np.nan_to_num(np.rint((pairs - low) / (high - low) * TOP_LEVEL), nan=TOP_LEVEL + 1)
    grids = np.meshgrid(*[[0]] * (2 - len(places)), *places.values(), indexing="ij")
    return {
        "places": _packed(np.column_stack([grid.ravel()[kept] for grid in grids]), "<i4"),
        "ranges": _packed(np.hstack([low, high]), "<f4"),
        "levels": _packed(levels, "u1"),
        "topLevel": TOP_LEVEL,
        "x": _packed(bands.axis.place(bands.positions), "<f4"),
    }
