"""Fractions from known spectra."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.api.given import GivenSpectra
from hyperunmix.api.record import as_result, call_text, input_files
from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.extraction.hysime import band_noise
from hyperunmix.inversion.least_squares import KINDS, LeastSquares
from hyperunmix.inversion.mesma import Mesma
from hyperunmix.inversion.solver import Solver
from hyperunmix.inversion.sunsal import Sunsal
from hyperunmix.inversion.uncertainty import WithStandardErrors
from hyperunmix.io.cubes import open_cube
from hyperunmix.methods.parameters import check_arguments
from hyperunmix.scene import Scene
from hyperunmix.scene.survey import CleaningOptions
from hyperunmix.spectra.names import material_classes
from hyperunmix.streaming.maps import make_maps
from hyperunmix.streaming.preparation import SURVEY_PIXELS, Source, sampled_scene
from hyperunmix.threads import serial_blas

_WITH_PARAMETERS: dict[str, type] = {"sunsal": Sunsal, "mesma": Mesma}
SOLVERS = (*KINDS, *_WITH_PARAMETERS)
MOST_SPECTRA, MOST_MAP_BYTES = 5000, 16 * 2**30


def check_request(method: str, parameters: dict[str, Any]) -> str:
    """The method's proper name, if it and its parameters exist."""
    if (method := str(method).lower()) not in SOLVERS:
        raise unknown_name("apply method", method, SOLVERS)
    check_arguments(method, _WITH_PARAMETERS.get(method, lambda: None), parameters)
    return method


def describe_solver(method: str) -> tuple[str, dict[str, Any]]:
    """What it does, and its parameters' defaults."""
    if method in KINDS:
        return KINDS[method], {}
    parameters = inspect.signature(_WITH_PARAMETERS[method]).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    return inspect.getdoc(_WITH_PARAMETERS[method]) or "", defaults


def _solver(
    method: str, spectra: np.ndarray, given: GivenSpectra, parameters: dict[str, Any]
) -> tuple[Solver, list[str]]:
    if method == "mesma":
        mesma = Mesma(spectra, material_classes(given.spectra), **parameters)
        return mesma, list(mesma.names)
    if method == "sunsal":
        return Sunsal(spectra, **parameters), given.names
    # Sum-to-one over the materials and shade is the same model as a free brightness.
    return LeastSquares(spectra, "scaled" if method == "fcls" and given.had_shade else method), given.names


def _noise(scene: Scene, spectra: np.ndarray) -> np.ndarray:
    """By regression between bands; with too few pixels or bands for that, from the spectra's misfit."""
    if scene.n_pixels >= 2 * scene.n_bands >= 10 * len(spectra):
        return band_noise(scene)
    if scene.n_bands <= len(spectra):
        raise UnmixError("standard errors need more bands than spectra, to estimate the noise from")
    left = scene.pixels - scene.pixels @ np.linalg.pinv(spectra) @ spectra
    return np.full(scene.n_bands, np.sqrt((left**2).sum(axis=1).mean() / (scene.n_bands - len(spectra))))


def _account_for_models(maps: xr.Dataset, given: GivenSpectra) -> None:
    """Number MESMA's choices as in the user's library, some of which may have been left out."""
    rows = np.append(given.spectra["row"].values, -1).astype(maps["model"].dtype)
    maps["model"] = xr.apply_ufunc(
        lambda chosen: rows[chosen.astype(int)],
        maps["model"],
        dask="parallelized",
        output_dtypes=[rows.dtype],
    )
    if not maps["model"].chunks:
        unmodelled = (maps["model"].values < 0).all(axis=-1) & np.isfinite(maps["residual"].values)
        if count := int(unmodelled.sum()):
            given.notes.append(
                f"{count:,} pixels fit no admissible model, and were fitted to the class means."
            )


@serial_blas()
def apply(
    cube: Any,
    spectra: Any,
    method: str = "scaled",
    *,
    standard_errors: bool = False,
    exclude: Sequence[tuple[float, float]] = (),
    scale: float | None = None,
    clean: bool = True,
    **parameters: Any,
) -> xr.Dataset:
    """Map the fractions of known spectra. A Dask-backed cube gives lazy maps.

    Args:
        cube: a path, a DataArray, or an array (y, x, band) or (pixel, band).
        spectra: anything that `open_spectra` takes. They are resampled to the cube's bands and units.
        method: "scaled" (area fractions and a brightness), "fcls", "nnls", "ucls", "sunsal" or "mesma".
        standard_errors: also give each fraction's standard error, from the estimated noise.
        exclude, scale, clean: as for `unmix`.
        **parameters: those of sunsal or mesma.
    """
    method = check_request(method, parameters)
    keywords = {"standard_errors": standard_errors, "exclude": exclude, "scale": scale, "clean": clean}
    called_with = {"cube": cube, "spectra": spectra, "method": method}
    cube = open_cube(cube)
    given = GivenSpectra.open(spectra, cube)
    count = len(given.names)
    if count > MOST_SPECTRA or (
        method != "mesma" and 4 * count * (cube.size // cube.shape[-1]) > MOST_MAP_BYTES
    ):
        raise UnmixError(
            f"{count:,} spectra are too many for this cube: the limits are {MOST_SPECTRA:,} spectra and "
            f"{MOST_MAP_BYTES // 2**30} GB of maps; keep fewer spectra or take a window"
        )
    options = CleaningOptions(clean, scale, exclude, given.uncovered_bands())
    scene, (source,) = sampled_scene(
        [Source.of(cube, options, SURVEY_PIXELS * (4 if standard_errors else 1))], options
    )
    values = given.on(scene, source.cleaning.bands, strict=method != "scaled")
    solver, names = _solver(method, values, given, parameters)
    if standard_errors:
        solver = WithStandardErrors(solver, _noise(scene, values), getattr(solver, "kind", method))
    maps = make_maps(source, solver)
    if "model" in maps:
        _account_for_models(maps, given)
    recorded = parameters | options.recorded() | ({"standard_errors": True} if standard_errors else {})
    inputs = input_files(given.spectra)
    result = as_result(
        maps, source, names, method=method, parameters=recorded, notes=given.notes, inputs=inputs
    )
    result.attrs["command"] = call_text(apply, called_with, keywords | parameters)
    return result
