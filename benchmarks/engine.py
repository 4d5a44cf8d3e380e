"""Whole `hu.unmix` calls, against the bare updates of the float64 transcriptions.

The transcription's set-up and objective are not counted. It is timed for 100 updates (20 on large scenes) and
scaled to 1000, in whichever memory order is faster.
"""

import numpy as np
from threadpoolctl import threadpool_limits

import hyperunmix as hu
from benchmarks.scenes import jasper, urban_stand_in
from benchmarks.timing import seconds
from tests.oracles import geometric
from tests.oracles.multiplicative import TRANSCRIPTIONS

ITERATIONS = 1000


def transcription_seconds(name, cube, count):
    start = hu.unmix(cube, count, "vca", projection="best")
    E = np.maximum(start["endmembers"].values.T / start.scale, 1e-4)
    A = np.maximum(start["abundances"].values.reshape(-1, count).T, 1e-3).astype(np.float64)
    Y = cube.reshape(-1, cube.shape[-1]).T.astype(np.float64) / start.scale
    updates, valid = 100 if Y.size < 5e6 else 20, np.ones(cube.shape[:2], bool)

    def iterate(step, factors):
        for _ in range(updates):
            factors = step(*factors)

    times = []
    for order in "CF":
        step = TRANSCRIPTIONS[name](np.asarray(Y, order=order), valid, E, A)
        for threads in (1, None):
            with threadpool_limits(threads):
                times.append(seconds(lambda step=step: iterate(step, (E, np.ascontiguousarray(A))), 2))
    return min(times) * ITERATIONS / updates


def ours_seconds(name, cube, count, repeats=3):
    hu.unmix(cube[:40, :40], count, name, max_iter=2)
    return seconds(lambda: hu.unmix(cube, count, name, max_iter=ITERATIONS, tol=0), repeats)


def compare(label, name, cube, count, repeats=3):
    return (
        f"{name}, {label}",
        ours_seconds(name, cube, count, repeats),
        transcription_seconds(name, cube, count),
    )


def geometric_cases(label, cube, count):
    """Endmembers and FCLS on both sides; the transcriptions solve each pixel with SciPy's NNLS."""
    Y = cube.reshape(-1, cube.shape[-1]).T.astype(np.float64) / cube.max()
    rng = np.random.default_rng(0)

    def vca():
        return geometric.vca(Y, count, rng, "affine")[0]

    for name, extract in {
        "vca": vca,
        "nfindr": lambda: geometric.nfindr(Y, count, rng),
        "sisal": lambda: geometric.sisal(Y, vca(), 50 * count / Y.shape[1], 80),
    }.items():
        ours = seconds(lambda name=name: hu.unmix(cube, count, name))
        yield f"{name}, {label}", ours, seconds(lambda extract=extract: geometric.fcls(Y, extract()), 2)
    step, start = geometric.mvc_nmf(Y, count, 0.015), np.maximum(vca(), 0)
    ours = seconds(lambda: hu.unmix(cube, count, "mvc-nmf", tol=0), 2)
    yield f"mvc-nmf, 150 rounds, {label}", ours, 150 * seconds(lambda: step(start), 2)


def run():
    for name in ("hg-nmf", "assc-wrnmf"):
        yield compare("Jasper", name, jasper(), 4, repeats=5)
    urban = urban_stand_in()
    for name in sorted(TRANSCRIPTIONS, key=lambda name: name not in ("hg-nmf", "assc-wrnmf")):
        yield compare("Urban stand-in", name, urban, 6, repeats=2)
    yield from geometric_cases("Urban stand-in", urban, 6)
