import gzip
import json
import shutil

import cv2
import numpy as np
import pytest
import shapely
import SimpleITK as sitk
from shapely.geometry import mapping, shape

from prosregnet import InputError, load_result, map_points, register_restain
from prosregnet.io.annotations import objects
from prosregnet.io.slides.slide import open_slide
from support.slide_pairs import saved, section

# A spot of the fragment, which lies elsewhere and upside down on the second slide.
ON_FIXED, ON_MOVING = np.array([1000.0, 420]), np.array([999.0, 179])


def with_fragment(stain, top):
    slide = np.full((600, 1200, 3), 245, np.uint8)
    fragment = cv2.resize(section(seed=1)[stain], (400, 300), interpolation=cv2.INTER_AREA)
    slide[:, :800] = section()[stain]
    if top is not None:
        slide[top : top + 300, 800:] = fragment[::-1, ::-1] if stain else fragment
    return slide


def feature(geometry, name, kind="annotation", **more):
    properties = {"objectType": kind, "name": name, "classification": {"name": "Tumor", "color": [1, 2, 3]}}
    return {"type": "Feature", "id": name, "geometry": mapping(geometry), "properties": properties | more}


def drawn():
    focus = feature(shapely.Point(ON_MOVING + 0.5).buffer(20), "focus")
    focus["geometry"]["isEllipse"] = True
    cell = feature(shapely.box(400, 300, 406, 306), "cell", "cell", measurements={"DAB": 0.25, "Area": float("nan")})
    cell["nucleusGeometry"] = mapping(shapely.Point(ON_MOVING + 0.5).buffer(2))
    dot = feature(shapely.Point(ON_MOVING + 0.5), "dot")
    return [focus, feature(shapely.box(300, 200, 500, 400), "region", childObjects=[cell, dot], isLocked=True)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fragment")
    saved(folder / "he.png", with_fragment(0, 300))
    saved(folder / "ihc.png", with_fragment(1, 0))
    (folder / "objects.geojson.gz").write_bytes(gzip.compress(json.dumps(drawn()).encode()))
    return folder


@pytest.fixture(scope="module")
def result(folder):
    options = {"annotations": folder / "objects.geojson.gz", "write_image": True}
    register_restain(folder / "he.png", folder / "ihc.png", folder / "out", **options)
    return load_result(folder / "out")


def test_a_moved_fragment_is_followed_by_us_by_itk_and_in_the_image(result):
    in_itk = sitk.ReadTransform(result.folder / "transform.h5").TransformPoint(ON_FIXED.tolist())
    with open_slide(result.folder / "aligned.ome.tif") as slide:
        picture = slide.thumbnail(1200).astype(int)
    expected = cv2.resize(section(seed=1)[1], (400, 300), interpolation=cv2.INTER_AREA)

    assert (result.record.review, result.record.pieces) == ([], 2)
    assert result.map_points([ON_MOVING], to="fixed")[0] == pytest.approx(ON_FIXED, abs=0.5)
    assert in_itk == pytest.approx(ON_MOVING, abs=0.5)
    assert np.abs(picture[300:, 800:] - expected).mean() < 3
    assert picture[:280, 820:].min() > 235


def test_objects_keep_all_but_their_place(result):
    focus, region = json.loads((result.folder / "annotations.geojson").read_text())["features"]
    cell, dot = region["properties"]["childObjects"]

    def facts(features):
        every = list(objects.with_children(features))
        return json.dumps([[f["id"], {k: v for k, v in f["properties"].items() if k != "childObjects"}] for f in every])

    assert facts([focus, region]) == facts(drawn())
    assert result.record.objects == 4
    assert "isEllipse" not in focus["geometry"]
    assert shape(cell["geometry"]).bounds == pytest.approx((400, 300, 406, 306), abs=0.3)
    for geometry in (focus["geometry"], cell["nucleusGeometry"], dot["geometry"]):
        assert shape(geometry).centroid.coords[0] == pytest.approx(ON_FIXED + 0.5, abs=0.5)


def test_an_outline_on_a_fragment_that_the_other_slide_lacks_asks_for_review(folder, tmp_path):
    bare = saved(tmp_path / "he.png", with_fragment(0, None))
    result = register_restain(bare, folder / "ihc.png", tmp_path / "out", annotations=folder / "objects.geojson.gz")

    assert [reason.code for reason in result.record.reasons] == ["outline-on-glass"]


@pytest.mark.parametrize(("encoding", "chunk"), [("utf-8", 100), ("utf-8-sig", 1500), ("utf-16", 2500)])
def test_objects_are_read_across_the_ends_of_chunks(tmp_path, monkeypatch, encoding, chunk):
    monkeypatch.setattr(objects, "_CHUNK", chunk)
    child = feature(shapely.Point(0, 0), "Feature")
    features = [feature(shapely.Point(n, n), f'µ ] "{n}"', childObjects=[child] * (n % 3)) for n in range(30)]
    text = json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False, indent=1)
    (path := tmp_path / "a.geojson").write_text(text, encoding)

    assert [each["id"] for each in objects.objects_in(path)] == [each["id"] for each in features]
    path.write_text(text[: len(text) // 2], encoding)
    with pytest.raises(InputError, match="damaged"):
        objects.first_outlines(path)


def mapped_rows(result, path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    map_points(result.folder, path, path.with_suffix(".out"), to="fixed")
    return [line.split(",") for line in path.with_suffix(".out").read_text("utf-8").splitlines()[1:]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Name\tCentroid X px\tCentroid Y px\n=A1\t999.5\t179.5\n", "utf-8"),
        ("Cells\n\nName;centroid x µm;Centroid Y µm\n=A1;1999;359\n;;\n", "cp1252"),
    ],
)
def test_centroids_are_mapped_in_either_unit(result, tmp_path, text, encoding):
    result = load_result(shutil.copytree(result.folder, tmp_path / "with-pixel-size"))
    result.record.moving.pixel_size_um = 2.0
    result.record.write(result.folder)
    ((name, _, _, x, y, cause),) = mapped_rows(result, tmp_path / "cells.tsv", text, encoding)

    assert (name, cause) == ("'=A1", "")
    assert (float(x), float(y)) == pytest.approx(ON_FIXED, abs=0.3)


@pytest.mark.parametrize(
    ("unit", "images", "cause"),
    [("µm", ["ihc.png"], "no pixel size"), ("px", ["ihc.png", "b.svs"], "several"), ("px", ["he.png"], "--to moving")],
)
def test_centroids_that_may_be_in_other_pixels_are_refused(result, tmp_path, unit, images, cause):
    text = f"Image,Centroid X {unit},Centroid Y {unit}\n" + "".join(f"{image},5,5\n" for image in images)
    with pytest.raises(InputError, match=cause):
        mapped_rows(result, tmp_path / "cells.csv", text)
