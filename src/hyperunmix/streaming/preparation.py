"""From cubes to the one scene that a method learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from hyperunmix import progress
from hyperunmix.errors import UnmixError
from hyperunmix.scene import Scene
from hyperunmix.scene.cleaning import Cleaning, keep_valid
from hyperunmix.scene.rows import Rows
from hyperunmix.scene.scene import row_blocks
from hyperunmix.scene.survey import CleaningOptions, survey, with_bands
from hyperunmix.streaming.sampling import MOST_VALUES, Sample, sample
from hyperunmix.threads import parallel_map

MOST_BANDS, MOST_PIXELS = 5000, 2**31 - 1
SURVEY_PIXELS = 2048
_PEAK_QUANTILE = 0.99  # of the pixels' highest values
_UNLIKE_UNITS = 50.0


@dataclass(frozen=True)
class Source:
    """A cube, what was sampled from it, and its cleaning rules."""

    cube: xr.DataArray
    sample: Sample
    cleaning: Cleaning

    @classmethod
    def of(cls, cube: xr.DataArray, options: CleaningOptions, sample_size: int | None) -> "Source":
        """`sample_size` None takes the whole cube if it is small enough to hold."""
        n_pixels, n_bands = int(np.prod(cube.shape[:-1])), cube.shape[-1]
        if not (1 <= n_bands <= MOST_BANDS and 1 <= n_pixels <= MOST_PIXELS):
            raise UnmixError(
                f"the cube has {n_pixels} pixels and {n_bands} bands, and must have 1 to {MOST_PIXELS} "
                f"and 1 to {MOST_BANDS}; check that its axes are (y, x, band) or (pixel, band)"
            )
        if sample_size is None:
            sample_size = n_pixels if cube.size <= MOST_VALUES else SURVEY_PIXELS
        taken = sample(cube, sample_size)
        is_a_line = cube.ndim == 2 or 1 in cube.shape[:2]  # then its four corners are two pixels
        corners = taken.corners[[0, 3]] if is_a_line else taken.corners
        return cls(cube, taken, survey(cube, taken.image, corners, options))

    @property
    def is_image(self) -> bool:
        return self.cube.ndim == 3

    def rows(self) -> Rows:
        if self.sample.is_whole:  # already read
            return Rows(self.sample.image if self.is_image else self.sample.image[:, 0])
        return Rows.of(self.cube)

    def check_matches(self, first: "Source") -> None:
        """Refuse a cube that cannot share endmembers with `first`."""
        ours, theirs = self.cube, first.cube
        name = theirs.attrs.get("source", "the first cube")
        if ours.shape[-1] != theirs.shape[-1] or ours.ndim != theirs.ndim:
            raise UnmixError(
                f"its shape {ours.shape} has other bands or axes than {theirs.shape}, that of {name}"
            )
        if "wavelength" in ours.coords and "wavelength" in theirs.coords:
            centres = theirs["wavelength"].values
            shift = np.nanmax(np.abs(ours["wavelength"].values - centres))
            if len(centres) > 1 and shift > np.nanmedian(np.abs(np.diff(centres))) / 2:
                raise UnmixError(f"its wavelengths differ from those of {name} by up to {shift:.3g} nm")
        ratio = self.cleaning.scale / first.cleaning.scale
        if not 1 / _UNLIKE_UNITS < ratio < _UNLIKE_UNITS:
            raise UnmixError(f"its values are {ratio:.3g} times those of {name}; put both in the same units")


def _rescaled(cleaning: Cleaning, peaks: np.ndarray, options: CleaningOptions) -> Cleaning:
    if not peaks.size:
        raise UnmixError("the cube has no usable pixel: every one is missing, masked or out of range")
    peak = 1.0 if options.scale else float(np.quantile(peaks, _PEAK_QUANTILE)) or 1.0
    return replace(cleaning, scale=cleaning.scale * peak)


def sampled_scene(sources: Sequence[Source], options: CleaningOptions) -> tuple[Scene, list[Source]]:
    """The sources' samples as one scene, and the sources with its bands and scale."""
    first = sources[0]
    bands = np.array(sorted(set.intersection(*(set(source.cleaning.bands.tolist()) for source in sources))))
    if not bands.size:
        raise UnmixError("the cubes have no usable band in common")
    shared = [replace(with_bands(s.cleaning, first.cube, bands), scale=first.cleaning.scale) for s in sources]
    parts, masks, peaks = [], [], []
    for source, cleaning in zip(sources, shared, strict=True):
        pixels, peak = cleaning.screen(source.sample.image)
        valid = cleaning.fit_to_learn_from(peak, source.is_image)
        parts.append(keep_valid(pixels, valid))
        masks.append(valid if len(sources) == 1 and source.sample.is_whole else source.sample.spaced(valid))
        peaks.append(peak[valid])
    final = _rescaled(shared[0], np.concatenate(peaks), options)
    pixels = parts[0] if len(parts) == 1 else np.concatenate(parts)
    pixels *= np.float32(shared[0].scale / final.scale)
    width = max(mask.shape[1] for mask in masks)
    valid = np.vstack([np.pad(mask, ((0, 0), (0, width - mask.shape[1]))) for mask in masks])
    scaled = [
        replace(s, cleaning=replace(c, scale=final.scale)) for s, c in zip(sources, shared, strict=True)
    ]
    return final.scene(pixels, valid, first.is_image), scaled


def _streamed_scene(source: Source, options: CleaningOptions) -> tuple[Scene, Source]:
    """Every pixel of a cube too large to hold: the scene reads it again for each pass."""
    rows, peaks = source.rows(), []
    blocks = row_blocks(rows.shape[0], rows.shape[1] * rows.shape[2])
    with progress.task("screening", len(blocks)) as advance:
        for part in parallel_map(lambda block: source.cleaning.screen(rows.read(*block))[1], blocks):
            peaks.append(part)
            advance(1)
    image = np.concatenate(peaks)
    valid = source.cleaning.fit_to_learn_from(image, source.is_image)
    cleaning = _rescaled(source.cleaning, image[valid], options)

    def read(top: int, bottom: int) -> np.ndarray:
        return keep_valid(cleaning.scaled(rows.read(top, bottom)), valid[top:bottom])

    return cleaning.scene(read, valid, source.is_image), replace(source, cleaning=cleaning)


def learning_scene(
    sources: Sequence[Source], options: CleaningOptions, whole: bool
) -> tuple[Scene, list[Source]]:
    """The sources' samples or, if `whole`, every pixel of the one source."""
    if whole and not sources[0].sample.is_whole:
        scene, source = _streamed_scene(sources[0], options)
        return scene, [source]
    return sampled_scene(sources, options)
