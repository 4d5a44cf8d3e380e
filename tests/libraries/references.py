"""Plain, slow statements of SUnSAL and MESMA."""

from itertools import combinations, product

import numpy as np


def sunsal_admm(pixels, endmembers, sparsity, tolerance=1e-4, max_iter=1000):
    """The paper's ADMM with non-negativity, and its rule for balancing the two residuals."""
    gram, products = endmembers @ endmembers.T, pixels @ endmembers.T
    penalty, identity = 10 * sparsity + 0.01, np.eye(len(gram))
    inverse = np.linalg.inv(gram + penalty * identity)
    free, dual = products @ inverse, np.zeros_like(products)
    clipped = free
    for step in range(max_iter):
        before, clipped = clipped, np.maximum(free - dual - sparsity / penalty, 0)
        free = (products + penalty * (clipped + dual)) @ inverse
        dual -= free - clipped
        if step % 10 == 1:
            apart, moved = np.linalg.norm(free - clipped), penalty * np.linalg.norm(clipped - before)
            if max(apart, moved) < tolerance * np.sqrt(free.size):
                break
            if max(apart, moved) > 10 * min(apart, moved):
                change = 2 if apart > moved else 0.5
                penalty, dual = penalty * change, dual / change
                inverse = np.linalg.inv(gram + penalty * identity)
    return clipped


def mesma_by_trial(pixel, spectra, classes, max_classes, fractions, brightness, max_rmse, min_gain):
    """{row: fraction} of the chosen model."""
    groups = [np.flatnonzero(classes == name) for name in dict.fromkeys(classes)]
    winner, previous = (np.inf, {}), np.inf
    for size in range(1, max_classes + 1):
        best = (np.inf, {})
        for rows in (list(rows) for chosen in combinations(groups, size) for rows in product(*chosen)):
            amounts = np.linalg.lstsq(spectra[rows].T, pixel)[0]
            rmse = np.sqrt(np.mean((pixel - amounts @ spectra[rows]) ** 2))
            within = fractions[0] <= amounts.min() and amounts.max() <= fractions[1]
            if within and brightness[0] <= amounts.sum() <= brightness[1] and rmse <= min(max_rmse, best[0]):
                best = (rmse, dict(zip(rows, amounts, strict=True)))
        if best[0] <= previous - min_gain and best[0] < winner[0]:
            winner = best
        previous = best[0]
    return winner[1]
