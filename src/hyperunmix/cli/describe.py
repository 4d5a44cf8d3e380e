"""The commands that only print: info, count and methods."""

import inspect
from dataclasses import fields
from typing import Annotated

from typer import Argument, Option

from hyperunmix.cli import console
from hyperunmix.cli import options as o
from hyperunmix.errors import UnmixError


def info(
    path: o.Cube,
    variable: o.Variable = None,
    wavelengths: o.Wavelengths = None,
    wavelength_unit: o.WavelengthUnit = None,
    window: o.Window = None,
    mask: o.Mask = None,
    mask_flags: o.MaskFlags = None,
    exclude: o.Exclude = None,
    no_clean: o.NoClean = False,
) -> None:
    """Say what a file holds, and what would be assumed and left out."""
    from hyperunmix.api.inspection import scene_of
    from hyperunmix.api.record import sentences
    from hyperunmix.cli.summary import describe_cube, describe_place
    from hyperunmix.io.cubes import open_cube
    from hyperunmix.streaming.preparation import SURVEY_PIXELS

    cleaning = o.cleaning_options(exclude, no_clean)
    cube = open_cube(
        path, **o.reading_options(variable, wavelengths, wavelength_unit, window, mask, mask_flags)
    )
    console.say("\n  ".join([describe_cube(cube), describe_place(cube), *sentences(cube.attrs.get("notes"))]))
    try:
        scene, source = scene_of(cube, 16 * SURVEY_PIXELS, **cleaning)
    except UnmixError as error:
        raise UnmixError(f"it cannot be unmixed: {error}") from None
    usable = f"{scene.n_pixels:,} of {scene.valid.size:,} pixels are usable."
    if not source.sample.is_whole:
        share = min(100 * scene.n_pixels / source.sample.n_drawn, 100)
        usable = f"About {share:.0f} % of the pixels are usable, from a sample."
    console.say("  " + "\n  ".join([*source.cleaning.notes, usable, f"Values peak near {scene.scale:.4g}."]))


def count(
    path: o.Cube,
    method: Annotated[
        str, Option(metavar="auto|hysime", help="hysime counts the signal's dimensions.")
    ] = "auto",
    seed: o.Seed = 0,
    variable: o.Variable = None,
    wavelengths: o.Wavelengths = None,
    wavelength_unit: o.WavelengthUnit = None,
    window: o.Window = None,
    mask: o.Mask = None,
    mask_flags: o.MaskFlags = None,
    exclude: o.Exclude = None,
    no_clean: o.NoClean = False,
    threads: o.Threads = None,
) -> None:
    """Estimate the number of materials, and print the candidates."""
    from hyperunmix.api.inspection import count_evidence
    from hyperunmix.io.cubes import open_cube

    console.configure(threads=threads)
    cube = open_cube(
        path, **o.reading_options(variable, wavelengths, wavelength_unit, window, mask, mask_flags)
    )
    estimate = count_evidence(cube, method, seed, **o.cleaning_options(exclude, no_clean))
    console.say(f"{estimate.count} materials\ncount  {estimate.description}")
    for candidate, score in zip(estimate.candidates, estimate.scores, strict=True):
        console.say(f"{candidate:5d}  {score:.4g}" + "  <- chosen" * int(candidate == estimate.count))


def methods(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The method to describe.")] = None,
) -> None:
    """List the methods, or give one's objective, source and parameters."""
    from hyperunmix.api.supervised import SOLVERS, describe_solver
    from hyperunmix.methods import METHODS, build_method

    if name is None:
        for title, texts in (
            ("run --method", {name: inspect.getdoc(method) or "" for name, method in METHODS.items()}),
            ("apply --method", {name: describe_solver(name)[0] for name in SOLVERS}),
        ):
            console.say(
                "\n".join([title, *(f"  {name:<12} {text.splitlines()[0]}" for name, text in texts.items())])
            )
        return
    if name.lower() in SOLVERS:
        text, defaults = describe_solver(name.lower())
    else:
        method = build_method(name, {})
        text, defaults = (
            inspect.getdoc(method) or "",
            {one.name: getattr(method, one.name) for one in fields(method)},
        )
        if hasattr(method, "default_max_iter"):
            defaults |= {"max_iter": method.default_max_iter, "tol": getattr(method, "default_tol", 0)}
    console.say(f"{name.lower()}: {text}")
    if defaults:
        console.say(
            "\n".join(["\nParameters, for --set:", *(f"  {key}={value}" for key, value in defaults.items())])
        )
