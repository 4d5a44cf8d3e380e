"""One method on one scene, as the papers ran them, and the journal that lets a reproduction resume."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import xarray as xr

from hyperunmix.evaluation import datasets
from hyperunmix.evaluation.regions import Region
from hyperunmix.evaluation.simulate import RECIPES, simulate
from hyperunmix.experiments.measuring import Row, score_rows, timed_unmix
from hyperunmix.methods import METHODS
from hyperunmix.version import __version__

# The published weights are for reflectance as it is, with no pixel or band left out.
AS_PUBLISHED = {"scale": 1.0, "clean": False}


@dataclass(frozen=True)
class Setting:
    """A recipe or a dataset, with its options. A recipe gives a new scene for each seed."""

    name: str
    options: tuple[tuple[str, Any], ...] = ()
    side: int | None = None  # of the square that is kept, from the top left

    @classmethod
    def of(cls, name: str, side: int | None = None, **options: Any) -> "Setting":
        return cls(name, tuple(sorted(options.items())), side)

    def scene(self, seed: int = 0) -> xr.Dataset:
        return _scene(self, seed if self.name in RECIPES else 0)


@lru_cache(maxsize=2)
def _scene(setting: Setting, seed: int) -> xr.Dataset:
    options = dict(setting.options)
    if setting.name in RECIPES:
        return simulate(setting.name, spectra=_usgs(), seed=seed, **options)
    return datasets.load(setting.name, **options).isel(y=slice(setting.side), x=slice(setting.side))


@lru_cache(maxsize=1)
def _usgs() -> xr.DataArray:
    return datasets.load("usgs-pruned")["endmembers"]


@dataclass(frozen=True)
class Trial:
    labels: Mapping[str, Any]  # its columns in the tables
    setting: Setting
    method: str
    options: Mapping[str, Any] = field(default_factory=dict)
    regions: Mapping[str, Region] = field(default_factory=dict)

    def unmix(self, seed: int = 0, **more: Any) -> tuple[xr.Dataset, list[Row]]:
        scene = self.setting.scene(seed)
        options = {**AS_PUBLISHED, **self.options, **more, "seed": seed}
        return timed_unmix(scene["cube"], scene.sizes["endmember"], self.method, **options)

    def measure(self, seed: int) -> list[Row]:
        result, costs = self.unmix(seed)
        return [*score_rows(result, self.setting.scene(seed), self.regions), *costs]

    def describe(self, seed: int) -> dict[str, Any]:
        """All that decides the outcome, the method's defaults included."""
        return {
            "scene": asdict(self.setting),
            "method": self.method,
            "options": {**asdict(METHODS[self.method]()), **self.options},
            "regions": self.regions,
            "seed": seed,
            "version": __version__,
        }


class Journal:
    """Finished runs, one JSON line each. A run is reused only if its whole description is the same."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.finished: dict[str, list[Row]] = {}
        with path.open("a+b") as file:
            file.seek(0)
            whole_lines = file.read().rpartition(b"\n")[0]
            # A process that was killed may have left half a line.
            file.truncate(len(whole_lines) + bool(whole_lines))
        for entry in map(json.loads, whole_lines.splitlines()):
            self.finished[_key(entry["run"])] = [Row(*row) for row in entry["rows"]]

    def rows(self, trial: Trial, seed: int) -> list[Row]:
        description = trial.describe(seed)
        if (key := _key(description)) not in self.finished:
            self.finished[key] = trial.measure(seed)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"run": description, "rows": self.finished[key]}) + "\n")
        return self.finished[key]


def _key(description: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()
