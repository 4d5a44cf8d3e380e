"""The penalties and weightings that multiplicative methods are made of."""

from hyperunmix.terms.abundance_separation import AbundanceSeparation
from hyperunmix.terms.band_weights import BandWeights
from hyperunmix.terms.contract import AbundancePenalty, EndmemberPenalty, Term, Weighting
from hyperunmix.terms.endmember_smoothness import EndmemberSmoothness
from hyperunmix.terms.graph_smoothness import GraphSmoothness
from hyperunmix.terms.half_norm import HalfNorm, sparseness
from hyperunmix.terms.log_roughness import LogRoughness
from hyperunmix.terms.neighbourhood_preservation import NeighbourhoodPreservation
from hyperunmix.terms.orthogonality import Orthogonality
from hyperunmix.terms.pixel_weights import PixelWeights
from hyperunmix.terms.reweighted_sparsity import ReweightedSparsity
from hyperunmix.terms.state import State
from hyperunmix.terms.subspace_structure import SubspaceStructure

__all__ = [
    "AbundancePenalty",
    "AbundanceSeparation",
    "BandWeights",
    "EndmemberPenalty",
    "EndmemberSmoothness",
    "GraphSmoothness",
    "HalfNorm",
    "LogRoughness",
    "NeighbourhoodPreservation",
    "Orthogonality",
    "PixelWeights",
    "ReweightedSparsity",
    "State",
    "SubspaceStructure",
    "Term",
    "Weighting",
    "sparseness",
]
