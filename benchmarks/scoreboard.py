"""Accuracy of every method on every scene, and the checks of `auto` that docs/auto.md quotes.

    HYPERUNMIX_DATA=FOLDER python -m benchmarks.scoreboard [PART...]

Each part prints Markdown. Angles are means over the materials, in radians.
"""

import itertools
import os
import sys
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.io import loadmat
from scipy.stats import spearmanr

import hyperunmix as hu
from hyperunmix.evaluation import datasets
from hyperunmix.evaluation.mixing import Faults, add_noise, mix
from hyperunmix.evaluation.references import open_reference
from hyperunmix.evaluation.simulate import simulate
from hyperunmix.methods import METHODS
from hyperunmix.methods.auto import linear, method, pure_means, selection, survey, varying


def published(maps_file, variable, spectra_file=None, seed=0):
    """Published abundance maps at 30 dB, with their own spectra or with some of the pruned USGS library."""
    folder, rng = Path(os.environ["HYPERUNMIX_DATA"]) / "synthetic", np.random.default_rng(seed)
    maps = loadmat(folder / maps_file)[variable]
    if spectra_file is None:
        library = datasets.load("usgs-pruned")["endmembers"]
        spectra = library[rng.choice(len(library), maps.shape[-1], replace=False)]
    else:
        spectra = open_reference(loadmat(folder / spectra_file)["E"].T)["endmembers"]
    return mix(maps, spectra, Faults(), rng)


SCENES = {
    "Jasper": partial(datasets.load, "jasper"),
    "Samson": partial(datasets.load, "samson"),
    "MUUFL": partial(datasets.load, "muufl"),
    "Urban crop": partial(datasets.load, "urban-crop", 4),
    "Urban stand-in": partial(datasets.load, "urban-stand-in"),
    "Blocks": partial(simulate, "blocks"),
    "MiSiCNet 1": partial(published, "misicnet_sim1/A_true.mat", "A_true", "misicnet_sim1/E.mat"),
    "Shaded fields": partial(simulate, "fields", shading=0.25),
}
MORE_SCENES = {
    "DC Mall stand-in": partial(datasets.load, "dc-mall-stand-in"),
    "DC2": partial(published, "spatial2.mat", "Xim"),
    "Matérn fields": partial(published, "AbundancesMatternGaussian.mat", "A"),
    "Fields, 3 % variability": partial(simulate, "fields", variability=0.03),
}


def print_row(*cells):
    print("| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")
    sys.stdout.flush()


def print_header(*names):
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def scored(scene, name="auto", seed=0, as_table=False, clean=True):
    """The result, and its mean SAD, RMSE and `rmse_peak`."""
    if as_table:
        scene = scene.stack(pixel=("y", "x"), create_index=False).transpose("pixel", ...)
    result = hu.unmix(scene["cube"], scene.sizes["endmember"], method=name, seed=seed, clean=clean)
    means = hu.score(result, scene).attrs
    return result, np.array([means["mean_sad"], means["mean_rmse"], means["mean_rmse_peak"]])


def sad_and_rmse(scene, name):
    return "{:.3f} / {:.3f}".format(*scored(scene, name)[1])


def methods():
    scenes = [make() for make in SCENES.values()]
    print_header("Method", *SCENES)
    for name in METHODS:
        print_row(f"`{name}`", *(sad_and_rmse(scene, name) for scene in scenes))


def targets():
    print_header("Scene", "SAD", "Worst SAD", "RMSE", "`rmse_peak`", "Materials", "Estimated")
    for name, make in (SCENES | MORE_SCENES).items():
        errors = np.array([scored(make(seed=seed), seed=seed)[1] for seed in range(10)])
        (sad, rmse, peak), scene = np.median(errors, axis=0), make()
        counts = scene.sizes["endmember"], hu.count_endmembers(scene["cube"])
        print_row(name, sad, errors[:, 0].max(), rmse, peak, *counts)


