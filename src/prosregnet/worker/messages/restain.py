"""Jobs of the RestainRegistration module."""

from dataclasses import dataclass, field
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
    channels: list[str]


@dataclass(frozen=True)
class DescribeSlide(Job[SlideFacts]):
    path: str


@dataclass(frozen=True)
class NameClasses(Job[dict[str, str]]):
    """The colour of each class, once the outlines are known to lie on the slide."""

    annotations: str
    slide: str


@dataclass(frozen=True, kw_only=True)
class _Aligning(Job[None]):
    fixed: str
    out: Path
    matcher: str = "fft"
    deformable: bool = False
    channel: str | None = None
    write_image: bool = False
    compression: str | None = None
    quality: int | None = None
    annotations_on: SlideRole = "moving"


@dataclass(frozen=True, kw_only=True)
class Align(_Aligning):
    """The arguments of `register_restain`."""

    moving: str
    initial: Path | None = None
    refine: bool = True
    annotations: str | None = None


@dataclass(frozen=True, kw_only=True)
class AlignPanel(_Aligning):
    """The arguments of `register_panel`."""

    moving: list[str]
    kept: dict[str, Path] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    merge: bool = False


@dataclass(frozen=True)
class PlacedSlide:
    path: str
    transform: SlideTransform
    """From the fixed slide's frame."""


@dataclass(frozen=True)
class ShownSlides:
    slides: list[PlacedSlide]
    """The fixed one first."""
    channel: str | None
    annotations: str | None
    drawn_on: PlacedSlide | None

    @property
    def paths(self) -> list[str]:
        return [slide.path for slide in self.slides]


@dataclass(frozen=True)
class ReadWindow(Job[list[Array]]):
    """Each slide in one window of the fixed slide's frame, with the outlines drawn on it."""

    shown: ShownSlides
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
