"""The tutorial of the RestainRegistration module."""

import numpy as np
from desktop.user import in_a_fresh_slicer
from PIL import Image

from prosregnet import load_result
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.restaining import placement, rescanned, restained
from prosregnet.scene.restain.panes import PANEL_PANES, PANES

FIXED, MOVING = PANES.values()


def _likeness(user):
    fixed, moving = (user.pixels(pane)[150:400, 100:350, 0].ravel() for pane in (FIXED, MOVING))
    return np.corrcoef(fixed, moving)[0, 1]


def the_demo_opens_unaligned(user):
    ui = user.open("RestainRegistration")

    user.click(ui.demoButton)

    assert user.words(MOVING) == ["Moving: not aligned"] and user.pixels(FIXED).std() > 10
    user.assert_in_sight(ui.alignButton, ui.exportButton)


def aligned_slides_agree_however_they_are_zoomed(user):
    user.click(user.ui.alignButton)

    user.wheel(MOVING, 3)
    user.wheel(FIXED, 3, control=True)

    np.testing.assert_allclose(user.aim(MOVING).centre_lps, user.aim(FIXED).centre_lps, atol=0.01)
    assert user.words(MOVING) == ["Moving: aligned"] and _likeness(user) > 0.5


def the_checkerboard_mixes_the_slides(user):
    user.click(user.ui.fitButton)
    plain = user.pixels(MOVING)

    user.choose(user.ui.fusionCombo, "Checkerboard")

    assert 0.05 < (user.pixels(MOVING) != plain).any(axis=-1).mean() < 0.6
    user.choose(user.ui.fusionCombo, "Moving slide")


def a_nudge_is_undone_and_the_alignment_is_exported(user):
    user.click(user.ui.rightButton)
    assert user.words(MOVING) == ["Moving: moved by hand"]
    user.click(user.ui.undoButton)

    user.click(user.ui.exportButton, user.folder)

    assert abs(load_result(user.folder / "slide-alignment").transform.rotation_deg - 137) < 0.1


def further_stains_are_aligned_and_shown_as_a_panel(user):
    with open_slide(load_result(user.folder / "slide-alignment").record.inputs["fixed"].path) as slide:
        picture = slide.thumbnail(1000)
    paths, panes = [user.folder / "p63.png", user.folder / "dapi.png"], list(PANEL_PANES.values())[:4]
    for path, stain, angle_deg in zip(paths, ("haematoxylin", "fluorescence"), (40, 250), strict=True):
        stained = restained(picture, stain, np.random.default_rng(0))
        scan = rescanned(stained, *placement(picture.shape[1::-1], angle_deg), on_black=stain == "fluorescence")
        Image.fromarray(scan).save(path)

    user.click(user.ui.addSlidesButton, paths)
    user.click(user.ui.alignButton)
    user.wheel(panes[3], 2)

    assert [user.words(pane) for pane in panes[2:]] == [["Slide 2 (p63): aligned"], ["Slide 3 (dapi): aligned"]]
    for pane in panes:
        np.testing.assert_allclose(user.aim(pane).centre_lps, user.aim(FIXED).centre_lps, atol=0.01)
        assert user.pixels(pane).std() > 10
    user.assert_in_sight(user.ui.alignButton, user.ui.exportButton)
    user.picture("restain-module")
    user.save_scene("slides.mrb")


@in_a_fresh_slicer
def the_saved_scene_opens_with_its_views(user):
    user.load_scene("slides.mrb", "RestainRegistration")

    last = PANEL_PANES["moving3"]
    assert user.words(last) == ["Slide 3 (dapi): aligned"] and user.pixels(last).std() > 10
    user.close_scene()
