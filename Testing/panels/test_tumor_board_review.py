"""The TumorBoardReview module, through its real form, scene and worker."""

import shutil

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from prosregnet import register
from prosregnet.io.palette import SKY_BLUE, YELLOW
from prosregnet.io.volumes.volume import read_volume
from prosregnet.results.reasons import SIDE_UNCONFIRMED, coded
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.frames import lps_from_ras
from prosregnet.scene.review import panes
from support.board_case import MISSED_LP, UNSAMPLED_SLICE, board_case, copy_of, pixels_of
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
    assert column(rig.ui.lesionTable, 2) == ["Detected", "Missed", "MRI false positive", "Not sampled"]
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

        assert column(rig.ui.lesionTable, 1) == ["Left post.", "Right ant.", "Right post.", "Left ant."]
        assert_tumour_is_on_the_patients_left(rig)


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

    assert rig.panel.presenter.section.id in ("s02", "s03")
    for pane in panes.LINKED:
        assert aim_of(pane).centre_lps[:2] == pytest.approx(MISSED_LP, abs=2)

    rig.panel.presenter.patient.findings[0].__dict__["overlap_percent"] = 60
    rig.ui.overlapSpin.value = 61
    assert column(rig.ui.lesionTable, 2)[0] == "Missed" and "at least 61%" in rig.ui.ruleLabel.text


def test_a_rejection_reaches_the_labels_table_views_and_report(rig, result):
    show_section(rig, "s01")
    rig.ui.sectionNote.plainText = "Torn <here>"

    rig.click(rig.ui.rejectButton)

    assert Verdicts.read(result.folder).of("s01") == Verdict(verdict="rejected", note="Torn <here>")
    assert not read_volume(result.label_paths["sampled"]).array[5].any()
    assert column(rig.ui.lesionTable, 2)[2] == "Not sampled"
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
        rows, columns = np.mgrid[60:340:3, 60:420:3].reshape(2, -1)
        screen = np.column_stack([columns, len(shown) - 1 - rows, 0 * rows, 1 + 0 * rows])
        ras = screen @ slicer.util.arrayFromVTKMatrix(aim_of(panes.HISTOLOGY).node.GetXYToRAS())[:3].T
        x, y = np.rint(section.transform.mri_to_section(lps_from_ras(ras))).astype(int).T
        assert np.corrcoef(shown[rows, columns, 1], np.asarray(Image.open(moved))[y, x, 1])[0, 1] > 0.9


def test_the_self_test_passes():
    with Rig("TumorBoardReview") as rig:
        rig.run_self_test()
