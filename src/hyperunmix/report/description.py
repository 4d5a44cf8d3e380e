"""A result's title and the few facts that head its report and its quicklook."""

from pathlib import PurePath

import numpy as np
import xarray as xr

from hyperunmix.report.materials import Coverage
from hyperunmix.report.wording import counted


def title_of(result: xr.Dataset) -> str:
    return PurePath(str(result.attrs.get("source", ""))).name or "Unmixing result"


def facts_of(result: xr.Dataset, coverage: Coverage) -> list[str]:
    shape = result["abundances"].shape[:-1]
    n_materials, n_bands = result["endmembers"].shape
    n_masked = int(np.prod(shape)) - coverage.n_pixels
    n_used = int(np.isfinite(result["endmembers"].values).any(axis=0).sum())
    size = counted(shape[0], "pixel") if len(shape) == 1 else f"{shape[0]:,} × {shape[1]:,} pixels"
    facts = [
        f"{len(coverage.shown)} of " * bool(coverage.n_hidden) + counted(n_materials, "material"),
        size + (f" ({n_masked:,} without data)" if n_masked else ""),
        f"{n_used} of " * (n_used < n_bands) + counted(n_bands, "band"),
    ]
    return [*facts, f"method {result.attrs['method']}"] if "method" in result.attrs else facts
