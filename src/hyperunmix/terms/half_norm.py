"""L1/2 sparsity."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.kernels.penalties import add_inverse_roots
from hyperunmix.kernels.planes import over_parts
from hyperunmix.scene import Scene
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.state import State


@dataclass
class HalfNorm(AbundancePenalty):
    """weight * sum(sqrt(A)). Abundances under `cut_off`, where the slope grows without bound, feel none."""

    weight: float
    cut_off: float = 1e-4

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        return self.weight * over_parts(
            add_inverse_roots, state.maps, self.weight / 2, self.cut_off, state.planes(denominator)
        )


def sparseness(scene: Scene) -> float:
    """The papers' weight for `HalfNorm`: Hoyer's sparseness of each band, summed, over sqrt(bands)."""
    if scene.n_pixels == 1:
        return 0.0
    magnitudes = scene.sum_blocks(lambda pixels, _: np.ones(len(pixels), np.float32) @ np.abs(pixels))
    lengths, root = np.sqrt(np.diag(scene.gram)), np.sqrt(scene.n_pixels)
    ratios = np.divide(magnitudes, lengths, out=np.full(scene.n_bands, root), where=lengths > 0)
    return max(float((root - ratios).sum() / (root - 1) / np.sqrt(scene.n_bands)), 0.0)
