"""Naming endmembers after the library spectra that they resemble."""

import numpy as np
import xarray as xr

from hyperunmix.spectra.align import align
from hyperunmix.spectra.angles import spectral_angles
from hyperunmix.spectra.features import feature_likeness
from hyperunmix.spectra.names import unique_names

N_MATCHES = 5
# A spectrum that lacks many of the bands would be judged on an easier test than the rest.
_LEAST_COVERAGE = 0.8
_FEWEST_BANDS = 10
_GOOD_SCORE, _GOOD_ANGLE = 0.89, 0.15
# Mixing and grain size tilt a mineral's continuum, so near-identical features excuse a wider angle.
_SAME_FEATURES, _WIDEST_ANGLE = 0.95, 0.3


def name_endmembers(result: xr.Dataset, library: xr.DataArray) -> xr.Dataset:
    """`result` with each endmember's best matches in `library`, and named after the first if that is good.

    `match_score` is 1 - sqrt(angle) * (1.02 - likeness of the absorption features), and at least 0.
    `match_spectrum` is in the library's units. `known` endmembers keep their names.
    """
    endmembers = result["endmembers"].transpose("endmember", "band").values.astype(np.float64)
    used = np.isfinite(endmembers).any(axis=0)
    library = align(library, result)
    coverage = np.isfinite(library.values[:, used]).sum(axis=1)
    notes = [result.attrs.get("notes"), library.attrs["notes"]]
    if (partial := coverage < _LEAST_COVERAGE * coverage.max()).any():
        notes.append(f"{partial.sum()} library spectra cover too few of the bands to be matched.")
    library, coverage = library[~partial], coverage[~partial]

    ours, theirs = endmembers[:, used], library.values[:, used]
    centres = library["wavelength"].values[used] if "wavelength" in library.coords else np.flatnonzero(used)
    # The two continua must be drawn over the same bands.
    shared = (np.isfinite(theirs).mean(axis=0) >= 0.5) & np.isfinite(centres)
    angles = np.nan_to_num(spectral_angles(ours, theirs), nan=np.pi / 2)
    likeness = feature_likeness(ours[:, shared], theirs[:, shared], centres[shared])
    scores = 1 - np.sqrt(angles) * (1.02 - likeness)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :N_MATCHES]
    angles, likeness, scores = (np.take_along_axis(table, best, 1) for table in (angles, likeness, scores))

    widest = np.where(likeness[:, 0] >= _SAME_FEATURES, _WIDEST_ANGLE, _GOOD_ANGLE)
    good = (scores[:, 0] >= _GOOD_SCORE) & (angles[:, 0] <= widest)
    good &= coverage[best[:, 0]] >= min(_FEWEST_BANDS, used.sum())
    if "known" in result:
        good &= result["known"].values == 0
    matches = library["endmember"].values.astype(str)[best]
    names = [str(name) for name in result["endmember"].values]
    by_score = [i for i in np.argsort(-scores[:, 0], kind="stable") if good[i]]
    kept = [name for name, renamed in zip(names, good, strict=True) if not renamed]
    for i, name in zip(by_score, unique_names(matches[by_score, 0].tolist(), kept), strict=True):
        names[i] = name

    dims = ("endmember", "match")
    return (
        result.drop_dims("match", errors="ignore")
        .assign(
            match_name=(dims, matches),
            match_angle=(dims, angles),
            match_score=(dims, np.maximum(scores, 0)),
            match_spectrum=(("endmember", "band"), library.values[best[:, 0]]),
        )
        .assign_coords(endmember=names)
        .assign_attrs(notes="\n".join(dict.fromkeys("\n".join(filter(None, notes)).splitlines())))
    )
