"""What turns pixels into fractions once the endmembers are known."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hyperunmix.scene import Scene


@dataclass(frozen=True)
class Fractions:
    """One row a valid pixel, so that pixel = brightness * abundances @ endmembers + noise."""

    abundances: np.ndarray
    brightness: np.ndarray
    modelled: np.ndarray | None = None  # (pixel, band), only where the spectra differ from pixel to pixel
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # more (pixel, endmember) maps, by name

    def of(self, pixels: slice) -> "Fractions":
        modelled = None if self.modelled is None else self.modelled[pixels]
        extras = {name: values[pixels] for name, values in self.extras.items()}
        return Fractions(self.abundances[pixels], self.brightness[pixels], modelled, extras)


class Solver(Protocol):
    """Picklable, and called from several threads, one block of rows at a time.

    A pixel's answer may depend on the pixels within `halo` rows of it, and on nothing else in the block.
    """

    @property
    def endmembers(self) -> np.ndarray:
        """(endmember, band), on the scene's bands and in its scale."""

    @property
    def halo(self) -> int: ...

    def solve(self, scene: Scene) -> Fractions: ...
