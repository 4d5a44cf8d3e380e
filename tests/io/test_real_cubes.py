"""The real samples, against rasterio, `spectral`, h5py and SciPy."""

import shutil

import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
import spectral
from numpy.testing import assert_allclose, assert_array_equal

from hyperunmix import UnmixError, open_cube
from hyperunmix.io.envi_header import read_header
from hyperunmix.io.georeference import placement_of
from hyperunmix.io.matlab import read_variables
from hyperunmix.io.rasters import write_maps
from tests.io.made_files import result_of

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
EMIT_MASK = "formats/hdf5/EMIT_L2A_MASK_001_20220827T060753_9999999_999.nc"


def test_rasters_agree_with_rasterio(data):
    patterns = ("formats/envi/*", "formats/geotiff/*.tif", "dlr_hysu/*.tif")
    paths = [path for pattern in patterns for path in data.glob(pattern) if path.suffix != ".hdr"]
    assert len(paths) == 13
    for path in paths:
        cube = open_cube(path)
        with rasterio.open(path) as raster:
            expected = (
                raster.read(masked=True).astype(float).filled(np.nan).transpose(1, 2, 0) * raster.scales
            )
            assert_allclose(
                cube, expected / (10000 if "dlr" in str(path) else 1), rtol=2e-7, err_msg=str(path)
            )
            placement = placement_of(cube)
            assert bool(placement) == bool(raster.crs)
            if placement:
                assert_allclose(placement.transform, raster.transform.to_gdal())
                assert rasterio.crs.CRS.from_wkt(placement.crs) == raster.crs


def test_headers_agree_with_spectral(data, tmp_path):
    paths = [*data.glob("formats/envi*/*.hdr"), data / "dlr_hysu/Full.hdr", data / "dlr_hysu/Large.hdr"]
    assert len(paths) == 14
    for path in (path for path in paths if path.name != "arcgis.hdr"):
        theirs = spectral.envi.read_envi_header(path)
        if "headers_only" in str(path):
            with pytest.raises(UnmixError, match="no data file"):
                open_cube(path)
            with (tmp_path / path.stem).open("wb") as stream:
                stream.truncate(read_header(path).file_size)
            path = shutil.copy(path, tmp_path)
        cube = open_cube(path)
        assert cube.shape == tuple(int(theirs[key]) for key in ("lines", "samples", "bands"))
        factor = 1000 if float(theirs["wavelength"][0]) < 3 else 1
        for key in {"wavelength", "fwhm"} & set(theirs):
            assert_allclose(cube[key], np.array(theirs[key], float) * factor)
        if "bbl" in theirs:
            assert_array_equal(cube.good_band, np.array(theirs["bbl"], float))


@pytest.mark.parametrize(
    ("name", "first", "width"),
    [
        ("enmap_potsdam_tile_128_128", 418.24, 6.99561),
        ("gdal_wl_fwhm", 400, 10),
        ("enmapbox_envidomain_dslevel", 400, 0),
    ],
)
def test_geotiff_wavelengths(data, name, first, width):
    band = open_cube(data / f"formats/geotiff/{name}.tif")[0, 0, 0]
    assert (float(band.wavelength), float(band.coords.get("fwhm", 0))) == pytest.approx((first, width))


def test_neon(data):
    cube = open_cube(data / "formats/hdf5/neon_ex.h5")
    with h5py.File(data / "formats/hdf5/neon_ex.h5") as file:
        assert_allclose(cube, file["SJER/Reflectance/Reflectance_Data"][()] / 10000, rtol=1e-7)
        assert_array_equal(cube.wavelength, file["SJER/Reflectance/Metadata/Spectral_Data/Wavelength"])
    assert placement_of(cube).transform == (257000, 1, 0, 4112000, 0, -1)
    assert rasterio.crs.CRS.from_wkt(cube.spatial_ref.crs_wkt).to_epsg() == 32611
    assert cube.encoding["preferred_chunks"] == {"y": 13}


