"""Starts, stopping, callbacks, known spectra and the users' own terms."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperunmix as hu
from hyperunmix import terms
from hyperunmix.methods import METHODS, Multiplicative
from tests.scenes import angles, planted

CUBE, ENDMEMBERS, ABUNDANCES = planted()


def test_tol_zero_runs_every_iteration():
    result = hu.unmix(CUBE, 3, "nmf", max_iter=400, tol=0)
    assert (result.n_iter, result.stop_reason, result.sizes["iteration"]) == (400, "max_iter", 400)


def test_the_relative_rule_needs_ten_calm_iterations():
    result = hu.unmix(CUBE, 3, "hg-nmf", tol=1e-4, init="random")
    objective = result["objective"].values
    calm = np.abs(np.diff(objective)) < 1e-4 * objective[1:]
    assert result.stop_reason == "converged"
    assert calm[-10:].all()
    assert not calm[-11]


def test_assc_wrnmf_stops_at_the_first_small_absolute_change():
    result = hu.unmix(CUBE, 3, "assc-wrnmf", tol=0.01, size_normalised=False)
    changes = np.abs(np.diff(result["objective"]))
    assert result.stop_reason == "converged"
    assert changes[-1] < 0.01 <= changes[:-1].min()


def test_the_callback_sees_the_inputs_units_and_can_stop_the_run():
    seen = []
    result = hu.unmix(
        1000 * CUBE, 3, "nmf", full_bands=True, callback=lambda it: seen.append(it) or it.iteration == 7
    )
    assert (result.n_iter, result.stop_reason) == (7, "callback")
    assert_allclose([step.objective for step in seen], result["objective"])
    assert_allclose(seen[-1].endmembers, result["endmembers"])


def test_a_random_start_follows_the_seed():
    first, again, other = (
        hu.unmix(CUBE, 3, "nmf", init="random", seed=seed, max_iter=5) for seed in (1, 1, 2)
    )
    assert first.identical(again)
    assert not np.allclose(first["endmembers"], other["endmembers"], atol=0.01)


def test_dark_pixels_do_not_wreck_the_default_start():
    _, endmembers, abundances = planted((40, 40), count=4)
    endmembers[0] *= 0.01
    cube = abundances**3 / (abundances**3).sum(axis=-1, keepdims=True) @ endmembers
    cube += 0.004 * np.random.default_rng(0).normal(size=cube.shape)

    def error(method, **options):
        found = (hu.unmix(cube, 4, method, seed=seed, **options)["endmembers"] for seed in range(5))
        return max(angles(spectra, endmembers[1:]).max() for spectra in found)

    assert error("nmf", max_iter=1) < 0.05
    assert error("vca", projection="projective") > 0.2


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if "known" in method.options])
def test_known_spectra_stay_fixed_and_the_rest_are_learned(name):
    result = hu.unmix(CUBE, 3, name, known=ENDMEMBERS[2:], max_iter=100)
    assert_allclose(result["endmembers"][0], ENDMEMBERS[2], rtol=1e-6)
    assert result["known"].values.tolist() == [1, 0, 0]
    assert angles(result["endmembers"][1:], ENDMEMBERS[:2]).max() < 0.1


def test_a_crop_and_its_tiling_are_treated_alike():
    tiled = np.concatenate([CUBE, np.full((3, *CUBE.shape[1:]), np.nan)] * 9)
    options = {"method": "assc-wrnmf", "init": ENDMEMBERS, "max_iter": 200, "tol": 0, "scale": 1.0}
    crop = hu.unmix(CUBE, **options)["abundances"].values
    assert_allclose(hu.unmix(tiled, **options)["abundances"][: len(CUBE)], crop, atol=1e-3)
    assert (
        np.abs(hu.unmix(tiled, size_normalised=False, **options)["abundances"][: len(CUBE)] - crop).max()
        > 0.01
    )


def test_two_weightings_are_refused_by_name():
    @dataclass(frozen=True)
    class Both(Multiplicative):
        def terms(self, state):
            return [terms.BandWeights(20), terms.PixelWeights(state)]

    with pytest.raises(hu.UnmixError, match="BandWeights and PixelWeights"):
        hu.unmix(CUBE, 3, Both)


@pytest.mark.parametrize("name", ["nmf", "mvc-nmf"])
def test_iterates_can_be_kept(name):
    seen = []
    hu.unmix(CUBE, 3, name, max_iter=3, callback=seen.append)
    assert not np.array_equal(seen[0].abundances, seen[-1].abundances)


def test_a_known_spectrum_replaces_its_like_in_the_start():
    result = hu.unmix(CUBE, method="nmf", init=ENDMEMBERS, known=1.02 * ENDMEMBERS[2:], max_iter=20)
    assert_allclose(result["endmembers"], ENDMEMBERS[[2, 0, 1]], atol=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": ENDMEMBERS[[0, 1, 0]]}, "repeats a spectrum"),
        ({"callback": 3}, "callback must be"),
        ({"delta": 1e200}, "delta must be at most"),
        ({"delta": np.nan}, "delta must be"),
        ({"sigma1": 1e-50}, "sigma1 must be at least"),
    ],
)
def test_unusable_options_are_refused(options, message):
    with pytest.raises(hu.UnmixError, match=message):
        hu.unmix(CUBE, 3, "assc-wrnmf", **options)


@pytest.mark.parametrize("name", ["vca", "nfindr"])
def test_a_single_material_is_typical_and_not_the_first_pixel(name):
    cube = np.linspace(0.2, 1, 101)[:, None] * ENDMEMBERS[0]
    assert_allclose(hu.unmix(cube, 1, name)["endmembers"][0], cube.mean(axis=0), rtol=1e-4)
