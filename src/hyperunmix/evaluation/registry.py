"""Where the public files are: the local data folder, then the cache, then their pinned addresses."""

import csv
import hashlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hyperunmix.errors import UnmixError

BESIDE_CHECKOUT = Path("..", "shared", "data")


class Entry(NamedTuple):
    checksum: str  # "sha256:..." or, where only git's blob hash is known, "git:..."
    address: str  # empty if the file cannot be downloaded


@cache
def entries() -> dict[str, Entry]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as table:
        return {row["file"]: Entry(row["checksum"], row["address"]) for row in csv.DictReader(table)}


def data_folder() -> Path:
    if folder := os.environ.get("HYPERUNMIX_DATA"):
        return Path(folder).expanduser()
    return BESIDE_CHECKOUT if BESIDE_CHECKOUT.is_dir() else Path(__file__).parents[3] / BESIDE_CHECKOUT


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("HYPERUNMIX_DOWNLOADS") or pooch.os_cache("hyperunmix")).expanduser()


def find(name: str) -> Path | None:
    """The file, if it is on this machine."""
    return next((path for home in (data_folder, cache_folder) if (path := home() / name).is_file()), None)


def fetch(name: str) -> Path:
    """The path of a registered file whose checksum is right, downloading it if need be."""
    entry = entries()[name]
    path = find(name)
    if path is None:
        return _download(name, entry)
    if not _is_intact(path, entry.checksum):
        raise UnmixError(f"{path} is not the published file (its checksum differs); replace or remove it")
    return path


def _is_intact(path: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if kind == "git" else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == expected


def _download(name: str, entry: Entry) -> Path:
    import pooch

    advice = f"put it at {name} in a folder, and set HYPERUNMIX_DATA to that folder"
    if not entry.address:
        raise UnmixError(f"{name} is not on this machine and has no public address; {advice}")

    # Pooch has no git blob hash, so the check is made here, before Pooch moves the file into place.
    def download_and_check(url: str, output: str, owner: object) -> None:
        pooch.HTTPDownloader(timeout=30)(url, output, owner)
        if not _is_intact(Path(output), entry.checksum):
            raise UnmixError(
                f"the download of {entry.address} has the wrong checksum; try again, or {advice}"
            )

    store = pooch.create(cache_folder(), "", registry={name: None}, urls={name: entry.address})
    try:
        return Path(store.fetch(name, downloader=download_and_check))
    except OSError as error:
        raise UnmixError(f"cannot download {entry.address} ({type(error).__name__}); {advice}") from error
