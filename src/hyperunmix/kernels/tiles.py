"""Small matrix products on a tile of planes, for other kernels to inline."""

import numpy as np

from hyperunmix.kernels.jit import inlined
from hyperunmix.kernels.simd import LANES, add_product, load, prefetch, splat, store

TILE = 256  # pixels whose planes stay in the first-level cache between a step and its sums
_CACHED_PIXELS = 2**14  # a smaller scene stays in the second-level cache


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
def keep(four: tuple, array: np.ndarray, row: int, column: int = 0) -> None:
    store(array, row, column, four[0])
    store(array, row, column + LANES, four[1])
    store(array, row, column + 2 * LANES, four[2])
    store(array, row, column + 3 * LANES, four[3])


@inlined
def fetch_ahead(planes: np.ndarray, at: int) -> None:
    """Ask for the next tile: the processor cannot follow this many rows by itself."""
    for plane in range(planes.shape[0] if planes.shape[1] > _CACHED_PIXELS else 0):
        prefetch(planes, plane, at + TILE)


@inlined
def _four(array: np.ndarray, row: int, column: int) -> tuple:
    a, b = load(array, row, column), load(array, row, column + LANES)
    return a, b, load(array, row, column + 2 * LANES), load(array, row, column + 3 * LANES)


@inlined
def _add_four(sums: tuple, factor: object, values: tuple) -> tuple:
    a, b = add_product(sums[0], factor, values[0]), add_product(sums[1], factor, values[1])
    return a, b, add_product(sums[2], factor, values[2]), add_product(sums[3], factor, values[3])


@inlined
def add_products(
    left: np.ndarray, right: np.ndarray, start: int, stop: int, lane_sums: np.ndarray, lower: bool = False
) -> None:
    """lane_sums += left @ right.T, where `left` holds only the tile. If `lower`, that triangle is enough."""
    top = right.shape[0] - 1
    for row in range(0, left.shape[0], 2):  # two rows by four, so that each load serves several products
        twin = min(row + 1, left.shape[0] - 1)
        for plane in range(0, (twin if lower else top) + 1, 4):
            second, third, fourth = min(plane + 1, top), min(plane + 2, top), min(plane + 3, top)
            sums, twin_sums = _four(lane_sums, row, plane * LANES), _four(lane_sums, twin, plane * LANES)
            at = start
            while at < stop:
                values = (
                    load(right, plane, at),
                    load(right, second, at),
                    load(right, third, at),
                    load(right, fourth, at),
                )
                sums = _add_four(sums, load(left, row, at - start), values)
                twin_sums = _add_four(twin_sums, load(left, twin, at - start), values)
                at += LANES
            keep(sums, lane_sums, row, plane * LANES)
            keep(twin_sums, lane_sums, twin, plane * LANES)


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
