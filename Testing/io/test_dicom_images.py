import locale
import shutil

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.io.dicom.images import list_series
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume, from_sitk
from support.dicom import oblique_volume, write_enhanced, write_series


def read(path, **keys):
    return read_image(VolumeSource(path=path, **keys))


def assert_same(found, expected):
    np.testing.assert_array_equal(found.array, expected.array)
    assert found.grid.matches(expected.grid)


@pytest.mark.parametrize("seed", range(3))
def test_a_folder_reads_by_position_whatever_else_it_holds(tmp_path, seed):
    volume = oblique_volume(seed)
    paths = write_series(volume, tmp_path / "étude" / "0001", InstanceNumber=1)
    shutil.copy(paths[2], tmp_path / "copy of a slice.dcm")
    (tmp_path / "notes.txt").write_text("not DICOM")

    assert_same(read(tmp_path), volume)


def test_one_slice_stands_for_its_series(tmp_path):
    volume = oblique_volume()
    write_series(oblique_volume(1), tmp_path, 2)

    assert_same(read(write_series(volume, tmp_path)[3]), volume)


def test_several_series_are_listed_and_chosen_by_number_or_description(tmp_path):
    t2, adc = oblique_volume(0), oblique_volume(1)
    write_series(t2, tmp_path, 4, "T2 axial")
    write_series(adc, tmp_path, 7, "ADC")

    with pytest.raises(InputError, match=r'"4": T2 axial, 6 images\s+"7": ADC'):
        read(tmp_path)
    with pytest.raises(InputError, match="no series '9'"):
        read(tmp_path, series=9)
    assert_same(read(tmp_path, series=7), adc)
    assert_same(read(tmp_path, series="t2 AXIAL"), t2)


