"""The page that `compare` writes: the methods' scores, then their maps and spectra."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np
import pandas as pd
import xarray as xr

from hyperunmix.report.axes import bands_of
from hyperunmix.report.charts import Chart, spectra_chart
from hyperunmix.report.maps import PNG_BYTES_PER_CELL, Maps, residual_scale
from hyperunmix.report.markup import write_page
from hyperunmix.report.materials import coverage_of
from hyperunmix.report.wording import counted

MAP_BYTES = 2_400_000  # before base64
MOST_CELLS = 100_000  # the maps are shown small
CHART_POINTS = 150_000

LESS_IS_BETTER = {
    "sad": "Spectral angle (rad)",
    "rmse": "Abundance RMSE",
    "rmse_peak": "Abundance RMSE, peak-scaled",
    "residual": "Residual",
    "seconds": "Seconds",
    "cpu_seconds": "CPU seconds",
    "seed_angle": "Angle between seeds (rad)",
}
# Any other metric is shown under its own name.
METRICS = {**LESS_IS_BETTER, "iterations": "Iterations", "mean_fraction": "Mean fraction"}


@dataclass(frozen=True)
class Cell:
    mean: float
    std: float
    best: bool


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[str]
    rows: dict[str, list[Cell]]


@dataclass(frozen=True)
class Entry:
    method: str
    maps: Maps
    spectra: Chart


def write_comparison(
    summary: pd.DataFrame,
    results: Mapping[str, xr.Dataset],
    path: str | PathLike[str],
    *,
    title: str = "Comparison of methods",
    notes: Iterable[str] | str = (),
) -> None:
    """Write one self-contained page that compares methods.

    `summary` has the columns method, region, material ("mean" for all of them), metric, mean, std and n.
    `results` holds one result a method, with their materials in matching order.
    """
    entries = _entries(results)
    residuals = [entry.maps.residual.ravel() for entry in entries]
    runs = sorted(set(summary.groupby("method")["n"].max().dropna().astype(int)))
    facts = [counted(len({*summary["method"], *results}), "method")]
    if runs:
        facts.append(f"{runs[0]} to " * (len(runs) > 1) + f"{counted(runs[-1], 'run')} each")
    write_page(
        "comparison.html",
        path,
        title=title,
        facts=facts,
        regions={
            region: list(_tables(rows))
            for region, rows in summary.groupby("region", sort=False, dropna=False)
        },
        entries=entries,
        residual_scale=residual_scale(np.concatenate([[], *residuals])),
        notes=notes.splitlines() if isinstance(notes, str) else list(notes),
    )


def _entries(results: Mapping[str, xr.Dataset]) -> list[Entry]:
    coverages = {method: coverage_of(result) for method, result in results.items()}
    n_maps = sum(len(coverage.shown) + 1 for coverage in coverages.values())
    entries = []
    for method, result in results.items():
        cells = min(int(MAP_BYTES / PNG_BYTES_PER_CELL / n_maps), MOST_CELLS)
        chart = spectra_chart(result, bands_of(result), coverages[method].shown)
        chart = replace(chart, most_points=min(chart.most_points, CHART_POINTS // n_maps))
        entries.append(Entry(method, Maps(result, coverages[method], cells), chart))
    return entries


def _tables(rows: pd.DataFrame) -> Iterator[Table]:
    overall = rows["material"] == "mean"
    if overall.any():
        yield _table("Over all materials", rows[overall], "metric")
    for metric, scores in rows[~overall].groupby("metric", sort=False):
        yield _table(f"{METRICS.get(metric, metric)}, by material", scores, "material")


def _table(caption: str, rows: pd.DataFrame, across: str) -> Table:
    methods, columns = list(rows["method"].unique()), list(rows[across].unique())
    rows = rows.assign(std=rows["std"].where(rows["n"] > 1))
    lowest = rows.groupby(across)["mean"].transform("min")
    rows = rows.assign(
        best=(rows["mean"] == lowest) & rows["metric"].isin(LESS_IS_BETTER) & (len(methods) > 1)
    )
    cells = {
        (row["method"], row[across]): Cell(row["mean"], row["std"], row["best"])
        for row in rows.to_dict("records")
    }
    missing = Cell(np.nan, np.nan, best=False)
    return Table(
        caption,
        [METRICS.get(column, column) if across == "metric" else column for column in columns],
        {method: [cells.get((method, column), missing) for column in columns] for method in methods},
    )
