"""Vertex component analysis (Nascimento and Bioucas-Dias, 2005)."""

from functools import cached_property
from typing import Literal

import numpy as np

from hyperunmix.extraction.affine import AffineHull
from hyperunmix.inversion.least_squares import fcls
from hyperunmix.scene import Scene

Projection = Literal["affine", "projective"]

_JUDGING_PIXELS = 1000


class VertexSearch:
    """VCA on one scene, keeping the projections between draws. `known` spectra are the first vertices."""

    def __init__(self, scene: Scene, count: int, known: np.ndarray | None = None) -> None:
        self.scene, self.count = scene, count
        self.known = np.empty((0, scene.n_bands)) if known is None else known
        self.hull = AffineHull.of(scene, count)
        self.basis = scene.directions[1][:count]

    def projection_by_snr(self) -> Projection:
        """The published rule: projective from 15 + 10 log10(count) dB up."""
        power = np.trace(self.scene.gram) / self.scene.n_pixels
        noise = power - self.hull.mean @ self.hull.mean - self.hull.variances[: self.count].sum()
        signal = power - noise - self.count / self.scene.n_bands * power
        return "projective" if signal >= noise * 10**1.5 * self.count else "affine"

    @cached_property
    def _linear(self) -> np.ndarray:
        return np.vstack([self.scene.project(self.basis), self.known @ self.basis.T])

    @cached_property
    def _projective(self) -> np.ndarray:
        along_mean = (self._linear @ (self.basis @ self.hull.mean))[:, None]
        return np.divide(self._linear, along_mean, out=np.zeros_like(self._linear), where=along_mean > 0)

    @cached_property
    def _affine(self) -> np.ndarray:
        centred = np.vstack(
            [self.hull.coordinates(self.scene), (self.known - self.hull.mean) @ self.hull.axes.T]
        )
        radius = np.sqrt(np.einsum("ij,ij->i", centred, centred).max())
        return np.column_stack([centred, np.full(len(centred), radius)])

    def vertices(self, rng: np.random.Generator, projection: Projection) -> list[int]:
        """Pixel numbers of the vertices that were not known."""
        if self.count == 1 and not len(self.known):  # all pixels project to one point: take a typical one
            return [int(np.abs(self._linear[:, 0] - self.basis[0] @ self.hull.mean).argmin())]
        points = self._affine if projection == "affine" else self._projective
        pixels, found = points[: self.scene.n_pixels], list(points[self.scene.n_pixels :])
        chosen: list[int] = []
        while len(found) < self.count:
            span = np.array(found) if found else np.eye(self.count)[-1:]
            direction = rng.standard_normal(self.count)
            direction -= np.linalg.lstsq(span.T, direction)[0] @ span
            chosen.append(int(np.abs(pixels @ direction).argmax()))
            found.append(pixels[chosen[-1]])
        return chosen

    def draw(self, rng: np.random.Generator, projection: Projection) -> np.ndarray:
        """The endmembers of one run: its vertices, cleared of the noise outside the projection."""
        chosen = self.vertices(rng, projection)
        if projection == "affine":
            return np.vstack([self.known, self.hull.spectra(self._affine[chosen, :-1])])
        return np.vstack([self.known, self._linear[chosen] @ self.basis])

    def best_of(self, rng: np.random.Generator, draws: int = 8) -> np.ndarray:
        """The draw, over both projections, whose simplex fits the pixels best.

        The projective one divides by brightness, so noisy dark pixels can take every vertex.
        """
        pixels = self._linear[: self.scene.n_pixels]
        # Evenly through the order of brightness, so that the choice does not depend on the pixels' order.
        judges = pixels[np.argsort(pixels[:, 0])[:: -(-len(pixels) // _JUDGING_PIXELS)]]

        def misfit(endmembers: np.ndarray) -> float:
            inside = endmembers @ self.basis.T
            return float(((judges - fcls(judges, inside) @ inside) ** 2).sum())

        projections: tuple[Projection, ...] = ("affine", "projective")
        candidates = [self.draw(rng, projection) for projection in projections for _ in range(draws)]
        misfits = np.array([misfit(candidate) for candidate in candidates])
        # The same vertices in another order tie but for rounding: take the first.
        return candidates[int(np.argmax(misfits <= misfits.min() * (1 + 1e-4) + 1e-9))]
