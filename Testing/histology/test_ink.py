"""The side read from the ink. The phantom's sections bear blue ink on the patient's right."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely

from prosregnet import register
from prosregnet.histology.case.model import Ink
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.placement.ink import read_ink
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.training.histology.matching.mistakes import stored_as
from support.cases import CaseCopy, label_points_lps

BOTH_SIDES = [Orientation(), Orientation(flip=True)]


@pytest.fixture
def case(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2))
    case.entries["ink"] = {"Right": "Blue", "left": "black"}
    return case


@pytest.mark.parametrize("truth", [Orientation(False, 70), Orientation(True, -150)])
def test_the_ink_picks_the_side_however_the_section_lies(inputs, truth):
    section, sides = stored_as(inputs.sections[1], truth), [truth.mirrored, truth]

    assert read_ink(section, Ink(right="blue"), sides).side == 1
    assert read_ink(section, Ink(left="blue"), sides).side == 0


def test_a_colour_that_is_absent_or_is_a_pens_gives_no_answer(inputs):
    section = inputs.sections[1]
    left, top, _, bottom = np.rint(section.gland.bounds).astype(int).tolist()
    penned = cv2.circle(section.thumbnail.copy(), (left + 50, (top + bottom) // 2), 50, (40, 140, 90), 8)

    assert read_ink(section, Ink(right="green", left="yellow"), BOTH_SIDES) is None
    assert read_ink(replace(section, thumbnail=penned), Ink(left="green"), BOTH_SIDES) is None


def test_a_pen_line_along_one_quarter_of_the_margin_is_not_ink(inputs):
    section = inputs.sections[1]
    points = shapely.get_coordinates(section.gland.boundary.segmentize(2))
    penned = section.thumbnail.copy()
    for point in points[(points > section.gland.centroid.coords[0]).all(axis=1)]:
        cv2.circle(penned, np.rint(point).astype(int).tolist(), 3, (40, 140, 90), -1)

    assert read_ink(replace(section, thumbnail=penned), Ink(left="green"), BOTH_SIDES) is None


def test_a_side_read_from_the_ink_needs_no_review(case, tmp_path):
    for name in ("s02.png", "s02-cancer.png", "s02-urethra.png"):
        case.put_picture(name, case.picture(name)[:, ::-1])
    del case.sections[0]["flip"]
    result = register(case.save(), tmp_path / "out")

    (section,) = result.record.sections
    assert (section.flip, section.side_confirmed, section.review) == (True, True, [])
    assert label_points_lps(result.label_paths["cancer"])[:, 0].min() > 0


@pytest.mark.parametrize("method", ["best", "rapsodi"])
def test_a_stated_flip_against_the_ink_is_kept_but_questioned(case, tmp_path, method):
    case.entries["ink"] = {"left": "blue"}
    result = register(case.save(), tmp_path / "out", method=method)

    (section,) = result.record.sections
    assert not section.flip
    assert "The ink says that it is mirrored" in section.review[0]
    result.save_verdicts(Verdicts(sections={section.id: Verdict(verdict="accepted")}))
    assert (result.record.state, result.sections[0].side_is_certain) == ("needs review", False)
    result.save_verdicts(Verdicts(sections={section.id: Verdict(verdict="accepted", side="confirmed")}))
    assert (result.record.state, result.sections[0].side_is_certain) == ("accepted", True)


def test_colours_given_the_wrong_way_round_are_questioned_by_the_mri(case, tmp_path):
    case.entries["ink"] = {"left": "blue"}
    del case.sections[0]["flip"]
    (section,) = register(case.save(), tmp_path / "out").record.sections

    assert {reason.code for reason in section.reasons} & {"mirrored", "side-unconfirmed"}
    assert not section.side_confirmed
