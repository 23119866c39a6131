"""The tutorial's specimen that was cut into slanted blocks, with sections in quarters."""

import numpy as np
from desktop.user import in_a_fresh_slicer

from prosregnet import load_result
from prosregnet.io.palette import YELLOW
from prosregnet.phantoms.specimen import write_specimen
from prosregnet.scene import markups
from prosregnet.scene.histology.panes import MRI, OVERLAY, SECTION, SIDE, SOLID
from prosregnet.scene.histology.specimen.display import PIECE_HANDLES, PLANE_HANDLES
from support.board_case import pixels_of


def _handles(user, role):
    return markups.points_lps(user.panel.state.node(role))


def the_planes_and_the_assembly_show(user):
    ui = user.open("ProsRegNet")
    user.click(ui.openCaseButton, write_specimen(user.folder / "case", blocks=(2, 3, 4, 5), quartered=(3,)).case_path)
    user.click(ui.nextButton)

    user.turn_to(ui.specimenPage)
    user.wait()

    assert user.words(SIDE)[:2] == ["A", "P"] and user.words(SECTION) == ["R", "L", "s03"]
    assert user.aim(MRI).faces(user.panel.session.level_of(user.panel.session.current).plane)
    assert pixels_of(YELLOW, user.pixels(SECTION), tolerance=12)[:, 0].mean() > 0.5
    user.assert_in_sight(ui.leanBackSlider, ui.pieceTurnSlider, ui.registerButton)


def the_planes_are_found_again(user):
    ui, true_deg = user.ui, user.panel.session.slant.lean_deg
    ui.leanBackSlider.value, ui.heightSlider.value = 5, 3

    user.click(ui.findPlanesButton)

    user.picture("specimen-found")
    assert user.aim(MRI).faces(user.panel.session.level_of(user.panel.session.current).plane)
    np.testing.assert_allclose([ui.leanLeftSlider.value, ui.leanBackSlider.value], true_deg, atol=6)
    assert not ui.planesBox.checked and ui.tiltLabel.text.startswith("Tilted")


def registering_gives_a_solid_lesion(user):
    user.click(user.ui.registerButton)
    assert pixels_of(YELLOW, user.pixels(OVERLAY), tolerance=12)[:, 0].min() > 0.5
    user.picture("specimen-review")

    user.turn_to(user.ui.specimenPage)
    user.wait()

    assert user.panel.state.node("specimen-interpolated") in user.overlays(SOLID)
    user.picture("histology-specimen")


def a_piece_and_the_planes_are_dragged(user):
    ui, piece = user.ui, _handles(user, PIECE_HANDLES)[0]
    lean_deg, height_mm = ui.leanBackSlider.value, user.aim(MRI).centre_lps[2]

    user.drag_in(SECTION, piece, piece + np.array([1.5, 0, 0]))
    for index, step_mm in ((0, 1), (1, 2)):
        handle = _handles(user, PLANE_HANDLES)[index]
        user.drag_in(SIDE, handle, handle + np.array([0, 0, step_mm]))

    assert abs(user.panel.session.current.centre_mm[0] - piece[0] - 1.5) < 0.5
    assert 2 < ui.leanBackSlider.value - lean_deg < 7 and 0.4 < user.aim(MRI).centre_lps[2] - height_mm < 1.6
    assert ui.currentLabel.text.endswith("register again") and not ui.planesBox.checked


def the_result_is_saved_as_it_was_laid(user):
    normal_lps = user.panel.session.draft.cutting.normal_lps
    (user.folder / "result").mkdir()

    user.click(user.ui.planesBox)
    user.click(user.ui.registerButton)
    user.click(user.ui.saveResultButton, user.folder / "result")
    user.save_scene("specimen.mrb")

    np.testing.assert_allclose(load_result(user.folder / "result").record.cutting.normal_lps, normal_lps, atol=1e-6)


@in_a_fresh_slicer
def the_saved_scene_opens_on_its_plane(user):
    user.load_scene("specimen.mrb", "ProsRegNet")

    assert user.aim(OVERLAY).faces(user.panel.session.level_of(user.panel.session.current).plane)
    assert len(pixels_of(YELLOW, user.pixels(OVERLAY), tolerance=12)) > 50
