from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.neighbours.averages import inverse_distance_average
from hyperunmix.neighbours.graphs import spatial_graph
from hyperunmix.terms import GraphSmoothness, ReweightedSparsity, State, Term


@dataclass(frozen=True)
class Sgnmf(Multiplicative):
    """Spatial-graph-regularised NMF.

        |X - AE|^2 / 2 + sparsity * sum(A / (neighbours' mean + eps)) + smoothness / 2 * trace(A' L A)

    L is the Laplacian of a heat-kernel graph on the eight neighbours.

    Zhang et al., reference 18 of the ASSC-WRNMF paper; probably "Spatial Graph Regularized Nonnegative
    Matrix Factorization for Hyperspectral Unmixing", IGARSS.
    As published: a spatial graph term with a spatial weight factor.
    Our reading: both formulas and both strengths.
    """

    name = "sgnmf"
    default_max_iter = 1000

    sparsity: float = 0.01
    smoothness: float = 0.1
    eps: Positive = 1e-6

    def terms(self, state: State) -> list[Term]:
        return [
            ReweightedSparsity(self.sparsity, inverse_distance_average(state.scene), eps=self.eps),
            GraphSmoothness(self.smoothness, spatial_graph(state.scene)),
        ]
