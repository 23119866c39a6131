"""One section of a result, drawn again through the corrections that the user is making."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, resized_to_original
from prosregnet.geometry.corrections import FoldError, apply_corrections
from prosregnet.geometry.grid_lines import deformed_grid_lines
from prosregnet.geometry.outlines import Region, region_on_plane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.case.labels import GLAND, SAMPLED
from prosregnet.histology.case.model import Correction
from prosregnet.histology.mapping.warping import painted, section_places
from prosregnet.results.histology import HistologyResult, SectionResult


@lru_cache(maxsize=1)
def _result(folder: str) -> HistologyResult:
    return HistologyResult.load(Path(folder))


def redraw(folder: str, section_id: str, corrections: list[Any] | None, picture: Array | None) -> dict[str, Any]:
    """The section's slice of the histology volume and of each label, anterior up, and its grid on the plane.

    Without `corrections` it is the section as registered. With them, `picture` is a small copy of its slide.
    """
    result = _result(folder)
    section = result.section(section_id)
    layer, layer_to_plane = section.slice_of(result.histology)
    if corrections is None or picture is None:
        transform, outlines = section.transform, section.outlines
    else:
        pairs = [Correction.model_validate(each) for each in corrections]
        section_xy, mri_lps = [each.section_xy for each in pairs], [each.mri_lps for each in pairs]
        try:
            transform = apply_corrections(
                section.automatic_transform, section_xy, mri_lps, section.section_outlines[GLAND]
            )
        except FoldError as error:
            return {"refused": str(error)}
        outlines = {name: region_on_plane(region, transform) for name, region in section.section_outlines.items()}
        layer = _warped(picture, section, transform, outlines[SAMPLED], layer_to_plane, layer.shape[1::-1])
    masks = {name: section.level.raster(result.t2.grid).mask_of(region) for name, region in outlines.items()}
    masks[SAMPLED] = np.any(list(masks.values()), axis=0)
    lines = deformed_grid_lines(transform, outlines[SAMPLED].bounds)
    return {
        "layer": layer,
        "names": list(masks),
        "masks": np.stack(list(masks.values())),
        "grid_edges_mm": np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines]),
    }


def _warped(
    picture: Array,
    section: SectionResult,
    transform: SectionTransform,
    tissue: Region,
    layer_to_plane: Array,
    size: tuple[int, ...],
) -> Array:
    corner_mm, pixel_mm, (width, height) = layer_to_plane[:2, 2], layer_to_plane[0, 0], size
    section_to_picture = np.linalg.inv(resized_to_original(picture.shape[1::-1], section.record.size))
    places = cv2.transform(section_places(transform, corner_mm, pixel_mm, (width, height)), section_to_picture[:2])
    warped = cv2.remap(picture, places, None, cv2.INTER_LINEAR)
    masked: Array = cv2.bitwise_and(warped, warped, mask=painted(tissue, corner_mm, pixel_mm, (width, height)))
    return masked
