"""Slicer's own readers put every file of a result where the core meant it."""

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
from scipy.spatial.transform import Rotation

from support.slicer_app import core, load_transform

# isort: split
from prosregnet import register
from prosregnet.geometry.affine import apply_affine
from prosregnet.io.volumes.volume import read_volume
from prosregnet.io.workings import WORKINGS_FILE
from prosregnet.scene import segments, volumes
from prosregnet.scene.frames import lps_from_ras, ras_from_lps
from support.cases import CaseCopy, interior_points

TILT = Rotation.from_rotvec((20, -8, 11), degrees=True).as_matrix()


@pytest.fixture(scope="module", params=["oblique", "oblique and left-handed"])
def result(phantom, tmp_path_factory, request):
    def restored(image):
        image = sitk.Flip(image, ("left" in request.param, False, False))
        image.SetDirection((TILT @ np.reshape(image.GetDirection(), (3, 3))).ravel())
        image.SetOrigin(TILT @ image.GetOrigin())
        return image

    case = CaseCopy(phantom, tmp_path_factory.mktemp("files") / "case", slice(2))
    case.change_volumes(restored)
    target = TILT @ (case.truths[0].section_to_mri([220, 230]) + np.array([2, 0, 0]))
    case.sections[0]["corrections"] = [{"section_xy": [220, 230], "mri_lps": target.tolist()}]
    yield register(case.save(), case.folder.with_name("result"))
    core.scene.Clear()


def load_volume(path):
    node = slicer.modules.volumes.logic().AddArchetypeVolume(str(path), path.name)
    assert node is not None, path
    return volumes.volume_from_node(node)


def values_at(volume, lps):
    i, j, k = np.rint(apply_affine(volume.grid.lps_to_index, lps)).astype(int).T
    return volume.array[k, j, i]


def filled_places(volume):
    filled = volume.array.any(axis=-1) if volume.array.ndim == 4 else volume.array
    return apply_affine(volume.grid.index_to_lps, np.argwhere(filled)[::7, ::-1])


def test_every_file_is_of_a_kind_that_is_checked_here(result):
    for_us = (".lock", WORKINGS_FILE)
    names = [path.name for path in result.folder.rglob("*") if path.is_file() and path.name not in for_us]

    assert all(name.endswith((".nii.gz", ".nrrd", ".h5", ".json", ".html")) for name in names)


def test_volumes_hold_the_same_values_at_the_same_places(result):
    paths = [*result.folder.rglob("*.nii.gz"), result.histology_path]
    assert len(paths) >= 10

    for path in paths:
        written = read_volume(path)
        places = filled_places(written)
        np.testing.assert_array_equal(values_at(load_volume(path), places), values_at(written, places), err_msg=path)


def test_the_cancer_lies_on_the_patients_left_and_on_the_purple_of_the_histology(result, phantom):
    places = filled_places(load_volume(result.label_paths["cancer"]))

    assert (places.mean(axis=0) @ TILT)[:2] == pytest.approx(phantom.tumour_centre_lps[:2], abs=2)
    assert np.median(values_at(load_volume(result.histology_path), places)[:, 0]) < 180


def test_the_segmentation_holds_each_label_by_name(result):
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(result.segments_path))

    for name, path in result.label_paths.items():
        label, segment_id = read_volume(path), node.GetSegmentation().GetSegmentIdBySegmentName(name)
        np.testing.assert_array_equal(segments.mask_from_segment(node, segment_id, label.grid), label.array > 0)


def test_transforms_carry_points_both_ways_through_the_slices_thickness(result, phantom):
    files = {section.transform_path: section.transform for section in result.sections}
    files[result.folder / "uncorrected" / "s01.h5"] = result.sections[0].automatic_transform
    assert set(files) == set(result.folder.rglob("*.h5"))
    section_xy = interior_points(phantom.sections[0])

    for path, transform in files.items():
        node = load_transform(path)
        for depth_mm in (0, 1.4):
            on_section = np.pad(section_xy, ((0, 0), (0, 1)), constant_values=depth_mm)
            on_mri = transform.section_to_mri(section_xy) + depth_mm * transform.plane.plane_to_lps[:3, 2]
            # Slicer interpolates the field cubically and ITK linearly, which shows beside a correction.
            for slicers, start, end, tolerance in (
                (node.GetTransformToParent(), on_section, on_mri, 0.03),
                (node.GetTransformFromParent(), on_mri, on_section, 0.03 / transform.section_pixel_mm),
            ):
                carried = lps_from_ras([slicers.TransformPoint(point) for point in ras_from_lps(start)])
                np.testing.assert_allclose(carried, end, atol=tolerance)
