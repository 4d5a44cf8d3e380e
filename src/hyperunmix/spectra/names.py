"""Names of spectra: short enough for a legend, and never the same twice."""

import re
from collections import Counter
from collections.abc import Iterable

import xarray as xr

_LONG = 40
_QUOTED = re.compile(r"""(?<!\w)(['"])(\w.{0,60}?)\1(?!\w)""")
# A USGS title ends with its spectrometer and the kind of measurement, as in "BECKb AREF".
_USGS_ENDING = re.compile(
    r"[ _]?((?:W\dR\d[A-Z]|BECK|ASD[A-Z]{2}|NIC4|AVIRIS)[a-z_]*)[ _](?:AREF|RREF|RTGC|TRAN)$"
)
_COUNTER = re.compile(r"(?:[ _#-]{0,3}\d{1,9}| \(\d+\))$")


def unique_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with " (2)", " (3)" and so on after repeats and after any that is `taken`."""
    names = list(names)
    used = set(taken)
    reserved = used | set(names)
    counts: Counter[str] = Counter()
    unique = []
    for name in names:
        candidate = name
        while candidate in used or (candidate != name and candidate in reserved):
            counts[name] += 1
            candidate = f"{name} ({counts[name] + 1})"
        used.add(candidate)
        unique.append(candidate)
    return unique


def short_names(titles: Iterable[str]) -> list[str]:
    """Library titles without their boilerplate, except where it tells two of them apart."""
    titles = [" ".join(title.split()) for title in titles]
    shortened = [_shorten(title) for title in titles]
    counts = Counter(shortened)
    return [
        short if counts[short] == 1 or not _USGS_ENDING.search(title) else _USGS_ENDING.sub(r" \1", title)
        for title, short in zip(titles, shortened, strict=True)
    ]


def _shorten(title: str) -> str:
    quoted = _QUOTED.search(title) if len(title) > _LONG else None
    return quoted[2] if quoted else _USGS_ENDING.sub("", title)


def material_classes(spectra: xr.DataArray) -> list[str]:
    """Each spectrum's class: the library's own, or else its name without a closing number."""
    if "material_class" in spectra.coords:
        return [str(name) for name in spectra["material_class"].values]
    names = [str(name) for name in spectra["endmember"].values]
    stems = [_COUNTER.sub("", name) or name for name in names]
    # "endmember 1", "endmember 2" are different materials, not one class.
    return stems if len(set(stems)) > 1 else names
