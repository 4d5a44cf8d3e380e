"""A result's maps as files that GIS programs open in the right place."""

import csv
import math
import re
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.io.gdal import open_raster
from hyperunmix.io.georeference import placement_of
from hyperunmix.io.placement import Placement
from hyperunmix.io.swaths import map_cells
from hyperunmix.io.tables import text_cell
from hyperunmix.result import material_names

FORMATS = ("geotiff", "envi")
_MAPS = ("abundances", "residual", "standard_error", "model")
_NOT_IN_ENVI_LISTS = str.maketrans(",{}=", ";():")


def write_maps(result: xr.Dataset, folder: str | Path, format: str = "geotiff") -> list[Path]:
    """Write each map as float32 with NaN for no data, or a table's fractions as `abundances.csv`."""
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    folder = Path(folder)
    if "pixel" in result["abundances"].dims:
        return [_write_table(result, folder / "abundances.csv")]
    cells, placement = None, placement_of(result)
    shape: tuple[int, ...] = (result.sizes["y"], result.sizes["x"])
    if "lookup_row" in result:
        cells, placement = map_cells(result), Placement.from_variable(result["lookup_ref"])
        shape = cells.shape
    write = _write_geotiff if format == "geotiff" else _write_envi
    paths = []
    for name in (name for name in _MAPS if name in result):
        layers = material_names(result) if "endmember" in result[name].dims else [name]
        planes = _planes(result[name].transpose("y", "x", ...).values, cells)
        paths += write(folder / name, planes, shape, layers, placement)
    return paths


def _planes(image: np.ndarray, cells: np.ndarray | None) -> Iterator[np.ndarray]:
    """Each layer of a (y, x, layer) image, through the lookup table if there is one."""
    layers = np.atleast_3d(image)
    size = layers.shape[0] * layers.shape[1]
    plane = np.full(size + 1, np.nan, np.float32)  # the last entry is what a cell of -1 takes
    for layer in np.moveaxis(layers, -1, 0):
        on_grid = plane[:size].reshape(layer.shape)
        on_grid[...] = layer
        yield on_grid if cells is None else plane.take(cells, mode="wrap")


def _create(file: Any, placement: Placement | None, **profile: Any) -> Any:
    import rasterio

    if placement:
        profile |= {"transform": rasterio.Affine.from_gdal(*placement.transform), "crs": placement.crs}
    return open_raster(file.name, "w", dtype="float32", **profile)


def _write_geotiff(
    stem: Path,
    planes: Iterable[np.ndarray],
    shape: tuple[int, ...],
    names: list[str],
    placement: Placement | None,
) -> list[Path]:
    import rasterio

    path = stem.with_suffix(".tif")
    size = {"height": shape[0], "width": shape[1], "count": len(names)}
    layout = {"interleave": "band", "photometric": "minisblack", "blockysize": min(shape[0], 64)}
    # Built in memory, because GDAL only logs a disk that fills while it closes a file.
    with rasterio.Env(GDAL_PAM_ENABLED=False), rasterio.MemoryFile(ext=".tif") as file:
        with _create(file, placement, driver="GTiff", nodata=np.nan, **size, **layout) as raster:
            raster.descriptions = [_one_line(name) for name in names]
            for number, plane in enumerate(planes, 1):
                raster.write(plane[None], [number])
        path.write_bytes(file.getbuffer())
    return [path]


def _write_envi(
    stem: Path,
    planes: Iterable[np.ndarray],
    shape: tuple[int, ...],
    names: list[str],
    placement: Placement | None,
) -> list[Path]:
    data, header = stem.with_suffix(".img"), stem.with_suffix(".hdr")
    labels = ", ".join(_one_line(name).translate(_NOT_IN_ENVI_LISTS) for name in names)
    lines = [
        *("ENVI", f"description = {{hyperunmix {stem.name}}}", "file type = ENVI Standard"),
        *(f"samples = {shape[1]}", f"lines = {shape[0]}", f"bands = {len(names)}", "header offset = 0"),
        *("data type = 4", "interleave = bsq", "byte order = 0", "data ignore value = NaN"),
        *(_envi_map_lines(placement) if placement else ()),
        f"band names = {{{labels}}}",
    ]
    with data.open("wb") as stream:
        for plane in planes:
            stream.write(plane.astype("<f4", copy=False).data)
    header.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [data, header]


def _envi_map_lines(placement: Placement) -> list[str]:
    """GDAL names the projection. The numbers are set here, because its writer loses some flipped grids."""
    import rasterio

    x0, a, b, y0, d, e = placement.transform
    angle = math.atan2(b, a) if b else 0.0
    cosine, sine = math.cos(angle), math.sin(angle)
    width, height = a * cosine + b * sine, d * sine - e * cosine
    if abs(d * cosine + e * sine) > 1e-9 * abs(height):
        raise UnmixError("an ENVI header cannot describe this cube's sheared map grid; use --format geotiff")
    folder = uuid.uuid4().hex
    with (
        rasterio.Env(GDAL_PAM_ENABLED=False),
        rasterio.MemoryFile(dirname=folder, filename="grid.hdr") as header,
        rasterio.MemoryFile(dirname=folder, filename="grid.img") as image,
    ):
        upright = Placement((1, 2, 0, 3, 0, -4), placement.crs)
        _create(image, upright, driver="ENVI", height=2, width=2, count=1).close()
        text = bytes(header.getbuffer()).decode()
    lines = re.findall(r"(?m)^(?:map info|projection info|coordinate system string) = .*", text)
    items = lines[0].removesuffix("}").split(",")
    items[3:7] = (f" {float(value)!r}" for value in (x0, y0, width, height))
    items += [f" rotation={math.degrees(angle)!r}"] if angle else []
    return [",".join(items) + "}", *lines[1:]]


def _write_table(result: xr.Dataset, path: Path) -> Path:
    names = material_names(result)
    columns = [result["abundances"].transpose("pixel", ...).values]
    for name in ("brightness", "residual", "standard_error", "model"):
        if name in result:
            columns.append(result[name].transpose("pixel", ...).values)
            names += (
                [f"{name} {each}" for each in material_names(result)] if columns[-1].ndim == 2 else [name]
            )
    rows = np.column_stack(columns).tolist()
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["pixel", *map(text_cell, names)])
        for label, row in zip(result["pixel"].values.tolist(), rows, strict=True):
            cells = ["" if math.isnan(value) else f"{value:.8g}" for value in row]
            writer.writerow([text_cell(label) if isinstance(label, str) else label, *cells])
    return path


def _one_line(name: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in name).split())
