"""How many materials a scene holds."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.methods.auto.survey import Survey, principal, survey_of
from hyperunmix.scene import Scene

_VISIBLE_SHARE = 0.015  # of the scene's RMS


@dataclass(frozen=True)
class CountEstimate:
    count: int
    candidates: np.ndarray
    scores: np.ndarray  # one a candidate; the count is the last that scores above 1
    description: str


def _ends_abruptly(survey: Survey) -> bool:
    """Whether the signal stops at some direction. Variability instead fades into the noise over many."""
    strengths = survey.whitened[0][: survey.rank] / survey.ceiling
    faint = np.sqrt(strengths / strengths[:1]) < _VISIBLE_SHARE
    return bool((faint & (strengths < 10)).sum() <= 2)


def estimate_count(scene: Scene, rng: np.random.Generator) -> CountEstimate:
    """The number of directions that stand above the noise or, where materials vary, that are visible.

    Nothing here is random; `rng` is part of the contract of counting methods.
    """
    survey = survey_of(scene)
    scores = np.sqrt(survey.whitened[0] / survey.ceiling)
    description = "strength of each direction of the data, over the most that noise gives"
    if not _ends_abruptly(survey):
        powers = principal(survey.moments)[0]
        scores = np.minimum(scores, np.sqrt(powers / powers.sum()) / _VISIBLE_SHARE)
        description = f"strength of each direction of the data, over {_VISIBLE_SHARE:.1%} of the whole"
    count = max(1, int((scores > 1).sum()))
    scores = scores[: max(2 * count, 12)]
    return CountEstimate(count, np.arange(1, len(scores) + 1), scores, description)
