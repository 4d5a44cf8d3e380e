"""HySime (Bioucas-Dias and Nascimento, 2008): the noise, and the dimension of the signal's subspace."""

import numpy as np

from hyperunmix.scene import Scene


def _regression(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The pixels' second moments, and the map from a pixel to what the other bands cannot predict of each."""
    gram = scene.exact_gram
    precision = np.linalg.inv(gram + 1e-6 * np.eye(scene.n_bands))
    return gram / scene.n_pixels, precision / np.diag(precision)[:, None]


def _noise_variances(moments: np.ndarray, to_noise: np.ndarray) -> np.ndarray:
    return np.maximum(((to_noise @ moments) * to_noise).sum(axis=1), 0)


def band_noise(scene: Scene) -> np.ndarray:
    """Each band's noise deviation, allowing for the degrees of freedom that the regression spends."""
    freedom = max(scene.n_pixels - scene.n_bands + 1, 1)
    return np.sqrt(_noise_variances(*_regression(scene)) * scene.n_pixels / freedom)


def signal_to_noise(scene: Scene) -> np.ndarray:
    """The data's power over twice the noise's, along each signal eigenvector, largest first.

    HySime's count is the number of ratios above 1.
    """
    moments, to_noise = _regression(scene)
    to_signal = np.eye(scene.n_bands) - to_noise
    signal = to_signal @ moments @ to_signal.T
    noise = _noise_variances(moments, to_noise) + 1e-5 * np.trace(signal) / scene.n_bands
    vectors = np.linalg.eigh(signal)[1]
    return np.sort(((moments @ vectors) * vectors).sum(axis=0) / (2 * noise @ vectors**2))[::-1]
