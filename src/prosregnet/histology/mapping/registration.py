"""From a case's inputs to a measured, checked transform for each section."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosregnet.errors import Problems
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import moved_by, region_on_plane
from prosregnet.geometry.planes import SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.case.labels import CANCER, GLAND, LANDMARKS, SAMPLED, URETHRA
from prosregnet.histology.inputs.preparation import Pair
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.mapping.carrying import Carried, carry, carry_fragments, joined_outlines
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
class RegisteredSection(Carried):
    record: SectionRecord
    level: Level
    errors_mm: Array | None
    """Its one expected error, at each pixel of the MRI on its level that holds tissue."""
    fragments: Sequence[Carried] = ()
    """They hold the labels of an assembled section."""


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


def _finish(inputs: CaseInputs, section: SectionInputs, placement: Placement, estimate: SquareMap) -> RegisteredSection:
    mri, pair, level = inputs.mri, placement.pair, placement.level
    raster = level.raster(mri.t2.grid)
    whole = carry(section, transform_of(estimate, pair, level.plane), level, inputs.case.classes)
    assembly, transform = inputs.assemblies.get(section.id), whole.transform
    fragments = carry_fragments(assembly, whole.automatic, level, inputs.case.classes) if assembly else []

    outlines = whole.plane_outlines | joined_outlines(fragments, (CANCER, URETHRA, LANDMARKS, SAMPLED))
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
        examined=placement.is_verified,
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
    return RegisteredSection(**vars(whole), record=record, level=level, errors_mm=errors_mm, fragments=fragments)
