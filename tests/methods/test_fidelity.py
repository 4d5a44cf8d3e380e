"""From the same start, each method follows the plain transcription of its equations."""

from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperunmix as hu
from hyperunmix.methods import METHODS, Multiplicative
from tests.oracles import geometric, graphs
from tests.oracles.multiplicative import TRANSCRIPTIONS, s0
from tests.scenes import angles, planted

AS_GIVEN = {"scale": 1.0, "clean": False}
# Strong enough that leaving out any one term fails the comparison, which the tests check.
STRONG = {
    "hg-nmf": {"beta": 2.0},
    "glnmf": {"sparsity": 0.5, "smoothness": 30.0},
    "dgnmf": {"sparsity": 0.5, "smoothness": 30.0, "spatial_smoothness": 2.0},
    "wnmf": {"smoothness": 1.0},
    "npnmf": {"smoothness": 20.0},
    "assnmf": {"separation": 400.0, "smoothness": 10.0},
    "wrnmf": {"sparsity": 0.05, "mu": 0.3},
    "assc-wrnmf": {"lambda1": 0.3, "mu": 0.3, "lambda2": 50.0, "eta": 1e-3},
    "sswnmf": {"sparsity": 1.0},
    "sgnmf": {"sparsity": 0.1, "smoothness": 2.0},
    "ronmf": {"sparsity": 0.1, "orthogonality": 1.0},
    "l21-nmf-ssr": {"sparsity": 0.5, "structure": 5.0, "gamma": 0.005},
}


@pytest.fixture(scope="module")
def problem():
    """A non-square scene with a hole, scattered gaps and one pixel with no neighbour."""
    cube, endmembers, _ = planted((23, 37), count=5, noise=0.01)
    valid = np.random.default_rng(1).random(cube.shape[:2]) > 0.03
    valid[4:13, 10:19] = False
    valid[8, 14] = True
    cube[~valid] = np.nan
    start = 0.8 * endmembers + 0.2 * endmembers.mean(axis=0)
    return cube, valid, cube[valid].T, start


def run(name, problem, n_iter, **parameters):
    cube, _, _, start = problem
    if any(field.name == "size_normalised" for field in fields(METHODS[name])):
        parameters["size_normalised"] = False
    return hu.unmix(cube, method=name, init=start, max_iter=n_iter, tol=0, **AS_GIVEN, **parameters)


def transcribed(name, problem, n_iter, **parameters):
    _, valid, Y, start = problem
    E, A = start.T, np.maximum(geometric.fcls(Y, start.T), 1e-3)
    step = TRANSCRIPTIONS[name](Y, valid, E, A, **parameters)
    for _ in range(n_iter):
        E, A = step(E, A)
    return E, A


def gap(result, valid, E, A):
    amounts = (result["abundances"] * result["brightness"]).values[valid]
    return max(np.abs(result["endmembers"].values - E.T).max(), np.abs(amounts - A.T).max())


def test_every_engine_method_has_a_transcription():
    assert set(TRANSCRIPTIONS) == {
        name for name, method in METHODS.items() if issubclass(method, Multiplicative)
    }


@pytest.mark.parametrize("name", TRANSCRIPTIONS)
@pytest.mark.parametrize("n_iter", [1, 25])
def test_iterates_at_the_defaults(name, n_iter, problem):
    result = run(name, problem, n_iter, full_bands=True)
    assert gap(result, problem[1], *transcribed(name, problem, n_iter)) < 1e-4


@pytest.mark.parametrize("name", STRONG)
def test_iterates_when_every_term_matters(name, problem):
    E, A = transcribed(name, problem, 25, **STRONG[name])
    assert gap(run(name, problem, 25, full_bands=True, **STRONG[name]), problem[1], E, A) < 1e-4
    for parameter, value in STRONG[name].items():
        changed = STRONG[name] | {parameter: 2 * value}
        assert gap(run(name, problem, 25, full_bands=True, **changed), problem[1], E, A) > 2e-4, parameter


@pytest.mark.parametrize("name", TRANSCRIPTIONS)
def test_the_subspace_stays_close_to_all_bands(name, problem):
    scores = hu.score(run(name, problem, 300), run(name, problem, 300, full_bands=True))
    assert 0 < scores["sad"].max() < 0.002
    assert scores["rmse"].max() < 0.002


def test_hg_nmf_reports_the_papers_objective(problem):
    _, valid, Y, _ = problem
    E, A = transcribed("hg-nmf", problem, 10)
    H, w = graphs.hypergraph(Y, valid, 5, 5)
    H = H.toarray()
    laplacian = np.diag(H @ w) - H * (w / H.sum(axis=0)) @ H.T
    objective = ((Y - E @ A) ** 2).sum() + s0(Y) * np.sqrt(A).sum() + 0.1 * np.trace(A @ laplacian @ A.T)
    objective += 15**2 * ((1 - A.sum(axis=0)) ** 2).sum()
    assert run("hg-nmf", problem, 10, full_bands=True)["objective"][-1] == pytest.approx(objective, rel=1e-5)


