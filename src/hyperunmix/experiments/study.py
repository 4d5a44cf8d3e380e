"""A reproduction in progress: its folder, its size, and what it has written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from hyperunmix import progress
from hyperunmix.experiments.measuring import MEAN, Row, summarise, write_csv
from hyperunmix.experiments.trials import Journal, Setting, Trial

QUICK_ITERATIONS = 100
QUICK_SIDES = {"blocks": 32, "piecewise": 32, "dataset": 120}


@dataclass
class Study:
    folder: Path
    journal: Journal
    repeats: int
    quick: bool
    download: bool = False
    dc_mall: Path | None = None
    captions: dict[str, str] = field(default_factory=dict)  # by file name
    headlines: dict[str, pd.DataFrame] = field(default_factory=dict)  # small tables, by caption
    notes: list[str] = field(default_factory=list)

    def synthetic(self, recipe: str, **options: Any) -> Setting:
        if self.quick:
            options = {"shape": (QUICK_SIDES[recipe],) * 2} | options
        return Setting.of(recipe, **options)

    def dataset(self, name: str, **options: Any) -> Setting:
        return Setting.of(name, QUICK_SIDES["dataset"] if self.quick else None, **options)

    def values(self, values: Sequence[Any], keep: Any = None) -> list[Any]:
        """A sweep's values. The quick form has every third one, and `keep`."""
        return [
            value for rank, value in enumerate(values) if not self.quick or rank % 3 == 0 or value == keep
        ]

    def sized(self, trial: Trial) -> Trial:
        return (
            replace(trial, options={**trial.options, "max_iter": QUICK_ITERATIONS}) if self.quick else trial
        )

    def run(
        self, label: str, trials: Sequence[Trial], against: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """The trials' summary. They share their seeds and scenes, so each is paired with the trial that has
        the labels `against`: `difference` is the mean of (this one - that one), with its standard error."""
        rows = []
        with progress.task(label, len(trials) * self.repeats) as advance, progress.shown_by(progress.silent):
            for seed in range(self.repeats):
                for trial in map(self.sized, trials):
                    rows += [(*trial.labels.values(), seed, *row) for row in self.journal.rows(trial, seed)]
                    advance(1)
        keys = list(trials[0].labels)
        runs = pd.DataFrame(rows, columns=[*keys, "seed", *Row._fields])
        summary = summarise(runs, keys)
        if not against:
            return summary
        shared = [name for name in runs.columns if name not in (*against, "value")]
        base = runs[(runs[list(against)] == pd.Series(against)).all(axis=1)]
        paired = runs.merge(base[[*shared, "value"]], "left", shared, suffixes=("", "_base"))
        differences = summarise(paired.assign(value=paired["value"] - paired["value_base"]), keys)
        return summary.assign(
            difference=differences["mean"], difference_se=differences["std"] / differences["n"] ** 0.5
        )

    def table(self, name: str, caption: str, table: pd.DataFrame) -> None:
        write_csv(table, self.folder / f"{name}.csv")
        self.captions[f"{name}.csv"] = caption

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        figure.suptitle(caption + " (quick form)" * self.quick, fontsize="medium", wrap=True)
        figure.savefig(self.folder / f"{name}.png", dpi=110)
        self.captions[f"{name}.png"] = caption

    def headline(self, caption: str, summary: pd.DataFrame, by: str) -> None:
        """Keep the means over the materials, for the terminal."""
        means = summary[(summary["material"] == MEAN) & summary["metric"].isin(["sad", "rmse"])]
        whole = means[means["region"] == means["region"].iloc[0]]
        across = [name for name in whole.columns[: whole.columns.get_loc("region")] if name != by]
        self.headlines[caption] = whole.pivot_table("mean", by, [*across, "metric"], sort=False)
