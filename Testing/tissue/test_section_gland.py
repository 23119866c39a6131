import json

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image

from prosregnet.api.cases import confirm
from prosregnet.api.histology import register
from prosregnet.geometry.outlines import region_of
from prosregnet.histology.case.model import Section
from prosregnet.histology.inputs.sections import read_section
from prosregnet.phantoms.glass import PENS, PINK, GlassSlide
from prosregnet.tissue.finding import find_tissue
from prosregnet.tissue.shapes import without_holes


@pytest.fixture
def slide(phantom):
    picture = np.array(Image.open(phantom.case_path.with_name("s02.png")))
    return GlassSlide(picture, without_holes(find_tissue(picture)))


@pytest.fixture
def read(tmp_path):
    def read(picture, classes=None, **keys):
        Image.fromarray(picture).save(tmp_path / "slide.png", compress_level=1)
        return read_section("s01", Section(image=tmp_path / "slide.png", **keys), classes or {})

    return read


def wrong_share(found, true):
    return found.symmetric_difference(region_of(true)).area / true.sum()


def test_fat_is_left_out_of_the_gland_but_stays_tissue(slide, read):
    slide.add_fat()
    section = read(slide.picture)

    assert wrong_share(section.gland, slide.gland) < 0.03 < 0.08 < wrong_share(section.tissue, slide.gland)
    assert wrong_share(section.tissue, slide.tissue) < 0.02
    assert not section.reasons


@pytest.mark.parametrize("mark", [GlassSlide.add_label, GlassSlide.add_blot, lambda slide: slide.add_pen(PINK)])
def test_what_is_pink_and_touches_the_tissue_stays_out(slide, read, mark):
    mark(slide)
    section = read(slide.picture)

    assert wrong_share(section.gland, slide.gland) < 0.02
    assert wrong_share(section.tissue, slide.gland) < 0.025


def test_a_label_stays_out_of_a_cut_out_on_black(slide, read):
    picture = slide.picture * slide.gland[..., None]
    edge = int(np.nonzero(slide.gland)[1].max())
    picture[150:330, edge - 2 : edge + 90] = (240, 170, 200)

    assert wrong_share(read(picture).gland, slide.gland) < 0.01


@pytest.mark.parametrize("colour", ["green", "blue", "black"])
def test_dots_of_pen_are_proposed_but_are_not_yet_cancer(slide, read, colour):
    tumour = slide.add_dots(PENS[colour])
    section = read(slide.picture)

    assert wrong_share(dict(section.drawn)["pen outline"], tumour) < 0.25
    assert [reason.code for reason in section.reasons] == ["pen-outline"]
    assert not section.assessed


def test_a_ring_of_pen_is_questioned_on_a_section_that_is_said_to_be_assessed(slide, read, tmp_path):
    slide.add_dots(PENS["green"])
    Image.fromarray(np.pad(np.full((20, 20), 255, np.uint8), np.array(slide.gland.shape)[:, None] // 2 - 10)).save(
        benign := tmp_path / "benign.png"
    )

    stated, implied = read(slide.picture, assessed=True), read(slide.picture, labels={"benign": benign})

    assert [[reason.code for reason in each.reasons] for each in (stated, implied)] == [["pen-outline"]] * 2
    assert not implied.assessed


def test_a_fold_and_an_inked_margin_are_no_outline(slide, read):
    picture = cv2.line(slide.picture, (150, 150), (330, 420), (70, 30, 90), 5)
    margin = cv2.morphologyEx(slide.gland.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((5, 5))) > 0
    picture[margin] = PENS["green"]

    assert read(picture).drawn == []


def test_confirming_makes_the_pen_outline_cancer_and_the_fat_is_carried(slide, phantom, tmp_path):
    slide.add_fat()
    tumour = slide.add_dots(PENS["green"])
    Image.fromarray(slide.picture).save(tmp_path / "s01.png")
    mri = {
        "mri": str(phantom.case_path.with_name("t2.nii.gz")),
        "gland": str(phantom.case_path.with_name("gland.nii.gz")),
    }
    sections = [{"image": "s01.png", "mri_slice": 7, "flip": False, "rotation_deg": 0}]
    (case := tmp_path / "case.json").write_text(json.dumps(mri | {"sections": sections}))
    first = register(case, tmp_path / "out")
    assert "cancer" not in first.record.labels
    assert "--pen" in confirm(first.folder, tmp_path / "other.json").left[0]

    (section,) = register(confirm(first.folder, case, pen="cancer").path, tmp_path / "out").sections

    assert section.record.assessed
    assert "pen-outline" not in {reason.code for reason in section.reasons}
    assert wrong_share(section.section_outlines["cancer"], tumour) < 0.25
    assert section.outlines["sampled"].area > 1.05 * section.outlines["gland"].area


@pytest.mark.parametrize(
    ("name", "fat_xy", "gland_xy"),
    [
        ("B", [(950, 440), (600, 840), (480, 8)], [(340, 850), (900, 250)]),
        ("D", [(620, 45), (940, 195)], [(700, 860)]),
    ],
)
def test_real_fat_is_left_out_and_real_cancer_at_the_edge_kept(real_data, name, fat_xy, gland_xy):
    folder = real_data / "raw-sections"
    entry = Section(image=folder / f"{name}.tiff", labels={"cancer": folder / f"{name}-cancer.tiff"})
    section = read_section(name, entry, {})

    assert shapely.dwithin(section.tissue, shapely.points(fat_xy), 10).all()
    assert not shapely.contains_xy(section.gland, fat_xy).any()
    assert shapely.contains_xy(section.gland, gland_xy).all()
    assert section.drawn[0][1].difference(section.gland).area < 0.01 * section.drawn[0][1].area
    assert not section.reasons
