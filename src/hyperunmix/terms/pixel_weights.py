"""Less weight for the pixels that fit worst: the L2,1 data term."""

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.kernels.planes import over_parts
from hyperunmix.kernels.sweep import inverse_residual_norms
from hyperunmix.neighbours.product import as_plane
from hyperunmix.terms.contract import Weighting
from hyperunmix.terms.state import State


class PixelWeights(Weighting):
    """The sum of the pixels' residual norms, minimised by weighting each with 1 / max(norm, floor)."""

    def __init__(self, state: State, floor: float = 1e-3) -> None:
        self.floor, self.coordinates, scene = floor, state.coordinates, state.scene
        outside: np.ndarray | float = 0.0
        if len(state.basis) < scene.n_bands:
            lengths = scene.map_blocks(
                lambda block, *_: np.square(block.pixels, dtype=np.float64).sum(axis=1)
            )
            inside = sum(np.square(plane, dtype=np.float64) for plane in state.coordinates.T)
            outside = np.maximum(np.concatenate(list(lengths)) - inside, 0)
        self.outside = as_plane(outside, scene.n_pixels)

    def refresh(self, state: State) -> None:
        if state.coordinates is not self.coordinates:
            raise UnmixError("PixelWeights was made for another run; make it anew in `terms`")
        spectra = np.ascontiguousarray(state.basis @ state.endmembers.T, np.float32)
        arguments = (state.coordinates.T, self.outside, spectra, self.floor, state.weight_plane)
        self.norms = over_parts(inverse_residual_norms, state.maps, *arguments)
        state.measure()

    def misfit(self, state: State) -> float:
        return self.norms
