"""The engine's (endmember, band) arithmetic, which as NumPy calls would cost a small scene half its time."""

import numpy as np

from hyperunmix.kernels.jit import inlined, kernel


@inlined
def _model(endmembers: np.ndarray, gram: np.ndarray, row: int, out: np.ndarray) -> None:
    """One row of A'A E."""
    out.fill(0.0)
    for other in range(endmembers.shape[0]):
        for band in range(out.size):
            out[band] += gram[row, other] * endmembers[other, band]


@kernel
def step_endmembers(
    endmembers: np.ndarray,
    cross: np.ndarray,
    gram: np.ndarray,
    band_weights: np.ndarray,
    n_fixed: int,
    numerator: np.ndarray,
    denominator: np.ndarray,
) -> np.ndarray:
    """E *= (w A'X + numerator) / (w A'AE + denominator); clear the buffers and return w E."""
    count, n_bands = endmembers.shape
    work = np.empty((count, n_bands))
    for row in range(count):
        _model(endmembers, gram, row, work[row])
    for row in range(count):
        for band in range(n_bands):
            weight, data = band_weights[band], cross[row, band]
            above = weight * max(data, 0.0) + numerator[row, band]
            below = weight * (work[row, band] + max(-data, 0.0)) + denominator[row, band]
            if row >= n_fixed and below > 0.0:
                # A floor, because a multiplicative step could never leave zero.
                endmembers[row, band] = max(endmembers[row, band] * above / below, 1e-12)
            work[row, band] = weight * endmembers[row, band]
            numerator[row, band] = denominator[row, band] = 0.0
    return work


@kernel
def band_residuals(
    endmembers: np.ndarray, cross: np.ndarray, gram: np.ndarray, energies: np.ndarray, squares: np.ndarray
) -> None:
    """Each band's |X - AE|^2 from A'X, A'A and the band's own energy."""
    model = np.empty(energies.size)
    for band in range(energies.size):
        squares[band] = energies[band]
    for row in range(endmembers.shape[0]):
        _model(endmembers, gram, row, model)
        for band in range(energies.size):
            squares[band] += endmembers[row, band] * (model[band] - 2 * cross[row, band])
    for band in range(energies.size):
        squares[band] = max(squares[band], 0.0)
