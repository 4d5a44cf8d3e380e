"""The benchmarks' inputs."""

import numpy as np
from scipy import ndimage

from hyperunmix.evaluation import datasets
from hyperunmix.evaluation.analytic_spectra import mineral_like


def jasper():
    return np.ascontiguousarray(datasets.load("jasper")["cube"].values)


def urban_stand_in():
    return np.ascontiguousarray(datasets.load("urban-stand-in")["cube"].values)


def spectra(count, n_bands):
    return mineral_like(np.linspace(400, 2500, n_bands), count, np.random.default_rng(0)).values


def smooth_maps(shape, count, seed=0):
    fields = np.random.default_rng(seed).standard_normal((*shape, count), np.float32)
    fields = ndimage.gaussian_filter(fields, (4, 4, 0))
    maps = np.exp(2.5 * fields / fields.std())
    return maps / maps.sum(axis=-1, keepdims=True)


def mixed(maps, endmembers, seed=0):
    """At 30 dB, as float32."""
    cube = maps @ endmembers.astype(np.float32)
    noise = np.random.default_rng(seed).standard_normal(cube.shape, np.float32)
    return cube + noise * np.float32(np.sqrt((endmembers**2).mean() / 1000))


def generated(shape, count, n_bands):
    return mixed(smooth_maps(shape, count), spectra(count, n_bands))
