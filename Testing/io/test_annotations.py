import json

import numpy as np
import pytest
import shapely

from prosregnet.errors import InputError
from prosregnet.io.annotations import shapes
from prosregnet.io.annotations.drawing import (
    check_outlines_on_slide,
    read_annotations,
    read_drawing,
    write_qupath_geojson,
)


def square(low, high):
    return [[low, low], [high, low], [high, high], [low, high]]


def feature(name, kind, coordinates):
    properties = {"classification": {"name": name}} if name else {}
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def region(points, **attributes):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    return "<Region {}><Vertices>{}</Vertices></Region>".format(
        " ".join(f'{key}="{value}"' for key, value in attributes.items()), vertices
    )


def imagescope(*regions, layer="Tumor"):
    body = f"<Regions>{''.join(regions)}</Regions>"
    return f'<Annotations><Annotation Id="1" Name="{layer}">{body}</Annotation></Annotations>'


def read(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_text(text, encoding=encoding)
    return read_annotations(tmp_path / name)


@pytest.mark.parametrize("wrap", [list, lambda features: {"type": "FeatureCollection", "features": features}])
def test_qupath_keeps_classes_holes_and_parts_and_counts_from_pixel_centres(tmp_path, wrap):
    features = [
        feature("Gleason 4", "Polygon", [square(0, 10), square(2, 4)]),
        feature("Gleason 4", "MultiPolygon", [[square(20, 30)], [square(40, 41)]]),
        feature(None, "Polygon", [square(5, 6)]),
        feature("Mitosis", "Point", [3, 3]),
    ]

    outlines = read(tmp_path, "a.geojson", json.dumps(wrap(features)), "utf-8-sig")

    assert {name: outline.area for name, outline in outlines.items()} == {"Gleason 4": 197, "Unclassified": 1}
    assert outlines["Gleason 4"].bounds == (-0.5, -0.5, 40.5, 40.5)


def test_a_class_name_loses_what_no_file_can_hold_as_text(tmp_path):
    drawn = [feature(name, "Polygon", [square(0, 9)]) for name in ("Tumor\0", "Gleason\r\n4\ud83d", "gleason 4")]

    assert list(read(tmp_path, "a.json", json.dumps(drawn))) == ["Tumor", "Gleason  4"]


def test_a_line_that_crosses_itself_keeps_both_loops(tmp_path):
    bow = feature("Tumor", "Polygon", [[[0, 0], [10, 10], [10, 0], [0, 10]]])

    assert read(tmp_path, "a.json", json.dumps([bow]))["Tumor"].area == 50


def test_a_line_that_nearly_closes_is_an_outline_and_an_open_one_is_not(tmp_path):
    lines = [feature("Tumor", "LineString", [*square(0, 10), [0, 1]]), feature("Margin", "LineString", square(0, 10))]

    assert {name: each.area for name, each in read(tmp_path, "a.json", json.dumps(lines)).items()} == {"Tumor": 100}


def test_dots_and_open_lines_are_kept_as_marks_of_their_class(tmp_path):
    drawn = [feature("Mitosis", "MultiPoint", [[3, 3], [5, 8]]), feature("Margin", "LineString", [[0, 0], [9, 0]])]
    (tmp_path / "a.json").write_text(json.dumps(drawn))
    (tmp_path / "a.xml").write_text(imagescope(region([(3, 3)], Type=5), region([(0, 0), (9, 0)], Type=4)))
    qupath, xml = ([(name, mark.wkt) for name, mark in read_drawing(each).marks] for each in sorted(tmp_path.iterdir()))

    ruler = "LINESTRING (-0.5 -0.5, 8.5 -0.5)"
    assert qupath == [("Mitosis", "POINT (2.5 2.5)"), ("Mitosis", "POINT (4.5 7.5)"), ("Margin", ruler)]
    assert xml == [("Tumor", "POINT (2.5 2.5)"), ("Tumor", ruler)]


def test_imagescope_negative_regions_are_holes_that_may_hold_islands(tmp_path):
    text = imagescope(region(square(0, 100)), region(square(20, 80), NegativeROA=1), region(square(40, 50)))

    assert read(tmp_path, "a.XML", text, "utf-16")["Tumor"].area == 100**2 - 60**2 + 10**2


def test_imagescope_ellipses_rulers_region_text_and_decimal_commas(tmp_path):
    text = imagescope(
        region([("0,0", 0), ("40,0", 20)], Type=2, Text="G4"), region([(0, 0), (9, 9)], Type=4, Text="3 mm"), layer=""
    )

    outlines = read(tmp_path, "a.xml", text)

    assert list(outlines) == ["G4"]
    assert outlines["G4"].area == pytest.approx(np.pi * 20 * 10, rel=0.001)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "Tumor">]>' + imagescope(layer="&e;"), "entities"),
        ("a.xml", imagescope(region(square(0, 9)))[:-30], "damaged"),
        ("a.xml", "<svg/>", "not outlines"),
        ("a.json", "", "empty"),
        ("a.json", json.dumps([feature("Tumor", "polygon", [square(0, 9)])]), "'polygon' is not a GeoJSON type"),
        ("a.json", '{"mri": "t2.nii.gz"}', "is not QuPath"),
        ("a.json", json.dumps([feature("A", "Polygon", [square(0, float("nan"))])]), "usable number"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, name, text)


