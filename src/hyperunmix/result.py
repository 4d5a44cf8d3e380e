"""The schema of a result, which is a plain `xarray.Dataset`. `docs/results.md` describes it for users.

Always there (for a table of spectra, `pixel` replaces `y, x`):

    endmembers (endmember, band)    input's units; NaN at the bands left out
    abundances (y, x, endmember)    float32; NaN where masked
    brightness, residual (y, x)     float32
    endmember                       coordinate: the materials' names, unique

Optional:

    wavelength, fwhm (band)         coordinates, nm
    band_number (band)              coordinate: the sensor's numbers, from 1, where the file names them
    objective (iteration)
    band_residual (band)            RMS over the pixels
    preview (preview_y, preview_x, rgb)       uint8 colour image of every n-th row and column
    observed (coarse_y, coarse_x, band)       single pixels' spectra; the two coordinates are their row and
                                              column numbers (`coarse_pixel` for a table)
    stability (endmember)           radians
    purest (endmember, rank)        flat (row-major) pixel numbers, purest first
    known (endmember)               1 where the spectrum was given and held fixed
    count_score (candidate)         evidence for each candidate count; its `long_name` says what it is
    match_name, match_angle, match_score (endmember, match)    library matches, best first
    match_spectrum (endmember, band)          the best match on the cube's bands
    standard_error, model (y, x, endmember)   from `apply`; `model` is MESMA's library row, -1 if unused
    and whatever `io.georeference` carries over from the cube

Attributes: method, parameters (JSON), seed, n_iter, stop_reason ("converged", "max_iter", "callback" or
"direct"), scale, package_version, format_version, notes (one a line), source, command.
"""

import xarray as xr

FORMAT_VERSION = 1


def map_dims(result: xr.Dataset) -> tuple[str, ...]:
    """("y", "x") for an image, ("pixel",) for a table of spectra."""
    return tuple(str(dim) for dim in result["abundances"].dims[:-1])


def material_names(result: xr.Dataset) -> list[str]:
    return [str(name) for name in result["endmember"].values]
