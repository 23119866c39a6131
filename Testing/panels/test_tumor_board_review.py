"""The TumorBoardReview module, through its real form, scene and worker."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from prosregnet import load_result, register
from prosregnet.io.palette import ORANGE, SKY_BLUE, YELLOW
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.planted import Ball, slanted_levels, write_planted
from prosregnet.phantoms.restaining import placement, rescanned, restained
from prosregnet.results.reasons import SIDE_UNCONFIRMED, coded
from prosregnet.results.rule import OverlapRule
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.frames import lps_from_ras
from prosregnet.scene.review import panes
from support.board_case import MISSED_LP, UNSAMPLED_SLICE, board_case, copy_of, pixels_of
from support.cases import CaseCopy
from support.pythonqt import unwrap
from support.rig import Rig, aim_of, column, layers_of, wait_until, words_in, zoom_by_hand


@pytest.fixture
def result(board_result, tmp_path):
    return copy_of(board_result, tmp_path / "board" / "a")


@pytest.fixture
def rig(result):
    with Rig("TumorBoardReview") as opened:
        opened.click(opened.ui.addButton, result.folder)
        yield opened


def press(rig, key):
    window = unwrap(rig.widget.parent)
    window.activateWindow()
    wait_until(window.isActiveWindow, 10)
    QTest.keyClick(window.focusWidget() or window, key)
    wait_until(lambda: True)


def click_row(table, row):
    real = unwrap(table)
    QTest.mouseClick(real.viewport(), Qt.LeftButton, pos=real.visualItemRect(real.item(row, 1)).center())
    wait_until(lambda: True)


def show_section(rig, section_id):
    for _ in range(4):
        rig.click(rig.ui.previousSliceButton)
    while section_id not in rig.ui.sliceLabel.text:
        rig.click(rig.ui.nextSliceButton)


def shown_pixel_mm(pane):
    return layers_of(pane)[0].GetSpacing()[0]


def pixels_under(section, margin):
    """Rows and columns of the histology view, inside a margin, and the section's own pixels there."""
    aim = aim_of(panes.HISTOLOGY)
    width, height = aim.size_px
    rows, columns = np.mgrid[
        int(margin * height) : int((1 - margin) * height) : 3, int(margin * width) : int((1 - margin) * width) : 3
    ].reshape(2, -1)
    screen = np.column_stack([columns, height - 1 - rows, 0 * rows, 1 + 0 * rows])
    ras = screen @ slicer.util.arrayFromVTKMatrix(aim.node.GetXYToRAS())[:3].T
    return rows, columns, *np.rint(section.transform.mri_to_section(lps_from_ras(ras))).astype(int).T


def assert_tumour_is_on_the_patients_left(rig):
    show_section(rig, "s01")
    for pane in panes.SLICES:
        outline = pixels_of(YELLOW, rig.view_picture(pane), tolerance=12)
        assert len(outline) > 50 and outline[:, 0].min() > 0.5 and outline[:, 1].mean() > 0.5
        assert words_in(pane)[:2] == ["R", "L"]
    x, y = outline.mean(axis=0)
    red, green, blue = (picture := rig.view_picture(panes.HISTOLOGY))[
        int(y * len(picture)) + 8, int(x * picture.shape[1]) + 8
    ]
    assert green < min(red, blue) and red < 190  # The tumour's purple, not the gland's pink.
    assert lps_from_ras(rig.panel.state.node("foci3d").GetPolyData().GetCenter())[0] > 0


def test_the_views_show_the_tumour_on_the_patients_left(rig):
    assert column(rig.ui.lesionTable, 2) == [
        "Detected",
        "Missed",
        "Cancer confirmed",
        "MRI false positive",
        "Not sampled",
    ]
    assert_tumour_is_on_the_patients_left(rig)


