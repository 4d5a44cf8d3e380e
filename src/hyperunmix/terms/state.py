"""The iterate that terms read, and the two multiplicative steps that advance it."""

import copy
from functools import cached_property

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.kernels.endmembers import band_residuals, step_endmembers
from hyperunmix.kernels.planes import count_parts, new_planes, over_parts
from hyperunmix.kernels.sweep import sweep
from hyperunmix.neighbours.product import as_plane
from hyperunmix.scene import Scene
from hyperunmix.scene.eigen import principal


def _overwrite(name: str, target: np.ndarray, values: np.ndarray) -> None:
    if np.shape(values) != target.shape:
        raise UnmixError(f"state.{name} must be shaped {target.shape}, not {np.shape(values)}")
    target[:] = values


class State:
    """`abundances` is (pixel, endmember) float32 and `endmembers` is (endmember, band) float64.

    The pixels are held as `coordinates` on the orthonormal rows of `basis`: the scene's `rank` leading
    singular directions. The first `n_fixed` endmembers never move.

    The kernels check no bounds, so assigning to the iterate or its weights copies into the arrays made here.
    """

    def __init__(
        self, scene: Scene, endmembers: np.ndarray, abundances: np.ndarray, rank: int, n_fixed: int = 0
    ) -> None:
        self.scene, self.count, self.n_fixed = scene, len(endmembers), n_fixed
        self.basis = (scene.directions if rank <= len(scene.directions[1]) else principal(scene.gram))[1][
            :rank
        ]
        self.coordinates = scene.project(self.basis, out=new_planes(len(self.basis), scene.n_pixels).T)
        self._data, self._directions = self.coordinates.T, self.basis.T
        self.ones, self.zeros = as_plane(1.0, scene.n_pixels), as_plane(0.0, scene.n_pixels)
        self._band_energies = np.diag(scene.gram).copy()
        self._begin(endmembers, abundances)

    def _begin(self, endmembers: np.ndarray, abundances: np.ndarray) -> None:
        self._endmembers, self._abundances = np.empty((self.count, self.scene.n_bands)), self.new_buffer()
        _overwrite("endmembers", self._endmembers, endmembers)
        _overwrite("abundances", self._abundances, abundances)
        self.maps = self._abundances.T  # the same values as planes, as the kernels take them
        self._layout = self.maps.shape, self.maps.strides
        self._band_weights = np.ones(self.scene.n_bands)
        self.weight_plane = as_plane(1.0, self.scene.n_pixels)
        rank = len(self.basis)
        width = rank + self.count
        self._moments = np.empty((count_parts(self.scene.n_pixels), self.count, width))
        self._coefficients = np.empty((self.count, width), np.float32)
        self._totals = np.empty((self.count, width))
        # Views are made once: on a small scene, slicing is a noticeable part of an iteration.
        self._spectra, self._overlaps = self._coefficients[:, :rank], self._coefficients[:, rank:]
        self._inside, self.gram = self._totals[:, :rank], self._totals[:, rank:]  # A'X in coordinates, A'A
        self.band_residuals = np.empty(self.scene.n_bands)  # squared norms, without pixel weights only
        self.measure()

    @property
    def endmembers(self) -> np.ndarray:
        return self._endmembers

    @endmembers.setter
    def endmembers(self, values: np.ndarray) -> None:
        _overwrite("endmembers", self._endmembers, values)
        self.measure()

    @property
    def abundances(self) -> np.ndarray:
        return self._abundances

    @abundances.setter
    def abundances(self, values: np.ndarray) -> None:
        _overwrite("abundances", self._abundances, values)
        self.measure()

    @property
    def band_weights(self) -> np.ndarray:
        """(band,) factors on the squared residuals."""
        return self._band_weights

    @band_weights.setter
    def band_weights(self, values: np.ndarray) -> None:
        _overwrite("band_weights", self._band_weights, values)

    @property
    def pixel_weights(self) -> np.ndarray:
        """(pixel,) factors on the squared residuals."""
        return self.weight_plane[0]

    @pixel_weights.setter
    def pixel_weights(self, values: np.ndarray) -> None:
        _overwrite("pixel_weights", self.weight_plane[0], values)
        self.measure()

    def copy(self) -> "State":
        """An independent iterate on the same data."""
        twin = copy.copy(self)
        twin._begin(self.endmembers, self.abundances)
        return twin

    def new_buffer(self) -> np.ndarray:
        """(pixel, endmember) zeros in the padded layout that the kernels need."""
        return new_planes(self.count, self.scene.n_pixels).T

    def planes(self, buffer: np.ndarray) -> np.ndarray:
        """A buffer as the kernels take it. They would run off the end of any other array."""
        planes = buffer.T
        if (planes.shape, planes.strides) != self._layout:
            raise UnmixError("built-in terms take only buffers made by state.new_buffer()")
        return planes

    @cached_property
    def scratch(self) -> tuple[np.ndarray, np.ndarray]:
        """Two buffers that any term may overwrite."""
        return self.new_buffer(), self.new_buffer()

    def map_norms(self) -> np.ndarray:
        return np.sqrt(np.vecdot(self.maps, self.maps), dtype=np.float64)

    def measure(self) -> None:
        """Bring the sums over the pixels up to date, after the iterate or its weights changed in place."""
        self._sweep(False, 0.0, self.maps, self.maps)

    def step_endmembers(self, numerator: np.ndarray, denominator: np.ndarray) -> None:
        """Consumes and clears the buffers, as does `step_abundances`."""
        weighted = step_endmembers(
            self._endmembers, self.cross, self.gram, self._band_weights, self.n_fixed, numerator, denominator
        )
        self._spectra[...] = weighted @ self._directions
        self._overlaps[...] = weighted @ self._endmembers.T

    def step_abundances(self, numerator: np.ndarray, denominator: np.ndarray, delta: float) -> None:
        self._sweep(True, float(delta) ** 2, numerator.T, denominator.T)

    def _sweep(
        self, update: bool, delta_squared: float, numerator: np.ndarray, denominator: np.ndarray
    ) -> None:
        self.sum_misfit = over_parts(
            sweep,
            self.maps,
            self._data,
            self.weight_plane,
            self._moments,
            update,
            self._coefficients,
            delta_squared,
            numerator,
            denominator,
        )
        np.add.reduce(self._moments, out=self._totals)
        self.cross = self._inside @ self.basis  # A'X
        band_residuals(self._endmembers, self.cross, self.gram, self._band_energies, self.band_residuals)

    def finish_on_all_bands(self) -> None:
        """Give the endmembers the least-squares part that lies outside the subspace, in one pass."""
        if len(self.basis) == self.scene.n_bands:
            return
        weights = self.pixel_weights
        cross = self.scene.sum_blocks(lambda pixels, rows: (self.abundances[rows].T * weights[rows]) @ pixels)
        free = slice(self.n_fixed, None)
        outside = (cross - cross @ self.basis.T @ self.basis)[free]
        # The ridge leaves alone what the iteration could not have moved: maps that are empty or alike.
        gram = self.gram[free, free]
        gram = gram + np.diag(1e-3 * np.diag(gram) + 1e-6 * np.trace(self.gram) / self.count)
        self.endmembers[free] = np.maximum(self.endmembers[free] + np.linalg.solve(gram, outside), 0)
