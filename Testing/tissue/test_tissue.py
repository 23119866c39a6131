import cv2
import numpy as np
import pytest
from PIL import Image

from prosregnet.geometry.outlines import region_of
from prosregnet.histology.inputs.gland_outline import close_seams
from prosregnet.tissue.finding import find_tissue


@pytest.fixture
def slide(phantom):
    return np.array(Image.open(phantom.case_path.with_name("s02.png")))


def changed_share(marked, clean):
    found, expected = (close_seams(region_of(find_tissue(picture))) for picture in (marked, clean))
    return found.symmetric_difference(expected).area / expected.area


@pytest.mark.parametrize("ink", [(20, 120, 70), (30, 50, 170), (20, 20, 25), (210, 30, 40), (105, 40, 150)])
def test_pen_marks_add_nothing_on_glass_and_take_nothing_from_tissue(slide, ink):
    marked = cv2.circle(slide.copy(), (390, 290), 85, ink, 9)
    cv2.putText(marked, "CA 4", (20, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.5, ink, 7)

    assert changed_share(marked, slide) < 0.01


def test_a_violet_tumour_at_the_edge_is_not_taken_for_ink(slide):
    tumour = (cv2.circle(np.zeros(slide.shape[:2], np.uint8), (390, 290), 70, 1, cv2.FILLED) > 0) & find_tissue(slide)

    assert changed_share(np.where(tumour[..., None], np.uint8((105, 40, 150)), slide), slide) < 0.002


def test_a_hair_across_the_edge_stays_out(slide):
    hairy = cv2.ellipse(slide.copy(), (380, 200), (100, 130), 0, 0, 360, (130, 90, 60), 5)

    assert changed_share(hairy, slide) < 0.005


@pytest.mark.parametrize("paper", [(245, 180, 200), (240, 225, 130)])
def test_a_coloured_label_stays_out_even_if_larger_than_the_section(slide, paper):
    wide = np.pad(slide, ((0, 0), (0, 400), (0, 0)), "edge")
    labelled = cv2.rectangle(wide.copy(), (510, 20), (900, 480), paper, cv2.FILLED)
    cv2.putText(labelled, "S24", (550, 200), cv2.FONT_HERSHEY_SIMPLEX, 3, (30, 30, 30), 6)

    assert changed_share(labelled, wide) < 0.002


def test_dust_stays_out(slide):
    dusty = slide.copy()
    for x, y, radius in np.random.default_rng(0).integers((0, 0, 1), (500, 500, 4), (150, 3)).tolist():
        cv2.circle(dusty, (x, y), radius, (60, 60, 60) if x % 2 else (150, 110, 140), cv2.FILLED)

    assert changed_share(dusty, slide) < 0.01


def test_the_edges_of_the_slide_and_coverslip_stay_out(slide):
    edged = cv2.rectangle(slide.copy(), (35, 25), (485, 470), (150, 150, 160), 3)
    edged[:, :18], edged[-12:] = 30, (120, 115, 125)

    assert changed_share(edged, slide) < 0.002


def test_a_grey_scan_gives_the_same_tissue(slide):
    grey = cv2.cvtColor(cv2.cvtColor(slide, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)

    assert changed_share(grey, slide) < 0.01
