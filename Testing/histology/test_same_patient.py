"""However a patient's files are stored, the cancer lands in the same place."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from prosregnet import register
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.phantoms.prostate import write_phantom
from support.cases import CaseCopy, error_mm, interior_points, label_points_lps


def test_the_phantom_lands_close_to_its_known_answer(phantom, phantom_result):
    cancer = label_points_lps(phantom_result.label_paths["cancer"])

    assert max(map(error_mm, phantom_result.sections, phantom.sections)) < 1.2
    assert np.linalg.norm((cancer.mean(axis=0) - phantom.tumour_centre_lps)[:2]) < 1.5
    assert phantom_result.record.measures["dice"] > 0.985
    assert phantom_result.record.review == []


@pytest.mark.parametrize(
    ("order", "flips", "tilt_deg"),
    [
        ((0, 1, 2), (True, False, False), (0, 0, 0)),
        ((0, 1, 2), (False, True, True), (0, 0, 0)),
        ((1, 0, 2), (False, False, False), (0, 0, 0)),
        ((2, 0, 1), (True, False, True), (24, -6, 9)),
    ],
)
def test_the_way_the_mri_is_stored_does_not_matter(phantom, phantom_result, tmp_path, order, flips, tilt_deg):
    tilt = Rotation.from_rotvec(tilt_deg, degrees=True).as_matrix()

    def restored(image):
        image = sitk.PermuteAxes(sitk.Flip(image, flips), order)
        image.SetDirection((tilt @ np.reshape(image.GetDirection(), (3, 3))).ravel())
        image.SetOrigin(tilt @ image.GetOrigin())
        return image

    case = CaseCopy(phantom, tmp_path / "case")
    case.change_volumes(restored)
    for section in case.sections:
        section["mri_slice"] = 14 - section["mri_slice"] if flips[2] else section["mri_slice"]
    result = register(case.save(), tmp_path / "out")

    for section, expected, truth in zip(result.sections, phantom_result.sections, phantom.sections, strict=True):
        places = section.transform.section_to_mri(interior_points(truth)) @ tilt
        np.testing.assert_allclose(places, expected.transform.section_to_mri(interior_points(truth)), atol=0.02)
        np.testing.assert_allclose(
            section.slice_of(result.histology)[0].mean(axis=0),
            expected.slice_of(phantom_result.histology)[0].mean(axis=0),
            atol=3,
        )
    cancer, expected = (label_points_lps(each.label_paths["cancer"]) for each in (result, phantom_result))
    np.testing.assert_allclose(cancer.mean(axis=0) @ tilt, expected.mean(axis=0), atol=0.05)
    assert result.record.mri_checksum == phantom_result.record.mri_checksum


@pytest.mark.parametrize(("flip", "quarter_turns"), [(True, 0), (False, 1), (True, 1), (True, 2)])
def test_the_way_a_section_is_stored_does_not_matter(phantom, phantom_result, tmp_path, flip, quarter_turns):
    def stored(upright):
        turned_back = np.rot90(upright, -quarter_turns)
        return np.ascontiguousarray(np.fliplr(turned_back) if flip else turned_back)

    case = CaseCopy(phantom, tmp_path / "case", slice(1))
    for name in ("s01.png", "s01-cancer.png", "s01-urethra.png"):
        case.put_picture(name, stored(case.picture(name)))
    case.sections[0] |= {"flip": flip, "rotation_deg": 90 * quarter_turns}
    section = register(case.save(), tmp_path / "out").sections[0]

    expected = phantom_result.sections[0]
    stored_xy = interior_points(phantom.sections[0]).astype(int)
    upright_xy = stored(np.dstack(np.indices((500, 500))[::-1]))[stored_xy[:, 1], stored_xy[:, 0]]
    places = section.transform.section_to_mri(stored_xy)
    np.testing.assert_allclose(places, expected.transform.section_to_mri(upright_xy), atol=0.1)
    assert section.outlines["cancer"].centroid.distance(expected.outlines["cancer"].centroid) < 0.1


def test_a_section_at_any_angle_lands_as_well(tmp_path):
    phantom = write_phantom(tmp_path / "case", slices=[7], orientations=[Orientation(True, -37.0)], side_px=400)

    assert error_mm(register(phantom.case_path, tmp_path / "out").sections[0], phantom.sections[0]) < 1.2


def test_simpleitk_alone_agrees_with_the_result(phantom, phantom_result):
    for section, truth in zip(phantom_result.sections, phantom.sections, strict=True):
        transform = sitk.ReadTransform(phantom_result.folder / "transforms" / f"{section.id}.h5")
        section_xy = np.random.default_rng(0).uniform(0, truth.side_px, (50, 2))
        lps = section.transform.section_to_mri(section_xy) + np.array([0, 0, 1.2])

        mapped = np.array([transform.TransformPoint(each) for each in lps.tolist()])
        np.testing.assert_allclose(mapped, np.column_stack([section_xy, np.full(50, 1.2)]), atol=1e-3)


def test_the_warped_picture_shows_the_tumour_under_its_label(phantom_result):
    histology = sitk.ReadImage(phantom_result.histology_path)
    cancer = label_points_lps(phantom_result.label_paths["cancer"])

    def mean_red(points):
        return np.mean([histology[histology.TransformPhysicalPointToIndex(each)][0] for each in points.tolist()])

    assert mean_red(cancer) < 175 < 200 < mean_red(cancer * (-1, 1, 1))
    assert [layer.any() for layer in sitk.GetArrayViewFromImage(histology)] == [True, False, True, True]
