"""Jobs of the RestainRegistration module."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import shapely

from prosregnet.api.restain import register_restain
from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.annotations.drawing import check_outlines_on_slide, read_annotations
from prosregnet.io.palette import label_colours
from prosregnet.io.slides.aligned import read_aligned_region
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.phantoms.slide_pair import write_slide_pair
from prosregnet.progress import Progress
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import restain as messages


@handles(messages.DescribeSlide)
def describe_slide(job: messages.DescribeSlide, progress: Progress) -> messages.SlideFacts:
    slide = _slide(job.path)
    return messages.SlideFacts(slide.size, slide.pixel_size_um)


@handles(messages.NameClasses)
def name_classes(job: messages.NameClasses, progress: Progress) -> dict[str, str]:
    outlines = _outlines(job.annotations, job.slide)
    check_outlines_on_slide(outlines, _slide(job.slide).size, job.annotations)
    return label_colours(list(outlines))


@handles(messages.Align)
def align(job: messages.Align, progress: Progress) -> None:
    register_restain(**vars(job), progress=progress)


@handles(messages.ReadWindow)
def read_window(job: messages.ReadWindow, progress: Progress) -> dict[str, Array]:
    fixed, moving, mapping = job.pair.fixed, job.pair.moving, job.pair.transform
    annotations, annotations_on = job.pair.annotations, job.pair.annotations_on
    corner_xy, size, downsample = job.corner_xy, job.size, job.downsample
    pictures = {
        "fixed": _slide(fixed).read_region(corner_xy, size, downsample, _slide(fixed).background).copy(),
        "moving": read_aligned_region(_slide(moving), mapping, corner_xy, size, downsample),
    }
    outlines = _outlines(annotations, moving if annotations_on == "moving" else fixed) if annotations else {}
    for name, colour in label_colours(list(outlines)).items():
        bendable = shapely.segmentize(outlines[name], max(_slide(moving).size) / 300)
        rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts_of(bendable))]
        points = np.concatenate(rings)
        points = mapping.moving_to_fixed(points) if annotations_on == "moving" else points
        pixels = np.rint((points - corner_xy + 0.5) / downsample - 0.5).astype(np.int32)
        lines = np.split(pixels, np.cumsum([len(ring) for ring in rings])[:-1])
        for picture in pictures.values():
            cv2.polylines(picture, lines, True, tuple(bytes.fromhex(colour[1:])), 2, cv2.LINE_AA)
    return pictures


@handles(messages.WriteDemo)
def write_demo(job: messages.WriteDemo, progress: Progress) -> messages.DemoFiles:
    pair = write_slide_pair(job.folder)
    return messages.DemoFiles(pair.fixed_path, pair.moving_path, pair.annotations_path)


def _version_of(path: str) -> int:
    """Keeps a cache from outliving its file. A missing file is for the reader to report."""
    return Path(path).stat().st_mtime_ns if Path(path).exists() else 0


def _slide(path: str) -> Slide:
    return _cached_slide(path, _version_of(path))


def _outlines(path: str, slide: str) -> dict[str, Region]:
    return _cached_outlines(path, _slide(slide).corner_on_glass, _version_of(path))


@lru_cache(maxsize=2)
def _cached_slide(path: str, version: int) -> Slide:
    return open_slide(path)


@lru_cache(maxsize=1)
def _cached_outlines(path: str, corner_on_glass: tuple[int, int], version: int) -> dict[str, Region]:
    return read_annotations(path, corner_on_glass)
