import highdicom as hd
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from prosregnet.errors import InputError
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask
from support.dicom import oblique_volume, write_series

VOLUME = oblique_volume()
LABELS = np.zeros(VOLUME.grid.shape, np.uint8)
LABELS[1, 2:6, 1:5], LABELS[4, 7:10, 8:11] = 1, 2


def write_seg(folder, kind):
    empty = dict.fromkeys(
        ["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"], ""
    )
    sources = [pydicom.dcmread(path) for path in write_series(VOLUME, folder, **empty)]
    descriptions = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, name in [(1, "Prostate"), (2, "Lesion")]
    ]
    uid = hd.UID
    seg = hd.seg.Segmentation(sources, LABELS, kind, descriptions, uid(), 9, uid(), 1, "test", "test", "1", "1")
    seg.save_as(folder / "seg.dcm")
    return folder / "seg.dcm"


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_segments_land_on_their_slices_though_empty_frames_are_left_out(tmp_path, kind):
    path = write_seg(tmp_path, kind)
    t2 = read_image(VolumeSource(path=tmp_path))

    lesion = read_mask(VolumeSource(path=path, segment="lesion"), t2.grid, t2.frame_of_reference)
    prostate = read_mask(VolumeSource(path=tmp_path, value=1), t2.grid)

    np.testing.assert_array_equal(prostate + 2 * lesion, LABELS)


def test_no_choice_or_another_frame_of_reference_is_refused(tmp_path):
    path = write_seg(tmp_path, "BINARY")

    with pytest.raises(InputError, match=r'"Prostate" \(value 1\), "Lesion" \(value 2\)'):
        read_mask(VolumeSource(path=path), VOLUME.grid)
    with pytest.raises(InputError, match="another frame of reference"):
        read_mask(VolumeSource(path=path, value=1), VOLUME.grid, "1.2.3")
