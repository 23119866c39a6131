"""What the histology report draws of each level."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import shapely

from prosregnet.findings.cuts import Cut
from prosregnet.findings.detection import Finding
from prosregnet.findings.name_places import NamePlace, name_places
from prosregnet.findings.review_views import Layer, title_of
from prosregnet.findings.teaching import benign_on, targets_on
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid_lines import deformed_grid_lines
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.volumes.volume import Volume
from prosregnet.report.pictures import grey_window, picture_uri, svg_path, to_grey
from prosregnet.results.histology import HistologyResult
from prosregnet.results.showing.badges import Badge, badge_of_all
from prosregnet.threads import begun

_CONTEXT_MM = 25.0
_OUTLINE_TOLERANCE_MM = 0.02
_MOST_WINDOW_VOXELS = 50_000
_HEADROOM = 1.15
_LEAST_MEDIAN_GREY = 0.38


@dataclass(frozen=True)
class Box:
    """A rectangle in millimetres on the plane."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre_mm: Array, size_mm: Array) -> "Box":
        return cls(*(centre_mm - size_mm / 2), *size_mm)

    @property
    def svg_rectangle(self) -> dict[str, str]:
        return {name: f"{value:.3f}" for name, value in vars(self).items()}

    @property
    def view_box(self) -> str:
        return " ".join(self.svg_rectangle.values())

    def widened(self, margin_mm: float) -> "Box":
        return Box(self.x - margin_mm, self.y - margin_mm, self.width + 2 * margin_mm, self.height + 2 * margin_mm)

    def crop(self, pixels: Array, pixel_to_plane: Array) -> tuple[Array, "Box"]:
        """The whole pixels that reach into this box, and the box that they fill."""
        corners = apply_affine(
            np.linalg.inv(pixel_to_plane), [[self.x, self.y], [self.x + self.width, self.y + self.height]]
        )
        first, last = np.clip(np.rint(corners), 0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
        low, high = apply_affine(pixel_to_plane, [first - 0.5, last + 0.5])
        return pixels[first[1] : last[1] + 1, first[0] : last[0] + 1], Box(*low, *(high - low))


@dataclass(frozen=True)
class Picture:
    uri: str
    box: Box


class Shading:
    """A volume in grey. The window is the gland's, the same on every level, so that brightness means one thing."""

    def __init__(self, volume: Volume, gland: Volume) -> None:
        self._volume = volume
        values = volume.array[gland.array > 0]
        values = values[:: len(values) // _MOST_WINDOW_VOXELS + 1].astype(np.float32)
        low, high = grey_window(values)
        self._window = min(low, 0), _HEADROOM * high  # From 0, or the darkest tissue would lose all its detail.
        # A rectal coil leaves most of the gland far darker than its brightest part.
        median = np.clip(np.median(to_grey(values, self._window)) / 255, 0.1, _LEAST_MEDIAN_GREY)
        self._greys = to_grey(np.linspace(0, 1, 256) ** (np.log(_LEAST_MEDIAN_GREY) / np.log(median)), (0, 1))

    def picture(self, level: Level, box: Box) -> Picture:
        grid = self._volume.grid
        values, filled = box.crop(level.sample(self._volume.array, grid), level.raster(grid).pixel_to_plane)
        greys = cv2.LUT(to_grey(values.astype(np.float32), self._window), self._greys)
        return Picture(picture_uri(greys, lossless=True), filled)


@dataclass(frozen=True)
class LevelPage:
    cut: Cut
    name: str
    mri_slice: int | None
    """The stored slice that it lies on, if it is one."""
    state: Badge
    outlines: dict[int, str]
    """An SVG path for each layer that reaches this level, by the layer's place in the legend."""
    tissue_path: str
    grid_path: str
    names: list[NamePlace]
    target_paths: dict[str, str]
    benign_path: str
    t2: Picture
    series: dict[str, Picture]
    histology: Picture | None


def level_pages(
    result: HistologyResult, cuts: Sequence[Cut], findings: Sequence[Finding], box: Box, layers: list[Layer]
) -> list[LevelPage]:
    t2, series = Shading(result.t2, result.gland), {n: Shading(v, result.gland) for n, v in result.series.items()}
    context, size_mm = box.widened(_CONTEXT_MM), np.array([box.width, box.height])

    # The outlines stay in one thread, since GEOS cannot share a prepared shape.
    tissue = {cut: cut.outline("sampled") for cut in cuts}
    bounds, path = {cut: region.bounds for cut, region in tissue.items()}, cache(path_of)

    _ = result.histology  # Read once, and not by each thread.

    def pictured(cut: Cut) -> tuple[Picture, dict[str, Picture], Picture | None]:
        of_series = {name: each.picture(cut.level, context) for name, each in series.items()}
        return t2.picture(cut.level, context), of_series, histology_picture(cut, bounds[cut])

    def page(cut: Cut, pictures: Future[tuple[Picture, dict[str, Picture], Picture | None]]) -> LevelPage:
        regions = [layer.region_at(result, cut) for layer in layers]
        return LevelPage(
            cut,
            title_of(result, cut),
            cut.level.slice_in(result.stack),
            badge_of_all(cut.sections),
            {place: path(region) for place, region in enumerate(regions) if not region.is_empty},
            path(tissue[cut]),
            _grid_path(cut),
            name_places(findings, cut.level, np.add([box.x, box.y], size_mm / 2), size_mm),
            {name: path(region) for name, region in targets_on(cut.level, findings).items()},
            path(benign_on(cut.level, result, findings)),
            *pictures.result(),
        )

    with begun(pictured, cuts) as picturing:
        return list(map(page, cuts, picturing))


def histology_picture(cut: Cut, bounds: Sequence[float], longest_side_px: int = 1600) -> Picture | None:
    """`bounds` are those of its tissue."""
    if not any(section.image_path for section in cut.sections):
        return None
    left, top, right, bottom = bounds
    pixels, filled = Box(left, top, right - left, bottom - top).widened(1).crop(*cut.picture)
    return Picture(picture_uri(pixels, longest_side_px=longest_side_px), filled)


def _grid_path(cut: Cut) -> str:
    lines = [
        cut.plane.from_lps(section.plane.to_lps(line))
        for section in cut.sections
        for line in deformed_grid_lines(section.transform, section.outlines["sampled"].bounds)
    ]
    return svg_path(lines, closed=False)


def path_of(region: Region) -> str:
    rings = shapely.get_rings(parts_of(region))
    simpler = shapely.simplify(rings, _OUTLINE_TOLERANCE_MM, preserve_topology=False)
    # A speck must stay in sight.
    rings = np.where(shapely.get_num_coordinates(simpler) > 3, simpler, rings)
    return svg_path(shapely.get_coordinates(ring)[:-1] for ring in rings)
