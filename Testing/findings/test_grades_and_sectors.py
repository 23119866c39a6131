import numpy as np
import pytest
import shapely

from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.grades import grade_from
from prosregnet.findings.sectors import SECTORS, SectorMap
from prosregnet.findings.tables import CaseFindings
from prosregnet.io.volumes.volume import Volume
from prosregnet.phantoms.planted import Ball, write_planted


@pytest.mark.parametrize(
    ("spans", "score", "group", "pattern_4"),
    [
        ({"G3": (0, 100)}, "3+3", 1, 0),
        ({"G3": (0, 70), "G4": (70, 100)}, "3+4", 2, 30),
        ({"G3": (0, 100), "cribriform": (0, 60)}, "4+3", 3, 60),
        ({"G3": (0, 98), "G4": (98, 100)}, "3+4", 2, 2),
        ({"G3": (0, 3), "G4": (3, 100)}, "4+4", 4, 97),
        ({"G3": (0, 60), "G4": (60, 90), "G5": (90, 100)}, "3+5", 4, 30),
        ({"G3": (0, 60), "G4": (60, 97), "G5": (97, 100)}, "3+4", 2, 37),
        ({"G4": (0, 60), "G5": (60, 100)}, "4+5", 5, 60),
        ({"Gleason 3+3": (0, 80), "Gleason 4+3": (80, 100)}, "4+3", 3, None),
        ({"GG4": (0, 100)}, None, 4, None),
        ({"Tumor": (0, 100), "G4": (0, 20)}, None, None, None),
    ],
)
def test_a_focus_is_graded_as_far_as_its_classes_allow(spans, score, group, pattern_4):
    classes = {name: shapely.box(start, 0, stop, 1) for name, (start, stop) in spans.items()}

    grade = grade_from([(shapely.box(0, 0, 100, 1), classes, 3.0)])

    assert (grade.score, grade.group, grade.pattern_4_percent) == (score, group, pattern_4)
    assert grade.high_grade == (group != 1)


def test_the_index_lesion_is_the_worst_and_size_or_grade_makes_a_focus_significant(tmp_path):
    foci = [Ball((12, 0, 0), 6, "G3"), Ball((-12, 8, 0), 4, "Gleason 3+4"), Ball((-10, -8, 0), 3, "G3")]

    findings = compare_with_mri(write_planted(tmp_path / "a", foci, []))

    assert [each.remarks for each in findings] == [["significant"], ["index", "significant"], []]


def test_reach_beyond_the_gland_is_measured(tmp_path):
    result = write_planted(tmp_path / "a", [Ball((21, 0, 0), 4), Ball((0, 0, 0), 3)], [], shift_mm=(2.5, 0))

    assert [each.lesion.beyond_gland_mm for each in compare_with_mri(result)] == pytest.approx([2.5, 0], abs=0.4)


def test_sectors_lie_where_their_names_say_and_follow_given_zones(tmp_path):
    result = write_planted(tmp_path / "a", [], [])
    places = {
        "left mid PZpl": (16, 10, 0),
        "right mid PZpm": (-3, 16, 0),
        "right mid PZa": (-21, -3, 0),
        "left mid AS": (3, -17, 0),
        "left apex TZa": (5, -4, -12),
        "right mid TZp": (-6, 4, 0),
        "right base CZ": (-3, 5, 12),
    }
    sectors = SectorMap(result)

    assert [SECTORS[each] for each in sectors.sectors_at(np.array([*places.values()], float))] == list(places)
    assert len(set(sectors.sectors_at(sectors.gland_points_lps))) == len(SECTORS) == 38
    result.zones = Volume(2 * result.gland.array, result.gland.grid)
    assert SECTORS[SectorMap(result).sectors_at(np.array([[16.0, 10, 0]]))[0]] == "left mid TZp"


def test_a_sector_without_sections_is_never_benign(tmp_path):
    lesions = [Ball((-6, -6, 0), 3), Ball((5, -4, 15), 3)]

    rows = CaseFindings.read(write_planted(tmp_path / "a", [Ball((16, 9, 0), 3.5)], lesions)).sectors

    found = {row.sector: row.status for row in rows if row.foci or row.mri_lesions}
    assert found == {"left mid PZpl": "Missed", "right mid TZa": "MRI false positive", "left base TZa": "Not sampled"}
    assert {row.status for row in rows if "base" in row.sector} == {"Not sampled"}
