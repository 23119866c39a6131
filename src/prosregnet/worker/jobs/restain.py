"""Jobs of the RestainRegistration module."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import shapely

from prosregnet.api.restain import register_restain
from prosregnet.api.restain_panel import register_panel
from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.palette import label_colours
from prosregnet.io.slides.aligned import read_aligned_region
from prosregnet.phantoms.slide_pair import write_slide_pair
from prosregnet.progress import Progress
from prosregnet.restain.request import Annotations
from prosregnet.restain.scans import Scan
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import restain as messages


@handles(messages.DescribeSlide)
def describe_slide(job: messages.DescribeSlide, progress: Progress) -> messages.SlideFacts:
    scan = _scan(job.path)
    return messages.SlideFacts(scan.slide.size, scan.slide.pixel_size_um, scan.channel_names)


@handles(messages.NameClasses)
def name_classes(job: messages.NameClasses, progress: Progress) -> dict[str, str]:
    return label_colours(list(_outlines(job.annotations, job.slide)))


@handles(messages.Align)
def align(job: messages.Align, progress: Progress) -> None:
    register_restain(**vars(job), progress=progress)


@handles(messages.AlignPanel)
def align_panel(job: messages.AlignPanel, progress: Progress) -> None:
    register_panel(**vars(job), progress=progress)


@handles(messages.ReadWindow)
def read_window(job: messages.ReadWindow, progress: Progress) -> list[Array]:
    shown, region = job.shown, (job.corner_xy, job.size, job.downsample)
    fixed, *others = (_scan(path, shown.channel).shown for path in shown.paths)
    pictures = [fixed.read_region(*region, fixed.background).copy()] + [
        read_aligned_region(slide, placed.transform, *region)
        for slide, placed in zip(others, shown.slides[1:], strict=True)
    ]
    if shown.annotations and shown.drawn_on:
        outlines = _outlines(shown.annotations, shown.drawn_on.path)
        for name, colour in label_colours(list(outlines)).items():
            rings = shapely.get_rings(parts_of(shown.drawn_on.transform.carry(outlines[name], "moving")))
            lines = [
                np.rint((shapely.get_coordinates(ring) - job.corner_xy + 0.5) / job.downsample - 0.5).astype(np.int32)
                for ring in rings
            ]
            for picture in pictures:
                cv2.polylines(picture, lines, True, tuple(bytes.fromhex(colour[1:])), 2, cv2.LINE_AA)
    return pictures


@handles(messages.WriteDemo)
def write_demo(job: messages.WriteDemo, progress: Progress) -> messages.DemoFiles:
    pair = write_slide_pair(job.folder)
    return messages.DemoFiles(pair.fixed_path, pair.moving_path, pair.annotations_path)


def _version_of(path: str) -> int:
    """Keeps a cache from outliving its file. A missing file is for the reader to report."""
    return Path(path).stat().st_mtime_ns if Path(path).exists() else 0


def _scan(path: str, channel: str | None = None) -> Scan:
    return _cached_scan(path, channel, _version_of(path))


def _outlines(path: str, slide: str) -> dict[str, Region]:
    return _cached_outlines(path, slide, _version_of(path))


@lru_cache(maxsize=6)
def _cached_scan(path: str, channel: str | None, version: int) -> Scan:
    return Scan(Path(path), channel)


@lru_cache(maxsize=1)
def _cached_outlines(path: str, slide: str, version: int) -> dict[str, Region]:
    return Annotations.read(Path(path), "moving", _scan(slide).slide).drawing.outlines
