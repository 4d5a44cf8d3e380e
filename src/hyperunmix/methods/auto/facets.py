"""Moving a facet onto the pixels that crowd it, which are those that lack the opposite material.

Noise spreads them to both sides, so a simplex that encloses them is too large by about two deviations.
Near such a facet the density of the distance d, in deviations, is modelled as a spike plus a step, each
blurred by the noise. The facet is the root of that model's score, tapered off inside the simplex.
"""

import math

import numpy as np

from hyperunmix.methods.auto.simplex import Cloud

_STEP = 0.05
_DISTANCES = np.arange(-6, 8, _STEP)
_CROWDING = 1.2  # times the density of evenly spread pixels
_MOST_STRAYS = 0.008  # of the points outside, may lie beyond three deviations: thrice what noise gives
_TRACE, _LARGEST_TRACE = 6.0, 0.2  # deviations inside an enclosing facet, and the most that as a fraction
_NEARLY_ALL = 0.97
_STEEPEST_SCORE = 4.0  # so that no single stray pixel can turn a facet


def _normal_cdf(values: np.ndarray) -> np.ndarray:
    return np.array([math.erfc(-value / math.sqrt(2)) / 2 for value in values])


_SPIKE = np.exp(-(_DISTANCES**2) / 2) / math.sqrt(2 * math.pi)
_TAPER = _normal_cdf((1 - _DISTANCES) / 0.7)
_SHAPES = np.array([shape / (shape @ _TAPER) for shape in (_SPIKE, _normal_cdf(_DISTANCES))])
_SPIKE_SHARES = np.linspace(0, 1, 41)[:, None]
_LOG_DENSITIES = np.log(_SPIKE_SHARES * _SHAPES[0] + (1 - _SPIKE_SHARES) * _SHAPES[1])
_SCORES = np.minimum(np.gradient(_LOG_DENSITIES, _STEP, axis=1), _STEEPEST_SCORE) * _TAPER
_SCORES += np.gradient(_TAPER, _STEP)
_CURVATURES = np.maximum(-np.gradient(_SCORES, _STEP, axis=1), 0) + 0.05 * _TAPER


def _bins(distances: np.ndarray) -> np.ndarray:
    return np.clip((distances - _DISTANCES[0]) / _STEP + 0.5, 0, len(_DISTANCES) - 1).astype(int)


def _crowd(distances: np.ndarray, weights: np.ndarray, even_density: float) -> float | None:
    """The distance of the first clear peak in the points' density, if there is one."""
    near = distances < _DISTANCES[-1]
    histogram = np.bincount(_bins(distances[near]), weights[near], len(_DISTANCES))
    offsets = np.arange(-2, 2 + _STEP / 2, _STEP)
    counts = np.convolve(histogram, np.exp(-2 * offsets**2), "same")  # over 1.25 deviations
    gap = round(2 / _STEP)
    here, next_bin, inside = counts[:-gap], counts[1 : 1 - gap], counts[gap:]
    is_peak = (here >= next_bin) & (here > 1.2 * inside) & (here - inside > 3 * np.sqrt(here + inside))
    is_peak &= here > _CROWDING * 1.25 * even_density
    return float(_DISTANCES[is_peak.argmax()]) if is_peak.any() else None


def _settle(cloud: Cloud, facets: np.ndarray, which: int, start: float) -> np.ndarray:
    """One facet, moved in by `start` deviations and then fitted to the points near it."""
    blur = cloud.blur(facets)[which]
    facet = facets[:, which] - start * blur * cloud.level
    near = cloud.points @ facet < 6 * blur * cloud.deviations
    points, weights = cloud.points[near] / cloud.deviations[near, None], cloud.weights[near]
    # Nearly every pixel lacks a rare material. Their noise in its fraction would tilt the facet at random.
    is_trace = cloud.points[near] @ facets < np.minimum(_TRACE * cloud.blur(facets), _LARGEST_TRACE)
    is_trace &= (weights @ is_trace > _NEARLY_ALL * weights.sum()) & (np.arange(len(facets)) != which)
    for _ in range(12):
        blur = float(cloud.blur(facet))
        distances = points @ facet / blur
        # Positions along the facet, free of the noise across it: total least squares.
        along = (points - np.outer(distances, cloud.noise**2 * facet / blur)) @ facets
        along[is_trace] = 0
        bins = _bins(distances)
        model = (_LOG_DENSITIES @ (np.bincount(bins, weights, len(_DISTANCES)) * _TAPER)).argmax()
        curvature = (along.T * (weights * _CURVATURES[model, bins])) @ along + 0.3 * np.eye(len(facets))
        step = np.linalg.solve(curvature, (weights * _SCORES[model, bins]) @ along)
        largest = np.abs(step).max()
        facet = facet + facets @ step * blur / max(1, largest / 2)
        if largest < 0.02:
            break
    return facet


def settle_on_crowds(cloud: Cloud, facets: np.ndarray) -> tuple[np.ndarray, int]:
    """`facets`, with each one that a crowd of points lies on fitted to that crowd; and how many were."""
    settled = facets.copy()
    for which, blur in enumerate(cloud.blur(facets)):
        # Evenly spread pixels thin out exponentially from a facet. This is their peak, blurred by the noise.
        rate = (len(facets) - 1) * blur
        even_density = cloud.weights.sum() * rate / (1 + 2.2 * rate)
        start = _crowd(cloud.points @ facets[:, which] / blur, cloud.weights, even_density)
        if start is None:
            continue
        facet = _settle(cloud, facets, which, start)
        distances = cloud.points @ facet / cloud.deviations / cloud.blur(facet)
        # A crowd with a long tail outside it is a common mixture, and no edge.
        if cloud.weights @ (distances < -3) < _MOST_STRAYS * (cloud.weights @ (distances < 0)) + 3:
            settled[:, which] = facet
    return cloud.normalised(settled), int((settled != facets).any(axis=0).sum())
