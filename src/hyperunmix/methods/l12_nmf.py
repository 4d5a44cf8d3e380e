from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.terms import HalfNorm, State, Term, sparseness


@dataclass(frozen=True)
class L12Nmf(Multiplicative):
    """NMF with L1/2 sparsity.

        |X - AE|^2 / 2 + sparsity * sum(sqrt(A))

    Qian, Jia, Zhou and Robles-Kelly, "Hyperspectral Unmixing via L1/2 Sparsity-Constrained Nonnegative
    Matrix Factorization", IEEE TGRS 49(11), 2011.
    As published: the objective, the updates, the 1e-4 cut-off, and the weight taken from the data, as the
    hypergraph paper restates them.
    Our reading: the stopping rule.
    """

    name = "l12-nmf"
    # The published weight is strong: left to run on, it drains the rarest material of its pixels.
    default_tol = 1e-4

    sparsity: float | None = None  # None: the bands' sparseness

    def terms(self, state: State) -> list[Term]:
        return [HalfNorm(sparseness(state.scene) if self.sparsity is None else self.sparsity)]
