"""The report, the quicklook and Matplotlib figures, each made from a result alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperunmix.report.figures import (
        plot_abundances,
        plot_dominant,
        plot_endmembers,
        plot_objective,
        plot_residual,
        plot_scene,
    )

__all__ = [
    "plot_abundances",
    "plot_dominant",
    "plot_endmembers",
    "plot_objective",
    "plot_residual",
    "plot_scene",
]


def __getattr__(name: str) -> Any:
    # Imported on first use: every run writes a report, and none should pay for Matplotlib.
    if name not in __all__:
        raise AttributeError(f"module 'hyperunmix.report' has no attribute {name!r}")
    return getattr(import_module("hyperunmix.report.figures"), name)


def __dir__() -> list[str]:
    return __all__
