"""Exact least-squares fractions: fully constrained, non-negative, brightness-scaled and unconstrained."""

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.inversion.solver import Fractions
from hyperunmix.kernels.active_set import active_set
from hyperunmix.kernels.pixels import shares
from hyperunmix.scene import Scene

KINDS = {
    "scaled": "Non-negative least squares, split into area fractions and a brightness.",
    "fcls": "Least squares with fractions that are non-negative and sum to 1.",
    "nnls": "Least squares with non-negative fractions of any sum.",
    "ucls": "Least squares with no constraint.",
}
# Beyond this many, answers use few of the materials, and growing the support beats shrinking it.
_MOST_FOR_A_FULL_START = 24
_LARGEST_UNSCALED = 4096.0


class NonNegativeFit:
    """min ||x - a @ endmembers|| over a >= 0, and sum(a) = 1 if asked, for rows x of any width."""

    def __init__(self, endmembers: np.ndarray, sum_to_one: bool = False) -> None:
        self.sum_to_one = sum_to_one
        gram = endmembers.astype(np.float64) @ endmembers.T.astype(np.float64)
        # Adding a constant changes nothing on the simplex, and keeps a zero (shade) spectrum solvable.
        self.lift = float(np.diag(gram).mean() or 1.0) if sum_to_one else 0.0
        # The sum's 1 is lost beside the products of unscaled counts, so those are brought down.
        self.unit = self.lift if self.lift > _LARGEST_UNSCALED else 1.0
        self.gram = (gram + self.lift) / self.unit
        self.start_full = bool(len(gram) <= _MOST_FOR_A_FULL_START and np.linalg.cond(self.gram) < 1e11)

    def from_products(self, products: np.ndarray) -> np.ndarray:
        """The float64 solutions, given rows @ endmembers.T."""
        targets = np.ascontiguousarray(products + self.lift, np.float64)
        if self.unit != 1:
            targets /= self.unit
        amounts = np.zeros_like(targets)
        active_set(self.gram, targets, self.sum_to_one, self.start_full, amounts)
        return amounts


def nnls(rows: np.ndarray, endmembers: np.ndarray) -> np.ndarray:
    return NonNegativeFit(endmembers).from_products(rows @ endmembers.T.astype(np.float64))


def fcls(rows: np.ndarray, endmembers: np.ndarray) -> np.ndarray:
    return NonNegativeFit(endmembers, True).from_products(rows @ endmembers.T.astype(np.float64))


def as_shares(amounts: np.ndarray) -> Fractions:
    """Non-negative amounts as fractions that sum to exactly 1, their sum becoming the brightness."""
    abundances, brightness = np.empty(amounts.shape, np.float32), np.empty(len(amounts), np.float32)
    shares(np.ascontiguousarray(amounts, np.float64), abundances, brightness)
    return Fractions(abundances, brightness)


class LeastSquares:
    """The `Solver` of each of `KINDS`."""

    halo = 0

    def __init__(self, endmembers: np.ndarray, kind: str = "scaled") -> None:
        self.endmembers, self.kind = np.asarray(endmembers, np.float64), kind
        # Pixels meet an orthonormal basis in float32; the ill-conditioned part stays in float64.
        basis, self.factor = np.linalg.qr(self.endmembers.T)
        self.basis = np.ascontiguousarray(basis, np.float32)
        if kind != "ucls":
            self.fit = NonNegativeFit(self.endmembers, sum_to_one=kind == "fcls")
        elif (rank := np.linalg.matrix_rank(self.factor, rtol=1e-7)) < len(self.endmembers):
            raise UnmixError(
                f"ucls needs independent spectra, but these {len(self.endmembers)} span {rank} dimensions; "
                "remove the repeated ones or use another method"
            )

    def solve(self, scene: Scene) -> Fractions:
        coordinates = (scene.pixels @ self.basis).astype(np.float64)
        if self.kind == "ucls":
            amounts = coordinates @ np.linalg.inv(self.factor).T
        else:
            amounts = self.fit.from_products(coordinates @ self.factor)
        if self.kind == "scaled":
            return as_shares(amounts)
        abundances = as_shares(amounts).abundances if self.kind == "fcls" else amounts.astype(np.float32)
        return Fractions(abundances, np.ones(len(amounts), np.float32))
