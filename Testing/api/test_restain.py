import csv
import json
import shutil

import numpy as np
import pytest
import shapely

from prosregnet import InputError, load_result, register, register_panel, register_restain
from prosregnet.geometry.outlines import moved_by, parts_of
from prosregnet.io.annotations.drawing import read_annotations, read_drawing, write_qupath_geojson
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.restaining import placement, rescanned, restained
from prosregnet.phantoms.slide_pair import PIXEL_SIZE_UM, write_slide_pair
from support.browser import chromium, opened
from support.cases import CaseCopy
from support.command import run_prosregnet
from support.slide_pairs import SIZE, saved, section

ODD_CLASS = '<img src=x onerror="alert(1)"> & "G4"'


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    pair = write_slide_pair(tmp_path_factory.mktemp("Doe_Jane"), size=SIZE)
    outlines = read_annotations(pair.annotations_path)
    dot = outlines["Tumor"].centroid
    write_qupath_geojson(pair.annotations_path, outlines | {ODD_CLASS: dot.buffer(5)}, marks=[("Mitosis", dot)])
    return pair


@pytest.fixture(scope="module")
def result(pair, tmp_path_factory):
    """Made by the command, and then moved."""
    out = tmp_path_factory.mktemp("restain") / "made"
    options = "--out", out, "--write-image", "--annotations", pair.annotations_path
    run = run_prosregnet("restain", pair.fixed_path, pair.moving_path, *options)
    assert run.returncode == 0, run.stderr
    return load_result(shutil.move(out, out.with_name("moved")))


def test_outlines_named_after_the_fixed_slide_are_not_carried_from_the_moving_one(pair, tmp_path):
    outlines = shutil.copy(pair.annotations_path, tmp_path / f"{pair.fixed_path.name.partition('.')[0]}_tumour.geojson")

    with pytest.raises(InputError, match="named after the fixed slide"):
        register_restain(pair.fixed_path, pair.moving_path, tmp_path / "out", annotations=outlines)
    with pytest.raises(InputError, match="named after the fixed slide"):
        register_panel(pair.fixed_path, [pair.moving_path], tmp_path / "out", annotations=[outlines])
    register_restain(pair.fixed_path, pair.moving_path, tmp_path / "out", annotations=outlines, annotations_on="moving")


def test_carried_outlines_that_were_edited_are_not_replaced(pair, result, tmp_path):
    folder = shutil.copytree(result.folder, tmp_path / "out")
    (folder / "annotations.geojson").write_text("[]")

    with pytest.raises(InputError, match="edited since it was written"):
        register_restain(pair.fixed_path, pair.moving_path, folder)


def test_the_record_says_what_was_done(result):
    record = json.loads((result.folder / "result.json").read_text("utf-8"))

    assert (record["kind"], record["method"], record["review"], record["mirrored"]) == ("restain", "fft", [], True)
    assert record["scale"] == pytest.approx(0.85, abs=0.001)
    assert set(record["inputs"]) == {"fixed", "moving", "annotations"}
    assert record["measures"]["median_residual_px"] < 0.5


def test_a_table_of_points_reaches_its_true_place(pair, result, tmp_path):
    (tmp_path / "in.csv").write_text("name,x,y\n" + "".join(f"spot,{x},{y}\n" for x, y in pair.landmarks))
    run = run_prosregnet("map-points", result.folder, tmp_path / "in.csv", tmp_path / "out.csv", "--to", "moving")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))

    assert run.returncode == 0
    assert {row["name"] for row in rows} == {"spot"}
    assert pair.errors_px([[float(row["x"]), float(row["y"])] for row in rows]).max() < 0.5


def test_outlines_are_carried_with_their_holes_and_classes(pair, result):
    carried = read_annotations(result.folder / "annotations.geojson")

    assert set(carried) == {"Tumor", ODD_CLASS}
    assert [len(part.interiors) for part in parts_of(carried["Tumor"])] == [1]
    assert carried["Tumor"].hausdorff_distance(pair.tumour) < 0.5


def test_dots_are_carried_too(pair, result):
    ((name, dot),) = read_drawing(result.folder / "annotations.geojson").marks

    assert name == "Mitosis"
    assert dot.distance(pair.tumour.centroid) < 0.5


def test_the_aligned_image_lies_on_the_fixed_slide_in_its_own_colours(pair, result):
    path = result.folder / "aligned.ome.tif"
    with open_slide(path) as slide:
        assert (slide.size, slide.pixel_size_um, len(slide.levels)) == (SIZE, PIXEL_SIZE_UM, 2)
        assert np.abs(slide.read_region((0, 0), SIZE).astype(int) - section()[1]).mean() < 3
    assert path.stat().st_size <= 2 * pair.moving_path.stat().st_size


