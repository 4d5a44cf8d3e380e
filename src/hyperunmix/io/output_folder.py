"""An output folder whose files appear whole or not at all.

Files are written in a hidden working folder inside it, and then moved into place, `result.nc` last. A journal
of that move lets whoever comes next undo it, if the process was killed half way.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hyperunmix.errors import UnmixError
from hyperunmix.io.failures import cause
from hyperunmix.io.results import RESULT_FILE

Inputs = Iterable[str | Path]

_WORKING_PREFIX = ".hyperunmix-"
_RECORD = "output_files"  # a group in result.nc that lists the files written with it
_RASTERS = (".tif", ".img", ".hdr")
_USUAL_OUTPUTS = (
    *(RESULT_FILE, "quicklook.png", "report.html", "abundances.csv"),
    *(f"endmembers{suffix}" for suffix in (".csv", ".sli", ".hdr")),
    *(stem + suffix for stem in ("abundances", "residual") for suffix in _RASTERS),
)
_OTHER_OUTPUTS = tuple(stem + suffix for stem in ("standard_error", "model") for suffix in _RASTERS)
# Statistics and overviews that GIS programs keep beside a raster, and would show for its replacement.
_CACHES = (".aux.xml", ".ovr", ".enp")


def check_output(folder: str | Path, overwrite: bool = False, inputs: Inputs = ()) -> None:
    """Refuse a folder that cannot be written, or in which writing would lose something."""
    folder = Path(folder).expanduser()
    with _writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise UnmixError(f"{nearest} is a file, not a folder; choose another output folder")
        tempfile.TemporaryFile(dir=nearest).close()
        _clear_leftovers(folder)
        _protect_inputs(folder, _USUAL_OUTPUTS + _OTHER_OUTPUTS, inputs)
        _protect_earlier(folder, _USUAL_OUTPUTS, overwrite)


@contextmanager
def staged(folder: str | Path, overwrite: bool = False, inputs: Inputs = ()) -> Iterator[Path]:
    """Yield an empty folder to write into. Its files move to `folder` only if the block finishes."""
    folder, inputs = Path(folder).expanduser(), list(inputs)
    check_output(folder, overwrite, inputs)
    created = [path for path in (folder, *folder.absolute().parents) if not path.exists()]
    working = folder / f"{_WORKING_PREFIX}{os.urandom(6).hex()}"
    try:
        with _writing(folder):
            (working / "new").mkdir(parents=True)
            yield working / "new"
            _place(working, overwrite, inputs)
    finally:
        _discard(working)
        for path in created:
            with suppress(OSError):  # as it should be, once it holds the result
                path.rmdir()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else cause(error)
        raise UnmixError(f"cannot write to {folder}: {reason}; make room or choose another folder") from error


def _protect_inputs(folder: Path, names: Iterable[str], inputs: Inputs) -> None:
    existing = [folder / name for name in names if (folder / name).exists()]
    for source in (Path(path).expanduser() for path in inputs):
        file = source / RESULT_FILE if source.is_dir() else source
        if file.exists() and any(file.samefile(path) for path in existing):
            raise UnmixError(f"the outputs would replace the input {file}; choose another output folder")


def _protect_earlier(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            raise UnmixError(
                f"{path} is a folder, and an output needs its name; choose another output folder"
            )
        if os.path.lexists(path) and not overwrite:
            raise UnmixError(f"{path} exists; choose another folder, or replace it with --overwrite")


def _place(working: Path, overwrite: bool, inputs: Inputs) -> None:
    folder, new, old = working.parent, working / "new", working / "old"
    names = _result_last(path.name for path in new.iterdir())
    _protect_earlier(folder, names, overwrite)
    replaced = {*names, *(_recorded(folder / RESULT_FILE) if overwrite and RESULT_FILE in names else ())}
    replaced |= {name + cache for name in replaced for cache in _CACHES if (folder / name).exists()}
    _protect_inputs(folder, replaced, inputs)
    _record(new / RESULT_FILE, names)
    old.mkdir()
    (working / "journal").write_text("\n".join(names), encoding="utf-8")
    for name in reversed(_result_last(replaced)):
        if os.path.lexists(folder / name) and not (folder / name).is_dir():
            (folder / name).replace(old / name)
    for name in names:
        (new / name).replace(folder / name)


def _discard(working: Path) -> None:
    """Remove a working folder, first undoing its move if that is unfinished."""
    folder, new, old, journal = working.parent, working / "new", working / "old", working / "journal"
    if journal.exists() and any(new.iterdir()):
        for name in journal.read_text(encoding="utf-8").splitlines():
            if not (new / name).exists() and (folder / name).exists():
                (folder / name).replace(new / name)
        for name in _result_last(path.name for path in old.iterdir()):
            (old / name).replace(folder / name)
    with suppress(FileNotFoundError, NotADirectoryError):
        journal.unlink()
    shutil.rmtree(working, ignore_errors=True)


def _clear_leftovers(folder: Path) -> None:
    for working in list(folder.glob(f"{_WORKING_PREFIX}*/")):
        # Renamed first, so that a run which is still writing there fails instead of placing half its files.
        _discard(working.rename(working.with_name(f"{_WORKING_PREFIX}{os.urandom(6).hex()}")))


def _result_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == RESULT_FILE, name))


def _record(result: Path, names: list[str]) -> None:
    import h5py

    if h5py.is_hdf5(result):
        with result.open(
            "ab"
        ) as stream:  # HDF5 crashes on a full disk, so room is taken first; it trims the rest
            stream.write(bytes(2**16))
        with h5py.File(result, "r+") as file:
            if _RECORD not in file:
                file.create_group(_RECORD, track_order=True)
            file[_RECORD].attrs["names"] = " ".join(names)


def _recorded(result: Path) -> list[str]:
    """The files that were written with an earlier result. Any others in its folder are the user's."""
    import h5py

    with suppress(OSError, KeyError), h5py.File(result) as file:
        names = str(file[_RECORD].attrs["names"]).split()
        return [name for name in names if name in _USUAL_OUTPUTS + _OTHER_OUTPUTS]
    return []
