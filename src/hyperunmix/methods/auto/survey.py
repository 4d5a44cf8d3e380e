"""A scene's noise, and the directions in which its signal stands above that noise."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from hyperunmix.scene import Scene
from hyperunmix.scene.eigen import principal

_LEAST_NOISE = 1e-3  # of the scene's RMS: cleaner data than 60 dB is treated as 60 dB
_MOST_SCREENING_DIRECTIONS = 40
_SCREENING_ROUNDS = 4


@dataclass(frozen=True)
class Survey:
    kept: np.ndarray  # (pixel,) False at outliers, which the rest leaves out
    moments: np.ndarray  # mean of x x'
    mean: np.ndarray

    @cached_property
    def n_pixels(self) -> int:
        return int(self.kept.sum())

    @cached_property
    def noise(self) -> np.ndarray:
        """Each band's deviation: what the other bands cannot predict of it."""
        n_bands = len(self.mean)
        least = _LEAST_NOISE**2 * (np.trace(self.moments) / n_bands or 1.0)
        if self.n_pixels >= 2 * n_bands:
            precision = np.linalg.inv(self.moments + least * np.eye(n_bands))
            return np.sqrt(self.n_pixels / (self.n_pixels - n_bands + 1) / np.diag(precision))
        # Too few pixels for that regression: one level, from the median of the Marchenko-Pastur law.
        short, long = sorted((self.n_pixels, n_bands))
        median = np.linalg.eigvalsh(self.moments)[-short:][(short - 1) // 2]
        return np.full(n_bands, np.sqrt(max(median * short / n_bands / (1 - short / long / 3), least)))

    @cached_property
    def whitened(self) -> tuple[np.ndarray, np.ndarray]:
        """`principal` of the pixels divided by their noise."""
        return principal(self.moments / np.outer(self.noise, self.noise))

    @property
    def ceiling(self) -> float:
        """The largest whitened eigenvalue that noise alone gives, with room for the error in `noise`."""
        return (1 + np.sqrt(len(self.mean) / self.n_pixels)) ** 2 * (1.05 + 4 / np.sqrt(self.n_pixels))

    @property
    def rank(self) -> int:
        return int((self.whitened[0] > self.ceiling).sum())


def _outliers(scene: Scene, survey: Survey) -> np.ndarray:
    """Pixels that the signal's directions miss by far, or that have a direction to themselves.

    A rare material is neither: its pixels, pure or mixed, share their direction.
    """
    rank = max(1, min(survey.rank, _MOST_SCREENING_DIRECTIONS, scene.n_bands // 2))
    powers, directions = survey.whitened
    squares = scene.project(directions[:rank] / survey.noise).astype(np.float64) ** 2
    leverage = squares @ (1 / np.maximum(powers[:rank], 1)) / survey.n_pixels
    to_white = (survey.noise**-2).astype(np.float32)
    energy = np.concatenate(list(scene.map_blocks(lambda block, *_: block.pixels**2 @ to_white)))
    # Noise grows with brightness, so bright pixels are allowed more.
    missed = (energy - squares.sum(axis=1)) / np.maximum(np.sqrt(energy / (energy.mean() or 1.0)), 1)
    usual = max(np.median(missed), scene.n_bands - rank, 1)
    return survey.kept & ((missed > 8 * usual) | (leverage > max(0.5, 20 * rank / survey.n_pixels)))


def _survey(scene: Scene) -> Survey:
    kept, gram = np.ones(scene.n_pixels, bool), scene.exact_gram
    total = scene.pixels.sum(axis=0, dtype=np.float64)
    survey = Survey(kept, gram / scene.n_pixels, total / scene.n_pixels)
    for _ in range(_SCREENING_ROUNDS):
        outliers = _outliers(scene, survey)
        kept = kept & ~outliers
        if not outliers.any() or kept.mean() < 0.75:
            break
        dropped = scene.pixels[outliers].astype(np.float64)
        gram, total = gram - dropped.T @ dropped, total - dropped.sum(axis=0)
        survey = Survey(kept, gram / kept.sum(), total / kept.sum())
    return survey


_surveys: WeakKeyDictionary[Scene, Survey] = WeakKeyDictionary()


def survey_of(scene: Scene) -> Survey:
    """Made once for a scene, since the count and the fit both need it."""
    if scene not in _surveys:
        _surveys[scene] = _survey(scene)
    return _surveys[scene]
