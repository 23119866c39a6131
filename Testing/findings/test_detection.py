import re
from dataclasses import replace

import numpy as np
import pytest
import shapely

from prosregnet.api.exports.nnunet import graded_labels
from prosregnet.errors import InputError
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.review_views import cuts_to_review
from prosregnet.findings.sectors import SectorMap
from prosregnet.findings.tables import CaseFindings
from prosregnet.findings.teaching import score_marks
from prosregnet.phantoms.planted import SLANTED_AXES, Ball, slanted_levels, write_planted
from prosregnet.report.histology import write_histology_report
from prosregnet.report.side_view import side_view
from prosregnet.results.histology import HistologyResult
from prosregnet.results.rule import OverlapRule
from prosregnet.results.verdicts import Verdict
from support.board_case import FALSE_POSITIVE_LP, MISSED_LP, UNSAMPLED_LP

BOARD = {"F1": "Detected", "F2": "Missed", "M1": "Cancer confirmed", "M2": "MRI false positive", "M3": "Not sampled"}


@pytest.fixture
def result(board_result):
    return HistologyResult.load(board_result.folder)


def statuses(result, **rule):
    result.record.rule = OverlapRule(**rule)
    return {finding.lesion.id: finding.status() for finding in compare_with_mri(result)}


def test_each_lesion_gets_its_finding(result):
    assert statuses(result) == BOARD


def test_a_rejected_section_counts_as_not_sampled(result):
    result.verdicts.sections["s01"] = Verdict(verdict="rejected")

    assert statuses(result)["M2"] == "Not sampled"
    assert compare_with_mri(result)[0].lesion.section_ids == ["s02", "s03"]


def test_a_section_that_was_not_assessed_clears_no_lesion_and_holds_no_focus(result):
    result.section("s01").record.assessed = False

    assert statuses(result)["M2"] == "Not sampled"
    assert compare_with_mri(result)[0].lesion.section_ids == ["s02", "s03"]


def test_without_mri_lesions_no_focus_is_called_missed(result):
    result.mri_labels.pop("cancer")

    assert set(statuses(result).values()) == {"No MRI lesions given"}


def test_a_lesion_mostly_in_missing_tissue_is_not_sampled(result):
    section = result.section("s01")
    x, y = section.plane.from_lps([*FALSE_POSITIVE_LP, 0])
    section.outlines["sampled"] -= shapely.box(x - 9, y - 9, x + 1, y + 9)

    assert statuses(result)["M2"] == "Not sampled"
    assert statuses(result, least_sampled_percent=25)["M2"] == "MRI false positive"


def test_a_displaced_lesion_is_one_finding_within_the_tolerance(tmp_path):
    result = write_planted(tmp_path / "a", [Ball((8, 0, 0), 3)], [Ball((8, 6.5, 0), 3)])

    assert statuses(result) == {"F1": "Detected", "M1": "Cancer confirmed"}
    assert statuses(result, tolerance_mm=0) == {"F1": "Missed", "M1": "MRI false positive"}
    assert statuses(result, least_overlap_percent=60) == {"F1": "Missed", "M1": "MRI false positive"}


def test_a_speck_matches_nothing_but_a_small_named_lesion_counts(tmp_path):
    foci = [Ball((12, 0, 0), 5), Ball((-12, 0, 0), 0.7), Ball((0, -11, -6), 4)]
    lesions = [Ball((12, 0, 0), 0.7), Ball((-12, 0, 0), 5), Ball((0, -11, -6), 1.5, "PI-RADS 4")]

    findings = compare_with_mri(write_planted(tmp_path / "a", foci, lesions))

    assert [(each.lesion.id, each.status(), each.lesion.pi_rads) for each in findings] == [
        ("F1", "Missed", None),
        ("F2", "Detected", None),
        ("F3", "Too small to count", None),
        ("M1", "MRI false positive", None),
        ("M2", "Cancer confirmed", 4),
        ("M3", "Too small to count", None),
    ]


