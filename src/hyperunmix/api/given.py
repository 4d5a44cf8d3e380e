"""Spectra that the user brings, put on a scene's bands and in its scale."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.io.libraries import open_spectra
from hyperunmix.scene import Scene
from hyperunmix.scene.survey import bands_to_give_up
from hyperunmix.spectra.align import align
from hyperunmix.spectra.scale import is_shade, reconcile

_A_LIBRARY = 30  # among more spectra than this, a patchy one may be left out and not its bands
_PIXELS_TO_COMPARE = 512


def open_given(source: Any) -> xr.DataArray:
    """`open_spectra`, with notes that cannot be taken for the cube's."""
    spectra = open_spectra(source)
    notes = spectra.attrs.get("notes", "").splitlines()
    spectra.attrs["notes"] = "\n".join(f"In the spectra: {note[:1].lower()}{note[1:]}" for note in notes)
    return spectra


@dataclass
class GivenSpectra:
    spectra: xr.DataArray  # on all the cube's bands
    notes: list[str | None] = field(default_factory=list)
    had_shade: bool = False

    @classmethod
    def open(cls, source: Any, cube: xr.DataArray) -> "GivenSpectra":
        spectra = open_given(source)
        given = cls(align(spectra, cube).assign_coords(row=("endmember", np.arange(len(spectra)))))
        given.spectra.encoding = spectra.encoding
        given.notes.append(given.spectra.attrs.get("notes"))
        shade = is_shade(given.spectra.values) & np.isfinite(given.spectra.values).any(axis=1)
        given.had_shade = bool(shade.any())
        given._leave_out(shade, "taken for shade, which is part of the brightness")
        return given

    @property
    def names(self) -> list[str]:
        return [str(name) for name in self.spectra["endmember"].values]

    def _leave_out(self, rows: np.ndarray, reason: str) -> None:
        if rows.all():
            raise UnmixError(f"no spectrum is left to use: all were {reason}")
        if rows.any():
            names = np.array(self.names)[rows]
            self.notes.append(
                f"Left out, {reason}: {', '.join(names[:5])}{f' ({len(names)} in all)' * (len(names) > 5)}."
            )
            self.spectra = self.spectra[~rows]

    def uncovered_bands(self) -> np.ndarray:
        missing = ~np.isfinite(self.spectra.values)
        if len(missing) > _A_LIBRARY:
            lacking = missing.mean(axis=1)
            usual = missing[lacking <= np.median(lacking) + 0.2]  # the rest are for another range
            return np.isin(np.arange(missing.shape[1]), bands_to_give_up(usual, 0, 1, 1.0))
        if np.count_nonzero(~missing.any(axis=0)) < np.count_nonzero(~missing.all(axis=0)) / 5:
            worst = self.names[int(missing.sum(axis=1).argmax())]
            raise UnmixError(
                f"the spectra share too few of the cube's bands; remove {worst!r}, which covers fewest"
            )
        return missing.any(axis=0)

    def on(self, scene: Scene, bands: np.ndarray, strict: bool) -> np.ndarray:
        """(endmember, band) for the scene. Unless `strict`, a mismatch of units is left to the brightness."""
        self._leave_out(
            ~np.isfinite(self.spectra.values[:, bands]).all(axis=1), "lacking values in some bands"
        )
        values = self.spectra.values[:, bands]
        filled = np.flatnonzero(np.diff(scene.row_starts))
        rows = filled[np.unique(np.linspace(0, len(filled) - 1, 64).astype(int))]
        pixels = (
            scene.pixels
            if scene.n_pixels <= 2**16
            else np.vstack([scene.rows(r, r + 1).pixels for r in rows])
        )
        pixels = pixels[:: -(-len(pixels) // _PIXELS_TO_COMPARE)].astype(np.float64) * scene.scale
        factor, note = reconcile(values, pixels, strict=strict)
        self.notes.append(note)
        return values * (factor / scene.scale)
