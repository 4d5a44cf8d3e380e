"""A result as one NetCDF file."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hyperunmix.errors import UnmixError
from hyperunmix.io.failures import reading
from hyperunmix.result import FORMAT_VERSION

RESULT_FILE = "result.nc"
_OTHER_ATTRIBUTES = "json_attributes"  # those that NetCDF has no type for, such as None and True


def write_netcdf(result: xr.Dataset, path: str | Path) -> None:
    """Write a CF-style file that plain xarray opens. It is not compressed, for speed."""
    stored = result.compute()
    attrs = {"format_version": FORMAT_VERSION} | result.attrs
    others = {
        name: value for name, value in attrs.items() if name == "Conventions" or not _is_storable(value)
    }
    stored.attrs = {name: value for name, value in attrs.items() if name not in others}
    stored.attrs["Conventions"] = "CF-1.8"
    if others:
        stored.attrs[_OTHER_ATTRIBUTES] = json.dumps(others, default=lambda value: np.asarray(value).tolist())
    for name, variable in stored.variables.items():
        variable.encoding = {"_FillValue": None} if name in stored.coords else {}
        if "spatial_ref" in stored.coords and name in stored.data_vars and {"y", "x"} <= set(variable.dims):
            variable.attrs = variable.attrs | {"grid_mapping": "spatial_ref"}
    # Built in memory, because the HDF5 library crashes the process when a disk fills under it.
    memory: Any = io.BytesIO()
    # Not `to_netcdf`, which imports Dask's cluster to ask it for a lock on this private file.
    with xr.backends.H5NetCDFStore.open(memory, "w", lock=False) as store:
        stored.dump_to_store(store)
    Path(path).write_bytes(memory.getvalue())


def load(folder_or_file: str | Path) -> xr.Dataset:
    """Read a saved result into memory, from its folder or its `result.nc`."""
    path = Path(folder_or_file).expanduser()
    if path.is_dir():
        path /= RESULT_FILE
    if not path.is_file():
        raise UnmixError(f"there is no result at {path}; give the folder that a finished run wrote")
    with reading(path, "a result"), xr.open_dataset(path, engine="h5netcdf") as stored:
        _check_version(stored, path)
        result = stored.load().drop_encoding()
        attrs = {name: _plain(value) for name, value in result.attrs.items() if name != "Conventions"}
        others = json.loads(attrs.pop(_OTHER_ATTRIBUTES, "{}"))
    result.attrs = attrs | others
    for variable in result.variables.values():
        variable.attrs.pop("grid_mapping", None)
    return result


def _check_version(stored: xr.Dataset, path: Path) -> None:
    version = stored.attrs.get("format_version")
    if version is not None and int(version) > FORMAT_VERSION:
        raise UnmixError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade hyperunmix"
        )
    if version is None or "endmembers" not in stored:
        raise UnmixError(f"{path} is not a hyperunmix result; give the folder that a finished run wrote")


def _is_storable(value: Any) -> bool:
    if isinstance(value, str):
        return value.replace("\n", "").isprintable()
    return np.isscalar(value) and np.asarray(value).dtype.kind in "iuf"


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
