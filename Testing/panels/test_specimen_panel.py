"""The ProsRegNet module on a specimen that was cut into slanted blocks, with one section in quarters."""

import numpy as np
import pytest
import slicer

from support.rig import Rig, aim_of, column, overlays_of, turn_to, words_in

# isort: split
from prosregnet import load_result
from prosregnet.histology.case.file import read_case, write_case
from prosregnet.io.palette import YELLOW
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.specimen import write_specimen
from prosregnet.scene import markups, segments
from prosregnet.scene.frames import lps_from_ras
from prosregnet.scene.histology import panes
from prosregnet.scene.histology.specimen.display import ASSEMBLY, PIECE_HANDLES, PLANE_HANDLES
from support.board_case import pixels_of


@pytest.fixture(scope="module")
def specimen(tmp_path_factory):
    return write_specimen(tmp_path_factory.mktemp("specimen"), blocks=(3, 4), quartered=(4,), side_px=400)


@pytest.fixture
def rig(specimen):
    with Rig("ProsRegNet") as rig:
        rig.click(rig.ui.openCaseButton, specimen.case_path)
        turn_to(rig.ui.specimenPage)
        rig.wait()
        yield rig


def saved_case(rig, path):
    rig.click(rig.ui.saveCaseButton, path)
    turn_to(rig.ui.specimenPage)
    return read_case(path)


def normal_in_view():
    return lps_from_ras(slicer.util.arrayFromVTKMatrix(aim_of(panes.MRI).node.GetSliceToRAS())[:3, 2])


def tumour_in_assembly(rig):
    """Its mean place, from 0 to 1 across and down the picture."""
    return pixels_of(YELLOW, slicer.util.arrayFromVolume(rig.panel.state.node(ASSEMBLY))[0], 12).mean(axis=0)


def test_it_opens_registers_shows_and_saves_without_loss(rig, specimen, tmp_path):
    given = read_case(specimen.case_path)
    saved = saved_case(rig, specimen.case_path.with_name("again.json"))
    assert (saved.cutting, saved.sections) == (given.cutting, given.sections)
    assert normal_in_view() == pytest.approx(given.cutting.normal_lps, abs=1e-4)
    assert column(rig.ui.sectionTable, 1) == ["3", "4", "4", "4", "4"]

    rig.click(rig.ui.registerButton)
    rig.click(rig.ui.nextButton)
    rig.save_and_reopen(tmp_path / "scene.mrb")
    rig.click(rig.ui.saveResultButton, tmp_path / "result")

    result, labels = load_result(tmp_path / "result"), rig.panel.state.node("labels")
    assert specimen.error_mm(result) < 1.5
    cancer = read_volume(result.label_paths["cancer"])
    in_scene = segments.mask_from_segment(
        labels, labels.GetSegmentation().GetSegmentIdBySegmentName("cancer"), cancer.grid
    )
    np.testing.assert_array_equal(in_scene, cancer.array > 0)
    shown = slicer.util.arrayFromVolume(rig.panel.state.node("histology"))[..., :3]
    assert np.abs(shown.astype(int) - result.histology.array).mean() < 1
    assert words_in(panes.MRI)[2] == "specimen · T2 · s04"

    turn_to(rig.ui.specimenPage)
    solid, bounds = rig.panel.state.node("specimen-interpolated"), np.zeros(6)
    solid.GetRASBounds(bounds)
    assert solid in overlays_of(panes.SOLID) and bounds[1] < 0 and bounds[5] - bounds[4] > 4


