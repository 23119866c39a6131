"""Two patients and all the modules in turn: no view may show what belongs to another."""

import numpy as np
import slicer
from desktop.patients import ORIGINS_LPS, case_of, result_of
from desktop.user import in_a_fresh_slicer

from prosregnet.scene.histology import panes as histology
from prosregnet.scene.restain import panes as restain
from prosregnet.scene.review import panes as board
from prosregnet.scene.trus import panes as trus
from prosregnet.scene.volumes import grid_of_node

USERS_LAYOUT = slicer.app.layoutManager().layout


def assert_shows_only(user, panes, name):
    """The patients lie far apart, so where a node lies tells whose it is."""
    for pane in panes:
        assert abs(user.aim(pane).centre_lps[2] - ORIGINS_LPS[name][2]) < 25, pane
        for node in filter(None, (*user.layers(pane), *user.overlays(pane))):
            bounds = np.zeros(6)
            node.GetRASBounds(bounds)
            assert bounds[4] > bounds[5] or abs(bounds[4:].mean() - ORIGINS_LPS[name][2]) < 25, node.GetName()


def load_by_hand(user, name):
    folder = case_of(user, name).parent
    volume = slicer.util.loadVolume(str(folder / "t2.nii.gz"), {"name": name})
    return volume, slicer.util.loadSegmentation(str(folder / "gland.nii.gz"))


def the_board_opens_on_the_section_that_it_names(user):
    result_of(user, "case-a")
    ui = user.open("TumorBoardReview")

    user.click(ui.addButton, result_of(user, "case-b").parent)

    assert ui.patientLabel.text == "case-a"
    assert_shows_only(user, board.SLICES, "case-a")
    assert all(user.panel.presenter.place.section.level.holds(user.aim(pane).centre_lps) for pane in board.SLICES)
    user.assert_in_sight(ui.acceptButton, ui.nextSliceButton, ui.nextPatientButton)
    user.picture("board")


def the_board_keeps_its_patient_while_another_is_drawn_on(user):
    ui = user.open("ProsRegNet")
    user.click(ui.openCaseButton, case_of(user, "case-b"))
    assert_shows_only(user, [histology.MRI], "case-b")
    user.click(ui.editGlandButton)
    assert_shows_only(user, [histology.MRI], "case-b")

    user.open("TumorBoardReview")

    assert user.layers(board.T2)[0] is not None
    assert_shows_only(user, board.SLICES, "case-a")


def what_is_loaded_meanwhile_stays_out_of_the_views(user):
    load_by_hand(user, "case-b")
    user.settle()

    assert_shows_only(user, board.SLICES, "case-a")


def changing_and_removing_patients_leaves_nothing_behind(user):
    user.click(user.ui.nextPatientButton)
    assert_shows_only(user, board.SLICES, "case-b")
    user.click(user.ui.removeButton)
    assert_shows_only(user, board.SLICES, "case-a")

    user.click(user.ui.removeButton)

    assert all(user.layers(pane) == (None, None) and not user.overlays(pane) for pane in board.SLICES)


def leaving_a_module_gives_the_users_layout_back(user):
    user.open("Data")
    volume, gland = load_by_hand(user, "case-a")

    manager = slicer.app.layoutManager()
    assert manager.layout == USERS_LAYOUT and manager.sliceWidget("Red").sliceLogic().GetNthLayerVolumeNode(0) is volume
    assert gland.GetDisplayNode().GetVisibility("vtkMRMLSliceNodeRed")


def a_users_gland_does_not_stay_on_the_next_t2(user):
    ui = user.open("ProsRegNet")
    user.click(ui.newCaseButton, True)
    (first, gland), (second, _) = load_by_hand(user, "case-a"), load_by_hand(user, "case-b")
    ui.t2Selector.setCurrentNode(first)
    ui.glandSelector.setCurrentNode(gland)
    user.wait()
    assert user.panel.session.mri.gland.any() and len(user.overlays(histology.MRI)) == 1

    user.click(ui.newCaseButton, True)
    ui.t2Selector.setCurrentNode(second)
    user.wait()

    assert user.layers(histology.MRI) == (second, None) and not user.overlays(histology.MRI)
    assert_shows_only(user, [histology.MRI], "case-b")
    slicer.mrmlScene.RemoveNode(second)
    user.wait()
    assert ui.t2Selector.currentNode() is None and slicer.app.layoutManager().layout == USERS_LAYOUT


def the_ultrasounds_views_hold_only_its_pair_and_its_gland_is_used(user):
    before = set(slicer.util.getNodesByClass("vtkMRMLDisplayableNode"))
    ui = user.open("MRTRUSRegistration")
    user.click(ui.demoButton)
    gland = ui.mrGlandSelector.currentNode()

    ui.mrGlandSelector.setCurrentNode(None)
    ui.mrGlandSelector.setCurrentNode(gland)
    user.wait()

    assert ui.mrGlandSelector.currentSegmentID() == "gland" == user.panel.presenter.inputs.segment_ids["mr_gland"]
    for pane in (*trus.UPPER, *trus.LOWER):
        assert gland in user.overlays(pane) and not before & {*user.layers(pane), *user.overlays(pane)}
    user.assert_in_sight(ui.registerButton, ui.exportButton, ui.estimateLabel)
    user.picture("ultrasound")


def the_blend_follows_its_slider_and_the_checkerboard_is_opaque(user):
    ui, pictures = user.ui, []
    for share in (0, 80):
        ui.opacitySlider.value = share
        user.wait()
        pictures.append(user.pixels(trus.LOWER[0]).astype(int))
        assert [user.opacity(pane) for pane in trus.LOWER] == [share / 100] * 3

    user.click(ui.checkerboardCheck)

    assert np.abs(pictures[0] - pictures[1]).mean() > 5 and [user.opacity(pane) for pane in trus.LOWER] == [1] * 3
    assert np.allclose(user.aim(trus.LOWER[0]).centre_lps, user.aim(trus.UPPER[0]).centre_lps, atol=0.01)
    assert grid_of_node(user.layers(trus.UPPER[0])[0]).matches(grid_of_node(ui.mrSelector.currentNode()))


def the_two_slides_stay_on_the_same_spot_under_the_wheel(user):
    fixed, moving = restain.PANES.values()
    user.click(user.open("RestainRegistration").demoButton)
    span = user.aim(fixed).span_mm
    user.picture("slides")

    user.wheel(moving, 2)
    user.wheel(fixed, 2, control=True)

    assert user.aim(fixed).span_mm < span / 2 and not user.overlays(fixed)
    np.testing.assert_allclose(user.aim(moving).centre_lps, user.aim(fixed).centre_lps, atol=0.01)
    user.assert_in_sight(user.ui.alignButton, user.ui.exportButton)


def a_scene_is_saved_at_the_board_and_closed(user):
    user.click(user.open("TumorBoardReview").demoButton)
    user.save_scene("board.mrb")

    user.close_scene()

    assert user.ui.patientLabel.text == "No patient"


@in_a_fresh_slicer
def the_boards_demo_is_still_there_in_the_saved_scene(user):
    user.load_scene("board.mrb", "TumorBoardReview")

    assert None not in user.layers(board.OVERLAY) and user.pixels(board.OVERLAY).std() > 10
