"""Plausible reflectance spectra from formulas, for scenes that must need no data. None is a measurement."""

import numpy as np
import xarray as xr


def as_spectra(spectra: dict[str, np.ndarray], wavelengths: np.ndarray) -> xr.DataArray:
    return xr.DataArray(
        np.array(list(spectra.values())),
        dims=("endmember", "band"),
        coords={"endmember": list(spectra), "wavelength": ("band", wavelengths, {"units": "nm"})},
    )


def _bell(nm: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((nm - centre) / width) ** 2)


def _step(nm: np.ndarray, centre: float, width: float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh((nm - centre) / width)


def _dips(nm: np.ndarray, *features: tuple[float, float, float]) -> np.ndarray:
    """Transmission through absorption features, each (centre, width, depth)."""
    return np.prod([1 - depth * _bell(nm, centre, width) for centre, width, depth in features], axis=0)


def land_cover(nm: np.ndarray) -> xr.DataArray:
    """Vegetation, soil, water, a tiled roof and a road, at these wavelengths."""
    leaf_water = _dips(
        nm, (970, 30, 0.07), (1200, 45, 0.14), (1450, 60, 0.65), (1940, 85, 0.8), (2520, 170, 0.7)
    )
    leaf = 0.035 + 0.07 * _bell(nm, 552, 32) + 0.47 * _step(nm, 718, 28) - 0.17 * _step(nm, 1350, 120)
    soil = 0.06 + 0.15 * _step(nm, 580, 130) + 0.24 * _step(nm, 1050, 420) - 0.08 * _step(nm, 2300, 250)
    clay = _dips(nm, (1415, 30, 0.1), (1915, 45, 0.2), (2205, 25, 0.16))
    water = 0.012 + (0.05 + 0.06 * _bell(nm, 500, 70)) * (1 - _step(nm, 690, 110))
    tile = 0.06 + 0.36 * _step(nm, 595, 40) + 0.12 * _step(nm, 1100, 200) - 0.24 * _step(nm, 1650, 450)
    road = 0.2 + 0.09 * _step(nm, 400, 150) - 0.05 * _step(nm, 1000, 500) + 0.06 * _step(nm, 1950, 300)
    spectra = {
        "vegetation": leaf * leaf_water * (1 - 0.3 * _step(nm, 1950, 100)),
        "soil": soil * clay,
        "water": water,
        "roof": tile * _dips(nm, (870, 90, 0.35)),
        "road": road * _dips(nm, (1730, 25, 0.06), (2330, 35, 0.18)),
    }
    return as_spectra(spectra, nm)


def mineral_like(nm: np.ndarray, count: int, rng: np.random.Generator) -> xr.DataArray:
    """Random continua with broad and narrow absorptions: of many drawn, the `count` least alike."""
    drawn = []
    for _ in range(4 * count):
        edges = sum(
            rng.uniform(-1, 1) * _step(nm, rng.uniform(400, 2400), rng.uniform(80, 500)) for _ in range(3)
        )
        broad = rng.uniform((400, 60, 0.1), (2500, 200, 0.5), (2, 3))
        narrow = rng.uniform((900, 12, 0.1), (2450, 40, 0.5), (4, 3))
        spectrum = np.exp(edges) * _dips(nm, *broad, *narrow)
        drawn.append(spectrum * rng.uniform(0.4, 0.9) / spectrum.max())
    directions = np.array(drawn) / np.linalg.norm(drawn, axis=1, keepdims=True)
    chosen = [0]
    while len(chosen) < count:
        chosen.append(int((directions @ directions[chosen].T).max(axis=1).argmin()))
    return as_spectra({f"analytic {rank + 1}": drawn[index] for rank, index in enumerate(chosen)}, nm)
