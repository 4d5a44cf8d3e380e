"""A sparse (pixel, pixel) matrix, laid out for repeated products with the abundances."""

import numpy as np
from scipy import sparse

from hyperunmix.errors import UnmixError
from hyperunmix.kernels.planes import new_planes, over_parts
from hyperunmix.kernels.simd import LANES
from hyperunmix.kernels.sparse import diagonal_product, scattered_product, to_diagonals, to_rows

_LEAST_FILL = 2.0  # entries a diagonal of 16; emptier ones cost more than gathering each entry


def as_plane(values: np.ndarray | float, n_pixels: int) -> np.ndarray:
    plane = new_planes(1, n_pixels)
    plane[0] = values
    return plane


def as_square(matrix: sparse.sparray) -> sparse.csr_array:
    matrix = sparse.csr_array(matrix)
    if matrix.shape != (matrix.shape[0],) * 2:
        raise UnmixError(f"a graph or an average must be a square (pixel, pixel) matrix, not {matrix.shape}")
    return matrix


def identity_minus(matrix: sparse.sparray) -> sparse.csr_array:
    matrix = as_square(matrix)
    return sparse.eye_array(matrix.shape[0], dtype=np.float32, format="csr") - matrix


class SparseProduct:
    """diag(row_scale) @ matrix. A boolean matrix takes a quarter of the memory and less time."""

    def __init__(self, matrix: sparse.sparray, row_scale: np.ndarray | float = 1.0) -> None:
        matrix = as_square(matrix)
        matrix.sum_duplicates()
        n_pixels = self._n_pixels = matrix.shape[0]
        self._row_scale = as_plane(row_scale, n_pixels)
        kind = np.uint8 if matrix.dtype == bool else np.float32
        csr = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(kind))
        group_starts = np.zeros(-(-n_pixels // LANES) + 1, np.int64)
        to_diagonals(*csr, group_starts, np.empty(0, np.int32), np.empty((0, LANES), kind))
        n_diagonals = group_starts[-1]
        self._is_local = matrix.nnz >= _LEAST_FILL * n_diagonals
        if self._is_local:
            self._layout = (
                group_starts,
                np.empty(n_diagonals, np.int32),
                np.zeros((n_diagonals, LANES), kind),
            )
            to_diagonals(*csr, *self._layout)
        else:
            self._layout = (csr[0], csr[1], csr[2].astype(np.float32, copy=False))
            self._rows: np.ndarray = np.empty((0, 0), np.float32)

    def multiply(self, source: np.ndarray, out: np.ndarray) -> None:
        """out = self @ source, for two of a `State`'s (pixel, endmember) buffers."""
        if len(source) != self._n_pixels:
            raise UnmixError(
                f"a graph or an average is for {self._n_pixels} pixels, but the scene has {len(source)} "
                "usable ones; keep the rows and columns at state.scene.valid.ravel()"
            )
        if self._is_local:
            over_parts(diagonal_product, source.T, *self._layout, self._row_scale, out.T)
            return
        if self._rows.shape != source.shape:
            self._rows = np.empty(source.shape, np.float32)
        over_parts(to_rows, source.T, self._rows)
        over_parts(scattered_product, out.T, self._rows, *self._layout, self._row_scale)
