"""From a folder's pictures and outline files to its sections."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from prosregnet.histology.case.folder.companions import slides_meant_by
from prosregnet.histology.case.folder.ledger import Ledger
from prosregnet.histology.case.folder.names import accession_numbers
from prosregnet.histology.case.folder.ordering import numbered
from prosregnet.histology.case.folder.pictures import EXCLUDE, MASK, SlideFile, marked_share
from prosregnet.histology.case.folder.positions import by_section
from prosregnet.histology.case.model import MAX_SECTIONS

Entry = dict[str, Any]

_OUTLINES = "annotations"
_LEAST_GLAND_SHARE = 0.2  # of its picture, for a mask whose name does not say what it marks


def choose_sections(pictures: list[Path], outlines: list[Path], stated: Sequence[Path], ledger: Ledger) -> list[Entry]:
    """`stated` are the slides that the user listed, from apex to base, or none."""
    slides, masks = _sort_pictures(pictures, stated, ledger)
    if not slides:  # Gland masks can stand for sections that have no picture.
        slides = [mask for mask, role in masks.items() if role == MASK]
    if not slides:
        ledger.problems.add(
            f"{ledger.folder} holds no slides. Add them, or if they are named as photographs or previews, "
            "list them with `prosregnet new --slide FILE`."
        )
        return []
    drawn = _match(masks | {SlideFile(path, ledger.name(path)): _OUTLINES for path in outlines}, slides, ledger)
    stains = _further_stains(slides, stated, ledger)
    if stated:
        by_path = {slide.path: slide for slide in stains}
        sections = {number: {"": by_path[path]} for number, path in enumerate(stated, start=1) if path in by_path}
    else:
        sections = _in_order(list(stains), ledger)
        taken = {*stains, *chain.from_iterable(stains.values())}
        if stray := [each for each in slides if each.stain and drawn[each] and each not in taken]:
            ledger.ask(
                "These stains have outlines, but it is not clear of which section they are. Name each as its section "
                "with the stain added, or use `prosregnet new --leave-out PATH`:",
                stray,
            )

    entries = []
    for number, pieces in sections.items():
        name = f"s{number:02d}"
        parts = [
            _entry(f"{name} {position}".strip(), slide, stains[slide], drawn, ledger)
            | ({"position": position} if position else {})
            for position, slide in pieces.items()
        ]
        entries.append({"id": name} | (parts[0] if "" in pieces else {"fragments": parts}))
    return entries


def _sort_pictures(
    pictures: list[Path], stated: Sequence[Path], ledger: Ledger
) -> tuple[list[SlideFile], dict[SlideFile, str | None]]:
    """The slides, and each mask with what it marks."""
    slides, masks = [], {}
    for path in pictures:
        file = SlideFile(path, ledger.name(path))
        if file.is_aside and path not in stated:
            ledger.leave(file.name, "named as a preview, a photograph or a picture of the MRI")
            continue
        with ledger.problems.about():
            if (share := marked_share(file)) is None:
                slides.append(file)
            else:
                masks[file] = file.mask_role or (MASK if share >= _LEAST_GLAND_SHARE else None)
    return slides, masks


def _match(
    files: dict[SlideFile, str | None], slides: list[SlideFile], ledger: Ledger
) -> dict[SlideFile, dict[str, list[SlideFile]]]:
    """What was drawn on each slide, by its role. To drop a stray outline in silence would be to drop cancer."""
    drawn: dict[SlideFile, dict[str, list[SlideFile]]] = defaultdict(lambda: defaultdict(list))
    for file, role in files.items():
        meant = [file] if file in slides else slides_meant_by(file, slides)
        meant = [slide for slide in meant if slide.is_scanned] or meant
        if role is None:
            ledger.problems.add(
                f'The name of the mask "{file.name}" does not say what it marks. Put "cancer", "gland" or "urethra" '
                "in it, or use `prosregnet new --leave-out PATH`."
            )
        elif len(meant) == 1:
            drawn[meant[0]][role].append(file)
        else:
            ledger.ask(
                f'It is not clear which slide "{file.name}" was drawn on. Name it after its slide, '
                "or use `prosregnet new --leave-out PATH`:",
                meant or slides,
            )
    return drawn


def _further_stains(
    slides: list[SlideFile], stated: Sequence[Path], ledger: Ledger
) -> dict[SlideFile, list[SlideFile]]:
    """Each section's own slide, with the other stains that have its name."""
    alike = defaultdict(list)
    for slide in slides:
        alike[slide.words].append(slide)
    has_he = not all(slide.stain for slide in slides)
    stains: dict[SlideFile, list[SlideFile]] = {}
    for group in alike.values():
        if stated:
            own = [slide for slide in group if slide.path in stated]
        else:
            plain = [slide for slide in group if not (slide.stain and has_he)]
            scans = [slide for slide in plain if slide.is_scanned or ledger.wants(slide.name)] or plain
            own = [chosen] if (chosen := ledger.choose("one section's slide", scans)) else []
        others = [slide for slide in group if slide not in own]
        stains |= {slide: [each for each in others if each.stain != slide.stain and len(own) == 1] for slide in own}
    return stains


def _in_order(slides: list[SlideFile], ledger: Ledger) -> dict[int, dict[str, SlideFile]]:
    """Under each section's number, its slides by their positions. A whole section has the position ""."""
    sections, lone = by_section(slides)
    if lone:
        ledger.ask(
            "These slides are named as pieces, but no other piece has the rest of their name. Name the pieces of a "
            "section alike but for their positions, or list whole sections with `prosregnet new --slide FILE`:",
            lone[:MAX_SECTIONS],
        )
        return {}
    if not sections:
        return {}
    is_one_specimen = len({number for slide in slides for number in accession_numbers(slide.name)}) < 2
    numbers = numbered(list(sections)) if is_one_specimen else None
    if numbers is None or sum(map(len, sections.values())) < len(slides) or len(sections) > MAX_SECTIONS:
        ledger.ask(
            "The names of these slides do not put them in one order, so they may be of several patients or specimens. "
            "List this patient's from apex to base, with `prosregnet new --slide FILE --slide FILE`:",
            slides[:MAX_SECTIONS],
        )
        return {}
    in_place = list(sections.values())
    return {number: in_place[place] for place, number in numbers.items()}


def _entry(
    title: str,
    slide: SlideFile,
    stains: list[SlideFile],
    drawn: dict[SlideFile, dict[str, list[SlideFile]]],
    ledger: Ledger,
) -> Entry:
    entry: Entry = {"labels": {}, "stains": []}
    if slide not in drawn[slide].get(MASK, []):
        entry["image"] = slide.path
        ledger.take(title, slide.name)
    for role, files in drawn[slide].items():
        called = {MASK: "gland", _OUTLINES: "outlines"}.get(role, role)
        if file := ledger.choose(f'the {called} of "{slide.name}"', files):
            (entry if role in (MASK, EXCLUDE, _OUTLINES) else entry["labels"])[role] = file.path
            ledger.take(f"{title} {called}", file.name)
    for stain in stains:
        file = ledger.choose(f'the outlines of "{stain.name}"', drawn[stain].get(_OUTLINES, []))
        entry["stains"].append({"image": stain.path} | ({_OUTLINES: file.path} if file else {}))
        ledger.take(f"{title} further stain", stain.name)
        if file:
            ledger.take(f"{title} further stain's outlines", file.name)
    return entry
