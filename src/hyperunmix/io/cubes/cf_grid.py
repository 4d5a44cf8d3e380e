"""Where a cube among CF-style fields lies: on a grid mapping, along its axes, or at each pixel's position."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.io.cubes import names
from hyperunmix.io.cubes.fields import Field, Fields, find, text
from hyperunmix.io.cubes.names import plain_name
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.georeference import placement_of
from hyperunmix.io.placement import GeoTransform, Placement, crs_text, even_step, pixel_numbers
from hyperunmix.io.swaths import lookup_reference

_CRS_KEYS = ("crs_wkt", "spatial_ref", "crs", "esri_pe_string", "epsg_code", "epsg")
_MAPPING_NAMES = ("spatialref", "crs", "transversemercator", "projection")
_MAP_AXES = ("northing", "orthoy", *names.LATITUDE_NAMES)
# The rows and columns of a delivered lookup table: EMIT's, then AVIRIS's.
_LOOKUP_TABLES = (
    ("location/glt_y", "location/glt_x"),
    ("geolocation_lookup_table/line", "geolocation_lookup_table/sample"),
)


def locate(cube: StoredCube, dims: tuple[str, ...], fields: Fields, attrs: Mapping[Any, Any]) -> None:
    """Give `cube` its placement or coordinates. `attrs` are its own attributes over those of its file."""
    if len(dims) == 2:
        return
    rows, columns, _ = cube.pixels.shape
    if _restore_own(cube, dims, fields):
        return
    mapping = dict(attrs) | _grid_mapping(fields, attrs)
    crs = next((_crs(mapping[key]) for key in _CRS_KEYS if key in mapping), None)
    stated = _stated_transform(mapping)
    if not crs and stated == (0, 1, 0, 0, 0, 1):  # GDAL's way of saying that there is none
        stated = None
    for row_table, column_table in _LOOKUP_TABLES:
        if stated and row_table in fields and column_table in fields:
            if plain_name(dims[0]) in _MAP_AXES:  # orthorectified already, with the table left in the file
                break
            source = lookup_reference(str(cube.files[0]), row_table, column_table, Placement(stated, crs))
            cube.coords = pixel_numbers(rows, columns) | {"lookup_source": source}
            cube.notes.append("a swath: its maps are placed through the file's lookup table")
            return
    y, x = _axis(fields, dims[0], names.ROW_NAMES, rows), _axis(fields, dims[1], names.COLUMN_NAMES, columns)
    if not crs and y is not None and plain_name(dims[0]) in names.LATITUDE_NAMES:
        crs = crs_text(4326)
        cube.notes.append("latitudes and longitudes are taken as WGS 84")
    transform = _transform_of_centres(fields, dims, y, x, stated) if crs or stated else None
    if transform is None and plain_name(dims[0]) == "downtrack":
        stated = None  # it describes the grid of a lookup table
    if transform := transform or (stated if y is None or x is None else None):
        cube.placement = Placement(transform, crs)
        return
    cube.coords = {dim: xr.Variable(dim, axis) for dim, axis in (("y", y), ("x", x)) if axis is not None}
    latitude = _image(fields, names.LATITUDE_NAMES, dims, (rows, columns))
    longitude = _image(fields, names.LONGITUDE_NAMES, dims, (rows, columns))
    if latitude is not None and longitude is not None:
        cube.coords |= pixel_numbers(rows, columns)
        cube.coords["latitude"] = xr.Variable(("y", "x"), latitude, {"units": "degrees_north"})
        cube.coords["longitude"] = xr.Variable(("y", "x"), longitude, {"units": "degrees_east"})
        cube.notes.append("a swath: its maps are placed by each pixel's latitude and longitude")


def _restore_own(cube: StoredCube, dims: tuple[str, ...], fields: Fields) -> bool:
    """Take over the coordinates of a cube that was opened here before, and since sliced, changed or saved."""
    own = {name: fields[name] for name in ("row", "column", "spatial_ref", "lookup_source") if name in fields}
    if dims[:2] != ("y", "x") or [item.dims for item in own.values()] != [("y",), ("x",), ()]:
        return False
    coords = {
        name: xr.Variable(item.dims, item.read(), {k: text(v) for k, v in item.attrs.items() if k[0] != "_"})
        for name, item in own.items()
    }
    if "spatial_ref" in coords:
        cube.placement = placement_of(xr.Dataset(coords=coords))
    else:
        cube.coords = coords
    return True


def _grid_mapping(fields: Fields, attrs: Mapping[Any, Any]) -> dict[Any, Any]:
    wanted = (plain_name(text(attrs.get("grid_mapping", "spatial_ref"))), *_MAPPING_NAMES)
    found = (item for key in wanted for name, item in fields.items() if plain_name(name) == key)
    return dict(next((item.attrs for item in found), {}))


def _crs(value: Any) -> str:
    stated = value.to_wkt() if hasattr(value, "to_wkt") else text(value).strip()
    if stated.startswith(("PROJC", "GEOGC")):
        return stated
    return crs_text(int(stated) if stated.isdigit() else stated)


def _stated_transform(mapping: Mapping[Any, Any]) -> GeoTransform | None:
    value = mapping.get("GeoTransform", mapping.get("geotransform"))
    if value is None:
        return None
    items = text(value).replace(",", " ").split() if np.size(value) == 1 else np.ravel(value)
    return tuple(float(item) + 0.0 for item in items) if len(items) == 6 else None


def _axis(fields: Fields, dim: str, usual: tuple[str, ...], size: int) -> np.ndarray | None:
    """The coordinate along an axis. NetCDF keeps a dataset of zeros for a dimension that has none."""
    item = find(fields, (plain_name(dim),) if dim else usual, (size,))
    if item is None or "not a netCDF variable" in text(item.attrs.get("NAME", "")):
        return None
    return item.physical() if "scale_factor" in item.attrs else item.read()


def _image(
    fields: Fields, wanted: tuple[str, ...], dims: tuple[str, ...], shape: tuple[int, int]
) -> np.ndarray | None:
    item: Field | None = find(fields, wanted, shape) or find(fields, wanted, shape[::-1])
    if item is None:
        return None
    transposed = item.shape != shape or (dims[0] != dims[1] and item.dims == (dims[1], dims[0]))
    return item.physical().T if transposed else item.physical()


def _transform_of_centres(
    fields: Fields,
    dims: tuple[str, ...],
    y: np.ndarray | None,
    x: np.ndarray | None,
    stated: GeoTransform | None,
) -> GeoTransform | None:
    """The grid that the coordinates describe. Unlike a stated transform, they follow slicing."""
    if stated and Placement(stated).is_rotated:
        centres = [item for name, item in fields.items() if name in ("xc", "yc") and len(item.shape) == 2]
        return _rotated_transform(fields, dims, stated) if len(centres) == 2 else stated
    if y is None or x is None:
        return None
    if stated is None and min(len(x), len(y)) < 2:
        return None
    width, height = even_step(x, stated[1] if stated else 1), even_step(y, stated[5] if stated else 1)
    if width is None or height is None:
        return None
    derived = (float(x[0]) - width / 2, width, 0.0, float(y[0]) - height / 2, 0.0, height)
    if stated is None:
        return derived
    # Where the two agree the stated one is more exact, and some writers list corners in place of centres.
    same_size = np.allclose([stated[1], stated[5]], [width, height], rtol=1e-3, atol=0)
    shift = max(abs((stated[0] - derived[0]) / width), abs((stated[3] - derived[3]) / height))
    return stated if same_size and shift < 0.75 else derived


def _rotated_transform(fields: Fields, dims: tuple[str, ...], stated: GeoTransform) -> GeoTransform:
    """From the position of every pixel, which is how rioxarray gives a rotated grid."""
    transform: list[float] = []
    for name, (_, across, down) in (("xc", stated[:3]), ("yc", stated[3:])):
        centres = fields[name].read() if fields[name].dims == dims[:2] else fields[name].read().T
        rows, columns = centres.shape
        across = (centres[0, -1] - centres[0, 0]) / (columns - 1) if columns > 1 else across
        down = (centres[-1, 0] - centres[0, 0]) / (rows - 1) if rows > 1 else down
        transform += [centres[0, 0] - (across + down) / 2, across, down]
    return tuple(transform)
