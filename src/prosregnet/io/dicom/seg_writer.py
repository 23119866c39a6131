"""Writing DICOM SEG that refers to the series it was made on."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from prosregnet.io.dicom.frames import Frame
from prosregnet.io.files import staged_file
from prosregnet.io.volumes.segmentations import Segment
from prosregnet.version import __version__

_SERIES_NUMBER = 9001
_MAX_LABEL_BYTES = 64
# DICOM lets these be empty but not absent; anonymisers often delete them.
_REQUIRED_KEYS = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_CATEGORY_AND_TYPE: dict[str, tuple[Code, Code]] = {
    "cancer": (codes.SCT.MorphologicallyAbnormalStructure, codes.SCT.NeoplasmPrimary),
    "gland": (codes.SCT.AnatomicalStructure, codes.SCT.Prostate),
    "urethra": (codes.SCT.AnatomicalStructure, codes.SCT.Urethra),
}


def write_dicom_seg(
    path: Path, segments: Sequence[Segment], roles: Mapping[str, str | None], slices: Sequence[Frame], description: str
) -> None:
    """Write masks whose slice `k` lies on `slices[k]`. A segment's role, or else its name, chooses its SNOMED code."""
    sources = list({frame.path: frame.header for frame in slices}.values())
    masks = np.stack([segment.mask for segment in segments], axis=-1)
    if len(sources) == 1:  # The frames of an enhanced file, in their stored order.
        stored = np.zeros((int(sources[0].get("NumberOfFrames") or 1), *masks.shape[1:]), bool)
        stored[[frame.index for frame in slices]] = masks
        masks = stored
    for source in sources:
        source.decode()
        source.SpecificCharacterSet = "ISO_IR 192"
        for key in _REQUIRED_KEYS:
            if key not in source:
                setattr(source, key, "")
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
    with staged_file(path) as staging:
        seg.save_as(staging)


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
