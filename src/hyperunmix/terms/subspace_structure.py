"""Abundances that obey the pixels' low-rank self-representation."""

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.kernels.planes import count_parts, new_planes, over_parts
from hyperunmix.kernels.products import combine, inner_products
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
        self.gains = 2 * shrunk - shrunk**2
        to_vectors = directions[:rank] @ state.basis.T / np.sqrt(energies[:rank, None])
        self.vectors = new_planes(rank, state.scene.n_pixels)  # U'
        self.vectors[:] = to_vectors.astype(np.float32) @ state.coordinates.T

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        pull, (rank, n_pixels) = state.scratch[0], self.vectors.shape
        if n_pixels != state.scene.n_pixels:
            raise UnmixError("SubspaceStructure was made for another run; make it anew in `terms`")
        products = np.empty((count_parts(n_pixels), state.count, rank))
        over_parts(inner_products, state.maps, self.vectors, products)
        over_parts(combine, pull.T, (products.sum(axis=0) * self.gains).astype(np.float32), self.vectors)
        return add_gradient(numerator, denominator, state, 2 * self.weight, pull, state.abundances) / 2
