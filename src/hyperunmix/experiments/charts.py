"""Figures of summaries: sweeps, surfaces and convergence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hyperunmix.experiments.measuring import MEAN, WHOLE
from hyperunmix.report.palette import GRID, MATERIAL_COLOURS

AXIS_LABELS = {
    "sad": "SAD (rad)",
    "rmse": "abundance RMSE",
    "cpu_seconds": "CPU seconds",
    "reconstruction": "RMS reconstruction error",
    "snr": "SNR (dB)",
    "purity": "purity cap (lower is more mixed)",
    "n_neighbours": "K",
    "threshold": "T",
}


def panels(rows: int, columns: int, inches: tuple[float, float] = (4.2, 3.2)) -> tuple[Figure, np.ndarray]:
    figure = Figure((columns * inches[0], rows * inches[1] + 0.5), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def dress(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=AXIS_LABELS.get(x, x), ylabel=AXIS_LABELS.get(y, y), axisbelow=True)
    axes.grid(color=GRID)
    axes.spines[["top", "right"]].set_visible(False)


def legend_below(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if len(handles) > 1:
        figure.legend(handles, labels, loc="outside lower center", ncols=min(len(handles), 7), frameon=False)


def _means(summary: pd.DataFrame, metric: str) -> pd.DataFrame:
    return summary[
        (summary["metric"] == metric) & (summary["material"] == MEAN) & (summary["region"] == WHOLE)
    ]


def sweep(
    summary: pd.DataFrame, x: str, lines: str = "method", metrics: Sequence[str] = ("sad", "rmse")
) -> Figure:
    """Means with their standard errors. The values of `x` are evenly spaced, whatever their size."""
    figure, (row,) = panels(1, len(metrics))
    ticks = sorted(summary[x].unique())
    for axes, metric in zip(row, metrics, strict=True):
        groups = _means(summary, metric).groupby(lines, sort=False)
        for (name, line), colour in zip(groups, MATERIAL_COLOURS, strict=False):
            places, errors = np.searchsorted(ticks, line[x]), (line["std"] / line["n"] ** 0.5).fillna(0)
            axes.errorbar(places, line["mean"], errors, color=colour, marker="o", ms=4, capsize=2, label=name)
        axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks], fontsize="small")
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        dress(axes, x, metric)
    legend_below(figure, row[0])
    return figure


def surface(summary: pd.DataFrame, x: str, y: str) -> Figure:
    figure, (row,) = panels(1, 2, (6.2, 3.8))
    for axes, metric in zip(row, ("sad", "rmse"), strict=True):
        grid = _means(summary, metric).pivot(index=y, columns=x, values="mean")
        image = axes.imshow(grid, origin="lower", aspect="auto", cmap="viridis_r")
        axes.set_xticks(range(grid.shape[1]), [f"{value:g}" for value in grid.columns], rotation=45)
        axes.set_yticks(range(grid.shape[0]), [f"{value:g}" for value in grid.index])
        axes.set(xlabel=AXIS_LABELS.get(x, x), ylabel=AXIS_LABELS.get(y, y))
        axes.plot(*np.unravel_index(grid.to_numpy().argmin(), grid.shape)[::-1], "k*", label="lowest")
        figure.colorbar(image, label=f"{AXIS_LABELS[metric]}; the star is the lowest")
    return figure


def convergence(traces: pd.DataFrame) -> Figure:
    figure, grid = panels(2, 2, (4.2, 2.8))
    for axes, metric in zip(grid.flat, ("objective", "reconstruction", "sad", "rmse"), strict=True):
        for (name, line), colour in zip(traces.groupby("method", sort=False), MATERIAL_COLOURS, strict=False):
            axes.plot(line["iteration"], line[metric], color=colour, label=name)
        axes.set_yscale("log" if traces[metric].max() > 10 * traces[metric].min() else "linear")
        dress(axes, "iteration", metric)
    legend_below(figure, grid[0, 0])
    return figure
