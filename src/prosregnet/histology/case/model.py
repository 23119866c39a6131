"""A case: which MRI, which sections, and what is known of them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from prosregnet.io.class_names import Role as Role
from prosregnet.io.class_names import class_key
from prosregnet.io.slides.label_pictures import MaskFile
from prosregnet.io.typed_entries import lowered, lowered_keys
from prosregnet.io.volumes.sources import NamedPath, VolumeSource

MAX_SECTIONS = 100
MAX_CORRECTIONS = 200

InkColour = Literal["black", "blue", "green", "yellow", "orange", "red"]
Position = Literal[
    "right", "left", "anterior", "posterior", "right-anterior", "right-posterior", "left-anterior", "left-posterior"
]


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


def _side_first(value: Any) -> Any:
    """As "right-anterior", also where it was typed as "Anterior Right"."""
    if not isinstance(value, str):
        return value
    return "-".join(sorted(re.findall(r"[^\W_]+", value.lower()), key=lambda word: word not in ("right", "left")))


Source = Annotated[VolumeSource, BeforeValidator(lowered_keys)]
Number = Annotated[float, BeforeValidator(_no_truth_value)]
Count = Annotated[int, BeforeValidator(_no_truth_value)]


class _Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_key_case(cls, given: Any) -> Any:
        return lowered_keys(given)


class Correction(_Entry):
    section_xy: tuple[Number, Number]
    mri_lps: tuple[Number, Number, Number]


class Stain(_Entry):
    image: NamedPath
    annotations: NamedPath | None = None
    name: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    """As views caption it."""


class Picture(_Entry):
    """A slide, or a mask in its place, and what was drawn on it."""

    id: Annotated[str, Field(min_length=1)] | None = None
    image: NamedPath | None = None
    mask: MaskFile | None = None
    pixel_size_um: Number | None = None
    flip: bool | None = None
    rotation_deg: Number | None = None
    labels: dict[str, MaskFile] = {}
    annotations: NamedPath | None = None
    assessed: bool | None = None
    """Whether a pathologist looked for cancer in it. Left out, its outlines say."""
    exclude: MaskFile | None = None
    stains: list[Stain] = []
    corrections: list[Correction] = Field(default=[], max_length=MAX_CORRECTIONS)

    def named_files(self) -> dict[str, Path | None]:
        files = {key: getattr(self, key) for key in ("image", "mask", "annotations", "exclude")}
        files |= {f"labels.{label}": path for label, path in self.labels.items()}
        for number, stain in enumerate(self.stains):
            files |= {f"stains.{number}.image": stain.image, f"stains.{number}.annotations": stain.annotations}
        return {key: Path(file) if file else None for key, file in files.items()}

    def _check_has_picture(self) -> None:
        if self.image is None and self.mask is None:
            raise ValueError('give an "image", a "mask" or both')


class Fragment(Picture):
    position: Annotated[Position | None, BeforeValidator(_side_first)] = None
    """Always the patient's."""
    centre_mm: tuple[Annotated[Number, Field(ge=-100, le=100)], Annotated[Number, Field(ge=-100, le=100)]] | None = None
    """Where it was laid by hand: leftwards and backwards from where the cuts meet."""

    @model_validator(mode="after")
    def _needs_a_picture(self) -> Self:
        self._check_has_picture()
        return self


class Section(Picture):
    mri_slice: Count | None = None
    mri_position_lps: tuple[Number, Number, Number] | None = None
    block: Annotated[Count, Field(ge=1, le=MAX_SECTIONS)] | None = None
    """Counted from the apex."""
    side_confirmed: bool = True
    """False keeps `flip` as a guess that a person has yet to confirm."""
    slice_confirmed: bool = True
    fragments: list[Fragment] = Field(default=[], max_length=4)

    @model_validator(mode="after")
    def _is_whole_or_in_pieces(self) -> Self:
        if not self.fragments:
            self._check_has_picture()
        elif misplaced := sorted(Picture.model_fields.keys() & self.model_dump(exclude_defaults=True).keys() - {"id"}):
            raise ValueError(f'a section of fragments has no "{misplaced[0]}" of its own. Give it to each fragment')
        laid = [(each.centre_mm, each.position, each.flip, each.rotation_deg) for each in self.fragments]
        if any(each.centre_mm for each in self.fragments) and any(None in each for each in laid):
            raise ValueError('"centre_mm" needs "position", "flip" and "rotation_deg", on all fragments of the section')
        return self


