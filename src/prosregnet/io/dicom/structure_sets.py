"""Masks from the planar contours of a DICOM RT structure set."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.outlines import Region, mask_of
from prosregnet.io.dicom.frames import MAX_OFF_GRID_VOXELS, SeriesGrid, damaged
from prosregnet.io.volumes.volume import Volume

_XOR = "CLOSEDPLANAR_XOR"
# Some programs draw through the centres of the outermost voxels, which belong to the structure.
_ON_THE_LINE_VOXELS = 0.01


def structure_names(header: pydicom.Dataset) -> dict[int, str]:
    return {int(each.ROINumber): str(each.get("ROIName", "")) for each in header.get("StructureSetROISequence") or []}


def fill_structures(path: Path, header: pydicom.Dataset, numbers: Sequence[int], scan: VolumeGrid) -> Volume:
    """The structures with these numbers, joined, on the scan that they were drawn on."""
    mask = np.zeros(scan.shape, bool)
    try:
        for structure in header.ROIContourSequence:
            if structure.ReferencedROINumber in numbers:
                mask |= _filled(path, structure.get("ContourSequence") or [], scan)
    except (AttributeError, ValueError, TypeError) as error:
        raise damaged(path) from error
    first = next(each for each in header.StructureSetROISequence if each.ROINumber == numbers[0])
    return Volume(mask, scan, str(first.get("ReferencedFrameOfReferenceUID") or "") or None)


def _filled(path: Path, contours: Sequence[pydicom.Dataset], scan: VolumeGrid) -> Array:
    mask = np.zeros(scan.shape, bool)
    closed = [each for each in contours if each.ContourGeometricType.startswith("CLOSED")]
    rings = [apply_affine(scan.lps_to_index, np.array(each.ContourData, float).reshape(-1, 3)) for each in closed]
    if not rings:
        if contours:
            raise InputError(f"{path}: the chosen structure has only points or open lines. Choose a closed one.")
        return mask
    slants = np.max([np.ptp(ring, axis=0) for ring in rings], axis=0)
    axis = int(slants.argmin())
    planes: dict[float, list[Array]] = defaultdict(list)
    for ring in rings:
        height = float(ring[:, axis].mean())
        planes[next((known for known in planes if abs(known - height) < 0.05), height)].append(np.delete(ring, axis, 1))
    if slants[axis] > 0.5 or not _has_every_slice(np.sort([*planes]), closed[0], scan):
        raise InputError(
            f"{path} has contours that do not follow the scan's slices. Give the DICOM series that they were drawn on, "
            "or convert them to .seg.nrrd with SlicerRT."
        )
    slices = np.moveaxis(mask, 2 - axis, 0)
    # Where contours lie closer together than the slices, the nearest comes last, and stays.
    for height in sorted(planes, key=lambda height: -abs(height - round(height))):
        if 0 <= round(height) < len(slices):
            region = _enclosed(planes[height], closed[0].ContourGeometricType == _XOR)
            slices[round(height)] = mask_of(region, (slices.shape[2], slices.shape[1]), np.eye(3))
    if not mask.any():
        raise InputError(f"{path} marks nothing within the scan. Check that it belongs to this scan.")
    return mask


def _has_every_slice(heights: Array, contour: pydicom.Dataset, scan: VolumeGrid) -> bool:
    """Contours from thicker slices would leave stripes between them."""
    images = [(each.get("ReferencedSOPInstanceUID"), 0) for each in contour.get("ContourImageSequence") or []]
    if isinstance(scan, SeriesGrid) and any(image in scan.slice_of for image in images):
        return True
    is_on_slices = np.abs(heights - np.rint(heights)).max() <= MAX_OFF_GRID_VOXELS
    return bool((is_on_slices and len(heights) < 3) or np.diff(heights).min(initial=np.inf) <= 1.05)


def _enclosed(rings: Sequence[Array], is_xor: bool) -> Region:
    """A contour inside another is a hole, and one inside a hole an island."""
    shapes = {shapely.make_valid(shapely.Polygon(ring)) for ring in rings if len(ring) >= 3}
    region = shapely.Polygon()
    for shape in sorted((each.buffer(0) for each in shapes), key=lambda each: -each.area):
        is_hole = shape.intersection(region).area > 0.99 * shape.area
        region = region ^ shape if is_xor else region - shape if is_hole else region | shape
    lines = [shapely.LineString([*ring, ring[0]]) for ring in rings]
    return shapely.union_all(shapely.buffer([region, *lines], _ON_THE_LINE_VOXELS, quad_segs=2))
