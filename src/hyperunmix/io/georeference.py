"""Carries a cube's place on the map over to its result."""

import xarray as xr

from hyperunmix.io.placement import Placement, even_step
from hyperunmix.io.swaths import lookup_table

_SWATH_COORDINATES = ("row", "column", "latitude", "longitude")


def georeference(cube: xr.DataArray) -> xr.Dataset:
    """The coordinates and variables that place maps of `cube`, or of the part of it that slicing has left.

    On a map grid: `spatial_ref`, `row`, `column`, and `x` and `y` unless the grid is rotated. For a swath:
    `row` and `column`, and `lookup_row`, `lookup_column` and `lookup_ref` (see `io.swaths`).
    """
    if placement := placement_of(cube):
        return xr.Dataset(coords=placement.coordinates(cube.sizes["y"], cube.sizes["x"]))
    names = [name for name in ("y", "x", "pixel", *_SWATH_COORDINATES) if name in cube.coords]
    labels = xr.Dataset(coords={name: cube.coords[name].variable.compute() for name in names})
    return labels.assign(lookup_table(cube)) if {"y", "x"} <= set(cube.dims) else labels


def placement_of(image: xr.DataArray | xr.Dataset) -> Placement | None:
    """The map grid of a cube or result; None if it has none, or if unevenly spaced pixels were selected."""
    if not {"spatial_ref", "row", "column"} <= set(image.coords) or not {"y", "x"} <= set(image.dims):
        return None
    rows, columns = image["row"].values, image["column"].values
    row_step, column_step = even_step(rows), even_step(columns)
    if row_step is None or column_step is None or not rows.size or not columns.size:
        return None
    whole = Placement.from_variable(image["spatial_ref"])
    return whole.subgrid(float(rows[0]), float(columns[0]), row_step, column_step)
