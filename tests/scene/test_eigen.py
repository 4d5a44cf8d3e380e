import numpy as np
from numpy.testing import assert_allclose

import hyperunmix as hu
from hyperunmix.scene.eigen import leading
from tests.scenes import planted

CUBE = planted(count=5, n_bands=700, noise=0.02).cube


def test_the_leading_directions_of_many_bands_match_the_svd():
    pixels = CUBE.reshape(-1, 700)
    energies, directions = leading(pixels.T @ pixels)
    _, strengths, exact = np.linalg.svd(pixels, full_matrices=False)
    assert len(energies) < 700
    assert_allclose(energies[:5], strengths[:5] ** 2, rtol=1e-9)
    assert_allclose(np.abs(directions[:5] @ exact[:5].T), np.eye(5), atol=1e-6)


def test_all_of_many_bands_can_still_be_iterated_on():
    few, every = (hu.unmix(CUBE, 5, "l21-nmf-ssr", max_iter=50, full_bands=full) for full in (False, True))
    assert 0 < hu.score(few, every)["sad"].max() < 0.002
