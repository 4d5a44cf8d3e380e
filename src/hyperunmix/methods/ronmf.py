from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.terms import Orthogonality, ReweightedSparsity, State, Term


@dataclass(frozen=True)
class Ronmf(Multiplicative):
    """NMF with reweighted sparsity and orthogonal endmembers.

        |X - AE|^2 / 2 + sparsity * sum(A / (previous A + eps)) + orthogonality / 2 * |EE' - I|^2

    Dong, Chen and Chen, "Reweight Sparse and Orthogonal Nonnegative Matrix Factorization for Hyperspectral
    Unmixing", Computer Applications and Software, 2022(7).
    As published: endmember orthogonality added to reweighted sparse NMF.
    Our reading: both formulas, eps and both strengths.
    """

    name = "ronmf"
    default_max_iter = 1000

    sparsity: float = 0.01
    orthogonality: float = 0.001
    eps: Positive = 1e-2

    def terms(self, state: State) -> list[Term]:
        return [ReweightedSparsity(self.sparsity, eps=self.eps), Orthogonality(self.orthogonality)]
