from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.neighbours.averages import reconstruction_average
from hyperunmix.terms import NeighbourhoodPreservation, State, Term


@dataclass(frozen=True)
class Npnmf(Multiplicative):
    """Neighbourhood-preserving NMF.

        |X - AE|^2 / 2 + smoothness / 2 * |A - CA|^2

    A row of C sums to 1 and best rebuilds a pixel's spectrum from its eight neighbours'.

    Mei, He, Shen and Belkacem, "Neighborhood Preserving Nonnegative Matrix Factorization for Spectral
    Mixture Analysis", IGARSS 2013.
    As published: abundances keep each pixel's linear reconstruction from its neighbours.
    Our reading: the penalty's form, the neighbourhood, the ridge and the strength.
    """

    name = "npnmf"

    smoothness: float = 1.0
    ridge: Positive = 1e-3

    def terms(self, state: State) -> list[Term]:
        return [
            NeighbourhoodPreservation(self.smoothness, reconstruction_average(state.scene, 3, self.ridge))
        ]