def test_an_oblique_left_handed_mri_looks_the_same(phantom, tmp_path):
    case = board_case(phantom, tmp_path)
    tilt = sitk.Euler3DTransform((0, 0, 0), 0.3, 0.1, 0.05)
    for source in (case.mri, case.gland, *case.mri_labels.values(), *case.mri_series.values()):
        image = sitk.TransformGeometry(sitk.DICOMOrient(sitk.ReadImage(source.path), "RPS"), tilt)
        sitk.WriteImage(image, tmp_path / f"tilted-{source.path.name}")
    tilted = case.model_dump_json()
    for folder in (phantom.case_path.parent, tmp_path):
        for name in ("t2", "gland", "lesions", "urethra", "adc"):
            tilted = tilted.replace(f"{folder}/{name}.nii.gz", f"{tmp_path}/tilted-{name}.nii.gz")
    result = register(case.model_validate_json(tilted), tmp_path / "result")
    assert np.linalg.det(result.t2.grid.direction) < 0

    with Rig("TumorBoardReview") as rig:
        rig.click(rig.ui.addButton, result.folder)

        assert column(rig.ui.lesionTable, 1) == ["Left post.", "Right ant.", "Left post.", "Right post.", "Left ant."]
        assert_tumour_is_on_the_patients_left(rig)


def test_a_view_that_is_turned_off_the_level_draws_no_outline_on_other_tissue(rig):
    show_section(rig, "s01")
    node = aim_of(panes.OVERVIEW).node

    def outlined():
        rig.wait()
        return [len(pixels_of(YELLOW, rig.view_picture(pane), tolerance=12)) > 0 for pane in (panes.T2, panes.OVERVIEW)]

    node.SetOrientationToCoronal()
    assert outlined() == [True, False]
    node.SetOrientationToAxial()
    assert outlined() == [True, True]


def test_views_that_another_module_has_moved_are_back_on_the_level_on_return(rig):
    show_section(rig, "s01")
    slicer.util.selectModule("SegmentEditor")
    for pane in panes.SLICES:
        aim_of(pane).node.SetSliceOffset(aim_of(pane).node.GetSliceOffset() + 9)

    rig.enter()

    level = rig.panel.presenter.patient.result.section("s01").level
    assert all(level.holds(aim_of(pane).centre_lps) for pane in panes.SLICES)


def test_keys_step_through_slices_and_toggle_outlines_but_not_while_typing(rig):
    rig.ui.lesionTable.setFocus()
    show_section(rig, "s02")
    press(rig, Qt.Key_Right)
    assert rig.ui.sliceLabel.text == "Section s03, MRI slice 8"
    press(rig, Qt.Key_O)
    assert len(pixels_of(YELLOW, rig.view_picture(panes.T2), tolerance=12)) == 0

    rig.ui.sectionNote.setFocus()
    press(rig, Qt.Key_O)
    assert (rig.ui.sectionNote.plainText, rig.ui.outlinesBox.checked) == ("o", False)

    for key in (Qt.Key_Escape, Qt.Key_O, Qt.Key_Right):
        press(rig, key)
    assert rig.ui.sliceLabel.text == f"No section, MRI slice {UNSAMPLED_SLICE}"
    assert not rig.ui.acceptButton.enabled and layers_of(panes.HISTOLOGY)[0] is None
    assert len(pixels_of(SKY_BLUE, rig.view_picture(panes.T2), tolerance=12)) > 20


def test_views_are_linked_in_slice_zoom_and_crosshair(rig, result):
    place = result.section("s03").record.mri_position_lps
    crosshair = rig.scene.GetSingletonNode("default", "vtkMRMLCrosshairNode")

    aim_of(panes.SERIES).node.JumpSliceByOffsetting(0, 0, place[2])
    zoom_by_hand(panes.T2, 40)
    crosshair.SetCursorPositionXYZ((10, 20, 0), aim_of(panes.T2).node)

    assert rig.ui.sliceLabel.text.startswith("Section s03")
    assert [aim_of(pane).centre_lps[2] for pane in panes.SLICES] == pytest.approx([place[2]] * 5)
    assert [aim_of(pane).node.GetFieldOfView()[0] for pane in panes.LINKED] == pytest.approx([40] * 4)
    assert aim_of(panes.OVERVIEW).node.GetFieldOfView()[0] > 50
    pointer_ras = aim_of(panes.T2).node.GetXYToRAS().MultiplyPoint((10, 20, 0, 1))[:3]
    assert crosshair.GetCrosshairRAS() == pytest.approx(pointer_ras)


