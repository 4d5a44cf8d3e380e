"""Synthetic scenes: Datasets with `cube`, `endmembers` and `abundances`, each its own reference."""

import os
from pathlib import Path

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.evaluation import analytic_spectra, datasets, patterns
from hyperunmix.evaluation.landscape import landscape
from hyperunmix.evaluation.mixing import Faults, add_noise, as_scene, mix
from hyperunmix.evaluation.references import open_reference
from hyperunmix.spectra.resample import resample

Spectra = xr.DataArray | np.ndarray | str | os.PathLike

# Pattern, size, materials, purity cap, bands.
RECIPES = {
    "blocks": (patterns.blocks, (64, 64), 6, 0.8, None),
    "fields": (patterns.fields, (96, 128), 5, 1.0, None),
    "piecewise": (patterns.piecewise, (128, 128), 5, 1.0, 431),
}
MAX_VALUES = 500_000_000
MAX_MATERIALS = 60
WATER_VAPOUR_NM = ((1350, 1430), (1800, 1950))


def simulate(
    recipe: str = "blocks",
    *,
    shape: tuple[int, int] | None = None,
    n_endmembers: int | None = None,
    spectra: Spectra | None = None,
    n_bands: int | None = None,
    purity: float | None = None,
    snr: float | None = 30.0,
    band_noise: float = 0.0,
    shading: float = 0.0,
    variability: float = 0.0,
    outliers: float = 0.0,
    seed: int = 0,
) -> xr.Dataset:
    """A synthetic scene.

    "blocks"     the HG-L1/2-NMF paper's kind: 64x64 blurred tiles of 6 materials, purity capped at 0.8
    "fields"     96x128 smooth fields of 5 materials
    "piecewise"  the ASSC-WRNMF paper's kind: 128x128, piecewise smooth, 5 materials, 431 bands

    `spectra` are all used, in their order, unless `n_endmembers` asks for fewer, which are drawn at random.
    Without `spectra` they are drawn from the pruned USGS library if it is on this machine, and are otherwise
    analytic; the attribute `notes` says which. `mixing.Faults` explains `snr` to `outliers`.
    """
    if recipe not in RECIPES:
        raise unknown_name("recipe", recipe, RECIPES)
    pattern, usual_shape, usual_count, usual_purity, usual_bands = RECIPES[recipe]
    faults = Faults(snr, band_noise, shading, variability, outliers)
    if seed < 0:
        raise UnmixError(f"the seed is {seed}; give 0 or more")
    for_spectra, for_maps, for_faults = np.random.default_rng(seed).spawn(3)

    if spectra is None:
        count = usual_count if n_endmembers is None else n_endmembers
        library, note = _default_library(count, for_spectra)
        n_bands = usual_bands if n_bands is None else n_bands
    else:
        library, note = _given_library(spectra), "The spectra were given"
        count = len(library) if n_endmembers is None else n_endmembers
    shape = usual_shape if shape is None else shape
    purity = usual_purity if purity is None else purity
    _check(shape, count, library.sizes["band"] if n_bands is None else n_bands, purity)

    chosen = _draw(library, count, n_bands, for_spectra)
    abundances = patterns.cap_purity(pattern(shape, count, for_maps), purity)
    scene = mix(abundances, chosen, faults, for_faults)
    return scene.assign_attrs(recipe=recipe, seed=seed, purity=purity, notes=note)


def demo_scene(shape: tuple[int, int] = (120, 180), seed: int = 0) -> xr.Dataset:
    """A landscape of five materials, with hill shading, noise and dead water-vapour bands. Needs no data."""
    rng = np.random.default_rng(seed)
    wavelengths = np.arange(400.0, 2451.0, 10.0)
    spectra = analytic_spectra.land_cover(wavelengths)
    abundances, brightness = landscape(shape, rng)
    dead = np.any([(low <= wavelengths) & (wavelengths <= high) for low, high in WATER_VAPOUR_NM], axis=0)
    cube = brightness[..., None] * (abundances @ spectra.values)
    add_noise(cube, 38.0, rng, band_noise=0.2)
    cube[..., dead] = rng.normal(0, 0.02, (*shape, dead.sum()))
    spectra[:, dead] = np.nan
    scene = as_scene(cube, spectra, abundances).assign(brightness=(("y", "x"), brightness))
    return scene.assign_attrs(recipe="demo", seed=seed, notes="A simulated landscape, from analytic spectra")


