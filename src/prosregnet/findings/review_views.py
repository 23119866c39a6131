"""What a review shows of a result, the same in the report and in Slicer."""

from dataclasses import dataclass

import numpy as np
import shapely

from prosregnet.findings.detection import Finding
from prosregnet.findings.lesions import Lesion
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.outlines import Region, region_of
from prosregnet.io.palette import label_colours
from prosregnet.results.histology import HistologyResult, SectionResult

_MARGIN_MM = 6.0
_MOST_NAMES = 12  # More would hide the images.


@dataclass(frozen=True)
class Layer:
    """A label's outlines on every slice: one entry of the legend."""

    name: str
    title: str
    colour: str
    on_mri: bool
    shown: bool
    width_px: float

    def region_on(self, result: HistologyResult, mri_slice: int) -> Region:
        if self.on_mri:
            volume = result.gland if self.name == "gland" else result.mri_labels[self.name]
            return region_of(result.stack.view(volume.array)[mri_slice] > 0, result.stack.pixel_to_plane)
        section = section_on(result, mri_slice)
        return (section.outlines if section else {}).get(self.name, shapely.MultiPolygon())


def layers_of(result: HistologyResult) -> list[Layer]:
    """In drawing order: the MRI's labels, then the histology's, with cancer beneath its classes."""
    layers = []
    for name, colour in label_colours(["gland", *result.record.mri_labels], on_mri=True).items():
        title, width_px = ("MRI lesion", 2.2) if name == "cancer" else (f"MRI {name}", 1.2)
        layers.append(Layer(name, title, colour, on_mri=True, shown=True, width_px=width_px))
    colours = label_colours(result.record.labels)
    for name in sorted(colours.keys() - {"sampled"}, key=lambda name: (name != "gland", name != "cancer", name)):
        title = f"Histology {name}" if name.islower() else name
        role = name if name in ("cancer", "gland") else result.record.classes.get(name)
        # The gland's outline is the edge of the picture, and the cancer's classes would cover the cancer's own line.
        shown = name == "cancer" or role not in ("cancer", "gland")
        width_px = 2.5 if role == "cancer" else 1.6
        layers.append(Layer(name, title, colours[name], on_mri=False, shown=shown, width_px=width_px))
    return layers


def section_on(result: HistologyResult, mri_slice: int) -> SectionResult | None:
    return next((section for section in result.sections if section.record.mri_slice == mri_slice), None)


def slices_to_review(result: HistologyResult, findings: list[Finding]) -> list[int]:
    """From apex to base: the slice of every section, and one of each MRI lesion that no section reaches."""
    indices = {section.record.mri_slice for section in result.sections} | {each.key_slice for each in findings}
    return sorted(indices, reverse=not result.stack.ascends)


def opening_slice(result: HistologyResult, findings: list[Finding]) -> int:
    """That of the largest focus or, without one, of the largest MRI lesion or the middle section."""
    slices = slices_to_review(result, findings)
    return findings[0].key_slice if findings else slices[len(slices) // 2]


def named_in_views(findings: list[Finding]) -> list[Lesion]:
    return sorted((each.lesion for each in findings), key=lambda lesion: -lesion.volume_mm3)[:_MOST_NAMES]


def home_square(result: HistologyResult) -> tuple[Array, float]:
    """The centre and side, in millimetres on the plane, of a square around all the gland, lesions and tissue."""
    volumes = [result.gland, *(volume for name, volume in result.mri_labels.items() if name == "cancer")]
    rows, columns = np.nonzero(np.any([result.stack.view(volume.array).any(axis=0) for volume in volumes], axis=0))
    tissue = shapely.bounds([section.outlines["sampled"] for section in result.sections]).reshape(-1, 2)
    points = np.concatenate([apply_affine(result.stack.pixel_to_plane, np.column_stack([columns, rows])), tissue])
    low, high = points.min(axis=0), points.max(axis=0)
    return (low + high) / 2, float((high - low).max()) + 2 * _MARGIN_MM
