from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hyperunmix as hu
from hyperunmix.evaluation import datasets
from hyperunmix.experiments import assc_wrnmf_paper
from hyperunmix.experiments.edges import choose_regions
from hyperunmix.experiments.reproduce import reproduce
from hyperunmix.experiments.study import Study
from hyperunmix.experiments.trials import Journal, Setting, Trial
from hyperunmix.neighbours.averages import adaptive_average, inverse_distance_average
from hyperunmix.scene import Scene

SMALL = Setting.of("blocks", shape=(16, 24), n_endmembers=3, n_bands=30)


@pytest.fixture
def measured(monkeypatch):
    """The runs that were really made."""
    calls, measure = [], Trial.measure
    monkeypatch.setattr(Trial, "measure", lambda *run: calls.append(run) or measure(*run))
    return calls


@pytest.mark.parametrize(
    ("paper", "tables", "figures"),
    [("hg-nmf", [], [3, "4a", "4b", *range(5, 10)]), ("assc-wrnmf", range(2, 10), range(2, 15))],
)
def test_the_quick_form_writes_every_table_and_figure(
    real_data, tmp_path, monkeypatch, paper, tables, figures
):
    monkeypatch.setattr("hyperunmix.experiments.study.QUICK_ITERATIONS", 5)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
    out = tmp_path / "out"
    reproduce(paper, out, quick=True, repeats=1)
    numbers = {(*path.stem.split("-")[:2], path.suffix) for path in out.iterdir()}
    assert {("table", str(number), ".csv") for number in tables} <= numbers
    assert {("figure", str(number), ".png") for number in figures} <= numbers
    contents = (out / "contents.txt").read_text()
    assert "stand-in is simulated" in contents and "quick form" in contents
    assert all(path.name in contents for path in out.glob("*.png"))
    for path in out.glob("table-*.csv"):
        table = pd.read_csv(path)
        comparable = table[(table["method"] != "vca") & table["metric"].isin(["sad", "rmse", "seconds"])]
        assert len(comparable) >= 7 and comparable[["mean", "printed"]].notna().all().all(), path.name


def test_a_table_holds_our_own_runs_beside_the_printed_value(real_data, tmp_path):
    reproduce("assc-wrnmf", tmp_path / "out", quick=True, repeats=1, only=["jasper"])
    table = pd.read_csv(tmp_path / "out/table-4-jasper.csv").set_index(["method", "material"])
    scene = datasets.load("jasper")
    result = hu.unmix(
        scene["cube"], 4, "assc-wrnmf", max_iter=100, scale=1, clean=False, size_normalised=False
    )
    row = table.loc["assc-wrnmf", "water"]
    assert row["mean"] == pytest.approx(
        hu.score(result, scene)["sad"].sel(endmember="water").item(), rel=1e-4
    )
    assert row["printed"] == 0.2446
    assert (tmp_path / "out/figure-9-jasper.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_journal_resumes_where_it_stopped(real_data, tmp_path, measured):
    path, trial = tmp_path / "runs.jsonl", Trial({}, SMALL, "nmf", {"max_iter": 5})
    first = [Journal(path).rows(trial, seed) for seed in range(3)]
    path.write_bytes(path.read_bytes()[:-40])
    measured.clear()
    for _ in range(2):
        again = [Journal(path).rows(trial, seed) for seed in range(3)]
    assert [seed for _, seed in measured] == [2]
    assert again[:2] == first[:2] and again[2][0] == first[2][0] != first[1][0]

    Journal(path).rows(replace(trial, options={"max_iter": 6}), 0)
    assert len(measured) == 2


def test_differences_are_paired_by_seed(real_data, tmp_path):
    trials = [Trial({"method": method}, SMALL, method) for method in ("vca", "sisal")]
    study = Study(tmp_path, Journal(tmp_path / "runs.jsonl"), repeats=3, quick=False)
    summary = study.run("", trials, {"method": "vca"}).set_index(["method", "material", "metric"])
    vca, sisal = np.array(
        [
            [hu.score(trial.unmix(seed)[0], SMALL.scene(seed)).attrs["mean_sad"] for seed in range(3)]
            for trial in trials
        ]
    )
    row = summary.loc["sisal", "mean", "sad"]
    assert row["difference"] == pytest.approx((sisal - vca).mean())
    assert row["difference_se"] == pytest.approx((sisal - vca).std(ddof=1) / np.sqrt(3))


def test_the_fixed_neighbourhood_ablation_is_the_eight_neighbours():
    scene = Scene.from_array(np.random.default_rng(0).random((6, 9, 200)))
    fixed = adaptive_average(scene, **assc_wrnmf_paper.ABLATIONS["fixed 8 neighbours"])
    np.testing.assert_allclose(fixed.toarray(), inverse_distance_average(scene).toarray())


def test_regions_go_to_the_flat_part_and_to_the_edges():
    maps = np.random.default_rng(0).normal(0, 0.01, (30, 40, 2))
    maps[2:10, 3:11] = 0
    maps[20:, 30:] *= 100
    assert choose_regions(maps, [10, 6]) == {"region 1": (20, 30, 30, 40), "region 2": (3, 9, 4, 10)}


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "table-2.csv").write_text("mine")
    with pytest.raises(hu.UnmixError, match="not this reproduction's"):
        reproduce("assc-wrnmf", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["table-2.csv"]


def test_another_papers_folder_is_left_alone(tmp_path):
    with pytest.raises(hu.UnmixError, match="not on this machine"):
        reproduce("hg-nmf", tmp_path, only=["other-scenes"])
    for paper, quick in [("assc-wrnmf", False), ("hg-nmf", True)]:
        with pytest.raises(hu.UnmixError, match="not this reproduction's"):
            reproduce(paper, tmp_path, quick=quick)


@pytest.mark.parametrize(
    "request_", [{"paper": "hg"}, {"only": ["nois"]}, {"repeats": 0}, {"dc_mall": "absent.tif"}]
)
def test_bad_requests_write_nothing(tmp_path, request_):
    with pytest.raises(hu.UnmixError):
        reproduce(**{"paper": "hg-nmf", "folder": tmp_path / "out"} | request_)
    assert not (tmp_path / "out").exists()
