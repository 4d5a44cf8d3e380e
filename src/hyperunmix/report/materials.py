"""Which materials a report shows, in what colour, and how much of the scene each covers."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from hyperunmix.report.palette import MATERIAL_COLOURS
from hyperunmix.result import material_names

VALUES_PER_BLOCK = 1 << 19
# Of a whole library, a member matters if it covers some area, or is plainly present somewhere.
MOST_LIBRARY_MEMBERS = 16
NOTABLE_SHARE = 0.01
NOTABLE_PEAK = 0.25


@dataclass(frozen=True)
class Material:
    index: int  # along the result's `endmember`
    name: str
    colour: str
    share: float  # mean fraction over the pixels with data
    peak: float  # largest fraction in any pixel
    trough: float  # most negative fraction, or 0


@dataclass(frozen=True)
class Coverage:
    shown: list[Material]
    shares: np.ndarray  # of every material, shown or not
    n_pixels: int  # those with data

    @property
    def n_hidden(self) -> int:
        return len(self.shares) - len(self.shown)

    @property
    def hidden_share(self) -> float:
        return float(np.delete(self.shares, [material.index for material in self.shown]).sum())

    @property
    def total(self) -> float:
        """The mean sum of a pixel's fractions."""
        return sum(material.share for material in self.shown) + self.hidden_share


def coverage_of(result: xr.Dataset) -> Coverage:
    shares, peaks, troughs, n_pixels = _tally(result["abundances"].variable)
    names = material_names(result)
    chosen = np.arange(len(names)) if len(names) <= len(MATERIAL_COLOURS) else _notable(shares, peaks)
    shown = [
        Material(int(index), names[index], colour, *(float(each[index]) for each in (shares, peaks, troughs)))
        for index, colour in zip(chosen, MATERIAL_COLOURS, strict=False)
    ]
    return Coverage(shown, shares, n_pixels)


def _tally(abundances: xr.Variable) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Each material's mean, largest and least fraction, and the pixel count, read a few rows at a time."""
    n_rows, n_materials = abundances.shape[0], abundances.shape[-1]
    sums, peaks, troughs = np.zeros((3, n_materials))
    n_pixels = 0
    step = max(1, VALUES_PER_BLOCK * n_rows // abundances.size)
    for start in range(0, n_rows, step):
        block = abundances[start : start + step].values
        present = np.isfinite(block)
        block = block if present.all() else np.where(present, block, 0)
        n_pixels += int(np.count_nonzero(present[..., 0]))
        # Down the rows first: NumPy is slow to reduce along a short last axis.
        sums += block.sum(axis=0, dtype=float).reshape(-1, n_materials).sum(axis=0)
        peaks = np.maximum(peaks, block.max(axis=0).reshape(-1, n_materials).max(axis=0))
        troughs = np.minimum(troughs, block.min(axis=0).reshape(-1, n_materials).min(axis=0))
    return sums / max(n_pixels, 1), peaks, troughs, n_pixels


def _notable(shares: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """The library members that matter, largest share first."""
    total = np.abs(shares).sum()
    weight = np.maximum(np.abs(shares) / NOTABLE_SHARE, peaks / NOTABLE_PEAK)
    count = np.clip(np.count_nonzero(weight > total), 1, MOST_LIBRARY_MEMBERS)
    chosen = np.argsort(-weight, kind="stable")[:count]
    return chosen[np.argsort(-shares[chosen], kind="stable")]
