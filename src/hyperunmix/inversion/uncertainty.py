"""Standard errors of least-squares fractions, from the noise in each band."""

from dataclasses import replace

import numpy as np

from hyperunmix.errors import UnmixError
from hyperunmix.inversion.least_squares import KINDS
from hyperunmix.inversion.solver import Fractions, Solver
from hyperunmix.scene import Scene


class WithStandardErrors:
    """`solver`, adding `extras["standard_error"]`. The noise is in the scene's scale, independent by band.

    The errors are those of the fit with every material free. Leaving out the ones estimated at zero would
    claim to know that they are absent, so near zero these errors are on the large side. They take the
    spectra as exact.
    """

    def __init__(self, solver: Solver, noise_sd_per_band: np.ndarray, kind: str) -> None:
        if kind not in KINDS:
            raise UnmixError(f"{kind} has no standard errors; they come with {', '.join(KINDS)}")
        self.solver, self.kind = solver, kind
        self.endmembers, self.halo = solver.endmembers, solver.halo
        count = len(self.endmembers)
        # The directions in which the fractions can move: under fcls, only those that keep their sum.
        moves = np.linalg.svd(np.ones((1, count)))[2][1:] if kind == "fcls" else np.eye(count)
        effects = moves @ np.asarray(self.endmembers, np.float64)
        if len(moves) and np.linalg.matrix_rank(effects, rtol=1e-7) < len(moves):
            raise UnmixError(
                f"these {count} spectra are not independent, so their fractions have no standard errors; "
                "remove the ones that repeat or are mixtures of others"
            )
        response = np.reshape(noise_sd_per_band, (-1, 1)) * (np.linalg.pinv(effects) @ moves)
        self.covariance = response.T @ response

    def solve(self, scene: Scene) -> Fractions:
        fractions = self.solver.solve(scene)
        shares, variances = fractions.abundances.astype(np.float64), np.diag(self.covariance)
        if self.kind == "scaled":
            # A share is an amount over the amounts' sum: propagate to first order.
            variances = (
                variances - 2 * shares * self.covariance.sum(axis=1) + shares**2 * self.covariance.sum()
            )
            variances /= np.maximum(fractions.brightness.astype(np.float64), 1e-30)[:, None] ** 2
            variances = np.clip(variances, 0, 1)
        errors = np.broadcast_to(np.sqrt(variances), shares.shape).astype(np.float32)
        return replace(fractions, extras={**fractions.extras, "standard_error": errors})
