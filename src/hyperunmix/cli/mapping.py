"""The commands that write maps: demo, run and apply."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hyperunmix.cli import console
from hyperunmix.cli import options as o
from hyperunmix.errors import UnmixError

if TYPE_CHECKING:
    from hyperunmix.cli.batch import Batch


def demo(
    output: o.Output = Path("hyperunmix-demo"), overwrite: o.Overwrite = False, quiet: o.Quiet = False
) -> None:
    """Unmix a generated landscape. Needs no data."""
    from hyperunmix.api import unmix
    from hyperunmix.cli.batch import DEMO_COMMAND, deliver, holds_a_demo
    from hyperunmix.evaluation.score import score
    from hyperunmix.evaluation.simulate import demo_scene
    from hyperunmix.io.output_folder import check_output

    console.configure(quiet)
    overwrite = overwrite or holds_a_demo(output)
    check_output(output, overwrite)
    scene = demo_scene()
    cube = scene["cube"].assign_attrs(source="generated landscape")
    result = unmix(cube, scene.sizes["endmember"], library=scene["endmembers"])
    result.attrs["command"] = DEMO_COMMAND
    deliver(result, cube, output, overwrite)
    errors = score(result, scene)
    console.say(
        f"Against the generator's truth: spectra within {errors['sad'].mean():.3f} rad and fractions within "
        f"{errors['rmse'].mean():.3f} (RMS), on average."
    )


def run(
    cubes: o.Cubes,
    output: o.Output,
    count: o.Count = None,
    method: Annotated[str, Option(metavar="NAME", help="See `hyperunmix methods`.")] = "auto",
    settings: o.Settings = None,
    seed: o.Seed = 0,
    max_iter: Annotated[int | None, Option(metavar="N", help="The most iterations to run.")] = None,
    tol: Annotated[float | None, Option(metavar="X", help="When to stop; 0 runs every iteration.")] = None,
    library: Annotated[
        Path | None, Option(metavar="FILE", help="Spectra from which to name the materials.")
    ] = None,
    known: Annotated[
        Path | None, Option(metavar="FILE", help="Spectra to hold fixed; -k counts them too.")
    ] = None,
    variable: o.Variable = None,
    wavelengths: o.Wavelengths = None,
    wavelength_unit: o.WavelengthUnit = None,
    window: o.Window = None,
    mask: o.Mask = None,
    mask_flags: o.MaskFlags = None,
    exclude: o.Exclude = None,
    no_clean: o.NoClean = False,
    format: o.Format = "geotiff",
    overwrite: o.Overwrite = False,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Find the materials and map them. Several cubes share one set of materials."""
    from hyperunmix.cli.batch import Batch
    from hyperunmix.streaming.cluster import connected

    console.configure(quiet, threads)
    request: dict[str, Any] = {
        "n_endmembers": count,
        "method": method,
        "seed": seed,
        "max_iter": max_iter,
        "tol": tol,
    }
    request |= {
        "library": library,
        "known": known,
        **o.cleaning_options(exclude, no_clean),
        **o.parse_settings(settings),
    }
    reading = o.reading_options(variable, wavelengths, wavelength_unit, window, mask, mask_flags)
    with connected(scheduler):
        _unmix_all(Batch(cubes, output, reading, request, overwrite, format.lower(), scheduler is not None))


def _unmix_all(batch: "Batch") -> None:
    from hyperunmix.api import apply
    from hyperunmix.api.unmixing import Unmixing
    from hyperunmix.io.results import load

    unmixing = Unmixing.of(len(batch.paths), **batch.settings)
    if batch.on_cluster and unmixing.takes_whole_scene:
        raise UnmixError(
            f"{unmixing.method.name} iterates on the whole scene, on one machine; leave out --scheduler"
        )
    jobs, added = batch.jobs(), []
    if all(job.is_finished for job in jobs):
        return batch.finish()
    for job in jobs:
        with batch.attempt(job.path):
            unmixing.add(job.cube)
            added.append(job)
    for number, error in reversed(unmixing.drop_misfits().items()):
        batch.report(added.pop(number).path, error)
    if all(job.is_finished for job in added):
        return batch.finish()
    unmixing.learn()
    # The same cubes give the same endmembers again. If the list has changed, the finished maps set them.
    earlier = next((load(job.folder)[["endmembers"]] for job in jobs if job.is_finished), None)
    cleaning: dict[str, Any] = {name: batch.settings[name] for name in ("exclude", "clean")}
    for number, job in enumerate(added):
        if not job.is_finished:
            with batch.attempt(job.path):
                is_same = earlier is None or unmixing.has_found(earlier["endmembers"].values)
                batch.deliver(
                    job, unmixing.result(number) if is_same else apply(job.cube, earlier, **cleaning)
                )
    return batch.finish()


def apply(
    cubes: o.Cubes,
    endmembers: Annotated[
        Path, Option(metavar="FILE_OR_RESULT", help="A spectral library, or an earlier result.")
    ],
    output: o.Output,
    method: Annotated[
        str, Option(metavar="NAME", help="scaled, fcls, nnls, ucls, sunsal or mesma.")
    ] = "scaled",
    settings: o.Settings = None,
    standard_errors: Annotated[
        bool, Option("--standard-errors", help="Also map each fraction's standard error.")
    ] = False,
    variable: o.Variable = None,
    wavelengths: o.Wavelengths = None,
    wavelength_unit: o.WavelengthUnit = None,
    window: o.Window = None,
    mask: o.Mask = None,
    mask_flags: o.MaskFlags = None,
    exclude: o.Exclude = None,
    no_clean: o.NoClean = False,
    format: o.Format = "geotiff",
    overwrite: o.Overwrite = False,
    threads: o.Threads = None,
    scheduler: o.Scheduler = None,
    quiet: o.Quiet = False,
) -> None:
    """Map the fractions of known spectra."""
    from hyperunmix.api import supervised
    from hyperunmix.cli.batch import Batch
    from hyperunmix.io.libraries import open_spectra
    from hyperunmix.streaming.cluster import connected

    console.configure(quiet, threads)
    parameters = o.parse_settings(settings)
    common = o.cleaning_options(exclude, no_clean) | {"standard_errors": standard_errors, "scale": None}
    request: dict[str, Any] = {
        "method": supervised.check_request(method, {k: v for k, v in parameters.items() if k not in common})
    }
    request |= common | parameters
    spectra = open_spectra(endmembers)
    reading = o.reading_options(variable, wavelengths, wavelength_unit, window, mask, mask_flags)
    batch = Batch(
        cubes,
        output,
        reading,
        request | {"endmembers": endmembers},
        overwrite,
        format.lower(),
        bool(scheduler),
    )
    with connected(scheduler):
        for job in batch.jobs():
            if not job.is_finished:
                with batch.attempt(job.path):
                    batch.deliver(job, supervised.apply(job.cube, spectra, **request))
    batch.finish()
