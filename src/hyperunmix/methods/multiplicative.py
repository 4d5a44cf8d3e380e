"""The base of every method that runs on the engine."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hyperunmix.engine.loop import minimise
from hyperunmix.engine.stopping import Monitor
from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.methods.starts import start_abundances, start_endmembers
from hyperunmix.scene import Scene
from hyperunmix.terms import State, Term

_SPARE_DIRECTIONS = 8  # beyond the materials' own, for the spectra's variability


@dataclass(frozen=True)
class Multiplicative(Method):
    """A subclass adds its parameters as fields, and lists its terms."""

    sample_size: ClassVar[int | None] = None
    options: ClassVar[frozenset[str]] = frozenset({"max_iter", "tol", "init", "known", "callback"})
    default_max_iter: ClassVar[int] = 3000
    default_tol: ClassVar[float] = 1e-6
    objective_factor: ClassVar[float] = 1.0  # 2 where the paper has no 1/2 on the data term

    delta: float = 15.0  # the weight of the sum-to-one row
    full_bands: bool = False  # iterate on every band, not on the leading singular directions

    @abstractmethod
    def terms(self, state: State) -> list[Term]:
        """The terms for `state.scene`; `state` is at the start."""

    def sum_weight(self) -> float:
        return self.delta

    def monitor(self, scene: Scene, run: Run) -> Monitor:
        tol = self.default_tol if run.tol is None else run.tol
        return Monitor(run.max_iter or self.default_max_iter, tol, callback=run.callback)

    def start(self, scene: Scene, count: int, run: Run) -> State:
        endmembers = start_endmembers(scene, count, run)
        rank = (count + _SPARE_DIRECTIONS + 3) // 4 * 4
        rank = scene.n_bands if self.full_bands or 2 * rank > scene.n_bands else rank
        n_fixed = 0 if run.known is None else len(run.known)
        return State(scene, endmembers, start_abundances(scene, endmembers, run), rank, n_fixed)

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        state, monitor = self.start(scene, count, run), self.monitor(scene, run)
        minimise(state, self.terms(state), self.sum_weight(), monitor, self.name, self.objective_factor)
        state.finish_on_all_bands()
        solver = LeastSquares(state.endmembers, "fcls" if self.delta else "scaled")
        return Fit(
            state.endmembers, solver, state.abundances, np.array(monitor.objective), monitor.stop_reason
        )