def test_planes_are_tilted_and_slid_by_hand_and_the_mri_follows(rig, tmp_path):
    ui = rig.ui
    ui.leanLeftSlider.value = ui.leanBackSlider.value = ui.heightSlider.value = 0
    assert normal_in_view() == pytest.approx([0, 0, 1]) and not ui.planesBox.checked
    handles = rig.panel.state.node(PLANE_HANDLES)
    middle, _ = markups.points_lps(handles)

    rig.drag(handles, 0, middle := middle + np.array([0, 0, 3]))
    rig.drag(handles, 1, middle + np.array([0, -20, 20 * np.tan(np.radians(10))]))

    normal = np.array([0, np.sin(np.radians(10)), np.cos(np.radians(10))])
    assert normal_in_view() == pytest.approx(normal) and ui.leanBackSlider.value == pytest.approx(10)
    case = saved_case(rig, tmp_path / "case.json")
    heights_mm = [(each.mri_position_lps - middle) @ normal for each in case.sections]
    assert case.cutting.normal_lps == pytest.approx(normal) and heights_mm == pytest.approx([-2.25, 2.25], abs=0.01)
    assert (aim_of(panes.MRI).centre_lps - middle) @ normal == pytest.approx(-2.25, abs=0.01)
    assert not any(each.slice_confirmed for each in case.sections)
    rig.click(ui.planesBox)
    assert column(ui.sectionTable, 1) == ["3", "4", "4", "4", "4"]


def test_a_piece_is_moved_turned_flipped_and_swapped(rig, tmp_path):
    ui, pieces = rig.ui, rig.panel.session.draft.sections[1:]
    rig.click(ui.nextButton)
    assert (tumour_in_assembly(rig) > 0.5).all() and words_in(panes.SECTION) == ["R", "L", "s04"]
    handles = rig.panel.state.node(PIECE_HANDLES)
    places, positions = markups.points_lps(handles), [each.position for each in pieces]
    ill, other = positions.index("left-posterior"), positions.index("right-posterior")

    rig.drag(handles, ill, places[ill] + [2, 1, 0])
    ui.pieceTurnSlider.value += 5
    turn_deg = pieces[ill].entry.rotation_deg
    rig.wait()

    laid = saved_case(rig, tmp_path / "laid.json").sections[1]
    assert laid.fragments[ill].centre_mm == pytest.approx(places[ill, :2] + [2, 1], abs=0.02) and laid.side_confirmed
    assert laid.fragments[ill].rotation_deg == turn_deg == pytest.approx(pieces[ill].lie.rotation_deg, abs=0.1)

    rig.drag(handles, ill, places[other])
    rig.wait()
    was_flipped = ui.pieceFlipBox.checked
    rig.click(ui.pieceFlipBox)

    assert tumour_in_assembly(rig)[0] < 0.5 and words_in(panes.SECTION)[:2] == ["R?", "L?"]
    swapped = saved_case(rig, tmp_path / "swapped.json").sections[1]
    assert [swapped.fragments[each].position for each in (ill, other)] == ["right-posterior", "left-posterior"]
    assert swapped.fragments[ill].flip is not was_flipped and not swapped.side_confirmed


def test_slides_are_joined_into_one_section_whose_side_is_a_guess(rig, specimen, tmp_path):
    ui, (_, quartered) = rig.ui, read_case(specimen.case_path).sections
    rig.click(ui.addSectionsButton, [each.image for each in quartered.fragments[:2]])
    rig.click(ui.nextButton)

    rig.click(ui.joinButton)

    joined = saved_case(rig, tmp_path / "joined.json").sections[-1]
    assert [each.position for each in joined.fragments] == [None, None] and "guess" in ui.assemblyLabel.text
    rig.click(ui.separateButton)
    assert [len(each.fragments) for each in saved_case(rig, tmp_path / "apart.json").sections] == [0, 4, 1, 0]


def test_planes_are_found_and_stay_under_review(tmp_path):
    specimen = write_specimen(tmp_path / "in", quartered=(), side_px=320)
    case = read_case(specimen.case_path)
    true_normal, case.cutting.normal_lps = case.cutting.normal_lps, "auto"
    for section in case.sections:
        section.mri_position_lps = None
    write_case(case, specimen.case_path)
    with Rig("ProsRegNet") as rig:
        rig.click(rig.ui.openCaseButton, specimen.case_path)
        turn_to(rig.ui.specimenPage)
        rig.click(rig.ui.findPlanesButton)
        assert np.dot(normal_in_view(), true_normal) > np.cos(np.radians(6))
        rig.click(rig.ui.registerButton)
        rig.click(rig.ui.saveResultButton, tmp_path / "result")
    result = load_result(tmp_path / "result")
    assert specimen.error_mm(result) < 1.5
    assert not any(each.record.slice_confirmed for each in result.sections)
