"""The tutorial of the ProsRegNet module."""

import numpy as np
import qt
import slicer
from desktop.patients import ORIGINS_LPS, case_of
from desktop.user import in_a_fresh_slicer

from prosregnet import load_result
from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.case.file import read_case
from prosregnet.io.palette import YELLOW
from prosregnet.scene import markups
from prosregnet.scene.histology.panes import MRI, OVERLAY, SECTION, WARPED
from prosregnet.scene.histology.section_nodes import CENTRE_LPS, SPAN_MM, section_to_view
from support.board_case import pixels_of

SPOT_XY = np.array([310.0, 320.0])


def the_first_case_opens_on_its_first_section(user):
    ui = user.open("ProsRegNet")
    user.picture("histology-empty")

    user.click(ui.openCaseButton, case_of(user, "case-a"))

    assert abs(user.aim(MRI).centre_lps[2] - (ORIGINS_LPS["case-a"][2] - 6)) < 0.01, user.aim(MRI).centre_lps
    assert user.words(MRI) == ["R", "L", "case-a · T2 · slice 5 · s01"]
    assert ui.sectionTable.item(0, 0).text() == "s01\ns01.png"
    user.assert_in_sight(ui.registerButton, ui.sideBox, ui.useSliceButton)


def a_resized_window_keeps_the_whole_section_in_sight(user):
    width, height = user.screen

    user.resize(width, height - 100)
    assert abs(user.aim(SECTION).span_mm - SPAN_MM) < 0.1
    user.resize(width, height)


def the_wheel_zooms_the_slide_and_scrolls_the_mri(user):
    span_mm, height_mm = user.aim(SECTION).span_mm, user.aim(MRI).centre_lps[2]

    user.wheel(SECTION, 2)
    user.wheel(MRI, 1)

    assert user.aim(SECTION).span_mm < 0.7 * span_mm and user.aim(SECTION).centre_lps[2] == CENTRE_LPS[2]
    assert abs(user.aim(MRI).centre_lps[2] - height_mm - 3) < 0.01 and user.words(MRI)[2].endswith("slice 6")
    user.click(user.ui.nextButton)


def a_flip_asks_for_the_side_again(user):
    for _ in range(2):
        user.click(user.ui.flipBox)

    assert user.words(SECTION) == ["R?", "L?", "s02 · Side unconfirmed"]
    user.picture("histology-pairing")


def drawing_keeps_the_sides_marked_and_leads_back(user):
    for button, pane, letters in ((user.ui.editGlandButton, MRI, "RL"), (user.ui.drawPartButton, SECTION, "R?L?")):
        user.click(button)

        assert slicer.util.selectedModule() == "SegmentEditor" and "".join(user.words(pane)[:2]) == letters
        assert len(user.overlays(pane)) == 1
        user.picture(f"histology-drawing-{pane.label}")
        user.go_back_from_drawing()
        assert user.layers(MRI)[0] is user.ui.t2Selector.currentNode()


def registering_puts_the_tumour_on_the_patients_left(user):
    ui = user.ui
    user.click(ui.registerButton)

    for pane in (SECTION, WARPED, OVERLAY):
        outline = pixels_of(YELLOW, user.pixels(pane), tolerance=12)
        assert len(outline) > 50 and outline[:, 0].min() > 0.5, pane
    user.assert_in_sight(ui.acceptButton, ui.sideBox, ui.saveResultButton, ui.addCorrectionButton)
    assert "confirmed which side" in ui.reviewLabel.text
    user.click(ui.sideBox)
    assert "confirm" not in ui.reviewLabel.text


def zooming_by_wheel_keeps_the_views_on_the_same_anatomy(user):
    before = user.aim(MRI).centre_lps

    user.wheel(OVERLAY, 3, control=True)

    assert np.linalg.norm(user.aim(MRI).centre_lps - before) > 3
    for pane in (WARPED, OVERLAY):
        np.testing.assert_allclose(user.aim(pane).centre_lps, user.aim(MRI).centre_lps, atol=0.01)
    user.click(user.ui.previousButton)


def escape_cancels_a_point_pair(user):
    user.click(user.ui.addCorrectionButton)
    user.click_in(SECTION, CENTRE_LPS)

    user.press(qt.Qt.Key_Escape)

    assert markups.being_placed(slicer.mrmlScene) is None and not user.panel.status.label.text
    assert not len(markups.points_lps(user.panel.state.node("points-on-section")))


def a_correction_is_placed_and_dragged(user):
    session = user.panel.session
    target = session.result.section("s01").transform.section_to_mri(SPOT_XY) + np.array([2, 0, 0])

    user.click(user.ui.addCorrectionButton)
    user.click_in(SECTION, CENTRE_LPS + np.append(apply_affine(section_to_view(session.current), SPOT_XY), 0))
    user.click_in(MRI, target)
    user.drag_in(MRI, target, target + np.array([0, 2, 0]))

    (pair,) = session.current.entry.corrections
    np.testing.assert_allclose(pair.mri_lps, target + np.array([0, 2, 0]), atol=0.5)
    np.testing.assert_allclose(pair.section_xy, SPOT_XY, atol=4)


def the_case_and_the_judged_result_are_saved(user):
    user.click(user.ui.acceptButton)
    user.picture("histology-review")
    (user.folder / "result").mkdir()

    user.click(user.ui.saveResultButton, user.folder / "result")
    user.click(user.ui.saveCaseButton, user.folder / "typed name")
    user.save_scene("histology.mrb")

    section = load_result(user.folder / "result").sections[0]
    assert (section.state, section.record.corrections) == ("accepted", 1)
    user.assert_in_sight(user.ui.acceptButton, user.ui.saveResultButton)
    assert len(read_case(user.folder / "typed name.json").sections[0].corrections) == 1


@in_a_fresh_slicer
def the_saved_scene_opens_with_its_views(user):
    ui = user.load_scene("histology.mrb", "ProsRegNet")

    assert user.layers(OVERLAY) == (ui.t2Selector.currentNode(), user.panel.state.node("histology"))
    assert user.words(OVERLAY)[2] == "s01 · Accepted"
    assert abs(user.aim(OVERLAY).centre_lps[2] - (ORIGINS_LPS["case-a"][2] - 6)) < 0.01
    assert len(pixels_of(YELLOW, user.pixels(OVERLAY), tolerance=12)) > 50


def it_opens_as_well_from_within_the_module(user):
    user.close_scene()

    user.load_scene("histology.mrb", "ProsRegNet")

    assert user.words(OVERLAY)[2] == "s01 · Accepted"
