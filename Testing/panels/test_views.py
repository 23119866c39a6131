"""The views that all modules share, under what the desktop application does to them."""

import numpy as np
import pytest
import slicer
import vtk
from PySide6.QtCore import Qt

from support.rig import Rig, aim_of, column, layers_of, overlays_of, turn_wheel, wait_until, words_in

# isort: split
from prosregnet import load_result
from prosregnet.histology.case.file import read_case
from prosregnet.io.palette import YELLOW
from prosregnet.scene import markups
from prosregnet.scene.histology import panes as histology
from prosregnet.scene.restain import panes as restain
from prosregnet.scene.review import panes as board
from prosregnet.scene.trus import panes as trus
from prosregnet.scene.trus.demo import load_phantom
from support.board_case import pixels_of
from support.cases import CaseCopy
from support.fusion import fusion_phantom
from support.released import unpack_released
from support.slicer_app import layout_manager
from support.slicer_layout import USERS_LAYOUT


@pytest.fixture
def case_path(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case", slice(1)).save()


@pytest.fixture
def rig(case_path):
    """The first case after Slicer has started."""
    with Rig("ProsRegNet") as rig:
        layout_manager.restart()
        rig.click(rig.ui.openCaseButton, case_path)
        yield rig


@pytest.fixture
def fusion():
    """Only the MR is chosen, so no network runs."""
    with Rig("MRTRUSRegistration") as rig:
        nodes = load_phantom(rig.scene, fusion_phantom())
        rig.ui.mrSelector.setCurrentNode(nodes["mr"])
        yield rig, nodes


@pytest.fixture
def vtk_log():
    earlier, window = vtk.vtkOutputWindow.GetInstance(), vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(window)
    yield window
    vtk.vtkOutputWindow.SetInstance(earlier)


def shown_in(panes):
    return {node for pane in panes for node in (*layers_of(pane), *overlays_of(pane))} - {None}


def test_the_first_case_opens_on_its_first_section(rig):
    wait_until(lambda: True)

    assert aim_of(histology.MRI).centre_lps[2] == pytest.approx(-6)
    assert rig.ui.sectionTable.item(0, 0).text() == "s01\ns01.png"


def test_the_board_keeps_its_patient_while_another_is_drawn_on(phantom_result, case_path):
    with Rig("TumorBoardReview") as review:
        review.click(review.ui.addButton, phantom_result.folder)
        own = shown_in(board.SLICES)
        other = Rig("ProsRegNet", keep_scene=True)
        other.click(other.ui.openCaseButton, case_path)
        other.click(other.ui.editGlandButton)
        assert words_in(histology.MRI)[:2] == ["R", "L"] and not own & shown_in([histology.MRI])

        review.enter()

        assert shown_in(board.SLICES) == own and layers_of(board.T2)[0] is not other.segment_editor.source


def test_what_is_loaded_meanwhile_is_drawn_only_in_slicers_own_views(rig):
    own, loaded = shown_in([histology.MRI]), load_phantom(rig.scene, fusion_phantom())
    wait_until(lambda: True)
    assert shown_in([histology.MRI]) == own

    slicer.util.selectModule("Data")

    assert layout_manager.layout == USERS_LAYOUT and layers_of(histology.MRI) == (None, None)
    assert loaded["targets"].GetDisplayNode().GetVisibility("vtkMRMLSliceNodeRed")


def test_a_users_gland_does_not_stay_on_the_next_t2(rig):
    first, second = (load_phantom(rig.scene, fusion_phantom()) for _ in range(2))
    rig.ui.t2Selector.setCurrentNode(first["mr"])
    rig.ui.glandSelector.setCurrentNode(first["mr_gland"])
    assert len(overlays_of(histology.MRI)) == 1

    rig.click(rig.ui.newCaseButton, True)
    assert layers_of(histology.MRI) == (None, None)
    rig.ui.t2Selector.setCurrentNode(second["mr"])

    assert shown_in([histology.MRI]) == {second["mr"]}


def test_a_removed_volume_is_not_replaced_by_another(rig, vtk_log):
    load_phantom(rig.scene, fusion_phantom())

    rig.scene.RemoveNode(rig.ui.t2Selector.currentNode())
    rig.wait()

    assert rig.ui.t2Selector.currentNode() is None and layers_of(histology.MRI) == (None, None)
    rig.scene.Clear()
    assert not vtk_log.GetOutput()


def test_the_wheel_zooms_a_slide_and_scrolls_the_mri(rig):
    span_mm = aim_of(histology.SECTION).span_mm

    turn_wheel(histology.SECTION)
    turn_wheel(histology.MRI)

    assert aim_of(histology.SECTION).span_mm < 0.9 * span_mm
    assert aim_of(histology.MRI).centre_lps[2] == pytest.approx(-3)


def test_zooming_by_wheel_keeps_linked_views_on_the_same_anatomy(fusion):
    upper, lower = aim_of(trus.UPPER[0]), aim_of(trus.LOWER[0])
    before = upper.centre_lps

    turn_wheel(trus.UPPER[0], control=True)

    assert np.linalg.norm(upper.centre_lps - before) > 3
    assert lower.centre_lps == pytest.approx(upper.centre_lps) and lower.span_mm == pytest.approx(upper.span_mm)


def test_the_blend_follows_its_slider_and_the_checkerboard_is_opaque(fusion):
    rig, nodes = fusion
    rig.ui.trusSelector.setCurrentNode(nodes["trus"])
    composites = [layout_manager.sliceWidget(pane.tag).mrmlSliceCompositeNode() for pane in trus.FUSION.panes]
    for composite in composites:
        composite.SetLinkedControl(True)

    rig.ui.opacitySlider.value = 80
    assert [each.GetForegroundOpacity() for each in composites[3:]] == [0.8] * 3
    rig.ui.checkerboardCheck.checked = True
    assert [each.GetForegroundOpacity() for each in composites[3:]] == [1] * 3


def test_the_only_segment_of_a_chosen_gland_is_used(fusion):
    rig, nodes = fusion

    rig.ui.mrGlandSelector.setCurrentNode(nodes["mr_gland"])

    assert rig.panel.presenter.inputs.segment_ids["mr_gland"] == rig.ui.mrGlandSelector.currentSegmentID() == "gland"


def test_escape_ends_the_placing_of_a_point(rig):
    markups.start_placing(rig.scene.AddNewNodeByClass(markups.POINTS))

    rig.press(Qt.Key_Escape)

    assert markups.being_placed(rig.scene) is None


def test_a_typed_name_gains_its_suffix(rig, tmp_path):
    rig.click(rig.ui.saveCaseButton, tmp_path / "patient 1.2")

    assert len(read_case(tmp_path / "patient 1.2.json").sections) == 1


@pytest.fixture(scope="module")
def released_scenes(tmp_path_factory):
    return unpack_released(tmp_path_factory.mktemp("released")) / "scenes"


@pytest.mark.parametrize(
    ("module", "scene", "pane"),
    [
        ("TumorBoardReview", "board", board.OVERLAY),
        ("MRTRUSRegistration", "trus", trus.LOWER[0]),
        ("RestainRegistration", "restain", restain.PANES["moving"]),
    ],
)
def test_a_scene_of_the_first_release_opens_with_its_views(released_scenes, module, scene, pane):
    with Rig(module) as rig:
        rig.reopen(released_scenes / f"{scene}.mrb")
        rig.enter()

        assert None not in layers_of(pane) and rig.view_picture(pane).std() > 10


def test_a_histology_scene_of_the_first_release_is_whole_and_can_be_saved(released_scenes, tmp_path):
    with Rig("ProsRegNet") as rig:
        rig.reopen(released_scenes / "histology.mrb")
        rig.enter()
        outline = pixels_of(YELLOW, rig.view_picture(histology.OVERLAY), 12)

        rig.click(rig.ui.saveResultButton, tmp_path)

        assert len(outline) > 50 and outline[:, 0].min() > 0.5 and column(rig.ui.sectionTable, 4) == ["Accepted"]
        assert load_result(tmp_path).section("s02").state == "accepted"
