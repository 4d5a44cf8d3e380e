"""`quicklook.png`: the spectra, the labelled maps and the residual on one sheet."""

from dataclasses import dataclass
from math import ceil
from os import PathLike

import xarray as xr
from PIL import Image

from hyperunmix.report import charts, palette
from hyperunmix.report.axes import bands_of
from hyperunmix.report.description import facts_of, title_of
from hyperunmix.report.maps import Maps, Scale, residual_scale
from hyperunmix.report.materials import coverage_of
from hyperunmix.report.sheet import Sheet
from hyperunmix.report.wording import percent

WIDTH = 1400
MARGIN = 32
GUTTER = 24
HEADER = 96
CHART_HEIGHT = 330
ABOVE_MAP = 28
BELOW_MAP = 46
TALLEST_MAP = 520
MAX_CELLS = 200_000


@dataclass(frozen=True)
class Panel:
    title: str
    image: Image.Image
    scale: Scale | None = None
    colour: str | None = None
    aside: str = ""


def write_quicklook(result: xr.Dataset, path: str | PathLike[str]) -> None:
    """Write a PNG that shows a result at a glance."""
    coverage, bands = coverage_of(result), bands_of(result)
    maps = Maps(result, coverage, MAX_CELLS)
    panels = _panels(maps)
    n_columns = _column_count(len(panels), maps.aspect)
    pitch = (WIDTH - 2 * MARGIN + GUTTER) // n_columns
    map_height = min(round((pitch - GUTTER) / maps.aspect), TALLEST_MAP)
    row_height = ABOVE_MAP + map_height + BELOW_MAP
    maps_top = HEADER + CHART_HEIGHT + GUTTER

    sheet = Sheet(WIDTH, maps_top + ceil(len(panels) / n_columns) * row_height + MARGIN // 2)
    inner = WIDTH - 2 * MARGIN
    sheet.text(MARGIN, 36, title_of(result), size=24, bold=True, width=inner)
    sheet.text(MARGIN, 66, "  ·  ".join(facts_of(result, coverage)), colour=palette.MUTED, width=inner)

    band_residual = charts.band_residual_chart(result, bands)
    spectra_width = inner * 5 // 8 if band_residual else inner
    spectra = charts.spectra_chart(result, bands, coverage.shown)
    sheet.chart(MARGIN, HEADER, spectra_width, CHART_HEIGHT, "Endmember spectra", spectra)
    if band_residual:
        taken = spectra_width + GUTTER
        sheet.chart(
            MARGIN + taken, HEADER, inner - taken, CHART_HEIGHT, "RMS residual by band", band_residual
        )

    for number, panel in enumerate(panels):
        row, column = divmod(number, n_columns)
        size = round(map_height * maps.aspect), map_height
        _draw(sheet, panel, MARGIN + column * pitch, maps_top + row * row_height, pitch - GUTTER, size)
    sheet.image.save(path, "png", compress_level=1)


def _panels(maps: Maps) -> list[Panel]:
    scene, scale = maps.scene_image(), residual_scale(maps.residual)
    materials = [
        Panel(m.name, maps.material_image(m), maps.fraction_scale(m), m.colour, f"mean {percent(m.share)}")
        for m in maps.coverage.shown
    ]
    return [
        *materials,
        *([Panel("Scene", scene)] if scene else []),
        Panel("Dominant material", maps.dominant_image()),
        Panel("RMS residual", scale.paint(maps.residual), scale),
    ]


def _column_count(n_panels: int, aspect: float) -> int:
    """Fewer columns for wide maps, and rows that are as full as they can be."""
    most = min(max(round((max(n_panels, 14) * 1.6 / aspect) ** 0.5), 2), 6)
    return max(ceil(n_panels / ceil(n_panels / most)), min(most, 3))


def _draw(sheet: Sheet, panel: Panel, left: int, top: int, width: int, size: tuple[int, int]) -> None:
    indent = 0
    if panel.colour:
        sheet.draw.rounded_rectangle((left, top + 5, left + 13, top + 18), 3, panel.colour)
        indent = 20
    sheet.text(left + indent, top + 12, panel.title, bold=True, width=width - indent)
    sheet.picture(left, top + ABOVE_MAP, size, panel.image)
    if panel.scale:
        middle = top + ABOVE_MAP + size[1] + 16
        sheet.colour_bar(left, middle, min(width // 4, 110), panel.scale)
        sheet.text(left + max(size[0], min(width, 240)), middle, panel.aside, size=12, anchor="rm")
