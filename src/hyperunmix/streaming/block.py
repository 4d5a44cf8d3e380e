"""Everything that a result needs from one block of rows, in a single pass over its pixels."""

from dataclasses import dataclass

import numpy as np

from hyperunmix import progress
from hyperunmix.inversion.least_squares import as_shares
from hyperunmix.inversion.solver import Fractions, Solver
from hyperunmix.kernels.pixels import residuals
from hyperunmix.kernels.simd import LANES
from hyperunmix.scene import Scene
from hyperunmix.scene.cleaning import Cleaning, keep_valid
from hyperunmix.scene.rows import Rows
from hyperunmix.scene.scene import row_blocks
from hyperunmix.threads import parallel_map

_PREVIEW_SIDE, OBSERVED_SIDE = 512, 48


@dataclass(frozen=True)
class Layer:
    """An output with a row for every `step`-th image row."""

    row_shape: tuple[int, ...]
    dtype: np.dtype
    step: int = 1

    def span(self, rows: range) -> slice:
        return slice(-(-rows.start // self.step), -(-rows.stop // self.step))

    def shape(self, rows: range) -> tuple[int, ...]:
        return (self.span(rows).stop - self.span(rows).start, *self.row_shape)


def _colour_bands(cleaning: Cleaning) -> list[int]:
    """True colour where the bands cover it; otherwise three spread over the range, the longest as red."""
    if (centres := cleaning.wavelengths) is not None and np.nanmin(centres) < 500 < 620 < np.nanmax(centres):
        return [int(np.nanargmin(np.abs(centres - colour))) for colour in (640, 550, 460)]
    return [int(share * len(cleaning.bands)) for share in (0.65, 0.3, 0.1)]


def _spread(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """One row a valid pixel as an image, with NaN, or -1 among integers, elsewhere."""
    if len(values) == valid.size:
        return values.reshape(*valid.shape, *values.shape[1:])
    image = np.full(
        (*valid.shape, *values.shape[1:]), np.nan if values.dtype.kind == "f" else -1, values.dtype
    )
    image[valid] = values
    return image


def _squared_residuals(
    pixels: np.ndarray, fractions: Fractions, spectra: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Summed over each pixel's bands, and over each band's pixels."""
    n_bands, amounts = pixels.shape[1], fractions.abundances * fractions.brightness[:, None]
    if fractions.modelled is not None:
        pixels, amounts = pixels - fractions.modelled, amounts[:, :0]
    padded = np.zeros((len(spectra) + 1, -(-n_bands // LANES) * LANES), np.float32)
    padded[:-1, :n_bands] = spectra
    by_pixel = np.empty(len(pixels), np.float32)
    as_kernel_input = [np.ascontiguousarray(array, np.float32) for array in (pixels, amounts)]
    residuals(*as_kernel_input, padded, by_pixel, padded[-1:])
    return by_pixel, padded[-1, :n_bands]


@dataclass(frozen=True)
class Mapper:
    """The block function that makes the maps of one cube."""

    shape: tuple[int, int, int]
    is_image: bool
    cleaning: Cleaning
    solver: Solver
    # Amounts that the method has found already, and the image of their row numbers (-1 where it has none).
    found: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def halo(self) -> int:
        return self.solver.halo if self.is_image else 0

    def step(self, side: int) -> int:
        return -(-max(self.shape[:2]) // (side if self.is_image else 4 * side))

    def layers(self) -> dict[str, Layer]:
        width, n_bands, count = self.shape[1], self.shape[2], len(self.solver.endmembers)
        real, preview, observed = np.dtype(np.float32), self.step(_PREVIEW_SIDE), self.step(OBSERVED_SIDE)
        one_pixel = self.solver.endmembers[:1].astype(np.float32)
        extras = self.solver.solve(
            self.cleaning.scene(one_pixel, np.ones((1, 1), bool), self.is_image)
        ).extras
        return {
            "abundances": Layer((width, count), real),
            "brightness": Layer((width,), real),
            "residual": Layer((width,), real),
            **{name: Layer((width, count), values.dtype) for name, values in extras.items()},
            "colours": Layer((-(-width // preview), 3), real, preview),
            "observed": Layer((-(-width // observed), n_bands), real, observed),
        }

    def _fractions(self, scene: Scene, top: int) -> Fractions:
        if self.found is None:
            return self.solver.solve(scene)
        amounts, numbers = self.found[0], self.found[1][top : top + len(scene.valid)][scene.valid]
        amounts = amounts[numbers]
        if (numbers < 0).any():
            solved = self.solver.solve(Scene.from_array(scene.pixels[numbers < 0]))
            amounts[numbers < 0] = solved.abundances * solved.brightness[:, None]
        return as_shares(amounts)

    def _block(
        self, rows: Rows, own: range, first_row: int, layers: dict[str, Layer]
    ) -> dict[str, np.ndarray]:
        """Empty where the block has no valid pixel."""
        top, bottom = max(own.start - self.halo, 0), min(own.stop + self.halo, rows.shape[0])
        raw, core = rows.read(top, bottom), slice(own.start - top, own.stop - top)
        pixels, peaks = self.cleaning.screen(raw)
        valid = np.isfinite(peaks)
        if not valid[core].any():
            return {}
        scene = self.cleaning.scene(keep_valid(pixels, valid), valid, self.is_image)
        fractions, valid = self._fractions(scene, first_row + top), valid[core]
        inner = slice(scene.row_starts[core.start], scene.row_starts[core.stop])
        fractions = fractions.of(inner)
        by_pixel, by_band = _squared_residuals(scene.pixels[inner], fractions, self.solver.endmembers)
        maps = {
            "abundances": fractions.abundances,
            "brightness": fractions.brightness,
            "residual": np.sqrt(by_pixel / scene.n_bands, dtype=np.float64) * scene.scale,
            **fractions.extras,
        }
        outputs = {name: _spread(values, valid) for name, values in maps.items()}

        def thinned(name: str, image: np.ndarray, bands: list[int] | slice) -> np.ndarray:
            step = layers[name].step
            chosen = slice(-(first_row + own.start) % step, None, step), slice(None, None, step)
            return np.where(valid[chosen][..., None], image[core][chosen][..., bands], np.nan)

        outputs["colours"] = thinned(
            "colours", pixels.reshape(*peaks.shape, -1), _colour_bands(self.cleaning)
        )
        outputs["observed"] = thinned("observed", raw, slice(None))
        return outputs | {"band_squares": by_band}

    def __call__(self, rows: Rows, own: range, first_row: int) -> dict[str, np.ndarray]:
        """The `layers` of these rows, and `band_squares`, their summed squared residuals as one row."""
        layers, whole = self.layers(), range(first_row + own.start, first_row + own.stop)
        outputs = {name: np.empty(layer.shape(whole), layer.dtype) for name, layer in layers.items()}

        def fill(block: tuple[int, int]) -> np.ndarray | float:
            part = self._block(rows, own[block[0] : block[1]], first_row, layers)
            for name, layer in layers.items():
                span, start = layer.span(whole[block[0] : block[1]]), layer.span(whole).start
                with np.errstate(over="ignore"):  # units beyond float32's range become infinite
                    nothing = np.nan if layer.dtype.kind == "f" else -1
                    outputs[name][span.start - start : span.stop - start] = part.get(name, nothing)
            return part.get("band_squares", 0.0)

        blocks = row_blocks(len(own), self.shape[1] * self.shape[2], self.halo)
        outputs["band_squares"] = np.zeros((1, len(self.cleaning.bands)))
        with progress.task("mapping", len(blocks)) as advance:
            for squares in parallel_map(fill, blocks):
                outputs["band_squares"] += squares
                advance(1)
        return outputs
