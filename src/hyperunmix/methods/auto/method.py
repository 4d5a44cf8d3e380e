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
    corners = linear_corners(scene, survey, count, run.rng)
    if corners is None or (order := _known_first(corners.spectra, known)) is None:
        return None
    spectra, stability = np.maximum(corners.spectra[order], 0), corners.stability[order]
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
        return _linear_fit(scene, survey, count, known, run) or _varying_fit(scene, survey, count, known, run)
