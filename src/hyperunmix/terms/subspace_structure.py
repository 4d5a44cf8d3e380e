"""Abundances that obey the pixels' low-rank self-representation."""

import numpy as np

from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.split import add_gradient
from hyperunmix.terms.state import State


class SubspaceStructure(AbundancePenalty):
    """weight * |A - ZA|^2, where Z minimises |Z|_* + gamma |X - ZX|^2.

    Z is (pixel, pixel) but never formed: it is U diag(z) U' on the data's left singular vectors U, with
    z = max(0, 1 - 1 / (2 gamma s^2)).
    """

    def __init__(self, weight: float, gamma: float, state: State) -> None:
        self.weight = weight
        energies, directions = state.scene.directions
        rank = min(int((2 * gamma * energies > 1).sum()), len(state.basis))
        shrunk = 1 - 1 / (2 * gamma * energies[:rank])
        self.gains = (2 * shrunk - shrunk**2).astype(np.float32)
        to_vectors = directions[:rank] @ state.basis.T / np.sqrt(energies[:rank, None])
        self.vectors = to_vectors.astype(np.float32) @ state.coordinates.T  # U', (rank, pixel)

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        pull = state.scratch[0]
        np.matmul((state.abundances.T @ self.vectors.T) * self.gains, self.vectors, out=pull.T)
        return add_gradient(numerator, denominator, state, 2 * self.weight, pull, state.abundances) / 2
