import shutil

import numpy as np
import pytest

from support.rig import Rig, aim_of, words_in, zoom_by_hand  # isort: split

from prosregnet.api.restain import register_restain
from prosregnet.geometry.affine import apply_affine
from prosregnet.io.annotations.drawing import read_annotations
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.slide_pair import write_slide_pair
from prosregnet.results.restain import PanelResult, RestainResult
from prosregnet.scene import markups
from prosregnet.scene.restain.panes import PANEL_PANES, PANES
from prosregnet.scene.volumes import volume_from_node
from support.slide_pairs import NAMES, POINTS, SHIFT, multiplex, saved, section


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return write_slide_pair(tmp_path_factory.mktemp("pair"), size=(1200, 900), angle_deg=-70, scale=0.8)


@pytest.fixture(scope="module")
def result(pair, tmp_path_factory):
    return register_restain(pair.fixed_path, pair.moving_path, tmp_path_factory.mktemp("out"), deformable=True)


@pytest.fixture
def rig(pair):
    with Rig("RestainRegistration") as rig:
        rig.ui.fusionCombo.currentIndex = 0
        rig.click(rig.ui.fixedButton, pair.fixed_path)
        rig.click(rig.ui.movingButton, pair.moving_path)
        yield rig


def transform_of(rig):
    return rig.panel.presenter.pairing.alignment.transform


def worst_error_px(pair, transform):
    return pair.errors_px(transform.fixed_to_moving(pair.landmarks)).max()


def detail(rig, role):
    return volume_from_node(rig.panel.state.node(f"{role}_detail"))


def likeness(rig):
    fixed, moving = (rig.view_picture(pane)[100:-100, 100:-100, 0].ravel() for pane in PANES.values())
    return np.corrcoef(fixed, moving)[0, 1]


def test_aligning_makes_the_views_agree_and_exports_a_result(rig, pair, tmp_path):
    assert not rig.ui.exportButton.enabled
    rig.click(rig.ui.annotationsButton, pair.annotations_path)
    rig.click(rig.ui.fullResolutionButton)
    before = likeness(rig)

    rig.click(rig.ui.alignButton)
    rig.ui.writeImageCheck.checked = True
    rig.click(rig.ui.exportButton, tmp_path)

    assert before < 0.3 < 0.6 < likeness(rig)
    assert "Mirrored" in rig.ui.summaryLabel.text and not rig.ui.doubtsLabel.visible
    exported = RestainResult.load(tmp_path / "slide-alignment")
    assert exported.transform.affine == pytest.approx(transform_of(rig).affine, abs=1e-6)
    assert worst_error_px(pair, exported.transform) < 0.3
    tumour = read_annotations(exported.folder / "annotations.geojson")["Tumor"]
    assert tumour.hausdorff_distance(pair.tumour) < 0.5 and (exported.folder / "aligned.ome.tif").exists()


def test_zooming_in_shows_the_slides_own_pixels_where_the_view_is(rig, pair):
    for pane in PANES.values():
        aim_of(pane).look_at((700, 300, 0), span_mm=120)
    rig.wait()

    shown = detail(rig, "fixed")
    corner = shown.grid.index_to_lps[:2, 3]
    with open_slide(pair.fixed_path) as slide:
        assert np.array_equal(shown.array[0], slide.read_region(corner, shown.grid.size[:2]))
    assert corner + np.divide(shown.grid.size[:2], 2) == pytest.approx([700, 300], abs=2)


def test_the_views_share_their_zoom_and_crosshair(rig):
    fixed, moving = map(aim_of, PANES.values())
    crosshair = rig.scene.GetSingletonNode("default", "vtkMRMLCrosshairNode")

    zoom_by_hand(PANES["moving"], 300)
    crosshair.SetCursorPositionXYZ((10, 20, 0), moving.node)

    assert fixed.node.GetFieldOfView()[0] == pytest.approx(300)
    assert crosshair.GetCrosshairRAS() == pytest.approx(fixed.node.GetXYToRAS().MultiplyPoint((10, 20, 0, 1))[:3])


def test_blend_and_checkerboard_mix_both_slides(rig):
    fixed, moving = (detail(rig, role).array[0].astype(int) for role in PANES)

    rig.ui.fusionCombo.currentIndex = 1
    rig.ui.shareSlider.value = 25
    assert np.abs(detail(rig, "moving").array[0] - (0.75 * fixed + 0.25 * moving)).max() <= 0.51

    rig.ui.fusionCombo.currentIndex = 2
    board = detail(rig, "moving").array[0]
    assert np.array_equal(board[256:320, 256:320], fixed[256:320, 256:320])
    assert np.array_equal(board[256:320, 320:384], moving[256:320, 320:384])


def test_nudges_move_the_slide_as_the_buttons_say_and_can_be_undone(rig):
    start, middle = transform_of(rig), rig.panel.presenter.display.centre_xy
    spot = start.fixed_to_moving([middle + np.array([100, 0])])
    rig.ui.stepSpin.value, rig.ui.turnSpin.value = 10, 90

    for button, expected in (
        ("right", (110, 0)),
        ("anticlockwise", (0, -110)),
        ("left", (-10, -110)),
        ("mirror", (10, -110)),
    ):
        rig.click(getattr(rig.ui, f"{button}Button"))
        assert transform_of(rig).moving_to_fixed(spot)[0] - middle == pytest.approx(expected, abs=1e-6)
    for _ in range(4):
        rig.click(rig.ui.undoButton)

    assert transform_of(rig) is start and not rig.ui.undoButton.enabled


