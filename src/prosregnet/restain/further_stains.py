"""A section's stains, aligned with no one to choose the options."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from prosregnet.geometry.outlines import Region
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.signatures import whole_signature_of
from prosregnet.io.workings import Stored, digest_of
from prosregnet.progress import Progress
from prosregnet.restain.carrying.outlines import carry_outlines, points_in
from prosregnet.restain.panel import through_neighbours
from prosregnet.restain.registration import Alignment
from prosregnet.restain.scans import Scan
from prosregnet.results.reasons import Reason

_RIGID_ENOUGH = 0.001
"""A median residual up to this share of a section's longer side, about 0.05 mm, is not worth a deformation."""
_LOST = Reason(code="outlines-lost", text="Its outlines were left out, so cancer may be missing from this section.")


@dataclass(frozen=True)
class AlignedStain:
    size: tuple[int, int]
    is_aligned: bool
    transform: SlideTransform
    outlines: dict[str, Region]
    """In the section's pixels."""
    reasons: list[Reason]


def _to_bytes(stains: list[AlignedStain]) -> bytes:
    def values(stain: AlignedStain) -> dict[str, object]:
        return vars(stain) | {
            "transform": stain.transform.as_values(),
            "outlines": {name: each.wkb_hex for name, each in stain.outlines.items()},
            "reasons": [each.model_dump() for each in stain.reasons],
        }

    return json.dumps([values(each) for each in stains], default=lambda array: array.tolist()).encode()


def _from_bytes(content: bytes) -> list[AlignedStain]:
    return [
        AlignedStain(
            tuple(values["size"]),
            values["is_aligned"],
            SlideTransform.from_values(values["transform"]),
            {name: shapely.from_wkb(each) for name, each in values["outlines"].items()},
            [Reason(**each) for each in values["reasons"]],
        )
        for values in json.loads(content)
    ]


_STAINS = Stored("stains", _to_bytes, _from_bytes)


def align_stains(
    section_image: Path, images: Sequence[Path], outlines: Sequence[Mapping[str, Region]], progress: Progress
) -> list[AlignedStain]:
    """Each of the `images` has its `outlines`, which may be none."""
    drawn = [[(name, digest_of(region.wkb)) for name, region in each.items()] for each in outlines]
    key = [whole_signature_of(each) for each in (section_image, *images)], drawn
    return _STAINS.once(key, lambda: _aligned(section_image, images, outlines, progress))


def _aligned(
    section_image: Path, images: Sequence[Path], outlines: Sequence[Mapping[str, Region]], progress: Progress
) -> list[AlignedStain]:
    with ExitStack() as opened:
        section, *stains = (opened.enter_context(Scan(path)) for path in (section_image, *images))

        def align(index: int, to: Scan) -> Alignment:
            progress(index / len(stains) if to is section else 1, f"Aligning stain {index + 1}")
            points = [points_in(each) for each in outlines[index].values()]
            annotated = {"moving": np.concatenate(points)} if points else None
            alignment = stains[index].aligned_to(to, annotated=annotated)
            residual_px = alignment.measures.get("median_residual_px", np.inf)
            if alignment.is_aligned and residual_px > max(1.0, _RIGID_ENOUGH * max(to.slide.size)):
                alignment = stains[index].aligned_to(to, deformable=True, annotated=annotated)
            stains[index].rest()
            return alignment

        direct = [align(index, section) for index in range(len(stains))]
        routes = through_neighbours(direct, lambda near, far: align(far, stains[near]))
        return [_carrying(route.alignment, drawn) for route, drawn in zip(routes, outlines, strict=True)]


def _carrying(alignment: Alignment, outlines: Mapping[str, Region]) -> AlignedStain:
    carried, reasons = (
        carry_outlines(outlines, alignment, "moving") if alignment.is_aligned else ({}, [_LOST] * bool(outlines))
    )
    size = alignment.pair.moving.slide.size
    return AlignedStain(size, alignment.is_aligned, alignment.transform, carried, alignment.reasons + reasons)
