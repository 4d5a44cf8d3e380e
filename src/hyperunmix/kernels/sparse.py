"""Products of a sparse (pixel, pixel) matrix with planes, and the search for nearest neighbours."""

import numpy as np

from hyperunmix.kernels.jit import kernel
from hyperunmix.kernels.planes import PART
from hyperunmix.kernels.simd import LANES, load, load_inside, splat, store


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
        for row in range(group * LANES, min((group + 1) * LANES, n_pixels)):
            lane = row - group * LANES
            for entry in range(starts[row], starts[row + 1]):
                origin = columns[entry] - lane
                if slot_of[origin + LANES] < group_starts[group]:
                    slot_of[origin + LANES] = used
                    used += 1
                if origins.size:
                    origins[slot_of[origin + LANES]] = origin
                    weights[slot_of[origin + LANES], lane] = values[entry]
        group_starts[group + 1] = used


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
            for slot in range(np.uint64(group_starts[group]), np.uint64(group_starts[group + 1])):
                weight, origin = load(weights, slot, 0), origins[slot]
                a += weight * load(source, row, origin)
                b += weight * load(source, second, origin)
                if third > second:
                    c += weight * load(source, third, origin)
                    d += weight * load(source, fourth, origin)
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
