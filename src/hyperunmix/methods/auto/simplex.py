"""The smallest simplex that leaves outside it no more than noise would.

A simplex is held as its `facets`, the inverse of its vertices: `points @ facets` are the fractions.
"""

from dataclasses import dataclass

import numpy as np

# Mean square, in noise variances, of the excursions beyond a facet that evenly spread pixels reach up to.
_EDGE_EXCURSION = 2 / 3
# Twice the inward pull that those pixels balance. A stronger one would cut off the corners of rare materials.
_MOST_PULL = 0.6
_FEW_PIXELS = 6


@dataclass(frozen=True)
class Cloud:
    """Points in a flat that misses the origin, so that `points @ level` is 1."""

    points: np.ndarray  # (point, count)
    deviations: np.ndarray  # (point,) noise, relative to `noise`
    weights: np.ndarray  # (point,) how many pixels each stands for
    noise: np.ndarray  # (count,) a typical point's deviation along each axis
    level: np.ndarray

    def blur(self, facets: np.ndarray) -> np.ndarray:
        """The noise's deviation in each fraction."""
        return np.sqrt(self.noise**2 @ facets**2)

    def normalised(self, facets: np.ndarray) -> np.ndarray:
        """The same facets, scaled so that the fractions sum to 1."""
        return facets * np.abs(np.linalg.solve(facets, self.level))


def _descend(points: np.ndarray, facets: np.ndarray, stiffness: np.ndarray, tolerance: float) -> np.ndarray:
    """Newton's method on -log det(facets) + stiffness . sum(negative fractions^2) / 2, keeping their sum."""
    identity = np.eye(len(facets))
    for _ in range(10):
        fractions = facets.T @ points.T
        outside = [fractions[:, row < 0] for row in fractions]
        curvature = np.array([part @ part.T for part in outside]) * stiffness[:, None, None]
        own = np.einsum("jjk->jk", curvature)
        value, gradient, inverses = np.trace(own) / 2, own - identity, np.linalg.inv(curvature + identity)
        free = np.einsum("jab,jb->ja", inverses, gradient)
        step = inverses @ np.linalg.solve(inverses.sum(axis=0), free.sum(axis=0)) - free
        expected, change = -(step * gradient).sum(), step @ fractions
        for length in 0.4 ** np.arange(12):
            sign, log_growth = np.linalg.slogdet(identity + length * step)
            excess = np.minimum(fractions + length * change, 0)
            if sign > 0 and stiffness @ np.einsum("jn,jn->j", excess, excess) / 2 - log_growth < value:
                facets = facets + length * facets @ step.T
                break
        if expected < tolerance:
            break
    return facets


def enclose(cloud: Cloud, facets: np.ndarray, softness: float = 0.1, rounds: int = 5) -> np.ndarray:
    """Shrink-wrap the cloud, starting with facets as soft as `softness` and stiffening them to the noise.

    Then, for `rounds`, a facet is pulled less if the points beyond it lie farther out than noise explains.
    """
    points = cloud.points * (np.sqrt(cloud.weights) / cloud.deviations)[:, None]
    pull = np.full(len(facets), _MOST_PULL)
    while rounds:
        blur = cloud.blur(facets)
        widths = np.maximum(blur, softness)
        facets = _descend(points, facets, 1 / (cloud.weights.sum() * pull * widths**2), 0.1 * widths.min())
        if softness <= blur.min():
            rounds -= 1
            excess = np.minimum(points @ facets, 0) / widths
            n_outside = np.maximum(cloud.weights @ (excess < 0), 1)
            # Where hardly any pixel comes near, the facet should rather pass through the outermost.
            allowed = _EDGE_EXCURSION * n_outside**2 / (n_outside + _FEW_PIXELS)
            ratio = allowed / np.maximum((excess**2).sum(axis=0), 1e-9)
            pull = np.minimum(pull * np.clip(ratio**2, 0.2, 2), _MOST_PULL)
        softness /= 3
    return facets
