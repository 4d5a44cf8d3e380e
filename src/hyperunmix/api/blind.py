"""Endmembers and fractions from the cube alone."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any

import xarray as xr

from hyperunmix.api.record import call_text
from hyperunmix.api.unmixing import Unmixing
from hyperunmix.engine.stopping import Iterate
from hyperunmix.errors import UnmixError
from hyperunmix.methods import Method


def unmix(
    cube: Any,
    n_endmembers: int | None = None,
    method: str | Method | type[Method] = "auto",
    *,
    seed: int = 0,
    max_iter: int | None = None,
    tol: float | None = None,
    init: Any = None,
    callback: Callable[[Iterate], object] | None = None,
    known: Any = None,
    library: Any = None,
    exclude: Sequence[tuple[float, float]] = (),
    scale: float | None = None,
    clean: bool = True,
    **parameters: Any,
) -> xr.Dataset:
    """Find a cube's pure materials and each pixel's share of them.

    Args:
        cube: a path, a DataArray, or an array (y, x, band) or (pixel, band). It is never changed.
        n_endmembers: the number of materials, known ones included; estimated if left out.
        method: a name from `hyperunmix.methods.METHODS`, or a `Method` of your own.
        seed: the same seed gives the same result.
        max_iter, tol: when to stop; each method has its own defaults. `tol=0` runs every iteration.
        init: "vca" (the best of several draws; the default), "plain-vca", "random", or spectra.
        callback: called with an `Iterate` after each iteration; a true return value stops the run.
        known: spectra to hold fixed while the rest are learned.
        library: spectra from which to name the endmembers.
        exclude: wavelength ranges, in nm, to leave out.
        scale: the divisor that the methods' weights assume; by default the cube's robust peak.
        clean: False keeps every finite pixel and every band that holds data.
        **parameters: the method's own.
    """
    run = {"seed": seed, "max_iter": max_iter, "tol": tol, "init": init, "callback": callback, "known": known}
    cleaning = {"exclude": exclude, "scale": scale, "clean": clean}
    options = (
        {"n_endmembers": n_endmembers, "method": method, **run, "library": library} | cleaning | parameters
    )
    result = next(unmix_together([cube], **options))
    result.attrs["command"] = call_text(unmix, {"cube": cube}, options)
    return result


def unmix_together(cubes: Sequence[Any], *arguments: Any, **options: Any) -> Iterator[xr.Dataset]:
    """`unmix` with one set of endmembers for several cubes. Each cube is mapped as its result is taken."""
    if isinstance(cubes, str | PathLike) or not len(cubes):
        raise UnmixError("unmix_together takes a list of one or more cubes")
    request = Unmixing.of(len(cubes), *arguments, **options)
    for cube in cubes:
        request.add(cube)
    for number, error in request.drop_misfits().items():
        raise UnmixError(f"cube {number + 1}: {error}")
    request.learn()
    return map(request.result, range(len(cubes)))
