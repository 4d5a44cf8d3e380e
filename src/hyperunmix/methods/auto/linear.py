"""Endmembers of a scene that is a linear mixture plus noise: the corners of the simplex that it fills."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hyperunmix.extraction.nfindr import largest_simplex
from hyperunmix.methods.auto.denoising import average_alike, window_neighbours
from hyperunmix.methods.auto.facets import settle_on_crowds
from hyperunmix.methods.auto.resampling import stability
from hyperunmix.methods.auto.simplex import Cloud, enclose
from hyperunmix.methods.auto.survey import Survey, principal
from hyperunmix.scene import Scene

_MOST_POINTS = 12_000
_MOST_BLUR = 0.25  # in the fractions; beyond it, noise hides a facet
_PIXELS_FOR_A_FACET = 10
# A simplex forced round a scene that is not linear gives itself away by a corner that is no spectrum,
_MOST_NEGATIVE = 0.05  # of its length
# or that no pixel comes near.
_LEAST_REACH = 0.3


@dataclass(frozen=True)
class Corners:
    spectra: np.ndarray
    is_evenly_lit: bool
    stability: Callable[[np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class _Frame:
    """`count` coordinates with unit noise. In an evenly lit scene the last is a constant, 1."""

    axes: np.ndarray  # (direction, band), for pixels divided by `noise`
    origin: np.ndarray | None
    noise: np.ndarray

    @classmethod
    def of(cls, survey: Survey, count: int) -> "_Frame":
        powers, directions = survey.whitened
        misfit = powers[count] if powers[count] > survey.ceiling else max(powers[count:].mean(), 0.25)
        noise = survey.noise * np.sqrt(misfit)
        mean = directions[:count] @ (survey.mean / survey.noise)
        spreads, axes = principal(np.diag(powers[:count]) - np.outer(mean, mean))
        if spreads[-1] > max(misfit, survey.ceiling):
            return cls(directions[:count], None, noise)
        return cls(axes[:-1] @ directions[:count], survey.mean, noise)

    def coordinates(self, scene: Scene) -> np.ndarray:
        projection = self.axes / self.noise
        return scene.project(projection) - (0 if self.origin is None else projection @ self.origin)

    def spectra(self, vertices: np.ndarray) -> np.ndarray:
        basis = self.axes * self.noise
        return vertices @ (basis if self.origin is None else np.vstack([basis, self.origin]))


def _cloud(scene: Scene, survey: Survey, frame: _Frame) -> tuple[Cloud, np.ndarray, np.ndarray]:
    """The denoised pixels in their flat, with each one's number in the scene and its brightness."""
    points, averaged = frame.coordinates(scene), np.ones(scene.n_pixels)
    if scene.grid is not None:
        means, counts = average_alike(points, window_neighbours(scene))
        if counts.mean() > 2:  # otherwise neighbours are alike only by chance
            points, averaged = means.astype(np.float64), counts
    noise = np.ones(points.shape[1])
    if frame.origin is None:
        mean = points[survey.kept].mean(axis=0, dtype=np.float64)
        level = mean / (mean @ mean)
    else:
        points, noise = np.column_stack([points, np.ones(len(points))]), np.append(noise, 0)
        level = 1 - noise
    brightness = points @ level
    numbers = np.flatnonzero(survey.kept & (brightness > 0.02))
    deviations = 1 / (np.sqrt(averaged[numbers]) * brightness[numbers])
    typical = np.median(deviations)
    points = points[numbers] / brightness[numbers, None]
    cloud = Cloud(points, deviations / typical, np.ones(len(points)), noise * typical, level)
    return cloud, numbers, brightness[numbers]


def _thinned(cloud: Cloud) -> tuple[Cloud, np.ndarray]:
    """At most about `_MOST_POINTS`, favouring points far from the crowd so that rare materials stay."""
    points = cloud.points
    if len(points) <= 1.5 * _MOST_POINTS:
        return cloud, np.arange(len(points))
    leverage = ((points @ np.linalg.pinv(points.T @ points)) * points).sum(axis=1)
    chances = np.minimum(leverage * _MOST_POINTS / leverage.sum(), 1)
    order = np.argsort(leverage)
    chosen = order[np.diff(np.floor(np.cumsum(chances[order])), prepend=0) > 0]
    thinned = replace(cloud, points=points[chosen], deviations=cloud.deviations[chosen])
    return replace(thinned, weights=1 / chances[chosen]), chosen


def _extreme_points(cloud: Cloud) -> np.ndarray:
    """N-FINDR's vertices, from successive projections that discount noisy points."""
    rest, chosen = cloud.points / np.maximum(cloud.deviations, 1)[:, None], []
    for _ in cloud.level:
        chosen.append(int(np.einsum("nk,nk->n", rest, rest).argmax()))
        axis = rest[chosen[-1]] / (np.linalg.norm(rest[chosen[-1]]) or 1.0)
        rest = rest - np.outer(rest @ axis, axis)
    if cloud.noise[-1] == 0:
        chosen = largest_simplex(cloud.points[:, :-1], chosen)
    return cloud.points[chosen]


def _is_plausible(spectra: np.ndarray, fractions: np.ndarray, noise: np.ndarray) -> bool:
    negative = np.linalg.norm(np.minimum(spectra + noise / 2, 0), axis=1)
    is_physical = np.all(negative <= _MOST_NEGATIVE * np.linalg.norm(spectra, axis=1))
    return bool(
        is_physical and np.all(spectra.max(axis=1) > 0) and fractions.max(axis=0).min() > _LEAST_REACH
    )


def linear_corners(scene: Scene, survey: Survey, count: int) -> Corners | None:
    """None if the scene is too small or noisy for `count` facets, or if the corners make no sense."""
    if not 2 <= count < scene.n_bands or survey.n_pixels < _PIXELS_FOR_A_FACET * count:
        return None
    frame = _Frame.of(survey, count)
    whole, numbers, brightness = _cloud(scene, survey, frame)
    cloud, chosen = _thinned(whole)
    start = _extreme_points(cloud)
    if np.linalg.matrix_rank(start, rtol=1e-7) < count or cloud.blur(np.linalg.inv(start)).max() > _MOST_BLUR:
        return None
    enclosing = enclose(cloud, np.linalg.inv(start))
    facets = settle_on_crowds(cloud, enclosing)
    spectra, fractions = frame.spectra(np.linalg.inv(facets)), whole.points @ facets
    if not _is_plausible(spectra, fractions, survey.noise):
        return None
    amounts = np.maximum(fractions, 0) * brightness[:, None]
    precision = np.linalg.pinv(amounts.T @ amounts)
    # Scaled so that brightness is as near 1 as it can be, which makes the fractions areas.
    scales = np.maximum(precision @ amounts.sum(axis=0), 0.01) if frame.origin is None else np.ones(count)

    def refit(weights: np.ndarray) -> np.ndarray:
        resampled = replace(cloud, weights=cloud.weights * weights[numbers[chosen]])
        return frame.spectra(np.linalg.inv(settle_on_crowds(resampled, enclose(resampled, enclosing, 0, 2))))

    def spread(rng: np.random.Generator) -> np.ndarray:
        # Resampling inside the flat cannot see the error of the flat itself, which is that of a regression.
        off_flat = np.diag(precision) * (frame.noise @ frame.noise) / (spectra**2).sum(axis=1)
        return np.sqrt(stability(scene, spectra, refit, rng) ** 2 + off_flat)

    return Corners(spectra / scales[:, None], frame.origin is not None, spread)
