"""`hu.unmix` with no method, against scikit-learn's `NMF(k, max_iter=1000)`."""

import warnings

import numpy as np
from sklearn.decomposition import NMF

import hyperunmix as hu
from benchmarks.scenes import jasper, urban_stand_in
from benchmarks.timing import seconds


def run():
    warnings.filterwarnings("ignore", module="sklearn")
    for label, cube, count in (("Jasper", jasper(), 4), ("Urban stand-in", urban_stand_in(), 6)):
        pixels = np.maximum(cube.reshape(-1, cube.shape[-1]), 0).astype(np.float64)
        peer = seconds(lambda pixels=pixels, count=count: NMF(count, max_iter=1000).fit_transform(pixels), 1)
        yield f"auto, {label}", seconds(lambda cube=cube, count=count: hu.unmix(cube, count)), peer
        yield f"auto with the count estimated, {label}", seconds(lambda cube=cube: hu.unmix(cube)), peer
