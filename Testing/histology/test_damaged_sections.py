"""Sections as they come from the bench: torn, stitched, bulging with tumour, or known only by their masks."""

import json

import numpy as np
import pytest
import shapely
import SimpleITK as sitk

from prosregnet import register
from prosregnet.phantoms.anatomy import Anatomy
from support.cases import CaseCopy, error_mm

GLASS = (244, 243, 245)


@pytest.fixture
def case(phantom, tmp_path):
    return CaseCopy(phantom, tmp_path / "case", slice(1, 2))


def registered(case):
    result = register(case.save(), case.folder.parent / "out")
    return result, result.sections[0]


def test_a_missing_wedge_marked_with_exclude_stays_missing(case):
    left, posterior, _ = np.moveaxis(case.true_places(), -1, 0)
    wedge = (np.abs(np.degrees(np.arctan2(-posterior, -left)) - 40) < 24) & (np.hypot(left, posterior) > 7)
    case.put_picture("s02.png", np.where(wedge[..., None], GLASS, case.picture("s02.png")).astype(np.uint8))
    case.sections[0]["exclude"] = case.put_picture("torn.png", wedge)
    result, section = registered(case)

    assert error_mm(section, case.truths[0]) < 1.2
    assert not section.outlines["sampled"].contains(shapely.Point(section.plane.from_lps([-12, -10, 0])))
    assert result.record.measures["dice"] > 0.98
    assert result.record.review == []


@pytest.mark.parametrize(("capsule_given", "least_mm"), [(True, 2.4), (False, 1.5)])
def test_a_tumour_beyond_the_capsule_stays_beyond_it(case, capsule_given, least_mm):
    places = case.true_places()
    depth_mm = Anatomy(0).at(places).depth_mm
    capsule = places[np.abs(depth_mm) < 0.05]
    centre = capsule[np.argmin(np.linalg.norm(capsule - (18, 14, 0), axis=1))]
    bulge = np.linalg.norm(places - centre, axis=-1) < 3
    case.put_picture("s02.png", np.where(bulge[..., None], (160, 96, 168), case.picture("s02.png")).astype(np.uint8))
    case.put_picture("s02-cancer.png", bulge)
    if capsule_given:
        case.sections[0]["mask"] = case.put_picture("gland.png", depth_mm > 0)
    result, section = registered(case)

    tips = shapely.points(shapely.get_coordinates(section.outlines["cancer"]))
    assert least_mm < shapely.distance(tips, section.region_of(result.gland)).max() < 3.6
    outside = result.label_mask("cancer") & ~result.gland.array.astype(bool)
    assert outside.sum() * 0.25 > 4
    assert result.label_mask("sampled")[outside].all()


def test_the_quarters_of_a_stitched_section_are_one_gland(case):
    picture = case.picture("s02.png")
    picture[244:256], picture[:, 244:256] = GLASS, GLASS
    case.put_picture("s02.png", picture)
    result, section = registered(case)

    assert shapely.get_num_geometries(section.outlines["gland"]) == 1
    assert result.record.measures["dice"] > 0.98
    # The seams cross at the urethra, which is most of what the phantom's texture has to offer.
    assert error_mm(section, case.truths[0]) < 1.5


def test_a_section_on_black_lands_like_one_on_white(case):
    outside = Anatomy(0).at(case.true_places()).depth_mm < 0
    case.put_picture("s02.png", np.where(outside[..., None], 0, case.picture("s02.png")).astype(np.uint8))

    assert error_mm(registered(case)[1], case.truths[0]) < 1.2


@pytest.mark.parametrize("keep_image", [True, False])
def test_a_smaller_mask_or_a_mask_alone_is_enough(case, keep_image):
    inside = Anatomy(0).at(case.true_places()).depth_mm > 0
    case.sections[0]["mask"] = case.put_picture("gland.png", inside[2::5, 2::5] if keep_image else inside)
    if not keep_image:
        del case.sections[0]["image"]
    result, section = registered(case)

    assert error_mm(section, case.truths[0]) < 1.5
    assert result.record.measures["cancer_dice"] > 0.7


@pytest.mark.parametrize("pixel_size_um", [1000, 352.8, 7.2])
def test_an_absurd_pixel_size_changes_nothing(case, phantom_result, pixel_size_um):
    case.sections[0]["pixel_size_um"] = pixel_size_um
    result, section = registered(case)

    assert (section.record.pixel_size_um, section.record.stated_pixel_size_um) == (None, pixel_size_um)
    assert result.record.review == []
    np.testing.assert_allclose(section.transform.affine, phantom_result.sections[1].transform.affine, atol=0.01)


def test_an_implausible_stretch_is_flagged(case):
    case.put_picture("s02.png", case.picture("s02.png")[::3])
    del case.sections[0]["labels"]

    assert "times more one way" in " ".join(registered(case)[0].record.review)


def test_a_section_of_another_shape_is_flagged(case):
    cross = np.zeros((500, 500), bool)
    cross[200:300, 30:470] = cross[30:470, 200:300] = True
    case.sections[0] = {"mask": case.put_picture("cross.png", cross), "mri_slice": 7, "flip": False, "rotation_deg": 0}
    result, section = registered(case)

    assert any("fit poorly" in reason or "squeezed" in reason for reason in result.record.review)
    assert section.transform.field.size_changes().min() > 0


def test_classes_stay_apart_and_their_roles_decide_what_is_cancer(case):
    def square(name, x, side=30):
        ring = [[x, 250], [x + side, 250], [x + side, 250 + side], [x, 250 + side], [x, 250]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"type": "Feature", "geometry": geometry, "properties": {"classification": {"name": name}}}

    features = [square("Gleason 4", 120), square("TUMOR", 170, 1), square("../odd", 220), square("ROI", 300)]
    (case.folder / "s02.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    case.sections[0] |= {"annotations": "s02.geojson", "labels": {}}
    case.entries["classes"] = {"gleason 4": "Cancer", "ROI": "ignore"}
    result, _ = registered(case)

    masks = {name: sitk.GetArrayFromImage(sitk.ReadImage(path)) for name, path in result.label_paths.items()}
    assert set(masks) == {"Gleason 4", "TUMOR", "../odd", "cancer", "gland", "sampled"}
    assert masks["TUMOR"].sum() == 1
    np.testing.assert_array_equal(masks["cancer"], masks["Gleason 4"] | masks["TUMOR"])
    assert {path.parent for path in result.label_paths.values()} == {result.folder / "labels"}
    assert ['"../odd" has no role' in reason for reason in result.record.review] == [True]


def test_corrections_in_the_case_file_land(case):
    section_xy = [250.0, 230.0]
    wanted = case.truths[0].section_to_mri(section_xy) + np.array([2.0, -1.0, 0])
    case.sections[0]["corrections"] = [{"section_xy": section_xy, "mri_lps": wanted.tolist()}]
    _, section = registered(case)

    assert np.linalg.norm(section.transform.section_to_mri(section_xy) - wanted) < 0.05
    assert np.linalg.norm(section.automatic_transform.section_to_mri(section_xy) - wanted) > 1
