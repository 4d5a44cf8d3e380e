"""Many rows take the tabulated path, and few the active set: both give one answer."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hyperunmix.inversion.least_squares import fcls, nnls


@given(st.integers(1, 8), st.sampled_from([fcls, nnls]), st.sampled_from([0, 0.01, 1]), st.integers(0, 999))
def test_a_row_is_solved_alike_among_many_and_alone(count, solve, noise, seed):
    rng = np.random.default_rng(seed)
    endmembers = rng.random((count, 10)) + rng.choice([0, 5])
    shares = rng.dirichlet(np.ones(count), 1100) * (rng.random((1100, count)) < 0.6)  # many on a face exactly
    pixels = shares @ endmembers + noise * rng.normal(size=(1100, 10))
    few_at_a_time = np.vstack([solve(pixels[start : start + 4], endmembers) for start in range(0, 200, 4)])
    together = solve(pixels, endmembers)
    assert together.min() >= 0
    assert_allclose(together[:200], few_at_a_time, atol=1e-7)
