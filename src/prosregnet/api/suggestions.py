"""Suggesting slices and orientations, for a person to confirm."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from prosregnet.histology.assembly.splitting import laid_fragments
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.stacking import place_case
from prosregnet.io.workings import with_workings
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
    normal_lps: list[float]
    position: str | None = None
    """Of a fragment."""


@with_workings()
def suggest(case: Case | str | Path, *, device: str = "auto", progress: Progress = silent) -> list[Suggestion]:
    """Estimate whichever of its slice, flip and rotation each picture leaves out. What it states is kept."""
    inputs = read_inputs(case if isinstance(case, Case) else read_case(Path(case)), portion(progress, 0, 0.5))
    placed, suggestions = place_case(inputs, device, portion(progress, 0.5, 1)), []
    for section, each in zip(inputs.sections, placed.placements, strict=True):
        whole = Suggestion(
            section.id,
            inputs.mri.stack.index_at(each.centre_lps),
            each.centre_lps.tolist(),
            each.orientation.flip,
            each.orientation.rotation_deg,
            each.flip_confidence,
            each.level.plane.plane_to_lps[:3, 2].tolist(),
        )
        fragments = (
            laid_fragments(inputs.assemblies[section.id], each.orientation) if section.id in inputs.assemblies else []
        )
        suggestions += [
            replace(whole, id=laid.id, position=laid.position, **asdict(laid.orientation)) for laid in fragments
        ] or [whole]
    return suggestions
