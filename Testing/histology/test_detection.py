import pytest
import shapely

from prosregnet.errors import InputError
from prosregnet.findings.detection import OverlapRule, compare_with_mri
from prosregnet.results.histology import HistologyResult
from prosregnet.results.verdicts import Verdict
from support.board_case import FALSE_POSITIVE_LP, UNSAMPLED_SLICE


@pytest.fixture
def result(board_result):
    return HistologyResult.load(board_result.folder)


def statuses(result, **rule):
    return {finding.lesion.id: finding.status(OverlapRule(**rule)) for finding in compare_with_mri(result)}


def test_each_lesion_gets_its_finding(result):
    expected = {"F1": "Detected", "F2": "Missed", "M1": None, "M2": "MRI false positive", "M3": "Not sampled"}

    assert statuses(result) == expected
    assert compare_with_mri(result)[-1].key_slice == UNSAMPLED_SLICE


def test_a_rejected_section_counts_as_not_sampled(result):
    result.verdicts.sections["s01"] = Verdict(verdict="rejected")

    assert statuses(result)["M2"] == "Not sampled"
    assert compare_with_mri(result)[0].lesion.section_ids == ["s02", "s03"]


def test_a_section_without_cancer_outlines_clears_no_lesion(result):
    del result.section("s01").outlines["cancer"]
    assert statuses(result)["M2"] == "Not sampled"

    result.section("s01").outlines["cancer"] = shapely.MultiPolygon()
    assert statuses(result)["M2"] == "MRI false positive"


def test_without_mri_lesions_no_focus_is_called_missed(result):
    result.mri_labels.pop("cancer")

    assert set(statuses(result).values()) == {"No MRI lesions given"}


def test_the_least_overlap_decides_between_detected_and_missed(result):
    section = result.section("s01")
    x, y = section.plane.from_lps([*FALSE_POSITIVE_LP, 0])
    # A strip of 2 × 5 mm, of which about 2 × 2 mm lie in the lesion.
    section.outlines["cancer"] |= shapely.box(x - 7, y - 1, x - 2, y + 1)

    lenient, strict = statuses(result, least_overlap_percent=35), statuses(result, least_overlap_percent=45)

    assert (lenient["F3"], lenient["M2"]) == ("Detected", None)
    assert (strict["F3"], strict["M2"]) == ("Missed", "MRI false positive")


def test_a_lesion_mostly_in_missing_tissue_is_not_sampled(result):
    section = result.section("s01")
    x, y = section.plane.from_lps([*FALSE_POSITIVE_LP, 0])
    section.outlines["sampled"] -= shapely.box(x - 9, y - 9, x + 1, y + 9)

    assert statuses(result)["M2"] == "Not sampled"
    assert statuses(result, least_sampled_percent=25)["M2"] == "MRI false positive"


def test_a_rule_that_everything_would_meet_is_refused():
    with pytest.raises(InputError, match="between 1 and 100"):
        OverlapRule(least_overlap_percent=0)
