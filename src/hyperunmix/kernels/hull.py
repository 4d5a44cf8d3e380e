"""Continuum removal."""

import numpy as np

from hyperunmix.kernels.jit import kernel


@kernel
def absorption_depths(spectra: np.ndarray, centres: np.ndarray, depths: np.ndarray) -> None:
    """1 - spectrum / its upper convex hull, into `depths`; NaN where it is. `centres` must increase."""
    corners = np.empty(len(centres), np.int64)
    for row in range(len(spectra)):
        spectrum, count = spectra[row], 0
        for band in range(len(centres)):
            depths[row, band] = 0.0
            if np.isnan(spectrum[band]):
                depths[row, band] = np.nan
                continue
            while count > 1:
                a, b = corners[count - 2], corners[count - 1]
                chord = (spectrum[band] - spectrum[a]) * (centres[b] - centres[a])
                if (spectrum[b] - spectrum[a]) * (centres[band] - centres[a]) > chord:
                    break
                count -= 1
            corners[count] = band
            count += 1
        for corner in range(count - 1):
            a, b = corners[corner], corners[corner + 1]
            slope = (spectrum[b] - spectrum[a]) / (centres[b] - centres[a])
            for band in range(a + 1, b):
                continuum = spectrum[a] + slope * (centres[band] - centres[a])
                if continuum > 0 and not np.isnan(spectrum[band]):
                    depths[row, band] = min(1 - spectrum[band] / continuum, 1.0)