def test_a_click_on_a_lesion_goes_to_it_and_the_rule_can_be_changed(rig, result):
    show_section(rig, "s01")

    click_row(rig.ui.lesionTable, 1)

    assert rig.panel.presenter.place.section.id in ("s02", "s03")
    for pane in panes.LINKED:
        assert aim_of(pane).centre_lps[:2] == pytest.approx(MISSED_LP, abs=2)

    rig.ui.leastVolumeSpin.value = 0.1
    rig.wait()
    assert column(rig.ui.lesionTable, 0) == ["F1", "F2", "M1", "M2"] and "under 0.1 mL: 1," in rig.ui.smallBox.text
    assert load_result(result.folder).record.rule == OverlapRule(least_volume_ml=0.1)
    assert "Lesions under 0.1 mL" in (result.folder / "report.html").read_text(encoding="utf-8")
    rig.click(rig.ui.smallBox)
    assert column(rig.ui.lesionTable, 2)[-1] == "Too small to count"


def test_a_rejection_reaches_the_labels_table_views_and_report(rig, result):
    show_section(rig, "s01")
    rig.ui.sectionNote.plainText = "Torn <here>"

    rig.click(rig.ui.rejectButton)

    assert Verdicts.read(result.folder).of("s01") == Verdict(verdict="rejected", note="Torn <here>")
    assert not read_volume(result.label_paths["sampled"]).array[5].any()
    assert column(rig.ui.lesionTable, 2)[3] == "Not sampled"
    assert all("REJECTED" in words_in(pane)[2] for pane in panes.SLICES)
    assert "Torn &lt;here&gt;" in (result.folder / "report.html").read_text(encoding="utf-8")

    rig.click(rig.ui.rejectButton)
    assert read_volume(result.label_paths["sampled"]).array[5].any()


def test_a_new_registration_keeps_notes_and_takes_no_verdict_unseen(rig, result, phantom, tmp_path):
    show_section(rig, "s02")
    rig.click(rig.ui.acceptButton)
    register(board_case(phantom, tmp_path / "case"), result.folder)
    rig.ui.caseNote.plainText = "Typed meanwhile"

    rig.click(rig.ui.rejectButton, error=True)

    saved = Verdicts.read(result.folder)
    assert (saved.note, saved.of("s02")) == ("Typed meanwhile", Verdict(verdict="accepted", out_of_date=True))
    assert "out of date" in rig.ui.warningLabel.text
    assert not rig.ui.acceptButton.checked and not rig.ui.rejectButton.checked
    rig.click(rig.ui.acceptButton)
    assert not Verdicts.read(result.folder).of("s02").out_of_date


def test_a_note_that_cannot_be_saved_is_kept_until_it_can(rig, result, tmp_path):
    show_section(rig, "s01")
    rig.ui.sectionNote.plainText = "Keep me"
    result.folder.rename(tmp_path / "unplugged")

    rig.click(rig.ui.nextSliceButton, error=True)
    rig.click(rig.ui.previousSliceButton, error=True)
    assert rig.ui.sectionNote.plainText == "Keep me"

    (tmp_path / "unplugged").rename(result.folder)
    rig.click(rig.ui.nextSliceButton)
    assert Verdicts.read(result.folder).of("s01").note == "Keep me"


