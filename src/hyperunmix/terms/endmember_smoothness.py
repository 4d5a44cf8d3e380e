"""ASSC-WRNMF's piecewise smoothness of the spectra."""

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.kernels.penalties import add_curvature
from hyperunmix.scene import Scene
from hyperunmix.terms.contract import EndmemberPenalty
from hyperunmix.terms.state import State

_GAP = 1.8  # a wavelength step this many times the usual one nearby is a gap


def unbroken_triples(scene: Scene) -> np.ndarray:
    """Whether bands i, i + 1 and i + 2 follow each other with no band left out, gap or step backwards."""
    joined = np.diff(scene.band_numbers) == 1
    if scene.wavelengths is not None and len(joined) > 1:
        steps = np.diff(scene.wavelengths)
        steps = steps * np.sign(np.median(steps))
        nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 3, mode="reflect"), 7)
        joined &= (steps > 0) & (steps < _GAP * np.median(nearby, axis=1))
    return joined[1:] & joined[:-1]


class EndmemberSmoothness(EndmemberPenalty):
    """weight * sum(Q * C^2), where C is each value less the mean of its two spectral neighbours.

    Q = exp(-C^2 / eta) on an earlier `estimate` spares real edges, and is 0 across a gap.
    """

    def __init__(self, weight: float, estimate: np.ndarray, scene: Scene, eta: float = 1.0) -> None:
        estimate = np.asarray(estimate, np.float64)
        if estimate.shape[1:] != (scene.n_bands,):
            raise UnmixError(
                f"the estimate must be (endmember, band) on the scene's {scene.n_bands} usable bands, "
                f"not {estimate.shape}"
            )
        self.weight, self.shape = weight, estimate.shape
        self.unbroken = unbroken_triples(scene)
        curvature = estimate[:, 1:-1] - (estimate[:, :-2] + estimate[:, 2:]) / 2
        self.levels = np.exp(-(curvature**2) / eta) * self.unbroken

    def adaptive_strength(self) -> float:
        """The mean of Q once stretched to [0, 1]: near 1 for spectra that are smooth nearly everywhere."""
        levels = self.levels[:, self.unbroken]
        return (
            float((levels - levels.min()).mean() / np.ptp(levels)) if levels.size and np.ptp(levels) else 1.0
        )

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        endmembers = state.endmembers
        if not self.shape == endmembers.shape == numerator.shape == denominator.shape:
            raise UnmixError(
                f"the estimate and the buffers must have the endmembers' shape, {endmembers.shape}"
            )
        return add_curvature(endmembers, self.levels, float(self.weight), numerator, denominator)
