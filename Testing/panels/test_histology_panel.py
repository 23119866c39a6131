"""The ProsRegNet module, through its real form, scene and worker."""

import json
import os
import shutil
import signal
from types import SimpleNamespace

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicer
from scipy import ndimage
from scipy.spatial.transform import Rotation

from support.rig import Rig, aim_of, column, turn_to, wait_until, words_in

# isort: split
from prosregnet import load_result, register
from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.outlines import region_of
from prosregnet.histology.case.file import read_case
from prosregnet.io.annotations.drawing import read_annotations, write_qupath_geojson
from prosregnet.io.palette import GREEN, SKY_BLUE, YELLOW
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.panels import dialogs
from prosregnet.panels.worker_process import shared_worker
from prosregnet.phantoms.glass import PENS, GlassSlide
from prosregnet.results.verdicts import Verdict
from prosregnet.scene import markups, segments, transforms, volumes
from prosregnet.scene.frames import RAS_TO_LPS, ras_from_lps, read_matrix
from prosregnet.scene.histology import panes, wording
from prosregnet.scene.histology.section_nodes import CENTRE_LPS, section_to_view
from prosregnet.scene.histology.session import ON_MRI, ON_SECTION
from prosregnet.scene.worker_client import CRASH_MESSAGE
from support.board_case import pixels_of
from support.cases import CaseCopy, label_points_lps
from support.command import run_prosregnet
from support.dicom import write_series

SLICE, FLIP, TURN, STATE = 1, 2, 3, 4
SPOT_XY = np.array([220.0, 230.0])


@pytest.fixture
def case(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case", slice(2))


@pytest.fixture
def rig():
    with Rig("ProsRegNet") as opened:
        yield opened


@pytest.fixture
def opened(rig, case):
    rig.click(rig.ui.openCaseButton, case.save())
    return rig


@pytest.fixture
def registered(opened):
    opened.click(opened.ui.registerButton)
    return opened


def choose(combo, text):
    combo.currentIndex = [combo.itemText(index) for index in range(combo.count)].index(text)
    wait_until(lambda: True)


def load_part(rig, title, *paths, error=False):
    choose(rig.ui.partCombo, title)
    rig.click(rig.ui.loadPartButton, *paths, error=error)


def load_segment(rig, path):
    """As a user does: with Slicer's own reader."""
    labels = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), "labels", 1)
    node = rig.scene.AddNewNodeByClass(segments.SEGMENTATION)
    slicer.modules.segmentations.logic().ImportLabelmapToSegmentationNode(labels, node)
    rig.scene.RemoveNode(labels)
    return node


def choose_from_scene(rig, folder):
    t2 = slicer.modules.volumes.logic().AddArchetypeVolume(str(folder / "t2.nii.gz"), "t2")
    gland = load_segment(rig, folder / "gland.nii.gz")
    rig.ui.t2Selector.setCurrentNode(t2)
    rig.ui.glandSelector.setCurrentNode(gland)
    rig.ui.glandSelector.setCurrentSegmentID(segments.segment_ids(gland)[0])
    rig.wait()
    return t2, gland


def scroll_to(lps):
    aim_of(panes.MRI).node.JumpSliceByOffsetting(*ras_from_lps(lps))


def label_in_scene(rig, name, grid):
    node = rig.panel.state.node("labels")
    return segments.mask_from_segment(node, node.GetSegmentation().GetSegmentIdBySegmentName(name), grid)


def assert_scene_shows(rig, result):
    for name, path in result.label_paths.items():
        expected = read_volume(path)
        np.testing.assert_array_equal(label_in_scene(rig, name, expected.grid), expected.array > 0, err_msg=name)


def assert_tumour_is_shown_on_the_patients_left(rig, shown_in):
    for pane in shown_in:
        outline = pixels_of(YELLOW, rig.view_picture(pane), tolerance=12)
        assert len(outline) > 50 and outline[:, 0].min() > 0.5 and outline[:, 1].mean() > 0.5
        assert [word[0] for word in words_in(pane)[:2]] == ["R", "L"]


def on_slide(rig, section_xy):
    return CENTRE_LPS + np.append(apply_affine(section_to_view(rig.panel.session.current), section_xy), 0)


