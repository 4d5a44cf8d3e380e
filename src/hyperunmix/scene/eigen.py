"""Eigenvalues of a (band, band) matrix of moments, largest first, with their (direction, band) vectors."""

import numpy as np

_ENOUGH = 96  # directions, for the most endmembers and their spares
_POWER_STEPS = 6


def principal(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(moments)
    return np.maximum(values[::-1], 0), _signed(vectors.T[::-1])


def leading(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`principal`, but of many bands only enough, since all would cost the cube of their number."""
    if len(moments) <= 6 * _ENOUGH:
        return principal(moments)
    basis = np.random.default_rng(0).standard_normal((len(moments), _ENOUGH))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(moments @ basis)[0]
    values, vectors = principal(basis.T @ moments @ basis)
    return values, _signed(vectors @ basis.T)


def _signed(vectors: np.ndarray) -> np.ndarray:
    """With their largest entry positive, so that rounding cannot flip a seeded search."""
    largest = np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1)
    return np.ascontiguousarray(vectors * np.where(largest < 0, -1.0, 1.0))
