"""A result as a folder of files."""

from pathlib import Path

import xarray as xr

from hyperunmix import progress
from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.streaming.cluster import computed
from hyperunmix.threads import parallel_map, serial_blas


def _as_maps(result: xr.Dataset) -> xr.Dataset:
    """A result that its user may have transposed or cropped, as the writers expect it."""
    if result["endmembers"].ndim != 2 or result["residual"].ndim not in (1, 2):
        raise UnmixError(
            "this result has lost or gained a dimension; select with lists or slices, and mask "
            'result["abundances"] alone'
        )
    order = ("y", "x", "pixel", "coarse_y", "coarse_x", "coarse_pixel", "preview_y", "preview_x", "endmember")
    ordered = result.transpose(*order, ..., missing_dims="ignore")
    if result.attrs.get("n_pixels", result["residual"].size) == result["residual"].size:
        return ordered
    # These refer to the pixels by their places in the whole image.
    stale = [name for name, item in ordered.variables.items() if set(item.dims) & {*order[3:8], "rank"}]
    return ordered.drop_vars(stale)


@serial_blas()
def save(
    result: xr.Dataset, folder: str | Path, *, overwrite: bool = False, format: str = "geotiff"
) -> list[Path]:
    """Write `result.nc`, the maps, the endmembers, `quicklook.png` and `report.html`: all of them or none.

    Args:
        overwrite: replace an earlier result in `folder`. An input is never replaced.
        format: of the maps, "geotiff" or "envi".
    """
    from hyperunmix.io.output_folder import staged
    from hyperunmix.io.rasters import FORMATS, write_maps
    from hyperunmix.io.results import RESULT_FILE, write_netcdf
    from hyperunmix.io.spectra_files import write_csv, write_sli
    from hyperunmix.report.page import write_report
    from hyperunmix.report.quicklook import write_quicklook

    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    if not isinstance(result, xr.Dataset) or not {"endmembers", "abundances", "residual"} <= set(result):
        raise UnmixError("only a result of unmix or apply can be saved; the call is save(result, folder)")
    inputs = result.encoding.get("inputs") or list(filter(None, [result.attrs.get("source")]))
    result = _as_maps(result)
    with staged(folder, overwrite, inputs) as draft:
        result = computed(result)
        writers = [
            lambda: write_report(result, draft / "report.html"),
            lambda: write_netcdf(result, draft / RESULT_FILE),
            lambda: write_maps(result, draft, format),
            lambda: write_quicklook(result, draft / "quicklook.png"),
            lambda: write_csv(result["endmembers"], draft / "endmembers.csv"),
            lambda: write_sli(result["endmembers"], draft / "endmembers.sli"),
        ]
        with progress.task("writing", len(writers)) as advance:
            for _ in parallel_map(lambda write: write(), writers):
                advance(1)
        return sorted(Path(folder) / path.name for path in draft.iterdir())
