"""Patches of the scene that the endmembers explain much worse than the rest."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from hyperunmix.report.maps import image_shape
from hyperunmix.result import map_dims

# A residual is high if it reaches either pair: (times the scene's median residual, share of the signal).
# The first is a plain misfit. The second is a slight one in a scene that is otherwise fitted closely.
# Between them lies the natural variation of one material, which another endmember would not cure.
HIGH_RESIDUAL = ((4.0, 0.2), (8.0, 0.03))
MIN_PIXELS = 4
SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Fit:
    """The scene's median residual and median signal, both as RMS over the bands."""

    residual: float
    signal: float

    def high_residual(self, signal: np.ndarray | float) -> np.ndarray:
        """The residual above which a pixel with this signal counts as poorly fitted."""
        return np.min(
            [np.maximum(times * self.residual, share * signal) for times, share in HIGH_RESIDUAL], 0
        )


@dataclass(frozen=True)
class Patch:
    rows: slice
    columns: slice
    n_pixels: int
    worst: tuple[int, int]  # row and column
    residual: float  # mean


def _pixels(result: xr.Dataset, name: str, numbers: np.ndarray) -> np.ndarray:
    """A variable's values at flat pixel numbers."""
    dims = map_dims(result)
    places = np.unravel_index(numbers, result["residual"].shape)
    where = {dim: xr.Variable("point", place) for dim, place in zip(dims, places, strict=True)}
    return result[name].variable.isel(where).values


def _signal(result: xr.Dataset, numbers: np.ndarray) -> np.ndarray:
    """RMS of the modelled spectra of some pixels."""
    endmembers = result["endmembers"].values.astype(float)
    endmembers = endmembers[:, np.isfinite(endmembers).all(axis=0)]
    fractions = _pixels(result, "abundances", numbers)
    energy = np.einsum("pe,pe->p", fractions @ (endmembers @ endmembers.T), fractions)
    return _pixels(result, "brightness", numbers) * np.sqrt(np.abs(energy) / max(endmembers.shape[1], 1))


def _spread(numbers: np.ndarray, count: int) -> np.ndarray:
    return numbers[np.linspace(0, len(numbers) - 1, min(count, len(numbers))).astype(int)]


def typical_fit(result: xr.Dataset) -> Fit:
    residual = result["residual"].values.ravel()
    numbers = _spread(np.flatnonzero(np.isfinite(residual)), SAMPLE_SIZE)
    if not len(numbers):
        return Fit(np.nan, np.nan)
    return Fit(float(np.median(residual[numbers])), float(np.median(_signal(result, numbers))))


def poor_patches(result: xr.Dataset, fit: Fit, limit: int) -> list[Patch]:
    """Connected pixels whose residual is high against both the scene's and their own signal, worst first.

    A table has no neighbours, so all its poor rows make one patch.
    """
    residual = result["residual"].values.reshape(image_shape(result))
    poor = residual > fit.high_residual(fit.signal)
    if np.count_nonzero(poor) < MIN_PIXELS:
        return []
    numbers = np.flatnonzero(poor)
    # A bright pixel has a large residual even when it is well explained.
    poor.flat[numbers] = residual.flat[numbers] > fit.high_residual(_signal(result, numbers))
    numbers = np.flatnonzero(poor)
    labels = np.zeros(len(numbers), int) if len(map_dims(result)) == 1 else _labels(poor)[poor]
    values = residual.flat[numbers]
    weight = np.bincount(labels, (values / values.max(initial=0)) ** 2) * (np.bincount(labels) >= MIN_PIXELS)
    worst_first = [label for label in np.argsort(-weight)[:limit] if weight[label] > 0]
    return [_patch(residual, numbers[labels == label]) for label in worst_first]


def _labels(poor: np.ndarray) -> np.ndarray:
    from scipy.ndimage import label

    return label(poor, np.ones((3, 3)))[0]


def _patch(residual: np.ndarray, numbers: np.ndarray) -> Patch:
    rows, columns = np.unravel_index(numbers, residual.shape)
    values = residual[rows, columns]
    worst = values.argmax()
    return Patch(
        slice(int(rows.min()), int(rows.max()) + 1),
        slice(int(columns.min()), int(columns.max()) + 1),
        len(numbers),
        (int(rows[worst]), int(columns[worst])),
        float(values.mean()),
    )