def correct(rig, section_xy, pull_mm):
    """Pair a spot with a place this far from where it first landed."""
    session = rig.panel.session
    target = session.result.section(session.current.id).automatic_transform.section_to_mri(section_xy) + pull_mm
    rig.click(rig.ui.addCorrectionButton)
    rig.place(on_slide(rig, section_xy))
    rig.place(target)
    wait_until(lambda: rig.panel.jobs.idle)
    return target


def overlay_of(rig):
    return slicer.util.arrayFromVolume(rig.panel.state.node("histology")).copy()


def saved_result(rig, folder):
    folder.mkdir(exist_ok=True)
    rig.click(rig.ui.saveResultButton, folder)
    return load_result(folder)


@pytest.mark.parametrize(("left_handed", "tilt_deg"), [(False, (22, -7, 9)), (True, (0, 0, 0))])
def test_a_case_put_together_by_hand_gives_the_command_lines_labels(rig, case, tmp_path, left_handed, tilt_deg):
    tilt = Rotation.from_rotvec(tilt_deg, degrees=True).as_matrix()

    def restored(image):
        image = sitk.Flip(image, (left_handed, False, False))
        image.SetDirection((tilt @ np.reshape(image.GetDirection(), (3, 3))).ravel())
        image.SetOrigin(tilt @ image.GetOrigin())
        return image

    case.change_volumes(restored)
    for name in ("s01.png", "s01-cancer.png"):
        case.put_picture(name, np.ascontiguousarray(np.fliplr(np.rot90(case.picture(name), -1))))
    case.sections[0] |= {"flip": True, "rotation_deg": 90}
    for entry in case.sections:
        del entry["labels"]["urethra"]
    del case.entries["mri_labels"]
    expected, ui = register(case.save(), tmp_path / "expected"), rig.ui

    choose_from_scene(rig, case.folder)
    rig.click(ui.addSectionsButton, [case.folder / "s02.png", case.folder / "s01.png"])
    assert column(ui.sectionTable, STATE) == ["⚠ Side unconfirmed"] * 2
    for row, section in enumerate(expected.sections):
        ui.sectionTable.selectRow(row)
        load_part(rig, "Cancer mask", case.folder / f"{section.id}-cancer.png")
        if section.record.flip:
            rig.click(ui.flipBox)
            rig.click(ui.turnLeftButton)
        assert_tumour_is_shown_on_the_patients_left(rig, [panes.SECTION])
        rig.click(ui.sideBox)
        scroll_to(section.record.mri_position_lps)
        rig.click(ui.useSliceButton)
    rig.click(ui.registerButton)
    ui.sectionTable.selectRow(0)

    assert (column(ui.sectionTable, FLIP), column(ui.sectionTable, TURN)) == (["yes", "no"], ["90°", "0°"])
    assert_scene_shows(rig, expected)
    assert_tumour_is_shown_on_the_patients_left(rig, [panes.SECTION, panes.WARPED, panes.OVERLAY])
    result = saved_result(rig, tmp_path / "saved")
    tumour_xy = np.argwhere(case.picture("s01-cancer.png")).mean(axis=0)[::-1]
    landed = result.sections[0].transform.section_to_mri(tumour_xy)
    assert landed == pytest.approx(expected.sections[0].transform.section_to_mri(tumour_xy), abs=0.01)
    assert (landed @ tilt)[0] > 5


def test_a_case_file_keeps_its_slice_numbers_where_slicer_reverses_the_slices(rig, case, tmp_path):
    case.change_volumes(lambda image: sitk.Flip(image, (True, False, False)))
    rig.click(rig.ui.openCaseButton, case.save())
    rig.click(rig.ui.registerButton)

    assert column(rig.ui.sectionTable, SLICE) == ["5", "7"] and "slice 5" in words_in(panes.MRI)[2]
    expected = register(case.folder / "case.json", tmp_path / "expected")
    assert_scene_shows(rig, expected)
    rig.save_and_reopen(tmp_path / "scene.mrb")
    rig.click(rig.ui.rejectButton)
    rig.click(rig.ui.rejectButton)
    assert_scene_shows(rig, expected)
    assert_tumour_is_shown_on_the_patients_left(rig, [panes.WARPED, panes.OVERLAY])


