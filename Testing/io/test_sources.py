import numpy as np
import pydantic
import pytest
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.io.transforms.itk import read_sitk_transform
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume, to_sitk, write_volume
from support.dicom import oblique_volume

VOLUME = oblique_volume()
LABELS = np.zeros(VOLUME.grid.shape, np.uint8)
LABELS[1:4, 2:6, 1:5], LABELS[2:5, 7:10, 8:12] = 1, 3


def saved(array, path):
    write_volume(Volume(array, VOLUME.grid), path)
    return path


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_short_and_empty_files_are_refused(tmp_path, ending, kept):
    path = saved(VOLUME.array, tmp_path / f"t2{ending}")
    np.testing.assert_array_equal(read_image(VolumeSource(path=path)).array, VOLUME.array)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])

    with pytest.raises(InputError, match=r"cut short|empty"):
        read_image(VolumeSource(path=path))


def test_a_nifti_file_without_an_orientation_is_refused(tmp_path):
    path = saved(VOLUME.array, tmp_path / "t2.nii")
    content = bytearray(path.read_bytes())
    content[252:256] = bytes(4)  # qform_code and sform_code
    path.write_bytes(content)

    with pytest.raises(InputError, match="left and right are unknown"):
        read_image(VolumeSource(path=path))


@pytest.mark.parametrize("stored_as", ["LPS", "RPS"])
@pytest.mark.parametrize(("first_row", "cause"), [((-1, -1, -1, 1), "mirror images"), ((1, 1, 1, 1), "sheared")])
def test_a_nifti_file_with_a_doubtful_sform_is_refused(tmp_path, stored_as, first_row, cause):
    source = VolumeSource(path=tmp_path / "t2.nii")
    sitk.WriteImage(sitk.DICOMOrient(to_sitk(VOLUME), stored_as), source.path)
    assert read_image(source).array.sum() == VOLUME.array.sum()
    content = bytearray(source.path.read_bytes())
    srow_x = np.frombuffer(content, "<f4", 4, offset=280)
    srow_x *= first_row
    if cause == "sheared":
        srow_x[2] += 1
        content[252:254] = bytes(2)  # qform_code
    source.path.write_bytes(content)

    with pytest.raises(InputError, match=cause):
        read_image(source)


@pytest.mark.parametrize(
    ("setter", "blank"), [("SetOrigin", (0, 0, 0)), ("SetSpacing", (1, 1, 1)), ("SetDirection", np.eye(3).ravel())]
)
def test_a_mask_saved_with_part_of_its_header_is_refused(tmp_path, setter, blank):
    mask = to_sitk(Volume(LABELS == 1, VOLUME.grid))
    getattr(mask, setter)(blank)
    sitk.WriteImage(mask, tmp_path / "mask.nrrd")

    with pytest.raises(InputError, match="lies elsewhere in the patient"):
        read_mask(VolumeSource(path=tmp_path / "mask.nrrd"), VOLUME.grid)


def test_a_volume_past_the_limit_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.nrrd"
    path.write_text("NRRD0004\ntype: uint8\ndimension: 3\nsizes: 5000 5000 5000\nencoding: raw\n\n")

    with pytest.raises(InputError, match="the limit is"):
        read_image(VolumeSource(path=path))


@pytest.mark.parametrize("stored_as", ["RAS", "SPL", "LIA"])
def test_a_mask_is_placed_by_position_however_it_is_stored_or_cropped(tmp_path, stored_as):
    cropped = to_sitk(Volume((LABELS == 3) * np.uint8(255), VOLUME.grid))[6:, 5:, 1:]
    sitk.WriteImage(sitk.DICOMOrient(cropped, stored_as), str(tmp_path / "mask.nii.gz"))

    np.testing.assert_array_equal(read_mask(VolumeSource(path=tmp_path / "mask.nii.gz"), VOLUME.grid), LABELS == 3)


def test_a_label_map_needs_a_choice_of_values(tmp_path):
    path = saved(LABELS, tmp_path / "zones.nrrd")

    with pytest.raises(InputError, match="several labels: 1, 3"):
        read_mask(VolumeSource(path=path), VOLUME.grid)
    with pytest.raises(InputError, match=r"no label 2\. Its values are: 1, 3"):
        read_mask(VolumeSource(path=path, value=2), VOLUME.grid)
    np.testing.assert_array_equal(read_mask(VolumeSource(path=path, value=3), VOLUME.grid), LABELS == 3)
    np.testing.assert_array_equal(read_mask(VolumeSource(path=path, value=[1, 3]), VOLUME.grid), LABELS > 0)


def test_an_image_or_another_scans_mask_is_refused(tmp_path):
    with pytest.raises(InputError, match="not labels"):
        read_mask(VolumeSource(path=saved(VOLUME.array, tmp_path / "t2.nrrd")), VOLUME.grid)
    with pytest.raises(InputError, match="nothing within the scan"):
        read_mask(VolumeSource(path=saved(LABELS == 1, tmp_path / "mask.nrrd")), oblique_volume(5).grid)


def test_a_series_follows_its_transform_and_says_what_it_misses(tmp_path):
    two_slices_up = 2 * VOLUME.grid.index_to_lps[:3, 2]
    sitk.WriteTransform(sitk.TranslationTransform(3, two_slices_up.tolist()), str(tmp_path / "shift.tfm"))
    source = VolumeSource(path=saved(VOLUME.array, tmp_path / "adc.nrrd"), transform=tmp_path / "shift.tfm")

    series = read_series(source, VOLUME, gland=LABELS == 3)

    np.testing.assert_allclose(series.volume.array[:4], VOLUME.array[2:], atol=1e-2)
    assert not series.volume.array[4:].any()
    assert series.review == ["It does not reach 33% of the gland."]


def test_keys_that_do_nothing_are_refused(tmp_path):
    with pytest.raises(pydantic.ValidationError):
        VolumeSource(path="t2.nrrd", segmnt="gland")
    with pytest.raises(InputError, match="`transform` does not apply to a mask"):
        read_mask(VolumeSource(path=tmp_path, transform="a.tfm"), VOLUME.grid)


@pytest.mark.parametrize("lines_kept", [3, 4])
def test_a_transform_file_that_was_cut_short_is_not_read_as_the_identity(tmp_path, lines_kept):
    path = tmp_path / "pose.tfm"
    sitk.WriteTransform(sitk.TranslationTransform(3, (1, 2, 3)), str(path))
    assert read_sitk_transform(path, 3).TransformPoint((0, 0, 0)) == (1, 2, 3)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines_kept]))

    with pytest.raises(InputError, match="cut short"):
        read_sitk_transform(path, 3)
