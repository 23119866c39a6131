"""From a case's inputs to a measured, checked transform for each section."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.corrections import apply_corrections
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, moved_by, region_on_plane, union_of
from prosregnet.geometry.planes import SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.case.labels import GLAND, SAMPLED, labels_from
from prosregnet.histology.case.model import Role
from prosregnet.histology.inputs.preparation import Pair
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.mapping.checks import fit_reasons, stretch_reasons
from prosregnet.histology.mapping.measures import measure_section
from prosregnet.histology.mapping.uncertainty import confidence_and_error, soundness_with
from prosregnet.histology.methods.interface import Method, SquareMap
from prosregnet.histology.placement.placement import Placement
from prosregnet.progress import Progress, silent
from prosregnet.results.histology_record import SectionRecord
from prosregnet.results.reasons import coded
from prosregnet.threads import begun


@dataclass(frozen=True, eq=False)
class RegisteredSection:
    inputs: SectionInputs
    record: SectionRecord
    level: Level
    automatic: SectionTransform
    transform: SectionTransform
    section_outlines: dict[str, Region]
    plane_outlines: dict[str, Region]
    errors_mm: Array | None
    """Its one expected error, at each pixel of the MRI on its level that holds tissue."""


def register_sections(
    inputs: CaseInputs, placements: Sequence[Placement], method: Method, progress: Progress = silent
) -> list[RegisteredSection]:
    progress(0, "Estimating the transforms")
    apex_first = sorted(placements, key=lambda each: each.level.height_mm)
    estimates = dict(zip(apex_first, method.estimate([each.pair for each in apex_first]), strict=True))
    problems, registered = Problems(), []
    placed = zip(inputs.sections, placements, strict=True)
    with begun(lambda each: _finish(inputs, *each, estimates[each[1]]), placed) as finishing:
        for number, (section, finished) in enumerate(zip(inputs.sections, finishing, strict=True)):
            progress((number + 1) / (len(placements) + 1), f"Measuring section {section.id}")
            with problems.about(f"section {section.id}"):
                registered.append(finished.result())
    problems.raise_any()
    return registered


def transform_of(estimate: SquareMap, pair: Pair, plane: SlicePlane) -> SectionTransform:
    to_square = np.linalg.inv(pair.mri.to_frame)
    return SectionTransform.sampled_from(
        lambda points_mm: apply_affine(
            pair.section.to_frame, estimate.mri_to_section(apply_affine(to_square, points_mm))
        ),
        plane,
        moved_by(pair.mri.to_frame, pair.mri.gland).bounds,
    )


def labels_of(section: SectionInputs, classes: Mapping[str, Role]) -> dict[str, Region]:
    labels = labels_from(section.drawn, classes)
    # A pathologist outlines only tissue, so an outline beyond the tissue that was found shows that there is more.
    sampled = union_of([section.tissue, *(region for name, region in labels.items() if name != GLAND)])
    return labels | {GLAND: section.gland, SAMPLED: sampled}


def _finish(inputs: CaseInputs, section: SectionInputs, placement: Placement, estimate: SquareMap) -> RegisteredSection:
    mri, pair, level = inputs.mri, placement.pair, placement.level
    raster = level.raster(mri.t2.grid)
    automatic = transform_of(estimate, pair, level.plane)
    transform = corrected(automatic, section, level)

    labels = labels_of(section, inputs.case.classes)
    on_plane = cache(partial(region_on_plane, transform=transform))  # A class is often the whole of its role's label.
    outlines = {name: on_plane(region) for name, region in labels.items()}
    mri_masks = {name: level.sample(mask, mri.t2.grid) for name, mask in (mri.labels | {GLAND: mri.gland}).items()}
    torn = region_on_plane(moved_by(pair.section.to_frame, pair.section.torn), transform)
    measures = measure_section(outlines, mri_masks, raster, torn)

    faults = [
        *coded("poor-fit", fit_reasons(measures, follows_outline=estimate.follows_outline)),
        *coded("stretched", stretch_reasons(transform, pair, section.pixel_size_um)),
    ]
    reasons = [*placement.reasons, *section.reasons, *faults]
    errors_mm = confidence = expected_error_mm = None
    if estimate.expected_error_mm:
        soundness = soundness_with(reasons, 1 if placement.soundness is None else placement.soundness)
        confidence, expected_error_mm = confidence_and_error(estimate.expected_error_mm, soundness)
        errors_mm = np.float32(expected_error_mm) * raster.mask_of(outlines[SAMPLED])
    record = SectionRecord(
        id=section.id,
        mri_slice=mri.stack.index_at(placement.centre_lps),
        mri_position_lps=tuple(placement.centre_lps),
        plane_to_lps=transform.plane.plane_to_lps.tolist(),
        thickness_mm=level.thickness_mm,
        assessed=section.assessed,
        flip=placement.orientation.flip,
        rotation_deg=placement.orientation.rotation_deg,
        side_confirmed=placement.side_confirmed,
        slice_confirmed=section.entry.slice_confirmed and "mri_slice" not in placement.estimated,
        examined=placement.soundness is not None,
        estimated=placement.estimated,
        flip_confidence=placement.flip_confidence,
        size=section.size,
        pixel_size_um=section.pixel_size_um,
        stated_pixel_size_um=section.stated_pixel_size_um,
        corrections=len(section.entry.corrections),
        confidence=confidence,
        expected_error_mm=expected_error_mm,
        measures=measures,
        reasons=[reason.model_copy(update={"section": section.id}) for reason in reasons],
    )
    return RegisteredSection(section, record, level, automatic, transform, labels, outlines, errors_mm)


def corrected(automatic: SectionTransform, section: SectionInputs, level: Level) -> SectionTransform:
    corrections = section.entry.corrections
    for number, correction in enumerate(corrections, start=1):
        if not level.holds(correction.mri_lps):
            depth_mm = abs(float(level.plane.depth_mm(correction.mri_lps)))
            raise InputError(
                f"correction {number} lies {depth_mm:.1f} mm off the section's slice. Place it again, or remove it."
            )
    section_xy, mri_lps = [each.section_xy for each in corrections], [each.mri_lps for each in corrections]
    return apply_corrections(automatic, section_xy, mri_lps, section.gland)
