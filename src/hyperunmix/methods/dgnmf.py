from dataclasses import dataclass

from hyperunmix.methods.glnmf import Glnmf
from hyperunmix.neighbours.graphs import spatial_graph
from hyperunmix.terms import GraphSmoothness, State, Term


@dataclass(frozen=True)
class Dgnmf(Glnmf):
    """Dual-graph-regularised L1/2-NMF.

        glnmf's objective + spatial_smoothness / 2 * trace(A' S A)

    S is the Laplacian of a heat-kernel graph on each pixel's window.

    Tong, Zhou, Bai and Gao, "Dual Graph Regularized NMF for Hyperspectral Unmixing", DICTA 2014.
    As published: sparse NMF with one spectral and one spatial graph on the pixels.
    Our reading: the objective's form, both graphs' kernels, the window and the weights.
    """

    name = "dgnmf"

    smoothness: float = 0.05
    spatial_smoothness: float = 0.05
    window: int = 3

    def terms(self, state: State) -> list[Term]:
        spatial = GraphSmoothness(
            self.spatial_smoothness, spatial_graph(state.scene, self.window, self.width)
        )
        return [*super().terms(state), spatial]