def variants():
    print_header("Scene", "Top", "Bottom", "Left", "Right", "Every 5th band", "20 dB added", "No grid")
    for name in ("Jasper", "Samson", "MUUFL", "Urban stand-in"):
        scene = SCENES[name]()
        parts = [
            scene.isel({axis: part})
            for axis in "yx"
            for part in (slice(scene.sizes[axis] * 6 // 10), slice(scene.sizes[axis] * 4 // 10, None))
        ]
        noisy = scene.copy(deep=True)
        add_noise(noisy["cube"].values, 20, np.random.default_rng(0))
        changed = [*parts, scene.isel(band=slice(None, None, 5)), noisy]
        print_row(name, *(scored(one)[1][0] for one in changed), scored(scene, as_table=True)[1][0])


def linear_scenes():
    """Against the named methods that do best on linear scenes. Also checks the count and the stability."""
    rivals = ("vca", "nfindr", "sisal", "mvc-nmf", "hg-nmf")
    recipes, counts = ("blocks", "fields"), (2, 3, 5, 8, 12)
    print_header("Scene", *(f"{count} materials" for count in counts))
    for recipe, snr in itertools.product(recipes, (20, 30, 50)):
        cells = []
        for count in counts:
            scene = simulate(recipe, shape=(64, 64), n_endmembers=count, snr=snr, seed=snr + count)
            best = np.min([scored(scene, name)[1] for name in rivals], axis=0)
            cells.append("{:.2f} / {:.2f}".format(*scored(scene)[1] / best))
        print_row(f"{recipe}, {snr} dB", *cells)

    exact, stabilities, errors = [], [], []
    for seed, (recipe, count, snr) in enumerate(itertools.product(recipes, range(3, 13), (20, 30, 30, 40))):
        scene = simulate(recipe, n_endmembers=count, snr=snr, seed=seed)
        result = hu.unmix(scene["cube"], count)
        score = hu.score(result, scene)
        stabilities.extend(result["stability"].values[score["matched_index"].values])
        errors.extend(score["sad"].values)
        if snr == 30:
            exact.append(hu.count_endmembers(scene["cube"]) == count)
    print(f"\nThe count is exact on {sum(exact)} of {len(exact)} scenes at 30 dB.")
    correlation, ratio = spearmanr(stabilities, errors)[0], np.median(np.divide(errors, stabilities))
    print(f"Over {len(errors)} endmembers, stability and error have rank correlation {correlation:.2f};")
    print(f"the median error is {ratio:.1f} times the stability.")


def ablation():
    noise = survey.Survey.noise.func
    even_noise = property(lambda self: np.full(len(self.mean), np.sqrt(np.mean(noise(self) ** 2))))
    removals = {
        "Nothing": nullcontext(),
        "Outlier screening": patch.object(survey, "_SCREENING_ROUNDS", 0),
        "Noise by band": patch.object(survey.Survey, "noise", even_noise),
        "Neighbours": None,
        "The simplex": patch.object(method, "linear_corners", lambda *_: None),
        "Fitting facets to crowds": patch.object(linear, "settle_on_crowds", lambda _, facets: (facets, 0)),
        "Sparse fits": patch.multiple(pure_means, _LEAST_SHARE=0.0, _LEAST_GAIN=0.0),
        "Distinctness": patch.object(selection.Search, "_objective", selection.Search._cost),
        "Swaps": patch.object(selection, "_MOST_SWAPS", 0),
        "Discounting noisy bands": patch.object(varying, "band_spreads", lambda one: np.ones(len(one.mean))),
    }
    faulty = partial(simulate, "fields", band_noise=1.5, outliers=0.01)
    scenes = {name: make() for name, make in (SCENES | {"Faulty fields": faulty}).items()}
    print_header("Without", *scenes)
    for name, removal in removals.items():
        with removal or nullcontext():
            # The faults are left in, so that the cube's cleaning does not do the method's work.
            run = partial(scored, as_table=removal is None)
            print_row(name, *(run(one, clean="outlier" not in one)[1][0] for one in scenes.values()))


def held_out():
    """Choose the varying scenes' four constants on all such scenes but one, and score that one."""
    names = ("Jasper", "Samson", "MUUFL", "Urban crop", "Urban stand-in")
    scenes = [SCENES[name]() for name in names]
    constants = [(pure_means, name) for name in ("_LEAST_SHARE", "_LEAST_GAIN", "_MIXED_WEIGHT")]
    constants.append((selection, "_PRICE"))
    errors = []
    for factors in itertools.product((1, 2 / 3, 3 / 2), repeat=len(constants)):
        with ExitStack() as stack:
            for (module, name), factor in zip(constants, factors, strict=True):
                stack.enter_context(patch.object(module, name, factor * getattr(module, name)))
            errors.append([scored(scene)[1][0] for scene in scenes])
    errors = np.array(errors)
    chosen = [np.log(np.delete(errors, scene, axis=1)).sum(axis=1).argmin() for scene in range(len(names))]
    print_header("Constants", *names)
    print_row("The defaults", *errors[0])
    print_row("Chosen on the other four", *errors[chosen, np.arange(len(names))])
    print_row("Median of the 81 settings", *np.median(errors, axis=0))
    print_row("Worst of them", *errors.max(axis=0))


PARTS = {
    "methods": methods,
    "targets": targets,
    "variants": variants,
    "linear": linear_scenes,
    "ablation": ablation,
    "held-out": held_out,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part {', '.join(unknown)}; the parts are {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}\n")
        PARTS[part]()
