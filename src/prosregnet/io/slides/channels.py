"""The channels of a multiplex image, or of any other that 8-bit colour cannot hold."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import tifffile

from prosregnet.geometry.affine import Array
from prosregnet.io.slides.opening import reporting_damage
from prosregnet.io.slides.slide import Slide
from prosregnet.io.slides.source import Box, Samples, SlideSource
from prosregnet.io.slides.tiff import TiffSource

_NUCLEAR = re.compile(r"dapi|hoechst|\bdna|draq|syto|to-?pro|nucle|h(a?e)matox|histone|\bir ?19[13]|19[13] ?ir", re.I)
_RED, _GREEN, _BLUE = -16776961, 16711935, 65535
"""As OME has them: RGBA in a signed integer."""


@dataclass(frozen=True)
class Channel:
    name: str
    colour: int | None = None


RGB = [Channel("Red", _RED), Channel("Green", _GREEN), Channel("Blue", _BLUE)]


@dataclass(frozen=True)
class Channels:
    slide: Slide
    channels: list[Channel]
    dtype: np.dtype[Any]
    is_multiplex: bool
    """False for a grey or colour picture of more than 8 bits."""

    @classmethod
    def of(cls, slide: Slide) -> Self | None:
        """None where the slide's 8-bit colours are all there is."""
        source = slide.source
        with reporting_damage(slide.path):
            corner = source.read(0, Box(0, 0, 1, 1))
        count, is_colour = (3 if corner.shape[2] >= 3 else 1), corner.shape[2] >= 3
        if isinstance(source, TiffSource) and _has_grey_planes(source.tiff, slide.size[0]):
            count = source.channel_count
            is_colour = count == 3 and slide.background != (0, 0, 0)
        if corner.dtype == np.uint8 and (is_colour or (count == 1 and slide.background != (0, 0, 0))):
            return None
        stated = _stated_channels(source.tiff, slide.size[0]) if isinstance(source, TiffSource) else []
        if len(stated) != count:
            stated = RGB if is_colour else [Channel("")] * count
        named = [Channel(each.name or f"Channel {number}", each.colour) for number, each in enumerate(stated, 1)]
        return cls(slide, named, corner.dtype, is_multiplex=count > 1 and not is_colour)

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self.channels]

    def index_of(self, typed: str) -> int | None:
        """By its name in any letter case, by its number from 1, or by a part of its name that no other has."""
        typed, names = typed.strip().casefold(), [name.strip().casefold() for name in self.names]
        if typed in names:
            return names.index(typed)
        if typed.isdecimal():
            return int(typed) - 1 if 1 <= int(typed) <= len(names) else None
        alike = [index for index, name in enumerate(names) if re.search(rf"(?<![a-z\d]){re.escape(typed)}(?!\d)", name)]
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def likely_nuclear(self) -> list[int]:
        """The one that is named so, or else all of them from the likeliest down."""
        named = [index for index, name in enumerate(self.names) if _NUCLEAR.search(name)]
        return named[:1] or sorted(range(len(self.names)), key=lambda index: -_spread(self.as_slide(index)))

    def as_slide(self, index: int) -> Slide:
        """One channel in grey, from its background to its brightest. It is open for as long as the whole is."""
        return Slide(self.slide.path, _OneChannel(self, index))

    def read(self, level: int, box: Box, index: int) -> Samples:
        source = self.slide.source
        if isinstance(source, TiffSource) and self.is_multiplex:
            return source.read_channel(level, box, index)
        return source.read(level, box)[..., index]

    def sample(self, points: Array, downsample: float) -> Samples:
        """Every channel, in its stored type, at a (height, width, 2) grid of points. Off the slide it is 0."""
        levels = self.slide.levels
        level = max((n for n, each in enumerate(levels) if max(each.downsample_xy) <= downsample * 1.01), default=0)
        step, size = np.array(levels[level].downsample_xy), (levels[level].width, levels[level].height)
        index = (points + 0.5) / step - 0.5
        low, high = np.clip([index.min(axis=(0, 1)) - 2, index.max(axis=(0, 1)) + 3], 0, size).astype(int)
        sampled = np.zeros((*points.shape[:2], len(self.channels)), self.dtype)
        if (high > low).all():
            factor, index = downsample / step.max(), (index - low).astype(np.float32)
            for channel in range(len(self.channels)):
                with reporting_damage(self.slide.path):
                    stored = self.read(level, Box(*low.tolist(), *high.tolist()), channel)
                values = stored.astype(np.float32 if self.dtype.itemsize <= 2 else np.float64)
                values = cv2.GaussianBlur(values, (0, 0), 0.35 * factor) if factor > 1.5 else values
                values = cv2.remap(values, index, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                sampled[..., channel] = values if self.dtype.kind == "f" else np.rint(values)
            sampled[((points < -0.5) | (points > np.subtract(self.slide.size, 0.5))).any(axis=2)] = 0
        return sampled


class _OneChannel(SlideSource):
    def __init__(self, channels: Channels, index: int) -> None:
        whole = channels.slide.source
        self._channels, self._index = channels, index
        self.levels, self.stated_pixel_size_um = whole.levels, whole.stated_pixel_size_um
        self.corner_on_glass, self.has_orientation_tag = whole.corner_on_glass, whole.has_orientation_tag
        coarsest = self.levels[-1]
        tops = np.unique(np.linspace(0, max(coarsest.height - 8, 0), 32).astype(int)).tolist()
        boxes = [Box(0, top, coarsest.width, min(top + 8, coarsest.height)) for top in tops]
        with reporting_damage(channels.slide.path):
            rows = np.concatenate([channels.read(len(self.levels) - 1, box, index) for box in boxes]).astype(np.float32)
        self._dark, bright = np.nan_to_num(np.nanpercentile(rows, [1, 99.95])).tolist()
        self.full_scale = 1.2 * (bright - self._dark) or 1.0

    def read(self, level: int, box: Box) -> Samples:
        return np.asarray(self._channels.read(level, box, self._index).astype(np.float32)[..., None] - self._dark)

    def close(self) -> None:
        """The whole image owns the file."""


def _has_grey_planes(tiff: tifffile.TiffFile, width: int) -> bool:
    """Rather than colours, or grey and its transparency."""
    page = next(series.keyframe for series in tiff.series if series.keyframe.imagewidth == width)
    return page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and not any(page.extrasamples)


def _spread(channel: Slide) -> float:
    """Nuclei are bright spots all over the tissue. A marker lights part of it, and an empty channel is noise."""
    grey = channel.thumbnail(768)[..., 0].astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.0)
    detail = smooth - cv2.GaussianBlur(grey, (0, 0), 5.0)
    strength = cv2.resize(detail * detail, (24, 24), interpolation=cv2.INTER_AREA) ** 0.5
    signal = float(np.clip(detail.var() / ((grey - smooth).var() + 1e-6) - 0.12, 0, 0.3))
    return signal * float(strength.mean() / (np.percentile(strength, 98) + 1))


def _stated_channels(tiff: tifffile.TiffFile, width: int) -> list[Channel]:
    if tiff.ome_metadata:
        from defusedxml import ElementTree

        for pixels in ElementTree.fromstring(tiff.ome_metadata).iterfind(".//{*}Pixels"):
            if pixels.get("SizeX") == str(width):
                return [
                    Channel(each.get("Name") or each.get("Fluor") or "", int(each.get("Color") or 0) or None)
                    for each in pixels.iterfind("{*}Channel")
                ]
    if tiff.is_qpi:
        descriptions = [page.aspage().description for page in tiff.series[0] if page]
        found = [re.search("<Biomarker>([^<]+)", each) or re.search("<Name>([^<]+)", each) for each in descriptions]
        return [Channel(match[1] if match else "") for match in found]
    return [Channel(str(label)) for label in (tiff.imagej_metadata or {}).get("Labels") or []]
