from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.neighbours.graphs import spectral_graph
from hyperunmix.terms import GraphSmoothness, HalfNorm, State, Term


@dataclass(frozen=True)
class Glnmf(Multiplicative):
    """Graph-regularised L1/2-NMF.

        |X - AE|^2 / 2 + sparsity * sum(sqrt(A)) + smoothness / 2 * trace(A' L A)

    L is the Laplacian of a heat-kernel graph on each pixel's nearest spectra in the whole image.

    Lu, Wu, Yuan, Yan and Li, "Manifold Regularized Sparse NMF for Hyperspectral Unmixing", IEEE TGRS
    51(5), 2013.
    As published: the objective and the updates, as other authors restate them.
    Our reading: the weights; the graph is symmetric, and is searched in the signal's subspace.
    """

    name = "glnmf"

    sparsity: float = 0.1
    smoothness: float = 0.1
    n_neighbours: int = 5
    width: Positive | None = None  # of the heat kernel; None: the links' mean squared distance

    def terms(self, state: State) -> list[Term]:
        graph = spectral_graph(state.scene, self.n_neighbours, state.count, self.width)
        return [HalfNorm(self.sparsity), GraphSmoothness(self.smoothness, graph)]
