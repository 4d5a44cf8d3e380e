"""What the engine asks of a term. It minimises

    |X - AE|^2 / 2  +  delta^2 |1 - sum(A)|^2 / 2  +  the terms' values

over non-negative abundances A (pixel, endmember) and endmembers E (endmember, band).
"""

from abc import ABC, abstractmethod

import numpy as np

from hyperunmix.terms.state import State


class Term:
    def refresh(self, state: State) -> None:
        """Recompute lagged weights from the current iterate. Called once before each iteration."""


class Penalty(Term, ABC):
    @abstractmethod
    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        """Write the gradient as `push - pull`, both non-negative; add `pull` to the numerator and `push`
        to the denominator, in place; return the term's value, which usually costs nothing more."""


class AbundancePenalty(Penalty):
    """Its buffers are (pixel, endmember)."""


class EndmemberPenalty(Penalty):
    """Its buffers are (endmember, band)."""


class Weighting(Term, ABC):
    """Replaces |X - AE|^2 / 2: `refresh` assigns to `state.band_weights` or `state.pixel_weights`."""

    @abstractmethod
    def misfit(self, state: State) -> float:
        """The weighted data term's value."""
