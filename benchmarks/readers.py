"""The cube readers and the writers, each against the bare library that it is built on, at three sizes.

Both sides of a reading case open the file and copy it, a block of rows at a time, into pixel-major float32.
Files are in the disk cache, and each time is the best of three.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import rasterio
import scipy.io
import xarray as xr
import zarr

from hyperunmix.io.cubes import open_cube
from hyperunmix.io.placement import Placement, crs_text
from hyperunmix.io.rasters import write_maps
from hyperunmix.io.results import load, write_netcdf

CUBES = ((64, 64, 224), (200, 256, 224), (384, 600, 224))
MAPS = ((100, 100), (500, 500), (1280, 1242))
BLOCK_PIXELS = 8192
FILL = -9999
GRID = Placement((500_000, 30, 0, 4_000_000, 0, -30), crs_text(32611))
PROFILE = {"driver": "GTiff", "crs": GRID.crs, "transform": rasterio.Affine.from_gdal(*GRID.transform)}

Case = tuple[str, Callable[[], object], Callable[[], object]]
clock = time.perf_counter


def run() -> Iterator[tuple[str, float, float]]:
    """(case, our seconds, the baseline's seconds)."""
    groups = [partial(cases, shape) for shape in CUBES for cases in (envi_cases, other_cases)]
    groups += [partial(writer_cases, shape) for shape in MAPS]
    for group in groups:
        with tempfile.TemporaryDirectory() as folder:
            for name, ours, baseline in group(Path(folder)):
                times = [(seconds(ours), seconds(baseline)) for _ in range(3)]
                yield name, min(pair[0] for pair in times), min(pair[1] for pair in times)


def seconds(work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def copy_blocks(read: Callable[[slice], np.ndarray], shape: tuple[int, ...], chunk_rows: int = 1) -> None:
    step = chunk_rows * max(BLOCK_PIXELS // (shape[1] * chunk_rows), 1)
    buffer = np.empty((step, *shape[1:]), np.float32)
    for row in range(0, shape[0], step):
        block = read(slice(row, row + step))
        is_copy_already = block.flags.writeable and block.flags.c_contiguous and block.dtype == np.float32
        if not is_copy_already:
            buffer[: len(block)] = block


def read_ours(path: Path) -> None:
    cube = open_cube(path)
    chunk_rows = cube.encoding.get("preferred_chunks", {}).get("y", 1)
    copy_blocks(lambda rows: cube.variable[rows].values, cube.shape, chunk_rows)


def make_cube(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 4000, shape, np.int16).astype(np.float32)


def label(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def envi_cases(shape: tuple[int, int, int], folder: Path) -> Iterator[Case]:
    clean = make_cube(shape)
    bordered = clean.copy()
    bordered[:, : shape[1] // 8] = FILL
    kinds = {
        "float32": (clean, "data type = 4"),
        "float32 with an unused fill": (clean, f"data type = 4\ndata ignore value = {FILL}"),
        "float32 with a fill border": (bordered, f"data type = 4\ndata ignore value = {FILL}"),
        "scaled int16 with a fill border": (
            bordered.astype("<i2"),
            f"data type = 2\ndata ignore value = {FILL}\nreflectance scale factor = 10000",
        ),
    }
    path = folder / "cube.img"

    def bare(stored: np.ndarray, axes: tuple[int, ...]) -> None:
        mapped = np.memmap(path, stored.dtype, "r", shape=stored.shape).transpose(np.argsort(axes))
        copy_blocks(mapped.__getitem__, shape)

    for interleave, axes in {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}.items():
        for kind, (values, lines) in kinds.items():
            stored = np.ascontiguousarray(values.transpose(axes))
            stored.tofile(path)
            path.with_suffix(".hdr").write_text(
                f"ENVI\nlines = {shape[0]}\nsamples = {shape[1]}\nbands = {shape[2]}\nbyte order = 0\n"
                f"interleave = {interleave}\n{lines}\n"
            )
            name = f"ENVI {interleave}, {kind}, {label(shape)} / np.memmap"
            yield name, partial(read_ours, path), partial(bare, stored, axes)


def other_cases(shape: tuple[int, int, int], folder: Path) -> Iterator[Case]:
    cube = make_cube(shape)
    chunks = (32, 64, shape[2])

    def bare_tiff(path: Path) -> None:
        with rasterio.open(path) as raster:

            def read(rows: slice) -> np.ndarray:
                return raster.read(window=(rows.indices(shape[0])[:2], (0, shape[1]))).transpose(1, 2, 0)

            copy_blocks(read, shape)

    for interleave in ("pixel", "band"):
        path = folder / f"{interleave}.tif"
        size = {"height": shape[0], "width": shape[1], "count": shape[2]}
        with rasterio.open(path, "w", dtype="float32", interleave=interleave, **size, **PROFILE) as raster:
            raster.write(cube.transpose(2, 0, 1))
        name = f"GeoTIFF by {interleave}, {label(shape)} / rasterio"
        yield name, partial(read_ours, path), partial(bare_tiff, path)

    def bare_hdf5() -> None:
        with h5py.File(path) as file:
            copy_blocks(file["cube"].__getitem__, shape, chunks[0])

    path = folder / "cube.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("cube", data=cube, chunks=chunks, compression=1, shuffle=True)
    yield f"compressed HDF5, {label(shape)} / h5py", partial(read_ours, path), bare_hdf5

    path = folder / "cube.zarr"
    zarr.create_array(path, shape=shape, chunks=chunks, dtype="float32")[:] = cube
    yield (
        f"Zarr, {label(shape)} / zarr",
        partial(read_ours, path),
        lambda: copy_blocks(zarr.open(path, mode="r").__getitem__, shape, chunks[0]),
    )
    path = folder / "cube.npy"
    np.save(path, cube)
    yield (
        f".npy, {label(shape)} / np.load",
        partial(read_ours, path),
        lambda: copy_blocks(np.load(path, mmap_mode="r").__getitem__, shape),
    )
    path = folder / "cube.mat"
    scipy.io.savemat(path, {"cube": cube})
    yield (
        f"MATLAB, {label(shape)} / scipy.io",
        partial(read_ours, path),
        lambda: copy_blocks(scipy.io.loadmat(path)["cube"].__getitem__, shape),
    )


def writer_cases(shape: tuple[int, int], folder: Path) -> Iterator[Case]:
    abundances = np.random.default_rng(0).random((*shape, 8), np.float32)
    residual = abundances[..., 0].copy()
    variables = {
        "endmembers": (("endmember", "band"), np.ones((8, 224))),
        "abundances": (("y", "x", "endmember"), abundances),
        "brightness": (("y", "x"), residual),
        "residual": (("y", "x"), residual),
    }
    result = xr.Dataset(variables, {"endmember": list("abcdefgh")} | GRID.coordinates(*shape))
    maps = {"a": abundances.transpose(2, 0, 1), "r": residual[None]}

    def bare_rasters(driver: str) -> None:
        for name, planes in maps.items():
            size = {"count": len(planes), "height": shape[0], "width": shape[1]}
            profile = PROFILE | {"driver": driver, "dtype": "float32"}
            with rasterio.open(folder / f"{name}.{driver}", "w", **size, **profile) as raster:
                raster.write(planes)

    size, ours, theirs = label((*shape, 8)), folder / "result.nc", folder / "bare.nc"
    for format, driver in (("geotiff", "GTiff"), ("envi", "ENVI")):
        yield (
            f"write {format} maps, {size} / rasterio",
            partial(write_maps, result, folder, format),
            partial(bare_rasters, driver),
        )
    yield (
        f"write result.nc, {size} / xarray",
        partial(write_netcdf, result, ours),
        partial(result.to_netcdf, theirs, engine="h5netcdf"),
    )
    yield (
        f"load result.nc, {size} / xarray",
        partial(load, ours),
        partial(xr.load_dataset, theirs, engine="h5netcdf"),
    )


if __name__ == "__main__":
    for case, ours, baseline in run():
        print(f"{case:76} {1000 * ours:8.1f} ms {1000 * baseline:8.1f} ms {ours / baseline:6.2f}x")
