import numpy as np
import pytest
from scipy import ndimage

import hyperunmix as hu
from hyperunmix.evaluation.analytic_spectra import mineral_like
from tests.scenes import angles


@pytest.mark.parametrize("seed", [0, 6, 12])
def test_a_thousandth_of_a_linear_scene_is_found(seed):
    """The other pixels' noise must not tilt the facets that meet at the rare corner."""
    rng = np.random.default_rng(seed)
    spectra = mineral_like(np.linspace(400, 2500, 100), 8, rng).values
    fields = ndimage.gaussian_filter(rng.normal(size=(200, 250, 7)), (4, 4, 0))
    maps = np.exp(2.5 * fields / fields.std())
    maps = np.pad(maps / maps.sum(axis=-1, keepdims=True), ((0, 0), (0, 0), (0, 1)))
    maps[100:107, 50:57] = 0.05 * maps[100:107, 50:57] + 0.95 * np.eye(8)[-1]
    cube = maps @ spectra + 0.01 * rng.normal(size=(200, 250, 100))
    assert angles(hu.unmix(cube, 8)["endmembers"], spectra).max() < 0.04
