"""What a user asks of an alignment, checked before any of it is done."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import shapely

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array
from prosregnet.io.annotations.drawing import Drawing, check_outlines_on_slide
from prosregnet.io.annotations.objects import first_outlines
from prosregnet.io.slides.slide import Slide
from prosregnet.restain.carrying.outlines import points_in
from prosregnet.restain.matching.matchers import MATCHERS
from prosregnet.results.storage.staging import check_replaceable

Role = Literal["fixed", "moving"]


@dataclass(frozen=True)
class Annotations:
    path: Path
    on: Role
    drawing: Drawing
    """Of a file with very many objects, only the first."""

    @classmethod
    def read(cls, path: Path, on: Role, slide: Slide | None) -> Self:
        """Without its slide, which may be unreadable, a file's own faults are still found."""
        if slide is None:
            return cls(path, on, first_outlines(path))
        drawing = first_outlines(path, slide.corner_on_glass, slide.path)
        check_outlines_on_slide(drawing.outlines, slide.size, path)
        return cls(path, on, drawing)

    @property
    def points(self) -> dict[str, Array]:
        shapes = [*self.drawing.outlines.values(), shapely.GeometryCollection([mark for _, mark in self.drawing.marks])]
        return {self.on: np.concatenate([points_in(shape) for shape in shapes])}


def slide_drawn_on(stated: Role | None, files: Iterable[Path], fixed: Path, moving: Sequence[Path]) -> Role:
    """Outlines that are carried the wrong way still land on tissue, so a name that says so must not go unheeded."""
    for file in () if stated else files:
        if _name_length(file, fixed) > max((_name_length(file, each) for each in moving), default=0):
            raise InputError(
                f"{file} is named after the fixed slide. Say which it was drawn on, with --annotations-on."
            )
    return stated or "moving"


def plain_stem(slide: Path) -> str:
    """What a file of outlines that is named after the slide begins with."""
    return slide.stem.casefold().removesuffix(".ome")


def _name_length(file: Path, slide: Path) -> int:
    """Of the slide's name, if the file is named after it, and else 0."""
    stem = plain_stem(slide)
    return len(stem) if re.match(rf"{re.escape(stem)}(?![^\W_])", file.name.casefold()) else 0


def option_problems(inputs: Iterable[Path], out: Path, matcher: str, annotations_on: str) -> Problems:
    problems = Problems()
    if matcher not in MATCHERS:
        problems.add(f"There is no matcher {matcher!r}. Use one of: {', '.join(MATCHERS)}.")
    if annotations_on not in ("fixed", "moving"):
        problems.add(f"Annotations cannot be on {annotations_on!r}. Use 'fixed' or 'moving'.")
    for path in inputs:
        if path.resolve().is_relative_to(out.resolve()):
            problems.add(f"{path} is inside {out}, which the result would replace. Choose another folder.")
    with problems.about():
        check_replaceable(out)
    return problems


def check_channel(channel: str | None, is_found: bool, names_by_slide: Mapping[Path, list[str]]) -> None:
    if channel and not is_found:
        lists = [f"{path} has {', '.join(names)}." for path, names in names_by_slide.items() if names]
        raise InputError(f"No slide has a channel {channel!r}. {' '.join(lists) or 'None is a multiplex image.'}")