def test_the_worklist_keeps_patients_apart_and_survives_a_saved_scene(rig, result, phantom_result, tmp_path):
    other = copy_of(phantom_result, result.folder.with_name("b"))
    other.record.id, other.record.mri_series = "second", {}
    other.sections[0].record.reasons = coded(SIDE_UNCONFIRMED, ["Which side?"])
    other.record.write(other.folder)
    (copy_of(phantom_result, result.folder.with_name("c")).folder / "result.json").write_text("{")
    rig.click(rig.ui.addButton, result.folder.parent)
    assert column(rig.ui.worklistTable, 0) == ["phantom", "second", "?"]
    rig.ui.caseNote.plainText = "First patient"
    node_count = rig.scene.GetNumberOfNodes()

    press(rig, Qt.Key_Escape)
    press(rig, Qt.Key_PageDown)
    show_section(rig, "s01")
    assert (rig.ui.patientLabel.text, rig.ui.caseNote.plainText) == ("second", "")
    assert (Verdicts.read(result.folder).note, Verdicts.read(other.folder).note) == ("First patient", "")
    assert words_in(panes.OVERLAY) == ["R?", "L?", "Overlay: s01\nSIDE UNCONFIRMED"]
    assert layers_of(panes.SERIES)[0] is None
    assert rig.scene.GetNumberOfNodes() <= node_count

    rig.ui.sampledSpin.value = 80
    rig.save_and_reopen(tmp_path / "board.mrb")
    assert (rig.ui.patientLabel.text, rig.ui.sampledSpin.value) == ("second", 80)
    assert rig.ui.sliceLabel.text.startswith("Section s01")

    rig.click(rig.ui.nextPatientButton, error=True)
    assert "damaged" in rig.error and rig.view_picture(panes.T2)[100:300].max() in (0, 255)
    rig.click(rig.ui.removeButton)
    assert (rig.ui.worklistTable.rowCount, rig.ui.patientLabel.text) == (2, "second")


def test_the_highlighted_patient_is_the_one_on_screen(rig, result, phantom_result):
    other = copy_of(phantom_result, result.folder.with_name("b"))
    other.record.id = "second"
    other.record.write(other.folder)
    rig.click(rig.ui.addButton, other.folder)

    QTest.keyClick(unwrap(rig.ui.worklistTable), Qt.Key_Down)
    rig.wait()
    assert (rig.ui.worklistTable.currentRow(), rig.ui.patientLabel.text) == (1, "second")
    click_row(rig.ui.worklistTable, 0)
    assert (rig.ui.worklistTable.currentRow(), rig.ui.patientLabel.text) == (0, "phantom")


def test_a_saved_board_can_be_used_after_its_open_result_has_gone(rig, result, phantom_result, tmp_path):
    rig.click(rig.ui.addButton, copy_of(phantom_result, result.folder.with_name("b")).folder)
    shutil.rmtree(result.folder)

    rig.save_and_reopen(tmp_path / "board.mrb", error=True)

    assert column(rig.ui.worklistTable, 0) == ["?", "phantom"] and rig.ui.patientLabel.text == "No patient"
    rig.click(rig.ui.nextPatientButton)
    assert rig.ui.patientLabel.text == "phantom"


def test_a_folder_without_results_is_a_message(rig, tmp_path):
    (tmp_path / "empty").mkdir()

    rig.click(rig.ui.addButton, tmp_path / "empty", error=True)

    assert "no histology result" in rig.error and rig.ui.patientLabel.text == "phantom"


def test_another_patients_points_stay_out_of_the_views_and_come_back_even_in_a_saved_scene(rig, tmp_path):
    slicer.util.selectModule("SegmentEditor")
    points = rig.scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Targets")
    points.CreateDefaultDisplayNodes()

    rig.enter()
    assert not any(points.GetDisplayNode().IsDisplayableInView(pane.node_id) for pane in panes.BOARD.panes)
    rig.save_and_reopen(tmp_path / "board.mrb")
    points = rig.scene.GetFirstNodeByName("Targets")
    assert not any(points.GetDisplayNode().IsDisplayableInView(pane.node_id) for pane in panes.BOARD.panes)
    slicer.util.selectModule("SegmentEditor")
    assert points.GetDisplayVisibility() and points.GetDisplayNode().GetNumberOfViewNodeIDs() == 0


