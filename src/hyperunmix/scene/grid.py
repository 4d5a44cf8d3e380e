"""Where the valid pixels sit in their image."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Grid:
    valid: np.ndarray  # (y, x) bool; pixels are numbered row by row

    @cached_property
    def index(self) -> np.ndarray:
        """(y, x) pixel numbers, -1 where there is no pixel."""
        numbers = np.full(self.valid.shape, -1, np.int32)
        numbers[self.valid] = np.arange(np.count_nonzero(self.valid), dtype=np.int32)
        return numbers

    def neighbours(self, offsets: np.ndarray) -> np.ndarray:
        """(pixel, offset) numbers of the pixels at those (row, column) offsets, -1 where there is none."""
        margin = int(np.abs(offsets).max())
        padded = np.pad(self.index, margin, constant_values=-1)
        centres = np.flatnonzero(padded >= 0)
        return padded.ravel().take(centres[:, None] + offsets @ (padded.shape[1], 1))
