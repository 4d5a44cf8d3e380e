"""The flat in which mixtures of `count` materials lie."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.scene import Scene
from hyperunmix.scene.scene import signed_rows


@dataclass(frozen=True)
class AffineHull:
    mean: np.ndarray
    axes: np.ndarray  # (count - 1, band), the principal ones
    variances: np.ndarray  # along every principal axis, largest first

    @classmethod
    def of(cls, scene: Scene, count: int) -> "AffineHull":
        mean = scene.sum_blocks(lambda pixels, _: np.ones(len(pixels), np.float32) @ pixels) / scene.n_pixels
        variances, vectors = np.linalg.eigh(scene.gram / scene.n_pixels - np.outer(mean, mean))
        return cls(mean, signed_rows(vectors.T[::-1][: count - 1]), np.maximum(variances[::-1], 0))

    def coordinates(self, scene: Scene) -> np.ndarray:
        return scene.project(self.axes) - self.axes @ self.mean

    def spectra(self, coordinates: np.ndarray) -> np.ndarray:
        return coordinates @ self.axes + self.mean
