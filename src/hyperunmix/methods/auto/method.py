"""The default method: it looks at what kind of scene it has, and unmixes it accordingly."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.auto.denoising import DenoisedLeastSquares
from hyperunmix.methods.auto.linear import linear_corners
from hyperunmix.methods.auto.survey import Survey, survey_of
from hyperunmix.methods.auto.varying import typical_spectra
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.scene import Scene
from hyperunmix.spectra.angles import spectral_angles

_SAME_SHAPE, _SAME_SCALE = 0.05, 0.02  # radians, and a ratio's distance from 1
_SHARP_DROP, _MOST_SPILL = 4.0, 2.0  # in deviations of the strongest direction left out


def _seems_linear(survey: Survey, count: int) -> bool:
    """Whether `count` directions leave only noise, or little more and that far below the last of them."""
    powers = survey.whitened[0]
    if 2 * count > len(powers):  # too few bands are left over to tell noise from variation
        return False
    is_sharp = powers[count - 1] > _SHARP_DROP**2 * powers[count]
    return survey.rank <= count or (survey.rank <= 2 * count and is_sharp)


def _lacks_pure_pixels(scene: Scene, survey: Survey, typical: np.ndarray) -> bool:
    """Whether pixels spill beyond the `typical` spectra by more than their variation explains."""
    if len(typical) >= scene.n_bands:
        return False
    facets = np.linalg.pinv(typical / survey.noise).T
    facets /= np.linalg.norm(facets, axis=1, keepdims=True)
    spill = np.minimum(scene.project(facets / survey.noise)[survey.kept], 0)
    return bool(np.mean(spill**2) > _MOST_SPILL**2 * max(survey.whitened[0][len(typical)], 1))


def _known_first(spectra: np.ndarray, known: np.ndarray) -> list[int] | None:
    """The order of `spectra` that pairs the first with `known`, if each of those has its own match."""
    if not len(known):
        return list(range(len(spectra)))
    angles = spectral_angles(known, spectra)
    matches = angles.argmin(axis=1).tolist()
    if len(set(matches)) < len(known) or angles.min(axis=1).max() > _SAME_SHAPE:
        return None
    return matches + [row for row in range(len(spectra)) if row not in matches]


def _linear_fit(scene: Scene, survey: Survey, count: int, known: np.ndarray, run: Run) -> Fit | None:
    corners = linear_corners(scene, survey, count)
    if corners is None or (order := _known_first(corners.spectra, known)) is None:
        return None
    spectra, stability = np.maximum(corners.spectra[order], 0), corners.stability(run.rng)[order]
    ratios = np.linalg.norm(known, axis=1) / np.linalg.norm(spectra[: len(known)], axis=1)
    sum_to_one = corners.is_evenly_lit and bool(np.all(np.abs(ratios - 1) < _SAME_SCALE))
    spectra[: len(known)], stability[: len(known)] = known, 0
    solver = DenoisedLeastSquares.fitted(scene, survey.kept, spectra, survey.noise, sum_to_one)
    return Fit(spectra, solver, stability=stability)


def _varying_fit(scene: Scene, survey: Survey, count: int, known: np.ndarray, run: Run) -> Fit:
    spectra, stability = typical_spectra(scene, survey, count, known, run.rng)
    spectra = np.maximum(spectra, 0)
    spectra[: len(known)], stability[: len(known)] = known, 0
    return Fit(spectra, LeastSquares(spectra), stability=stability)


@dataclass(frozen=True)
class Auto(Method):
    """The default: no weights to tune, and the same endmembers whatever the seed.

    It measures each band's noise and sets outlying pixels aside. If the rest is a linear mixture to within
    that noise, the endmembers are the corners of the simplex that the pixels fill, pure pixels or not.
    Otherwise materials vary, and each endmember is the centre of the pixels made of it alone.
    """

    name = "auto"

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        known = np.empty((0, scene.n_bands)) if run.known is None else run.known
        if len(known) == count:
            return Fit(known, LeastSquares(known), stability=np.zeros(count))
        survey = survey_of(scene)
        seems_linear = _seems_linear(survey, count)
        if seems_linear and (fit := _linear_fit(scene, survey, count, known, run)):
            return fit
        fit = _varying_fit(scene, survey, count, known, run)
        if not seems_linear and _lacks_pure_pixels(scene, survey, fit.endmembers):
            return _linear_fit(scene, survey, count, known, run) or fit
        return fit
