"""How close a result is to a reference. The one scorer, outside every method."""

import os

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.evaluation.alignment import maps_of, on_bands, on_grid
from hyperunmix.evaluation.references import Reference, open_reference
from hyperunmix.evaluation.regions import RegionLike, as_region
from hyperunmix.spectra.angles import spectral_angles

METRICS = {
    "sad": "spectral angle, radians",
    "rmse": "RMSE of the area fractions",
    "rmse_peak": "RMSE of the fractions of peak-1 endmembers",
}


def score(
    result: xr.Dataset | str | os.PathLike, reference: Reference, *, region: RegionLike | None = None
) -> xr.Dataset:
    """Score a result, or its folder, against a reference.

    The reference is a result, a Dataset with `endmembers` and perhaps `abundances`, spectra, or a file
    of any of those, MATLAB benchmarks included. One Hungarian match on spectral angle pairs the materials
    for both factors. `region`, "TOP:BOTTOM,LEFT:RIGHT", limits the pixels that the two RMSEs cover.

    Returns `sad`, `rmse` and `rmse_peak` along the reference's `endmember`, with the coordinates `matched`
    and `matched_index` (the result's material), and the attributes `mean_sad`, `mean_rmse` and
    `mean_rmse_peak`. A metric that the reference cannot give is NaN. A reference material that is left
    without a partner still counts: its angle is to the nearest estimate, and its estimated map is zero.
    """
    result = _open_result(result)
    reference = open_reference(reference, result.sizes["endmember"])
    count = reference.sizes["endmember"]
    values = {metric: np.full(count, np.nan) for metric in METRICS}

    has_maps = "abundances" in result and "abundances" in reference
    if has_maps:
        found = np.asarray(maps_of(result), float)
        true = on_grid(maps_of(reference), found.shape[:-1])
    elif region is not None:
        raise UnmixError("a region needs abundances in the result and the reference; leave the region out")

    if "endmembers" in reference:
        angles = _angles(reference["endmembers"], result["endmembers"])
        partners = match(angles)
        values["sad"] = np.where(partners >= 0, angles[np.arange(count), partners], angles.min(axis=1))
    elif has_maps:
        ours, theirs = _valid_pixels(found, true)
        partners = match((ours**2).sum(axis=0) - 2 * theirs.T @ ours)
    else:
        raise UnmixError("the reference has only abundances and the result has none; nothing can be scored")

    if has_maps:
        window = as_region(region).slices(found.shape[:-1]) if region is not None else ...
        ours, theirs = _valid_pixels(found[window], true[window])
        values["rmse"] = _rmse(ours, theirs, partners)
        values["rmse_peak"] = _rmse(_peak_fractions(ours, result["endmembers"].values), theirs, partners)
    return _as_dataset(values, partners, result, reference)


def match(costs: np.ndarray) -> np.ndarray:
    """For each row, its column in the cheapest one-to-one pairing; -1 if the columns run out."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(costs)
    partners = np.full(len(costs), -1)
    partners[rows] = columns
    return partners


def _open_result(result: xr.Dataset | str | os.PathLike) -> xr.Dataset:
    if isinstance(result, str | os.PathLike):
        from hyperunmix.io.results import load

        result = load(os.fspath(result))
    if not isinstance(result, xr.Dataset) or "endmembers" not in result:
        raise UnmixError(
            "the first argument of score is not a result; give what unmix returned, or its folder"
        )
    return open_reference(result)


def _angles(true: xr.DataArray, found: xr.DataArray) -> np.ndarray:
    angles = spectral_angles(on_bands(true, found), found.values)
    if np.isnan(angles).any():
        raise UnmixError("a reference spectrum shares no band with the result; check their wavelengths")
    return angles


def _valid_pixels(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    valid = np.isfinite(found).all(axis=-1) & np.isfinite(true).all(axis=-1)
    if not valid.any():
        raise UnmixError("no pixel has abundances in both the result and the reference; check the masks")
    return found[valid], true[valid]


def _rmse(found: np.ndarray, true: np.ndarray, partners: np.ndarray) -> np.ndarray:
    paired = np.where(partners >= 0, found[:, partners], 0)
    return np.sqrt(((paired - true) ** 2).mean(axis=0))


def _peak_fractions(fractions: np.ndarray, endmembers: np.ndarray) -> np.ndarray:
    """The same mixtures in terms of endmembers scaled to a peak of 1."""
    scaled = fractions * np.nanmax(endmembers, axis=1)
    totals = scaled.sum(axis=1, keepdims=True)
    return np.divide(scaled, totals, out=np.zeros_like(scaled), where=totals != 0)


def _as_dataset(
    values: dict[str, np.ndarray], partners: np.ndarray, result: xr.Dataset, reference: xr.Dataset
) -> xr.Dataset:
    found, true = ([str(name) for name in side["endmember"].values] for side in (result, reference))
    missed = [name for name, partner in zip(true, partners, strict=True) if partner < 0]
    extra = [name for index, name in enumerate(found) if index not in partners]
    notes = []
    if missed:
        notes.append(f"Not found, so scored against the nearest spectrum and a zero map: {', '.join(missed)}")
    if extra:
        notes.append(f"Not in the reference, so not scored: {', '.join(extra)}")
    if "endmembers" not in reference:
        notes.append("The reference has no spectra, so materials were paired by their maps")
    return xr.Dataset(
        {name: ("endmember", values[name], {"long_name": meaning}) for name, meaning in METRICS.items()},
        coords={
            "endmember": true,
            "matched": ("endmember", [found[index] if index >= 0 else "" for index in partners]),
            "matched_index": ("endmember", partners),
        },
        attrs={f"mean_{name}": float(values[name].mean()) for name in METRICS} | {"notes": "\n".join(notes)},
    )
