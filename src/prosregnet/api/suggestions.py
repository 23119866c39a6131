"""Suggesting slices and orientations, for a person to confirm."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.placement.placing import place_sections
from prosregnet.progress import Progress, portion, silent


@dataclass(frozen=True)
class Suggestion:
    id: str
    mri_slice: int
    mri_position_lps: list[float]
    flip: bool
    rotation_deg: float
    flip_confidence: float | None
    """The estimated probability that `flip` is right."""


def suggest(case: Case | str | Path, *, device: str = "auto", progress: Progress = silent) -> list[Suggestion]:
    """Estimate whichever of its slice, flip and rotation each section leaves out. What it states is kept."""
    inputs = read_inputs(case if isinstance(case, Case) else read_case(Path(case)), portion(progress, 0, 0.5))
    placements = place_sections(inputs, device, portion(progress, 0.5, 1))
    return [
        Suggestion(
            section.id,
            inputs.mri.stack.index_at(each.centre_lps),
            each.centre_lps.tolist(),
            each.orientation.flip,
            each.orientation.rotation_deg,
            each.flip_confidence,
        )
        for section, each in zip(inputs.sections, placements, strict=True)
    ]
