"""3D ultrasound that states no place in the patient."""

import numpy as np
import pydicom

_ARTEMIS_OWNERS = ("Eigen, Inc", "Eigen Artemis")
_CENTIMETRES = 3


def assume_place(header: pydicom.Dataset) -> None:
    """Fill in the tags of a multi-frame image, so that it reads like any other."""
    if voxel_mm := artemis_voxel_mm(header):
        # As SlicerHeart places it, so that masks drawn there fit: columns run inferior, rows left, frames anterior.
        header.ImageOrientationPatient = [0, 0, -1, 1, 0, 0]
        corner = np.array([-header.Columns, int(header.NumberOfFrames), header.Rows]) * voxel_mm / 2
        header.ImagePositionPatient = corner.round(6).tolist()
        header.PixelSpacing, header.SpacingBetweenSlices = [voxel_mm] * 2, voxel_mm
        return
    header.ImagePositionPatient = [0, 0, 0]
    header.ImageOrientationPatient = header.get("ImageOrientationPatient") or [1, 0, 0, 0, 1, 0]
    for region in header.get("SequenceOfUltrasoundRegions") or []:
        units = {region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")}
        if units == {_CENTIMETRES} and not header.get("PixelSpacing"):
            header.PixelSpacing = [round(10 * abs(size), 9) for size in (region.PhysicalDeltaY, region.PhysicalDeltaX)]


def artemis_voxel_mm(header: pydicom.Dataset) -> float | None:
    """Eigen keeps it in a private tag, and in microns as the aspect ratio, which outlives anonymisation."""
    for owner in set(_ARTEMIS_OWNERS) & set(header.private_creators(0x1129)):
        if 0x16 in (block := header.private_block(0x1129, owner)) and block[0x16].value:
            return float(block[0x16].value)
    microns = float((header.get("PixelAspectRatio") or [0])[0])
    return microns / 1000 if microns > 1 and "artemis" in str(header.get("ManufacturerModelName")).lower() else None
