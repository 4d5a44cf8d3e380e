"""Whole commands, against starting Python and importing the libraries that each one cannot do without."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.scenes import generated, spectra
from benchmarks.timing import command, python, seconds
from hyperunmix.evaluation import registry


def run():
    bare = seconds(lambda: python("-c", "pass"), 5)
    yield (
        "import hyperunmix, against bare Python",
        seconds(lambda: python("-c", "import hyperunmix"), 5),
        bare,
    )
    yield "--help, against bare Python", seconds(lambda: command("--help"), 5), bare
    imports = seconds(lambda: python("-c", "import xarray, numba, scipy.sparse, rasterio, h5netcdf, typer"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        out = ("-o", folder / "out", "--overwrite")

        def timed(label, *arguments, repeats=2):
            return label, seconds(lambda: command(*arguments), repeats), imports

        jasper = ("run", registry.find("jasper/jasperRidge2_R198.mat"), "-k", 4, *out)
        for method in ("auto", "hg-nmf", "assc-wrnmf"):
            with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / method)):
                yield timed(f"run, Jasper, {method}, first run", *jasper, "--method", method, repeats=1)
                yield timed(f"run, Jasper, {method}", *jasper, "--method", method)
        yield timed("demo", "demo", *out)
        yield timed("methods", "methods")
        yield timed("simulate", "simulate", "-o", folder / "scene", repeats=1)
        np.save(library := folder / "spectra.npy", spectra(6, 200))
        for side in (32, 300, 950):
            np.save(cube := folder / "cube.npy", generated((side, side), 6, 200))
            size = f"{side} x {side} x 200"
            yield timed(f"info, {size}", "info", cube)
            yield timed(f"count, {size}", "count", cube)
            yield timed(f"apply, {size}", "apply", cube, "--endmembers", library, *out)
            yield timed(f"run, {size}", "run", cube, *out)
            yield timed(f"score, {size}", "score", folder / "out", "--reference", folder / "out")
            methods = ("--method", "auto", "--method", "vca", "-k", 6, "-o", folder / f"compare-{side}")
            yield timed(f"compare auto and vca, {size}", "compare", cube, *methods, repeats=1)
