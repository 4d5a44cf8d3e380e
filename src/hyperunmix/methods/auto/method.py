"""The default method: it looks at what kind of scene it has, and unmixes it accordingly."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.auto.cells import unit
from hyperunmix.methods.auto.denoising import DenoisedLeastSquares
from hyperunmix.methods.auto.linear import linear_corners
from hyperunmix.methods.auto.survey import Survey, survey_of
from hyperunmix.methods.auto.varying import typical_spectra
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.scene import Scene
from hyperunmix.spectra.angles import spectral_angles

_ABSENT = 0.02  # radians from the scene's signal
_SAME_SCALE = 0.02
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


def _count_in_scene(survey: Survey, count: int, known: np.ndarray) -> int:
    """`count`, less the known materials of which the scene has no trace."""
    white, signal = unit(known / survey.noise), survey.whitened[1][: survey.rank]
    n_absent = (np.linalg.norm(white - white @ signal.T @ signal, axis=1) > _ABSENT).sum()
    return int(min(count, max(count - n_absent, survey.rank)))


def _linear_fit(scene: Scene, survey: Survey, count: int, known: np.ndarray, run: Run) -> Fit | None:
    corners = linear_corners(scene, survey, _count_in_scene(survey, count, known))
    # Where noise hides a direction, no simplex can be plausible, and the purest pixels are the best guess.
    if corners is None or not (corners.is_plausible or survey.rank < len(corners.facets)):
        return None
    spectra, stability = corners.endmembers(run.rng)
    free, sum_to_one = list(range(len(spectra))), corners.is_evenly_lit
    angles = spectral_angles(known, spectra)
    while len(free) > count - len(known):  # each known spectrum takes the place of the one most like it
        given, found = np.unravel_index(angles.argmin(), angles.shape)
        angles[given] = angles[:, found] = np.inf
        free.remove(int(found))
        sum_to_one &= bool(
            abs(np.linalg.norm(known[given]) / np.linalg.norm(spectra[found]) - 1) < _SAME_SCALE
        )
    spectra = np.vstack([known, np.maximum(spectra[free], 0)])
    solver = DenoisedLeastSquares.fitted(scene, survey.kept, spectra, survey.noise, sum_to_one)
    return Fit(spectra, solver, stability=np.append(np.zeros(len(known)), stability[free]))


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
