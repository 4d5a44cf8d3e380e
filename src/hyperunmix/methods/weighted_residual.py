"""What ASSC-WRNMF shares with its two forerunners."""

from dataclasses import dataclass

from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.parameters import Positive
from hyperunmix.scene import Scene
from hyperunmix.terms import BandWeights

_PUBLISHED_PIXELS = 128 * 128  # the scene on which the ASSC-WRNMF paper chose its weights


@dataclass(frozen=True)
class SizeNormalised(Multiplicative):
    default_max_iter = 1000

    eps: Positive = 1e-6
    size_normalised: bool = True

    def size(self, scene: Scene) -> float:
        """The scene's pixel count over the paper's. A norm over the pixels grows like its square root."""
        return scene.n_pixels / _PUBLISHED_PIXELS if self.size_normalised else 1.0


@dataclass(frozen=True)
class WeightedResidual(SizeNormalised):
    mu: Positive = 20.0  # the residual norm at which a band's weight falls to 1/e
    beta: float = 0.5  # the weight that the sum-to-one row has among the bands

    def band_weights(self, scene: Scene) -> BandWeights:
        return BandWeights(self.mu * self.size(scene) ** 0.5)

    def sum_weight(self) -> float:
        return self.beta * self.delta
