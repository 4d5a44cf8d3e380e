import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from hyperunmix.sklearn import Unmixer
from tests.scenes import planted


@pytest.mark.parametrize(
    "unmixer", [Unmixer(), Unmixer(2), Unmixer(2, "nmf", parameters={"max_iter": 20})], ids=repr
)
def test_check_estimator(unmixer):
    check_estimator(unmixer, on_skip=None)


@pytest.mark.parametrize("unmixer", [Unmixer(3), Unmixer(3, "assc-wrnmf", image_shape=(24, 31))], ids=repr)
def test_in_a_pipeline(unmixer):
    cube, _, abundances = planted()
    X, y = cube.reshape(-1, 40), abundances.reshape(-1, 3)[:, 0]
    pipeline = make_pipeline(unmixer, LinearRegression()).fit(X, y)
    assert pipeline.score(X[::7], y[::7]) > 0.99
    assert np.abs(unmixer.inverse_transform(unmixer.transform(X)) - X).mean() < 0.01
