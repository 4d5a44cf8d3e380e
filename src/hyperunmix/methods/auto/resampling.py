"""How far endmembers move when the scene's parts are weighted at random."""

from collections.abc import Callable

import numpy as np

from hyperunmix.scene import Scene
from hyperunmix.spectra.angles import spectral_angles

_RESAMPLES = 4
_TILE = 8  # neighbouring pixels are not independent, so they share a weight


def stability(
    scene: Scene, spectra: np.ndarray, refit: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """The RMS angle between `spectra` and `refit(pixel weights)`, under the Bayesian bootstrap."""
    side = 1 if scene.grid is None else int(np.clip(np.sqrt(scene.n_pixels) // _TILE, 1, _TILE))
    rows, columns = np.nonzero(scene.valid)
    tiles = rows // side * (scene.valid.shape[1] // side + 1) + columns // side
    weights = (rng.exponential(size=tiles.max() + 1)[tiles] for _ in range(_RESAMPLES))
    angles = [np.diag(spectral_angles(spectra, refit(draw))) for draw in weights]
    return np.sqrt(np.mean(np.square(angles), axis=0))
