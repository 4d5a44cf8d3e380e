"""The experiments of Wang, Qian and Tang (2016). Figures carry the paper's numbers."""

from typing import Any

import pandas as pd

from hyperunmix.experiments import charts, pictures
from hyperunmix.experiments.convergence import trace
from hyperunmix.experiments.study import Study
from hyperunmix.experiments.trials import Setting, Trial

PROPOSED = {"method": "hg-nmf"}
ON_SYNTHETIC = ("hg-nmf", "l12-nmf", "glnmf", "vca")
ON_REAL = ("hg-nmf", "assnmf", "l12-nmf", "glnmf", "dgnmf", "mvc-nmf", "vca")
# The paper starts synthetic scenes at random and real ones from VCA. Its stopping rule is not known, so
# every method on the engine gets the same number of iterations.
STARTS: dict[str, dict[str, Any]] = {
    "random": {"init": "random", "max_iter": 3000, "tol": 0},
    "vca": {"init": "vca", "max_iter": 1000, "tol": 0},
}
OFF_THE_ENGINE = ("vca", "mvc-nmf")
ABLATIONS: dict[str, dict[str, Any]] = {
    "hg-nmf": {},
    "no hypergraph": {"beta": 0},
    "no sparsity": {"alpha": 0},
    "neither": {"alpha": 0, "beta": 0},
}


def _blocks(study: Study, **options: Any) -> Setting:
    return study.synthetic("blocks", **{"n_endmembers": 6, "snr": 30, "purity": 0.8} | options)


def _entrant(labels: dict[str, Any], setting: Setting, method: str, start: str = "random") -> Trial:
    options = {} if method in OFF_THE_ENGINE else STARTS[start]
    return Trial(labels | {"method": method}, setting, method, options)


def _rivals_over(
    study: Study, name: str, caption: str, x: str, settings: dict[Any, Setting], *more: str
) -> None:
    trials = [
        _entrant({x: at}, setting, method) for at, setting in settings.items() for method in ON_SYNTHETIC
    ]
    summary = study.run(caption, trials, PROPOSED)
    study.table(name, caption, summary)
    study.figure(name, caption, charts.sweep(summary, x, metrics=("sad", "rmse", *more)))


def noise(study: Study) -> None:
    study.figure("figure-3", "The first repeat's endmembers", pictures.spectra(_blocks(study).scene()))
    settings = {snr: _blocks(study, snr=snr) for snr in study.values([15, 20, 25, 30, 40])}
    _rivals_over(study, "figure-5", "Blocks, by SNR", "snr", settings)


def mixing(study: Study) -> None:
    settings = {purity: _blocks(study, purity=purity) for purity in study.values([0.6, 0.7, 0.8, 0.9, 1.0])}
    _rivals_over(study, "figure-6", "Blocks, by degree of mixing", "purity", settings)


def size(study: Study) -> None:
    settings = {side**2: _blocks(study, shape=(side, side)) for side in study.values([32, 48, 64, 80, 96])}
    _rivals_over(study, "figure-7", "Blocks, by pixel count", "pixels", settings, "cpu_seconds")


def parameters(study: Study) -> None:
    sweeps: dict[str, tuple[str, list[float]]] = {
        "figure-4a": ("beta", [0, 0.01, 0.1, 0.3, 1, 10]),
        "figure-4b": ("n_neighbours", [2, 3, 5, 8, 12]),
    }
    for name, (parameter, values) in sweeps.items():
        trials = [
            Trial(
                {"start": f"{init} start", parameter: value},
                _blocks(study),
                "hg-nmf",
                STARTS[init] | {parameter: value},
            )
            for init in STARTS
            for value in study.values(values)
        ]
        caption = f"hg-nmf on blocks, by {charts.AXIS_LABELS.get(parameter, parameter)}"
        summary = study.run(caption, trials, {parameter: values[0]})
        study.table(name, caption, summary)
        study.figure(name, caption, charts.sweep(summary, parameter, "start"))


def convergence(study: Study) -> None:
    trials = [_entrant({}, _blocks(study), method) for method in ON_SYNTHETIC if method != "vca"]
    traces = pd.concat([trace(study.sized(trial)) for trial in trials])
    caption = "Convergence on blocks, first repeat; each method has its own objective"
    study.table("figure-8", caption, traces)
    study.figure("figure-8", caption, charts.convergence(traces))


def ablation(study: Study) -> None:
    cases = {
        "blocks, random start": (_blocks(study), "random"),
        "blocks": (_blocks(study), "vca"),
        "blocks at 20 dB": (_blocks(study, snr=20), "vca"),
        "jasper": (study.dataset("jasper"), "vca"),
    }
    trials = [
        Trial({"case": case, "variant": variant}, setting, "hg-nmf", STARTS[init] | changes)
        for case, (setting, init) in cases.items()
        for variant, changes in ABLATIONS.items()
    ]
    summary = study.run("Ablation", trials, {"variant": "hg-nmf"})
    study.table("ablation", "hg-nmf without each of its terms", summary)
    study.headline("Ablation", summary, "variant")


def _on_scene(study: Study, setting: Setting) -> None:
    name = setting.name
    trials = [_entrant({}, setting, method, "vca") for method in ON_REAL]
    summary = study.run(name, trials, PROPOSED)
    study.table(f"scene-{name}", f"Seven methods on {name}", summary)
    study.headline(name, summary, "method")
    result, scene = study.sized(trials[0]).unmix()[0], setting.scene()
    study.figure(
        f"scene-{name}-endmembers", f"hg-nmf on {name}, first repeat", pictures.endmembers(result, scene)
    )
    study.figure(
        f"scene-{name}-abundances", f"hg-nmf on {name}, first repeat", pictures.abundances(result, scene)
    )


def dc_mall(study: Study) -> None:
    if study.dc_mall is None:
        study.notes.append(
            "dc-mall-stand-in is simulated from DC Mall's reference; --dc-mall takes the real cube."
        )
        setting = study.dataset("dc-mall-stand-in")
    else:
        setting = study.dataset("dc-mall", path=str(study.dc_mall))
    study.figure("figure-9", f"{setting.name} and its reference spectra", pictures.overview(setting.scene()))
    _on_scene(study, setting)


def other_scenes(study: Study) -> None:
    study.notes.append(
        "Jasper and Samson are not in the paper. They test its real-scene claim on real cubes."
    )
    for name in ("jasper", "samson"):
        _on_scene(study, study.dataset(name))


PARTS = {
    "noise": noise,
    "other-scenes": other_scenes,
    "ablation": ablation,
    "mixing": mixing,
    "size": size,
    "parameters": parameters,
    "convergence": convergence,
    "dc-mall": dc_mall,
}
