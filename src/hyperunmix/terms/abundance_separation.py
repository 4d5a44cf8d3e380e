"""ASSNMF's reward for abundance maps that differ from each other."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.kernels.penalties import separation
from hyperunmix.kernels.planes import over_parts
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.split import add_gradient
from hyperunmix.terms.state import State


@dataclass
class AbundanceSeparation(AbundancePenalty):
    """-weight / P^2 * sum over pixels and pairs of maps of Q_p (1 - 2^(1 - (Q_p / Q_q)^2)), where Q is A
    with each of its P maps scaled to sum to 1."""

    weight: float

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        maps, slopes = state.maps, state.scratch[0].T
        inverse_totals = 1 / np.vecdot(maps, state.ones)
        value = over_parts(separation, maps, inverse_totals, slopes)
        slopes -= (np.vecdot(slopes, maps) * inverse_totals)[:, None]  # the chain rule through Q's scaling
        slopes *= inverse_totals[:, None]
        weight = self.weight / state.count**2
        add_gradient(numerator, denominator, state, weight, slopes.T)
        return -weight * value