def test_the_report_works_offline_names_no_file_and_keeps_names_as_text(result):
    path = result.folder / "report.html"
    with chromium() as browser, opened(browser, path) as page:
        page.get_by_role("button", name="Blend").click()

        assert page.locator(".upper").first.evaluate("image => getComputedStyle(image).opacity") == "0.5"
        assert ODD_CLASS in page.inner_text("body")
        assert page.locator("#patches .agrees").count() > 10
    assert "Doe_Jane" not in path.read_text("utf-8")


def test_a_blank_slide_exits_3_and_gives_nothing_to_mistake_for_an_alignment(pair, tmp_path):
    blank, out = saved(tmp_path / "blank.png", np.full((900, 900, 3), 244, np.uint8)), tmp_path / "out"
    run = run_prosregnet("restain", blank, pair.moving_path, "--out", out, "--write-image")

    assert run.returncode == 3
    assert "No tissue was found on the fixed slide" in run.stdout + run.stderr
    assert "No tissue was found" in (out / "report.html").read_text("utf-8")
    assert not (out / "aligned.ome.tif").exists()
    with pytest.raises(InputError, match="holds no alignment"):
        load_result(out).map_points([[1, 2]], to="fixed")


def test_every_bad_input_is_named_at_once_and_nothing_is_written(pair, tmp_path):
    write_qupath_geojson(tmp_path / "far.geojson", {"Tumor": shapely.box(9000, 9000, 9500, 9500)})
    with pytest.raises(InputError) as raised:
        register_restain(
            tmp_path / "absent.svs",
            pair.moving_path,
            tmp_path / "out",
            matcher="orb",
            annotations=tmp_path / "far.geojson",
        )

    for cause in ("absent.svs", "no matcher 'orb'", "outside their slide"):
        assert cause in str(raised.value)
    assert not (tmp_path / "out").exists()


def test_a_result_never_replaces_the_folder_of_its_slides(pair):
    with pytest.raises(InputError, match="which the result would replace"):
        register_restain(pair.fixed_path, pair.moving_path, pair.fixed_path.parent)


@pytest.fixture
def stained_case(phantom, tmp_path):
    """A case whose cancer is outlined only on a mirrored, turned second stain, and that outline on the H&E."""
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2))
    (entry,) = case.sections
    picture, focus = case.picture(entry["image"]), shapely.Point(320, 290).buffer(25)
    matrix, size = placement(picture.shape[1::-1], 65, 1.3, mirrored=True)
    case.put_picture("ki67.png", rescanned(restained(picture, "ihc", np.random.default_rng(0)), matrix, size))
    write_qupath_geojson(case.folder / "ki67.geojson", {"Tumor": moved_by(matrix, focus)})
    entry |= {"labels": {}, "stains": [{"image": "ki67.png", "annotations": "ki67.geojson"}]}
    return case, focus


def test_outlines_on_a_further_stain_reach_the_mri(stained_case, tmp_path):
    case, focus = stained_case
    (registered,) = register(case.save(), tmp_path / "out").sections
    centre_lps = registered.plane.to_lps(registered.outlines["cancer"].centroid.coords[0])

    assert registered.section_outlines["cancer"].hausdorff_distance(focus) < 0.5
    assert np.linalg.norm(centre_lps - case.truths[0].section_to_mri(focus.centroid.coords[0])) < 2


def test_a_stain_is_aligned_again_only_once_its_slide_has_changed(stained_case, tmp_path):
    case, _ = stained_case

    def aligning():
        steps = []
        register(case.save(), tmp_path / "out", progress=lambda _, step: steps.append(step))
        return "Aligning stain 1" in steps

    assert [aligning(), aligning()] == [True, False]
    case.put_picture("ki67.png", case.picture("ki67.png") // 2 * 2)
    assert aligning()


def test_a_stain_of_other_tissue_adds_no_cancer_and_asks_for_review(stained_case, tmp_path):
    case, _ = stained_case
    case.put_picture("ki67.png", rescanned(section()[1], *placement(SIZE, 0, 1.5)))
    result = register(case.save(), tmp_path / "out")

    assert "cancer" not in result.record.labels and not result.sections[0].stains[0].aligned
    assert "cancer may be missing" in " ".join(result.record.review)


def test_a_stain_without_outlines_keeps_its_transform_and_names_no_patient(stained_case, tmp_path):
    case, focus = stained_case
    (case.folder / "ki67.png").rename(case.folder / "Doe_Jane_Ki67.png")
    case.sections[0]["stains"] = [{"image": "Doe_Jane_Ki67.png"}]
    (stain,) = register(case.save(), tmp_path / "out").sections[0].stains
    drawn = read_annotations(case.folder / "ki67.geojson")["Tumor"]

    assert stain.name == "Ki67"
    assert stain.section_to_stain(focus.centroid.coords)[0] == pytest.approx(drawn.centroid.coords[0], abs=0.5)
