from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.terms import HalfNorm, PixelWeights, State, SubspaceStructure, Term


@dataclass(frozen=True)
class L21NmfSsr(Multiplicative):
    """L2,1 NMF with subspace structure regularisation.

        sum over pixels of |x - aE| + sparsity * sum(sqrt(A)) + structure * |A - ZA|^2

    Z is the pixels' low-rank self-representation: it minimises |Z|_* + gamma |X - ZX|^2.

    Zhou, Zhang, Wang, Bai, Tong, Zhang, Zhou and Hancock, "Subspace Structure Regularized Nonnegative
    Matrix Factorization for Hyperspectral Unmixing", IEEE JSTARS 13, 2020.
    As published: the two penalties, gamma and delta, after the authors' code.
    Our reading: the L2,1 norm runs over pixels; Z in closed form, within the working subspace; a split of
    the step that keeps it positive; both strengths.
    """

    name = "l21-nmf-ssr"
    default_max_iter = 1000

    delta: float = 5.0
    sparsity: float = 0.1
    structure: float = 0.01
    gamma: Positive = 0.01

    def terms(self, state: State) -> list[Term]:
        return [
            PixelWeights(state),
            HalfNorm(self.sparsity),
            SubspaceStructure(self.structure, self.gamma, state),
        ]
