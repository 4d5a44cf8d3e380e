"""The evidence on whether a scene is a linear mixture, or has materials that vary and pure pixels of them."""

import numpy as np

from hyperunmix.methods.auto.cells import unit
from hyperunmix.methods.auto.survey import Survey
from hyperunmix.scene import Scene

# In deviations of the strongest direction that the count leaves out.
_SHARP_DROP = 2.25
_MOST_SPILL = 2.0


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
