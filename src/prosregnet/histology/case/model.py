"""A case: which MRI, which sections, and what is known of them."""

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

from prosregnet.io.class_names import class_key
from prosregnet.io.volumes.sources import NamedPath, VolumeSource

MAX_SECTIONS = 100
MAX_CORRECTIONS = 200

Role = Literal["cancer", "gland", "urethra", "benign", "ignore"]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys and values as a dictionary. A repeated key is refused, as either value could be the one meant."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f'the key "{key}" is given twice')
        entries[key] = value
    return entries


def _lowered_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return without_repeats([(_lowered(key), each) for key, each in value.items()])
    return value


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


Source = Annotated[VolumeSource, BeforeValidator(_lowered_keys)]
Number = Annotated[float, BeforeValidator(_no_truth_value)]


class _Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _ignore_key_case(cls, given: Any) -> Any:
        return _lowered_keys(given)


class Correction(_Entry):
    section_xy: tuple[Number, Number]
    mri_lps: tuple[Number, Number, Number]


class Stain(_Entry):
    image: NamedPath
    annotations: NamedPath | None = None


class Section(_Entry):
    id: Annotated[str, Field(min_length=1)] | None = None
    image: NamedPath | None = None
    mask: NamedPath | None = None
    pixel_size_um: Number | None = None
    mri_slice: Annotated[int, BeforeValidator(_no_truth_value)] | None = None
    mri_position_lps: tuple[Number, Number, Number] | None = None
    flip: bool | None = None
    rotation_deg: Number | None = None
    side_confirmed: bool = True
    """False keeps `flip` as a guess that a person has yet to confirm."""
    slice_confirmed: bool = True
    labels: dict[str, NamedPath] = {}
    annotations: NamedPath | None = None
    assessed: bool | None = None
    """Whether a pathologist looked for cancer in it. Left out, its outlines say."""
    exclude: NamedPath | None = None
    stains: list[Stain] = []
    corrections: list[Correction] = Field(default=[], max_length=MAX_CORRECTIONS)

    @model_validator(mode="after")
    def _needs_a_picture(self) -> Self:
        if self.image is None and self.mask is None:
            raise ValueError('give an "image", a "mask" or both')
        return self


class Case(_Entry):
    id: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    mri: Source
    gland: Source
    mri_labels: dict[str, Source] = {}
    mri_series: dict[str, Source] = {}
    classes: dict[str, Annotated[Role, BeforeValidator(_lowered)]] = {}
    sections: list[Section] = Field(min_length=1, max_length=MAX_SECTIONS)

    @model_validator(mode="after")
    def _gives_a_class_one_role(self) -> Self:
        roles: dict[str, Role] = {}
        for name, role in self.classes.items():
            if roles.setdefault(class_key(name), role) != role:
                raise ValueError(f'the class "{name}" has two roles, as letter case is ignored. Keep one')
        return self

    @property
    def section_ids(self) -> list[str]:
        """Sections without an id are numbered, since file names often identify the patient."""
        return [section.id or f"s{number:02d}" for number, section in enumerate(self.sections, start=1)]

    def named_files(self) -> Iterator[tuple[str, Path]]:
        """Every file and folder that the case names, each with its place in the case, such as `s01.image`."""
        sources = {"mri": self.mri, "gland": self.gland}
        sources |= {f"mri_labels.{name}": source for name, source in self.mri_labels.items()}
        sources |= {f"mri_series.{name}": source for name, source in self.mri_series.items()}
        files: dict[str, Path | None] = {}
        for name, source in sources.items():
            files |= {name: source.path, f"{name}.transform": source.transform}
        for name, section in zip(self.section_ids, self.sections, strict=True):
            files |= {f"{name}.{key}": getattr(section, key) for key in ("image", "mask", "annotations", "exclude")}
            files |= {f"{name}.labels.{label}": path for label, path in section.labels.items()}
            for number, stain in enumerate(section.stains):
                files[f"{name}.stains.{number}.image"] = stain.image
                files[f"{name}.stains.{number}.annotations"] = stain.annotations
        return ((name, path) for name, path in files.items() if path is not None)
