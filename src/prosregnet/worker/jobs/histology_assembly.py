"""Putting one section's fragments together, for the ProsRegNet module to show."""

import cv2
import numpy as np

from prosregnet.geometry.affine import affine_from, apply_affine, resized_to_original
from prosregnet.geometry.outlines import mask_of, union_of
from prosregnet.histology.assembly.composing import assemble
from prosregnet.histology.case.labels import CANCER, role_of
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs, read_section
from prosregnet.io.palette import YELLOW
from prosregnet.progress import Progress
from prosregnet.worker.jobs import handles
from prosregnet.worker.jobs.scene_case import write_scene_files
from prosregnet.worker.messages.histology_assembly import Assemble, Assembled, Cutout, Lie

_PIXEL_MM, _MOST_PX = 0.07, 2048
_MASK_ONLY_GREY = 200


@handles(Assemble)
def lay_out(job: Assemble, progress: Progress) -> Assembled:
    write_scene_files(job.files)
    pieces = [read_section(str(each.id), each, job.classes, is_piece=True) for each in job.pieces]
    assembly, lies, cutouts = assemble(str(job.whole.id), job.whole, pieces), [], []
    for piece, position, to_mm in zip(pieces, assembly.positions, assembly.fragment_to_mm, strict=True):
        orientation = Orientation.nearest(to_mm)
        left, back = apply_affine(to_mm, piece.gland.centroid.coords[0]).round(2).tolist()
        lies.append(Lie(position, orientation.flip, orientation.rotation_deg, (left, back)))
        cutouts.append(_cut_out(piece, abs(np.linalg.det(to_mm)) ** 0.5, job))
    return Assembled(lies, cutouts, [reason.text for reason in assembly.section.reasons])


def _cut_out(piece: SectionInputs, pixel_mm: float, job: Assemble) -> Cutout:
    scale = min(pixel_mm / _PIXEL_MM, _MOST_PX / max(piece.size))
    width, height = np.ceil(np.multiply(piece.size, scale)).astype(int).tolist()
    to_piece = resized_to_original((width, height), piece.size)
    picture = np.full((height, width, 3), _MASK_ONLY_GREY, np.uint8)
    if piece.thumbnail is not None:
        picture = cv2.resize(piece.thumbnail, (width, height), interpolation=cv2.INTER_AREA)
    cancer = union_of([region for name, region in piece.drawn if role_of(name, job.classes) == CANCER])
    filled = mask_of(cancer, (width, height), to_piece).astype(np.uint8)
    picture[filled > cv2.erode(filled, np.ones((9, 9), np.uint8))] = tuple(bytes.fromhex(YELLOW[1:]))
    picture[~mask_of(piece.gland, (width, height), to_piece)] = 0
    centred = affine_from(pixel_mm * np.eye(2), -pixel_mm * np.array(piece.gland.centroid.coords[0]))
    return Cutout(picture, centred @ to_piece)
