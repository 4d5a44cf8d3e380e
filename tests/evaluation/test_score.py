from itertools import permutations

import numpy as np
import pytest
import scipy.io
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from hyperunmix import UnmixError, score


def dataset(spectra, maps=None, names=None, **coords):
    result = xr.Dataset({"endmembers": (("endmember", "band"), np.asarray(spectra, float))})
    if maps is not None:
        result["abundances"] = (("y", "x") if np.ndim(maps) == 3 else ("pixel",)) + ("endmember",), maps
    result = result.assign_coords({name: ("band", values) for name, values in coords.items()})
    return result if names is None else result.assign_coords(endmember=list(names))


def drawn(seed=0, count=3, shape=(4, 7), bands=12):
    rng = np.random.default_rng(seed)
    return rng.uniform(0.1, 1, (count, bands)), rng.dirichlet(np.ones(count), shape)


def angle(a, b):
    return np.arccos(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


@given(st.integers(0, 1000), st.integers(2, 5))
def test_agrees_with_trying_every_pairing(seed, count):
    (spectra, maps), (true_spectra, true_maps) = drawn(seed, count), drawn(seed + 1, count)
    best = min(permutations(range(count)), key=lambda order: sum(map(angle, spectra[[*order]], true_spectra)))
    spectra_in_order, maps_in_order = spectra[[*best]], maps[..., [*best]]
    peaked = maps_in_order * spectra_in_order.max(axis=1)
    expected = {
        "sad": list(map(angle, spectra_in_order, true_spectra)),
        "rmse": np.sqrt(np.mean((maps_in_order - true_maps) ** 2, axis=(0, 1))),
        "rmse_peak": np.sqrt(np.mean((peaked / peaked.sum(-1)[..., None] - true_maps) ** 2, axis=(0, 1))),
    }
    scores = score(dataset(spectra, maps), dataset(true_spectra, true_maps))
    assert tuple(scores["matched_index"].values) == best
    for metric, values in expected.items():
        np.testing.assert_allclose(scores[metric], values)
        assert scores.attrs[f"mean_{metric}"] == pytest.approx(np.mean(values))


def test_names_are_the_references_and_axis_order_is_free():
    spectra, maps = drawn()
    reference = dataset(spectra, maps, "abc").transpose("band", "endmember", "x", "y")
    scores = score(dataset(5 * spectra[::-1], maps[..., ::-1], "xyz"), reference)
    assert list(scores["endmember"].values) == ["a", "b", "c"]
    assert list(scores["matched"].values) == ["z", "y", "x"]
    assert scores["sad"].max() < 1e-7 and scores["rmse"].max() == 0


def test_missing_bands_and_pixels_are_left_out():
    spectra, maps = drawn()
    holed_spectra, holed_maps = spectra.copy(), maps.copy()
    holed_spectra[:, 3:5] = holed_maps[1, 2] = np.nan
    for true_spectra in (spectra, np.delete(spectra, [3, 4], axis=1)):
        scores = score(dataset(holed_spectra, holed_maps), dataset(true_spectra, maps))
        assert scores.attrs["mean_sad"] < 1e-7 and scores.attrs["mean_rmse"] == 0
        assert np.isfinite(scores["rmse_peak"]).all()


def test_a_material_that_was_not_found_still_counts():
    spectra, maps = drawn()
    scores = score(dataset(spectra[:2], maps[..., :2]), dataset(spectra, maps, "abc"))
    assert scores["matched"].values[2] == "" and scores.attrs["notes"].endswith(": c")
    assert scores["sad"][2] == pytest.approx(min(angle(spectra[2], other) for other in spectra[:2]))
    assert scores["rmse"][2] == pytest.approx(np.sqrt(np.mean(maps[..., 2] ** 2)))
    assert scores.attrs["mean_sad"] == pytest.approx(float(scores["sad"].mean()))


def test_extra_materials_are_named():
    spectra, maps = drawn()
    scores = score(dataset(spectra, maps, "xyz"), dataset(spectra[1:], maps[..., 1:]))
    assert list(scores["matched"].values) == ["y", "z"] and scores.attrs["notes"].endswith(": x")


def test_references_with_one_factor():
    spectra, maps = drawn()
    result = dataset(spectra, maps)
    by_spectra = score(result, spectra[::-1])
    assert by_spectra["sad"].max() < 1e-7 and np.isnan(by_spectra.attrs["mean_rmse"])
    by_maps = score(result, dataset(spectra, maps[..., ::-1]).drop_vars("endmembers"))
    assert list(by_maps["matched_index"].values) == [2, 1, 0] and np.isnan(by_maps.attrs["mean_sad"])


def test_a_reference_on_other_wavelengths_is_resampled():
    ours, theirs = np.linspace(500, 900, 9), np.linspace(400, 1000, 61)
    lines = [dataset([nm, 1200 - nm], wavelength=nm) for nm in (ours, theirs)]
    assert score(*lines).attrs["mean_sad"] < 1e-7


def test_a_region_covers_only_its_pixels():
    spectra, maps = drawn()
    changed = maps.copy()
    changed[1:3, 2:6, 0] += 0.25
    result, reference = dataset(spectra, changed), dataset(spectra, maps)
    assert score(result, reference, region="1:3,2:6")["rmse"][0] == pytest.approx(0.25)
    assert score(result, reference, region=(0, 4, 0, 2))["rmse"][0] == 0


@pytest.mark.parametrize("region", ["1:3", "0:5,0:2", "2:2,0:2", (1, 2)])
def test_bad_regions_are_refused(region):
    result = dataset(*drawn())
    with pytest.raises(UnmixError, match="region"):
        score(result, result, region=region)


def test_another_scenes_reference_is_refused():
    result = dataset(*drawn())
    with pytest.raises(UnmixError, match="4×7 pixels and the reference 7×4"):
        score(result, dataset(*drawn(shape=(7, 4))))
    with pytest.raises(UnmixError, match="bands"):
        score(result, dataset(*drawn(bands=9)))
    with pytest.raises(UnmixError, match="no reference at"):
        score(result, "absent.mat")


@pytest.mark.parametrize("size", [{}, {"nRow": 4, "nCol": 7}])
def test_matlab_maps_fold_by_columns(tmp_path, size):
    spectra, maps = drawn()
    columns = np.array([maps[row, column] for column in range(7) for row in range(4)])
    scipy.io.savemat(tmp_path / "truth.mat", {"M": spectra.T, "A": columns.T, **size})
    for result in (dataset(spectra, maps), dataset(spectra, columns)):
        assert score(result, tmp_path / "truth.mat").attrs["mean_rmse"] == 0


def test_a_flat_dataset_folds_by_rows():
    spectra, maps = drawn()
    image, table = dataset(spectra, maps), dataset(spectra, maps.reshape(-1, 3))
    assert score(image, table).attrs["mean_rmse"] == score(table, image).attrs["mean_rmse"] == 0


@pytest.mark.parametrize(
    ("file", "spectra_name", "maps_name", "side", "first"),
    [
        ("jasper/Jasper_GT.mat", "M", "A", 100, "tree"),
        ("samson/Samson_GT.mat", "M", "A", 95, "rock"),
        ("urban/end5_groundTruth.mat", "M", "A", 307, "Asphalt Road"),
        ("muufl/muffle_dataset_130_90.mat", "M", "label", None, "material 1"),
        ("urban/urban_crop_34x78.npz", "M4", "A4", None, "Asphalt Road"),
        ("urban/urban_crop_34x78.npz", "M6", "A6", None, "Asphalt Road"),
    ],
)
def test_benchmark_files(data, file, spectra_name, maps_name, side, first):
    raw = (np.load if file.endswith("npz") else scipy.io.loadmat)(data / file)
    maps = raw[maps_name].T.reshape(side, side, -1, order="F") if side else raw[maps_name]
    scores = score(dataset(raw[spectra_name].T[::-1], maps[..., ::-1]), data / file)
    assert scores.attrs["mean_sad"] < 1e-7 and scores.attrs["mean_rmse"] == 0
    assert scores["endmember"][0] == first


@pytest.mark.parametrize("given_as", ["dc_mall", "dc_mall/E.mat", "dc_mall/A_true.mat"])
def test_a_reference_in_two_files(data, given_as):
    spectra, maps = (scipy.io.loadmat(data / "dc_mall" / f"{name}.mat")[name] for name in ("E", "A_true"))
    scores = score(dataset(spectra.T, maps), data / given_as)
    assert scores.attrs["mean_sad"] < 1e-7 and scores.attrs["mean_rmse"] == 0


def test_only_the_materials_in_the_scene_count(data):
    spectra, maps = (scipy.io.loadmat(data / "synthetic/DC1" / f"{name}.mat")[name] for name in ("EE", "XT"))
    used = maps.any(axis=(1, 2))
    scores = score(dataset(spectra.T[used], np.moveaxis(maps[used], 0, -1)), data / "synthetic/DC1")
    assert scores.sizes["endmember"] == used.sum() and scores.attrs["mean_rmse"] == 0


def test_cuprite_fits_both_band_counts(data):
    raw = scipy.io.loadmat(data / "cuprite/Cuprite_GT_nEnd12.mat")
    for spectra in (raw["M"].T, raw["M"].T[:, raw["slctBnds"].ravel() - 1]):
        scores = score(dataset(spectra), data / "cuprite/Cuprite_GT_nEnd12.mat")
        assert scores.attrs["mean_sad"] < 1e-7 and scores["endmember"][0] == "Alunite"


def test_files_that_are_no_reference_are_refused(data):
    result = dataset(*drawn())
    for file in ("jasper/jasperRidge2_R198.mat", "jasper/spectral_library_jasperRidge.mat"):
        with pytest.raises(UnmixError, match="holds no reference"):
            score(result, data / file)
    with pytest.raises(UnmixError, match="4, 5, 6 materials"):
        score(result, data / "urban/urban_crop_34x78.npz")
