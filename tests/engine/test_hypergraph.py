from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hyperunmix as hu
from hyperunmix.scene import scene as scene_module
from tests.oracles import graphs


@given(st.integers(1, 9), st.integers(2, 9), st.integers(1, 12), st.integers(0, 99))
def test_the_penalty_is_the_pairwise_sum(rows, columns, k, seed):
    rng = np.random.default_rng(seed)
    cube = rng.random((rows, columns, 6))
    cube.reshape(-1, 6)[1:][rng.random(rows * columns - 1) < 0.15] = np.nan
    graph = hu.hypergraph(cube, k, clean=False)
    shares = rng.random((len(graph.weights), 3))
    expected = sum(
        weight / len(members) * ((shares[u] - shares[v]) ** 2).sum()
        for edge, weight in enumerate(graph.weights)
        for members in [graph.hyperedge(edge)]
        for u, v in combinations(members, 2)
    )
    assert graph.penalty(shares) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("block_values", [2**20, 1])
def test_hyperedges_and_weights_follow_the_definition_in_any_blocks(block_values, monkeypatch):
    monkeypatch.setattr(scene_module, "BLOCK_VALUES", block_values)
    cube = np.random.default_rng(0).random((53, 11, 7))
    cube[14:35, :8] = np.nan
    valid = np.isfinite(cube[..., 0])
    incidence, weights = graphs.hypergraph(cube[valid].T, valid, 9, 5)
    graph = hu.hypergraph(cube, 9)
    assert (graph.incidence != incidence).nnz == 0
    assert_allclose(graph.weights, weights, rtol=1e-5)
    assert len(graph.hyperedge(0)) == 9  # a corner has only eight candidates


def test_identical_pixels_get_full_weights():
    graph = hu.hypergraph(np.tile([1.0, 2, 3], (4, 5, 1)))
    assert graph.sigma == 0
    assert_allclose(graph.weights, 6)
