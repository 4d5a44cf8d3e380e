"""Which materials explain the cells best: greedy growth, then swaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperunmix.methods.auto.cells import Cells
from hyperunmix.methods.auto.pure_means import pure_brightness, settle, sparse_fit

_PRICE = 3.0  # a cell's cost is multiplied by this for each material that it needs
_CANDIDATES = 16
_NEWCOMERS_TRIED = 4
_MOST_SWAPS = 8
# A rare material lowers the cost little. It still replaces one that stands out this many times less.
_MORE_DISTINCT = 4.0


@dataclass(frozen=True)
class Search:
    cells: Cells
    known: np.ndarray  # unit vectors, kept as the first rows

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.cells.sizes * self.cells.brightness**2 * self.cells.calm

    def _cell_costs(self, shapes: np.ndarray) -> np.ndarray:
        amounts, misfits = sparse_fit(self.cells, shapes, 0.0, _PRICE - 1, self.cells.floor)
        return (misfits + self.cells.floor) * _PRICE ** np.maximum(np.count_nonzero(amounts, axis=1), 1)

    def _cost(self, shapes: np.ndarray) -> float:
        return float(np.log(self._weights @ self._cell_costs(shapes)))

    def _log_volume(self, shapes: np.ndarray) -> float:
        gram = shapes @ shapes.T + 1e-8 * np.eye(len(shapes))
        return float(np.linalg.slogdet(gram)[1] / 2 + np.log(pure_brightness(self.cells, shapes)).sum())

    def _settled(self, shapes: np.ndarray, steps: int) -> np.ndarray:
        return settle(self.cells, shapes, len(self.known), steps)

    def _spread_out(self, needs: np.ndarray, weights: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """The shapes of the cells most in need, each unlike those before it."""
        for _ in range(number):
            shape = self.cells.shapes[(needs * weights).argmax()]
            needs = np.minimum(needs, 2 - 2 * self.cells.shapes @ shape)
            yield shape

    def _extensions(self, shapes: np.ndarray) -> list[np.ndarray]:
        """`shapes` with one more, in several ways, the cheapest first."""
        needs = self._cell_costs(shapes) / _PRICE if len(shapes) else np.full(len(self._weights), 4.0)
        candidates = self._spread_out(needs, self._weights, _CANDIDATES)
        return sorted((np.vstack([shapes, shape]) for shape in candidates), key=self._cost)

    def _reductions(self, shapes: np.ndarray) -> list[np.ndarray]:
        """`shapes` without one of those before the last, the cheapest first."""
        free = range(len(self.known), len(shapes) - 1)
        return sorted((np.delete(shapes, row, axis=0) for row in free), key=self._cost)

    def _cheaper(self, shapes: np.ndarray) -> np.ndarray | None:
        extensions = self._extensions(shapes)[:_NEWCOMERS_TRIED]
        trials = [self._settled(one, 8) for more in extensions for one in self._reductions(more)[:2]]
        best = self._settled(min(trials, key=self._cost), 30)
        return best if self._cost(best) < self._cost(shapes) - 0.005 else None

    def _more_distinct(self, shapes: np.ndarray) -> np.ndarray | None:
        misfits = sparse_fit(self.cells, shapes, 0.0, 0.0, 0.0)[1]
        strangers = self._spread_out(misfits, self.cells.brightness**2 * np.minimum(self.cells.sizes, 4), 3)
        trials = [
            self._settled(one, 20)
            for shape in strangers
            for one in self._reductions(np.vstack([shapes, shape]))[:2]
        ]
        growth = np.array([self._log_volume(one) for one in trials]) - self._log_volume(shapes)
        loss = np.array([self._cost(one) for one in trials]) - self._cost(shapes)
        merit = np.where(growth > np.log(_MORE_DISTINCT), growth / 2 - loss, 0)
        return trials[merit.argmax()] if merit.max() > 0 else None

    def best(self, count: int) -> np.ndarray:
        shapes = self.known
        while len(shapes) < count:
            shapes = self._settled(self._extensions(shapes)[0], 3)
        shapes = self._settled(shapes, 30)
        for improved in (self._cheaper, self._more_distinct):
            for _ in range(_MOST_SWAPS):
                if (better := improved(shapes)) is None:
                    break
                shapes = better
        return self._settled(shapes, 40)