def test_benchmark_scenes(data):
    jasper = scipy.io.loadmat(data / "jasper/jasperRidge2_R198.mat")
    cube = open_cube(data / "jasper/jasperRidge2_R198.mat")
    assert_array_equal(cube, jasper["Y"].T.reshape(100, 100, 198, order="F") / 5000)
    assert_array_equal(cube.band_number, jasper["SlectBands"].ravel())
    samson = scipy.io.loadmat(data / "samson/samson_1.mat")["V"]
    assert_array_equal(open_cube(data / "samson/samson_1.mat"), samson.T.reshape(95, 95, 156, order="F"))
    for name, variable in (
        ("muufl/muffle_dataset_130_90", "Y"),
        ("cuprite/Rcuprite50x90x188", "Rcuprite50x90x188"),
    ):
        assert_array_equal(open_cube(data / f"{name}.mat"), scipy.io.loadmat(data / f"{name}.mat")[variable])
    with np.load(data / "urban/urban_crop_34x78.npz") as urban:
        assert_allclose(open_cube(data / "urban/urban_crop_34x78.npz"), urban["cube"] / 1000, rtol=1e-7)


def test_matlab_73_has_matlabs_axis_order(data):
    with h5py.File(data / "formats/mat73/bundles.mat") as file:
        assert_array_equal(read_variables(data / "formats/mat73/bundles.mat")["bundle"], file["bundle"][()].T)


def test_table_of_spectra(data):
    path = data / "formats/ascii/basic_endmember_library.csv"
    cube = open_cube(path)
    assert (cube.dims, cube.shape) == (("pixel", "band"), (5, 224))
    assert_allclose(cube[0, -3:], np.array(path.read_text().splitlines()[1].split(",")[-3:], float))


def test_emit_mask_flags(data):
    with h5py.File(data / EMIT_MASK) as file:
        layers = file["mask"][()] > 0
    cube = np.ones((200, 200, 3), np.float32)
    for flags, indexes in ((None, [0, 1, 3, 4]), ("Water, cirrus flag", [2, 1]), (["aggregate"], [7])):
        masked = open_cube(cube, mask=data / EMIT_MASK, mask_flags=flags)
        assert_array_equal(np.isnan(masked[..., 0]), layers[..., indexes].any(axis=-1))
    with pytest.raises(UnmixError, match=r"unknown mask flag 'AOD550'.*dilated cloud"):
        open_cube(cube, mask=data / EMIT_MASK, mask_flags="AOD550")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("formats/envi_headers_only/arcgis.hdr", "not an ENVI header"),
        (EMIT_MASK, "EMIT mask, not a cube"),
        ("formats/mat73/wavelengthVNIR.mat", "holds no cube"),
        ("formats", "is a folder"),
        ("absent.tif", "No such file"),
    ],
)
def test_refusals(data, name, reason):
    with pytest.raises(UnmixError, match=reason):
        open_cube(data / name)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("dlr_hysu/Full.tif", "2857978"), ("formats/hdf5/neon_ex.h5", "769924"), ("samson/samson_1.mat", "")],
)
def test_truncated_files(data, tmp_path, name, sizes):
    path = tmp_path / (data / name).name
    path.write_bytes((data / name).read_bytes()[:500_000])
    with pytest.raises(UnmixError, match=f"500000.*{sizes}"):
        open_cube(path)


def test_emits_lookup_table_puts_pixels_at_their_latitudes(data, tmp_path):
    cube = open_cube(data / EMIT_MASK, variable="mask")
    with h5py.File(data / EMIT_MASK) as file:
        positions = np.dstack([file["location/lon"], file["location/lat"]])
    result = result_of(cube, ("longitude", "latitude"))
    result["abundances"].values = positions
    with rasterio.open(write_maps(result, tmp_path)[0]) as raster:
        written = raster.read()
        rows, columns = np.nonzero(np.isfinite(written[0]))
        assert len(rows) > 40_000
        assert_allclose(written[:, rows, columns], raster.xy(rows, columns), atol=1.5 * raster.res[0], rtol=0)