@pytest.mark.parametrize("name", ["nmf", "l12-nmf", "hg-nmf", "glnmf", "dgnmf", "wnmf", "npnmf", "mvc-nmf"])
def test_the_objective_falls_where_no_weight_is_lagged(name, problem):
    objective = run(name, problem, 150)["objective"].values
    assert (np.diff(objective) <= 1e-6 * objective[1:]).all()
    assert objective[-1] < 0.99 * objective[0]


@pytest.mark.parametrize(
    ("name", "zeroed", "simpler", "settings"),
    [
        ("l12-nmf", {"sparsity": 0}, "nmf", {}),
        ("hg-nmf", {"alpha": 0.6, "beta": 0}, "l12-nmf", {"sparsity": 0.3}),
        ("glnmf", {"smoothness": 0}, "l12-nmf", {"sparsity": 0.1}),
        ("dgnmf", {"spatial_smoothness": 0}, "glnmf", {"smoothness": 0.05}),
        ("wnmf", {"smoothness": 0}, "nmf", {}),
        ("npnmf", {"smoothness": 0}, "nmf", {}),
        ("assnmf", {"separation": 0, "smoothness": 0}, "nmf", {}),
        ("wrnmf", {"sparsity": 0, "mu": 1e12}, "nmf", {"delta": 7.5}),
        ("sswnmf", {"sparsity": 0}, "nmf", {}),
        ("sgnmf", {"sparsity": 0, "smoothness": 0}, "nmf", {}),
        ("ronmf", {"sparsity": 0, "orthogonality": 0}, "nmf", {}),
        ("assc-wrnmf", {"lambda1": 0, "lambda2": 0}, "wrnmf", {"sparsity": 0, "mu": 30.0}),
        ("assc-wrnmf", {"lambda2": 0, "mu": 1e12, "window": 3, "threshold": 1e-9}, "sswnmf", {"delta": 7.5}),
    ],
)
def test_zero_weights_give_the_simpler_method(name, zeroed, simpler, settings, problem):
    ours, theirs = run(name, problem, 30, **zeroed), run(simpler, problem, 30, **settings)
    assert_allclose(ours["abundances"], theirs["abundances"], atol=1e-5)
    assert_allclose(ours["endmembers"], theirs["endmembers"], atol=1e-5)


@pytest.mark.parametrize("projection", ["affine", "projective"])
def test_vca(projection, problem):
    cube, valid, Y, _ = problem
    E = np.maximum(geometric.vca(Y, 5, np.random.default_rng(3), projection)[0], 0)
    result = hu.unmix(cube, 5, "vca", seed=3, projection=projection, **AS_GIVEN)
    assert gap(result, valid, E, geometric.fcls(Y, E)) < 1e-4


@pytest.mark.parametrize(("noise", "projection"), [(0.002, "projective"), (0.06, "affine")])
def test_vca_chooses_its_projection_by_the_noise(noise, projection):
    cube = planted(noise=noise).cube
    assert hu.unmix(cube, 3, "vca")["endmembers"].equals(
        hu.unmix(cube, 3, "vca", projection=projection)["endmembers"]
    )


def test_nfindr(problem):
    cube, _, Y, _ = problem
    E = geometric.nfindr(Y, 5, np.random.default_rng(0))
    assert_allclose(hu.unmix(cube, 5, "nfindr", **AS_GIVEN)["endmembers"], E.T, atol=1e-6)


def test_sisal(problem):
    cube, _, Y, start = problem
    result = hu.unmix(cube, method="sisal", init=start, tau=0.3, max_iter=15, **AS_GIVEN)
    assert_allclose(result["endmembers"], np.maximum(geometric.sisal(Y, start.T, 0.3, 15).T, 0), atol=1e-3)


@pytest.mark.parametrize("tau", [0, 0.5])
def test_mvc_nmf(tau, problem):
    _, valid, Y, start = problem
    step, E = geometric.mvc_nmf(Y, 5, tau), start.T
    for _ in range(8):
        E, A = step(E)
    assert gap(run("mvc-nmf", problem, 8, tau=tau), valid, E, A) < 1e-4


def test_hysime(problem):
    cube, _, Y, _ = problem
    assert hu.count_endmembers(cube, "hysime", **AS_GIVEN) == geometric.hysime(Y)[0] == 5


@pytest.mark.parametrize("name", METHODS)
def test_a_planted_scene_is_recovered(name):
    cube, endmembers, abundances = planted((40, 52))
    result = hu.unmix(cube, 3, name)
    assert angles(result["endmembers"], endmembers).max() < 0.1
    order = (result["endmembers"].values @ np.linalg.pinv(endmembers)).argmax(axis=0)
    assert np.sqrt(((result["abundances"].values[..., order] - abundances) ** 2).mean()) < 0.1


@pytest.mark.parametrize("name", ["hg-nmf", "assc-wrnmf"])
def test_jasper_is_at_least_as_good_as_published(name, data):
    cube = hu.open_cube(data / "jasper" / "jasperRidge2_R198.mat").load()
    scores = [
        hu.score(hu.unmix(cube, 4, name, seed=seed), data / "jasper" / "Jasper_GT.mat") for seed in range(10)
    ]
    assert np.median([score["sad"].mean() for score in scores]) <= 0.1027
