"""The tutorial of the MRTRUSRegistration module."""

import numpy as np
import qt
import slicer
from desktop.user import in_a_fresh_slicer

from prosregnet.scene import markups, transforms
from prosregnet.scene.trus.panes import LOWER, UPPER


def _pose(user):
    return transforms.fixed_to_moving_lps(user.ui.trusSelector.currentNode().GetParentTransformNode())


def _estimate_mm(user):
    return float(user.ui.estimateLabel.text.split()[0])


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


def a_slider_moves_the_pose_and_a_kept_one_is_restored(user):
    ui, registered = user.ui, _pose(user)
    user.click(ui.keepButton)

    ui.shiftLSlider.value = 12
    user.wait()

    assert abs(np.linalg.norm((_pose(user) - registered)[:3, 3]) - 12) < 0.01
    user.click(ui.compareButton)
    assert user.words(UPPER[0])[2].startswith("Kept")
    user.click(ui.compareButton)
    user.click(ui.restoreButton)
    np.testing.assert_allclose(_pose(user), registered, atol=1e-6)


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
    np.save(user.folder / "pose.npy", _pose(user))
    user.save_scene("ultrasound.mrb")


@in_a_fresh_slicer
def the_saved_scene_opens_with_its_views_and_pose(user):
    ui = user.load_scene("ultrasound.mrb", "MRTRUSRegistration")

    assert user.layers(LOWER[0]) == (ui.trusSelector.currentNode(), ui.mrSelector.currentNode())
    assert user.pixels(LOWER[0]).std() > 10 and ui.confirmCheck.checked
    np.testing.assert_allclose(_pose(user), np.load(user.folder / "pose.npy"), atol=1e-6)
    user.close_scene()
