"""One section of a result, drawn again through the corrections that the user is making."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, resized_to_original
from prosregnet.geometry.corrections import FoldError, apply_corrections
from prosregnet.geometry.grid_lines import deformed_grid_lines
from prosregnet.geometry.outlines import Region, regions_on_plane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.case.labels import GLAND, SAMPLED
from prosregnet.histology.mapping.warping import painted, section_places
from prosregnet.progress import Progress
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.threads import lasting_pool, unshared_products
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages.histology_redraw import Redraw, Redrawn, Refused


@lru_cache(maxsize=1)
def _result(folder: Path) -> HistologyResult:
    return HistologyResult.load(folder)


@handles(Redraw)
@unshared_products()
def redraw(job: Redraw, progress: Progress) -> Redrawn | Refused:
    result, pairs, picture = _result(job.folder), job.corrections, job.picture
    section = result.section(job.section_id)
    layer, layer_to_plane = section.slice_of(result.histology)
    size = layer.shape[1::-1]
    if pairs is None or picture is None:
        transform, outlines = section.transform, section.outlines
        if section.record.section:
            layer = _within(outlines[SAMPLED], layer, layer_to_plane)
    else:
        section_xy, mri_lps = [each.section_xy for each in pairs], [each.mri_lps for each in pairs]
        try:
            transform = apply_corrections(
                section.automatic_transform, section_xy, mri_lps, section.section_outlines[GLAND]
            )
        except FoldError as error:
            return Refused(str(error))
        warping = lasting_pool("redraw").submit(_warped, picture, section, transform, layer_to_plane, size)
        outlines = regions_on_plane(section.section_outlines, transform)
        layer = _within(outlines[SAMPLED], warping.result(), layer_to_plane)
    if not job.with_grid:
        return Redrawn(layer, outlines, None)
    lines = deformed_grid_lines(transform, outlines[SAMPLED].bounds)
    edges_mm = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    return Redrawn(layer, outlines, edges_mm)


def _warped(
    picture: Array, section: SectionResult, transform: SectionTransform, layer_to_plane: Array, size: tuple[int, ...]
) -> Array:
    corner_mm, pixel_mm, (width, height) = layer_to_plane[:2, 2], layer_to_plane[0, 0], size
    section_to_picture = np.linalg.inv(resized_to_original(picture.shape[1::-1], section.record.size))
    to_picture = replace(transform, affine=section_to_picture @ transform.affine)
    places = section_places(to_picture, corner_mm, pixel_mm, (width, height))
    return np.asarray(cv2.remap(picture, places, None, cv2.INTER_LINEAR))


def _within(tissue: Region, layer: Array, layer_to_plane: Array) -> Array:
    mask = painted(tissue, layer_to_plane[:2, 2], layer_to_plane[0, 0], (layer.shape[1], layer.shape[0]))
    return np.asarray(cv2.bitwise_and(layer, layer, mask=mask))
