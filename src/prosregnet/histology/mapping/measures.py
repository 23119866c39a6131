"""How well a warped section agrees with the MRI on its level."""

from collections.abc import Mapping

import cv2
import numpy as np
import scipy
import shapely

from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.geometry.levels import Raster
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.histology.case.labels import CANCER, GLAND, LANDMARKS, SAMPLED, URETHRA


def measure_section(
    outlines: Mapping[str, Region], mri_masks: Mapping[str, Mask], raster: Raster, torn: Region
) -> dict[str, float]:
    """`outlines` and `torn` are in millimetres on the plane, and `mri_masks` are at the pixels of `raster`."""
    drawn = raster.mask_of
    measures = _overlap(drawn(outlines[GLAND]), mri_masks[GLAND], ~drawn(torn), raster.pixel_mm)
    if CANCER in outlines and CANCER in mri_masks:
        cancer = drawn(outlines[CANCER])
        found = _overlap(cancer, mri_masks[CANCER], drawn(outlines[SAMPLED]) | cancer, raster.pixel_mm)
        measures |= {f"cancer_{name}": value for name, value in found.items()}
    for label, name in ((URETHRA, "urethra_deviation_mm"), (LANDMARKS, "landmark_error_mm")):
        if label in outlines and label in mri_masks:
            blobs, count = scipy.ndimage.label(mri_masks[label], np.ones((3, 3)))
            parts = parts_of(outlines[label])
            if label == URETHRA and count and parts:
                # A folded lumen is often drawn in several pieces, but is one structure.
                blobs, count, parts = mri_masks[label].astype(int), 1, [outlines[label]]
            if count and count == len(parts):
                centres = np.array(scipy.ndimage.center_of_mass(blobs > 0, blobs, range(1, count + 1)))[:, ::-1]
                distances = scipy.spatial.distance.cdist(
                    apply_affine(raster.pixel_to_plane, centres), shapely.get_coordinates(shapely.centroid(parts))
                )
                measures[name] = float(distances[scipy.optimize.linear_sum_assignment(distances)].mean())
    return measures


def dice(first: Mask, second: Mask) -> float:
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def _overlap(first: Mask, second: Mask, known: Mask, pixel_mm: Array) -> dict[str, float]:
    first, second = first & known, second & known
    if not (first.any() and second.any()):
        return {"dice": 0.0} if first.any() or second.any() else {}
    box = scipy.ndimage.find_objects((first | second).astype(np.int8))[0]
    first, second = first[box], second[box]
    farthest_mm = max(_farthest_mm(first, second, pixel_mm), _farthest_mm(second, first, pixel_mm))
    return {"dice": dice(first, second), "hausdorff_mm": farthest_mm}


def _farthest_mm(start: Mask, to: Mask, pixel_mm: Array) -> float:
    """Only the pixels outside `to` count, and only those on its edge can be nearest."""
    edge = to > cv2.erode(to.view(np.uint8), np.ones((3, 3), np.uint8))
    outside_mm, edge_mm = (np.argwhere(each) * pixel_mm[::-1] for each in (start & ~to, edge))
    return float(scipy.spatial.KDTree(edge_mm).query(outside_mm)[0].max()) if len(outside_mm) else 0.0
