"""The gland on real cut-out sections, laid on generated slides: `python -m benchmarks.gland.sections [SPLIT]`."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from PIL import Image

from prosregnet.geometry.outlines import Region, region_of
from prosregnet.histology.inputs.gland_outline import close_seams
from prosregnet.histology.inputs.slide_content import SlideContent
from prosregnet.phantoms.glass import PENS, PINK, GlassSlide
from prosregnet.tissue.shapes import without_holes

from ..tables import print_table
from ..wholemount.cases import DATA

_FIRST_SCORED_PATIENT = "TCIA-0016"
_BLACK = 40
MARKS: dict[str, Callable[[GlassSlide, tuple[int, int, int]], object]] = {
    "Nothing": lambda slide, _: None,
    "Fat": lambda slide, _: slide.add_fat(),
    "Green, blue, black or red pen": lambda slide, pen: slide.add_pen(pen),
    "Pink pen": lambda slide, _: slide.add_pen(PINK),
    "A blot of stain": lambda slide, _: slide.add_blot(),
    "A pink label that touches": lambda slide, _: slide.add_label(),
}


def dice(first: Region, second: Region) -> float:
    return float(2 * first.intersection(second).area / (first.area + second.area))


def main(split: str = "validation") -> None:
    """The sections of `unpaired` were cut out along the gland, and those of `wholemount` have no pen."""
    cut_outs = [
        path
        for path in sorted((DATA / "unpaired").glob("hist_*"))
        if (path.name.split("_")[1] >= _FIRST_SCORED_PATIENT) == (split == "validation")
    ][::2]
    scores, seconds = defaultdict(list), []
    for seed, path in enumerate(cut_outs):
        picture = np.array(Image.open(path).convert("RGB"))
        for name, mark in MARKS.items():
            slide = GlassSlide(picture, without_holes(picture.max(axis=2) > _BLACK), seed)
            mark(slide, list(PENS.values())[seed % len(PENS)])
            marked, start = slide.picture, time.process_time()
            content = SlideContent(marked, marked.shape[1::-1])
            gland = close_seams(content.within_capsule)
            seconds.append(time.process_time() - start)
            true = region_of(slide.gland)
            scores[name].append([dice(gland, true), dice(close_seams(content.tissue), true)])
    rows = [
        [name, len(each), *(f"{figure(column):.3f}" for column in np.transpose(each) for figure in (np.mean, np.min))]
        for name, each in scores.items()
    ]
    print_table(["On the slide", "Sections", "Gland's Dice", "Worst", "Without trimming", "Worst"], rows)
    print(f"\nProcessor seconds a section: {np.mean(seconds):.3f}")

    proposed, dotted = [], []
    for seed, path in enumerate(sorted((DATA / "wholemount" / split).glob("*/sections/*"))):
        picture = np.array(Image.open(path).convert("RGB"))
        content = SlideContent(picture, picture.shape[1::-1])
        proposed.append(not content.ringed_in_pen.is_empty)
        slide = GlassSlide(picture, without_holes(picture.max(axis=2) > 2 * _BLACK), seed)
        tumour = region_of(slide.add_dots(list(PENS.values())[seed % 3]))
        dotted.append(dice(SlideContent(slide.picture, slide.gland.shape[::-1]).ringed_in_pen, tumour))
    found = np.array(dotted) > 0.5
    print(f"Sections without pen that get an outline: {sum(proposed)} of {len(proposed)}")
    print(
        f"Dotted tumours found: {found.sum()} of {len(found)}, with a mean Dice of {np.mean(dotted, where=found):.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
