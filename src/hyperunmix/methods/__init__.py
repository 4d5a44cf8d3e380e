"""The blind methods. Their one table, `METHODS`, drives the API, the command line and the tests."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hyperunmix.errors import unknown_name
from hyperunmix.methods.assc_wrnmf import AsscWrnmf
from hyperunmix.methods.assnmf import Assnmf
from hyperunmix.methods.auto import Auto
from hyperunmix.methods.base import Method
from hyperunmix.methods.dgnmf import Dgnmf
from hyperunmix.methods.geometric import Nfindr, Sisal, Vca
from hyperunmix.methods.glnmf import Glnmf
from hyperunmix.methods.hg_nmf import HgNmf
from hyperunmix.methods.l12_nmf import L12Nmf
from hyperunmix.methods.l21_nmf_ssr import L21NmfSsr
from hyperunmix.methods.multiplicative import Multiplicative
from hyperunmix.methods.mvc_nmf import MvcNmf
from hyperunmix.methods.nmf import Nmf
from hyperunmix.methods.npnmf import Npnmf
from hyperunmix.methods.parameters import check_arguments
from hyperunmix.methods.ronmf import Ronmf
from hyperunmix.methods.sgnmf import Sgnmf
from hyperunmix.methods.sswnmf import Sswnmf
from hyperunmix.methods.wnmf import Wnmf
from hyperunmix.methods.wrnmf import Wrnmf

__all__ = ["METHODS", "Method", "Multiplicative", "build_method"]

_ALL: tuple[type[Method], ...] = (
    *(Auto, HgNmf, AsscWrnmf, Nmf, L12Nmf, Glnmf, Dgnmf, Assnmf, MvcNmf, Wnmf, Npnmf),
    *(Wrnmf, Sswnmf, Sgnmf, Ronmf, L21NmfSsr, Vca, Nfindr, Sisal),
)
METHODS: dict[str, type[Method]] = {method.name: method for method in _ALL}

COMMON_OPTIONS = (
    "seed",
    "max_iter",
    "tol",
    "init",
    "callback",
    "known",
    "library",
    "exclude",
    "scale",
    "clean",
)


def build_method(method: str | Method | type[Method], parameters: Mapping[str, Any]) -> Method:
    """A method from its name, its class or an instance, with `parameters` set."""
    if not isinstance(method, Method | type):
        if (name := str(method).lower()) not in METHODS:
            raise unknown_name("method", method, METHODS)
        method = METHODS[name]
    check_arguments(
        method.name, method if isinstance(method, type) else type(method), parameters, COMMON_OPTIONS
    )
    return method(**parameters) if isinstance(method, type) else replace(method, **parameters)
