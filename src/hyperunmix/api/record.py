"""The names and attributes that make maps a result."""

import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.result import FORMAT_VERSION
from hyperunmix.streaming.preparation import Source
from hyperunmix.version import __version__

_LONG_NAMES = {
    "endmembers": "spectra of the pure materials, in the input's units",
    "abundances": "area fraction",
    "brightness": "scale of the pixel relative to its mixture",
    "residual": "RMS misfit over the bands, in the input's units",
    "band_residual": "RMS misfit over the pixels, in the input's units",
    "standard_error": "standard error of the area fraction",
    "model": "row of the library used, -1 for none",
    "purest": "row-major numbers of the purest pixels",
    "stability": "spectral angle between repeated estimates, in radians",
}


def sentences(*texts: str | None) -> list[str]:
    """One note a line, each a sentence, none repeated."""
    lines = (line.strip() for text in texts if text for line in text.splitlines())
    return list(
        dict.fromkeys(line[0].upper() + line[1:] + "." * (line[-1] not in ".?!") for line in lines if line)
    )


def input_files(*inputs: xr.DataArray | None) -> list[str]:
    """Every file behind these cubes and spectra, which no output may replace."""
    given = [array for array in inputs if array is not None]
    return [
        str(file)
        for array in given
        for file in (*array.encoding.get("files", ()), array.attrs.get("source"))
        if file
    ]


def call_text(function: Callable[..., Any], inputs: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """The Python call that repeats a run. Its own name stands for an argument too large to write out."""

    def text(name: str, value: Any) -> str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if name == "exclude":
            return repr(np.asarray(value).tolist())
        return repr(np.asarray(value).item()) if np.isscalar(value) else name

    keywords = inspect.unwrap(function).__kwdefaults__
    defaults = {name: text(name, value) for name, value in keywords.items() if value is not None}
    words = [text(name, value) for name, value in inputs.items()] + [
        f"{name}={text(name, value)}"
        for name, value in options.items()
        if value is not None and text(name, value) != defaults.get(name)
    ]
    return f"hu.{function.__name__}({', '.join(words)})"


def as_result(
    maps: xr.Dataset,
    source: Source,
    names: Sequence[str],
    *,
    method: str,
    parameters: Mapping[str, Any],
    notes: Iterable[str | None] = (),
    inputs: Iterable[str] = (),
    seed: int = 0,
    n_iter: int = 0,
    stop_reason: str = "direct",
) -> xr.Dataset:
    result = maps.assign_coords(endmember=list(names))
    for name, variable in result.variables.items():
        if name in _LONG_NAMES:
            variable.attrs["long_name"] = _LONG_NAMES[str(name)]
    masked = None
    if not result["brightness"].chunks and (count := int(np.isnan(result["brightness"].values).sum())):
        masked = f"{count:,} of {result['brightness'].size:,} pixels are masked: missing, fill or saturated."
    result.attrs = {
        "method": method,
        "parameters": json.dumps(dict(parameters), default=_plain),
        "seed": int(seed),
        "n_iter": n_iter,
        "stop_reason": stop_reason,
        "n_pixels": result["residual"].size,
        "scale": source.cleaning.scale,
        "package_version": __version__,
        "format_version": FORMAT_VERSION,
        "notes": "\n".join(sentences(source.cube.attrs.get("notes"), *source.cleaning.notes, masked, *notes)),
    }
    if "source" in source.cube.attrs:
        result.attrs["source"] = str(source.cube.attrs["source"])
    result.encoding["inputs"] = [*input_files(source.cube), *inputs]
    return result


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else type(value).__name__
