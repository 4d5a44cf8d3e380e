"""Output folders for files that are not a result."""

from collections.abc import Iterable
from pathlib import Path

from hyperunmix.errors import UnmixError
from hyperunmix.io.output_folder import check_output
from hyperunmix.io.results import RESULT_FILE


def check_folder(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse a folder in which staging these files would fail, or would take the place of a result."""
    folder = folder.expanduser()
    if (folder / RESULT_FILE).exists():
        raise UnmixError(f"{folder} holds a result; choose another output folder")
    check_output(folder, overwrite)
    for path in (folder / name for name in names):
        if path.exists() and not overwrite:
            raise UnmixError(f"{path} exists; choose another folder, or replace it with --overwrite")
