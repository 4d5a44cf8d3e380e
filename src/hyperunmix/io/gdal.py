"""Opens rasters without rasterio's warning about missing georeferencing, which many cubes rightly lack."""

import threading
import warnings
from pathlib import Path
from typing import Any

_filters = threading.Lock()  # warning filters belong to the whole process


def open_raster(path: str | Path, mode: str = "r", **options: Any) -> Any:
    import rasterio

    with _filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        return rasterio.open(path, mode, **options)
