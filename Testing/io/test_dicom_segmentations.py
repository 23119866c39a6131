import shutil
import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.sr.codedict import codes

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.io.dicom.images import find_slices
from prosregnet.io.dicom.seg_writer import write_dicom_seg
from prosregnet.io.volumes.segmentations import Segment
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask
from prosregnet.io.volumes.volume import from_sitk, to_sitk
from support.dicom import FRAME_UID, item, oblique_volume, write_enhanced, write_series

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


@pytest.mark.parametrize("as_dicom", [True, False])
@pytest.mark.parametrize("thickness", [None, "", 0, 1, 9])
def test_a_frame_fills_only_its_own_slice_whatever_thickness_is_stated(tmp_path, thickness, as_dicom):
    seg = pydicom.dcmread(path := write_seg(tmp_path, "BINARY"))
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    del measures.SliceThickness, measures.SpacingBetweenSlices
    if thickness is not None:
        measures.SliceThickness = measures.SpacingBetweenSlices = thickness
    seg.save_as(path)
    grid = read_image(VolumeSource(path=tmp_path)).grid if as_dicom else VOLUME.grid

    np.testing.assert_array_equal(read_mask(VolumeSource(path=path, value=[1, 2]), grid), LABELS > 0)


def test_frames_without_a_position_go_on_the_slices_that_they_refer_to(tmp_path):
    seg = pydicom.dcmread(path := write_seg(tmp_path, "BINARY"))
    for groups in seg.PerFrameFunctionalGroupsSequence:
        del groups.PlanePositionSequence
    seg.save_as(path)
    source = VolumeSource(path=path, value=[1, 2])

    np.testing.assert_array_equal(read_mask(source, read_image(VolumeSource(path=tmp_path)).grid), LABELS > 0)
    with pytest.raises(InputError, match="only by the images that they refer to"):
        read_mask(source, VOLUME.grid)


def write_structures(path, **boxes):
    """Each structure is a list of `left, top, right, bottom, slice`, in voxels."""

    def contour(left, top, right, bottom, k):
        corners = [(left, top, k), (right, top, k), (right, bottom, k), (left, bottom, k)]
        points = apply_affine(VOLUME.grid.index_to_lps, corners).round(4)
        return item(ContourGeometricType="CLOSED_PLANAR", ContourData=points.ravel().tolist())

    structures = item(SOPClassUID=pydicom.uid.RTStructureSetStorage, SOPInstanceUID="1.2.3", Modality="RTSTRUCT")
    structures.StructureSetROISequence = [
        item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=FRAME_UID)
        for number, name in enumerate(boxes, start=5)
    ]
    structures.ROIContourSequence = [
        item(ReferencedROINumber=number, ContourSequence=[contour(*box) for box in each])
        for number, each in enumerate(boxes.values(), start=5)
    ][::-1]
    structures.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


@pytest.mark.parametrize("stored_as", ["LPS", "SRA"])
def test_a_structure_set_fills_its_contours_and_leaves_its_holes(tmp_path, stored_as):
    gland = [(0.5, 1.5, 10.5, 9.5, 1), (2.5, 3.5, 6.5, 7.5, 1), (3.5, 4.5, 5.5, 5.5, 1), (1, 2, 4, 5, 2)]
    path = write_structures(tmp_path / "rs.dcm", Prostate=gland, GTV=[(7.5, 6.5, 10.5, 9.5, 4)])
    labels = LABELS * (LABELS == 2)
    labels[1, 2:10, 1:11], labels[1, 4:8, 3:7], labels[1, 5, 4:6], labels[2, 2:6, 1:5] = 1, 0, 1, 1
    expected = from_sitk(sitk.DICOMOrient(to_sitk(type(VOLUME)(labels, VOLUME.grid)), stored_as))

    gland = read_mask(VolumeSource(path=path, segment="prostate"), expected.grid, FRAME_UID)
    lesion = read_mask(VolumeSource(path=tmp_path, value=6), expected.grid)

    np.testing.assert_array_equal(gland + 2 * lesion, expected.array)
    with pytest.raises(InputError, match="another frame of reference"):
        read_mask(VolumeSource(path=path, value=5), expected.grid, "1.2.3")


