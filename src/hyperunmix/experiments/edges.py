"""Where a reference has edges. The paper gives its regions' sizes and no places, so a rule chooses them."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hyperunmix.evaluation.regions import Region


def edge_strength(abundances: np.ndarray) -> np.ndarray:
    """(y, x) length of the abundances' gradient."""
    return np.sqrt(np.square(np.gradient(abundances, axis=(0, 1))).sum(axis=(0, -1)))


def choose_regions(abundances: np.ndarray, sides: Sequence[int]) -> dict[str, Region]:
    """The smallest square goes where edges are weakest. Each other takes the most edge that is left."""
    edges = edge_strength(abundances)
    regions: dict[str, Region] = {}
    for number in np.argsort(sides, kind="stable"):
        side = sides[number]
        sums = edges
        for axis in (0, 1):
            sums = sliding_window_view(sums, side, axis).sum(axis=-1)
        top, left = map(int, np.unravel_index(sums.argmax() if regions else sums.argmin(), sums.shape))
        regions[f"region {number + 1}"] = region = Region(top, top + side, left, left + side)
        edges[region.slices(edges.shape)] = 0
    return dict(sorted(regions.items()))
