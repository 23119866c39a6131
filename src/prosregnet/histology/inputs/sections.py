"""The histology side of a case, read and checked. Regions are in the pixels of the section's file."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, resized_to_original
from prosregnet.geometry.outlines import Region, parts_of, region_of
from prosregnet.histology.case.labels import CANCER, GLAND, PEN_OUTLINE, joined_by_class, labels_from, role_of
from prosregnet.histology.case.model import Role, Section
from prosregnet.histology.inputs.gland_outline import close_seams, has_two_lobes, main_pieces
from prosregnet.histology.inputs.label_checks import (
    misplaced_cancer_reasons,
    misplaced_gland_reasons,
    missed_cancer_reasons,
    pen_reasons,
)
from prosregnet.histology.inputs.slide_content import SlideContent, content_of
from prosregnet.io.annotations.checks import other_pixels_reasons
from prosregnet.io.annotations.drawing import Drawing, check_outlines_on_slide, read_drawing
from prosregnet.io.class_names import Spellings, class_key
from prosregnet.io.slides.slide import Slide, believable_pixel_size_um, open_slide, read_mask_image
from prosregnet.results.reasons import Reason, coded

_LEAST_GLAND_PIXELS = 400
_LOOSE_TISSUE = 0.05
"""Tags of tissue this near, as a share of the gland's size, are carried with it."""
_MAX_MASK_VERTICES = 2_000_000
_BELIEVABLE_WIDTHS_MM = (15.0, 100.0)


@dataclass(frozen=True, eq=False)
class SectionInputs:
    id: str
    entry: Section
    size: tuple[int, int]
    thumbnail: Array | None
    stated_pixel_size_um: float | None
    gland: Region
    tissue: Region
    """The gland, and any tissue attached to it."""
    excluded: Region | None
    drawn: list[tuple[str, Region]]
    """Each label mask and annotation class, under the name it was given."""
    stain_outlines: list[dict[str, Region]]
    """Each stain's annotations, still in the pixels of its own slide."""
    assessed: bool
    """Whether tissue without a cancer outline is known to be benign."""
    reasons: list[Reason]
    is_outlined: bool = False
    """Whether `gland` was given, and not found in the picture."""
    is_piece: bool = False
    """A half or a quarter."""
    may_hold_fat: bool = False
    """Whether `gland` is all the tissue on the glass."""

    @property
    def pixel_size_um(self) -> float | None:
        """The stated size, unless no scanner has it or no prostate would be as wide as it implies."""
        stated_um = believable_pixel_size_um(self.stated_pixel_size_um)
        width_mm = (stated_um or 0) / 1000 * 2 * math.sqrt(self.gland.area * (3 if self.is_piece else 1) / math.pi)
        return stated_um if _BELIEVABLE_WIDTHS_MM[0] <= width_mm <= _BELIEVABLE_WIDTHS_MM[1] else None


