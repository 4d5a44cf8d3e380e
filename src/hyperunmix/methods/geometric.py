"""Methods that find the endmembers from the pixels' geometry, and then the abundances by FCLS."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hyperunmix.extraction.nfindr import nfindr
from hyperunmix.extraction.sisal import sisal
from hyperunmix.extraction.vca import VertexSearch
from hyperunmix.inversion.least_squares import LeastSquares
from hyperunmix.methods.base import Fit, Method, Run
from hyperunmix.methods.parameters import Positive
from hyperunmix.methods.starts import start_endmembers
from hyperunmix.scene import Scene


def _with_fcls(endmembers: np.ndarray, objective: list[float] | None = None) -> Fit:
    endmembers = np.maximum(endmembers, 0, dtype=np.float64)
    history = np.array(objective) if objective else None
    return Fit(
        endmembers, LeastSquares(endmembers, "fcls"), None, history, "max_iter" if objective else "direct"
    )


@dataclass(frozen=True)
class Vca(Method):
    """Vertex component analysis, then FCLS.

    Each endmember is the pixel that maximises |x . f|, for a random f orthogonal to those already found.

    Nascimento and Bioucas-Dias, "Vertex Component Analysis: A Fast Algorithm to Unmix Hyperspectral
    Data", IEEE TGRS 43(4), 2005.
    As published: all of it, after public implementations, with the projection chosen by the SNR ("snr").
    Our reading: negative values are set to 0. "best", the other methods' start, takes the best fit of
    several draws over both projections.
    """

    name = "vca"
    sample_size = 2**18
    options = frozenset()

    projection: Literal["snr", "affine", "projective", "best"] = "snr"

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        search = VertexSearch(scene, count)
        if self.projection == "best":
            return _with_fcls(search.best_of(run.rng))
        return _with_fcls(
            search.draw(run.rng, search.projection_by_snr() if self.projection == "snr" else self.projection)
        )


@dataclass(frozen=True)
class Nfindr(Method):
    """N-FINDR, then FCLS.

    The endmembers are the pixels that maximise |det([1, x in principal coordinates])|.

    Winter, "N-FINDR: An Algorithm for Fast Autonomous Spectral End-member Determination in Hyperspectral
    Data", Proc. SPIE 3753, 1999.
    As published: the criterion, and swapping one vertex at a time, after public implementations.
    Our reading: it starts from VCA's pixels and sweeps until nothing changes; negative values are set to 0.
    """

    name = "nfindr"
    sample_size = 2**18
    options = frozenset()

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        return _with_fcls(nfindr(scene, count, run.rng))


@dataclass(frozen=True)
class Sisal(Method):
    """Simplex identification via split augmented Lagrangian, then FCLS.

        -log|det Q| + tau * sum(max(-QX, 0)),  Q being the inverse of the endmembers in the data's flat

    Bioucas-Dias, "A Variable Splitting Augmented Lagrangian Approach to Linear Spectral Unmixing",
    WHISPERS 2009, arXiv:0904.4635.
    As published: the objective, the tangent steps solved by ADMM, the whitening and the 80 steps, after
    public implementations.
    Our reading: ADMM's settings; negative values are set to 0. By default tau is 50 * count / pixels, which
    leaves a few per cent of any scene outside each face; the author's default is 1.
    """

    name = "sisal"
    sample_size = 2**18
    options = frozenset({"max_iter", "init"})

    tau: Positive | None = None

    def fit(self, scene: Scene, count: int, run: Run) -> Fit:
        tau = self.tau or 50 * count / scene.n_pixels
        return _with_fcls(*sisal(scene, start_endmembers(scene, count, run), tau, run.max_iter or 80))