def test_touching_mri_lesions_stay_apart(tmp_path):
    lesions = [Ball((4, 0, 0), 5, "PI-RADS 5"), Ball((-4, 0, 0), 4, "Lesion 2")]

    findings = compare_with_mri(write_planted(tmp_path / "a", [], lesions))

    assert [(each.lesion.name, each.lesion.pi_rads) for each in findings] == [("PI-RADS 5", 5), ("Lesion 2", None)]


def test_slanted_thick_levels_of_fragments_give_the_true_findings(tmp_path):
    foci = [Ball((0, 8, 0), 7, "Gleason 4+3"), Ball((-13, -7, -4), 4)]
    lesions = [Ball((0, 8, 0), 6), Ball((13, -6, -3), 4), Ball(tuple(SLANTED_AXES @ [0, -7, 9]), 2.6)]

    result = write_planted(tmp_path / "a", foci, lesions, levels=slanted_levels(), halved=True)

    findings = compare_with_mri(result)
    astride = findings[0].lesion
    assert statuses(result) == BOARD
    assert (astride.side, astride.grade.group, len(astride.sections)) == ("bilateral", 3, 6)
    assert astride.volume_mm3 == pytest.approx(4 / 3 * np.pi * 7**3 - 2 * np.pi * 7**2, rel=0.1)  # Less the seam.
    assert astride.centre_lps == pytest.approx(foci[0].centre_lps, abs=1)
    assert [len(cut.sections) for cut in cuts_to_review(result, findings)] == [2, 2, 2, 2, 0, 2]
    write_histology_report(result)
    assert "s01r + s01l" in (result.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("block_mm", [3, 4.5, 6])
def test_a_focus_keeps_its_volume_whatever_the_blocks_and_their_offsets(tmp_path, block_mm):
    levels = slanted_levels([block_mm * n + 0.4 * (-1) ** n for n in range(-3, 4) if abs(block_mm * n) < 13], block_mm)
    ball = Ball((8, 2, 0.5), 7.5)

    result = write_planted(tmp_path / "a", [ball], [ball], levels=levels)

    focus, lesion = findings = compare_with_mri(result)
    assert focus.lesion.volume_mm3 == pytest.approx(4 / 3 * np.pi * 7.5**3, rel=0.15)
    assert not focus.lesion.borders_unknown
    seen, true = lesion.lesion.region_on(lesion.key_level), ball.region_on(lesion.key_level)
    assert (seen & true).area / (seen | true).area > 0.85
    side = side_view(result, cuts_to_review(result, findings), findings, SectorMap(result).gland_points_lps)
    (front, front_down), (back, back_down) = np.array(re.findall(r"([-.\d]+),([-.\d]+)", side.bands[0].path)[:2], float)
    assert (back_down - front_down) / (back - front) == pytest.approx(SLANTED_AXES[1, 2] / SLANTED_AXES[2, 2], abs=0.01)
    labels = graded_labels(result)
    assert np.array_equal((labels > 0) & (labels < 7), result.label_mask("cancer"))


def test_stored_findings_are_used_only_while_they_hold(result):
    stored = CaseFindings.read(result)
    assert "gland" not in vars(result)

    result.record.rule = replace(result.record.rule, least_volume_ml=0.3)

    assert (len(stored.lesions), len(CaseFindings.read(result).lesions)) == (5, 2)


def test_a_readers_marks_are_scored(result, phantom):
    marks = [phantom.tumour_centre_lps, (*FALSE_POSITIVE_LP, -6), (*UNSAMPLED_LP, 12), (*MISSED_LP, -6)]

    score = score_marks(result, compare_with_mri(result), np.array(marks))

    assert ([each.lesion.id for each in score.found], len(score.missed)) == (["F1"], 1)
    assert (score.benign, score.unknown) == (2, 1)


@pytest.mark.parametrize(
    "rule", [{"least_overlap_percent": 0}, {"tolerance_mm": float("nan")}, {"least_volume_ml": -1}]
)
def test_a_senseless_rule_is_refused(rule):
    with pytest.raises(InputError, match=r"between 1 and 100|out of range"):
        OverlapRule(**rule)
