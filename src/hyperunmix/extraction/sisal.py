"""SISAL (Bioucas-Dias, 2009): the smallest simplex that holds nearly all the pixels."""

import numpy as np

from hyperunmix.extraction.affine import AffineHull
from hyperunmix.kernels.hinge import hinge_step
from hyperunmix.kernels.planes import count_parts, new_planes, over_parts
from hyperunmix.scene import Scene

_ADMM_STEPS = 4
_PROXIMAL = 1e-6


def sisal(scene: Scene, start: np.ndarray, tau: float, n_steps: int) -> tuple[np.ndarray, list[float]]:
    """Minimise -log|det Q| + tau * sum(max(-QX, 0)); return the endmembers and the objective's history."""
    count, n_pixels = len(start), scene.n_pixels
    hull = AffineHull.of(scene, count)
    spread = np.sqrt(np.maximum(hull.variances[: count - 1], 1e-12 * hull.mean @ hull.mean))
    # Whitened, with a row of ones: XX' = N I, which makes ADMM's quadratic step a division.
    data, duals = new_planes(count, n_pixels), new_planes(count, n_pixels)
    data[:-1], data[-1] = (hull.coordinates(scene) / spread).T, 1.0
    moments = np.empty((count_parts(n_pixels), count, count))
    mu = 1000 * count / n_pixels

    def hinge(unmixing: np.ndarray, update: bool) -> float:
        return over_parts(hinge_step, data, unmixing.astype(np.float32), update, tau / mu, duals, moments)

    def objective(unmixing: np.ndarray) -> float:
        return tau * hinge(unmixing, False) - float(np.linalg.slogdet(unmixing)[1])

    corners = (start - hull.mean) @ hull.axes.T / spread
    corners += count * (corners - corners.mean(axis=0))  # begin outside the pixels, and shrink
    simplex = np.vstack([corners.T, np.ones(count)])
    if np.linalg.cond(simplex) > 1e8:  # the data span too few dimensions to have a volume
        return start, []
    unmixing = np.linalg.inv(simplex)
    history = [objective(unmixing)]
    for _ in range(n_steps):
        previous, ascent = unmixing, np.linalg.inv(unmixing).T
        for _ in range(_ADMM_STEPS):
            hinge(unmixing, True)
            target = mu * (n_pixels * unmixing + moments.sum(axis=0)) + ascent + _PROXIMAL * previous
            unmixing = target / (mu * n_pixels + _PROXIMAL)
            unmixing -= (unmixing.sum(axis=0) - np.eye(count)[-1]) / count  # fractions sum to 1
        for _ in range(10):
            if (value := objective(unmixing)) <= history[-1]:
                break
            unmixing = (unmixing + previous) / 2
        else:
            unmixing, value = previous, history[-1]
        history.append(value)
    return hull.spectra(np.linalg.inv(unmixing)[:-1].T * spread), history[1:]
