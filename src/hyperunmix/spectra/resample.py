"""Spectra on other bands. Nothing is extrapolated, and nothing is drawn across a gap."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_FWHM_IN_SIGMAS = np.sqrt(8 * np.log(2))
# A gap is a step that is both wide in itself and much wider than the steps around it.
_GAP_NM, _GAP_STEPS = 25.0, 2.5
_SAME_CENTRE_NM = 0.011
_LEAST_RESPONSE = 0.8


def resample(
    values: np.ndarray,
    centres: np.ndarray,
    new_centres: np.ndarray,
    *,
    widths: np.ndarray | None = None,
    new_widths: np.ndarray | None = None,
) -> np.ndarray:
    """(spectrum, band) `values` on the new bands, NaN where a spectrum does not cover one.

    Centres and full widths at half maximum are in nm, in any order. A new band that spans several samples
    is their mean under a Gaussian response, narrowed by the blur that they already have. Any other is
    interpolated linearly.
    """
    order = np.flatnonzero(np.isfinite(centres))
    order = order[np.argsort(centres[order], kind="stable")]
    if len(order) < 2:
        return np.full((len(values), len(new_centres)), np.nan)
    if not np.array_equal(order, np.arange(len(centres))):
        values, centres = values[:, order], centres[order]
    steps = np.diff(centres)
    gaps = _gaps(steps)
    left = np.clip(np.searchsorted(centres, new_centres) - 1, 0, len(steps) - 1)
    resampled = _interpolate(values, centres, new_centres, left, gaps)
    if new_widths is None:
        return resampled

    blur = 0 if widths is None else np.nan_to_num(widths[order][left])
    extra_widths = np.sqrt(np.maximum(np.nan_to_num(new_widths) ** 2 - blur**2, 0))
    spanning = np.flatnonzero((extra_widths > 1.5 * _local_step(steps)[left]) & (extra_widths > 0))
    spans = np.convolve(np.where(gaps, 0, steps), [0.5, 0.5])
    means = _gaussian_means(values, centres, spans, new_centres[spanning], extra_widths[spanning])
    resampled[:, spanning] = np.where(np.isnan(means), resampled[:, spanning], means)
    return resampled


def _local_step(steps: np.ndarray) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(steps, 3, mode="reflect"), 7), axis=1)


def _gaps(steps: np.ndarray) -> np.ndarray:
    return (steps > _GAP_NM) & (steps > _GAP_STEPS * _local_step(steps))


def _interpolate(
    values: np.ndarray, centres: np.ndarray, new_centres: np.ndarray, left: np.ndarray, gaps: np.ndarray
) -> np.ndarray:
    below, above = new_centres - centres[left], centres[left + 1] - new_centres
    nearest = np.where(np.abs(below) <= np.abs(above), left, left + 1)
    on_sample = np.abs(centres[nearest] - new_centres) <= _SAME_CENTRE_NM
    between = (below > 0) & (above > 0) & ~gaps[left]
    share = np.divide(below, below + above, out=np.full(len(left), np.nan), where=between)
    share[on_sample] = 0
    start = values[:, np.where(on_sample, nearest, left)]
    return start + share * (values[:, np.where(on_sample, nearest, left + 1)] - start)


def _gaussian_means(
    values: np.ndarray, centres: np.ndarray, spans: np.ndarray, new_centres: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """NaN where too little of the response falls on measured samples."""
    means = np.full((len(values), len(new_centres)), np.nan)
    # A few neighbouring bands at a time, so that each product covers only the samples under them.
    order = np.argsort(new_centres)
    for start in range(0, len(order), 16):
        bands = order[start : start + 16]
        middles, sigmas = new_centres[bands], widths[bands] / _FWHM_IN_SIGMAS
        under = slice(*np.searchsorted(centres, [(middles - 6 * sigmas).min(), (middles + 6 * sigmas).max()]))
        distances = (centres[under, None] - middles) / sigmas
        response = np.exp(-0.5 * np.minimum(distances**2, 200)) / (sigmas * np.sqrt(2 * np.pi))
        response *= spans[under, None]
        sums, measured = values[:, under] @ response, np.tile(response.sum(axis=0), (len(values), 1))
        holed = np.flatnonzero(np.isnan(sums[:, 0]))
        present = ~np.isnan(values[holed, under])
        sums[holed] = np.where(present, values[holed, under], 0) @ response
        measured[holed] = present @ response
        means[:, bands] = sums / np.where(measured >= _LEAST_RESPONSE, measured, np.nan)
    return means
