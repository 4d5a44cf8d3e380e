"""A cube or a result in a few lines."""

import re

import numpy as np
import xarray as xr

from hyperunmix.io.georeference import georeference, placement_of
from hyperunmix.report.findings import findings_given
from hyperunmix.report.materials import coverage_of
from hyperunmix.report.patches import typical_fit
from hyperunmix.report.wording import counted
from hyperunmix.result import material_names

_MOST_MATERIALS = 15
_ENDINGS = {"converged": "converged", "max_iter": "reached the limit", "callback": "was stopped"}


def describe_cube(cube: xr.DataArray) -> str:
    pixels = f"{cube.shape[0]} x {cube.shape[1]} pixels" if cube.ndim == 3 else f"{cube.shape[0]} spectra"
    centres = cube["wavelength"].values if "wavelength" in cube.coords else None
    span = "no wavelengths" if centres is None else f"{np.nanmin(centres):.5g} to {np.nanmax(centres):.5g} nm"
    return f"{cube.attrs.get('source', 'cube')}: {pixels}, {counted(cube.shape[-1], 'band')}, {span}"


def describe_place(cube: xr.DataArray) -> str:
    if placement := placement_of(cube):
        left, across, down_x, top, across_y, down = placement.transform
        size = f"{np.hypot(across, across_y):.6g} x {np.hypot(down_x, down):.6g}"
        system = name[1] if (name := re.search('"(.*?)"', placement.crs or "")) else "an unnamed system"
        kind = "Rotated map" if down_x or across_y else "Map"
        return f"{kind} grid in {system}: pixels of {size}, corner at {left:.9g}, {top:.9g}."
    if "lookup_ref" in georeference(cube).variables:
        return "A swath: it is unmixed in sensor geometry, and its maps go through the lookup table."
    return "No map grid: the maps will not be georeferenced."


def describe_result(result: xr.Dataset) -> str:
    names, attrs = material_names(result), result.attrs
    coverage = coverage_of(result)
    shares = coverage.shares
    ending = _ENDINGS.get(attrs["stop_reason"]) if attrs["n_iter"] else None
    lines = [f"  {note}" for note in attrs["notes"].splitlines()]
    lines.append(
        f"{attrs['method']}: {counted(len(names), 'material')}"
        + f"; {ending} after {attrs['n_iter']} iterations" * bool(ending)
    )
    shown = np.sort(np.argsort(-shares)[:_MOST_MATERIALS])
    for row in shown:
        line = f"  {names[row]:<{max(len(names[other]) for other in shown)}}  {100 * shares[row]:5.1f} %"
        if "stability" in result and np.isfinite(spread := result["stability"].values[row]):
            line += f"  stable to {spread:.3f} rad"
        if "match_name" in result:
            match, angle = result["match_name"].values[row, 0], result["match_angle"].values[row, 0]
            line += f"  best match: {match} ({angle:.3f} rad)"
        lines.append(line)
    if len(names) > len(shown):
        lines.append(f"  and {len(names) - len(shown)} with smaller shares")
    return "\n".join(
        lines + [finding.text for finding in findings_given(result, coverage, typical_fit(result))]
    )
