"""The search of MESMA: every model against every pixel, from inner products alone."""

import numpy as np

from hyperunmix.kernels.jit import kernel

TILE = 128


@kernel
def best_models(
    products: np.ndarray,
    models: np.ndarray,
    inverses: np.ndarray,
    limits: np.ndarray,
    chosen: np.ndarray,
    explained: np.ndarray,
) -> None:
    """For each pixel, the admissible model that explains most of its energy, into `chosen` and `explained`.

    `products` is (tile, spectrum, TILE), `models` lists each model's spectra, and `inverses` holds their
    inverse Gram matrices. `limits` bounds a fraction below and above, then their sum. The inner loops run
    across a tile's pixels, so that they vectorise.
    """
    size = models.shape[1]
    least, most, least_sum, most_sum = limits[0], limits[1], limits[2], limits[3]
    fraction, total, energy = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    for tile in range(products.shape[0]):
        best, best_energy = np.full(TILE, -1), np.zeros(TILE)
        for model in range(len(models)):
            total[:] = 0.0
            energy[:] = 0.0
            for i in range(size):
                fraction[:] = 0.0
                for j in range(size):
                    weight, other = inverses[model, i, j], products[tile, models[model, j]]
                    for pixel in range(TILE):
                        fraction[pixel] += weight * other[pixel]
                own = products[tile, models[model, i]]
                for pixel in range(TILE):
                    value = fraction[pixel]
                    total[pixel] += value
                    energy[pixel] += value * own[pixel] if (value >= least) & (value <= most) else -np.inf
            for pixel in range(TILE):
                # The margin gives a tie to the earlier model, however the products were rounded.
                better = energy[pixel] > best_energy[pixel] * (1 + 1e-12)
                better &= (total[pixel] >= least_sum) & (total[pixel] <= most_sum)
                best[pixel] = model if better else best[pixel]
                best_energy[pixel] = energy[pixel] if better else best_energy[pixel]
        for pixel in range(TILE):
            chosen[tile, pixel], explained[tile, pixel] = best[pixel], best_energy[pixel]
