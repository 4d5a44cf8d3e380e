"""Less weight for the bands that fit worst."""

from dataclasses import dataclass

import numpy as np

from hyperunmix.terms.contract import Weighting
from hyperunmix.terms.state import State


@dataclass
class BandWeights(Weighting):
    """Each band's residual is multiplied by exp(-its norm / mu), from the previous iterate."""

    mu: float

    def refresh(self, state: State) -> None:
        np.exp(np.sqrt(state.band_residuals) * (-2 / self.mu), out=state.band_weights)

    def misfit(self, state: State) -> float:
        return float(state.band_weights @ state.band_residuals) / 2
