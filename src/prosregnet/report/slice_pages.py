"""What the histology report draws of each MRI slice."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import shapely
from scipy import ndimage

from prosregnet.findings.review_views import Layer, section_on
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid_lines import deformed_grid_lines
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.palette import UNCERTAINTY_RAMP, UNCERTAINTY_TOP_MM, rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.report.pictures import grey_window, picture_uri, svg_path, to_grey
from prosregnet.results.badges import Badge, badge_of, figures_of
from prosregnet.results.histology import HistologyResult, SectionResult

_CONTEXT_MM = 25.0
_OUTLINE_TOLERANCE_MM = 0.02


@dataclass(frozen=True)
class Box:
    """A rectangle in millimetres on the plane."""

    x: float
    y: float
    width: float
    height: float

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


@dataclass
class SlicePage:
    mri_slice: int
    section: SectionResult | None
    state: Badge
    t2: Picture
    series: dict[str, Picture]
    outlines: dict[int, str]
    """An SVG path for each layer that reaches this slice, by the layer's place in the legend."""
    tissue_path: str = ""
    grid_path: str = ""
    histology: Picture | None = None
    uncertainty: Picture | None = None
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.section.id if self.section else f"MRI {self.mri_slice}"


def slice_pages(result: HistologyResult, mri_slices: Iterable[int], box: Box, layers: list[Layer]) -> list[SlicePage]:
    mri_slices = list(mri_slices)
    t2 = _grey_pictures(result, result.t2, mri_slices, box)
    series = {name: _grey_pictures(result, volume, mri_slices, box) for name, volume in result.series.items()}
    pages = []
    for index in mri_slices:
        section = section_on(result, index)
        regions = [layer.region_on(result, index) for layer in layers]
        outlines = {place: _path_of(region) for place, region in enumerate(regions) if not region.is_empty}
        others = {name: pictures[index] for name, pictures in series.items()}
        pages.append(page := SlicePage(index, section, badge_of(section), t2[index], others, outlines))
        if section:
            _add_section(page, result, section)
    return pages


def _add_section(page: SlicePage, result: HistologyResult, section: SectionResult) -> None:
    tissue = section.outlines["sampled"]
    left, top, right, bottom = tissue.bounds
    box = Box(left, top, right - left, bottom - top).widened(1)
    page.tissue_path = _path_of(tissue)
    page.grid_path = svg_path(deformed_grid_lines(section.transform, tissue.bounds), closed=False)
    page.measures = figures_of(section)
    if section.image_path:
        pixels, filled = box.crop(*section.slice_of(result.histology))
        page.histology = Picture(picture_uri(pixels), filled)
    if result.uncertainty:
        errors_mm, filled = box.crop(*section.slice_of(result.uncertainty))
        page.uncertainty = Picture(picture_uri(_in_colour(errors_mm)), filled)


def _grey_pictures(result: HistologyResult, volume: Volume, mri_slices: list[int], box: Box) -> dict[int, Picture]:
    """One window serves all the slices, so that brightness means the same on each."""
    layers, pixel_to_plane = result.stack.view(volume.array), result.stack.pixel_to_plane
    low, high = grey_window(np.array([box.crop(layers[index], pixel_to_plane)[0] for index in mri_slices]))
    window = min(low, 0), high  # Or the darkest tissue, often the tumour, would lose all its detail.
    crops = {index: box.widened(_CONTEXT_MM).crop(layers[index], pixel_to_plane) for index in mri_slices}
    return {
        index: Picture(picture_uri(to_grey(values.astype(np.float32), window), lossless=True), filled)
        for index, (values, filled) in crops.items()
    }


def _path_of(region: Region) -> str:
    rings = shapely.get_rings(parts_of(shapely.simplify(region, _OUTLINE_TOLERANCE_MM)))
    return svg_path(shapely.get_coordinates(ring)[:-1] for ring in rings)


def _in_colour(errors_mm: Array) -> Array:
    # Zero marks pixels off the tissue; left as it is, it would bleed in as false certainty at the edge.
    nearest = ndimage.distance_transform_edt(errors_mm <= 0, return_distances=False, return_indices=True)
    stops_mm = np.linspace(0, UNCERTAINTY_TOP_MM, len(UNCERTAINTY_RAMP))
    channels = np.transpose([rgb_fractions(colour) for colour in UNCERTAINTY_RAMP])
    colours = [np.interp(errors_mm[tuple(nearest)], stops_mm, channel) for channel in channels]
    return to_grey(np.stack(colours, axis=-1), (0, 1))
