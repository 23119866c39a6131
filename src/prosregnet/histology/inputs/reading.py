"""Reading all that a case names, so that every problem is known before any work."""

from collections import defaultdict
from dataclasses import dataclass, replace

from prosregnet.errors import Problems
from prosregnet.geometry.levels import Level
from prosregnet.histology.case.model import Case
from prosregnet.histology.inputs.mri import MriInputs, read_mri
from prosregnet.histology.inputs.sections import SectionInputs, read_section
from prosregnet.io.class_names import Spellings
from prosregnet.io.file_names import safe_stem
from prosregnet.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class CaseInputs:
    case: Case
    mri: MriInputs
    sections: list[SectionInputs]
    stated_slices: list[int | None]
    """Each section's place in `levels`, where the case settles it."""
    levels: list[Level]
    """The parallel levels that sections may lie on: the MRI's slices in stored order, or a specimen's blocks."""
    usable_levels: list[int]
    """Those that hold gland, from apex to base."""


def read_inputs(case: Case, progress: Progress = silent) -> CaseInputs:
    problems = Problems()
    _check_ids(case.section_ids, problems)
    progress(0, "Reading the MRI")
    mri = read_mri(case, problems)
    sections, spellings = [], Spellings()
    slices: list[int | None] = []
    for number, (name, entry) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        progress((number + 1) / (len(case.sections) + 1), f"Reading section {name}")
        slices.append(None)
        with problems.about(f"section {name}"):
            sections.append(read_section(name, entry, case.classes, spellings))
        if mri:
            with problems.about(f"section {name}"):
                slices[-1] = mri.stated_slice(entry)
    _check_one_section_a_slice(case.section_ids, slices, problems)
    problems.raise_any()
    assert mri is not None
    doubts = mri.reasons
    sections = [replace(section, reasons=[*doubts, *section.reasons]) for section in sections]
    return CaseInputs(
        case, mri, sections, slices, [mri.level(each) for each in range(mri.stack.count)], mri.gland_slices
    )


def _check_ids(names: list[str], problems: Problems) -> None:
    seen: set[str] = set()
    for name in names:
        if safe_stem(name) != name:
            problems.add(
                f"The section id {name!r} cannot name a file inside the output folder. "
                "Use up to 60 letters, digits, spaces and hyphens."
            )
        if name.casefold() in seen:
            problems.add(f"The section id {name!r} is repeated. Give each section its own, whatever the letter case.")
        seen.add(name.casefold())


def _check_one_section_a_slice(names: list[str], slices: list[int | None], problems: Problems) -> None:
    on_slice = defaultdict(list)
    for name, index in zip(names, slices, strict=True):
        on_slice[index].append(name)
    for index, sharing in on_slice.items():
        if index is not None and len(sharing) > 1:
            problems.add(f"Sections {' and '.join(sharing)} are on the same slice, {index}. Give each its own.")
