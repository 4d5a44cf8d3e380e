"""Abundances that mix from their neighbours' as the spectra do."""

import numpy as np
from scipy import sparse

from hyperunmix.neighbours.product import SparseProduct, identity_minus
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.split import add_gradient
from hyperunmix.terms.state import State


class NeighbourhoodPreservation(AbundancePenalty):
    """weight / 2 * |A - average @ A|^2, split by the signs of its quadratic form's entries."""

    def __init__(self, weight: float, average: sparse.sparray) -> None:
        self.weight = weight
        difference = identity_minus(average)
        form = difference.T.tocsr() @ difference
        self.positive, self.negative = SparseProduct(form.maximum(0)), SparseProduct((-form).maximum(0))

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        pull, push = state.scratch
        self.negative.multiply(state.abundances, pull)
        self.positive.multiply(state.abundances, push)
        return add_gradient(numerator, denominator, state, self.weight, pull, push) / 2
