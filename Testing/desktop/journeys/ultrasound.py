"""The tutorial of the MRTRUSRegistration module."""

import numpy as np
import qt
import slicer
from desktop.user import in_a_fresh_slicer

from prosregnet.geometry.affine import apply_affine
from prosregnet.scene import markups, transforms
from prosregnet.scene.trus.panes import LOWER, UPPER
from prosregnet.trus.working.contour import contour_of, distances_at


def _pose(user):
    return transforms.fixed_to_moving_lps(user.panel.presenter.inputs.transform)


def _estimate_mm(user):
    return user.panel.presenter.live.assessment.error_mm


def the_demo_opens_on_the_gland(user):
    ui = user.open("MRTRUSRegistration")

    user.click(ui.demoButton)

    assert user.layers(UPPER[0])[0] is ui.mrSelector.currentNode()
    assert user.layers(LOWER[0]) == (ui.trusSelector.currentNode(), ui.mrSelector.currentNode())
    assert user.words(LOWER[0])[:2] == ["R?", "L?"]
    user.assert_in_sight(ui.registerButton, ui.exportButton, ui.estimateLabel)


def registering_lowers_the_estimate(user):
    before_mm = _estimate_mm(user)

    user.click(user.ui.registerButton)

    assert _estimate_mm(user) < min(before_mm, 7)
    assert "good" in user.ui.estimateLabel.text and user.panel.presenter.inputs["found_gland"] in user.overlays(
        LOWER[0]
    )


def a_slider_moves_the_pose_and_a_kept_one_is_restored(user):
    ui, registered = user.ui, _pose(user)
    user.click(ui.keepButton)

    ui.shiftLSlider.value = 12
    user.wait()

    assert abs(np.linalg.norm((_pose(user) - registered)[:3, 3]) - 12) < 0.01
    user.click(ui.refineButton)
    assert np.linalg.norm((_pose(user) - registered)[:3, 3]) > 10
    user.click(ui.compareButton)
    assert user.words(UPPER[0])[2].startswith("Kept")
    user.click(ui.compareButton)
    user.click(ui.restoreButton)
    np.testing.assert_allclose(_pose(user), registered, atol=1e-6)


def a_guide_pair_steers_when_it_is_placed_and_dragged(user):
    ui, unguided = user.ui, _pose(user)
    on_mr = user.aim(UPPER[0]).centre_lps + np.array([-10, -6, 0])
    seen = on_mr + np.array([4, 0, 0])

    user.click(ui.placeMrGuideButton)
    user.click_in(UPPER[0], on_mr)
    user.click(ui.placeTrusGuideButton)
    user.click_in(LOWER[0], seen)

    np.testing.assert_allclose(apply_affine(_pose(user), on_mr), apply_affine(unguided, seen), atol=1.8)
    placed, (start,) = _pose(user), markups.points_lps(ui.trusGuideSelector.currentNode())
    user.panel.presenter.display.look_at(start)
    user.drag_in(LOWER[0], start, start + np.array([-8, 0, 0]))
    assert 3 < (apply_affine(placed, on_mr) - apply_affine(_pose(user), on_mr))[0] < 8
    user.assert_in_sight(ui.guideLabel, ui.nudgeButton, ui.registerButton)
    user.picture("ultrasound-guide")
    for selector in (ui.mrGuideSelector, ui.trusGuideSelector):
        selector.setCurrentNode(None)
    user.wait()
    np.testing.assert_allclose(_pose(user), unguided, atol=1e-6)


def the_found_contour_is_given_only_once_it_is_nudged(user):
    ui, inputs = user.ui, user.panel.presenter.inputs
    user.click(ui.editGlandButton)
    assert slicer.util.selectedModule() == "SegmentEditor"
    user.open("MRTRUSRegistration")
    assert ui.trusGlandSelector.currentNode() is None
    user.panel.presenter.display.look_at(np.zeros(3))
    click = np.array([23.0, 0, 0])
    on_trus = apply_affine(_pose(user), click)

    user.click(ui.nudgeButton)
    user.click_in(LOWER[0], click)

    assert ui.trusGlandSelector.currentNode() in user.overlays(LOWER[0])
    assert abs(distances_at(contour_of(inputs.scans().trus_gland).distance_mm, on_trus[None])[0][0]) < 1.5
    user.picture("ultrasound-nudged")
    ui.trusGlandSelector.setCurrentNode(None)
    user.wait()


def the_elastic_stage_bends_the_ultrasound_and_follows_a_drag(user):
    ui = user.ui
    user.click(ui.registerButton)
    rigid = user.pixels(LOWER[0]).astype(int)

    user.click(ui.elasticCheck)

    elastic = user.pixels(LOWER[0]).astype(int)
    assert np.abs(elastic - rigid).mean() > 1 and "elastic" in user.words(LOWER[0])[2]
    ui.shiftLSlider.value = 5
    user.wait()
    assert np.abs(user.pixels(LOWER[0]) - elastic).mean() > 1
    user.click(ui.registerButton)


def the_views_centre_on_a_target(user):
    user.click(user.ui.nextTargetButton)
    user.click(user.ui.handlesCheck)

    (target,) = markups.points_lps(user.ui.targetsSelector.currentNode())
    for pane in (*UPPER, *LOWER):
        np.testing.assert_allclose(user.aim(pane).centre_lps, target, atol=0.3)
    user.picture("ultrasound-handles")
    user.click(user.ui.handlesCheck)


def a_core_is_placed_and_escape_places_none(user):
    spot = user.aim(LOWER[0]).centre_lps + np.array([-8, 0, 0])

    user.click(user.ui.placeCoreButton)
    user.click_in(LOWER[0], spot)
    user.click(user.ui.placeCoreButton)
    user.press(qt.Qt.Key_Escape)

    np.testing.assert_allclose(markups.points_lps(user.ui.coresSelector.currentNode()), [spot], atol=1)
    assert markups.being_placed(slicer.mrmlScene) is None


def the_confirmed_pose_is_exported(user):
    user.click(user.ui.confirmCheck)
    user.picture("mr-trus-module")

    user.click(user.ui.exportButton, user.folder)
    user.click(user.ui.mapCoresButton)

    assert (user.folder / "ultrasound-space" / "targets.mrk.json").exists() and user.words(LOWER[0])[:2] == ["R", "L"]
    assert (user.folder / "ultrasound-space" / "transform.h5").exists()
    np.save(user.folder / "pose.npy", _pose(user))
    user.save_scene("ultrasound.mrb")


@in_a_fresh_slicer
def the_saved_scene_opens_with_its_views_and_pose(user):
    ui = user.load_scene("ultrasound.mrb", "MRTRUSRegistration")

    assert user.layers(LOWER[0]) == (ui.trusSelector.currentNode(), ui.mrSelector.currentNode())
    assert user.pixels(LOWER[0]).std() > 10 and ui.confirmCheck.checked and ui.elasticCheck.checked
    np.testing.assert_allclose(_pose(user), np.load(user.folder / "pose.npy"), atol=1e-6)


def find_gland_outlines_the_mr_in_a_new_segmentation(user):
    earlier = user.ui.mrGlandSelector.currentNode()

    user.click(user.ui.findGlandButton)

    assert earlier not in user.overlays(UPPER[0]) and user.ui.mrGlandSelector.currentNode() in user.overlays(UPPER[0])
    user.picture("ultrasound-found-gland")
    user.close_scene()
