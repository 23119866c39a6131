"""The further stains of a histology case: where slide alignment meets histology."""

from dataclasses import replace
from pathlib import Path

from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.histology.assembly.pieces import each_with_its_own_outlines
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.io.stain_names import stain_in
from prosregnet.progress import Progress, portion
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import StainRecord
from prosregnet.results.reasons import coded
from prosregnet.results.restain import write_slide_transform

Stains = list[tuple[StainRecord, SlideTransform]]


def with_stains(inputs: CaseInputs, progress: Progress) -> tuple[CaseInputs, dict[str, Stains]]:
    """Align every stain to its section's slide, and add what was drawn on it. Gives the stains by section."""
    count, changed, stains = len(inputs.pictures), {}, {}
    for index, each in enumerate(inputs.pictures):
        changed[each.id], stains[each.id] = _with_own_stains(
            each, portion(progress, index / count, (index + 1) / count)
        )
    for assembly in inputs.assemblies.values():
        if any(each.entry.stains for each in assembly.fragments):
            parted = each_with_its_own_outlines([changed[each.id] for each in assembly.fragments])
            changed |= {each.id: each for each in parted}
    return inputs.with_pictures(changed), stains


def save_stains(result: HistologyResult, stains: dict[str, Stains]) -> None:
    for section in result.sections:
        section.record.stains = [record for record, _ in stains[section.id]]
        for saved, (_, transform) in zip(section.stains, stains[section.id], strict=True):
            if saved.aligned:
                saved.transform_path.parent.mkdir(parents=True, exist_ok=True)
                write_slide_transform(transform, saved.transform_path)


def _with_own_stains(section: SectionInputs, progress: Progress) -> tuple[SectionInputs, Stains]:
    entries, image = section.entry.stains, section.entry.image
    if not (entries and image):
        return section, []
    from prosregnet.restain.further_stains import align_stains

    aligned = align_stains(image, [each.image for each in entries], section.stain_outlines, progress)
    drawn, doubts, assessed, stains = list(section.drawn), list(section.reasons), section.assessed, []
    for number, (entry, outlines, stain) in enumerate(zip(entries, section.stain_outlines, aligned, strict=True), 1):
        drawn += stain.outlines.items()
        doubts += coded("stain", (f"Stain {number}: {reason.text}" for reason in stain.reasons))
        assessed &= outlines.keys() == stain.outlines.keys()
        name = entry.name or stain_in(Path(entry.image).name, Path(image).name) or f"Stain {number}"
        record = StainRecord(name=name, aligned=stain.is_aligned, size=stain.size, reasons=stain.reasons)
        stains.append((record, stain.transform))
    if section.assessed and not assessed:  # An empty label would say that there is no cancer.
        drawn = [(name, outline) for name, outline in drawn if not outline.is_empty]
    return replace(section, drawn=drawn, reasons=doubts, assessed=assessed), stains
