"""Planet's Tanager products, in HDF-EOS5. The bands are described by attributes of the cube."""

import re

from hyperunmix.io.cubes.containers import Container
from hyperunmix.io.cubes.fields import text
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.placement import Placement, crs_text

DIMS = ("band", "y", "x")


def is_tanager(name: str) -> bool:
    return re.fullmatch(r"HDFEOS/(GRIDS|SWATHS)/HYP/Data Fields/(surface_refl|toa_rad)\w+", name) is not None


def add_grid(cube: StoredCube, container: Container, name: str) -> None:
    """Place an orthorectified product by the outer corners in its structural metadata."""
    structure = "".join(text(container.fields[key].read()) for key in container.ending("StructMetadata.0"))
    corners = [
        re.search(rf"{key}\s*=\s*\(([^,()]+),([^,()]+)\)", structure)
        for key in ("UpperLeftPointMtrs", "LowerRightMtrs")
    ]
    if not all(corners):
        cube.notes.append("the file gives no corners, so the maps are not georeferenced")
        return
    left, top, right, bottom = (float(number) for corner in corners if corner for number in corner.groups())
    rows, columns, _ = cube.pixels.shape
    code = container.inherited(name).get("epsg_code")
    if code is None and (zone := re.search(r"ZoneCode\s*=\s*(-?\d+)", structure)):
        code = (32600 if int(zone[1]) > 0 else 32700) + abs(int(zone[1]))
    crs = None if code is None else crs_text(int(text(code).upper().removeprefix("EPSG:")))
    cube.placement = Placement((left, (right - left) / columns, 0, top, 0, (bottom - top) / rows), crs)
