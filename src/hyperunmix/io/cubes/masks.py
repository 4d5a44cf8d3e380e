"""The pixels that a mask leaves out: from an array, a raster, or the flags of an EMIT mask file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.io.cubes.containers import Container, read_hdf5
from hyperunmix.io.cubes.fields import text
from hyperunmix.io.cubes.files import open_file
from hyperunmix.io.cubes.names import plain_name
from hyperunmix.io.cubes.stored import StoredCube
from hyperunmix.io.failures import reading
from hyperunmix.io.placement import Placement

DEFAULT_EMIT_FLAGS = ("cloud", "cirrus", "spacecraft", "dilated cloud")
_REPROCESSING_SHIFT = 50  # pixels, by which two versions of a granule may be placed apart


def pixels_left_out(
    cube: StoredCube, mask: Any, flags: str | Sequence[str] | None, box: tuple[slice, slice] | None
) -> np.ndarray:
    """True at the pixels to leave out. The mask may be the size of the whole cube or of its window."""
    shape, placement = cube.pixels.shape[:-1], None
    path = Path(mask).expanduser().absolute() if isinstance(mask, str | os.PathLike) else None
    if path and (container := _emit_mask(path)):
        _check_same_granule(container, cube)
        values = _flagged(container, flags, cube.notes)
        cube.files.append(path)
    elif flags is not None:
        raise UnmixError("mask flags choose among the layers of an EMIT mask; give that file with --mask")
    elif path:
        raster = open_file(path)
        values = np.asarray(raster.pixels[(slice(None),) * len(raster.pixels.shape)])
        placement = raster.placement
        cube.files += raster.files
    else:
        named = isinstance(mask, xr.DataArray) and {"y", "x"} <= set(mask.dims)
        values = np.asarray(mask.transpose("y", "x", ...) if named else mask)
    if values.dtype.kind not in "biuf":
        raise UnmixError(f"the mask holds {values.dtype.name} values; give numbers, non-zero to leave out")
    marked = (values != 0).any(axis=-1) if values.ndim == len(shape) + 1 else values != 0
    left_out = np.zeros(shape, bool)
    part = box if box and marked.shape != shape else (slice(0, None),) * len(shape)
    if marked.shape != left_out[part].shape:
        raise UnmixError(
            f"the mask has shape {marked.shape} and the image {shape}; give a mask on the same grid"
        )
    if placement and cube.placement:
        _check_same_grid(placement, cube.placement.subgrid(part[0].start, part[1].start), marked.shape)
    left_out[part] = marked
    used = left_out[box] if box else left_out
    if used.all():
        raise UnmixError("the mask leaves out every pixel; it should be zero at the pixels to keep")
    cube.notes.append(f"the mask leaves out {used.sum()} of {used.size} pixels")
    return left_out


def _check_same_grid(mask: Placement, image: Placement, shape: tuple[int, ...]) -> None:
    corners = np.array([[1, 0, 0], [1, shape[1], 0], [1, 0, shape[0]]]).T
    ours, theirs = (np.reshape(placement.transform, (2, 3)) for placement in (image, mask))
    if np.abs((ours - theirs) @ corners).max() > 0.75 * np.abs(ours[:, 1:]).max():
        raise UnmixError(
            f"the mask lies on the grid {mask.transform} and the image on {image.transform}; "
            "resample the mask to the image's grid"
        )


def _check_same_granule(mask: Container, cube: StoredCube) -> None:
    """Granules are all of one size, so only their places tell them apart."""
    theirs = np.ravel(mask.inherited("mask").get("geotransform", ()))
    if "lookup_source" in cube.coords and len(theirs) == 6:
        ours = Placement.from_variable(cube.coords["lookup_source"]).transform
        if np.abs(theirs - ours).max() > _REPROCESSING_SHIFT * abs(ours[1]):
            raise UnmixError(f"the mask {mask.path} is another granule's; give each cube its own mask")


def _emit_mask(path: Path) -> Container | None:
    import h5py

    with reading(path, "a mask"):
        container = read_hdf5(path) if h5py.is_hdf5(path) else None
    return container if container and "mask" in container.fields and container.ending("mask_bands") else None


def _flagged(container: Container, flags: str | Sequence[str] | None, notes: list[str]) -> np.ndarray:
    """Layers are chosen by label, because their order differs between versions of the product."""
    labels = [text(label) for label in container.fields[container.ending("mask_bands")[0]].read()]
    layers = {_short(label): index for index, label in enumerate(labels) if "flag" in label.lower()}
    if flags is None:
        flags = [flag for flag in DEFAULT_EMIT_FLAGS if _short(flag) in layers]
    chosen = flags.split(",") if isinstance(flags, str) else list(flags)
    for flag in chosen or [""]:
        if _short(flag) not in layers:
            choices = (labels[index].lower().replace("flag", "").strip() for index in layers.values())
            raise unknown_name("mask flag", flag, choices)
    indexes = [layers[_short(flag)] for flag in chosen]
    notes.append(f"EMIT mask flags: {', '.join(labels[index] for index in indexes)}")
    return container.fields["mask"].read()[..., indexes] > 0


def _short(label: str) -> str:
    return plain_name(str(label)).replace("flag", "")
