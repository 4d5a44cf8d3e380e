"""The experiments of Chen and Qi (2025). Tables and figures carry the paper's numbers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hyperunmix.evaluation import datasets
from hyperunmix.evaluation.regions import Region
from hyperunmix.experiments import charts, pictures
from hyperunmix.experiments.convergence import trace
from hyperunmix.experiments.edges import choose_regions
from hyperunmix.experiments.measuring import MEAN, WHOLE
from hyperunmix.experiments.study import Study
from hyperunmix.experiments.trials import Setting, Trial
from hyperunmix.neighbours.averages import adaptive_average
from hyperunmix.scene import Scene

PROPOSED = "assc-wrnmf"
ITERATIONS = 1000
# The paper gives a stopping rule for its own method alone, so the others run every iteration.
RUN = {"max_iter": ITERATIONS, "tol": 0}
LITERAL = {"size_normalised": False}
# The paper's seven, then their common start, which it does not report.
ENTRANTS: dict[str, dict[str, Any]] = {
    "l12-nmf": {},
    "sgnmf": {},
    "ronmf": {},
    "wrnmf": LITERAL,
    "l21-nmf-ssr": {},
    "sswnmf": LITERAL,
    PROPOSED: LITERAL | {"mu": 30, "lambda1": 0.1, "threshold": 0.7, "tol": 1e-3},
    "vca": {"projection": "best"},
}
ABLATIONS: dict[str, dict[str, Any]] = {
    PROPOSED: {},
    "no band weights": {"mu": 1e9},
    "no abundance term": {"lambda1": 0},
    "fixed 8 neighbours": {"window": 3, "sigma1": 1e9, "threshold": 0.01},
    "no endmember smoothing": {"lambda2": 0},
    "none of them": {"mu": 1e9, "lambda1": 0, "lambda2": 0},
    "Gaussian decay": {"decay": "gaussian"},
    "single VCA draw": {"init": "plain-vca"},
}
MUS = range(10, 70, 5)
LAMBDAS = (0.0001, 0.0005, 0.001, 0.003, 0.005, 0.01, 0.05, 0.1, 0.2, 0.3)
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def _piecewise(study: Study, snr: float = 25, **options: Any) -> Setting:
    return study.synthetic("piecewise", n_endmembers=5, n_bands=431, snr=snr, **options)


def _proposed(labels: Mapping[str, Any], setting: Setting, **changes: Any) -> Trial:
    return Trial(labels, setting, PROPOSED, RUN | ENTRANTS[PROPOSED] | changes)


def _entrants(labels: dict[str, Any], setting: Setting, regions: Mapping[str, Region]) -> list[Trial]:
    return [
        Trial(labels | {"method": method}, setting, method, RUN | options, regions)
        for method, options in ENTRANTS.items()
    ]


def beside_printed(number: int, ours: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
    """`ours` with the value that the paper's table prints in `row`, for the metrics that it prints."""
    wide = pd.read_csv(Path(__file__).with_name("assc_wrnmf_printed.csv"))
    printed = wide[wide["table"] == number].drop(columns="table").set_index("row").stack().to_dict()
    values = [printed.get((name.lower(), method)) for name, method in zip(row, ours["method"], strict=True)]
    ours = ours.assign(printed=pd.Series(values, ours.index, float))
    ours.loc[ours["metric"].isin(["rmse_peak", "cpu_seconds"]), "printed"] = float("nan")
    return ours


def noise(study: Study) -> None:
    study.figure("figure-3", "The first repeat's endmembers", pictures.spectra(_piecewise(study).scene()))
    trials = [
        trial for snr in (20, 30, 40, 50) for trial in _entrants({"snr": snr}, _piecewise(study, snr), {})
    ]
    summary = study.run("Tables 2 and 3", trials, {"method": PROPOSED})
    for number, metric in ((2, "sad"), (3, "rmse")):
        ours = summary[(summary["metric"] == metric) & (summary["material"] == MEAN)]
        table = beside_printed(number, ours, ours["snr"].astype(str))
        study.table(f"table-{number}", f"{metric.upper()} by SNR, on our scenes of the paper's kind", table)
    study.headline("Piecewise-smooth scenes, by SNR", summary, "method")


