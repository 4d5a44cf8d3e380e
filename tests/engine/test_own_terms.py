"""What users write themselves gives the right answer or a clear refusal. The kernels check no bounds."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import hyperunmix as hu
from hyperunmix import terms
from hyperunmix.methods import Multiplicative
from hyperunmix.neighbours.graphs import Graph
from tests.oracles import geometric, multiplicative
from tests.scenes import planted

CUBE, ENDMEMBERS, _ = planted((9, 11), noise=0.01)
X = CUBE.reshape(99, -1)


@dataclass(frozen=True)
class Own(Multiplicative):
    make: object = None

    def terms(self, state):
        return self.make(state)


def run(make, cube=CUBE, init=ENDMEMBERS):
    options = {"scale": 1.0, "clean": False, "full_bands": True, "max_iter": 10, "tol": 0}
    return hu.unmix(cube, method=Own, make=make, init=init, **options)


def assert_follows(result, step):
    E, A = ENDMEMBERS.T, np.maximum(geometric.fcls(X.T, ENDMEMBERS.T), 1e-3)
    for _ in range(10):
        E, A = step(E, A)
    assert_allclose(result["endmembers"], E.T, atol=2e-5)
    assert_allclose((result["abundances"] * result["brightness"]).values.reshape(99, 3), A.T, atol=2e-5)


def chain(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1])


def penalty(add_to):
    return type("Mine", (terms.AbundancePenalty,), {"add_to": staticmethod(add_to)})()


def weighting(name, values):
    refresh = staticmethod(lambda state: setattr(state, name, values))
    return type("Mine", (terms.Weighting,), {"refresh": refresh, "misfit": lambda self, state: 0.0})()


@pytest.mark.parametrize(
    "form",
    [
        Graph,
        lambda links: links,
        lambda links: Graph(sparse.csr_matrix(links)),
        lambda links: Graph(links.astype(bool)),
        lambda links: Graph(links.toarray().astype(int)),
    ],
)
def test_a_graph_in_any_form(form):
    result = run(lambda state: [terms.GraphSmoothness(3, form(chain(99)))])
    assert_follows(result, multiplicative.graph_sparse(X.T, 0, 3 * chain(99).tocsr()))


def test_pixel_weights_can_be_assigned():
    g = np.random.default_rng(0).uniform(0.1, 9, 99)

    def step(E, A):
        E = E * (X.T @ (A * g).T) / (E @ A @ (A * g).T)
        return E, A * (E.T @ X.T * g + 225) / (E.T @ E @ A * g + 225 * A.sum(axis=0))

    assert_follows(run(lambda state: [weighting("pixel_weights", g)]), step)


def test_the_start_can_be_assigned():
    def restart(state):
        state.endmembers = np.asfortranarray(ENDMEMBERS)
        state.abundances = np.maximum(geometric.fcls(X.T, ENDMEMBERS.T), 1e-3).T.copy()
        return []

    assert_follows(run(restart, init=ENDMEMBERS[::-1]), multiplicative.graph_sparse(X.T, 0, None))


def test_a_float32_value_does_not_round_the_objective():
    result = run(lambda state: [penalty(lambda *_: np.float32(0))])
    assert result["objective"].equals(run(lambda state: [])["objective"])


def test_a_term_can_serve_a_larger_scene_next():
    term = terms.ReweightedSparsity(0.1)
    run(lambda state: [term], CUBE[:2])
    assert run(lambda state: [term]).equals(run(lambda state: [terms.ReweightedSparsity(0.1)]))


def adding(value):
    return lambda numerator, denominator, state: np.add(numerator, value, out=numerator).sum()


def on_plain_arrays(term):
    return penalty(lambda up, down, state: term.add_to(np.zeros_like(up), np.zeros(down.shape, "f4"), state))


def of_another_run(state):
    return terms.PixelWeights(terms.State(state.scene.rows(0, 1), ENDMEMBERS, np.ones((11, 3)), 40))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: terms.GraphSmoothness(1, chain(98)), "for 98 pixels"),
        (lambda s: terms.GraphSmoothness(1, chain(5000)), "for 5000 pixels"),
        (lambda s: terms.ReweightedSparsity(1, chain(5000)), "for 5000 pixels"),
        (lambda s: terms.LogRoughness(1, chain(9), 1), "for 9 pixels"),
        (lambda s: terms.NeighbourhoodPreservation(1, sparse.eye_array(99, 500)), "square"),
        (lambda s: terms.ReweightedSparsity(1, sparse.eye_array(99, 500, k=400)), "square"),
        (lambda s: terms.GraphSmoothness(1, sparse.triu(chain(99))), "symmetric"),
        (lambda s: terms.GraphSmoothness(1, -chain(99)), "not negative"),
        (lambda s: terms.GraphSmoothness(1, np.nan * chain(99)), "finite"),
        (lambda s: terms.EndmemberSmoothness(1, np.ones((9, 40)), s.scene), "endmembers' shape"),
        (lambda s: terms.EndmemberSmoothness(1, np.ones((3, 50)), s.scene), "40 usable bands"),
        (lambda s: weighting("band_weights", np.ones(3)), r"band_weights must be shaped \(40,\)"),
        (lambda s: weighting("pixel_weights", np.ones(3)), r"pixel_weights must be shaped \(99,\)"),
        (lambda s: on_plain_arrays(terms.HalfNorm(1)), "new_buffer"),
        (lambda s: on_plain_arrays(terms.ReweightedSparsity(1)), "new_buffer"),
        (lambda s: on_plain_arrays(terms.GraphSmoothness(1, chain(99))), "new_buffer"),
        (of_another_run, "another run"),
        (lambda s: penalty(lambda *_: None), "Mine.add_to must return"),
        (lambda s: penalty(adding(np.nan)), "Mine is not finite"),
        (lambda s: penalty(adding(-1)), "Mine added negative"),
        (lambda s: terms.HalfNorm(-1), "HalfNorm added negative"),
    ],
)
def test_a_misfit_term_is_refused(make, message):
    with pytest.raises(hu.UnmixError, match=message):
        run(lambda state: [make(state)])


def test_terms_must_come_as_a_list():
    with pytest.raises(hu.UnmixError, match="must be a list"):
        run(lambda state: terms.HalfNorm(1))
