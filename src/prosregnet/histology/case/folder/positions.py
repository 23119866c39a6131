"""Gathering the halves and quarters of each section by the positions in their names."""

import re
from collections import defaultdict

from prosregnet.histology.case.folder.names import Words
from prosregnet.histology.case.folder.pictures import SlideFile

_SIDES = {"right": "right", "rt": "right", "r": "right", "left": "left", "lt": "left", "l": "left"}
_FACES = {"anterior": "anterior", "ant": "anterior", "posterior": "posterior", "post": "posterior"}
_POSITIONS = {word: (part,) for word, part in (_SIDES | _FACES).items()} | {
    word: (side, face)
    for side in ("right", "left")
    for face in ("anterior", "posterior")
    for word in (side[0] + face[0], face[0] + side[0])
}
_LETTER_AFTER_SIDE = re.compile(rf"\b({'|'.join(_SIDES)}) ([a-z])\b")


def by_section(slides: list[SlideFile]) -> tuple[dict[Words, dict[str, SlideFile]], list[SlideFile]]:
    """Each section's slides by position, which is "" for a whole one; and slides named as pieces of no section."""
    names = dict(zip(slides, _with_joined_positions([slide.words for slide in slides]), strict=True))
    groups: dict[Words, dict[str, SlideFile]] = defaultdict(dict)
    for slide, words in names.items():
        parts = sorted({part for word in words for part in _POSITIONS.get(word, ())}, key=_FACES.__contains__)
        groups[tuple(word for word in words if word not in _POSITIONS)]["-".join(parts)] = slide
    # A lone letter, or a word that all names share, is likelier a level or somebody's initials.
    telling = {word for word in _POSITIONS if word[1:] and not all(word in words for words in names.values())}
    named_as_pieces = [slide for slide, words in names.items() if not telling.isdisjoint(words)]

    placed = {name: each for name, each in groups.items() if "" not in each}
    sections = {name: each for name, each in placed.items() if len(each) > 1}
    if sections:  # The laboratory cuts in pieces, so one on its own is a piece too.
        sections |= {name: each for name, each in placed.items() if {*each.values()} <= {*named_as_pieces}}
    whole = [slide for slide in slides if all(slide not in each.values() for each in sections.values())]
    sections |= {slide.words: {"": slide} for slide in whole}
    return sections, [slide for slide in whole if slide in named_as_pieces]


def _with_joined_positions(names: list[Words]) -> list[Words]:
    """`R_A` and `R_P` as `RA` and `RP`, unless other letters follow a side too, and so name blocks."""
    texts = list(map(" ".join, names))
    if {found[2] for text in texts for found in _LETTER_AFTER_SIDE.finditer(text)} != {"a", "p"}:
        return names
    return [tuple(_LETTER_AFTER_SIDE.sub(lambda found: found[1][0] + found[2], text).split()) for text in texts]
