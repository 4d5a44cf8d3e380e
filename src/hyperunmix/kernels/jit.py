"""How kernels are compiled: cached on disk, and free of the GIL so that plain threads run them."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

# Not "nnan" or "ninf": those would remove the checks for missing values.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper of kernels. The disk cache watches only a kernel's own file, not a helper's."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, compilation: Any) -> None:
        if not self.said and compilation.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            logging.getLogger("hyperunmix").info("Compiling kernels for this machine; later runs reuse them.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