def test_a_parent_transform_moves_the_pairings_and_the_result_with_the_mri(opened, phantom):
    rig, move = opened, affine_from(Rotation.from_euler("x", 12, degrees=True).as_matrix(), [30, -8, 14])
    parent = rig.scene.AddNewNodeByClass(transforms.LINEAR)
    transforms.set_fixed_to_moving_lps(parent, np.linalg.inv(move))
    for slot in rig.panel.session.draft.mri:
        rig.panel.state.node(slot).SetAndObserveTransformNodeID(parent.GetID())

    rig.click(rig.ui.registerButton)

    cancer = label_points_lps(rig.panel.session.result.label_paths["cancer"]).mean(axis=0)
    assert apply_affine(np.linalg.inv(move), cancer)[:2] == pytest.approx(phantom.tumour_centre_lps[:2], abs=2)
    assert column(rig.ui.sectionTable, SLICE) == ["5", "7"]
    assert_tumour_is_shown_on_the_patients_left(rig, [panes.OVERLAY])


def test_a_side_stays_unconfirmed_in_the_result_until_a_person_confirms_it(opened, tmp_path):
    rig, ui = opened, opened.ui
    for _ in range(2):
        rig.click(ui.flipBox)
    assert not ui.sideBox.checked and words_in(panes.SECTION) == ["R?", "L?", "s01 · Side unconfirmed"]

    rig.click(ui.registerButton)
    record = saved_result(rig, tmp_path / "out").record
    assert [section.side_confirmed for section in record.sections] == [False, True]
    assert record.sections[0].review[0] in ui.reviewLabel.text

    rig.click(ui.sideBox)
    assert saved_result(rig, tmp_path / "out").record.sections[0].side_confirmed


def test_the_preview_follows_the_fine_slider_and_shows_the_ink(opened):
    def tumour_angle_deg():
        x, y = (pixels_of(YELLOW, opened.view_picture(panes.SECTION), 12).mean(axis=0) - 0.5) * (480, 400)
        return np.degrees(np.arctan2(-y, x))

    before = tumour_angle_deg()
    opened.ui.fineTurnSlider.value = 20

    assert tumour_angle_deg() - before == pytest.approx(20, abs=1)
    assert not len(pixels_of(GREEN, opened.view_picture(panes.SECTION), 12))
    choose(opened.ui.partCombo, "Tissue mask")
    assert len(pixels_of(GREEN, opened.view_picture(panes.SECTION), 12))


def test_an_outline_in_pen_is_asked_about_and_then_shown_as_cancer(rig, case):
    slide = GlassSlide(picture := case.picture("s01.png"), ndimage.binary_fill_holes(picture.min(axis=2) < 225))
    slide.add_dots(PENS["green"])
    case.sections[0].update(image=case.put_picture("dotted.png", slide.picture), labels={})
    rig.click(rig.ui.openCaseButton, case.save())
    assert "pen" in rig.ui.questionLabel.text and not len(pixels_of(YELLOW, rig.view_picture(panes.SECTION), 12))

    rig.click(rig.ui.useChoiceButton)

    assert rig.panel.session.draft.classes == {"pen outline": "cancer"} and not rig.ui.questionLabel.text
    assert len(pixels_of(YELLOW, rig.view_picture(panes.SECTION), 12)) > 50


def test_suggestions_are_guesses_until_confirmed(rig, case, tmp_path):
    case.put_picture("s01.png", np.ascontiguousarray(np.rot90(case.picture("s01.png"), -1)))
    choose_from_scene(rig, case.folder)
    rig.click(rig.ui.addSectionsButton, [case.folder / "s01.png", case.folder / "s02.png"])

    rig.click(rig.ui.suggestSlicesButton)
    rig.click(rig.ui.suggestFlipButton)

    first, second = column(rig.ui.sectionTable, SLICE)
    assert first.endswith("?") and int(first[:-1]) < int(second[:-1])
    assert abs(rig.panel.session.current.entry.rotation_deg) == pytest.approx(90, abs=15)
    turn_to(rig.ui.flipConfidenceLabel)
    assert "%" in rig.ui.flipConfidenceLabel.text and rig.ui.flipConfidenceLabel.visible
    assert column(rig.ui.sectionTable, STATE) == ["⚠ Side unconfirmed"] * 2
    rig.click(rig.ui.useSliceButton)
    rig.click(rig.ui.sideBox)
    rig.click(rig.ui.registerButton)
    confirmed = [(each.side_confirmed, each.slice_confirmed) for each in rig.panel.session.result.record.sections]
    assert confirmed == [(True, True), (False, False)]