def test_zooming_in_reads_the_registered_slide_wherever_it_has_moved(phantom, tmp_path):
    case = board_case(phantom, tmp_path)
    case.sections = case.sections[1:2]
    slide = case.sections[0].image = shutil.copy(case.sections[0].image, tmp_path / "slide [1].png")
    result = register(case, tmp_path / "result", output_pixel_um=500)
    (tmp_path / "archive").mkdir()
    moved = slide.rename(tmp_path / "archive" / slide.name)
    Image.open(moved).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(slide)

    with Rig("TumorBoardReview") as rig:
        rig.click(rig.ui.addButton, result.folder)
        rig.ui.outlinesBox.checked = False
        zoom_by_hand(panes.T2, 24)
        rig.wait()
        assert "moved or changed" in rig.ui.zoomLabel.text and shown_pixel_mm(panes.HISTOLOGY) == pytest.approx(0.5)

        rig.click(rig.ui.findSlidesButton, tmp_path / "archive")

        section, shown = result.sections[0], rig.view_picture(panes.HISTOLOGY)
        rig.ui.outlinesBox.checked = True
        assert shown_pixel_mm(panes.HISTOLOGY) == pytest.approx(section.transform.section_pixel_mm)
        rows, columns, x, y = pixels_under(section, 0.15)
        assert np.corrcoef(shown[rows, columns, 1], np.asarray(Image.open(moved))[y, x, 1])[0, 1] > 0.9


def test_teaching_shows_no_answer_until_the_marks_are_scored(rig, result, tmp_path):
    rig.click(rig.ui.addButton, copy_of(result, result.folder.with_name("b")).folder)
    rig.click(rig.ui.teachButton)
    rig.click(rig.ui.nextPatientButton)
    rig.save_and_reopen(tmp_path / "lesson.mrb")

    assert slicer.app.layoutManager().layout == panes.QUESTION.id
    assert not any(each.visible for each in (rig.ui.lesionTable, rig.ui.sectorPicture, rig.ui.caseNote))
    for _ in range(3):
        rig.click(rig.ui.nextSliceButton)
        assert not any(len(pixels_of(each, rig.view_picture(panes.T2), tolerance=12)) for each in (YELLOW, SKY_BLUE))
    assert rig.ui.sliceLabel.text.startswith("Section s03")

    height = result.section("s03").record.mri_position_lps[2]
    for place in (MISSED_LP, (-13, 8), (10, 10)):
        rig.click(rig.ui.markButton)
        rig.place((*place, height))
    rig.click(rig.ui.unmarkButton)
    rig.click(rig.ui.revealButton)

    assert "found 1 of 2" in rig.ui.scoreLabel.text and "benign tissue: 1." in rig.ui.scoreLabel.text
    assert column(rig.ui.lesionTable, 0)[:2] == ["F1 ✕", "F2 ✓"]
    assert_tumour_is_on_the_patients_left(rig)


def test_verdicts_from_a_report_go_to_their_own_case(rig, result, tmp_path):
    saved = {"kind": "prosregnet-verdicts", "case": "phantom", "registration": "another"}
    saved["sections"] = {"s01": {"was": {}, "now": {"side": "wrong", "reviewer": "Ada"}}}
    (path := tmp_path / "saved.json").write_text(json.dumps(saved))
    show_section(rig, "s01")
    rig.click(rig.ui.verdictsButton, [path], error=True)
    assert "another registration" in rig.error and not rig.ui.wrongSideButton.checked

    path.write_text(json.dumps(saved | {"registration": result.record.registration_id}))
    rig.click(rig.ui.verdictsButton, [path])

    assert rig.ui.wrongSideButton.checked and column(rig.ui.lesionTable, 2)[3] == "Not sampled"
    assert words_in(panes.OVERLAY) == ["R?", "L?", "Overlay: s01\nWRONG SIDE"]


