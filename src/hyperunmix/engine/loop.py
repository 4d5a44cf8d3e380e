"""Multiplicative updates over any list of terms."""

from collections.abc import Sequence

import numpy as np

from hyperunmix import progress
from hyperunmix.engine.stopping import Monitor
from hyperunmix.errors import UnmixError
from hyperunmix.terms import AbundancePenalty, EndmemberPenalty, State, Term, Weighting


def minimise(
    state: State,
    terms: Sequence[Term],
    delta: float,
    monitor: Monitor,
    label: str = "iterating",
    objective_factor: float = 1.0,
) -> None:
    """Advance `state` until `monitor` stops it: refresh the lagged weights, step E, then step A."""
    on_abundances = [term for term in terms if isinstance(term, AbundancePenalty)]
    on_endmembers = [term for term in terms if isinstance(term, EndmemberPenalty)]
    weightings = [term for term in terms if isinstance(term, Weighting)]
    if len(on_abundances) + len(on_endmembers) + len(weightings) != len(terms):
        raise UnmixError("every term must be one of AbundancePenalty, EndmemberPenalty and Weighting")
    if len(weightings) > 1:
        names = " and ".join(type(term).__name__ for term in weightings)
        raise UnmixError(f"{names} each replace the data term; keep one of them")
    for_abundances = state.new_buffer(), state.new_buffer()
    for_endmembers = np.zeros_like(state.endmembers), np.zeros_like(state.endmembers)

    def evaluate() -> float:
        """The objective, with the gradients for the next iteration as a by-product."""
        for term in terms:
            term.refresh(state)
        value = weightings[0].misfit(state) if weightings else float(np.add.reduce(state.band_residuals)) / 2
        for term in on_endmembers:
            value += term.add_to(*for_endmembers, state)
        for term in on_abundances:
            value += term.add_to(*for_abundances, state)
        return objective_factor * (value + delta**2 / 2 * state.sum_misfit)

    evaluate()
    with progress.task(label, monitor.max_iter) as advance:
        while True:
            state.step_endmembers(*for_endmembers)
            state.step_abundances(*for_abundances, delta)
            advance(1)
            if monitor.is_done(evaluate(), state.endmembers, state.abundances, state.scene.scale):
                return
