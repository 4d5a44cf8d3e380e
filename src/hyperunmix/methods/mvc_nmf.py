from dataclasses import dataclass

import numpy as np

from hyperunmix import progress
from hyperunmix.engine.stopping import Monitor
from hyperunmix.extraction.affine import AffineHull
from hyperunmix.extraction.minimum_volume import VolumeFit
from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.methods.starts import start_endmembers
from hyperunmix.scene import Scene

_PUBLISHED_PIXELS = 58 * 58


@dataclass(frozen=True)
class MvcNmf(Method):
    """Minimum-volume-constrained NMF.

        |X - AE|^2 / 2 + tau / 2 * det([1, E in principal coordinates])^2

    It alternates a solve for A, with the sum-to-one row, and projected gradient steps on E.

    Miao and Qi, "Endmember Extraction From Highly Mixed Data Using Minimum Volume Constrained Nonnegative
    Matrix Factorization", IEEE TGRS 45(3), 2007.
    As published: the objective, tau, delta, the 150 rounds and the data's projection, in the authors' code.
    Our reading: A is solved exactly; E takes 20 steps a round, not up to 100; the stopping rule. tau is taken
    to be for that code's 58 x 58 pixels, and grows with the scene unless size_normalised is false.
    """

    name = "mvc-nmf"
    sample_size = 2**18
    options = frozenset({"max_iter", "tol", "init", "callback"})

    tau: float = 0.015
    delta: float = 20.0
    size_normalised: bool = True

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        tau = self.tau * (scene.n_pixels / _PUBLISHED_PIXELS if self.size_normalised else 1.0)
        fit = VolumeFit(
            scene, AffineHull.of(scene, count), start_endmembers(scene, count, run), tau, self.delta
        )
        monitor = Monitor(run.max_iter or 150, 1e-6 if run.tol is None else run.tol, callback=run.callback)
        with progress.task(self.name, monitor.max_iter) as advance:
            while not monitor.is_done(fit.alternate(), fit.endmembers, fit.abundances, scene.scale):
                advance(1)
        solver = LeastSquares(fit.endmembers, "fcls" if self.delta else "scaled")
        return Fit(fit.endmembers, solver, fit.abundances, np.array(monitor.objective), monitor.stop_reason)
