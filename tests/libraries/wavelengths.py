import numpy as np

from hyperunmix import open_cube


def wavelengths_from(path, n_bands=3):
    return open_cube(np.ones((1, 1, n_bands)), wavelengths=path)["wavelength"].values
