"""Moving each endmember to the centre of the cells that are made of it alone."""

import numpy as np

from hyperunmix.inversion.least_squares import NonNegativeFit
from hyperunmix.kernels.auto_cells import prune
from hyperunmix.methods.auto.cells import Cells, unit

# A material's own variation mimics a little of the others. So one counts as present only with this share,
_LEAST_SHARE = 0.15
# and only if it explains this many times what is left unexplained.
_LEAST_GAIN = 3.0
_MIXED_WEIGHT = 0.1  # for each material after a cell's first


def sparse_fit(
    cells: Cells, shapes: np.ndarray, least_share: float, least_gain: float, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """The cells' amounts of those `shapes` that they clearly hold, and their squared residuals."""
    fit, products = NonNegativeFit(shapes), cells.shapes @ shapes.T
    amounts, misfits = fit.from_products(products), np.empty(len(products))
    work, support = np.empty((len(shapes) + 1,) * 2), np.empty(len(shapes), np.int64)
    prune(fit.gram, products, least_share, least_gain, floor, amounts, misfits, work, support)
    return amounts, misfits


def _votes(cells: Cells, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells' amounts, and the (cell, endmember) weight of each cell in each endmember."""
    amounts, misfits = sparse_fit(cells, shapes, _LEAST_SHARE, _LEAST_GAIN, 0.0)
    weights = cells.sizes * np.sqrt(cells.brightness * cells.calm) / (misfits + cells.floor)
    weights *= _MIXED_WEIGHT ** np.count_nonzero(amounts, axis=1)
    return amounts, amounts**2 * (weights / np.maximum(amounts.sum(axis=1), 1e-9))[:, None]


def settle(cells: Cells, shapes: np.ndarray, n_known: int, steps: int) -> np.ndarray:
    """Alternate sparse fits with a robust regression of the cells on them. The first `n_known` stay."""
    for _ in range(steps):
        amounts, votes = _votes(cells, shapes)
        votes = votes[:, n_known:].T
        system = votes @ amounts[:, n_known:]
        system += np.diag(1e-3 * np.diag(system) + 1e-30)
        change = np.linalg.solve(system, votes @ cells.shapes - votes @ amounts @ shapes)
        shapes = np.vstack([shapes[:n_known], unit(shapes[n_known:] + change)])
        if np.abs(change).max() < 2e-4:
            break
    return shapes


def pure_brightness(cells: Cells, shapes: np.ndarray) -> np.ndarray:
    """How bright each endmember is where it is purest."""
    amounts, _ = sparse_fit(cells, shapes, _LEAST_SHARE, _LEAST_GAIN, 0.0)
    shares = amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-9)
    weights = cells.sizes[:, None] * shares**16 + 1e-30
    return cells.brightness @ weights / weights.sum(axis=0)
