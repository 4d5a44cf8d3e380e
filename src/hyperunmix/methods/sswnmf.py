from dataclasses import dataclass

from hyperunmix.methods.weighted_residual import SizeNormalised
from hyperunmix.neighbours.averages import inverse_distance_average
from hyperunmix.terms import ReweightedSparsity, State, Term


@dataclass(frozen=True)
class Sswnmf(SizeNormalised):
    """NMF with spectral and spatial sparsity weights.

        |X - AE|^2 / 2 + sparsity * sum(A / (map's norm + eps) / (neighbours' mean + eps))

    The mean is over the eight neighbours, weighted by 1 / distance, and follows the previous iterate.

    Zhang, Zhang, Li, Deng, Wang, Plaza and Li, "Spectral-Spatial Hyperspectral Unmixing Using Nonnegative
    Matrix Factorization", IEEE TGRS 60, 2022.
    As published: the objective and both weights, as the ASSC-WRNMF paper describes them.
    Our reading: the formulas, rebuilt from that prose; the strength, which is stated for 128 x 128
    pixels and follows the scene's size unless size_normalised is false.
    """

    name = "sswnmf"

    sparsity: float = 0.1

    def terms(self, state: State) -> list[Term]:
        weight = self.sparsity * self.size(state.scene) ** 0.5
        return [
            ReweightedSparsity(weight, inverse_distance_average(state.scene), spectral=True, eps=self.eps)
        ]
