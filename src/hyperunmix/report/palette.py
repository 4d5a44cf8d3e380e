"""One colour a material, and the colour scales of the maps."""

from collections.abc import Sequence

import numpy as np

# Eight of Okabe and Ito's and of Paul Tol's colours. Each later one is the farthest in CIELAB from all
# before it, under the worst of typical, protan, deutan and tritan vision. Greys are kept for other uses.
MATERIAL_COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#882255", "#56b4e9", "#d55e00", "#332288", "#cc79a7",
    "#870000", "#d2b469", "#9687ff", "#785a3c", "#691e69", "#c3693c", "#695ad2", "#f03c69",
    "#a54b87", "#96c396", "#a53c00", "#1e4b96", "#c3963c", "#a587c3", "#5a2d1e", "#ff87f0",
    "#a569d2", "#d2a5d2", "#a5b478", "#f0b44b", "#c30f3c", "#69b496",
)  # fmt: skip

PAPER = "#ffffff"
INK = "#1c2127"
MUTED = "#5b6470"
GRID = "#e3e6ea"
NO_DATA = "#d2d2d2"
OTHER = "#303030"

# Lightness falls all the way, so that the order survives a grey print.
RESIDUAL_SCALE = ("#fffbe6", "#fbc27d", "#e8705f", "#96307a", "#22104a")


def fraction_scale(colour: str) -> tuple[str, str]:
    return PAPER, colour


def to_rgb(colours: Sequence[str]) -> np.ndarray:
    """(colour, 3) uint8 from "#rrggbb" texts."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def gradient(stops: Sequence[str], n_levels: int) -> np.ndarray:
    """(n_levels, 3) uint8 colours that run evenly through the stops."""
    levels = np.linspace(0, len(stops) - 1, n_levels)
    channels = [np.interp(levels, np.arange(len(stops)), channel) for channel in to_rgb(stops).T]
    return np.rint(np.column_stack(channels)).astype(np.uint8)
