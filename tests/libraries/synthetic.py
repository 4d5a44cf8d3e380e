import numpy as np
import xarray as xr

CENTRES = np.linspace(400, 2500, 120)


def smooth_spectra(count, seed=0, centres=CENTRES):
    """Reflectances with a slope and a few absorption features each."""
    random = np.random.default_rng(seed)
    middles, widths = random.uniform(400, 2500, (count, 6, 1)), random.uniform(30, 300, (count, 6, 1))
    dips = random.uniform(0.1, 0.5, (count, 6, 1)) * np.exp(-(((centres - middles) / widths) ** 2))
    ends = random.uniform(0.3, 0.9, (2, count, 1))
    return (ends[0] + (ends[1] - ends[0]) * (centres - 400) / 2100) * (1 - dips).prod(axis=1)


def labelled(values, names=None, **bands):
    values = np.atleast_2d(values)
    coords = {name: ("band", np.asarray(coord)) for name, coord in bands.items()}
    coords["endmember"] = names or [f"s{i}" for i in range(len(values))]
    return xr.DataArray(values, coords, ("endmember", "band"))


def cube(n_bands=None, **bands):
    n_bands = n_bands or len(next(iter(bands.values())))
    coords = {name: ("band", np.asarray(coord)) for name, coord in bands.items()}
    return xr.DataArray(np.zeros((1, 1, n_bands)), coords, ("y", "x", "band"))
