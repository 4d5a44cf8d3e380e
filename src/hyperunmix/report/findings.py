"""Reasons to doubt a result, in plain words. A good result has none."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import xarray as xr

from hyperunmix.report.axes import bands_of
from hyperunmix.report.materials import Coverage, coverage_of
from hyperunmix.report.patches import Fit, Patch, poor_patches, typical_fit
from hyperunmix.report.wording import counted, degrees, listed, number, shortened
from hyperunmix.result import map_dims
from hyperunmix.spectra.angles import spectral_angles

MOST_PATCHES = 3
POOR_FIT = 0.15  # median residual over median signal
ALIKE = np.radians(2.5)
UNSTABLE = np.radians(6)
UNUSED_PEAK = 0.05
BAND_TIMES_TYPICAL = 5.0
BAND_SHARE_OF_SIGNAL = 0.15
PLAUSIBLE_TOTAL = (0.5, 2.0)


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    patches: tuple[Patch, ...] = ()


def findings(result: xr.Dataset) -> list[Finding]:
    """What a reader should know before trusting the maps, most serious first."""
    return findings_given(result, coverage_of(result), typical_fit(result))


def findings_given(result: xr.Dataset, coverage: Coverage, fit: Fit) -> list[Finding]:
    """`findings`, for a caller that has already been through the pixels."""
    return [
        *_wrong_total(coverage),
        *_poor_fit(fit),
        *_missing_material(result, fit),
        *_alike(result, coverage),
        *_not_converged(result),
        *_unstable(result, coverage),
        *_unused(result, coverage),
        *_poor_bands(result, fit),
    ]


def _quoted(name: str) -> str:
    return f'"{shortened(name, 60)}"'


def _wrong_total(coverage: Coverage) -> Iterator[Finding]:
    if coverage.n_pixels and not PLAUSIBLE_TOTAL[0] <= coverage.total <= PLAUSIBLE_TOTAL[1]:
        yield Finding(
            "total",
            f"A pixel's fractions add up to {number(coverage.total)} on average, so they are not shares of "
            "its area. Check that the spectra and the cube are in the same units.",
        )


def _poor_fit(fit: Fit) -> Iterator[Finding]:
    if fit.residual > POOR_FIT * fit.signal:
        yield Finding(
            "poor-fit",
            f"The fit is poor across the scene: the typical residual is {number(fit.residual)} against a "
            f"signal of {number(fit.signal)}. Either the data are very noisy, or materials are missing.",
        )


def _missing_material(result: xr.Dataset, fit: Fit) -> Iterator[Finding]:
    patches = poor_patches(result, fit, MOST_PATCHES)
    if not patches:
        return
    first = patches[0]
    row, column = first.worst
    if len(map_dims(result)) == 1:
        subject = f"A group of {first.n_pixels:,} spectra, worst at pixel {column},"
    else:
        subject = f"A patch of {first.n_pixels:,} pixels around row {row}, column {column}"
    others = [f"row {patch.worst[0]}, column {patch.worst[1]}" for patch in patches[1:]]
    also = f" The fit is also poor around {' and '.join(others)}." if others else ""
    yield Finding(
        "missing-material",
        f"{subject} fits poorly: its residual is {number(first.residual)}, where {number(fit.residual)} is "
        f"typical.{also} A material may be missing there: try one more endmember.",
        tuple(patches),
    )


def _alike(result: xr.Dataset, coverage: Coverage) -> Iterator[Finding]:
    present = [material for material in coverage.shown if material.peak > 0]
    spectra = result["endmembers"].values[[material.index for material in present]]
    if len(present) < 2:
        return
    angles = spectral_angles(spectra, spectra)
    close = sorted(
        (angles[pair], pair) for pair in combinations(range(len(present)), 2) if angles[pair] < ALIKE
    )
    if close:
        angle, (first, second) = close[0]
        also = f", like {counted(len(close) - 1, 'other pair')}" if len(close) > 1 else ""
        yield Finding(
            "alike",
            f"{_quoted(present[first].name)} and {_quoted(present[second].name)} are nearly the same in "
            f"shape ({degrees(angle)} apart){also}. The split between them is unreliable: add their maps "
            "together, or use fewer endmembers.",
        )


def _not_converged(result: xr.Dataset) -> Iterator[Finding]:
    reason = result.attrs.get("stop_reason")
    after = f" after {counted(int(result.attrs['n_iter']), 'iteration')}" if "n_iter" in result.attrs else ""
    if reason == "max_iter":
        yield Finding(
            "not-converged",
            f"The run did not converge: it reached its limit{after}. Raise max_iter to see whether the "
            "result still changes.",
        )
    elif reason == "callback":
        yield Finding("not-converged", f"The run did not converge: its callback stopped it{after}.")


def _unstable(result: xr.Dataset, coverage: Coverage) -> Iterator[Finding]:
    if "stability" not in result:
        return
    spread = result["stability"].values
    shaky = [
        f"{_quoted(m.name)} ({degrees(spread[m.index])})"
        for m in coverage.shown
        if spread[m.index] > UNSTABLE
    ]
    if shaky:
        yield Finding(
            "unstable",
            f"Repeated fits disagree about {listed(shaky)}. The scene may hold fewer materials than were "
            "asked for, or too little of these.",
        )


def _unused(result: xr.Dataset, coverage: Coverage) -> Iterator[Finding]:
    if result.attrs.get("method") == "sunsal":  # whose purpose is to leave most of a library out
        return
    unused = [_quoted(m.name) for m in coverage.shown if m.peak < UNUSED_PEAK * coverage.total]
    if unused:
        yield Finding(
            "unused",
            f"No pixel holds even {UNUSED_PEAK:.0%} of {listed(unused)}. "
            f"{'It is' if len(unused) == 1 else 'They are'} probably not in the scene.",
        )


def _poor_bands(result: xr.Dataset, fit: Fit) -> Iterator[Finding]:
    if "band_residual" not in result or not np.isfinite(result["band_residual"].values).any():
        return
    bands = bands_of(result)
    residual = bands.arrange(result["band_residual"].values)
    limit = max(BAND_TIMES_TYPICAL * np.nanmedian(residual), BAND_SHARE_OF_SIGNAL * fit.signal)
    poor = bands.positions[residual > limit]
    if len(poor):
        places = listed([f"{position:.0f}" for position in poor])
        where = f"at {places} nm" if bands.in_nanometres else f"in band{'s' * (len(poor) > 1)} {places}"
        yield Finding(
            "poor-bands",
            f"The residual {where} is over {BAND_TIMES_TYPICAL:.0f} times that of a typical band. Such bands "
            "are often noisy or in an atmospheric absorption: try leaving them out.",
        )
