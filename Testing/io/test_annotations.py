import gzip
import json
import zipfile

import numpy as np
import pytest
import shapely
import tifffile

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
    outlines, marks, *_ = read_drawing(real_data / "slides/annotations/cmu-1-mixed.asap.xml")

    assert [(name, mark.geom_type) for name, mark in marks] == [("benign", "Point")]
    assert {name: shapely.get_num_geometries(outline) for name, outline in outlines.items()} == {
        "benign": 2,
        "malignant": 2,
    }


def arcs(count, radius=1000, x=0, slip=0):
    """A circle in strokes, each of which stops `slip` points short of the next."""
    ring = (x, 0) + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 241)).view(float).reshape(-1, 2)
    return [ring[n * 240 // count : (n + 1) * 240 // count + 1 - slip] for n in range(count)]


@pytest.mark.parametrize(("count", "slip"), [(1, 3), (2, 0), (3, 4), (4, -3), (12, 1)])
def test_imagescope_strokes_join_in_any_order_and_direction(tmp_path, count, slip):
    random = np.random.default_rng(count)
    strokes = [(arc, 0) for x in (0, 2300) for arc in arcs(count, x=x, slip=slip)] + [(arc, 1) for arc in arcs(3, 500)]
    regions = [region(arc[:: random.choice([-1, 1])], Type=0, NegativeROA=negative) for arc, negative in strokes]

    outline = read(tmp_path, "a.xml", imagescope(*random.permutation(regions)))["Tumor"]

    assert sorted(part.area / np.pi / 1e6 for part in outline.geoms) == pytest.approx([0.75, 1], rel=0.005)


def test_one_strokes_text_names_its_outline_and_a_lone_arc_is_a_mark(tmp_path):
    first, second = arcs(2)
    (tmp_path / "a.xml").write_text(imagescope(region(first), region(second, Text="G4"), region(arcs(3, x=5000)[0])))
    drawing = read_drawing(tmp_path / "a.xml")

    assert {name: round(each.area / 1e6, 2) for name, each in drawing.outlines.items()} == {"Tumor: G4": 3.14}
    assert [(name, mark.geom_type) for name, mark in drawing.marks] == [("Tumor", "LineString")]


@pytest.mark.parametrize(
    "derived",
    [{"names": ["Tumor", "G4", "1+"]}, {"name": "1+", "parentClass": {"name": "G4", "parentClass": {"name": "Tumor"}}}],
)
def test_qupath_keeps_parent_classes_and_child_objects(tmp_path, derived):
    gland, zone, tumour = (
        feature(name, "Polygon", [square(0, n)]) for name, n in [("Prostate", 9), ("PZ", 5), ("", 2)]
    )
    tumour["properties"] = {"classification": derived}
    gland["properties"]["childObjects"], zone["properties"]["childObjects"] = [zone], [tumour]

    for document in ([gland], {"root": {"type": "Feature", "geometry": None, "properties": {"children": [gland]}}}):
        outlines = read(tmp_path, "a.json", json.dumps(document))
        assert {name: each.area for name, each in outlines.items()} == {"Prostate": 81, "PZ": 25, "Tumor: G4: 1+": 4}


def test_asap_groups_are_named_after_those_that_hold_them(tmp_path):
    corners = "".join(f'<Coordinate X="{x}" Y="{y}"/>' for x, y in square(0, 9))
    groups = '<Group Name="G4" PartOfGroup="Tumor"/><Group Name="Tumor" PartOfGroup="None"/>'
    text = f'<ASAP_Annotations><Annotation PartOfGroup="G4">{corners}</Annotation>{groups}</ASAP_Annotations>'

    assert list(read(tmp_path, "a.xml", text)) == ["Tumor: G4"]


def test_zipped_and_gzipped_outlines_read_like_plain_ones(tmp_path):
    text = json.dumps([feature("Tumor", "Polygon", [square(0, 9)])])
    (tmp_path / "a.geojson.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("objects.geojson", text)
        archive.writestr("__MACOSX/._objects.geojson", "")

    for path in tmp_path.iterdir():
        assert read_annotations(path)["Tumor"].area == 81
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(InputError, match=f"{path.name}: the archive is cut short"):
            read_annotations(path)


def test_ndpa_counts_in_nanometres_from_the_centre_of_the_glass(tmp_path):
    centre = [(65422, "i", 1, 3_000_000), (65423, "i", 1, -1_000_000)]
    size = {"resolution": (20_000, 10_000), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "s.ndpi", np.zeros((100, 200), np.uint8), bigtiff=True, extratags=centre, **size)
    corners = "".join(f"<point><x>{3e6 + x:.0f}</x><y>{y - 1e6:.0f}</y></point>" for x, y in square(0, 10_000))
    drawn = {
        "Tumor": f'type="freehand"><closed>1</closed><pointlist>{corners}</pointlist>',
        "": 'type="circle" color="#00FF00"><x>2980000</x><y>-1000000</y><radius>5000</radius>',
        "Nerve": 'type="pin"><x>3000000</x><y>-1000000</y>',
    }
    views = "".join(
        f"<ndpviewstate><title>{title}</title><x>7</x><y>7</y><annotation {body}</annotation></ndpviewstate>"
        for title, body in drawn.items()
    )
    outlines = read(tmp_path, "s.ndpi.ndpa", f"<annotations>{views}</annotations>")
    renamed = (tmp_path / "s.ndpi.ndpa").rename(tmp_path / "other.ndpa")

    assert outlines["Tumor"].bounds == pytest.approx((99.5, 49.5, 119.5, 59.5))
    assert outlines["#00ff00"].bounds == pytest.approx((49.5, 44.5, 69.5, 54.5))
    assert read_drawing(renamed, slide=tmp_path / "s.ndpi").marks[0][1].coords[0] == pytest.approx((99.5, 49.5))
    with pytest.raises(InputError, match="only their NDPI slide has"):
        read_drawing(renamed)
