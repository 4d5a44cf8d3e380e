from dataclasses import dataclass

from hyperunmix.methods.l12_nmf import L12Nmf
from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.neighbours.hypergraph import Hypergraph
from hyperunmix.terms import GraphSmoothness, HalfNorm, State, Term, sparseness


@dataclass(frozen=True)
class HgNmf(Multiplicative):
    """Hypergraph-regularised L1/2-NMF.

        |X - AE|^2 + alpha * sum(sqrt(A)) + beta * trace(A' L A)

    L is the Laplacian of the hypergraph whose hyperedges hold a pixel and the `n_neighbours` spectra of
    its window that are closest to it.

    Wang, Qian and Tang, "Hypergraph-Regularized Sparse NMF for Hyperspectral Unmixing", IEEE JSTARS 9(2),
    2016, doi 10.1109/JSTARS.2015.2508448.
    As published: the objective, the updates, the 1e-4 cut-off, alpha from the data, delta, the window.
    Our reading: hyperedge weights divide by the squared mean distance and count the centre; the values of
    beta and n_neighbours; the stopping rule.
    """

    name = "hg-nmf"
    default_tol = L12Nmf.default_tol
    objective_factor = 2.0

    alpha: float | None = None  # None: the bands' sparseness
    beta: float = 0.1
    n_neighbours: int = 5
    window: int = 5

    def terms(self, state: State) -> list[Term]:
        alpha = sparseness(state.scene) if self.alpha is None else self.alpha
        hypergraph = Hypergraph.from_scene(state.scene, self.n_neighbours, self.window)
        return [HalfNorm(alpha / 2), GraphSmoothness(self.beta, hypergraph)]
