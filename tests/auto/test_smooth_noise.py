import numpy as np
from scipy import ndimage

import hyperunmix as hu
from hyperunmix.evaluation.analytic_spectra import mineral_like
from hyperunmix.evaluation.simulate import simulate
from tests.scenes import angles


def test_noise_that_is_smooth_across_bands_is_not_taken_for_variation():
    rng = np.random.default_rng(0)
    scene = simulate("blocks", spectra=mineral_like(np.linspace(400, 2500, 200), 6, rng), snr=None)
    noise = ndimage.gaussian_filter1d(rng.normal(size=scene["cube"].shape), 8, axis=2)
    result = hu.unmix(scene["cube"].values + 0.01 * noise / noise.std(), 6)
    assert angles(result["endmembers"], scene["endmembers"]).mean() < 0.03