def test_the_review_controls_show_opacity_outlines_and_grid(registered):
    rig, ui = registered, registered.ui
    mri = rig.view_picture(panes.MRI)
    ui.outlinesBox.checked, ui.opacitySlider.value = False, 100
    plain = rig.view_picture(panes.OVERLAY)

    assert "Dice" in ui.measuresLabel.text and not len(pixels_of(YELLOW, plain, 12))
    np.testing.assert_array_equal(plain[170:230, 200:280], rig.view_picture(panes.WARPED)[170:230, 200:280])
    np.testing.assert_allclose(plain[90:105, 90:110], mri[90:105, 90:110], atol=2)  # Beside the tissue, undimmed.
    ui.gridBox.checked = True
    assert (rig.view_picture(panes.OVERLAY) != plain).any(axis=-1).sum() > 2000

    rig.click(ui.nextButton)
    assert [aim_of(pane).centre_lps[2] for pane in (panes.MRI, panes.WARPED, panes.OVERLAY)] == pytest.approx([0] * 3)
    scroll_to([0, 0, -3])
    assert "cancer unknown" in words_in(panes.OVERLAY)[2]


def test_a_correction_lands_follows_a_drag_and_is_the_same_from_the_command_line(registered, tmp_path):
    rig, ui = registered, registered.ui
    automatic = overlay_of(rig)

    target = correct(rig, SPOT_XY, [2, 0, 0])
    placed = overlay_of(rig)
    points = rig.panel.state.node(ON_MRI)
    points.InvokeEvent(points.PointStartInteractionEvent)
    points.SetNthControlPointPositionWorld(0, *ras_from_lps(target := target + np.array([0, 2, 0])))
    rig.wait()
    assert (automatic != placed).any() and (overlay_of(rig) != placed).any()  # Before the point is let go.
    points.InvokeEvent(points.PointEndInteractionEvent)
    rig.drag(rig.panel.state.node(ON_SECTION), 0, on_slide(rig, SPOT_XY + 3))
    rig.wait()

    rig.click(ui.saveCaseButton, tmp_path / "corrected.json")
    assert run_prosregnet("register", tmp_path / "corrected.json", "--out", tmp_path / "out").returncode in (0, 3)
    result = load_result(tmp_path / "out")
    assert np.linalg.norm(result.sections[0].transform.section_to_mri(SPOT_XY + 3) - target) < 0.2
    assert_scene_shows(rig, result)
    assert np.abs(overlay_of(rig)[..., :3].astype(int) - result.histology.array).mean() < 2

    for _ in range(2):
        rig.click(ui.undoButton)
    np.testing.assert_array_equal(overlay_of(rig), placed)
    rig.click(ui.resetButton)
    np.testing.assert_array_equal(overlay_of(rig), automatic)
    rig.click(ui.undoButton)
    points.RemoveNthControlPoint(0)
    wait_until(lambda: not rig.panel.session.current.entry.corrections)


def test_a_correction_that_folds_or_misses_the_slice_is_refused(registered):
    rig = registered
    correct(rig, SPOT_XY, [3, 0, 0])
    kept = overlay_of(rig)

    for spot, pull_mm, reason in (([12, 0], [-6, 0, 0], "would fold"), ([60, 0], [0, 0, 3], "not on the slice")):
        correct(rig, SPOT_XY + spot, pull_mm)

        assert reason in rig.error
        assert len(markups.points_lps(rig.panel.state.node(ON_SECTION))) == 1
        np.testing.assert_array_equal(overlay_of(rig), kept)


def test_a_rejected_section_leaves_the_labels_exports_and_summary(registered, tmp_path):
    rig, ui = registered, registered.ui
    rig.click(ui.rejectButton)
    assert not len(pixels_of(YELLOW, rig.view_picture(panes.OVERLAY), 12))
    rig.click(ui.nextButton)
    rig.click(ui.acceptButton)

    result = saved_result(rig, tmp_path / "out")
    choose(ui.exportCombo, "Table of cancer foci (CSV)")
    rig.click(ui.exportButton, tmp_path / "foci.csv")

    assert column(ui.sectionTable, STATE) == ["⚠ Rejected", "Accepted"]
    assert_scene_shows(rig, result)
    assert set(label_points_lps(result.label_paths["sampled"])[:, 2]) == {0}
    assert result.record.measures == result.sections[1].record.measures
    foci = (tmp_path / "foci.csv").read_text(encoding="utf-8")
    assert "s02" in foci and "s01" not in foci


