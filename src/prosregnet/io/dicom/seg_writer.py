"""Writing DICOM SEG that refers to the series it was made on."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import highdicom as hd
import numpy as np
from pydicom import Dataset, config
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DA, TM, format_number_as_ds, validate_value

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.dicom.frames import Frame
from prosregnet.io.files import staged_file
from prosregnet.io.volumes.segmentations import Segment
from prosregnet.version import __version__

_SERIES_NUMBER = 9001
_MAX_LABEL_BYTES = 64
# Whose it is must never change, however it is spelled.
_IDENTITY_KEYS = (
    *("PatientID", "PatientName", "IssuerOfPatientID"),
    *("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"),
)
# DICOM lets these be empty, but not absent or malformed, as anonymisers leave them.
_EMPTY_IF_UNUSABLE_KEYS = (
    *("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
    *("StudyDescription", "ReferringPhysicianName", "PositionReferenceIndicator"),
)
_CATEGORY_AND_TYPE: dict[str, tuple[Code, Code]] = {
    "cancer": (codes.SCT.MorphologicallyAbnormalStructure, codes.SCT.NeoplasmPrimary),
    "gland": (codes.SCT.AnatomicalStructure, codes.SCT.Prostate),
    "urethra": (codes.SCT.AnatomicalStructure, codes.SCT.Urethra),
}


def write_dicom_seg(
    path: Path,
    segments: Sequence[Segment],
    roles: Mapping[str, str | None],
    grid: VolumeGrid,
    slices: Sequence[Frame],
    description: str,
    comments: str,
) -> None:
    """Write masks on the grid of `slices`. A segment's role, or else its name, chooses its SNOMED code."""
    # highdicom refuses much that scanners write, so it is given a plain series, and the references are mended after.
    shared = _patient_and_study(slices[0].header)
    sources = [_plain_slice(shared, grid, k) for k in range(len(slices))]
    masks = np.stack([segment.mask for segment in segments], axis=-1)
    # An anonymised name has one part, and highdicom's warning about that would print it.
    warnings.filterwarnings("ignore", "(?s).*intended person name", UserWarning)
    seg = hd.seg.Segmentation(
        source_images=sources,
        pixel_array=masks.view(np.uint8),
        segmentation_type=hd.seg.SegmentationTypeValues.BINARY,
        segment_descriptions=[
            _describe(number, segment, roles.get(segment.name) or segment.name)
            for number, segment in enumerate(segments, start=1)
        ],
        series_instance_uid=hd.UID(),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer="ProsRegNet",
        manufacturer_model_name="ProsRegNet",
        software_versions=__version__,
        device_serial_number="0",
        content_label="HISTOLOGY",
        content_description="Research only. Outside the segment 'sampled', all is unknown.",
        series_description=description,
    )
    seg.SpecificCharacterSet = "ISO_IR 192"
    seg.ImageComments = comments
    _refer_to(seg, {source.SOPInstanceUID: frame for source, frame in zip(sources, slices, strict=True)})
    with staged_file(path) as staging:
        seg.save_as(staging)


def _patient_and_study(header: Dataset) -> Dataset:
    shared = Dataset()
    shared.PatientID = shared.PatientName = ""
    shared.StudyInstanceUID, shared.SeriesInstanceUID, shared.FrameOfReferenceUID = hd.UID(), hd.UID(), hd.UID()
    for key in filter(header.get, _IDENTITY_KEYS):
        setattr(shared, key, str(header.get(key)))
    for key in _EMPTY_IF_UNUSABLE_KEYS:
        setattr(shared, key, _usable_text(header, key))
    return shared


def _usable_text(header: Dataset, key: str) -> str:
    text = str(header.get(key) or "")
    if not text or (key == "PatientSex" and text not in ("M", "F", "O")):
        return ""
    kind = header[key].VR
    try:
        validate_value(kind, text, config.RAISE)
        {"DA": DA, "TM": TM}.get(kind, str)(text)
    except ValueError:
        return ""
    return text


def _plain_slice(shared: Dataset, grid: VolumeGrid, k: int) -> Dataset:
    image = Dataset()
    image.update(shared)
    image.SOPClassUID, image.SOPInstanceUID, image.Modality = MRImageStorage, hd.UID(), "MR"
    image.Columns, image.Rows = grid.size[:2]
    image.ImagePositionPatient = _decimals(apply_affine(grid.index_to_lps, (0, 0, k)))
    image.ImageOrientationPatient = _decimals(grid.direction[:, :2].T.ravel())
    image.PixelSpacing = _decimals(grid.spacing_mm[1::-1])
    image.SliceThickness = image.SpacingBetweenSlices = _decimals(grid.spacing_mm)[2]
    return image


def _decimals(numbers: Array) -> list[str]:
    return [format_number_as_ds(number) for number in numbers.tolist()]


def _refer_to(seg: Dataset, slices: Mapping[str, Frame]) -> None:
    """Put each real image or frame in the place of the plain slice with that UID."""
    derivations = [groups.DerivationImageSequence[0] for groups in seg.PerFrameFunctionalGroupsSequence]
    # The frames of one slice share their reference, so look all up before changing any.
    sources = [(each, slices[each.ReferencedSOPInstanceUID]) for one in derivations for each in one.SourceImageSequence]
    for source, frame in sources:
        source.update(_reference_to(frame))
        if "NumberOfFrames" in frame.header:
            source.ReferencedFrameNumber = frame.index + 1
    files = {frame.header.get("SOPInstanceUID"): frame for frame in slices.values()}.values()
    seg.SourceImageSequence = [_reference_to(frame) for frame in files]
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence = [_reference_to(frame) for frame in files]


def _reference_to(frame: Frame) -> Dataset:
    reference = Dataset()
    reference.ReferencedSOPClassUID = frame.header.get("SOPClassUID") or MRImageStorage
    reference.ReferencedSOPInstanceUID = frame.header.get("SOPInstanceUID") or hd.UID()
    return reference


def _describe(number: int, segment: Segment, role: str) -> hd.seg.SegmentDescription:
    category, kind = _CATEGORY_AND_TYPE.get(role, (codes.SCT.Tissue, codes.SCT.Tissue))
    label = " ".join(segment.name.replace("\\", "/").split()).encode()[:_MAX_LABEL_BYTES].decode(errors="ignore")
    description = hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=category,
        segmented_property_type=kind,
        algorithm_type=hd.seg.SegmentAlgorithmTypeValues.SEMIAUTOMATIC,
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            name="ProsRegNet", family=codes.cid7162.DeformableModels, version=__version__
        ),
    )
    lab = cv2.cvtColor(np.array([[segment.colour]], np.float32), cv2.COLOR_RGB2Lab)[0, 0]
    description.RecommendedDisplayCIELabValue = list(hd.color.CIELabColor(*lab.tolist()).value)
    return description
