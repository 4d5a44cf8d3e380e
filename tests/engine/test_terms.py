"""Each term's split against finite differences of its own value, with its lagged weights frozen."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from hyperunmix import terms
from hyperunmix.kernels.planes import new_planes
from hyperunmix.neighbours import averages, graphs
from hyperunmix.neighbours.hypergraph import Hypergraph
from hyperunmix.neighbours.product import SparseProduct
from hyperunmix.scene import Scene
from hyperunmix.terms.endmember_smoothness import unbroken_triples
from tests.scenes import planted

PENALTIES = {
    "half norm": lambda s: terms.HalfNorm(0.7),
    "hypergraph": lambda s: terms.GraphSmoothness(0.7, Hypergraph.from_scene(s.scene)),
    "spatial graph": lambda s: terms.GraphSmoothness(0.7, graphs.spatial_graph(s.scene)),
    "cosine graph": lambda s: terms.GraphSmoothness(0.7, graphs.cosine_graph(s.scene)),
    "spectral graph": lambda s: terms.GraphSmoothness(0.7, graphs.spectral_graph(s.scene, 4, 3)),
    "reweighted": lambda s: terms.ReweightedSparsity(0.7, eps=0.01),
    "double weights": lambda s: terms.ReweightedSparsity(
        0.7, averages.adaptive_average(s.scene), spectral=True
    ),
    "preservation": lambda s: terms.NeighbourhoodPreservation(0.7, averages.reconstruction_average(s.scene)),
    "roughness": lambda s: terms.LogRoughness(0.7, averages.box_average(s.scene, 5, False), 0.01),
    "separation": lambda s: terms.AbundanceSeparation(70.0),
    "subspace": lambda s: terms.SubspaceStructure(0.7, 0.1, s),
    "orthogonality": lambda s: terms.Orthogonality(0.7),
    "smoothness": lambda s: terms.EndmemberSmoothness(0.7, s.endmembers, s.scene, eta=0.01),
}


@pytest.fixture
def state():
    cube, rng = planted((6, 7), n_bands=12, noise=0.02).cube, np.random.default_rng(0)
    cube[2, 3] = np.nan
    scene = Scene.from_array(cube)
    return terms.State(
        scene, rng.uniform(0.2, 1, (3, 12)), rng.uniform(0.15, 0.6, (scene.n_pixels, 3)), rank=12
    )


@pytest.mark.parametrize("name", PENALTIES)
def test_the_split_is_the_gradient(name, state):
    term = PENALTIES[name](state)
    on_abundances = isinstance(term, terms.AbundancePenalty)
    factor = state.abundances if on_abundances else state.endmembers

    def evaluate():
        buffers = [state.new_buffer() if on_abundances else np.zeros_like(factor) for _ in range(2)]
        return term.add_to(*buffers, state), *buffers

    term.refresh(state)
    _, pull, push = evaluate()
    assert pull.min() >= 0
    assert push.min() >= 0
    slopes, step = np.empty(factor.shape), 2.0**-8
    for entry in np.ndindex(factor.shape):
        factor[entry] += step
        above = evaluate()[0]
        factor[entry] -= 2 * step
        slopes[entry] = (above - evaluate()[0]) / (2 * step)
        factor[entry] += step
    assert_allclose(push - pull, slopes, atol=5e-3 * np.abs(slopes).max())


def test_the_weightings_match_the_residuals(state):
    residual = state.scene.pixels - state.abundances @ state.endmembers
    bands = terms.BandWeights(2.0)
    bands.refresh(state)
    weights = np.exp(-np.linalg.norm(residual, axis=0) / 2)
    assert bands.misfit(state) == pytest.approx(((residual * weights) ** 2).sum() / 2, rel=1e-5)
    pixels = terms.PixelWeights(state)
    pixels.refresh(state)
    assert pixels.misfit(state) == pytest.approx(np.linalg.norm(residual, axis=1).sum(), rel=1e-5)


@pytest.mark.parametrize(
    ("wavelengths", "numbers", "broken"),
    [
        (np.r_[400:460:10, 600:660:10], None, [4, 5]),
        (np.r_[400:460:10, 445:505:10], None, [4, 5]),
        (np.r_[520:400:-10], None, []),
        (None, np.r_[0:3, 4:13], [1, 2]),
    ],
)
def test_smoothness_never_spans_a_gap(wavelengths, numbers, broken):
    scene = Scene(
        np.ones((1, 12), np.float32), np.ones((1, 1), bool), wavelengths=wavelengths, band_numbers=numbers
    )
    assert np.flatnonzero(~unbroken_triples(scene)).tolist() == broken


@given(st.integers(1, 300), st.integers(1, 19), st.booleans(), st.booleans(), st.integers(0, 99))
def test_sparse_products_match_scipy(n, count, banded, boolean, seed):
    rng = np.random.default_rng(seed)
    near = np.abs(np.subtract.outer(np.arange(n), np.arange(n))) < (4 if banded else n)
    dense = near * (rng.random((n, n)) < (0.7 if banded else 0.02))
    dense = dense if boolean else dense * rng.normal(size=(n, n))
    source, out, scale = new_planes(count, n).T, new_planes(count, n).T, rng.random(n)
    source[:] = rng.random((n, count))
    SparseProduct(sparse.csr_array(dense), scale).multiply(source, out)
    assert_allclose(out, scale[:, None] * (dense @ source), atol=1e-5)


def test_unscaled_counts_still_have_neighbours():
    average = averages.adaptive_average(Scene.from_array(1e5 * planted().cube))
    assert not average.diagonal().any()


def test_repeated_spectra_stay_out_of_the_tree_and_link_to_each_other():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 600)
    scene = Scene.from_array(rng.random((3, 8))[labels])
    assert np.count_nonzero(~graphs._surplus_copies(scene.pixels, 6)) == 3 * 6
    links = graphs.spectral_graph(scene, 5, 3).adjacency.tocoo()
    assert (labels[links.row] == labels[links.col]).all()
    assert (links.row != links.col).all()
    assert np.bincount(links.row).min() >= 5
