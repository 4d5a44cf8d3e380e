"""MVC-NMF's alternation: exact abundances, then projected gradient steps on the endmembers."""

import numpy as np

from hyperunmix.extraction.affine import AffineHull
from hyperunmix.inversion.least_squares import NonNegativeFit
from hyperunmix.scene import Scene
from hyperunmix.threads import parallel_map

_BLOCK = 8192
_GRADIENT_STEPS, _ARMIJO_SLOPE, _SHORTENINGS = 20, 0.01, 30


class VolumeFit:
    def __init__(
        self, scene: Scene, hull: AffineHull, endmembers: np.ndarray, tau: float, delta: float
    ) -> None:
        self.hull, self.endmembers, self.tau = hull, endmembers, tau
        self.basis = scene.directions[1][: len(endmembers)]
        # The sum-to-one row is one more coordinate.
        self.pixels = np.column_stack([scene.project(self.basis), np.full(scene.n_pixels, float(delta))])
        self.delta = float(delta)
        self.energy = float(np.vdot(self.pixels, self.pixels))
        self.abundances = np.empty((scene.n_pixels, len(endmembers)))

    def _simplex(self, endmembers: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(endmembers)), (endmembers - self.hull.mean) @ self.hull.axes.T])

    def _solve_abundances(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns A'X, in coordinates, and A'A."""
        row = np.full((len(self.endmembers), 1), self.delta)
        fit = NonNegativeFit(np.hstack([self.endmembers, row]))
        inside = np.hstack([self.endmembers @ self.basis.T, row])

        def solve(start: int) -> np.ndarray:
            pixels = self.pixels[start : start + _BLOCK]
            amounts = self.abundances[start : start + _BLOCK] = fit.from_products(pixels @ inside.T)
            return np.hstack([amounts.T @ pixels, amounts.T @ amounts])

        moments = np.sum(list(parallel_map(solve, range(0, len(self.pixels), _BLOCK))), axis=0)
        return moments[:, : self.pixels.shape[1]], moments[:, self.pixels.shape[1] :]

    def alternate(self) -> float:
        """One round; returns the objective, sum-to-one row included."""
        augmented, gram = self._solve_abundances()
        cross = augmented[:, :-1] @ self.basis

        def cost(endmembers: np.ndarray) -> float:
            with np.errstate(over="ignore"):  # a step too long is infinitely costly, and is shortened
                volume = self.tau * np.linalg.det(self._simplex(endmembers)) ** 2
            return float(np.vdot(endmembers, gram @ endmembers - 2 * cross) + volume) / 2

        value, longest = cost(self.endmembers), 1 / np.linalg.norm(gram, 2)
        for _ in range(_GRADIENT_STEPS):
            simplex = self._simplex(self.endmembers)
            gradient = gram @ self.endmembers - cross
            if determinant := np.linalg.det(simplex):
                gradient += self.tau * determinant**2 * np.linalg.inv(simplex).T[:, 1:] @ self.hull.axes
            for shortening in range(_SHORTENINGS):
                trial = np.maximum(self.endmembers - longest * 0.1**shortening * gradient, 0)
                if (trial_value := cost(trial)) <= value + _ARMIJO_SLOPE * np.vdot(
                    gradient, trial - self.endmembers
                ):
                    self.endmembers, value = trial, trial_value
                    break
        return value + (self.energy + self.delta**2 * gram.sum()) / 2 - self.delta * augmented[:, -1].sum()
