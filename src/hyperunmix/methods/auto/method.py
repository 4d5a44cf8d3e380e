"""The default method: it looks at what kind of scene it has, and unmixes it accordingly."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.auto.cells import unit
from hyperunmix.methods.auto.denoising import DenoisedLeastSquares
from hyperunmix.methods.auto.linear import Corners, linear_corners
from hyperunmix.methods.auto.regime import seems_linear, spills_beyond
from hyperunmix.methods.auto.survey import Survey, survey_of
from hyperunmix.methods.auto.varying import typical_spectra
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.scene import Scene
from hyperunmix.spectra.angles import spectral_angles

_ABSENT = 0.02  # radians from the scene's signal
_SAME_SCALE = 0.02


def _count_in_scene(survey: Survey, count: int, known: np.ndarray) -> int:
    """`count`, less the known materials of which the scene has no trace."""
    white, signal = unit(known / survey.noise), survey.whitened[1][: survey.rank]
    n_absent = (np.linalg.norm(white - white @ signal.T @ signal, axis=1) > _ABSENT).sum()
    return int(min(count, max(count - n_absent, survey.rank)))


def _linear_fit(corners: Corners, survey: Survey, count: int, known: np.ndarray, run: Run) -> Fit:
    spectra, stability = corners.endmembers(run.rng)
    free, sum_to_one = list(range(len(spectra))), corners.is_evenly_lit
    angles = spectral_angles(known, spectra)
    while len(free) > count - len(known):  # each known spectrum takes the place of the one most like it
        given, found = map(int, np.unravel_index(angles.argmin(), angles.shape))
        angles[given] = angles[:, found] = np.inf
        free.remove(found)
        ratio = np.linalg.norm(known[given]) / np.linalg.norm(spectra[found])
        sum_to_one &= bool(abs(ratio - 1) < _SAME_SCALE)
    spectra = np.vstack([known, np.maximum(spectra[free], 0)])
    solver = DenoisedLeastSquares.fitted(corners.scene, survey.kept, spectra, survey.noise, sum_to_one)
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
        present = _count_in_scene(survey, count, known)
        is_linear = seems_linear(survey, present)
        corners = linear_corners(scene, survey, present) if is_linear else None
        # Where noise hides a direction no simplex makes sense, and its purest pixels are the best guess.
        if corners and (corners.is_plausible or survey.rank < present):
            return _linear_fit(corners, survey, count, known, run)
        typical = _varying_fit(scene, survey, count, known, run)
        if not is_linear and spills_beyond(scene, survey, typical.endmembers):
            corners = linear_corners(scene, survey, present)
            if corners and corners.is_plausible:
                return _linear_fit(corners, survey, count, known, run)
        return typical
