"""The variables of a MATLAB file, version 5 or 7.3."""

from pathlib import Path
from typing import Any

import numpy as np

from hyperunmix.io.failures import reading


def read_variables(path: str | Path) -> dict[str, np.ndarray]:
    """Every array in the file, in MATLAB's axis order and class.

    Text is a 1-D array of strings, one a row, and a cell array is an object array of such arrays.
    The fields of a structure are named `structure.field`.
    """
    import h5py

    with reading(path, "a MATLAB file"):
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return _hdf5_variables(file)
        from scipy.io import loadmat

        with Path(path).open("rb") as stream:
            contents = loadmat(stream, mat_dtype=True)
        return _flattened({name: value for name, value in contents.items() if not name.startswith("__")})


def _flattened(contents: dict[str, Any]) -> dict[str, np.ndarray]:
    variables = {}
    for name, value in contents.items():
        if hasattr(value, "toarray"):
            variables[name] = value.toarray()
        elif value.dtype.names is None:
            variables[name] = value
        elif value.size == 1:
            fields = {f"{name}.{field}": value.flat[0][field] for field in value.dtype.names}
            variables |= _flattened({key: item for key, item in fields.items() if hasattr(item, "dtype")})
    return variables


def _hdf5_variables(group: Any) -> dict[str, np.ndarray]:
    variables = {}
    for name, node in group.items():
        if name.startswith("#"):  # MATLAB's own store of cell contents
            continue
        if hasattr(node, "dtype"):
            variables[name] = _hdf5_array(node)
        elif "MATLAB_sparse" not in node.attrs:
            variables |= {f"{name}.{field}": value for field, value in _hdf5_variables(node).items()}
    return variables


def _hdf5_array(node: Any) -> np.ndarray:
    if not hasattr(node, "dtype") or node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    values = np.asarray(node[()]).T
    kind = node.attrs.get("MATLAB_class")
    if kind in (b"char", "char"):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(values)])
    if kind in (b"cell", "cell"):
        cells = np.empty(values.shape, object)
        for index in np.ndindex(values.shape):
            cells[index] = _hdf5_array(node.file[values[index]])
        return cells
    return values
