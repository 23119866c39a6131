"""Reading all that a case names, so that every problem is known before any work."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Self

from prosregnet.errors import Problems
from prosregnet.geometry.levels import Level
from prosregnet.histology.assembly.composing import Assembly
from prosregnet.histology.assembly.pieces import read_pieces
from prosregnet.histology.case.model import Case
from prosregnet.histology.cutting.blocks import Blocks, cut_blocks
from prosregnet.histology.inputs.mri import MriInputs, read_mri
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.inputs.slide_content import LOOK_AHEAD, look_ahead
from prosregnet.io.class_names import Spellings
from prosregnet.io.file_names import safe_stem
from prosregnet.progress import Progress, silent
from prosregnet.threads import Pool


@dataclass(frozen=True, eq=False)
class CaseInputs:
    case: Case
    mri: MriInputs
    sections: list[SectionInputs]
    """Each is whole, or has been assembled."""
    stated_slices: list[int | None]
    """Each section's place in `levels`, where the case settles it."""
    levels: list[Level]
    """The parallel levels that sections may lie on: the MRI's slices in stored order, or a specimen's blocks."""
    usable_levels: list[int]
    """Those that hold gland, from apex to base."""
    assemblies: dict[str, Assembly] = field(default_factory=dict)
    """Of the sections that are in pieces, by id."""
    blocks: Blocks | None = None

    @property
    def stated_orientations(self) -> list[Orientation | None]:
        stated = ((each.entry.flip, each.entry.rotation_deg) for each in self.sections)
        return [None if flip is None or turn is None else Orientation(flip, turn) for flip, turn in stated]

    def cut_into_blocks(self, orientations: Sequence[Orientation | None]) -> Self:
        blocks = cut_blocks(self.case, self.mri, self.sections, orientations)
        usable = list(range(len(blocks.levels)))
        return replace(self, stated_slices=[*blocks.places], levels=blocks.levels, usable_levels=usable, blocks=blocks)

    @property
    def pictures(self) -> list[SectionInputs]:
        """The whole sections and the fragments."""
        pieces = (
            self.assemblies[each.id].fragments if each.id in self.assemblies else [each] for each in self.sections
        )
        return [*chain.from_iterable(pieces)]

    def with_pictures(self, by_id: Mapping[str, SectionInputs]) -> Self:
        sections = [each if each.id in self.assemblies else by_id[each.id] for each in self.sections]
        assemblies = {
            name: replace(each, fragments=[by_id[piece.id] for piece in each.fragments])
            for name, each in self.assemblies.items()
        }
        return replace(self, sections=sections, assemblies=assemblies)


def read_inputs(case: Case, progress: Progress = silent, *, check_gland: bool = False) -> CaseInputs:
    """With `check_gland`, a network checks the MRI and any mask that is given on it."""
    problems = Problems()
    in_pieces = [name for name, each in zip(case.section_ids, case.sections, strict=True) if each.fragments]
    _check_ids([*in_pieces, *(name for name, _ in case.pictures)], problems)
    with Pool(1) as aside:
        reading_mri, of_sections = aside.submit(read_mri, case, problems, check_gland=check_gland), Problems()
        sections, assemblies = _read_sections(case, of_sections, progress)
        progress(len(case.sections) / (len(case.sections) + 1), "Reading the MRI")
        mri = reading_mri.result()
    with problems.about():
        of_sections.raise_any()
    slices: list[int | None] = [None] * len(case.sections)
    for number, (name, entry) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        if mri and not (case.cutting and entry.mri_position_lps):
            with problems.about(f"section {name}"):
                slices[number] = mri.stated_slice(entry)
    _check_one_section_a_slice(case.section_ids, slices, problems)
    problems.raise_any()
    assert mri is not None
    doubts = mri.reasons
    sections = [replace(section, reasons=[*doubts, *section.reasons]) for section in sections]
    levels = [mri.level(each) for each in range(mri.stack.count)]
    inputs = CaseInputs(case, mri, sections, slices, levels, mri.gland_slices, assemblies)
    return inputs.cut_into_blocks(inputs.stated_orientations) if case.cutting else inputs


def _read_sections(
    case: Case, problems: Problems, progress: Progress
) -> tuple[list[SectionInputs], dict[str, Assembly]]:
    images = (picture.image for _, picture in case.pictures)
    look_ahead(islice(images, LOOK_AHEAD))
    sections, assemblies, spellings = [], {}, Spellings()
    for number, (name, entry) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        progress(number / (len(case.sections) + 1), f"Reading section {name}")
        look_ahead(islice(images, len(entry.fragments) or 1))
        read = read_pieces(case, number, spellings, problems)
        if isinstance(read, Assembly):
            assemblies[name], read = read, read.section
        sections += [read] if read else []
    return sections, assemblies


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
