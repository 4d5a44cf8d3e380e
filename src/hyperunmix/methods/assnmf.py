from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.neighbours.averages import box_average
from hyperunmix.terms import AbundanceSeparation, LogRoughness, State, Term

_PUBLISHED_PIXELS = 64 * 64
_ROUGHNESS_FLOOR = 1e-4  # a pixel; keeps the logarithm of a flat map finite


@dataclass(frozen=True)
class Assnmf(Multiplicative):
    """NMF with abundance separation and smoothness.

        |X - AE|^2 / 2 - separation * J1 + smoothness / 2 * sum over maps of log(eps + |a - Ma|^2)

    J1 grows as the maps, each scaled to sum to 1, differ pairwise. M averages a pixel's surroundings.

    Liu, Xia, Wang and Zhang, "An Approach Based on Constrained Nonnegative Matrix Factorization to Unmix
    Hyperspectral Data", IEEE TGRS 49(2), 2011.
    As published: one term that separates the maps and one that draws a pixel to its surroundings.
    Our reading: both formulas; a plain window mean for the paper's eight blocks; the weights, which are
    stated for 64 x 64 pixels and grow with the scene unless size_normalised is false.
    """

    name = "assnmf"

    separation: float = 400.0
    smoothness: float = 2.0
    window: int = 5
    size_normalised: bool = True

    def terms(self, state: State) -> list[Term]:
        scene = state.scene
        size = scene.n_pixels / _PUBLISHED_PIXELS if self.size_normalised else 1.0
        surroundings = box_average(scene, self.window, with_centre=False)
        return [
            AbundanceSeparation(self.separation * size),
            LogRoughness(self.smoothness * size, surroundings, _ROUGHNESS_FLOOR * scene.n_pixels),
        ]
