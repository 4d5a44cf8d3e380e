"""Rectangles of an image."""

import re
from typing import NamedTuple

from hyperunmix.errors import UnmixError


class Region(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, counted from 0 with the ends left out."""

    top: int
    bottom: int
    left: int
    right: int

    def __str__(self) -> str:
        return f"{self.top}:{self.bottom},{self.left}:{self.right}"

    def slices(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Index into an image of this shape, which must hold the whole rectangle."""
        if len(shape) != 2:
            raise UnmixError("a region needs an image, and this is a table of spectra; leave the region out")
        if not (0 <= self.top < self.bottom <= shape[0] and 0 <= self.left < self.right <= shape[1]):
            raise UnmixError(
                f"region {self} is empty or leaves the image; keep it within 0:{shape[0]},0:{shape[1]}"
            )
        return slice(self.top, self.bottom), slice(self.left, self.right)


RegionLike = str | tuple[int, int, int, int]


def as_region(region: RegionLike) -> Region:
    """From "TOP:BOTTOM,LEFT:RIGHT" or those four numbers."""
    if isinstance(region, str):
        if found := re.fullmatch(r"(\d+):(\d+),(\d+):(\d+)", region.replace(" ", "")):
            return Region(*map(int, found.groups()))
    elif len(region) == 4:
        return Region(*map(int, region))
    raise UnmixError(f"cannot read the region {region!r}; write TOP:BOTTOM,LEFT:RIGHT, such as 0:30,10:40")
