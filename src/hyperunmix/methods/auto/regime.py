"""The evidence on whether a scene is a linear mixture, or has materials that vary and pure pixels of them."""

import numpy as np

from hyperunmix.methods.auto.cells import unit
from hyperunmix.methods.auto.survey import Survey
from hyperunmix.scene import Scene

# In deviations of the strongest direction that the count leaves out.
_SHARP_DROP = 2.25
_MOST_SPILL = 2.0
_MOST_COHERENCE, _MOST_UNEVENNESS, _PIXELS_FOR_A_VARIANCE = 0.1, 1.5, 100
_DIRECTIONS_TO_JUDGE = 4


def seems_linear(survey: Survey, count: int) -> bool:
    """Whether `count` directions leave only noise, or little more and that well below the last of them."""
    powers = survey.whitened[0]
    if 2 * count > len(powers):  # too few bands are left over to tell noise from variation
        return False
    is_sharp = powers[count - 1] > _SHARP_DROP**2 * powers[count]
    has_spare_bands = 4 * survey.rank <= len(powers)
    if survey.rank <= count:
        return is_sharp or has_spare_bands
    return survey.rank <= 2 * count and is_sharp and has_spare_bands


def spills_beyond(scene: Scene, survey: Survey, typical: np.ndarray) -> bool:
    """Whether pixels lie beyond the `typical` spectra by more than their variation explains."""
    if len(typical) >= scene.n_bands:
        return False
    facets = unit(np.linalg.pinv(typical / survey.noise).T)
    spill = np.minimum(scene.project(facets / survey.noise)[survey.kept], 0)
    return bool(np.mean(spill**2) > _MOST_SPILL**2 * max(survey.whitened[0][len(typical)], 1))


def leaves_added_noise(scene: Scene, survey: Survey, typical: np.ndarray) -> bool:
    """Whether the strongest directions left out are noise that is smooth across bands, which the survey takes
    for signal. Unlike variation, it is as strong in every material, and is not shared with neighbours."""
    count = len(typical)
    if survey.rank < count + _DIRECTIONS_TO_JUDGE:
        return False
    projection = survey.whitened[1][: count + _DIRECTIONS_TO_JUDGE] / survey.noise
    coordinates = scene.project(projection).astype(np.float64)
    nearest = (coordinates[:, :count] @ unit(typical @ projection[:count].T).T).argmax(axis=1)
    sizes = np.bincount(nearest)
    common = sizes >= _PIXELS_FOR_A_VARIANCE
    neighbours = None if scene.grid is None else scene.grid.neighbours(np.array([[0, 1], [1, 0]]))

    def is_noise(left: np.ndarray) -> bool:
        variances = np.bincount(nearest, left**2)[common] / sizes[common]
        products = np.empty(0) if neighbours is None else (left[:, None] * left[neighbours])[neighbours >= 0]
        is_even = len(variances) > 1 and variances.max() <= _MOST_UNEVENNESS * variances.min()
        return bool(is_even and products.sum() <= _MOST_COHERENCE * left.var() * len(products))

    return all(is_noise(left - left.mean()) for left in coordinates.T[count:])
