import numpy as np
import pytest
import shapely
import SimpleITK as sitk

from prosregnet import register
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.foci import Drawn, find_foci, link_regions
from prosregnet.findings.review_views import cuts_to_review
from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import SlicePlane
from prosregnet.results.histology import HistologyResult
from support.board_case import MISSED_LP, MISSED_RADIUS_MM, board_case

SQUARE, NOTHING = shapely.box(0, 0, 4, 4), shapely.MultiPolygon()


@pytest.mark.parametrize(
    ("regions", "slices_of_each"),
    [
        ({1: SQUARE, 2: shapely.box(3, 3, 5, 5)}, [[1, 2]]),
        ({1: SQUARE, 2: shapely.box(6, 0, 8, 2)}, [[1], [2]]),
        ({1: SQUARE | shapely.box(4.5, 0, 6, 2)}, [[1]]),
        ({1: SQUARE, 3: SQUARE}, [[1, 3]]),
        ({1: SQUARE, 2: NOTHING, 3: SQUARE}, [[1], [3]]),
        ({1: SQUARE, 4: SQUARE}, [[1], [4]]),
        ({1: SQUARE | shapely.box(8, 0, 9, 1), 2: shapely.box(0, 0, 9, 1)}, [[1, 2]]),
        ({1: NOTHING}, []),
    ],
    ids=["overlapping", "apart", "split by a crack", "over a gap", "clear between", "far gap", "forked", "none"],
)
def test_outlines_are_linked_into_foci(regions, slices_of_each):
    tissue = shapely.box(-9, -9, 19, 19)
    levels = [Drawn(level_at(3 * index), [(region, tissue)]) for index, region in regions.items()]

    linked = link_regions(levels, across_mm=6)

    assert [[slab.level.height_mm / 3 for slab in slabs] for slabs in linked] == slices_of_each


def test_a_focus_is_followed_across_a_seam_and_past_a_missing_fragment():
    right, left, far = shapely.box(-9, -9, 4, 9), shapely.box(6, -9, 19, 9), shapely.box(8.5, 0, 10, 4)

    def count(*pieces_of_each):
        return len(link_regions([Drawn(level_at(3 * n), each) for n, each in enumerate(pieces_of_each)], across_mm=6))

    assert count([(SQUARE, right), (shapely.box(6, 0, 8, 4), left)]) == 1
    assert count([(SQUARE, right), (far, left)]) == 2
    assert count([(SQUARE, right)], [(NOTHING, left)], [(SQUARE, right)]) == 1


def level_at(height_mm):
    return Level(SlicePlane(affine_from(np.eye(3), [0, 0, height_mm])), 3.0)


def test_foci_have_the_phantoms_sides_classes_and_sizes(board_result):
    tumour, small = find_foci(board_result)

    assert (tumour.side, tumour.position, tumour.classes) == ("left", "posterior", ["Gleason 4"])
    assert (small.side, small.position, small.classes) == ("right", "anterior", ["Gleason 3"])
    assert (tumour.section_ids, small.section_ids) == (["s01", "s02", "s03"], ["s02", "s03"])
    assert small.centre_lps[:2] == pytest.approx(MISSED_LP, abs=2)
    assert small.length_mm == pytest.approx(2 * MISSED_RADIUS_MM, rel=0.3)
    assert small.volume_mm3 == pytest.approx(2 * 3.0 * np.pi * MISSED_RADIUS_MM**2, rel=0.25)
    assert tumour.means["adc"] < 0.8 * small.means["adc"]


def test_a_series_counts_only_where_it_reaches(board_result):
    result = HistologyResult.load(board_result.folder)
    adc = result.series["adc"].array
    adc[:] = 0
    adc[5] = 700

    assert [focus.means["adc"] for focus in find_foci(result)] == [700, None]


@pytest.mark.parametrize(("left_share", "side"), [(0.05, "right"), (0.2, "bilateral"), (0.95, "left")])
def test_a_focus_across_the_midline_is_bilateral(board_result, left_share, side):
    result = HistologyResult.load(board_result.folder)
    for section in result.sections:
        x, y = section.region_of(result.gland).centroid.coords[0]
        section.outlines["cancer"] = shapely.box(x + 10 * (left_share - 1), y, x + 10 * left_share, y + 5)

    assert [focus.side for focus in find_foci(result)] == [side]


def test_findings_do_not_depend_on_how_the_mri_is_stored(phantom, board_result, tmp_path):
    case = board_case(phantom, tmp_path)
    stored = tmp_path / "t2-flipped.nii.gz"
    sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(case.mri.path), "AIR"), stored)
    case.mri = case.mri.model_copy(update={"path": stored})
    for section in case.sections:
        section.mri_slice = board_result.stack.count - 1 - section.mri_slice

    flipped = register(case, tmp_path / "result")

    findings = compare_with_mri(flipped)
    for found, expected in zip(findings, compare_with_mri(board_result), strict=True):
        assert (found.location, found.extent) == (expected.location, expected.extent)
        assert (found.status(), found.lesion.sectors) == (expected.status(), expected.lesion.sectors)
        assert found.lesion.centre_lps == pytest.approx(expected.lesion.centre_lps, abs=0.2)
        assert found.lesion.means == pytest.approx(expected.lesion.means, rel=0.03)
    assert [cut.level.slice_in(flipped.stack) for cut in cuts_to_review(flipped, findings)] == [9, 7, 6, 3]
