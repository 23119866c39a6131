"""What a review shows of a result, the same in the report and in Slicer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosregnet.findings.cuts import Cut, cuts_of, level_through
from prosregnet.findings.detection import Finding
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.io.palette import label_colours
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.stains import StainResult

_MARGIN_MM = 5.0
_MOST_SMALL_ROWS = 40


@dataclass(frozen=True)
class Layer:
    """A label's outlines on every slice: one entry of the legend."""

    name: str
    title: str
    colour: str
    on_mri: bool
    shown: bool
    width_px: float

    def region_at(self, result: HistologyResult, cut: Cut) -> Region:
        if not self.on_mri:
            return cut.outline(self.name)
        volume = result.gland if self.name == "gland" else result.mri_labels[self.name]
        return cut.level.region_of(volume.array, volume.grid)


def layers_of(result: HistologyResult) -> list[Layer]:
    """In drawing order: the MRI's labels, then the histology's, with cancer beneath its classes."""
    layers = []
    # Each lesion's own mask is part of `cancer`, and is told by its name in the views.
    names = [name for name in result.record.mri_labels if name == "cancer" or name not in result.record.mri_lesions]
    for name, colour in label_colours(["gland", *names], on_mri=True).items():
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


def cuts_to_review(result: HistologyResult, findings: Sequence[Finding]) -> list[Cut]:
    """From apex to base: every level with a section, and one through each MRI lesion that no such level shows."""
    cuts = cuts_of(result, result.sections)
    for finding in findings:
        if finding.counted and not any(cut.level.is_same(finding.key_level) for cut in cuts):
            cuts.append(Cut(finding.key_level))
    return sorted(cuts, key=lambda cut: cut.level.height_mm)


def place_of(level: Level, cuts: Sequence[Cut]) -> int:
    """The nearest of the cuts."""
    return int(np.argmin([abs(cut.level.height_mm - level.height_mm) for cut in cuts]))


def opening_place(cuts: Sequence[Cut], findings: Sequence[Finding]) -> int:
    """That of the largest focus or, without one, of the largest MRI lesion or the middle section."""
    return next((place_of(each.key_level, cuts) for each in findings if each.counted), len(cuts) // 2)


def title_of(result: HistologyResult, cut: Cut) -> str:
    """Its sections' ids, or else the MRI slice nearest to it."""
    ids = dict.fromkeys(section.record.section or section.id for section in cut.sections)
    return " + ".join(ids) or f"MRI {result.stack.index_at(cut.plane.to_lps(home_box(result)[0]))}"


def stains_of(section: SectionResult) -> dict[str, StainResult]:
    """Those of its further slides that are aligned, each under a name of its own."""
    names = [stain.name for stain in section.stains]
    return {
        stain.name + f" ({number})" * (names.count(stain.name) > 1): stain
        for number, stain in enumerate(section.stains, start=1)
        if stain.aligned
    }


def cut_at(result: HistologyResult, cuts: Sequence[Cut], point_lps: Array) -> Cut:
    """The cut that holds a point, or else an empty one a whole number of blocks from the nearest."""
    nearest = min(cuts, key=lambda cut: abs(cut.plane.depth_mm(point_lps)))
    depth_mm, block_mm = float(nearest.plane.depth_mm(point_lps)), nearest.level.thickness_mm
    if blocks := round(depth_mm / block_mm):
        on_level = point_lps + (blocks * block_mm - depth_mm) * nearest.plane.plane_to_lps[:3, 2]
        return Cut(level_through(result, on_level, nearest.level))
    return nearest


def small_findings(findings: Sequence[Finding]) -> list[Finding]:
    """The largest of those that are too small to count."""
    small = sorted((each for each in findings if not each.counted), key=lambda each: -each.lesion.volume_mm3)
    return small[:_MOST_SMALL_ROWS]


def home_box(result: HistologyResult) -> tuple[Array, Array]:
    """The centre, and the width and height, of all the gland, lesions and tissue, in millimetres on any cut."""
    stack, plane = result.stack, result.sections[0].plane
    volumes = [result.gland, *(volume for name, volume in result.mri_labels.items() if name == "cancer")]
    tissue = (Cut(result.sections[0].level).outline_of(section, "sampled") for section in result.sections)
    points = [np.reshape(region.bounds, (2, 2)) for region in tissue]
    for volume in volumes:
        for index, layer in enumerate(stack.view(volume.array)):
            rows, columns = np.flatnonzero(layer.any(axis=1)), np.flatnonzero(layer.any(axis=0))
            if rows.size:
                corners = apply_affine(stack.pixel_to_plane, [[columns[0], rows[0]], [columns[-1], rows[-1]]])
                points.append(plane.from_lps(stack.plane(index).to_lps(corners)))
    low, high = np.concatenate(points).min(axis=0), np.concatenate(points).max(axis=0)
    return (low + high) / 2, high - low + 2 * _MARGIN_MM
