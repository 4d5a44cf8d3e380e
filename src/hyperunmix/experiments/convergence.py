"""A run's errors at each iteration."""

import numpy as np
import pandas as pd
import xarray as xr

from hyperunmix.engine.stopping import Iterate
from hyperunmix.evaluation.score import score
from hyperunmix.experiments.trials import Trial


def trace(trial: Trial) -> pd.DataFrame:
    """Seed 0: objective, reconstruction error, SAD and RMSE, at ever wider steps."""
    scene = trial.setting.scene()
    pixels = scene["cube"].values.reshape(-1, scene.sizes["band"])
    wanted = set(np.geomspace(1, trial.options["max_iter"], 100).round().astype(int))
    rows = []

    def record(iterate: Iterate) -> None:
        if iterate.iteration not in wanted:
            return
        fractions = iterate.abundances / iterate.abundances.sum(axis=1, keepdims=True)
        so_far = {
            "endmembers": (("endmember", "band"), iterate.endmembers),
            "abundances": (("pixel", "endmember"), fractions),
        }
        scores = score(xr.Dataset(so_far), scene).attrs
        misfit = pixels - iterate.abundances @ iterate.endmembers.astype(pixels.dtype)
        error = np.sqrt(np.mean(misfit**2, dtype=float))
        rows.append((iterate.iteration, iterate.objective, error, scores["mean_sad"], scores["mean_rmse"]))

    trial.unmix(callback=record)
    table = pd.DataFrame(rows, columns=["iteration", "objective", "reconstruction", "sad", "rmse"])
    return table.assign(**trial.labels)