@pytest.mark.parametrize(("slices", "scan"), [([0, 2, 4], VOLUME), ([0.5, 2.2], VOLUME), ([1, 2], oblique_volume(3))])
def test_contours_from_other_slices_are_refused(tmp_path, slices, scan):
    path = write_structures(tmp_path / "rs.dcm", Prostate=[(-20, -20, 30, 30, k) for k in slices])

    with pytest.raises(InputError, match="do not follow the scan's slices"):
        read_mask(VolumeSource(path=path), scan.grid)


def edit(paths, change):
    for k, path in enumerate(paths):
        image = pydicom.dcmread(path)
        change(image, k)
        image.save_as(path)


def without(*keys):
    return lambda paths: edit(paths, lambda image, _: [delattr(image, key) for key in keys])


def tagged(**tags):
    return lambda paths: edit(paths, lambda image, _: image.update(tags))


def wobble(image, k):
    image.ImageOrientationPatient = np.add(image.ImageOrientationPatient, 1e-7 * k).round(9).tolist()


AWKWARD_SERIES = {
    "enhanced": lambda paths: write_enhanced(paths[::-1], paths[0].with_name("all")),
    "enhanced in two": lambda paths: [write_enhanced(paths[n::2], paths[0].with_name(f"half{n}")) for n in (0, 1)],
    "wobbling": lambda paths: edit(paths, wobble),
    "anonymised": tagged(PatientBirthDate="00000000", PatientSex="U", StudyTime="noon", AccessionNumber="9" * 20),
    "stripped": without("SliceThickness", "SpacingBetweenSlices", "PatientName", "FrameOfReferenceUID"),
    "accented": tagged(SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Jörg"),
}


@pytest.fixture(params=AWKWARD_SERIES)
def exported(request, tmp_path):
    AWKWARD_SERIES[request.param](write_series(VOLUME, tmp_path / "t2"))
    t2, slices = read_image(VolumeSource(path=tmp_path / "t2")), find_slices(tmp_path / "t2", None)
    segments = [Segment(name, value == LABELS, (1, 1, 0)) for name, value in [("gland", 1), ("cancer", 2), ("none", 3)]]
    segments.append(Segment("sampled", LABELS > 0, (1, 1, 1)))
    write_dicom_seg(tmp_path / "seg.dcm", segments, {}, t2.grid, slices, "PASSED", "{}")
    return tmp_path / "seg.dcm", t2, slices


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_what_can_be_read_can_be_exported(exported):
    path, t2, slices = exported
    seg = hd.seg.segread(path)
    references = [
        groups.DerivationImageSequence[0].SourceImageSequence[0] for groups in seg.PerFrameFunctionalGroupsSequence
    ]

    assert {(each.ReferencedSOPInstanceUID, each.get("ReferencedFrameNumber", 1)) for each in references} == {
        (slices[k].header.SOPInstanceUID, slices[k].index + 1) for k in (1, 4)
    }
    assert (seg.PatientID, seg.PatientName) == ("phantom", slices[0].header.get("PatientName", ""))
    for grid in (t2.grid, VOLUME.grid):
        np.testing.assert_array_equal(read_mask(VolumeSource(path=path, segment="cancer"), grid), LABELS == 2)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dciodvfy, from dicom3tools, is not installed.")
def test_an_export_is_valid_dicom(exported):
    report = subprocess.run(["dciodvfy", exported[0]], capture_output=True, text=True, errors="replace").stderr

    assert "Segmentation" in report.splitlines()
    assert [line for line in report.splitlines() if line.startswith("Error")] == []
