"""A Leica or MIRAX file spans the whole glass. QuPath counts from its scanned part, and ASAP from the glass."""

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

from prosregnet.histology.case.model import Section
from prosregnet.histology.inputs.sections import read_section
from prosregnet.io.annotations.drawing import read_annotations, write_qupath_geojson
from prosregnet.io.slides.slide import open_slide
from prosregnet.worker.jobs.scene_case import write_scene_files
from prosregnet.worker.messages.histology import AnnotationFile

CORNER = (1200, 400)
TUMOUR = shapely.box(300, 270, 340, 310)
# In nanometres, at 1 µm a pixel.
DESCRIPTION = f"""<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="3000000" sizeY="1500000"><image>
<pixels><dimension sizeX="500" sizeY="500" r="0" ifd="0"/><dimension sizeX="125" sizeY="125" r="1" ifd="1"/></pixels>
<view sizeX="500000" sizeY="500000" offsetX="{CORNER[0]}000" offsetY="{CORNER[1]}000"/>
<scanSettings><objectiveSettings><objective>10</objective></objectiveSettings>
<illuminationSettings><illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
</image></collection></scn>"""


@pytest.fixture
def levels(phantom):
    picture = np.array(Image.open(phantom.case_path.with_name("s02.png")))
    return picture, cv2.resize(picture, (125, 125), interpolation=cv2.INTER_AREA)


@pytest.fixture
def leica(levels, tmp_path):
    with tifffile.TiffWriter(tmp_path / "slide.scn", bigtiff=True) as tiff:
        for level, description in zip(levels, (DESCRIPTION, None), strict=True):
            tiff.write(level, tile=(128, 128), description=description, metadata=None)
    return tmp_path / "slide.scn"


def test_the_slide_is_its_scanned_part_on_every_level(leica, levels):
    with open_slide(leica) as slide:
        assert (slide.size, slide.corner_on_glass) == ((500, 500), CORNER)
        for level in levels:
            np.testing.assert_array_equal(slide.thumbnail(len(level)), level)


@pytest.fixture
def asap(tmp_path):
    on_glass = shapely.get_coordinates(TUMOUR) + 0.5 + CORNER
    (tmp_path / "asap.xml").write_text(
        '<ASAP_Annotations><Annotation Type="Polygon" PartOfGroup="Tumor">'
        + "".join(f'<Coordinate X="{x}" Y="{y}"/>' for x, y in on_glass)
        + "</Annotation></ASAP_Annotations>"
    )
    return tmp_path / "asap.xml"


def test_outlines_from_qupath_and_from_asap_land_in_the_same_place(leica, asap, tmp_path):
    write_qupath_geojson(tmp_path / "qupath.geojson", {"Tumor": TUMOUR})

    for path in (tmp_path / "qupath.geojson", asap):
        section = read_section("s01", Section(image=leica, annotations=path), {})
        assert dict(section.drawn)["Tumor"].equals(TUMOUR)
        assert section.reasons == []


def test_editing_another_class_in_the_module_leaves_asap_outlines_in_place(leica, asap, tmp_path):
    path = tmp_path / "edited.geojson"
    edited = {"Urethra": np.eye(9) > 0}

    write_scene_files([AnnotationFile(path=path, original=asap, image=leica, edited=edited, size=(500, 500))])

    assert read_annotations(path)["Tumor"].equals(TUMOUR)
