"""Products of a sparse (pixel, pixel) matrix with planes, and the search for nearest neighbours."""

from typing import Any

import numpy as np

from hyperunmix.kernels.jit import inlined, kernel
from hyperunmix.kernels.planes import PART
from hyperunmix.kernels.simd import LANES, after_1, after_2, after_3, after_4, load, load_inside, splat, store


@kernel
def to_diagonals(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    group_starts: np.ndarray,
    origins: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Cut CSR rows into groups of 16, and each group into short diagonals: 16 weights, for the columns
    from an origin on. With empty `origins`, only `group_starts` is filled in, to size the other two."""
    n_pixels = starts.size - 1
    slot_of = np.full(n_pixels + LANES, -1, np.int64)
    used = 0
    for group in range(group_starts.size - 1):
        top, bottom = group * LANES, min((group + 1) * LANES, n_pixels)
        for row in range(top, bottom):
            for entry in range(starts[row], starts[row + 1]):
                origin = columns[entry] - (row - top)
                if slot_of[origin + LANES] < group_starts[group]:
                    slot_of[origin + LANES] = used
                    if origins.size:  # kept in order, so that adjacent diagonals are found together
                        slot = used
                        while slot > group_starts[group] and origins[slot - 1] > origin:
                            origins[slot] = origins[slot - 1]
                            slot -= 1
                        origins[slot] = origin
                    used += 1
        group_starts[group + 1] = used
        if origins.size:
            for slot in range(group_starts[group], used):
                slot_of[origins[slot] + LANES] = slot
            for row in range(top, bottom):
                for entry in range(starts[row], starts[row + 1]):
                    weights[slot_of[columns[entry] - (row - top) + LANES], row - top] = values[entry]


@inlined
def _five_diagonals(weights: tuple, source: np.ndarray, row: int, origin: int) -> Any:
    """Adjacent ones, from two loads: shifting lanes is cheaper than loading across cache lines."""
    a, b = load(source, row, origin), load(source, row, origin + LANES)
    near = weights[0] * a + weights[1] * after_1(a, b) + weights[2] * after_2(a, b)
    return near + weights[3] * after_3(a, b) + weights[4] * after_4(a, b)


@kernel
def diagonal_product(
    first: int,
    last: int,
    sums: np.ndarray,
    source: np.ndarray,
    group_starts: np.ndarray,
    origins: np.ndarray,
    weights: np.ndarray,
    row_scale: np.ndarray,
    out: np.ndarray,
) -> None:
    """A window's neighbours lie on a few diagonals, so their values load as whole vectors."""
    top = source.shape[0] - 1
    for group in range(first * PART // LANES, min(last * PART // LANES, group_starts.size - 1)):
        at = group * LANES
        scale = load(row_scale, 0, at)
        for row in range(0, top + 1, 4):
            second, third, fourth = min(row + 1, top), min(row + 2, top), min(row + 3, top)
            a = b = c = d = splat(0.0)
            slot, end = group_starts[group], group_starts[group + 1]
            while slot < end:
                weight, origin = load(weights, slot, 0), origins[slot]
                if slot + 4 < end and origins[slot + 4] == origin + 4:
                    five = (
                        weight,
                        load(weights, slot + 1, 0),
                        load(weights, slot + 2, 0),
                        load(weights, slot + 3, 0),
                        load(weights, slot + 4, 0),
                    )
                    a += _five_diagonals(five, source, row, origin)
                    b += _five_diagonals(five, source, second, origin)
                    if third > second:
                        c += _five_diagonals(five, source, third, origin)
                        d += _five_diagonals(five, source, fourth, origin)
                    slot += 5
                    continue
                a += weight * load(source, row, origin)
                b += weight * load(source, second, origin)
                if third > second:
                    c += weight * load(source, third, origin)
                    d += weight * load(source, fourth, origin)
                slot += 1
            # Past the top plane, rows repeat: the true one is stored last.
            store(out, fourth, at, scale * d)
            store(out, third, at, scale * c)
            store(out, second, at, scale * b)
            store(out, row, at, scale * a)


@kernel
def to_rows(first: int, last: int, sums: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    for pixel in range(first * PART, min(last * PART, source.shape[1])):
        for plane in range(source.shape[0]):
            rows[np.uint64(pixel), plane] = source[plane, np.uint64(pixel)]


@kernel
def scattered_product(
    first: int,
    last: int,
    sums: np.ndarray,
    out: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    row_scale: np.ndarray,
) -> None:
    """For neighbours anywhere in the image: the source comes as rows, one vector a neighbour."""
    count, n_pixels = out.shape
    lanes = np.empty((1, LANES), np.float32)
    for plane in range(0, count, LANES):
        for pixel in range(np.uint64(first * PART), np.uint64(min(last * PART, n_pixels))):
            product = splat(0.0)
            for entry in range(np.uint64(starts[pixel]), np.uint64(starts[pixel + np.uint64(1)])):
                product += values[entry] * load_inside(rows, columns[entry], plane)
            store(lanes, 0, 0, row_scale[0, pixel] * product)
            for lane in range(min(LANES, count - plane)):
                out[np.uint64(plane + lane), pixel] = lanes[0, lane]


@kernel
def mark_smallest(values: np.ndarray, count: int, chosen: np.ndarray) -> None:
    """Mark the `count` smallest finite values of each row; of equal ones, the first."""
    for row in range(values.shape[0]):
        line = values[row]
        for slot in range(line.size):
            ahead = np.int32(0)
            for other in range(line.size):
                ahead += np.int32((line[other] < line[slot]) | ((line[other] == line[slot]) & (other < slot)))
            chosen[row, slot] = (ahead < count) & (line[slot] < np.inf)
