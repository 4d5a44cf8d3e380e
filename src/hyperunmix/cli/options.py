"""Options that several commands share, and the parsing of their text."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hyperunmix.errors import UnmixError

Cube = Annotated[Path, Argument(metavar="CUBE", help="A cube's file or header.")]
Cubes = Annotated[
    list[Path], Argument(metavar="CUBE...", help="Cubes' files or headers. Several get a folder each.")
]
Output = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write.")]
Count = Annotated[
    int | None,
    Option("-k", "--n-endmembers", metavar="N", help="The number of materials; estimated if left out."),
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter of the method; repeatable.")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result in the folder.")]
Format = Annotated[str, Option("--format", metavar="geotiff|envi", help="The maps' format.")]
Quiet = Annotated[bool, Option("-q", "--quiet", help="Print only errors.")]
Threads = Annotated[int | None, Option(metavar="N", help="Threads to use; by default one a core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask cluster whose workers can read the cubes.")
]

Variable = Annotated[str | None, Option(metavar="NAME", help="The cube, in a file that holds several.")]
Wavelengths = Annotated[Path | None, Option(metavar="FILE", help="Band centres, in place of the cube's own.")]
WavelengthUnit = Annotated[
    str | None, Option(metavar="UNIT", help="Their unit (nm, um), if the file's is wrong.")
]
Window = Annotated[
    str | None, Option(metavar="R0:R1,C0:C1", help="Rows and columns to use, from 0, ends excluded.")
]
Mask = Annotated[
    Path | None, Option(metavar="FILE", help="A raster, non-zero at pixels to leave out, or an EMIT mask.")
]
MaskFlags = Annotated[
    list[str] | None,
    Option("--mask-flag", "--mask-flags", metavar="LABEL", help="An EMIT mask's flag to use; repeatable."),
]
Exclude = Annotated[
    list[str] | None, Option(metavar="NM-NM", help="Wavelengths to leave out, such as 1340-1460; repeatable.")
]
NoClean = Annotated[
    bool, Option("--no-clean", help="Keep every finite pixel, and flagged and constant bands.")
]


def _value(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    parsed = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise UnmixError(f"--set takes NAME=VALUE, not {setting!r}")
        parsed[name.strip().lower().replace("-", "_")] = _value(value.strip())
    return parsed


def parse_window(text: str | None) -> Any:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d*):(\d*),(\d*):(\d*)", text.replace(" ", ""))):
        raise UnmixError(f"a window is ROW0:ROW1,COLUMN0:COLUMN1, such as 0:500,200:700, not {text!r}")
    top, bottom, left, right = (int(limit) if limit else None for limit in match.groups())
    return (top, bottom), (left, right)


def cleaning_options(exclude: list[str] | None, no_clean: bool) -> dict[str, Any]:
    ranges = []
    for text in (part for given in exclude or () for part in given.split(",")):
        if not (match := re.fullmatch(r"(\d+\.?\d*)[-:](\d+\.?\d*)", text.replace(" ", ""))):
            raise UnmixError(f"--exclude takes a range in nm, such as 1340-1460, not {text!r}")
        ranges.append((float(match[1]), float(match[2])))
    return {"exclude": ranges, "clean": not no_clean}


def reading_options(
    variable: str | None,
    wavelengths: Path | None,
    wavelength_unit: str | None,
    window: str | None,
    mask: Path | None,
    mask_flags: list[str] | None,
) -> dict[str, Any]:
    """The keywords of `open_cube`."""
    flags = [flag.strip() for given in mask_flags or () for flag in given.split(",")]
    return {
        "variable": variable,
        "wavelengths": wavelengths,
        "wavelength_unit": wavelength_unit,
        "window": parse_window(window),
        "mask": mask,
        "mask_flags": flags or None,
    }