@pytest.mark.parametrize("change", ["image", "slice", "gland"])
def test_a_change_marks_corrections_and_verdict_as_out_of_date(registered, case, tmp_path, change):
    rig, ui = registered, registered.ui
    correct(rig, SPOT_XY, [2, 0, 0])
    rig.click(ui.acceptButton)

    if change == "image":
        load_part(rig, "Image", case.folder / "s03.png")
        rig.click(ui.sideBox)
    elif change == "slice":
        scroll_to([0, 0, -3])
        rig.click(ui.useSliceButton)
    else:
        rig.click(ui.editGlandButton)
        editor = rig.segment_editor
        with segments.editing(editor.node, editor.segment_id, volumes.grid_of_node(editor.source)) as voxels:
            voxels[5, :, :44] = 0
        rig.enter()

    assert column(ui.sectionTable, STATE)[0] == "⚠ Changed: register again"
    rig.click(ui.saveResultButton, tmp_path, error=True)
    rig.click(ui.registerButton)
    assert "out of date" in ui.correctionsLabel.text and not ui.acceptButton.checked
    section = saved_result(rig, tmp_path / "out").sections[0]
    assert (section.verdict, section.record.corrections) == (Verdict(verdict="accepted", out_of_date=True), 0)
    rig.click(ui.keepCorrectionsButton)
    assert "Point pairs: 1" in ui.correctionsLabel.text


def test_a_saved_scene_brings_back_everything_and_opens_the_module(registered, tmp_path):
    rig, ui = registered, registered.ui
    target = correct(rig, SPOT_XY, [2, -1, 0])
    rig.click(ui.acceptButton)
    states, view = column(ui.sectionTable, STATE), rig.view_picture(panes.OVERLAY)

    rig.save_and_reopen(tmp_path / "scene.mrb")

    assert rig.panel.entered and column(ui.sectionTable, STATE) == states
    assert np.abs(rig.view_picture(panes.OVERLAY).astype(int) - view).mean() < 0.5
    assert markups.points_lps(rig.panel.state.node(ON_MRI))[0] == pytest.approx(target, abs=1e-3)
    correct(rig, SPOT_XY + np.array([70, 40]), [1, 1, 0])
    section = saved_result(rig, tmp_path / "out").sections[0]
    assert section.record.corrections == 2 and np.linalg.norm(section.transform.section_to_mri(SPOT_XY) - target) < 0.2


def test_an_outline_drawn_in_segment_editor_reaches_the_mri_and_the_saved_case(rig, case, tmp_path):
    case.sections[0] |= {"labels": {}, "flip": True}
    case.put_picture("s01.png", np.ascontiguousarray(np.fliplr(case.picture("s01.png"))))
    rig.click(rig.ui.openCaseButton, case.save())

    choose(rig.ui.partCombo, "Cancer mask")
    rig.click(rig.ui.drawPartButton)
    editor = rig.segment_editor
    seen = volumes.grid_of_node(editor.source)
    places = apply_affine(seen.index_to_lps, np.moveaxis(np.indices(seen.shape)[::-1], 0, -1))
    on_the_right = np.linalg.norm(places[..., :2] - (-10, 4), axis=-1) < 3
    own_grid = VolumeGrid(seen.size, RAS_TO_LPS @ read_matrix(editor.source.GetIJKToRASMatrix))
    segments.set_segment(editor.node, editor.segment_id, Volume(on_the_right, own_grid), ())
    rig.enter()
    rig.click(rig.ui.saveCaseButton, tmp_path / "drawn.json")

    cancer = label_points_lps(register(tmp_path / "drawn.json", tmp_path / "out").label_paths["cancer"])
    assert cancer[cancer[:, 2] == -6].mean(axis=0)[:2] == pytest.approx([-10.5, 4], abs=2.5)


