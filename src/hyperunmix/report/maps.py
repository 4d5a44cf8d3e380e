"""A result's maps, thinned to a drawable size and coloured. The page, quicklook and figures share them."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import xarray as xr
from PIL import Image

from hyperunmix.report import palette
from hyperunmix.report.axes import round_up
from hyperunmix.report.materials import Coverage, Material
from hyperunmix.report.wording import number
from hyperunmix.result import map_dims

N_LEVELS = 64  # enough for the eye
PNG_BYTES_PER_CELL = 0.85  # the worst case, for pure noise in that many levels
LONGEST_SIDE = 1024
WIDEST_ASPECT = 8.0


@dataclass(frozen=True)
class Scale:
    """A colour scale from 0 to `top`."""

    stops: tuple[str, ...]
    top: float
    top_label: str

    def paint(self, values: np.ndarray) -> Image.Image:
        levels = np.clip(values / self.top, 0, 1) * (N_LEVELS - 1) + 0.5
        return _indexed(levels, palette.gradient(self.stops, N_LEVELS))


def _indexed(levels: np.ndarray, colours: np.ndarray) -> Image.Image:
    image = Image.fromarray(np.where(np.isnan(levels), len(colours), levels).astype(np.uint8))
    image.putpalette(np.vstack([colours, palette.to_rgb([palette.NO_DATA])]).tobytes())
    return image


def _robust_top(values: np.ndarray) -> float:
    """A round number above all but the outliers."""
    finite = values[np.isfinite(values)]
    top = (np.quantile(finite, 0.998) or finite.max()) if finite.size else 0
    return round_up(float(top)) if top > 0 else 1.0


def residual_scale(residual: np.ndarray) -> Scale:
    # Room above the median keeps plain noise pale, so that dark always means a misfit.
    finite = residual[np.isfinite(residual)]
    top = _robust_top(np.maximum(finite, 4 * np.median(finite)) if finite.size else finite)
    return Scale(palette.RESIDUAL_SCALE, top, number(top))


def image_shape(result: xr.Dataset) -> tuple[int, int]:
    """Rows and columns. A table of spectra is drawn as one row."""
    shape = result["abundances"].shape[:-1]
    return (1, shape[0]) if len(shape) == 1 else (shape[0], shape[1])


def evenly_spread(numbers: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the numbers, from first to last."""
    return numbers[np.linspace(0, len(numbers) - 1, min(count, len(numbers))).astype(int)]


class Maps:
    """Every n-th row and column of a result, at most `max_cells` of them. Values are never averaged."""

    def __init__(self, result: xr.Dataset, coverage: Coverage, max_cells: int) -> None:
        self._result = result
        self.coverage = coverage
        self.is_table = len(map_dims(result)) == 1
        self.shape = image_shape(result)
        self.steps = _steps(self.shape, max_cells)

    def sample(self, name: str) -> np.ndarray:
        variable = self._result[name].variable
        if self.is_table:
            return variable[:: self.steps[1]].values[None]
        return variable[:: self.steps[0], :: self.steps[1]].values

    @cached_property
    def fractions(self) -> np.ndarray:
        """(row, column, endmember), for every material, shown or not."""
        return np.ascontiguousarray(self.sample("abundances"))

    @cached_property
    def residual(self) -> np.ndarray:
        return self.sample("residual")

    @cached_property
    def masked(self) -> np.ndarray:
        return np.isnan(self.fractions[..., 0])

    @property
    def aspect(self) -> float:
        """Width over height as drawn: true, unless the image would be too thin to see."""
        return float(np.clip(self.shape[1] / self.shape[0], 1 / WIDEST_ASPECT, WIDEST_ASPECT))

    @cached_property
    def _fraction_top(self) -> float:
        # Unconstrained fractions keep the usual scale unless they are in other units altogether.
        return 1.0 if 0.25 < self.coverage.total < 2 else _robust_top(self.fractions.max(axis=-1))

    def fraction_scale(self, material: Material) -> Scale:
        top = self._fraction_top
        return Scale(palette.fraction_scale(material.colour), top, f"{number(100 * top)}%")

    def material_image(self, material: Material) -> Image.Image:
        return self.fraction_scale(material).paint(self.fractions[..., material.index])

    def dominant_image(self) -> Image.Image:
        shown = self.coverage.shown
        level_of = np.full(self.fractions.shape[-1], len(shown))
        level_of[[material.index for material in shown]] = np.arange(len(shown))
        largest = self.fractions.argmax(axis=-1)
        present = np.take_along_axis(self.fractions, largest[..., None], -1)[..., 0] > 0
        levels = np.where(self.masked, np.nan, np.where(present, level_of[largest], len(shown) + 1))
        colours = [*(material.colour for material in shown), palette.OTHER, palette.PAPER]
        return _indexed(levels, palette.to_rgb(colours))

    def scene_image(self) -> Image.Image | None:
        """The colour picture, if the result holds one, with masked pixels in the maps' grey."""
        if "preview" not in self._result or self.is_table:
            return None
        image = Image.fromarray(self._result["preview"].values.astype(np.uint8))
        image.paste(palette.NO_DATA, mask=Image.fromarray(self.masked).resize(image.size))
        return image

    def legend(self) -> list[tuple[str, str]]:
        """The colour and name of everything in the dominant map."""
        entries = [(material.colour, material.name) for material in self.coverage.shown]
        if self.coverage.n_hidden:
            entries.append((palette.OTHER, f"{self.coverage.n_hidden:,} others"))
        if self.masked.any():
            entries.append((palette.NO_DATA, "no data"))
        return entries


def _steps(shape: tuple[int, int], max_cells: int) -> tuple[int, int]:
    """The smallest row and column steps that fit. A long strip is thinned along its length first."""
    step = 1
    while True:
        row_step, column_step = (max(step, ceil(side / LONGEST_SIDE)) for side in shape)
        if ceil(shape[0] / row_step) * ceil(shape[1] / column_step) <= max_cells:
            return row_step, column_step
        step += 1