def test_slanted_fragments_are_shown_judged_pooled_and_exported(tmp_path, monkeypatch):
    levels, opened = slanted_levels(), []
    monkeypatch.setattr("prosregnet.panels.dialogs.open_in_browser", opened.append)
    foci, lesions = [Ball((12, 8, 0), 5, "Gleason 4+3")], [Ball((12, 8, 0), 4.5)]
    folder = write_planted(tmp_path / "cohort" / "p1", foci, lesions, levels=levels, halved=True).folder
    with Rig("TumorBoardReview") as rig:
        rig.click(rig.ui.addButton, folder)
        level = rig.panel.presenter.place.cut.level
        assert column(rig.ui.lesionTable, 2) == ["Detected", "Cancer confirmed"]
        assert all(aim_of(pane).faces(levels[0].plane) for pane in panes.SLICES)
        assert abs(level.plane.depth_mm(aim_of(panes.T2).centre_lps)) < 0.01
        yellow, blue = (pixels_of(each, rig.view_picture(panes.OVERLAY), 12).mean(0) for each in (YELLOW, SKY_BLUE))
        assert yellow[0] > 0.6 and yellow == pytest.approx(blue, abs=0.03)
        unwrap(rig.ui.sectorPicture).pixmap().save(str(tmp_path / "sectors.png"))
        cancer = pixels_of(ORANGE, np.asarray(Image.open(tmp_path / "sectors.png").convert("RGB"))[:350], 4)
        assert len(cancer) > 300 and np.median(cancer[:, 0]) > 0.75

        rig.ui.reviewerEdit.text = "Ada"
        rig.ui.fragmentCombo.currentIndex = 1
        rig.click(rig.ui.rejectButton)
        name = rig.ui.fragmentCombo.currentText
        assert name.endswith("l") and Verdicts.read(folder).sections == {
            name: Verdict(verdict="rejected", reviewer="Ada")
        }

        rig.click(rig.ui.studyButton, folder.parent, tmp_path / "study")
        assert opened == [tmp_path / "study" / "report.html"] and "1 counted" in rig.ui.outputText.plainText
        rig.click(rig.ui.exportCohortButton, folder.parent, tmp_path / "study")
        assert f"{name} is rejected" in rig.ui.outputText.plainText
        assert "partly rejected" in (tmp_path / "study" / "foci.csv").read_text(encoding="utf-8")


def test_a_further_stain_is_shown_where_its_section_lies(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2))
    picture = case.picture(case.sections[0]["image"])
    stained = restained(picture, "ihc", np.random.default_rng(0))
    case.put_picture("Doe_Ki67.png", rescanned(stained, *placement(picture.shape[1::-1], 65, 1.3, mirrored=True)))
    case.sections[0]["stains"] = [{"image": "Doe_Ki67.png"}]
    result = register(case.save(), tmp_path / "result")
    with Rig("TumorBoardReview") as rig:
        rig.click(rig.ui.addButton, result.folder)
        rig.ui.outlinesBox.checked = False

        rig.ui.stainCombo.currentText = "Ki67"
        rig.wait()

        shown, (rows, columns, x, y) = rig.view_picture(panes.HISTOLOGY), pixels_under(result.sections[0], 0.3)
        assert words_in(panes.HISTOLOGY)[2].startswith("Ki67: s02")
        off = [np.abs(shown[rows, columns].astype(int) - each[y, x]).mean() for each in (stained, picture)]
        assert off[0] < off[1] / 3 and np.corrcoef(shown[rows, columns, 1], stained[y, x, 1])[0, 1] > 0.7
        rig.ui.stainCombo.currentIndex = 0
        rig.ui.outlinesBox.checked = True


def test_the_self_test_passes():
    with Rig("TumorBoardReview") as rig:
        rig.run_self_test()
