"""A case from the ProsRegNet module. Its `files` exist only in the scene, and are written where the case says."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from prosregnet.geometry.affine import resized_to_original
from prosregnet.geometry.outlines import region_of
from prosregnet.histology.case.model import Case
from prosregnet.io.annotations.drawing import read_drawing, write_qupath_geojson
from prosregnet.io.class_names import class_key
from prosregnet.io.files import staged_file
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.volumes.volume import write_volume
from prosregnet.worker.messages.histology import AnnotationFile, MaskFile, SceneCase, SceneFiles, VolumeFile


def case_on_disk(given: SceneCase) -> Case:
    write_scene_files(given.files)
    return given.case


def write_scene_files(files: SceneFiles) -> None:
    for file in files:
        with staged_file(file.path) as staging:
            if isinstance(file, VolumeFile):
                write_volume(file.volume, staging)
            elif isinstance(file, MaskFile):
                mask = cv2.resize(file.mask * np.uint8(255), file.size, interpolation=cv2.INTER_NEAREST_EXACT)
                Image.fromarray(mask).save(staging, "PNG")
            else:
                _write_edited_annotations(file, staging)


def _write_edited_annotations(file: AnnotationFile, path: Path) -> None:
    """The classes that no one touched keep their full precision."""
    edited = {class_key(name) for name in file.edited}
    corner_on_glass = (0, 0)
    if file.image:
        with open_slide(file.image) as slide:
            corner_on_glass = slide.corner_on_glass
    drawing = read_drawing(file.original, corner_on_glass, file.image)
    outlines = {name: each for name, each in drawing.outlines.items() if class_key(name) not in edited}
    for name, mask in file.edited.items():
        outlines[name] = region_of(mask, resized_to_original(mask.shape[::-1], file.size))
    write_qupath_geojson(path, outlines, marks=[each for each in drawing.marks if class_key(each[0]) not in edited])