def test_dicom_and_annotations_go_in_and_every_export_comes_out(rig, case, tmp_path):
    ui, dicom = rig.ui, tmp_path / "dicom"
    for number, name in enumerate(("adc", "t2"), start=1):
        write_series(read_volume(case.folder / f"{name}.nii.gz"), dicom, number, name)
    write_qupath_geojson(tmp_path / "s01.geojson", {"Pattern X": region_of(case.picture("s01-cancer.png"))})

    choose(ui.slotCombo, "T2")
    rig.click(ui.loadDicomButton, dicom)
    ui.choiceCombo.currentIndex = ["t2" in ui.choiceCombo.itemText(index) for index in range(2)].index(True)
    rig.click(ui.useChoiceButton)
    for title, name in (("Gland", "gland"), ("Lesion", "lesion")):
        choose(ui.slotCombo, title)
        rig.click(ui.loadFileButton, case.folder / f"{name}.nii.gz")
    rig.click(ui.addSectionsButton, [case.folder / "s01.png"])
    load_part(rig, "Annotations", tmp_path / "s01.geojson")
    choose(ui.classTable.cellWidget(0, 1), "Cancer")
    rig.click(ui.sideBox)
    scroll_to([0, 0, -6])
    rig.click(ui.useSliceButton)
    rig.click(ui.registerButton)
    for index, out in enumerate(("labels.dcm", "foci.csv", "lesions", "slides")):
        ui.exportCombo.currentIndex = index
        rig.click(ui.exportButton, tmp_path / out)
    rig.click(ui.saveCaseButton, tmp_path / "again.json")

    assert_tumour_is_shown_on_the_patients_left(rig, [panes.OVERLAY])
    assert "cancer" in [each.SegmentLabel for each in highdicom.seg.segread(tmp_path / "labels.dcm").SegmentSequence]
    assert "left" in (tmp_path / "foci.csv").read_text(encoding="utf-8")
    assert read_annotations(next((tmp_path / "lesions").glob("*.geojson"))) and any((tmp_path / "slides").glob("*.tif"))
    again = read_case(tmp_path / "again.json")
    assert (again.mri.path.resolve(), again.classes) == (dicom, {"Pattern X": "cancer"})


def test_mistakes_are_messages_and_change_nothing(opened, case, tmp_path):
    rig, ui, draft = opened, opened.ui, opened.panel.session.draft.model_dump()
    (tmp_path / "empty.png").touch()
    (tmp_path / "typo.json").write_text(json.dumps(case.entries | {"glands": ""}))

    rig.click(ui.addSectionsButton, [case.folder / "s03.png", tmp_path / "empty.png"], error=True)
    assert "empty.png" in rig.error
    rig.click(ui.openCaseButton, True, tmp_path / "typo.json", error=True)
    assert '"gland"' in rig.error
    load_part(rig, "Cancer mask", tmp_path / "empty.png", error=True)
    scroll_to([0, 0, 21])
    rig.click(ui.useSliceButton, error=True)
    assert "no gland" in rig.error
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    rig.click(ui.useSliceButton, error=True)
    assert "not on screen" in rig.error and rig.panel.views.are_on_screen

    assert rig.panel.session.draft.model_dump() == draft


def test_deleting_the_gland_never_passes_another_segment_off_as_it(opened):
    opened.panel.state.node("gland").RemoveSegment("gland")

    opened.click(opened.ui.registerButton, error=True)

    assert "gland" in opened.error and opened.ui.glandSelector.currentSegmentID() == ""


@pytest.mark.parametrize("from_disk", [False, True])
def test_another_t2_does_not_inherit_the_last_patients_gland_and_lesion(opened, case, from_disk):
    ui, masks = opened.ui, opened.ui.lesionSelector.currentNode()

    if from_disk:
        choose(ui.slotCombo, "T2")
        opened.click(ui.loadFileButton, case.folder / "t2.nii.gz")
    else:
        ui.t2Selector.setCurrentNode(
            slicer.modules.volumes.logic().AddArchetypeVolume(str(case.folder / "t2.nii.gz"), "")
        )

    assert ui.glandSelector.currentNode() is ui.lesionSelector.currentNode() is None
    assert (
        "Gland" in opened.panel.status.label.text
        and masks.GetScene()
        and not len(pixels_of(SKY_BLUE, opened.view_picture(panes.MRI), 12))
    )
    opened.click(ui.registerButton, error=True)
    assert "gland" in opened.error


