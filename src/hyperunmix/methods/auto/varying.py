"""Endmembers of a scene whose materials vary from pixel to pixel: the typical spectrum of each."""

import numpy as np

from hyperunmix.methods.auto.cells import summarise, unit
from hyperunmix.methods.auto.pure_means import pure_brightness, settle
from hyperunmix.methods.auto.resampling import stability
from hyperunmix.methods.auto.selection import Search
from hyperunmix.methods.auto.survey import Survey
from hyperunmix.scene import Scene
from hyperunmix.scene.eigen import principal


def band_spreads(survey: Survey) -> np.ndarray:
    """What to divide the bands by: all alike, but for those much noisier than the usual band."""
    return np.maximum(survey.noise / (3 * np.median(survey.noise)), 1)


def typical_spectra(
    scene: Scene, survey: Survey, count: int, known: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The endmembers, starting with ones of the shapes of `known`, and their stability."""
    spreads = band_spreads(survey)
    axes = principal(survey.moments / np.outer(spreads, spreads))[1][: 2 * count + 8]
    axes = np.linalg.qr(np.vstack([axes, known / spreads]).T)[0].T
    cells = summarise(scene, scene.project(axes / spreads), survey.kept, count)
    shapes = Search(cells, unit(known / spreads @ axes.T)).best(count)
    spectra = pure_brightness(cells, shapes)[:, None] * shapes @ axes * spreads

    def refit(weights: np.ndarray) -> np.ndarray:
        return settle(cells.reweighted(weights), shapes, len(known), 15) @ axes * spreads

    return spectra, stability(scene, spectra, refit, rng)