def _real_scene(
    study: Study, setting: Setting, tables: Sequence[int], figures: Sequence[int], sides: Sequence[int]
) -> None:
    """`tables` numbers SAD, RMSE and regions; `figures` the scene, endmembers, maps and regions."""
    name, scene = setting.name, setting.scene()
    fits = max(sides) <= min(scene["cube"].shape[:2])
    regions = choose_regions(scene["abundances"].values, sides) if fits else {}
    summary = study.run(name, _entrants({}, setting, regions), {"method": PROPOSED})
    study.headline(name, summary, "method")

    means, whole = summary["material"] == MEAN, summary["region"] == WHOLE
    angles = summary[summary["metric"] == "sad"]
    errors = summary[means & whole & ~summary["metric"].isin(["sad", "iterations"])]
    source = "" if name in ("jasper", "urban") else "; the printed values are for the real, whole Urban cube"
    study.table(
        f"table-{tables[0]}-{name}",
        f"SAD on {name}{source}",
        beside_printed(tables[0], angles, angles["material"]),
    )
    study.table(
        f"table-{tables[1]}-{name}",
        f"RMSE and time on {name}{source}",
        beside_printed(tables[1], errors, errors["metric"]),
    )

    result, _ = study.sized(_proposed({}, setting)).unmix()
    first = f"{PROPOSED} on {name}, first repeat"
    study.figure(f"figure-{figures[0]}-{name}", f"{name} and its reference spectra", pictures.overview(scene))
    study.figure(f"figure-{figures[1]}-{name}", first, pictures.endmembers(result, scene))
    study.figure(f"figure-{figures[2]}-{name}", first, pictures.abundances(result, scene))
    if regions:
        parts = summary[means & ~whole]
        parts = beside_printed(tables[2], parts, parts["region"]).assign(
            window=parts["region"].map(lambda one: str(regions[one]))
        )
        ours = "The regions have the paper's sizes, in places of our choosing; region 2 has the fewest edges"
        study.table(f"table-{tables[2]}-{name}", f"RMSE by region on {name}. {ours}", parts)
        study.figure(f"figure-{figures[3]}-{name}", f"{name}. {ours}", pictures.regions(scene, regions))


def jasper(study: Study) -> None:
    setting = study.dataset("jasper")
    average = adaptive_average(Scene.from_array(setting.scene()["cube"].values))
    caption = "Adaptive neighbourhoods (dots) of three pixels (stars) of jasper, at T = 0.7"
    study.figure("figure-2", caption, pictures.neighbourhoods(setting.scene(), average))
    _real_scene(study, setting, (4, 5, 8), (7, 8, 9, 13), (30, 25, 50))


def urban(study: Study) -> None:
    names = ["urban"]
    if not (study.download or datasets.is_at_hand("urban")):
        names = ["urban-stand-in", *["urban-crop"] * datasets.is_at_hand("urban-crop")]
        study.notes.append(
            "urban-stand-in is simulated from Urban's reference; --download fetches the real cube."
        )
    for name in names:
        _real_scene(study, study.dataset(name), (6, 7, 9), (10, 11, 12, 14), (100, 50, 75, 100))


def ablation(study: Study) -> None:
    cases = {
        "white noise": _piecewise(study),
        "uneven noise": _piecewise(study, band_noise=1.0),
        "jasper": study.dataset("jasper"),
    }
    trials = [
        _proposed({"case": case, "variant": variant}, setting, **changes)
        for case, setting in cases.items()
        for variant, changes in ABLATIONS.items()
    ]
    summary = study.run("Ablation", trials, {"variant": PROPOSED})
    study.table("ablation", f"{PROPOSED} without each ingredient, and under two other readings", summary)
    study.headline("Ablation", summary, "variant")


def convergence(study: Study) -> None:
    trial = _proposed({"method": PROPOSED}, _piecewise(study), max_iter=2 * ITERATIONS, tol=0)
    traces = trace(study.sized(trial))
    caption = f"Convergence of {PROPOSED} at 25 dB, first repeat"
    study.table("figure-4", caption, traces)
    study.figure("figure-4", caption, charts.convergence(traces))


def mu(study: Study) -> None:
    trials = [
        _proposed({"method": PROPOSED, "mu": at}, _piecewise(study), mu=at) for at in study.values(MUS, 30)
    ]
    caption = f"{PROPOSED} at 25 dB, by mu"
    summary = study.run(caption, trials, {"mu": 30})
    study.table("figure-5", caption, summary)
    study.figure("figure-5", caption, charts.sweep(summary, "mu"))


def lambda_and_threshold(study: Study) -> None:
    points = [
        {"lambda1": weight, "threshold": threshold}
        for weight in study.values(LAMBDAS, 0.1)
        for threshold in study.values(THRESHOLDS, 0.7)
    ]
    # The paper sets mu = 20 for this sweep alone.
    trials = [_proposed(point, _piecewise(study), mu=20, **point) for point in points]
    caption = f"{PROPOSED} at 25 dB, by lambda1 and T"
    summary = study.run(caption, trials, {"lambda1": 0.1, "threshold": 0.7})
    study.table("figure-6", caption, summary)
    study.figure("figure-6", caption, charts.surface(summary, "lambda1", "threshold"))


PARTS = {
    "jasper": jasper,
    "noise": noise,
    "urban": urban,
    "ablation": ablation,
    "convergence": convergence,
    "mu": mu,
    "lambda-threshold": lambda_and_threshold,
}
