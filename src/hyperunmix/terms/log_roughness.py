"""ASSNMF's smoothness of each abundance map."""

import numpy as np
from scipy import sparse

from hyperunmix.neighbours.product import SparseProduct, identity_minus
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.split import add_gradient
from hyperunmix.terms.state import State


class LogRoughness(AbundancePenalty):
    """weight / 2 * sum over the maps of log(eps + |a - average @ a|^2)."""

    def __init__(self, weight: float, average: sparse.sparray, eps: float) -> None:
        self.weight, self.eps = weight, eps
        difference = identity_minus(average)
        self.difference, self.negated_transpose = SparseProduct(difference), SparseProduct(-difference.T)

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        rough, pull = state.scratch
        self.difference.multiply(state.abundances, rough)
        energies = self.eps + np.vecdot(rough.T, rough.T)
        rough /= energies
        self.negated_transpose.multiply(rough, pull)
        add_gradient(numerator, denominator, state, self.weight, pull)
        return self.weight / 2 * float(np.log(energies, dtype=np.float64).sum())
