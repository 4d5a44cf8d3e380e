"""One command over one cube or many: a folder each, failures reported, finished ones skipped."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from hyperunmix.api import save
from hyperunmix.api.record import input_files
from hyperunmix.cli import console
from hyperunmix.cli.summary import describe_cube, describe_result
from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.io.cubes import open_cube
from hyperunmix.io.output_folder import check_output
from hyperunmix.io.rasters import FORMATS
from hyperunmix.io.results import RESULT_FILE
from hyperunmix.streaming.chunks import as_dask
from hyperunmix.streaming.cluster import computed

DEMO_COMMAND = "hyperunmix demo"


@dataclass(frozen=True)
class Job:
    path: Path
    cube: xr.DataArray
    folder: Path
    request: str  # a digest of the inputs and options, to recognise this job's own result
    is_finished: bool


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem or, where stems repeat, as much of its path as tells them apart."""
    parts = [path.absolute().parts[1:] for path in paths]
    names = [path.stem.lstrip(".") or path.name for path in paths]
    for depth in range(1, max(map(len, parts)) + 1):
        counts = Counter(name.casefold() for name in names)
        names = [
            "_".join(own[-depth:]).replace(".", "_") if counts[name.casefold()] > 1 else name
            for name, own in zip(names, parts, strict=True)
        ]
    if len({name.casefold() for name in names}) < len(names):
        raise UnmixError("a cube is given twice; list each once")
    return names


def _stamp(value: Any) -> Any:
    """A file as what changes when it is replaced; anything else as it is."""
    if not isinstance(value, Path) or not value.exists():
        return value
    status = (value / RESULT_FILE if (value / RESULT_FILE).exists() else value).stat()
    return value.name, status.st_size, status.st_mtime_ns


def _saved(folder: Path, attribute: str) -> Any:
    with suppress(OSError, ValueError), xr.open_dataset(folder / RESULT_FILE, engine="h5netcdf") as earlier:
        return earlier.attrs.get(attribute)
    return None


def holds_a_demo(folder: Path) -> bool:
    return _saved(folder, "command") == DEMO_COMMAND


@dataclass
class Batch:
    paths: Sequence[Path]
    output: Path
    reading: dict[str, Any]
    settings: dict[str, Any]  # whatever else decides the result
    overwrite: bool
    format: str
    on_cluster: bool
    n_failed: int = field(default=0, init=False)

    @contextmanager
    def attempt(self, path: Path) -> Iterator[None]:
        """Among several cubes, one that fails is reported and the rest go on."""
        try:
            yield
        except (UnmixError, OSError, MemoryError) as error:
            if len(self.paths) == 1:
                raise
            self.report(path, error)

    def report(self, path: Path, error: BaseException) -> None:
        console.fail(error, str(path))
        self.n_failed += 1

    def _job(self, path: Path, folder: Path) -> Job:
        cube = open_cube(path, **self.reading)
        options = self.reading | self.settings | {"format": self.format}
        stamps = (
            [_stamp(Path(file)) for file in input_files(cube)],
            [(name, _stamp(options[name])) for name in sorted(options)],
        )
        request = hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
        is_finished = len(self.paths) > 1 and not self.overwrite and _saved(folder, "request") == request
        if is_finished:
            console.say(f"{path}: already finished, in {folder}")
        else:
            others = [value for value in options.values() if isinstance(value, Path)]
            check_output(folder, self.overwrite, [*input_files(cube), *others])
        return Job(path, as_dask(cube) if self.on_cluster else cube, folder, request, is_finished)

    def jobs(self) -> list[Job]:
        """The cubes that open and whose folders can be written. No pixel of a lazy format is read."""
        if self.format not in FORMATS:
            raise unknown_name("format", self.format, FORMATS)
        folders = (
            [self.output / name for name in _folder_names(self.paths)]
            if len(self.paths) > 1
            else [self.output]
        )
        jobs = []
        for path, folder in zip(self.paths, folders, strict=True):
            with self.attempt(path):
                jobs.append(self._job(path, folder))
        return jobs

    def deliver(self, job: Job, result: xr.Dataset) -> None:
        result = computed(result)
        result.attrs |= {"command": console.command(), "request": job.request}
        deliver(result, job.cube, job.folder, self.overwrite, self.format)

    def finish(self) -> None:
        if self.n_failed:
            raise UnmixError(
                f"{self.n_failed} of {len(self.paths)} cubes failed; a rerun skips the finished ones"
            )


def deliver(
    result: xr.Dataset, cube: xr.DataArray, folder: Path, overwrite: bool, format: str = "geotiff"
) -> None:
    save(result, folder, overwrite=overwrite, format=format)
    console.say(f"{describe_cube(cube)}\n{describe_result(result)}")
    console.say(f"Wrote {folder}; open {folder / 'report.html'}")
