"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from spectral.io import envi

import hyperunmix as hu
from hyperunmix.cli import app, execute
from hyperunmix.evaluation.simulate import demo_scene
from hyperunmix.methods import METHODS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    scene = demo_scene()
    centres, spectra = scene["wavelength"].values, scene["endmembers"]
    for shift, name in enumerate(["scene", "may", "june", "july"]):
        cube = scene["cube"].values[shift % 2 :: 2, shift // 2 :: 2]
        envi.save_image(f"{name}.hdr", cube, metadata={"wavelength": centres.tolist()})
    for name, chosen in (("library", spectra), ("water", spectra.sel(endmember=["water"]))):
        header = ",".join(["wavelength", *chosen["endmember"].values])
        np.savetxt(f"{name}.csv", np.c_[centres, chosen.T], delimiter=",", header=header, comments="")
    envi.SpectralLibrary(spectra.values, {"wavelength": centres.tolist()}).save("minerals")
    hu.save(hu.unmix("scene.hdr", 4, "vca"), "out")
    return tmp_path


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples(page, workplace, request):
    names = {"__name__": __name__, "hu": hu}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        for folder in set(re.findall(r"\b(cuprite|usgs|dlr_hysu|jasper)/", text)) - {
            path.name for path in workplace.iterdir()
        }:
            (workplace / folder).symlink_to(request.getfixturevalue("data") / folder)
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
        for line in text.splitlines() if language == "sh" else ():
            if line.startswith("hyperunmix "):
                assert execute(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_manual_names_every_command_and_method():
    reference, methods = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("reference.md", "methods.md")
    )
    assert all(f"`{command.callback.__name__}" in reference for command in app.registered_commands)
    assert all(f"`{name}`" in methods for name in METHODS)