def save_scene(scene: xr.Dataset, folder: str | os.PathLike, *, overwrite: bool = False) -> tuple[Path, Path]:
    """Write cube.nc and reference.nc, apart, so that whatever reads the cube cannot see the answer."""
    from hyperunmix.evaluation.folders import check_folder
    from hyperunmix.io.output_folder import staged

    cube, reference = "cube.nc", "reference.nc"
    check_folder(Path(folder), (cube, reference), overwrite)
    with staged(Path(folder), overwrite) as working:
        scene[["cube"]].drop_attrs(deep=False).to_netcdf(working / cube, engine="h5netcdf")
        scene.drop_vars("cube").to_netcdf(working / reference, engine="h5netcdf")
    return Path(folder, cube), Path(folder, reference)


def _check(shape: tuple[int, int], count: int, n_bands: int, purity: float) -> None:
    if len(shape) != 2 or min(shape) < 2 or n_bands < 2:
        raise UnmixError(
            f"cannot make {shape} pixels of {n_bands} bands; give at least 2 rows, columns and bands"
        )
    if not 2 <= count <= MAX_MATERIALS:
        raise UnmixError(f"cannot mix {count} materials; ask for 2 to {MAX_MATERIALS}")
    if shape[0] * shape[1] * max(n_bands, 5 * count) > MAX_VALUES:
        raise UnmixError(
            f"a simulated cube is limited to {MAX_VALUES:,} values; ask for fewer pixels or bands"
        )
    if not 1 / count <= purity <= 1:
        raise UnmixError(f"purity is {purity}; with {count} materials give {1 / count:.3g} to 1")


def _default_library(count: int, rng: np.random.Generator) -> tuple[xr.DataArray, str]:
    if datasets.is_at_hand("usgs-pruned"):
        return datasets.load("usgs-pruned")["endmembers"], "The spectra are from the USGS library"
    count = min(max(count, 2), MAX_MATERIALS)
    note = "The USGS library is not on this machine, so the spectra are analytic, not measured"
    return analytic_spectra.mineral_like(np.linspace(400, 2500, 224), count, rng), note


def _given_library(spectra: Spectra) -> xr.DataArray:
    if isinstance(spectra, str | os.PathLike):
        from hyperunmix.io.libraries import open_spectra

        spectra = open_spectra(spectra)
    opened = open_reference(spectra)
    if "endmembers" not in opened:
        raise UnmixError("the spectra need the dimensions `endmember` and `band`; rename them")
    return opened["endmembers"].astype(float)


def _draw(library: xr.DataArray, count: int, n_bands: int | None, rng: np.random.Generator) -> xr.DataArray:
    """`count` of the spectra, on the bands where all of those have values."""
    if count > len(library):
        raise UnmixError(
            f"{count} materials need as many spectra, and there are {len(library)}; ask for fewer"
        )
    chosen = library[np.sort(rng.choice(len(library), count, replace=False))]
    if n_bands is not None:
        chosen = _resample(chosen, n_bands)
    chosen = chosen[:, np.isfinite(chosen.values).all(axis=0)]
    if chosen.sizes["band"] < 2:
        raise UnmixError("the chosen spectra share fewer than two bands with values; choose others")
    return chosen


def _resample(spectra: xr.DataArray, n_bands: int) -> xr.DataArray:
    """On evenly spaced bands; those that fall in a gap of the spectra come back as NaN."""
    located = "wavelength" in spectra.coords
    own = spectra["wavelength"].values.astype(float) if located else np.arange(float(spectra.sizes["band"]))
    wanted = np.linspace(np.nanmin(own), np.nanmax(own), n_bands)
    coords = {"endmember": spectra["endmember"].values}
    resampled = xr.DataArray(resample(spectra.values, own, wanted), coords, spectra.dims)
    return resampled.assign_coords(wavelength=("band", wanted, {"units": "nm"})) if located else resampled
