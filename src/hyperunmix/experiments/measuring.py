"""One timed run, its measurements as rows of a long table, and their means."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from hyperunmix import progress
from hyperunmix.api import unmix
from hyperunmix.evaluation.regions import Region
from hyperunmix.evaluation.score import METRICS, score
from hyperunmix.io.tables import text_cell

WHOLE = "whole image"
MEAN = "mean"


class Row(NamedTuple):
    region: str
    material: str
    metric: str
    value: float


@cache
def _warm_up(method: str) -> None:
    """A method's first run also loads or compiles its kernels, which is no part of its run time."""
    rng = np.random.default_rng(0)
    cube = rng.dirichlet(np.full(3, 0.3), (24, 24)) @ rng.random((3, 48)) + 0.01 * rng.random((24, 24, 48))
    with progress.shown_by(progress.silent):
        unmix(cube, 3, method, max_iter=2)


def timed_unmix(cube: xr.DataArray, count: int, method: str, **options: Any) -> tuple[xr.Dataset, list[Row]]:
    """`unmix`, and its cost: wall time, the process's CPU time over all threads, and iterations."""
    _warm_up(method)
    wall, cpu = time.perf_counter(), time.process_time()
    result = unmix(cube, count, method, **options).compute()
    costs = {
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "iterations": result.attrs["n_iter"],
    }
    return result, [Row(WHOLE, MEAN, metric, value) for metric, value in costs.items()]


def by_material(region: str, metric: str, values: xr.DataArray) -> Iterator[Row]:
    for name, value in zip(values["endmember"].values, values.values, strict=True):
        # A material that is itself called "mean" must not be counted into the row of means.
        yield Row(region, f"{name} (material)" if name == MEAN else str(name), metric, float(value))


def score_rows(result: xr.Dataset, reference: xr.Dataset, regions: Mapping[str, Region]) -> Iterator[Row]:
    """The metrics that the reference can give. The angle does not depend on the region."""
    for name, region in {WHOLE: None, **(regions if "abundances" in reference else {})}.items():
        scores = score(result, reference, region=region)
        for metric in METRICS:
            if scores[metric].notnull().all() and (region is None or metric != "sad"):
                yield from by_material(name, metric, scores[metric])
                yield Row(name, MEAN, metric, scores.attrs[f"mean_{metric}"])


def summarise(runs: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Mean, sample standard deviation and count over the seeds."""
    groups = runs.groupby([*keys, "region", "material", "metric"], sort=False, dropna=False)["value"]
    return groups.agg(mean="mean", std="std", n="count").reset_index()


def write_csv(table: pd.DataFrame, path: Path) -> None:
    safe = table.map(lambda cell: text_cell(cell) if isinstance(cell, str) else cell)
    safe.to_csv(path, index=False, float_format="%.6g")
