"""The multiplicative step on the abundances, fused with the sums that the next endmember step needs."""

import numpy as np

from hyperunmix.kernels.jit import kernel
from hyperunmix.kernels.planes import PART, STRIDE
from hyperunmix.kernels.simd import LANES, load, maximum, splat, sqrt, store, total, where_at_least
from hyperunmix.kernels.tiles import TILE, add_products, drain, fetch_ahead, keep, mix, new_lane_sums

_TINY = 1e-15  # shrinking abundances stop here: products of smaller ones would be slow denormals


@kernel
def sweep(
    first: int,
    last: int,
    sums: np.ndarray,
    abundances: np.ndarray,
    data: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    update: bool,
    coefficients: np.ndarray,
    delta_squared: float,
    numerator: np.ndarray,
    denominator: np.ndarray,
) -> None:
    """If `update`, A *= (g XE' + delta^2 + numerator) / (g AEE' + delta^2 sum(A) + denominator), and
    both buffers are cleared. Then moments[part] = (gA)'[X A] and sums[part] = |1 - sum(A)|^2.

    The data's planes come strongest first. g is the one plane of `weights`, and
    `coefficients` is [E EE'] with E in the data's coordinates.
    """
    count, n_pixels = abundances.shape
    rank = data.shape[0]
    spectra, overlaps = coefficients[:, :rank], coefficients[:, rank:]
    scratch = np.empty((2 * count, STRIDE), np.float32)
    weighted = np.empty((count, TILE), np.float32)
    # The objective is a small difference of the largest sums, so those are kept in float64.
    strong = min(4, rank)
    signal, faint = data[:strong], data[strong:]
    with_signal, with_self = new_lane_sums(count, strong, np.float64), new_lane_sums(count, count, np.float64)
    with_faint = new_lane_sums(count, rank - strong, np.float32)
    zero = splat(0.0)
    for part in range(first, last):
        misses = zero
        for start in range(part * PART, min((part + 1) * PART, n_pixels), TILE):
            stop = min(start + TILE, n_pixels)
            for left in range(start, stop if update else start, STRIDE):
                for row in range(count):
                    keep(mix(spectra, row, data, left), scratch, row)
                    keep(mix(overlaps, row, abundances, left), scratch, count + row)
                for at in range(left, left + STRIDE, LANES):
                    fetch_ahead(data, at)
                    fetch_ahead(abundances, at)
                    fetch_ahead(numerator, at)
                    fetch_ahead(denominator, at)
                    weight, whole = load(weights, 0, at), zero
                    for row in range(count):
                        whole += load(abundances, row, at)
                    for row in range(count):
                        pull = weight * load(scratch, row, at - left) + delta_squared
                        push = weight * load(scratch, count + row, at - left) + delta_squared * whole
                        above = maximum(pull, zero) + load(numerator, row, at)
                        below = maximum(zero - pull, zero) + load(denominator, row, at) + push
                        old = load(abundances, row, at)
                        new = maximum(old * above / maximum(below, 1e-30), _TINY)
                        store(abundances, row, at, where_at_least(old, _TINY, new))
                        store(numerator, row, at, zero)
                        store(denominator, row, at, zero)
            for at in range(start, stop, LANES):
                weight, whole = load(weights, 0, at), zero
                for row in range(count):
                    values = load(abundances, row, at)
                    whole += values
                    store(weighted, row, at - start, weight * values)
                misses += where_at_least(whole, _TINY, (1.0 - whole) * (1.0 - whole))
            add_products(weighted, signal, start, stop, with_signal)
            add_products(weighted, faint, start, stop, with_faint)
            add_products(weighted, abundances, start, stop, with_self, True)
        drain(with_signal, moments[part, :, :strong])
        drain(with_faint, moments[part, :, strong:rank])
        drain(with_self, moments[part, :, rank:])
        for row in range(count):
            for other in range(row):
                moments[part, other, rank + row] = moments[part, row, rank + other]
        sums[part] = total(misses)


@kernel
def inverse_residual_norms(
    first: int,
    last: int,
    sums: np.ndarray,
    abundances: np.ndarray,
    data: np.ndarray,
    outside: np.ndarray,
    spectra_by_coordinate: np.ndarray,
    floor: float,
    weights: np.ndarray,
) -> None:
    """weights = 1 / max(|x - aE|, floor), and the norms' sum. `outside` is x's energy off the coordinates."""
    n_pixels = abundances.shape[1]
    scratch = np.empty((1, STRIDE), np.float32)
    for part in range(first, last):
        norms = splat(0.0)
        for left in range(part * PART, min((part + 1) * PART, n_pixels), STRIDE):
            a = b = c = d = splat(0.0)
            for plane in range(data.shape[0]):
                model = mix(spectra_by_coordinate, plane, abundances, left)
                e, f = load(data, plane, left) - model[0], load(data, plane, left + LANES) - model[1]
                g = load(data, plane, left + 2 * LANES) - model[2]
                h = load(data, plane, left + 3 * LANES) - model[3]
                a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
            keep((a, b, c, d), scratch, 0)
            for at in range(left, left + STRIDE, LANES):
                norm = sqrt(load(scratch, 0, at - left) + load(outside, 0, at))
                norms += norm
                store(weights, 0, at, 1.0 / maximum(norm, floor))
        sums[part] = total(norms)
