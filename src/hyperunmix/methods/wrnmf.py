from dataclasses import dataclass

from hyperunmix.methods.weighted_residual import WeightedResidual
from hyperunmix.neighbours.averages import box_average
from hyperunmix.terms import ReweightedSparsity, State, Term


@dataclass(frozen=True)
class Wrnmf(WeightedResidual):
    """Weighted-residual NMF with spatial regularisation.

        |(X - AE) w|^2 / 2 + sparsity * sum(A / (window mean of A + eps))

    A band's weight w is exp(-its residual norm / mu). Both weights follow the previous iterate.

    Ince and Dobigeon, "Weighted Residual NMF with Spatial Regularization for Hyperspectral Unmixing",
    IEEE GRSL 19, 2022.
    As published: band weights from the residual, a spatially weighted L1 term, and delta.
    Our reading: both weights' formulas, the window and the strength. mu, beta and eps are those that the
    ASSC-WRNMF paper borrows. mu is stated for 128 x 128 pixels and follows the scene's size unless
    size_normalised is false.
    """

    name = "wrnmf"

    sparsity: float = 0.003
    window: int = 3

    def terms(self, state: State) -> list[Term]:
        average = box_average(state.scene, self.window, with_centre=True)
        return [self.band_weights(state.scene), ReweightedSparsity(self.sparsity, average, eps=self.eps)]
