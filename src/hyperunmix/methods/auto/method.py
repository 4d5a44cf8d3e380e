"""The default method: it looks at what kind of scene it has, and unmixes it accordingly."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.auto.cells import unit
from hyperunmix.methods.auto.denoising import DenoisedLeastSquares
from hyperunmix.methods.auto.linear import Corners, linear_corners
from hyperunmix.methods.auto.regime import leaves_added_noise, seems_linear, spills_beyond
from hyperunmix.methods.auto.survey import Survey, survey_of
from hyperunmix.methods.auto.varying import typical_spectra
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.scene import Scene
from hyperunmix.spectra.angles import spectral_angles

_ABSENT = 0.02  # radians from the scene's signal
_SAME_SCALE = 0.02
_ABRUPT_END = 8.0  # times the noise's ceiling: after so strong a direction, the next would have shown


def _count_absent(survey: Survey, known: np.ndarray) -> int:
    """How many known materials the scene has no trace of."""
    white, signal = unit(known / survey.noise), survey.whitened[1][: survey.rank]
    return int((np.linalg.norm(white - white @ signal.T @ signal, axis=1) > _ABSENT).sum())


def _count_in_scene(survey: Survey, count: int, known: np.ndarray) -> int:
    """`count`, less the materials that the scene plainly lacks. A corner too many would spoil them all."""
    is_abrupt = survey.whitened[0][survey.rank - 1] > _ABRUPT_END * survey.ceiling
    if is_abrupt and 2 <= survey.rank < count < survey.n_pixels // 10:
        return survey.rank
    return min(count, max(count - _count_absent(survey, known), survey.rank))


def _spares(scene: Scene, survey: Survey, spectra: np.ndarray, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The worst-fitted pixels, to make up the count, and their angles to those that nearly were chosen."""
    pixels, basis = scene.pixels[survey.kept], np.linalg.qr(spectra.T)[0]
    order = np.argsort(-np.linalg.norm(pixels - pixels @ basis @ basis.T, axis=1))
    worst = np.maximum(pixels[order[: number + 10]], 0)
    return worst[:number], np.median(spectral_angles(worst[:number], worst[number:]), axis=1)


def _linear_fit(corners: Corners, survey: Survey, count: int, known: np.ndarray, run: Run) -> Fit:
    spectra, stability = corners.endmembers(run.rng)
    free, sum_to_one = list(range(len(spectra))), corners.is_evenly_lit
    angles = spectral_angles(known, spectra)
    n_present = min(len(known) - _count_absent(survey, known), len(spectra))
    # Each known spectrum takes the place of the one most like it.
    for _ in range(max(n_present, len(spectra) + len(known) - count)):
        given, found = map(int, np.unravel_index(angles.argmin(), angles.shape))
        angles[given] = angles[:, found] = np.inf
        free.remove(found)
        ratio = np.linalg.norm(known[given]) / np.linalg.norm(spectra[found])
        sum_to_one &= bool(abs(ratio - 1) < _SAME_SCALE)
    spectra = np.vstack([known, np.maximum(spectra[free], 0)])
    stability = np.append(np.zeros(len(known)), stability[free])
    if len(spectra) < count:
        spares, spreads = _spares(corners.scene, survey, spectra, count - len(spectra))
        spectra, stability = np.vstack([spectra, spares]), np.append(stability, spreads)
    solver = DenoisedLeastSquares.fitted(corners.scene, survey.kept, spectra, survey.noise, sum_to_one)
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
        present = _count_in_scene(survey, count, known)
        is_linear = seems_linear(survey, present)
        corners = linear_corners(scene, survey, present) if is_linear else None
        # Where noise hides a direction no simplex makes sense, and its purest pixels are the best guess.
        if corners and (corners.is_plausible or survey.rank < present):
            return _linear_fit(corners, survey, count, known, run)
        typical = _varying_fit(scene, survey, count, known, run)
        spectra = typical.endmembers
        if not is_linear and (
            spills_beyond(scene, survey, spectra) or leaves_added_noise(scene, survey, spectra)
        ):
            corners = linear_corners(scene, survey, present)
            if corners and corners.is_plausible:
                return _linear_fit(corners, survey, count, known, run)
        return typical
