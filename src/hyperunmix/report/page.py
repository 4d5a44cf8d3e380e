"""`report.html`: one self-contained page about one result."""

import json
from dataclasses import dataclass
from os import PathLike

import numpy as np
import xarray as xr

from hyperunmix.report import charts
from hyperunmix.report.axes import Bands, bands_of
from hyperunmix.report.description import facts_of, title_of
from hyperunmix.report.findings import findings_given
from hyperunmix.report.inspector import affordable_cells, inspector_data
from hyperunmix.report.maps import Maps, residual_scale
from hyperunmix.report.markup import write_page
from hyperunmix.report.materials import Material, coverage_of
from hyperunmix.report.patches import typical_fit
from hyperunmix.report.wording import degrees, percent, shortened

STOP_REASONS = {
    "converged": "converged",
    "max_iter": "reached the iteration limit",
    "callback": "stopped by a callback",
}
LONGEST_PARAMETER = 200  # characters; a parameter may be a whole array


@dataclass(frozen=True)
class Card:
    """What the page says about one material."""

    material: Material
    chart: charts.Chart
    facts: dict[str, str]
    matches: list[tuple[str, float]]  # name and angle, best first


def write_report(result: xr.Dataset, path: str | PathLike[str]) -> None:
    """Write a result's report: one HTML file of under 5 MB that needs no network."""
    coverage, bands, fit = coverage_of(result), bands_of(result), typical_fit(result)
    maps = Maps(result, coverage, affordable_cells(coverage))
    write_page(
        "report.html",
        path,
        title=title_of(result),
        facts=facts_of(result, coverage),
        findings=findings_given(result, coverage, fit),
        coverage=coverage,
        fit=fit,
        maps=maps,
        bands=bands,
        cards=_cards(result, bands, maps),
        spectra=charts.spectra_chart(result, bands, coverage.shown),
        residual_scale=residual_scale(maps.residual),
        band_residual=charts.band_residual_chart(result, bands),
        objective=charts.objective_chart(result),
        count=charts.count_chart(result),
        count_label=result["count_score"].attrs.get("long_name", "") if "count_score" in result else "",
        notes=str(result.attrs.get("notes", "")).splitlines(),
        settings=_settings(result),
        command=result.attrs.get("command", ""),
        by_class="model" in result,
        inspector=inspector_data(result, maps, bands),
    )


def _cards(result: xr.Dataset, bands: Bands, maps: Maps) -> list[Card]:
    errors = maps.sample("standard_error") if "standard_error" in result else None
    return [
        Card(
            material,
            charts.material_chart(result, bands, material),
            _material_facts(result, maps, material, errors),
            _matches(result, material),
        )
        for material in maps.coverage.shown
    ]


def _material_facts(
    result: xr.Dataset, maps: Maps, material: Material, errors: np.ndarray | None
) -> dict[str, str]:
    index = material.index
    facts = {"Largest fraction": percent(material.peak)}
    if material.trough < 0:
        facts["Most negative"] = percent(material.trough)
    if (
        "purest" in result
        and result.sizes["rank"]
        and (purest := int(result["purest"].values[index, 0])) >= 0
    ):
        row, column = divmod(purest, maps.shape[1])
        facts["Purest pixel"] = str(purest) if maps.is_table else f"row {row}, column {column}"
    if "known" in result and result["known"].values[index]:
        facts["Spectrum"] = "given, and held fixed"
    elif "stability" in result and np.isfinite(result["stability"].values[index]):
        facts["Stability"] = f"{degrees(result['stability'].values[index])} between repeated fits"
    if errors is not None and (positive := errors[..., index][errors[..., index] > 0]).size:
        facts["Typical standard error"] = percent(float(np.median(positive)))
    return facts


def _matches(result: xr.Dataset, material: Material) -> list[tuple[str, float]]:
    if "match_name" not in result:
        return []
    names = result["match_name"].values[material.index]
    angles = (
        result["match_angle"].values[material.index] if "match_angle" in result else [np.nan] * len(names)
    )
    return [(str(name), float(angle)) for name, angle in zip(names, angles, strict=True) if name]


def _settings(result: xr.Dataset) -> dict[str, str]:
    attrs = result.attrs
    parameters = json.loads(attrs.get("parameters", "{}"))
    stop = STOP_REASONS.get(attrs.get("stop_reason", ""))
    settings = {
        "Input": attrs.get("source"),
        "Method": attrs.get("method"),
        "Parameters": ", ".join(
            shortened(f"{name}={value}", LONGEST_PARAMETER) for name, value in parameters.items()
        ),
        "Seed": attrs.get("seed"),
        "Iterations": stop and f"{attrs.get('n_iter', '')} ({stop})",
        "hyperunmix": attrs.get("package_version"),
    }
    return {name: str(value) for name, value in settings.items() if value not in (None, "")}
