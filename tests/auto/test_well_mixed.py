import numpy as np

import hyperunmix as hu
from hyperunmix.evaluation import datasets
from tests.scenes import angles


def test_a_well_mixed_scene_with_a_hidden_direction_keeps_its_simplex(data):
    """Its purest pixels are less than half pure, so they are no fallback."""
    rng = np.random.default_rng(50)
    shares = rng.dirichlet(np.full(10, 3.0), (64, 64))
    spectra = datasets.load("usgs-pruned")["endmembers"].values[rng.choice(62, 10, replace=False)]
    cube = shares @ spectra
    cube += rng.normal(size=cube.shape) * np.sqrt((cube**2).mean() / 1000)
    errors = {
        name: angles(hu.unmix(cube, 10, name)["endmembers"], spectra).mean() for name in ("auto", "vca")
    }
    assert errors["auto"] < errors["vca"] / 2