class Cutting(_Entry):
    block_mm: Annotated[Number, Field(ge=1, le=10)]
    normal_lps: Annotated[tuple[Number, Number, Number] | Literal["auto"] | None, BeforeValidator(lowered)] = None
    """From apex to base. Left out, it is that of the MRI's slices."""

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if self.normal_lps == (0, 0, 0):
            raise ValueError('"normal_lps" has no direction. Give one from the apex to the base, or "auto"')
        return self


class Ink(_Entry):
    """The colour in which the laboratory inks each of the patient's sides."""

    right: Annotated[InkColour | None, BeforeValidator(lowered)] = None
    left: Annotated[InkColour | None, BeforeValidator(lowered)] = None

    @model_validator(mode="after")
    def _tells_sides_apart(self) -> Self:
        if self.right == self.left:
            raise ValueError('give "right" or "left" a colour that the other side does not have')
        return self


class Case(_Entry):
    id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    mri: Source
    gland: Source | None = None
    zones: Source | None = None
    """1 for the peripheral zone, and 2 for the rest of the gland."""
    mri_labels: dict[str, Source] = {}
    mri_series: dict[str, Source] = {}
    classes: dict[str, Annotated[Role, BeforeValidator(lowered)]] = {}
    ink: Ink | None = None
    cutting: Cutting | None = None
    sections: list[Section] = Field(min_length=1, max_length=MAX_SECTIONS)

    @model_validator(mode="after")
    def _gives_a_class_one_role(self) -> Self:
        roles: dict[str, Role] = {}
        for name, role in self.classes.items():
            if roles.setdefault(class_key(name), role) != role:
                raise ValueError(f'the class "{name}" has two roles, as letter case is ignored. Keep one')
        return self

    @model_validator(mode="after")
    def _counts_only_blocks_that_were_cut(self) -> Self:
        if self.cutting is None and any(section.block for section in self.sections):
            raise ValueError('a section\'s "block" needs "cutting", with the blocks\' thickness as "block_mm"')
        return self

    @property
    def section_ids(self) -> list[str]:
        """Sections without an id are numbered, since file names often identify the patient."""
        return [section.id or f"s{number:02d}" for number, section in enumerate(self.sections, start=1)]

    def pictures_of(self, number: int) -> list[tuple[str, Picture]]:
        """A section's fragments with their ids, or the section itself where it is whole."""
        name, section = self.section_ids[number], self.sections[number]
        fragments = enumerate(section.fragments, start=1)
        return [(each.id or f"{name}-{count}", each) for count, each in fragments] or [(name, section)]

    @property
    def pictures(self) -> list[tuple[str, Picture]]:
        return [each for number in range(len(self.sections)) for each in self.pictures_of(number)]

    def named_files(self) -> Iterator[tuple[str, Path]]:
        """Every file and folder that the case names, each with its place in the case, such as `s01.image`."""
        sources = {"mri": self.mri, "gland": self.gland, "zones": self.zones}
        sources |= {f"mri_labels.{name}": source for name, source in self.mri_labels.items()}
        sources |= {f"mri_series.{name}": source for name, source in self.mri_series.items()}
        files: dict[str, Path | None] = {}
        for name, source in sources.items():
            files |= {name: source.path, f"{name}.transform": source.transform} if source else {}
        for name, picture in self.pictures:
            files |= {f"{name}.{key}": path for key, path in picture.named_files().items()}
        return ((name, path) for name, path in files.items() if path is not None)
