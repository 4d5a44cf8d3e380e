"""Small planted scenes, made without the package."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage


class Planted(NamedTuple):
    cube: np.ndarray
    endmembers: np.ndarray
    abundances: np.ndarray


def planted(shape=(24, 31), count=3, n_bands=40, noise=0.003, seed=0):
    """Smooth maps with nearly pure regions, of spectra that each have a bump of their own."""
    rng = np.random.default_rng(seed)
    position = np.linspace(0, 1, n_bands)
    centres = (np.arange(count)[:, None] + rng.uniform(0.3, 0.7, (count, 1))) / count
    endmembers = (
        0.1
        + 0.1 * rng.random((count, 1)) * position
        + 0.6 * np.exp(-(((position - centres) * count * 2) ** 2))
    )
    fields = ndimage.gaussian_filter(rng.normal(size=(*shape, count)), (2.5, 2.5, 0))
    fields = (fields - fields.mean(axis=(0, 1))) / (fields.std(axis=(0, 1)) + 1e-12)
    abundances = np.exp(2.5 * fields)
    abundances /= abundances.sum(axis=-1, keepdims=True)
    return Planted(
        abundances @ endmembers + noise * rng.normal(size=(*shape, n_bands)), endmembers, abundances
    )


def angles(found, truth):
    """For each true spectrum, the angle to the nearest one found, on the bands that were used."""
    found, truth = np.asarray(found), np.asarray(truth)
    used = np.isfinite(found).all(axis=0) & np.isfinite(truth).all(axis=0)
    found, truth = (
        rows[:, used] / np.linalg.norm(rows[:, used], axis=1, keepdims=True) for rows in (found, truth)
    )
    return np.arccos(np.clip(truth @ found.T, -1, 1)).min(axis=1)
