from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.terms import State, Term


@dataclass(frozen=True)
class Nmf(Multiplicative):
    """Non-negative matrix factorisation with a soft sum-to-one row.

        |X - AE|^2 / 2 + delta^2 |1 - sum(A)|^2 / 2

    The other multiplicative methods add to this objective. delta=0 gives unconstrained NMF.

    Lee and Seung, "Algorithms for Non-negative Matrix Factorization", NIPS 2000.
    As published: the updates, and the sum-to-one row as the hypergraph paper states it.
    Our reading: the stopping rule; negative data go to the denominator.
    """

    name = "nmf"

    def terms(self, state: State) -> list[Term]:
        return []
