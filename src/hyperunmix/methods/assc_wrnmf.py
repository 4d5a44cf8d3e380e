from dataclasses import dataclass
from typing import Literal

from hyperunmix.engine.loop import minimise
from hyperunmix.engine.stopping import Monitor
from hyperunmix.errors import UnmixError
from hyperunmix.methods.base import Run
from hyperunmix.methods.parameters import Positive
from hyperunmix.methods.weighted_residual import WeightedResidual
from hyperunmix.neighbours.averages import adaptive_average
from hyperunmix.scene import Scene
from hyperunmix.terms import EndmemberSmoothness, ReweightedSparsity, State, Term

_ESTIMATE_ITERATIONS = 50


@dataclass(frozen=True)
class AsscWrnmf(WeightedResidual):
    """Weighted-residual NMF under an adaptive spatial-spectral constraint.

        |(X - AE) w|^2 / 2 + lambda1 * sum(A / (map's norm + eps) / (neighbours' mean + eps))
                           + lambda2 * sum(Q * (E's curvature across bands)^2)

    A band's weight w is exp(-its residual norm / mu). A pixel's neighbours are those whose spatial-spectral
    similarity exceeds `threshold` times the best. Q spares the edges that unconstrained NMF finds in the
    spectra. The run ends when the objective changes by less than tol (absolute), or at max_iter.

    Chen and Qi, "Weighted Residual NMF for Hyperspectral Image Unmixing Based on an Adaptive
    Spatial-Spectral Constraint", Journal of Signal Processing 41(3), 2025, doi 10.12466/xhcl.2025.03.013.
    As published: the terms, the order of the steps, both stopping rules and the parameters' values.
    Our reading: every equation, rebuilt from the paper's prose; least certain are the similarity's decay
    with distance and lambda2's formula. Neighbours are sought in a window, the centre aside. Q's estimate
    takes 50 iterations. The smoothness gradient is split by sign, to keep E positive. The objective that tol
    watches includes the sum-to-one row. The paper gives mu as both 30 and 20, and one sigma for the two.
    lambda1, lambda2, mu and tol are taken to be for its 128 x 128 pixels, and follow the scene's size unless
    size_normalised is false.
    """

    name = "assc-wrnmf"
    default_tol = 1e-3

    mu: Positive = 30.0
    lambda1: float = 0.1
    lambda2: float | None = None  # None: from how smooth the estimate is
    threshold: Positive = 0.7
    sigma1: Positive = 1.0
    sigma2: Positive = 1.0
    decay: Literal["power", "gaussian"] = "power"
    eta: Positive = 1.0
    window: int = 7

    def terms(self, state: State) -> list[Term]:
        if self.threshold >= 1:
            raise UnmixError(f"threshold must be between 0 and 1, not {self.threshold}")
        scene, size = state.scene, self.size(state.scene)
        average = adaptive_average(scene, self.threshold, self.sigma1, self.sigma2, self.window, self.decay)
        sparsity = ReweightedSparsity(self.lambda1 * size**0.5, average, spectral=True, eps=self.eps)
        estimate = state.copy()
        minimise(estimate, [], 0.0, Monitor(_ESTIMATE_ITERATIONS), "estimating spectra")
        smoothness = EndmemberSmoothness(size, estimate.endmembers, scene, self.eta)
        smoothness.weight *= smoothness.adaptive_strength() if self.lambda2 is None else self.lambda2
        return [self.band_weights(scene), sparsity, smoothness]

    def monitor(self, scene: Scene, run: Run) -> Monitor:
        monitor = super().monitor(scene, run)
        monitor.tol, monitor.absolute = monitor.tol * self.size(scene), True
        return monitor