def test_the_whole_gland_stays_in_sight_when_a_view_turns_out_tall(opened):
    view = aim_of(panes.MRI)
    span_mm, size = min(view.node.GetFieldOfView()[:2]), view.node.GetDimensions()[:2]

    slicer.app.layoutManager().sliceWidget(panes.MRI.tag).sliceLogic().ResizeSliceNode(300, 900)
    wait_until(lambda: True)
    in_sight_mm = np.linalg.norm(slicer.util.arrayFromVTKMatrix(view.node.GetXYToRAS())[:3, :2], axis=0) * (300, 900)
    slicer.app.layoutManager().sliceWidget(panes.MRI.tag).sliceLogic().ResizeSliceNode(*size)

    assert in_sight_mm == pytest.approx((span_mm, 3 * span_mm))
    assert min(view.node.GetFieldOfView()[:2]) == pytest.approx(span_mm)


def test_the_lesion_has_the_legends_colour_whatever_its_segment_has(registered):
    registered.ui.lesionSelector.currentNode().GetSegmentation().GetSegment("label-cancer").SetColor(1, 1, 1)

    registered.click(registered.ui.nextButton)

    assert f'{SKY_BLUE}">&nbsp;■&nbsp;</span>&nbsp;lesion' in registered.ui.legendLabel.text
    assert len(pixels_of(SKY_BLUE, registered.view_picture(panes.MRI), 12))


def test_outlines_off_bares_the_mri_until_the_module_is_left(registered):
    assert len(pixels_of(SKY_BLUE, registered.view_picture(panes.MRI), 12))

    registered.click(registered.ui.outlinesBox)

    assert not len(pixels_of(SKY_BLUE, registered.view_picture(panes.MRI), 12))
    slicer.util.selectModule("SegmentEditor")
    assert registered.ui.lesionSelector.currentNode().GetDisplayNode().GetVisibility2D()


def test_a_verdict_is_never_given_while_another_section_is_in_view(registered):
    rig, (first, second) = registered, registered.panel.session.draft.sections
    scroll_to(second.entry.mri_position_lps)

    rig.click(rig.ui.rejectButton, error=True)

    assert first.verdict is second.verdict is None and not rig.ui.rejectButton.checked
    assert words_in(panes.OVERLAY)[2].startswith(first.id)


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_bright_coil_does_not_darken_the_gland_and_a_window_set_by_hand_stays(rig, case, by_hand):
    t2 = slicer.modules.volumes.logic().AddArchetypeVolume(str(case.folder / "t2.nii.gz"), "t2")
    gland, voxels = load_segment(rig, case.folder / "gland.nii.gz"), slicer.util.arrayFromVolume(t2)
    brightest = voxels.max()
    voxels[:, :8] = 10 * brightest
    slicer.util.arrayFromVolumeModified(t2)
    if by_hand:
        volumes.set_window(t2, 0, 5 * brightest)

    rig.ui.t2Selector.setCurrentNode(t2)
    rig.ui.glandSelector.setCurrentNode(gland)
    rig.ui.glandSelector.setCurrentSegmentID(segments.segment_ids(gland)[0])

    assert t2.GetDisplayNode().GetWindowLevelMax() / brightest == pytest.approx(5 if by_hand else 1, abs=0.3)


def test_a_found_gland_is_recorded_as_found_until_it_is_edited(opened, phantom, tmp_path):
    rig, drawn = opened, opened.panel.session.mri.gland

    rig.click(rig.ui.findGlandButton, True)
    rig.click(rig.ui.registerButton)

    found, result = rig.panel.session.mri.gland, rig.panel.session.result
    assert 0.8 < 2 * (found & drawn).sum() / (found.sum() + drawn.sum()) < 1
    assert result.record.gland_source == "found" and np.array_equal(result.gland.array > 0, found)
    assert wording.headline(rig.panel.session, rig.panel.session.current) == ("Not verified", False)
    with segments.editing(rig.panel.state.node("gland"), "gland", result.t2.grid) as voxels:
        voxels[5, :, :50] = 0
    rig.click(rig.ui.saveCaseButton, tmp_path / "edited.json")
    assert read_volume(read_case(tmp_path / "edited.json").gland.path).array.sum() < found.sum()


