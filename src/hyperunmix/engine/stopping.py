"""The record of a run, and the rules that end it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hyperunmix.errors import UnmixError


@dataclass(frozen=True)
class Iterate:
    """What a callback sees after each iteration. The arrays are its own to keep."""

    iteration: int
    objective: float
    endmembers: np.ndarray  # (endmember, good band), in the input's units
    abundances: np.ndarray  # (valid pixel, endmember), before they are made to sum to 1


@dataclass
class Monitor:
    """Stops at `max_iter`, when the callback returns true, or when the objective changes by less than
    `tol`: once if `absolute`, or else relative to its size and ten times running, as slow runs stall."""

    max_iter: int
    tol: float = 0.0
    absolute: bool = False
    callback: Callable[[Iterate], object] | None = None
    objective: list[float] = field(default_factory=list)
    stop_reason: str = ""
    _calm_iterations: int = 0

    def is_done(self, value: float, endmembers: np.ndarray, abundances: np.ndarray, scale: float) -> bool:
        """Record the objective after one more iteration."""
        if not abs(value) < np.inf:
            raise UnmixError(f"the method diverged at iteration {len(self.objective) + 1}; lower its weights")
        previous = self.objective[-1] if self.objective else np.inf
        self.objective.append(value)
        iteration = len(self.objective)
        is_calm = abs(previous - value) < self.tol * (1.0 if self.absolute else abs(value))
        self._calm_iterations = self._calm_iterations + 1 if is_calm else 0
        if self.callback and self.callback(
            Iterate(iteration, value, endmembers * scale, np.array(abundances))
        ):
            self.stop_reason = "callback"
        elif self._calm_iterations >= (1 if self.absolute else 10):
            self.stop_reason = "converged"
        elif iteration >= self.max_iter:
            self.stop_reason = "max_iter"
        return bool(self.stop_reason)
