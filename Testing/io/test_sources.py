import locale
import sys
from pathlib import Path

import nibabel
import numpy as np
import pydantic
import pytest
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.transform import Transform
from prosregnet.io.transforms.itk import read_sitk_transform, write_transform
from prosregnet.io.volumes.segmentations import Segment, write_segments
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask, read_series, read_ultrasound
from prosregnet.io.volumes.volume import Volume, from_sitk, read_volume, to_sitk, write_volume
from support.dicom import oblique_volume

VOLUME = oblique_volume()
LABELS = np.zeros(VOLUME.grid.shape, np.uint8)
LABELS[1:4, 2:6, 1:5], LABELS[2:5, 7:10, 8:12] = 1, 3


def saved(array, path):
    sitk.WriteImage(to_sitk(Volume(array, VOLUME.grid)), path, useCompression=True)
    return path


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_a_flipped_bit_among_compressed_voxels_is_refused(tmp_path, ending):
    path = saved(VOLUME.array, tmp_path / f"t2{ending}")
    np.testing.assert_array_equal(read_image(VolumeSource(path=path)).array, VOLUME.array)
    voxels = max(tmp_path.iterdir(), key=lambda each: each.stat().st_size)
    whole = voxels.read_bytes()

    for place in np.random.default_rng(0).integers(len(whole) // 2, len(whole) - 20, 20):
        voxels.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(InputError, match="damaged"):
            read_image(VolumeSource(path=path))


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


INDEX_TO_RAS = np.diag([-1, -1, 1, 1]) @ VOLUME.grid.index_to_lps


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd"])
@pytest.mark.parametrize(
    "array", [VOLUME.array, VOLUME.array / 7, LABELS.astype(np.int64), np.stack([LABELS, LABELS + 1, LABELS + 2], 3)]
)
def test_itk_and_we_read_what_we_write(tmp_path, ending, array):
    write_volume(Volume(array, VOLUME.grid), tmp_path / f"Gléason{ending}")

    for found in (read_volume(tmp_path / f"Gléason{ending}"), from_sitk(sitk.ReadImage(tmp_path / f"Gléason{ending}"))):
        np.testing.assert_array_equal(found.array, array, strict=True)
        assert found.grid.matches(VOLUME.grid)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="This system has no device that is always full.")
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.seg.nrrd", "a.tfm", "a.h5"])
def test_a_write_to_a_full_disk_raises(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")

    with pytest.raises(OSError, match="No space left"):
        if ".seg." in name:
            write_segments([Segment("gland", LABELS > 0, (1, 1, 1))], VOLUME.grid, tmp_path / name)
        elif name in ("a.tfm", "a.h5"):
            write_transform(Transform(np.eye(4)), tmp_path / name)
        else:
            write_volume(VOLUME, tmp_path / name)


def test_windows_is_told_that_itks_paths_are_utf8(tmp_path, monkeypatch):
    path, calls = saved(LABELS, tmp_path / "é.nrrd"), []
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(locale, "setlocale", lambda *arguments: calls.append(arguments))
    read_volume(path)

    assert (locale.LC_CTYPE, ".UTF8") in calls


def test_a_qform_and_an_sform_that_lie_apart_are_refused(tmp_path):
    image = nibabel.Nifti1Image(VOLUME.array.T, INDEX_TO_RAS)
    image.header.set_qform(INDEX_TO_RAS + 8 * np.eye(4, k=3), "scanner")
    image.to_filename(tmp_path / "t2.nii")

    with pytest.raises(InputError, match=r"8\.0 mm apart"):
        read_image(VolumeSource(path=tmp_path / "t2.nii"))


@pytest.mark.parametrize("name", ["t2.nii.gz", "t2.nrrd", "t2.mha"])
@pytest.mark.parametrize("shear", [0.0002, 0.1])
def test_rounded_axes_are_squared_and_sheared_ones_refused(tmp_path, name, shear):
    sheared = VOLUME.grid.direction @ (np.eye(3) + shear * np.eye(3, k=2))
    image = to_sitk(VOLUME)
    image.SetDirection(sheared.ravel())
    if ".nii" in name:
        to_ras = np.diag([-1, -1, 1, 1]) @ from_sitk(image).grid.index_to_lps
        nibabel.Nifti1Image(VOLUME.array.T, to_ras).to_filename(tmp_path / name)
    else:
        sitk.WriteImage(image, tmp_path / name)

    if shear > 0.01:
        with pytest.raises(InputError, match="sheared"):
            read_image(VolumeSource(path=tmp_path / name))
    else:
        grid = read_image(VolumeSource(path=tmp_path / name)).grid
        np.testing.assert_allclose(grid.direction.T @ grid.direction, np.eye(3), atol=1e-9)
        np.testing.assert_allclose(grid.index_to_lps, VOLUME.grid.index_to_lps, atol=0.01)


@pytest.mark.parametrize(
    ("name", "header", "is_stated"),
    [
        ("a.nrrd", "spacings: 1 2 3", False),
        ("a.nrrd", "space dimension: 3\nspace directions: (1,0,0) (0,2,0) (0,0,3)", False),
        ("a.nrrd", "space: scanner-xyz\nspace directions: (1,0,0) (0,2,0) (0,0,3)", False),
        ("a.nrrd", "space: RAS\nspace directions: (-1,0,0) (0,-2,0) (0,0,3)", True),
        ("a.mha", "ElementSpacing = 1 2 3", False),
    ],
)
def test_only_an_ultrasound_may_leave_its_axes_unstated(tmp_path, name, header, is_stated):
    text = {
        "a.nrrd": f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 14 12 6\nencoding: raw\n{header}\n\n",
        "a.mha": f"NDims = 3\nDimSize = 14 12 6\n{header}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n",
    }
    source = VolumeSource(path=tmp_path / name, value=None)
    source.path.write_bytes(text[name].encode() + (LABELS > 0).tobytes())
    scan = read_ultrasound(source)

    assert scan.axes_are_stated == is_stated
    np.testing.assert_array_equal(scan.grid.index_to_lps, np.diag([1, 2, 3, 1]))
    np.testing.assert_array_equal(read_mask(source, scan.grid), LABELS > 0)
    for read in [] if is_stated else [read_image, lambda source: read_mask(source, VOLUME.grid)]:
        with pytest.raises(InputError, match="left and right are unknown"):
            read(source)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_one_volume_of_a_diffusion_file_is_chosen(tmp_path, kind):
    path = tmp_path / "dwi.nii.gz"
    kind(np.stack([VOLUME.array.T // n for n in (1, 2, 3)], 3), INDEX_TO_RAS).to_filename(path)

    high_b = read_image(VolumeSource(path=path, volume=2))

    np.testing.assert_array_equal(high_b.array, VOLUME.array // 3)
    assert high_b.grid.matches(VOLUME.grid)
    for choice in (None, 3, -1):
        with pytest.raises(InputError, match="from 0 to 2"):
            read_image(VolumeSource(path=path, volume=choice))


@pytest.mark.parametrize("name", ["us.nrrd", "us.mha", "us.nii.gz"])
@pytest.mark.parametrize("alpha", [[], [255]])
def test_grey_in_colour_voxels_is_grey_and_colour_is_refused(tmp_path, name, alpha):
    grey = (VOLUME.array // 4).astype(np.uint8)
    colour = np.stack([grey] * 3 + [np.full_like(grey, each) for each in alpha], 3)
    np.testing.assert_array_equal(read_ultrasound(VolumeSource(path=saved(colour, tmp_path / name))).array, grey)

    colour[LABELS > 0, 0] = 255
    with pytest.raises(InputError, match="give the grey scan"):
        read_ultrasound(VolumeSource(path=saved(colour, tmp_path / name)))


def test_a_segmentation_carries_its_results_state_and_reasons(tmp_path):
    segments = [Segment("gland", LABELS > 0, (1, 1, 1))]
    write_segments(segments, VOLUME.grid, tmp_path / "a.seg.nrrd", state="needs review", review=["s01: Mirrored?"])
    header = sitk.ReadImage(tmp_path / "a.seg.nrrd").GetMetaData

    assert (header("ProsRegNet_State"), header("ProsRegNet_Review")) == ("needs review", "s01: Mirrored?")
    assert header("Segment0_Tags").startswith("ProsRegNet_State:needs review|")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ("", "does not say how it lies"),
        ('space directions: (1,0,0) (0,1,0) (0,0,1)\nspace units: "cm" "cm" "cm"\n', "counts in cm"),
        ('space directions: (1,0,0) (0,1,0) (0,0,2)\nspace units: "mm" "mm" "mm"\n', None),
    ],
)
def test_a_nrrd_needs_directions_in_millimetres(tmp_path, fields, cause):
    header = f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\nspace: LPS\n{fields}\n"
    (tmp_path / "t2.nrrd").write_bytes(header.encode() + bytes(8))
    source = VolumeSource(path=tmp_path / "t2.nrrd")

    if cause:
        with pytest.raises(InputError, match=cause):
            read_image(source)
    else:
        assert read_image(source).grid.spacing_mm.tolist() == [1, 1, 2]