def test_a_patients_folder_opens_once_its_open_question_is_answered(rig, phantom, tmp_path):
    source = phantom.case_path.parent
    for name in ("s01.png", "s01-cancer.png", "s02.png", "gland.nii.gz"):
        shutil.copy(source / name, tmp_path)
    for name in ("t2_first.nii.gz", "t2_repeat.nii.gz"):
        shutil.copy(source / "t2.nii.gz", tmp_path / name)

    rig.click(rig.ui.openFolderButton, tmp_path)
    assert rig.ui.choiceCombo.count == 2 and not rig.panel.session.draft.sections
    rig.ui.choiceCombo.currentIndex = 1
    rig.click(rig.ui.useChoiceButton)

    draft = rig.panel.session.draft
    assert draft.mri["t2"].origin.source.path.name == "t2_repeat.nii.gz" and "t2_first" in rig.ui.notesLabel.text
    assert [list(each.entry.labels) for each in draft.sections] == [["cancer"], []]


def test_a_t2_from_the_dicom_database_is_windowed_and_exports_without_a_question(rig, case, tmp_path, monkeypatch):
    write_series(read_volume(case.folder / "t2.nii.gz"), tmp_path / "dicom")
    files = {pydicom.dcmread(path).SOPInstanceUID: str(path) for path in (tmp_path / "dicom").iterdir()}
    database = SimpleNamespace(
        fileForInstance=files.get, instanceValue=lambda uid, tag: pydicom.dcmread(files[uid]).SeriesInstanceUID
    )
    monkeypatch.setattr(slicer, "dicomDatabase", database, raising=False)
    t2 = slicer.modules.volumes.logic().AddArchetypeVolume(str(case.folder / "t2.nii.gz"), "t2")
    t2.SetAttribute("DICOM.instanceUIDs", " ".join(files))
    t2.GetDisplayNode().AddWindowLevelPreset(9000, 4500)
    volumes.set_window(t2, 0, 9000)

    rig.ui.t2Selector.setCurrentNode(t2)
    rig.ui.glandSelector.setCurrentNode(load_segment(rig, case.folder / "gland.nii.gz"))
    rig.click(rig.ui.addSectionsButton, [case.folder / "s01.png"])
    rig.click(rig.ui.sideBox)
    rig.click(rig.ui.useSliceButton)
    rig.click(rig.ui.registerButton)
    rig.ui.exportCombo.currentIndex = 0
    rig.click(rig.ui.exportButton, tmp_path / "labels")

    assert t2.GetDisplayNode().GetWindowLevelMax() < 1500
    assert {each[2] for each in highdicom.seg.segread(tmp_path / "labels.dcm").get_source_image_uids()} <= set(files)


def test_a_cohort_is_run_with_the_chosen_method(rig, case, tmp_path, monkeypatch):
    pages = []
    monkeypatch.setattr(dialogs, "open_in_browser", pages.append)
    del case.sections[1:]
    choose(rig.ui.methodCombo, "rapsodi")

    rig.click(rig.ui.cohortButton, case.save().parents[1], tmp_path / "out")

    assert pages[0].exists() and load_result(tmp_path / "out" / "case").record.method == "rapsodi"


def test_a_removed_section_and_a_closed_case_leave_nothing_behind(registered, tmp_path):
    registered.click(registered.ui.removeSectionButton, True)
    assert_scene_shows(registered, result := saved_result(registered, tmp_path / "out"))
    assert [section.id for section in result.sections] == ["s02"]
    correct(registered, SPOT_XY, [1, 0, 0])

    registered.click(registered.ui.newCaseButton, True)

    for kind in (volumes.SCALAR, segments.SEGMENTATION, "vtkMRMLTextNode"):
        assert not slicer.util.getNodesByClass(kind)
    assert not any(node.GetNumberOfControlPoints() for node in slicer.util.getNodesByClass(markups.POINTS))
    assert registered.ui.sectionTable.rowCount == 0


def test_cancel_and_a_crash_lose_nothing_and_the_self_test_then_passes(registered, monkeypatch):
    monkeypatch.setattr("prosregnet.scene.worker_client.CANCEL_GRACE_S", 600)
    rig, result = registered, registered.panel.session.result

    rig.click(rig.ui.registerButton, wait=False)
    assert not rig.ui.sectionsPage.enabled
    rig.click(rig.panel.status.cancel_button)
    wait_until(lambda: shared_worker().idle and shared_worker().pid)
    rig.click(rig.ui.registerButton, wait=False)
    os.kill(shared_worker().pid, signal.SIGKILL)
    rig.wait(error=True)

    assert rig.error == CRASH_MESSAGE and rig.panel.session.result is result
    assert_scene_shows(rig, result)
    rig.run_self_test()
