import json
import shutil
from functools import partial

import numpy as np
import pytest

from prosregnet import export_result, run_study
from prosregnet.api.cases import confirm, new_case
from prosregnet.api.histology import register
from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.tissue.finding import find_tissue
from prosregnet.tissue.shapes import without_holes
from support.cases import CaseCopy
from support.command import run_prosregnet


@pytest.fixture(scope="module")
def patient(phantom, tmp_path_factory):
    folder = shutil.copytree(phantom.case_path.parent, tmp_path_factory.mktemp("raw") / "patient")
    for name in ("case.json", "gland.nii.gz"):
        (folder / name).unlink()
    return folder


@pytest.fixture(scope="module")
def estimated(patient):
    return register(patient, patient / "result")


def test_a_raw_folder_is_registered_and_its_estimates_stated(patient, estimated, tmp_path):
    assert estimated.record.gland_source == "found"
    assert {"side-unconfirmed", "slice-unconfirmed"} <= {reason.code for reason in estimated.record.reasons}
    case = read_case(confirm(estimated.folder, tmp_path / "case.json").path)
    assert case.gland is None
    for stated, estimate in zip(case.sections, estimated.record.sections, strict=True):
        assert (stated.mri_slice, stated.flip) == (estimate.mri_slice, estimate.flip)
        assert stated.rotation_deg == pytest.approx(estimate.rotation_deg, abs=0.1)
        assert stated.labels["cancer"].samefile(patient / f"{stated.id}-cancer.png")


def test_a_result_on_a_found_gland_is_not_verified_until_it_is_accepted(estimated, tmp_path):
    result = register(confirm(estimated.folder, tmp_path / "case.json").path, tmp_path / "out")

    assert (result.record.review, result.record.state) == ([], "not verified")
    assert "seldom notice a wrong slice" in (result.folder / "report.html").read_text(encoding="utf-8")
    assert export_result(result.folder, tmp_path / "foci.csv", format="foci").notes[-1].startswith("Not verified.")
    with pytest.raises(InputError, match="is not verified"):
        export_result(result.folder, tmp_path / "nnunet", format="nnunet")
    study = run_study(result.folder.parent, tmp_path / "study").report_path.read_text(encoding="utf-8")
    assert "1 counted although not verified" in study
    result.save_verdicts(Verdicts(sections={"s01": Verdict(verdict="rejected")}))
    assert result.record.state == "not verified"
    result.save_verdicts(Verdicts(sections={each.id: Verdict(verdict="accepted") for each in result.sections}))
    assert result.record.state == "accepted"


def test_a_section_without_a_picture_is_not_verified(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case")
    picture = case.picture(case.sections[1].pop("image"))
    case.sections[1]["mask"] = case.put_picture("mask.png", without_holes(find_tissue(picture)))

    finished = run_prosregnet("register", case.save(), "--out", tmp_path / "out")

    assert [each.state for each in load_result(tmp_path / "out").sections] == ["passed", "not verified", "passed"]
    assert finished.returncode == 0 and "Not verified. On a section without a picture" in finished.stdout


def test_verdicts_decide_what_is_stated(estimated, tmp_path):
    folder = shutil.copytree(estimated.folder, tmp_path / "result")
    Verdicts(sections={"s01": Verdict(side="wrong"), "s02": Verdict(verdict="rejected")}).write(folder)
    mirrored, rejected, _ = confirm(folder, tmp_path / "case.json").case.sections
    before, after = (Orientation(each.flip, each.rotation_deg) for each in (estimated.record.sections[0], mirrored))
    assert after.section_to_upright == pytest.approx(np.diag([-1, 1, 1]) @ before.section_to_upright, abs=0.01)
    assert (rejected.mri_slice, rejected.flip) == (None, None)


def test_a_side_that_was_marked_as_wrong_before_the_latest_registration_is_not_stated(estimated, tmp_path):
    folder = shutil.copytree(estimated.folder, tmp_path / "result")
    Verdicts(sections={"s01": Verdict(side="wrong", out_of_date=True)}).write(folder)

    written = confirm(folder, tmp_path / "case.json")

    assert written.case.sections[0].flip is None and "judge it again" in written.left[0]


def test_a_case_is_not_written_into_another_patients_folder(patient, estimated, tmp_path):
    other = shutil.copytree(patient, tmp_path / "other", ignore=shutil.ignore_patterns("result"))

    for write in (partial(confirm, estimated.folder), partial(new_case, patient)):
        with pytest.raises(InputError, match="none of this case's slides"):
            write(other / "case.json")
    assert not (other / "case.json").exists()


def test_a_case_is_written_into_a_folder_of_links_to_its_files(patient, estimated, tmp_path):
    for file in patient.glob("*.*"):
        (tmp_path / file.name).symlink_to(file)

    assert confirm(estimated.folder, tmp_path / "case.json").path.exists()


def test_only_the_registered_case_file_is_replaced(phantom_result, tmp_path):
    entries = phantom_result.record.case
    (tmp_path / "own.json").write_text(json.dumps(entries))
    assert read_case(confirm(phantom_result.folder, tmp_path / "own.json").path).sections[0].mri_slice == 5
    (tmp_path / "edited.json").write_text(json.dumps(entries | {"id": "edited since"}))
    with pytest.raises(InputError, match="your edits"):
        confirm(phantom_result.folder, tmp_path / "edited.json")


@pytest.mark.parametrize(("name", "other"), [("s01.png", "s02.png"), ("t2.nii.gz", "adc.nii.gz")])
def test_a_slide_or_mri_that_changed_since_is_not_confirmed(name, other, patient, estimated, tmp_path):
    original = (slide := patient / name).read_bytes()
    slide.write_bytes((patient / other).read_bytes())
    try:
        with pytest.raises(InputError, match="changed since"):
            confirm(estimated.folder, tmp_path / "case.json")
    finally:
        slide.write_bytes(original)