def test_too_many_vertices_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(shapes, "MAX_VERTICES", 3)
    for name, text in {
        "a.xml": imagescope(region(square(0, 9))),
        "a.json": json.dumps([feature("A", "Polygon", [square(0, 9)])]),
    }.items():
        with pytest.raises(InputError, match="4 vertices"):
            read(tmp_path, name, text)


@pytest.mark.parametrize(
    ("bounds", "cause"),
    [
        ((2000, 1000, 4000, 1500), "4.0 times larger"),
        ((100, 100, 400, 900), "exchanged"),
        ((-900, 0, 100, 100), "another origin"),
        ((1010, 100, 1050, 200), "another slide"),
    ],
)
def test_outlines_off_their_slide_name_the_likely_cause(bounds, cause):
    check_outlines_on_slide({"Tumor": shapely.box(-8, 100, 1020, 400)}, (1000, 500), "a.xml")

    with pytest.raises(InputError, match=cause):
        check_outlines_on_slide({"Tumor": shapely.box(*bounds)}, (1000, 500), "a.xml")


def test_outlines_survive_being_written_for_qupath(tmp_path):
    ring = shapely.Polygon(square(0, 10), [square(2, 4)])
    outlines = {'Gleason "4" é': shapely.transform(ring, lambda points: points * [-2, 2] + 50)}

    write_qupath_geojson(tmp_path / "out.geojson", outlines)

    ((name, outline),) = read_annotations(tmp_path / "out.geojson").items()
    assert outline.equals(outlines[name]) and outline.area == 4 * 96


@pytest.mark.parametrize(
    ("name", "areas"),
    [
        ("cmu-1-small-region.imagescope.xml", {"Layer 1": 460_628}),
        ("prostate.imagescope.xml", {"CaP": 3.0503e9, "Layer 3": 1_064_953, "Layer 4": 2.88e7}),
        ("prostate.qupath-list.json", {"Tumor": 3.0503e9, "Negative": 1_064_953, "Other": 2.88e7}),
        ("cmu-2.qupath.geojson", {"Tumor": 364_991, "ROI": 2_934_358}),
    ],
)
def test_real_annotation_files(real_data, name, areas):
    outlines = read_annotations(real_data / "slides/annotations" / name)

    assert {name: outline.area for name, outline in outlines.items()} == pytest.approx(areas, rel=0.006)


def test_real_asap_groups_are_classes_and_the_dot_is_a_mark(real_data):
    outlines, marks, _ = read_drawing(real_data / "slides/annotations/cmu-1-mixed.asap.xml")

    assert [(name, mark.geom_type) for name, mark in marks] == [("benign", "Point")]
    assert {name: shapely.get_num_geometries(outline) for name, outline in outlines.items()} == {
        "benign": 2,
        "malignant": 2,
    }
