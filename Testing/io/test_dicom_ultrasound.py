import numpy as np
import pydicom
import pytest
from pydicom.uid import EnhancedUSVolumeStorage, ExplicitVRLittleEndian, UltrasoundMultiFrameImageStorage

from prosregnet.errors import InputError
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_ultrasound
from support.dicom import item

VOXELS = np.random.default_rng(0).integers(0, 256, (5, 6, 8), np.uint8)


def saved(path, voxels=VOXELS, kind=UltrasoundMultiFrameImageStorage, private=None, **tags):
    image = item(SOPClassUID=kind, Modality="US", SeriesInstanceUID="1.2.3", **tags)
    image.file_meta = pydicom.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.set_pixel_data(voxels, "RGB" if voxels.ndim == 4 else "MONOCHROME2", 8)
    if private:
        image.private_block(0x1129, private, create=True).add_new(0x16, "DS", 0.4)
    image.save_as(path / "us.dcm", enforce_file_format=True)
    return VolumeSource(path=path / "us.dcm")


@pytest.mark.parametrize("size", [{"PixelAspectRatio": [400, 400]}, {"private": "Eigen, Inc", "PixelSpacing": [1, 1]}])
def test_artemis_columns_run_inferior_rows_left_and_frames_anterior(tmp_path, size):
    scan = read_ultrasound(saved(tmp_path, Manufacturer="Eigen", ManufacturerModelName="Artemis", **size))

    np.testing.assert_array_equal(scan.array, VOXELS)
    np.testing.assert_allclose(scan.grid.index_to_lps[:3], [[0, 0.4, 0, -1.6], [0, 0, -0.4, 1], [-0.4, 0, 0, 1.2]])
    assert not scan.axes_are_stated


@pytest.mark.parametrize("spaces", [["Volume"], ["Volume", "Patient"]])
def test_an_enhanced_volume_reads_its_tissue_frames_in_the_patients_space_or_else_its_own(tmp_path, spaces):
    def groups(k, data_type):
        frame = item(ImageDataTypeSequence=[item(DataType=data_type)])
        frame.PlanePositionVolumeSequence = [item(ImagePositionVolume=[0.0, 0.0, 0.7 * k])]
        if "Patient" in spaces:
            frame.PlanePositionSequence = [item(ImagePositionPatient=[9, 0, round(0.7 * k, 3)])]
            frame.PlaneOrientationSequence = [item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])]
        return frame

    shared = item(
        PlaneOrientationVolumeSequence=[item(ImageOrientationVolume=[1.0, 0.0, 0.0, 0.0, 1.0, 0.0])],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.4])],
    )
    frames = [groups(k, kind) for kind in ("FLOW_VELOCITY", "TISSUE_INTENSITY") for k in reversed(range(5))]
    source = saved(
        tmp_path,
        np.concatenate([0 * VOXELS, VOXELS[::-1]]),
        EnhancedUSVolumeStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
    )
    scan = read_ultrasound(source)

    np.testing.assert_array_equal(scan.array, VOXELS)
    np.testing.assert_allclose(scan.grid.spacing_mm, (0.4, 0.5, 0.7))
    assert (scan.axes_are_stated, scan.grid.origin_lps[0]) == ((True, 9) if "Patient" in spaces else (False, 0))


def test_a_colour_file_takes_its_pixel_size_from_its_region_and_is_no_mri(tmp_path):
    region = item(PhysicalUnitsXDirection=3, PhysicalUnitsYDirection=3, PhysicalDeltaX=0.04, PhysicalDeltaY=0.05)
    source = saved(tmp_path, np.stack([VOXELS] * 3, 3), SequenceOfUltrasoundRegions=[region], SpacingBetweenSlices=1.5)
    scan = read_ultrasound(source)

    np.testing.assert_array_equal(scan.array, VOXELS)
    np.testing.assert_allclose(scan.grid.spacing_mm, (0.4, 0.5, 1.5))
    with pytest.raises(InputError, match="left and right are unknown"):
        read_image(source)


@pytest.mark.parametrize(("tags", "cause"), [({}, "voxel size"), ({"PixelSpacing": [0.4, 0.4]}, "may be a film")])
def test_a_film_is_not_taken_for_a_volume(tmp_path, tags, cause):
    with pytest.raises(InputError, match=cause):
        read_ultrasound(saved(tmp_path, **tags))