def test_the_b_values_of_one_series_are_chosen_apart(tmp_path):
    low = oblique_volume()
    high = Volume(low.array // 3, low.grid)
    write_series(low, tmp_path, 6, DiffusionBValue=50.0)
    write_series(high, tmp_path, 6, DiffusionBValue=1400.0)

    assert set(list_series(tmp_path)) == {"6 b=50", "6 b=1400"}
    assert_same(read(tmp_path, series="6 b=1400"), high)


@pytest.mark.parametrize(("removed", "named"), [([2], "slice 3 "), ([2, 3], "slices 3 to 4 "), ([1, 3, 5], "slice 2 ")])
def test_missing_slices_are_refused_by_name(tmp_path, removed, named):
    paths = write_series(oblique_volume(), tmp_path)
    for index in removed:
        paths[index].unlink()

    with pytest.raises(InputError, match=f"{named}.*missing between {paths[removed[0] - 1].name}"):
        read(tmp_path)


@pytest.mark.parametrize("kept_bytes", [0, 150, 500, -50])
def test_a_short_last_slice_is_refused_not_dropped(tmp_path, kept_bytes):
    last = write_series(oblique_volume(), tmp_path)[-1]
    last = last.rename(last.with_suffix(".dcm"))
    last.write_bytes(last.read_bytes()[:kept_bytes])

    with pytest.raises(InputError, match=last.name):
        read(tmp_path)


def test_a_slice_shifted_sideways_is_refused(tmp_path):
    path = write_series(oblique_volume(), tmp_path)[3]
    image = pydicom.dcmread(path)
    image.ImagePositionPatient = list(np.add(image.ImagePositionPatient, image.ImageOrientationPatient[:3]).round(6))
    image.save_as(path)

    with pytest.raises(InputError, match="shifted sideways"):
        read(tmp_path)


@pytest.fixture
def kept_locale():
    """ITK's DICOM writer leaves the process in the C locale, in which later tests would read text as ASCII."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.mark.usefixtures("kept_locale")
@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_compressed_slices_are_rescaled_once(tmp_path, compressor):
    volume = oblique_volume()
    for path in write_series(volume, tmp_path / "plain"):
        writer = sitk.ImageFileWriter()
        writer.SetImageIO("GDCMImageIO")
        writer.SetFileName(str(tmp_path / "packed.dcm"))
        writer.SetUseCompression(True)
        writer.SetCompressor(compressor)
        writer.Execute(sitk.ReadImage(str(path)))
        packed, image = pydicom.dcmread(tmp_path / "packed.dcm"), pydicom.dcmread(path)
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        image.file_meta.TransferSyntaxUID = packed.file_meta.TransferSyntaxUID
        image["PixelData"] = packed["PixelData"]
        image.RescaleSlope, image.RescaleIntercept = 2, -10
        image.save_as(path)

    assert_same(read(tmp_path / "plain"), Volume(volume.array * 2 - 10, volume.grid))


def test_twelve_bit_jpeg_is_decoded(tmp_path):
    smooth = Volume(np.broadcast_to(np.arange(14, dtype=np.int16) * 250, (6, 12, 14)), oblique_volume().grid)
    for path, plane in zip(write_series(smooth, tmp_path), smooth.array.astype(np.uint16, order="C"), strict=True):
        image = pydicom.dcmread(path)
        image.file_meta.TransferSyntaxUID = pydicom.uid.JPEGExtended12Bit
        image.update({"BitsStored": 12, "HighBit": 11, "PixelRepresentation": 0})
        image.PixelData = pydicom.encaps.encapsulate([imagecodecs.jpeg8_encode(plane, 100, bitspersample=12)])
        image.save_as(path)

    np.testing.assert_allclose(read(tmp_path).array, smooth.array, atol=3)


@pytest.mark.parametrize("spacing", [{"SpacingBetweenSlices": 3}, {"SpacingBetweenSlices": -3}, {}])
def test_frames_with_one_position_follow_their_stated_spacing_or_are_refused(tmp_path, spacing):
    volume, order = oblique_volume(), -1 if spacing.get("SpacingBetweenSlices", 0) < 0 else 1
    image = pydicom.dcmread(write_series(volume, tmp_path / "classic")[::order][0])
    del image.SpacingBetweenSlices
    image.update(spacing)
    image.set_pixel_data(volume.array[::order].copy(), "MONOCHROME2", 16)
    image.save_as(tmp_path / "all.dcm")

    if spacing:
        assert_same(read(tmp_path / "all.dcm"), volume)
    else:
        with pytest.raises(InputError, match="6 frames, but one position"):
            read(tmp_path / "all.dcm")


def test_an_enhanced_file_reads_like_its_slices(tmp_path):
    volume = oblique_volume()
    slices = [pydicom.dcmread(path) for path in write_series(volume, tmp_path / "classic")][::-1]
    enhanced, groups = slices[0], []
    for image in slices:
        position = pydicom.Dataset()
        position.ImagePositionPatient = image.ImagePositionPatient
        groups.append(pydicom.Dataset())
        groups[-1].PlanePositionSequence = [position]
    enhanced.PerFrameFunctionalGroupsSequence = groups
    enhanced.set_pixel_data(volume.array[::-1].copy(), "MONOCHROME2", 16)
    enhanced.save_as(tmp_path / "enhanced.dcm")

    assert_same(read(tmp_path / "enhanced.dcm"), volume)


def test_one_file_of_an_enhanced_series_brings_its_other_slices_but_no_other_volume(tmp_path):
    volume = oblique_volume()
    slices = write_series(volume, tmp_path / "split")
    write_enhanced(slices[:3], tmp_path / "split" / "first.dcm")
    write_enhanced(slices[3:], tmp_path / "split" / "second.dcm")
    assert_same(read(tmp_path / "split" / "first.dcm"), volume)

    series = pydicom.dcmread(tmp_path / "split" / "first.dcm").SeriesInstanceUID
    write_enhanced(write_series(volume, tmp_path / "later", SeriesInstanceUID=series), tmp_path / "split" / "later.dcm")
    assert_same(read(tmp_path / "split" / "later.dcm"), volume)


def test_a_series_keeps_its_rescale_and_units_and_another_frame_is_flagged(tmp_path):
    volume = oblique_volume()
    write_series(volume, tmp_path / "t2")
    write_series(volume, tmp_path / "adc", 2, RescaleSlope=0.5, RescaleIntercept=3, RescaleType="10^-6 mm2/s")
    write_series(volume, tmp_path / "later", 3, FrameOfReferenceUID="1.2.3")
    t2 = read(tmp_path / "t2")

    adc, later = (read_series(VolumeSource(path=tmp_path / name), t2) for name in ("adc", "later"))

    np.testing.assert_allclose(adc.volume.array, volume.array * 0.5 + 3)
    assert (adc.units, adc.review) == ("10^-6 mm2/s", [])
    assert "another frame of reference" in later.review[0]


def test_real_series_agree_with_itk_and_the_lesion_is_dark_on_adc(real_data):
    folder = real_data / "dicom"
    t2 = read(folder, series="t2_tse_tra")
    gland, lesion = (read_mask(VolumeSource(path=folder / f"{name}.nii.gz"), t2.grid) for name in ("gland", "lesion"))
    adc = read_series(VolumeSource(path=folder / "adc"), t2, gland)

    assert_same(t2, from_sitk(sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder / "t2")))))
    assert adc.review == []
    assert adc.volume.array[lesion].mean() < 0.85 * adc.volume.array[gland].mean()
    with pytest.raises(InputError, match=r"slice 6 .*between 1-05\.dcm and 1-07\.dcm"):
        read(folder / "missing-slice")
