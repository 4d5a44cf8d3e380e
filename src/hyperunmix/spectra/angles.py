"""The spectral angle, which compares shapes and ignores brightness."""

import numpy as np
from numpy.typing import ArrayLike

# Below about 0.014 rad, arccos starts to lose digits.
_NEARLY_PARALLEL = 1 - 1e-4
_PAIRS_AT_ONCE = 4096


def spectral_angles(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Radians between each row of `a` and each row of `b`, shaped (len(a), len(b)).

    Each pair is compared on the bands that both have. A spectrum that is zero there has no direction: it is
    at a right angle to everything. A pair with no band in common gives NaN.
    """
    (a, has_a), (b, has_b) = _peak_one(a), _peak_one(b)
    length_a, length_b = np.sqrt(a**2 @ has_b.T), np.sqrt(has_a @ (b**2).T)
    lengths = length_a * length_b
    cosines = np.divide(a @ b.T, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    angles = np.arccos(np.clip(cosines, -1, 1))

    close = np.argwhere(cosines > _NEARLY_PARALLEL)
    for start in range(0, len(close), _PAIRS_AT_ONCE):
        i, j = close[start : start + _PAIRS_AT_ONCE].T
        chords = a[i] * has_b[j] / length_a[i, j, None] - b[j] * has_a[i] / length_b[i, j, None]
        angles[i, j] = 2 * np.arcsin(np.linalg.norm(chords, axis=1) / 2)
    angles[has_a @ has_b.T == 0] = np.nan
    return angles


def _peak_one(spectra: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Rows whose squares cannot overflow, with 0 at missing bands; and 1.0 where a band is present."""
    rows = np.atleast_2d(np.asarray(spectra, dtype=np.float64))
    present = np.isfinite(rows)
    rows = np.where(present, rows, 0)
    peaks = np.abs(rows).max(axis=1, keepdims=True, initial=0)
    return rows / np.where(peaks > 0, peaks, 1), present.astype(np.float64)
