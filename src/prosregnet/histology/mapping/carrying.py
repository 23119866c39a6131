"""Carrying a picture's labels onto its level, through its own corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.corrections import apply_corrections
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, regions_on_plane, union_of
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.assembly.composing import Assembly
from prosregnet.histology.case.labels import GLAND, SAMPLED, labels_from
from prosregnet.histology.case.model import Role
from prosregnet.histology.inputs.sections import SectionInputs


@dataclass(frozen=True, eq=False)
class Carried:
    inputs: SectionInputs
    automatic: SectionTransform
    transform: SectionTransform
    section_outlines: dict[str, Region]
    plane_outlines: dict[str, Region]


def carry(picture: SectionInputs, automatic: SectionTransform, level: Level, classes: Mapping[str, Role]) -> Carried:
    transform, labels = _corrected(automatic, picture, level), _labels_of(picture, classes)
    return Carried(picture, automatic, transform, labels, regions_on_plane(labels, transform))


def carry_fragments(
    assembly: Assembly, whole: SectionTransform, level: Level, classes: Mapping[str, Role]
) -> list[Carried]:
    problems, fragments = Problems(), []
    for fragment, to_section in zip(assembly.fragments, assembly.fragment_to_section, strict=True):
        with problems.about(f"fragment {fragment.id}"):
            own = replace(whole, affine=np.linalg.inv(to_section) @ whole.affine)
            fragments.append(carry(fragment, own, level, classes))
    problems.raise_any()
    return fragments


def joined_outlines(fragments: Sequence[Carried], names: Sequence[str]) -> dict[str, Region]:
    """Those of these labels that any fragment has, on their level."""
    drawn = {name: [each.plane_outlines[name] for each in fragments if name in each.plane_outlines] for name in names}
    return {name: union_of(regions) for name, regions in drawn.items() if regions}


def _labels_of(section: SectionInputs, classes: Mapping[str, Role]) -> dict[str, Region]:
    labels = labels_from(section.drawn, classes)
    # A pathologist outlines only tissue, so an outline beyond the tissue that was found shows that there is more.
    sampled = union_of([section.tissue, *(region for name, region in labels.items() if name != GLAND)])
    return labels | {GLAND: section.gland, SAMPLED: sampled}


def _corrected(automatic: SectionTransform, section: SectionInputs, level: Level) -> SectionTransform:
    corrections = section.entry.corrections
    for number, correction in enumerate(corrections, start=1):
        if not level.holds(correction.mri_lps):
            depth_mm = abs(float(level.plane.depth_mm(correction.mri_lps)))
            raise InputError(
                f"correction {number} lies {depth_mm:.1f} mm off the section's slice. Place it again, or remove it."
            )
    section_xy, mri_lps = [each.section_xy for each in corrections], [each.mri_lps for each in corrections]
    return apply_corrections(automatic, section_xy, mri_lps, section.gland)