def read_section(
    name: str,
    entry: Section,
    classes: Mapping[str, Role],
    spellings: Spellings | None = None,
    *,
    is_piece: bool = False,
) -> SectionInputs:
    """`spellings` holds the class names that the case's earlier sections used. A piece's cut edges are not trimmed."""
    spellings = spellings or Spellings()
    problems = Problems()
    size, thumbnail, stated_um, content = None, None, entry.pixel_size_um, None
    if entry.image:
        with problems.about("image"):
            content = content_of(entry.image)
            size, thumbnail, stated_um = content.size, content.thumbnail, stated_um or content.stated_pixel_size_um

    masks: dict[str, Region] = {}
    mask_files = {"mask": entry.mask, "exclude": entry.exclude} | {f"labels.{k}": v for k, v in entry.labels.items()}
    for key, path in mask_files.items():
        if path:
            with problems.about(key):
                is_graded = key.startswith("labels.") and role_of(key.removeprefix("labels."), classes) in (
                    CANCER,
                    "benign",
                )
                mask = read_mask_image(path, one_class=is_graded)
                if key == "mask" and not entry.image:
                    size = mask.shape[1], mask.shape[0]
                masks[key] = _mask_region(Path(path), mask, size)

    drawings, doubts = [], []
    is_drawn_on = entry.image if content and entry.annotations else None
    with problems.about("annotations"), open_slide(is_drawn_on) if is_drawn_on else nullcontext() as slide:
        drawings.append(_read_drawing(entry.annotations, size, slide, spellings, classes))
        doubts += other_pixels_reasons(drawings[-1], slide) if slide else []
    for number, stain in enumerate(entry.stains, start=1):
        with problems.about(f"stain {number}"), open_slide(stain.image) as stained:
            drawings.append(_read_drawing(stain.annotations, stained.size, stained, spellings, classes))
            doubts += [f"Stain {number}: {reason}" for reason in other_pixels_reasons(drawings[-1], stained)]
    if entry.stains and not entry.image:
        problems.add('stains need an "image" to be aligned to. Add it, or leave the stains out.')
    problems.raise_any()
    assert size is not None

    annotated, *stain_outlines = (drawing.outlines for drawing in drawings)
    drawn = [*((spellings.of(label), masks[f"labels.{label}"]) for label in entry.labels), *annotated.items()]
    content = content or SlideContent(None, size)
    found = content.tissue
    names = {class_key(label) for label, _ in drawn}
    if entry.annotations is None and PEN_OUTLINE not in names and not (ringed := content.ringed_in_pen).is_empty:
        drawn.append((PEN_OUTLINE, ringed))
    labels = labels_from(drawn, classes)
    stated = masks["mask"] if entry.mask else labels.get(GLAND)
    outline = stated if stated is not None else found if is_piece else content.within_capsule
    if outline.area < _LEAST_GLAND_PIXELS:
        where = entry.mask or entry.image if stated is None or entry.mask else "its gland outline"
        raise InputError(f"there is no tissue in {where}. Check the file, or give a mask that marks the gland.")
    gland = close_seams(outline)
    reach = _LOOSE_TISSUE * math.sqrt(gland.area) if stated is None else 0
    attached = [] if outline is found else [part for part in parts_of(found) if part.dwithin(gland, reach)]

    reasons = coded("missed-cancer", missed_cancer_reasons(entry.labels, drawings, classes))
    roles = {role_of(label, classes) for outlines in (dict(drawn), *stain_outlines) for label in outlines}
    # A file with no outlines says that there is no cancer, whereas one with only a capsule says nothing of it.
    says_none = entry.annotations is not None and not (annotated or drawings[0].marks)
    if entry.assessed is not False and not (says_none or CANCER in roles):
        reasons += coded("pen-outline", pen_reasons(drawn, classes))
    assessed = entry.assessed
    if assessed is None:
        assessed = not reasons and (says_none or not roles.isdisjoint([CANCER, "benign"]))
    if assessed:
        drawn.append((CANCER, shapely.MultiPolygon()))
    reasons += coded("other-pixels", doubts)
    if CANCER in labels:
        reasons += coded("misplaced-cancer", misplaced_cancer_reasons(labels[CANCER], gland, found))
    review = [] if stated is None else misplaced_gland_reasons(gland, found)
    if (pieces := len(main_pieces(gland))) > 1:
        review.append(f"The tissue lies in {pieces} distant pieces. If not all are this section, give a mask.")
    elif stated is None and has_two_lobes(gland):
        review.append("The tissue has two lobes with a narrow waist. If they are two sections, give a mask of one.")
    if not entry.mask and stated is not None and gland.area < 0.4 * found.area:
        review.append("The outline with the role gland covers under 40% of the tissue. Check that it is the capsule.")
    reasons += coded("section-gland", review)
    tissue, excluded = shapely.union_all([gland, *attached]) if attached else gland, masks.get("exclude")
    read = SectionInputs(
        name, entry, size, thumbnail, stated_um, gland, tissue, excluded, drawn, stain_outlines, assessed, reasons
    )
    read = replace(read, is_outlined=stated is not None)
    return as_piece(read) if is_piece else read


def as_piece(read: SectionInputs) -> SectionInputs:
    """A half or a quarter keeps all its tissue, since a capsule would cut off its corners."""
    if read.is_outlined or not read.entry.image:
        return replace(read, is_piece=True)
    gland = read.gland if read.tissue is read.gland else close_seams(read.tissue)
    return replace(read, gland=gland, is_piece=True, may_hold_fat=not content_of(read.entry.image).is_cut_out)


def _mask_region(path: Path, mask: Array, size: tuple[int, int] | None) -> Region:
    """`size` is None when the section's own file is unreadable, and the mask is read only to report on it too."""
    mask_size = mask.shape[1], mask.shape[0]
    if size is None:
        return shapely.MultiPolygon()
    # A smaller copy has each side rounded to whole pixels, so some one scale must explain both.
    least, most = ((np.array(mask_size) + slack) / size for slack in (-1, 1))
    scale = np.divide(mask_size, size)
    if mask_size != size and (least.max() >= most.min() or scale.max() >= 1):
        raise InputError(
            f"{path} is {mask_size[0]} × {mask_size[1]} pixels, but its section is {size[0]} × {size[1]}. "
            "Give a mask of the same size, or a uniformly smaller one."
        )
    if np.count_nonzero(mask[1:] != mask[:-1]) > _MAX_MASK_VERTICES / 2:
        raise InputError(
            f"{path} is too speckled to be a mask: its edges pass {_MAX_MASK_VERTICES:,} vertices. Smooth it."
        )
    return region_of(mask, resized_to_original(mask_size, size))


def _read_drawing(
    path: Path | None,
    size: tuple[int, int] | None,
    slide: Slide | None,
    spellings: Spellings,
    classes: Mapping[str, Role],
) -> Drawing:
    if path is None:
        return Drawing({}, [])
    drawing = read_drawing(path, slide.corner_on_glass if slide else (0, 0), slide.path if slide else None)
    if size:
        check_outlines_on_slide(drawing.outlines, size, path)
    return drawing._replace(
        outlines=joined_by_class([(spellings.of(name), each) for name, each in drawing.shapes], classes)
    )
