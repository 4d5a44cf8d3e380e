"""The demo's map: a river and a lake, woods, fields, two roads and a village."""

import numpy as np
from scipy import ndimage

from hyperunmix.evaluation.patterns import Shape, smooth_field

VEGETATION, SOIL, WATER, ROOF, ROAD = np.eye(5)
SUBPIXELS = 3


def landscape(shape: Shape, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Abundances, in the order of `analytic_spectra.land_cover`, and the hills' illumination."""
    fine = shape[0] * SUBPIXELS, shape[1] * SUBPIXELS
    down, across = np.indices(fine) / np.array(fine)[:, None, None]

    def noise(width: float) -> np.ndarray:
        return ndimage.zoom(smooth_field(shape, rng, width * shape[0]), SUBPIXELS, order=1)

    green = _fields(down, across, rng) + 0.06 * noise(0.02)
    woods = 0.5 * noise(0.05) + 5 * (0.3 - across) + 2 * (0.4 - down) > 0
    green[woods] = (1 + 0.04 * noise(0.01))[woods]

    river = np.abs(across - 0.22 - 0.2 * down - 0.06 * np.sin(9 * down) - 0.015 * np.sin(23 * down)) - 0.014
    lake = np.hypot(across - 0.27, (down - 0.78) * 0.75) - 0.115 + 0.014 * noise(0.04)
    shore = np.minimum(river, lake)
    green = np.where(shore < 0.025, 0.9, green)
    green = np.where(lake < 0.012, 0.0, green).clip(0, 1)[..., None]
    cover = green * VEGETATION + (1 - green) * SOIL
    cover[shore < 0] = WATER

    from_high_street = np.abs(down - 0.52 + 0.22 * across - 0.03 * np.sin(7 * across))
    from_lane = np.abs(across - 0.66 - 0.12 * down)
    _build_village(cover, down, across, (from_high_street > 0.03) & (from_lane > 0.018), rng)
    cover[(from_high_street < 0.016) | (from_lane < 0.008)] = ROAD
    cover[(np.abs(down - 0.33) < 0.055) & (np.abs(across - 0.71) < 0.04)] = ROAD

    # The sensor's blur, then its pixels.
    cover = ndimage.gaussian_filter(cover, (0.4 * SUBPIXELS, 0.4 * SUBPIXELS, 0))
    abundances = cover.reshape(shape[0], SUBPIXELS, shape[1], SUBPIXELS, -1).mean(axis=(1, 3))
    slope = sum(np.gradient(smooth_field(shape, rng, 0.07 * shape[0])))
    return abundances, np.exp(0.1 * (1 - abundances @ WATER) * slope / np.std(slope))


def _fields(down: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Green cover of a slanted patchwork, from ploughed to ripe, with hedges between the fields."""
    strip, in_strip = np.divmod(9 * (across - 0.12 * down) + 2, 1)
    plot, in_plot = np.divmod(5 * (down + 0.22 * across) + 0.37 * strip, 1)
    crops = rng.choice([0.0, 0.0, 0.15, 0.35, 0.55, 0.8, 1.0], (12, 12))
    hedge = (in_strip < 0.05) | (in_plot < 0.04)
    return np.where(hedge, 0.85, crops[strip.astype(int), plot.astype(int)])


def _build_village(
    cover: np.ndarray, down: np.ndarray, across: np.ndarray, free: np.ndarray, rng: np.random.Generator
) -> None:
    street, in_street = np.divmod(24 * (across - 0.12 * down) + 4, 1)
    house, in_house = np.divmod(16 * (down + 0.22 * across), 1)
    lot = street.astype(int), house.astype(int)
    in_village = np.hypot(street - 19.5, 1.2 * (house - 8)) < 4.3
    built = in_village & (rng.random((30, 30)) < 0.75)[lot]
    width, depth = rng.uniform(0.5, 0.8, (2, 30, 30))
    cover[in_village] = 0.75 * VEGETATION + 0.25 * SOIL
    cover[built & free & (in_street < width[lot]) & (in_house < depth[lot])] = ROOF
