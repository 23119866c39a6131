"""The example in each public function's docstring runs, in a folder of phantoms."""

import doctest
import json
import shutil
from pathlib import Path

import pytest

import prosregnet
from prosregnet.phantoms.slide_pair import write_slide_pair
from support.cohorts import add_case
from support.fusion import fusion_phantom

FUNCTIONS = [name for name in prosregnet.__all__ if name not in ("InputError", "__version__")]


@pytest.fixture(scope="module")
def folder(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(phantom.case_path.parent, folder / "patient")
    shutil.copytree(fusion_phantom().mr.parent, folder / "fusion")
    write_slide_pair(folder / "slides", size=(1000, 750))
    add_case(phantom, folder / "cases" / "one")
    for name in ("one", "two"):
        add_case(phantom, folder / "patients" / name)
    prosregnet.register(folder / "patient" / "case.json", folder / "result")
    prosregnet.register_cohort(folder / "cases", folder / "cohort")
    study = {"fixed": "patient/t2.nii.gz", "fixed-segmentation": "patient/gland.nii.gz", "moving": "stack.json"}
    (folder / "study.json").write_text(json.dumps(study))
    (folder / "stack.json").write_text(json.dumps({"slice1": {"filename": "patient/s01.png"}}))
    return folder


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {"prosregnet": prosregnet, "Path": Path}
    example = doctest.DocTestParser().get_doctest(getattr(prosregnet, name).__doc__ or "", names, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried
    assert not failed


def test_the_reference_page_lists_every_function():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in FUNCTIONS if f"`{name}(" not in page] == []
