"""Cancer that may be lost or misplaced asks for review, and ordinary drawings do not."""

import numpy as np
import pytest
import shapely
import tifffile
from PIL import ExifTags, Image

from prosregnet.histology.case.labels import labels_from
from prosregnet.histology.case.model import Section
from prosregnet.histology.inputs.sections import read_section
from prosregnet.io.annotations.drawing import write_qupath_geojson
from support.cases import CaseCopy

TUMOUR = shapely.Point(320, 290).buffer(25)
ARC = shapely.LineString([(160, 220), (190, 200), (220, 220), (220, 260)])
RULER = shapely.LineString([(150, 250), (350, 250)])


@pytest.fixture
def case(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case", slice(1, 2))


def annotated(case, outlines, marks=(), classes=None):
    write_qupath_geojson(case.folder / "drawn.geojson", outlines, marks=marks)
    entry = Section(image=case.folder / "s02.png", annotations=case.folder / "drawn.geojson")
    return read_section("s02", entry, classes or {})


@pytest.mark.parametrize("outlines", [{}, {"Tumor": TUMOUR}])
@pytest.mark.parametrize("mark", [ARC, shapely.Point(180, 220)])
def test_cancer_drawn_as_a_dot_or_an_open_line_is_flagged(case, outlines, mark):
    section = annotated(case, outlines, [("Tumor", mark)])

    assert ["dots or open lines" in reason.text for reason in section.reasons] == [True]
    assert ("cancer" in labels_from(section.drawn, {})) == bool(outlines), "It must not be taken for benign."


def test_rulers_dots_in_a_tumour_and_benign_marks_are_not_flagged(case):
    marks = [("Unclassified", RULER), ("Tumor", TUMOUR.centroid), ("Benign", ARC), ("Margin", ARC)]

    assert annotated(case, {"Tumor": TUMOUR}, marks, {"Margin": "ignore"}).reasons == []


def test_cancer_outlined_on_a_smaller_copy_lands_on_glass_and_is_flagged(case):
    (reason,) = annotated(case, {"Tumor": shapely.transform(TUMOUR, lambda points: points / 8)}).reasons

    assert "100% of the cancer lies away from the tissue" in reason.text


@pytest.mark.parametrize(("name", "flagged"), [("G4?", True), ("GG 0", True), ("capsule", False), ("bph", False)])
def test_a_mask_without_a_role_is_flagged_if_its_name_suggests_cancer(case, name, flagged):
    entry = Section(image=case.folder / "s02.png", labels={name: case.folder / "s02-cancer.png"})

    assert ["has no role" in reason.text for reason in read_section("s02", entry, {}).reasons] == [True] * flagged


def test_a_mask_of_all_the_tissue_given_as_cancer_is_flagged(case):
    case.put_picture("all.png", np.pad(np.ones((400, 460), bool), ((50, 50), (20, 20))))
    entry = Section(image=case.folder / "s02.png", labels={"cancer": case.folder / "all.png"})

    assert "fills the whole gland" in read_section("s02", entry, {}).reasons[0].text


@pytest.mark.parametrize(("orientation", "flagged"), [(1, False), (2, True), (3, True)])
def test_outlines_on_a_picture_that_a_tag_turns_are_flagged(case, orientation, flagged):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = orientation
    Image.fromarray(case.picture("s02.png")).save(case.folder / "s02.png", "JPEG", exif=tags)

    assert ["orientation tag" in reason.text for reason in annotated(case, {"Tumor": TUMOUR}).reasons] == [
        True
    ] * flagged


@pytest.mark.parametrize(("drawn_on_um", "flagged"), [("50,1", False), ("0", False), ("", False), ("75", True)])
def test_imagescope_outlines_from_a_scan_with_other_pixels_are_flagged(case, drawn_on_um, flagged):
    slide, drawn = case.folder / "s02.tif", case.folder / "s02.xml"
    tifffile.imwrite(slide, case.picture("s02.png"), resolution=(200, 200), resolutionunit="centimeter")
    drawn.write_text(
        f'<Annotations MicronsPerPixel="{drawn_on_um}"><Annotation Name="Tumor"><Region Type="1">'
        '<Vertex X="200" Y="200"/><Vertex X="230" Y="230"/></Region></Annotation></Annotations>'
    )
    review = read_section("s02", Section(image=slide, annotations=drawn), {}).reasons

    assert ["pixels of 75 µm, but their slide's are 50" in reason.text for reason in review] == [True] * flagged


def test_a_gland_outline_beside_the_tissue_is_flagged(case):
    (reason,) = annotated(case, {"Prostate": shapely.box(0, 0, 260, 260)}).reasons

    assert "lies off the tissue" in reason.text
