"""Endmembers that are pushed apart."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.terms.contract import EndmemberPenalty
from hyperunmix.terms.state import State


@dataclass
class Orthogonality(EndmemberPenalty):
    """weight / 2 * |EE' - I|^2."""

    weight: float

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        overlaps = state.endmembers @ state.endmembers.T
        numerator += 2 * self.weight * state.endmembers
        denominator += 2 * self.weight * overlaps @ state.endmembers
        return self.weight / 2 * float(((overlaps - np.eye(state.count)) ** 2).sum())
