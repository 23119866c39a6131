"""Jobs of the RestainRegistration module."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.worker.wire import Job

SlideRole = Literal["fixed", "moving"]


@dataclass(frozen=True)
class SlideFacts:
    size: tuple[int, int]
    pixel_size_um: float | None


@dataclass(frozen=True)
class DescribeSlide(Job[SlideFacts]):
    path: str


@dataclass(frozen=True)
class NameClasses(Job[dict[str, str]]):
    """The colour of each class, once the outlines are known to lie on the slide."""

    annotations: str
    slide: str


@dataclass(frozen=True)
class Align(Job[None]):
    """The arguments of `register_restain`."""

    fixed: str
    moving: str
    out: Path
    matcher: str = "fft"
    deformable: bool = False
    initial: Path | None = None
    refine: bool = True
    write_image: bool = False
    annotations: str | None = None
    annotations_on: SlideRole = "moving"


@dataclass(frozen=True)
class SlidePair:
    fixed: str
    moving: str
    transform: SlideTransform
    annotations: str | None
    annotations_on: SlideRole


@dataclass(frozen=True)
class ReadWindow(Job[dict[str, Array]]):
    """Both slides by role, in one window of the fixed slide's frame, with the outlines drawn on them."""

    pair: SlidePair
    corner_xy: tuple[float, float]
    size: tuple[int, int]
    downsample: float


@dataclass(frozen=True)
class DemoFiles:
    fixed: Path
    moving: Path
    annotations: Path


@dataclass(frozen=True)
class WriteDemo(Job[DemoFiles]):
    folder: Path
