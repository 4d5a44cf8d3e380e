"""Which materials to keep: those that leave least unexplained, relative to how distinct they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperunmix.inversion.least_squares import NonNegativeFit
from hyperunmix.methods.auto.cells import Cells
from hyperunmix.methods.auto.pure_means import pure_brightness, settle, sparse_fit

_PRICE = 3.0  # a cell's cost is multiplied by this for each material that it needs
# How hard the search tries.
_CANDIDATES, _NEWCOMERS, _STRANGERS, _LEAVERS, _FINALISTS, _MOST_SWAPS = 16, 4, 3, 3, 3, 8


@dataclass(frozen=True)
class Search:
    cells: Cells
    known: np.ndarray  # unit vectors, kept as the first rows

    @cached_property
    def _weights(self) -> np.ndarray:
        return self.cells.sizes * self.cells.brightness * self.cells.calm

    def _cell_costs(self, shapes: np.ndarray) -> np.ndarray:
        amounts, misfits = sparse_fit(self.cells, shapes, 0.0, _PRICE - 1, self.cells.floor)
        return (misfits + self.cells.floor) * _PRICE ** np.maximum(np.count_nonzero(amounts, axis=1), 1)

    def _cost(self, shapes: np.ndarray) -> float:
        return float(self._weights @ self._cell_costs(shapes))

    def _distinctness(self, shapes: np.ndarray) -> np.ndarray:
        """How far each free endmember lies from any mixture of the others."""
        products = shapes @ shapes.T - 1e3 * np.eye(len(shapes))  # bars each from its own mixture
        mixtures = NonNegativeFit(shapes).from_products(products) @ shapes
        gaps = np.linalg.norm(shapes - mixtures, axis=1) + 1e-6
        return (gaps * pure_brightness(self.cells, shapes))[len(self.known) :]

    def _objective(self, shapes: np.ndarray) -> float:
        """By cost alone, a second shade of a common material would beat a rare material."""
        return self._cost(shapes) / self._distinctness(shapes).min()

    def _settled(self, shapes: np.ndarray, steps: int) -> np.ndarray:
        return settle(self.cells, shapes, len(self.known), steps)

    def _neediest(self, needs: np.ndarray, weights: np.ndarray, number: int) -> Iterator[np.ndarray]:
        """The shapes of the cells most in need, each unlike those before it."""
        for _ in range(number):
            shape = self.cells.shapes[(needs * weights).argmax()]
            needs = np.minimum(needs, 2 - 2 * self.cells.shapes @ shape)
            yield shape

    def _with_newcomer(self, shapes: np.ndarray) -> list[np.ndarray]:
        """`shapes` with one more, in several ways, the cheapest first."""
        needs = self._cell_costs(shapes) / _PRICE if len(shapes) else np.full(len(self._weights), 4.0)
        candidates = self._neediest(needs, self._weights, _CANDIDATES)
        return sorted((np.vstack([shapes, shape]) for shape in candidates), key=self._cost)

    def _with_stranger(self, shapes: np.ndarray) -> list[np.ndarray]:
        """`shapes` with a cell that they miss by far, however few its pixels."""
        misfits = sparse_fit(self.cells, shapes, 0.0, 0.0, 0.0)[1]
        weights = self.cells.brightness**2 * np.minimum(self.cells.sizes, 4)
        return [np.vstack([shapes, shape]) for shape in self._neediest(misfits, weights, _STRANGERS)]

    def _swaps(self, shapes: np.ndarray) -> Iterator[np.ndarray]:
        """Someone new in, and out goes one of those least missed, or the least distinct."""
        free = range(len(self.known), len(shapes))
        faintest = free[self._distinctness(shapes).argmin()]
        for more in self._with_newcomer(shapes)[:_NEWCOMERS] + self._with_stranger(shapes):
            without = {row: np.delete(more, row, axis=0) for row in free}
            least_missed = sorted((self._cost(fewer), row) for row, fewer in without.items())[:_LEAVERS]
            yield from (without[row] for row in sorted({faintest, *(row for _, row in least_missed)}))

    def best(self, count: int) -> np.ndarray:
        shapes = self.known
        while len(shapes) < count:
            shapes = self._settled(self._with_newcomer(shapes)[0], 3)
        shapes = self._settled(shapes, 40)
        for _ in range(_MOST_SWAPS):
            trials = sorted((self._settled(swap, 6) for swap in self._swaps(shapes)), key=self._objective)
            best = min((self._settled(trial, 40) for trial in trials[:_FINALISTS]), key=self._objective)
            if self._objective(best) > 0.99 * self._objective(shapes):
                break
            shapes = best
        return shapes
