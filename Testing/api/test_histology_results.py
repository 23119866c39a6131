"""A result folder appears whole or not at all, and keeps what people added to it."""

import json
import shutil
import time

import pytest

from prosregnet import InputError, load_result, register
from prosregnet.api.points import map_points
from prosregnet.api.report import write_report
from prosregnet.findings.tables import CaseFindings
from prosregnet.histology.case.file import read_case
from prosregnet.histology.mapping import saving
from prosregnet.results.folder import checksum
from prosregnet.results.storage.migrations import FORMAT
from prosregnet.results.verdicts import Verdict, Verdicts
from support.cases import CaseCopy, error_mm, label_points_lps


@pytest.fixture
def earlier(phantom_result, tmp_path):
    return load_result(shutil.copytree(phantom_result.folder, tmp_path / "results" / "out"))


def cancer_levels(result):
    return set(label_points_lps(result.label_paths["cancer"])[:, 2])


def test_a_moved_result_still_maps_points(earlier, phantom):
    assert error_mm(earlier.sections[0], phantom.sections[0]) < 1.2


@pytest.mark.parametrize("step", ["Warping section s02", "Writing the report"])
def test_an_interrupted_run_leaves_the_earlier_result(earlier, phantom, step):
    def interrupt(fraction, message):
        if message == step:
            raise KeyboardInterrupt

    before = checksum(earlier.folder.parent)
    with pytest.raises(KeyboardInterrupt):
        register(phantom.case_path, earlier.folder, progress=interrupt)

    assert checksum(earlier.folder.parent) == before
    assert list(earlier.folder.parent.iterdir()) == [earlier.folder]


@pytest.mark.parametrize("name", ["notes.txt", "labels/mine.nii.gz"])
def test_a_result_with_a_users_file_in_it_is_not_replaced(earlier, phantom, name):
    (earlier.folder / name).write_text("mine")

    with pytest.raises(InputError, match=name):
        register(phantom.case_path, earlier.folder)
    assert (earlier.folder / name).read_text() == "mine"


def test_a_place_that_cannot_take_a_result_is_refused_before_the_case_is_read(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").touch()
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    for out, cause in {".": "the working folder", "../notes.txt/out": "not a folder that you may write in"}.items():
        with pytest.raises(InputError, match=cause):
            register("absent.json", out)


def test_a_rejected_section_leaves_the_labels_and_summary_and_can_return(earlier):
    measures = earlier.record.measures
    earlier.save_verdicts(Verdicts(sections={"s02": Verdict(verdict="rejected")}))

    assert cancer_levels(earlier) == {-6, 3}
    assert load_result(earlier.folder).record.measures != measures

    earlier.save_verdicts(Verdicts())
    assert cancer_levels(earlier) == {-6, 0, 3}
    assert load_result(earlier.folder).record.measures == measures


def test_verdicts_and_notes_survive_a_new_registration_as_out_of_date(earlier, phantom):
    earlier.save_verdicts(Verdicts(note="For Tuesday", sections={"s02": Verdict(verdict="rejected", note="Torn")}))
    result = register(phantom.case_path, earlier.folder)

    assert result.verdicts.note == "For Tuesday"
    assert result.verdicts.of("s02") == Verdict(verdict="rejected", note="Torn", out_of_date=True)
    assert cancer_levels(result) == {-6, 3}
    assert ["rejected before" in reason for reason in result.record.review] == [True]


def test_verdicts_follow_their_slides_when_default_ids_shift(earlier, phantom, tmp_path):
    judged = {"s01": Verdict(verdict="accepted", note="Apex"), "s02": Verdict(verdict="rejected", note="Torn")}
    earlier.save_verdicts(Verdicts(sections=judged))
    shorter = CaseCopy(phantom, tmp_path / "shorter")
    del shorter.entries["sections"][0]
    for section in shorter.entries["sections"]:
        section.pop("id", None)
    result = register(shorter.save(), earlier.folder)

    assert result.verdicts.sections == {"s01": Verdict(verdict="rejected", note="Torn", out_of_date=True)}
    assert cancer_levels(result) == {3}
    assert "former s01" in result.verdicts.note
    assert "Accepted. Apex" in result.verdicts.note


def test_a_report_brings_the_labels_into_line_with_verdicts_edited_by_hand(earlier):
    for verdict, levels, rejected in (("rejected", {-6, 3}, ["s02"]), ("accepted", {-6, 0, 3}, [])):
        typed = json.dumps({"sections": {"s02": {"verdict": verdict}}})
        (earlier.folder / "verdicts.json").write_text(typed, encoding="utf-8-sig")
        write_report(earlier.folder)

        assert cancer_levels(earlier) == levels
        assert load_result(earlier.folder).record.rejected == rejected


@pytest.mark.parametrize(
    ("typed", "cause"), [({"verdikt": "rejected"}, "s02: verdikt"), ({"verdict": "reject"}, "'accepted' or 'rejected'")]
)
def test_a_mistyped_verdict_is_named(earlier, typed, cause):
    (earlier.folder / "verdicts.json").write_text(json.dumps({"sections": {"s02": typed}}))

    with pytest.raises(InputError, match=cause):
        write_report(earlier.folder)


def test_mapped_points_never_replace_a_file_of_the_result(earlier, tmp_path):
    (tmp_path / "in.csv").write_text("section,x,y\ns01,100,100\n")
    before = checksum(earlier.folder)

    with pytest.raises(InputError, match="belongs to this result"):
        map_points(earlier.folder, tmp_path / "in.csv", earlier.folder / "verdicts.json", to="mri")
    assert checksum(earlier.folder) == before


def test_notes_do_not_pass_to_another_patient(earlier, phantom, tmp_path):
    earlier.save_verdicts(Verdicts(note="For Tuesday"))
    other = CaseCopy(phantom, tmp_path / "other")
    other.entries |= {"id": "other", "mri": "adc.nii.gz"}

    with pytest.raises(InputError, match="another case"):
        register(other.save(), earlier.folder)


def test_an_id_carries_notes_to_another_mri_only_with_one_of_the_same_slides(earlier, phantom, tmp_path):
    earlier.save_verdicts(Verdicts(note="For Tuesday"))
    case = CaseCopy(phantom, tmp_path / "case", slice(1))
    case.entries |= {"id": earlier.record.id, "mri": "adc.nii.gz"}
    case.sections[0]["image"] = case.put_picture("other.png", case.picture("s01.png") ^ 1)

    with pytest.raises(InputError, match="another case"):
        register(case.save(), earlier.folder)

    case.sections[0]["image"] = "s01.png"
    assert register(case.save(), earlier.folder).verdicts.note == "For Tuesday"


def test_an_output_too_fine_to_hold_is_refused(phantom, tmp_path):
    with pytest.raises(InputError, match="larger --output-pixel-um"):
        register(phantom.case_path, tmp_path / "out", output_pixel_um=1)


def test_a_result_from_a_later_release_asks_for_an_update(earlier):
    earlier.record.model_copy(update={"format": FORMAT + 1}).write(earlier.folder)

    with pytest.raises(InputError, match="later ProsRegNet"):
        load_result(earlier.folder)


def test_the_findings_are_stamped_from_whole_files_however_slow_the_disk(phantom, tmp_path, monkeypatch):
    write = saving.write_volume
    monkeypatch.setattr(saving, "write_volume", lambda *given: time.sleep(0.4) or write(*given))
    case = read_case(phantom.case_path)

    result = register(case.model_copy(update={"mri_series": {"again": case.mri}}), tmp_path / "out")

    assert CaseFindings.stored(result)