def test_rough_point_pairs_start_an_alignment_that_refining_finishes(rig, pair):
    points = pair.landmarks[[0, 4, 22]]
    seen = transform_of(rig).moving_to_fixed(
        apply_affine(pair.fixed_to_moving, points + np.array([[4, 0], [0, -5], [3, 3]]))
    )
    for button, spots in ((rig.ui.fixedPointButton, points), (rig.ui.movingPointButton, seen)):
        rig.click(rig.ui.fitPointsButton, error=True)
        for spot in spots:
            rig.click(button)
            rig.place([*spot, 0])

    rig.click(rig.ui.fitPointsButton)
    assert 1 < worst_error_px(pair, transform_of(rig)) < 15
    assert markups.points_lps(rig.panel.state.node("moving_points"))[:, :2] == pytest.approx(points, abs=1e-3)

    rig.click(rig.ui.refineButton)
    assert worst_error_px(pair, transform_of(rig)) < 0.3


def test_a_wrong_alignment_by_hand_is_exported_as_it_is_and_flagged(rig, tmp_path):
    rig.click(rig.ui.mirrorButton)

    rig.click(rig.ui.exportButton, tmp_path)

    exported = RestainResult.load(tmp_path / "slide-alignment")
    assert exported.transform.affine == pytest.approx(transform_of(rig).affine, abs=1e-6)
    assert exported.record.review and rig.ui.doubtsLabel.visible


def test_a_saved_scene_keeps_a_deformed_result_even_if_a_slide_moves(rig, pair, result, tmp_path):
    rig.click(rig.ui.openResultButton, result.folder)
    rig.click(rig.ui.upButton)
    expected = transform_of(rig).fixed_to_moving(pair.landmarks)

    rig.save_and_reopen(tmp_path / "scene.mrb")
    moved = shutil.move(pair.moving_path, tmp_path)
    try:
        rig.click(rig.ui.fullResolutionButton, error=True)
        rig.click(rig.ui.movingButton, moved)
    finally:
        shutil.copy(moved, pair.moving_path)

    assert transform_of(rig).field is not None
    assert transform_of(rig).fixed_to_moving(pair.landmarks) == pytest.approx(expected, abs=1e-9)


def test_a_panel_is_aligned_shown_adjusted_saved_and_exported(tmp_path):
    he, ki67 = saved(tmp_path / "he.png", section()[0]), saved(tmp_path / "Doe_ki67.png", section()[1][::-1])
    blank = saved(tmp_path / "blank.png", np.full((600, 800, 3), 244, np.uint8))
    panes = list(PANEL_PANES.values())[:4]
    with Rig("RestainRegistration") as rig:
        rig.click(rig.ui.fixedButton, he)
        rig.click(rig.ui.addSlidesButton, [he, ki67, blank, multiplex(tmp_path / "m.ome.tif", NAMES)])
        rig.click(rig.ui.alignButton)
        zoom_by_hand(panes[3], 300)
        rig.wait()

        assert [words_in(pane)[-1] for pane in panes[1:]] == [
            "> Slide 1 (ki67): aligned",
            "Slide 2: not aligned, needs review",
            "Slide 3: aligned",
        ]
        assert [aim_of(pane).node.GetFieldOfView()[0] for pane in panes] == pytest.approx([300] * 4)
        fixed, first, nuclei = (detail(rig, role).array[..., 0].ravel() for role in ("fixed", "moving", "moving3"))
        assert np.corrcoef(fixed, nuclei)[0, 1] < -0.5 < 0.5 < np.corrcoef(fixed, first)[0, 1]

        rig.ui.selectedCombo.currentIndex = 1
        rig.click(rig.ui.removeSlideButton)
        rig.click(rig.ui.rightButton)
        rig.save_and_reopen(tmp_path / "scene.mrb")
        rig.ui.mergeCheck.checked = True
        rig.click(rig.ui.exportButton, tmp_path)
        nudged, untouched = PanelResult.load(tmp_path / "slide-alignment").slides.values()

        assert nudged.map_points([[410, 100]], to="moving")[0] == pytest.approx([400, 499], abs=0.3)
        assert (nudged.record.method, untouched.record.review) == ("given", [])
        assert untouched.map_points(POINTS, to="moving") == pytest.approx(POINTS + SHIFT, abs=0.5)
        assert (tmp_path / "slide-alignment" / "merged.ome.tif").exists()

        rig.click(rig.ui.openResultButton, tmp_path / "slide-alignment", True)
        assert words_in(panes[2])[-1] == "Slide 2: aligned"


def test_a_bad_file_is_refused_and_changes_nothing(rig, pair, tmp_path):
    (tmp_path / "empty.svs").touch()

    rig.click(rig.ui.movingButton, tmp_path / "empty.svs", error=True)

    assert "empty" in rig.error and pair.moving_path.name in rig.ui.movingLabel.text


def test_the_self_test_passes_and_closing_the_scene_empties_the_panel():
    with Rig("RestainRegistration") as rig:
        rig.run_self_test()
        assert "Tumor" in rig.ui.classesLabel.text

    assert rig.ui.fixedLabel.text == "None" and not rig.ui.alignButton.enabled
