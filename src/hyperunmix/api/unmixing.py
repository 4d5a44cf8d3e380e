"""The steps of a blind unmixing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.api.given import GivenSpectra, open_given
from hyperunmix.api.inspection import scene_of
from hyperunmix.api.record import as_result, input_files
from hyperunmix.errors import UnmixError
from hyperunmix.io.cubes import open_cube
from hyperunmix.methods import Method, build_method
from hyperunmix.methods.auto import CountEstimate, estimate_count
from hyperunmix.methods.base import Fit, Run
from hyperunmix.methods.count_limits import check_count, check_count_fits
from hyperunmix.scene import Grid, Scene
from hyperunmix.scene.survey import CleaningOptions
from hyperunmix.spectra.align import align
from hyperunmix.streaming.maps import make_maps
from hyperunmix.streaming.preparation import SURVEY_PIXELS, Source, learning_scene
from hyperunmix.threads import serial_blas

_TOGETHER_PIXELS = 2**17  # shared among several cubes, for a method that takes the whole of one
_CANDIDATES = 7  # the first cubes, among which one is usual


@dataclass
class Unmixing:
    """One request, in the steps that a batch needs apart: `add` cubes, `learn`, take each `result`."""

    n_endmembers: int | None
    method: Method
    options: CleaningOptions
    run_options: dict[str, Any]
    library: xr.DataArray | None
    n_cubes: int
    sources: list[Source] = field(default_factory=list)
    # known and init, on each source's bands
    givens: list[dict[str, GivenSpectra]] = field(default_factory=list)
    notes: list[str | None] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        n_cubes: int,
        /,
        n_endmembers: int | None = None,
        method: Any = "auto",
        *,
        library: Any = None,
        exclude: Sequence[tuple[float, float]] = (),
        scale: float | None = None,
        clean: bool = True,
        **others: Any,
    ) -> "Unmixing":
        """Checks all that can be checked without a cube."""
        check_count(n_endmembers)
        run_options = {
            name: others.pop(name, None) for name in ("seed", "max_iter", "tol", "init", "known", "callback")
        }
        run_options = {name: value for name, value in run_options.items() if value is not None}
        Run(**{name: value for name, value in run_options.items() if name not in ("init", "known")})
        built = build_method(method, others)
        library = None if library is None else open_given(library)
        request = cls(
            n_endmembers, built, CleaningOptions(clean, scale, exclude), run_options, library, n_cubes
        )
        for name in sorted(run_options.keys() - built.options - {"seed"}):
            if name in ("known", "init"):
                raise UnmixError(
                    f"{built.name} does not take {name!r}; leave it out, or use a method such as hg-nmf"
                )
            request.notes.append(f"The option {name} has no effect on {built.name}.")
        return request

    @property
    def given(self) -> dict[str, GivenSpectra]:
        return self.givens[0]

    @property
    def takes_whole_scene(self) -> bool:
        return self.method.sample_size is None and self.n_cubes == 1

    @serial_blas()
    def add(self, cube: Any) -> None:
        cube = open_cube(cube)
        if self.library is not None:
            align(self.library, cube)  # so that a library that cannot be used is refused before the work
        options = self.options
        given: dict[str, GivenSpectra] = {
            name: GivenSpectra.open(self.run_options[name], cube)
            for name in ("known", "init")
            if name in self.run_options and not _is_start(name, self.run_options[name])
        }
        for spectra in given.values():
            options = options.without(spectra.uncovered_bands())
        size = self.method.sample_size
        if self.n_cubes > 1:
            size = max((size or _TOGETHER_PIXELS) // self.n_cubes, SURVEY_PIXELS // 2)
        self.sources.append(Source.of(cube, options, size))
        self.givens.append(given)

    def drop_misfits(self) -> dict[int, UnmixError]:
        """Take out the cubes that cannot share endmembers with most of the rest, and say why, by number."""
        fewest = min(
            (_misfits(self.sources, usual) for usual in self.sources[:_CANDIDATES]), key=len, default={}
        )
        for number in reversed(fewest):
            del self.sources[number], self.givens[number]
        return fewest

    def _count(self, scene: Scene, run: Run) -> int:
        self.evidence: CountEstimate | None = None
        n_known = 0 if run.known is None else len(run.known)
        if isinstance(run.init, np.ndarray):
            if self.n_endmembers not in (None, len(run.init)):
                raise UnmixError(
                    f"init holds {len(run.init)} spectra, but {self.n_endmembers} endmembers are asked for"
                )
            count = len(run.init)
        elif self.n_endmembers is None:
            sample = scene if scene.n_pixels <= _TOGETHER_PIXELS else self._sample_scene()
            self.evidence = estimate_count(sample, np.random.default_rng(run.seed))
            count = max(self.evidence.count, n_known)
            self.notes.append(
                f"The number of materials, {count}, was estimated; set it with -k or n_endmembers."
            )
        else:
            count = int(self.n_endmembers)
        if count < n_known:
            raise UnmixError(
                f"{n_known} spectra are known, but the count, which includes them, is only {count}"
            )
        check_count_fits(count, scene, n_known)
        return count

    def _sample_scene(self) -> Scene:
        return scene_of(self.sources[0].cube, Method.sample_size, **vars(self.options))[0]

    @serial_blas()
    def learn(self) -> Fit:
        whole = self.takes_whole_scene
        self.own_bands = [len(source.cleaning.bands) for source in self.sources]
        scene, self.sources = learning_scene(self.sources, self.options, whole)
        bands = self.sources[0].cleaning.bands
        spectra: dict[str, Any] = {
            name: given.on(scene, bands, strict=True) for name, given in self.given.items()
        }
        run = Run(**self.run_options | spectra)
        self.fit = self.method.fit(scene, self._count(scene, run), run)
        self.found = None
        if self.n_cubes == 1 and (whole or self.sources[0].sample.is_whole):
            self.found = None if self.fit.amounts is None else (self.fit.amounts, Grid(scene.valid).index)
        else:
            of_what = f" from {len(self.sources)} cubes" * (self.n_cubes > 1)
            self.notes.append(
                f"The endmembers were learned from an even sample of {scene.n_pixels:,} pixels{of_what}."
            )
        return self.fit

    def has_found(self, endmembers: np.ndarray) -> bool:
        """Whether these spectra, of a saved result, are the ones just learned."""
        cleaning = self.sources[0].cleaning
        ours, theirs = self.fit.endmembers * cleaning.scale, endmembers[:, cleaning.bands]
        return ours.shape == theirs.shape and np.allclose(ours, theirs, 0, 1e-6 * cleaning.scale)

    def _details(self, known: list[str]) -> dict[str, Any]:
        fit = self.fit
        details: dict[str, Any] = {}
        if fit.objective is not None:
            details["objective"] = ("iteration", fit.objective)
        if fit.stability is not None:
            details["stability"] = ("endmember", fit.stability)
        if known:
            details["known"] = ("endmember", (np.arange(len(fit.endmembers)) < len(known)).astype(np.int8))
        if evidence := self.evidence:
            candidates = {"candidate": np.asarray(evidence.candidates)}
            details["count_score"] = xr.DataArray(
                evidence.scores, candidates, attrs={"long_name": evidence.description}
            )
        return details

    @serial_blas()
    def result(self, number: int) -> xr.Dataset:
        source, fit = self.sources[number], self.fit
        known = self.given["known"].names if "known" in self.given else []
        numbered = (
            f"endmember {position + 1}" for position in range(len(known), len(known) + len(fit.endmembers))
        )
        names = [*known, *(name for name in numbered if name not in known)][: len(fit.endmembers)]
        settings = {
            name: value for name, value in self.run_options.items() if isinstance(value, int | float | str)
        }
        settings.pop("seed", None)
        notes = [*(note for given in self.given.values() for note in given.notes), *self.notes]
        if lost := self.own_bands[number] - len(source.cleaning.bands):
            notes.append(f"Left out {lost} of this cube's good bands, because they are bad in another cube.")
        result = as_result(
            make_maps(source, fit.solver, self.found, with_purest=True).assign(self._details(known)),
            source,
            names,
            method=self.method.name,
            parameters={f.name: getattr(self.method, f.name) for f in fields(self.method)}
            | settings
            | self.options.recorded(),
            notes=notes,
            inputs=input_files(
                self.library,
                *(given.spectra for given in self.given.values()),
                *(s.cube for s in self.sources),
            ),
            seed=self.run_options.get("seed", 0),
            n_iter=0 if fit.objective is None else len(fit.objective),
            stop_reason=fit.stop_reason,
        )
        if self.library is None:
            return result
        from hyperunmix.spectra.matching import name_endmembers

        named = name_endmembers(result, self.library)
        named.encoding = result.encoding
        return named


def _misfits(sources: Sequence[Source], usual: Source) -> dict[int, UnmixError]:
    errors, bands = {}, usual.cleaning.bands
    for number, source in enumerate(sources):
        if source is usual:
            continue
        try:
            source.check_matches(usual)
        except UnmixError as error:
            errors[number] = error
        else:
            shared = len(np.intersect1d(source.cleaning.bands, bands))
            if 2 * shared < max(len(bands), len(source.cleaning.bands)):
                errors[number] = UnmixError(
                    f"it has {len(source.cleaning.bands)} usable bands and the other cubes {len(bands)}, of "
                    f"which they share {shared}; unmix it alone"
                )
    return errors


def _is_start(name: str, value: Any) -> bool:
    """Whether `init` names a way to start, as against giving spectra or their file."""
    return name == "init" and isinstance(value, str) and not set(value) & set("./\\")
