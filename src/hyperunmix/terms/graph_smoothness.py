"""Laplacian smoothness over a graph or a hypergraph."""

import numpy as np
from scipy import sparse

from hyperunmix.neighbours.graphs import Graph
from hyperunmix.neighbours.hypergraph import Hypergraph
from hyperunmix.neighbours.product import as_plane
from hyperunmix.terms.contract import AbundancePenalty
from hyperunmix.terms.split import add_gradient
from hyperunmix.terms.state import State


class GraphSmoothness(AbundancePenalty):
    """weight / 2 * trace(A' L A), L being the graph's Laplacian."""

    def __init__(self, weight: float, graph: Graph | Hypergraph | sparse.sparray) -> None:
        graph = graph if isinstance(graph, Graph | Hypergraph) else Graph(graph)
        self.weight = weight
        self.factors = graph.adjacency_factors()
        degrees = graph.degrees
        self.degrees = as_plane(degrees, len(degrees))

    def add_to(self, numerator: np.ndarray, denominator: np.ndarray, state: State) -> float:
        pull = push = state.abundances
        for factor, out in zip(self.factors, state.scratch, strict=False):
            factor.multiply(pull, out)
            pull = out
        return add_gradient(numerator, denominator, state, self.weight, pull, push, self.degrees) / 2
