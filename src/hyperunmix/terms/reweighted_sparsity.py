"""L1 sparsity whose weights follow the previous iterate."""

import numpy as np
from scipy import sparse

from hyperunmix.kernels.penalties import add_reciprocals
from hyperunmix.kernels.planes import over_parts
from hyperunmix.neighbours.product import SparseProduct
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.state import State


class ReweightedSparsity(AbundancePenalty):
    """weight * sum(A / (level + eps)), with the levels frozen at the previous iterate.

    The level is `average @ A`, so that a material absent from a pixel's neighbours is costly there, or A
    itself without an `average`. With `spectral`, each material's share is also divided by its map's norm.
    """

    def __init__(
        self, weight: float, average: sparse.sparray | None = None, spectral: bool = False, eps: float = 1e-6
    ) -> None:
        self.weight, self.spectral, self.eps = weight, spectral, float(eps)
        self.average = None if average is None else SparseProduct(average)
        self.levels = np.empty((0, 0), np.float32)

    def refresh(self, state: State) -> None:
        if self.levels.shape != state.abundances.shape:
            self.levels = state.new_buffer()
        if self.average is None:
            self.levels[:] = state.abundances
        else:
            self.average.multiply(state.abundances, self.levels)
        norms = state.map_norms() + self.eps if self.spectral else np.ones(state.count)
        self.material_weights = self.weight / norms

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        if self.levels.shape != denominator.shape:
            self.refresh(state)
        into = state.planes(denominator)
        return over_parts(add_reciprocals, state.maps, self.levels.T, self.material_weights, self.eps, into)
