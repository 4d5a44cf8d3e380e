"""Small matrix products on a tile of planes, for other kernels to inline."""

import numpy as np

from hyperunmix.kernels.jit import inlined
from hyperunmix.kernels.simd import LANES, add_product, load, splat, store

TILE = 256  # pixels whose planes stay in the first-level cache between a step and its sums


@inlined
def mix(coefficients: np.ndarray, row: int, planes: np.ndarray, at: int) -> tuple:
    """coefficients[row] @ planes, for STRIDE pixels."""
    a = b = c = d = splat(0.0)
    for plane in range(planes.shape[0]):
        weight = splat(coefficients[row, plane])
        a += weight * load(planes, plane, at)
        b += weight * load(planes, plane, at + LANES)
        c += weight * load(planes, plane, at + 2 * LANES)
        d += weight * load(planes, plane, at + 3 * LANES)
    return a, b, c, d


@inlined
def keep(mixed: tuple, scratch: np.ndarray, row: int) -> None:
    store(scratch, row, 0, mixed[0])
    store(scratch, row, LANES, mixed[1])
    store(scratch, row, 2 * LANES, mixed[2])
    store(scratch, row, 3 * LANES, mixed[3])


@inlined
def add_products(left: np.ndarray, right: np.ndarray, start: int, stop: int, lane_sums: np.ndarray) -> None:
    """lane_sums += left @ right.T, where `left` holds only the tile, four rows of `right` at a time."""
    top = right.shape[0] - 1
    for row in range(left.shape[0]):
        for plane in range(0, top + 1, 4):
            a, b = load(lane_sums, row, plane * LANES), load(lane_sums, row, (plane + 1) * LANES)
            c, d = load(lane_sums, row, (plane + 2) * LANES), load(lane_sums, row, (plane + 3) * LANES)
            for at in range(start, stop, LANES):
                values = load(left, row, at - start)
                a = add_product(a, values, load(right, plane, at))
                b = add_product(b, values, load(right, min(plane + 1, top), at))
                c = add_product(c, values, load(right, min(plane + 2, top), at))
                d = add_product(d, values, load(right, min(plane + 3, top), at))
            keep((a, b, c, d), lane_sums[:, plane * LANES :], row)


@inlined
def new_lane_sums(n_left: int, n_right: int, dtype: type) -> np.ndarray:
    return np.zeros((n_left, (n_right + 3) // 4 * 4 * LANES), dtype)


@inlined
def drain(lane_sums: np.ndarray, products: np.ndarray) -> None:
    """Add up each product's lanes into `products`, and clear them."""
    for row in range(products.shape[0]):
        for plane in range(products.shape[1]):
            product = 0.0
            for lane in range(LANES):
                product += lane_sums[np.uint64(row), np.uint64(plane * LANES + lane)]
            products[row, plane] = product
    lane_sums.fill(0)
