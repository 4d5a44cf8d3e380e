from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.neighbours.graphs import cosine_graph
from hyperunmix.terms import GraphSmoothness, State, Term


@dataclass(frozen=True)
class Wnmf(Multiplicative):
    """NMF with local neighbourhood weights.

        |X - AE|^2 / 2 + smoothness / 2 * trace(A' L A)

    L is the Laplacian of a graph on each pixel's window, weighted by spectral cosine over grid distance.

    Liu, Zhang, Gao, Zhang and Li, "Enhancing Spectral Unmixing by Local Neighborhood Weights", IEEE
    JSTARS 5(5), 2012.
    As published: a local graph penalty whose weights join spectral and spatial closeness; no sparsity.
    Our reading: the weights' formula, the window and the strength.
    """

    name = "wnmf"

    smoothness: float = 0.1
    window: int = 3

    def terms(self, state: State) -> list[Term]:
        return [GraphSmoothness(self.smoothness, cosine_graph(state.scene, self.window))]
