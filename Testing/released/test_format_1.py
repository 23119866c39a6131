import json
import shutil

import numpy as np
import pytest

import prosregnet
from prosregnet.api.cohort.running import register_cohort
from prosregnet.api.exports.exporting import export_result
from prosregnet.io.volumes.volume import read_volume
from prosregnet.results.reasons import SIDE_UNCONFIRMED, State
from support.command import run_prosregnet
from support.released import unpack_released


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack_released(tmp_path_factory.mktemp("released"))


@pytest.fixture
def histology(released, tmp_path):
    return shutil.copytree(released / "histology", tmp_path / "histology")


def test_each_kind_maps_points_as_it_did(released):
    expected = json.loads((released / "expected.json").read_text())
    histology, trus, restain = (prosregnet.load_result(released / kind) for kind in ("histology", "trus", "restain"))

    for name, lps in expected["histology"].items():
        mapped = histology.section(name).transform.section_to_mri([[88, 92], [100, 113]])
        np.testing.assert_allclose(mapped, lps, atol=1e-5)
    np.testing.assert_allclose(trus.map_points([[1, 2, 3]], to="trus"), expected["trus"], atol=1e-5)
    np.testing.assert_allclose(restain.map_points([[200, 150]], to="moving"), expected["restain"], atol=1e-5)
    assert histology.record.review == expected["review"]


def test_a_histology_result_opens_whole(histology):
    result = prosregnet.load_result(histology)
    first, _, last = result.sections

    assert [each.state for each in result.sections] == [State.ACCEPTED, State.REJECTED, State.NEEDS_REVIEW]
    assert [each.record.assessed for each in result.sections] == [True, True, False]
    assert (result.verdicts.note, first.verdict.note, first.level.thickness_mm) == ("Seen at the board", "Good fit", 3)
    assert [(each.code, each.section) for each in last.reasons] == [(SIDE_UNCONFIRMED, "s03")]
    automatic, corrected = (each.section_to_mri([88, 92]) for each in (first.automatic_transform, first.transform))
    assert np.linalg.norm(automatic - corrected) > 0.5


def test_each_kind_is_reported_again_and_keeps_its_cancer(released, histology, tmp_path):
    others = [shutil.copytree(released / kind, tmp_path / kind) for kind in ("trus", "restain")]
    for folder in (histology, *others):
        (folder / "report.html").unlink()

    run = run_prosregnet("report", histology, *others)

    assert run.returncode == 3, run.stderr
    assert all((folder / "report.html").exists() for folder in (histology, *others))
    before, after = (
        read_volume(each / "labels" / "cancer.nii.gz").array for each in (released / "histology", histology)
    )
    assert before.any() and np.array_equal(before, after)
    assert np.flatnonzero(read_volume(histology / "labels" / "sampled.nii.gz").array.any(axis=(1, 2))).tolist() == [5]


@pytest.mark.parametrize(("format", "name"), [("foci", "foci.csv"), ("geojson", "outlines"), ("ome-tiff", "slides")])
def test_a_histology_result_exports(histology, tmp_path, format, name):
    files = export_result(histology, tmp_path / name, format=format).files

    assert files and all(file.stat().st_size for file in files)


def test_the_case_file_registers_over_its_result_and_keeps_the_verdicts(released, histology):
    result = prosregnet.register(released / "inputs" / "patient" / "case.json", histology)

    assert (result.verdicts.note, result.record.rejected) == ("Seen at the board", ["s02"])
    assert result.section("s01").verdict.out_of_date and result.section("s01").record.corrections == 1


def test_what_was_said_of_a_section_that_had_left_the_case_stays_in_the_note(histology):
    verdicts = json.loads((histology / "verdicts.json").read_text())
    verdicts["sections"]["s04"] = {"verdict": "rejected", "note": "Folded", "out_of_date": True}
    (histology / "verdicts.json").write_text(json.dumps(verdicts))

    assert "s04, whose picture has left the case: Rejected. Folded" in prosregnet.load_result(histology).verdicts.note


def test_a_cohort_resumes(released):
    (outcome,) = register_cohort(released / "inputs" / "single", released / "cohort")

    assert outcome.status in ("ok", "review")
    assert "single" in (released / "cohort" / "index.html").read_text()
