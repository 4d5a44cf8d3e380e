"""NEON's airborne reflectance tiles and flight lines."""

import numpy as np

from hyperunmix.io.cubes.containers import Container
from hyperunmix.io.cubes.envi import header_placement
from hyperunmix.io.cubes.fields import text
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.envi_header import Header
from hyperunmix.io.placement import Placement, crs_text

DIMS = ("y", "x", "wavelength")

_USUAL_WINDOWS_NM = ((1340, 1445), (1790, 1955))  # water vapour, for subsets that have lost the attributes


def is_neon(name: str) -> bool:
    return name.endswith("Reflectance/Reflectance_Data")


def add_metadata(cube: StoredCube, container: Container, name: str) -> None:
    attrs, wavelengths = container.inherited(name), cube.bands.wavelengths
    cube.bands.unit = "nm"
    windows = [np.ravel(attrs[key]).astype(float) for key in attrs if key.startswith("Band_Window_")]
    windows = windows or [np.array(window) for window in _USUAL_WINDOWS_NM]
    if wavelengths is not None:
        absorbed = [(window.min() <= wavelengths) & (wavelengths <= window.max()) for window in windows]
        cube.bands.good = ~np.any(absorbed, axis=0)
    group = name.replace("Reflectance_Data", "Metadata/Coordinate_System/")
    stated = {
        key.removeprefix(group): text(field.read()).strip("{} ")
        for key, field in container.fields.items()
        if key.startswith(group)
    }
    header = Header(container.path)
    if "Map_Info" in stated:
        header["map info"] = stated["Map_Info"]
    cube.placement = header_placement(header)
    if cube.placement and "EPSG Code" in stated:
        cube.placement = Placement(cube.placement.transform, crs_text(int(float(stated["EPSG Code"]))))
