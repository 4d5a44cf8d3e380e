"""Rerun a paper's experiments into a folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from hyperunmix.errors import UnmixError, unknown_name
from hyperunmix.evaluation import datasets
from hyperunmix.experiments import assc_wrnmf_paper, hg_nmf_paper
from hyperunmix.experiments.study import Study
from hyperunmix.experiments.trials import Journal

PAPERS = {"hg-nmf": hg_nmf_paper.PARTS, "assc-wrnmf": assc_wrnmf_paper.PARTS}
JOURNAL, CONTENTS = "runs.jsonl", "contents.txt"
REPEATS, QUICK_REPEATS = 10, 2


def reproduce(
    paper: str,
    folder: str | os.PathLike,
    *,
    repeats: int | None = None,
    quick: bool = False,
    only: Sequence[str] = (),
    download: bool = False,
    dc_mall: str | os.PathLike | None = None,
) -> Study:
    """Write the paper's tables (CSV) and figures (PNG). Runs that the folder already holds are not repeated.

    `quick` uses small scenes, short runs and coarse sweeps: it shows the outputs, not the findings. `only`
    names parts of `PAPERS[paper]`. `download` fetches the whole Urban cube, and `dc_mall` is your DC Mall
    cube; without them, labelled stand-ins are used.
    """
    if paper not in PAPERS:
        raise unknown_name("paper", paper, PAPERS)
    parts = PAPERS[paper]
    for name in only:
        if name not in parts:
            raise unknown_name("part", name, parts)
    if repeats is None:
        repeats = QUICK_REPEATS if quick else REPEATS
    if repeats < 1:
        raise UnmixError(f"repeats is {repeats}; give 1 or more")
    own_cube = None if dc_mall is None else Path(dc_mall).expanduser().resolve()
    if own_cube is not None:
        datasets.load("dc-mall", path=own_cube)  # refused now, if at all, not after the other parts

    folder = Path(folder).expanduser()
    try:
        study = Study(folder, _open_journal(folder), repeats, quick, download, own_cube)
        if quick:
            study.notes.append("This is the quick form, which is too small to judge the paper by.")
        for name in only or parts:
            parts[name](study)
        _write_contents(study, paper)
    except OSError as error:
        raise UnmixError(
            f"cannot write to {folder}: {error.strerror}; make room or choose another"
        ) from error
    return study


def _open_journal(folder: Path) -> Journal:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / JOURNAL).is_file():
        raise UnmixError(f"{folder} holds files that are not a reproduction's; choose a new or empty folder")
    try:
        return Journal(folder / JOURNAL)
    except (ValueError, KeyError, TypeError) as error:
        raise UnmixError(f"{folder / JOURNAL} is damaged; choose a new folder to start again") from error


def _write_contents(study: Study, paper: str) -> None:
    lines = [f"Reproduction of {paper}. Repeats: {study.repeats}.", *study.notes, ""]
    lines += [f"{name}: {caption}" for name, caption in study.captions.items()]
    (study.folder / CONTENTS).write_text("\n".join(lines) + "\n", encoding="utf-8")
