"""Translating a Slicer-RadPathFusion study into a case.

That tool mirrors a section left to right and then turns it clockwise on screen. It puts the sections, in the order
of their keys, on the gland's slices from the first stored one, and takes the first region as the gland.
"""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import numpy as np
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from prosregnet.errors import InputError
from prosregnet.histology.case.file import locate_file
from prosregnet.histology.case.labels import CANCER, LANDMARKS, URETHRA
from prosregnet.histology.case.model import MAX_SECTIONS, Case, Section
from prosregnet.io.class_names import plain_role
from prosregnet.io.file_names import distinct_stems
from prosregnet.io.json_faults import json_fault
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask

_VOLUME_ENDING = re.compile(r"\.(nii\.gz|nii|mha|mhd|nrrd)$", re.IGNORECASE)
# The numbers that the tool's own scripts give these regions.
_REGION_LABELS = {1: CANCER, 9: URETHRA, 10: LANDMARKS}

Parsed = TypeVar("Parsed")


class _Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Region(_Entry):
    filename: str
    note: str | None = None


class _Slice(_Entry):
    filename: str
    regions: dict[str, _Region] = {}
    flip: bool | None = Field(False, validation_alias=AliasChoices(AliasPath("transform", "flip"), "flip"))
    clockwise_deg: float | None = Field(
        0, validation_alias=AliasChoices(AliasPath("transform", "rotation_angle"), "rotate")
    )
    pixel_size_um: float | None = Field(None, validation_alias=AliasChoices("resolution_x", "resolution_x_um"))
    slice_number: int | None = None


class _Study(_Entry):
    model_config = ConfigDict(extra="allow")

    id: str | None = None
    fixed: str = Field(min_length=1)
    gland: str = Field(alias="fixed-segmentation", min_length=1)
    moving: str = Field(min_length=1)


@dataclass
class ImportedStudy:
    """A case, the files it names that were not found, and what was assumed in making it."""

    case: Case
    missing: list[Path]
    notes: list[str]


def import_study(path: Path) -> ImportedStudy:
    study = _parse(path, _Study)
    finder = _FileFinder(path.absolute().parent)
    stack_path = finder.find(study.moving)
    slices = _parse(stack_path, dict[str, _Slice])
    if not 0 < len(slices) <= MAX_SECTIONS:
        raise InputError(f"{stack_path} lists {len(slices)} sections. A case takes 1 to {MAX_SECTIONS}.")
    keys = sorted(slices, key=lambda key: [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", key)])
    notes = finder.notes
    if keys != sorted(keys):
        notes.append(
            "Sections are ordered by their numbers; RadPathFusion puts slice10 before slice2. Check the order."
        )

    mri, gland = (VolumeSource(path=finder.find(typed)) for typed in (study.fixed, study.gland))
    first_slice = _first_gland_slice(mri, gland, notes)
    labels = _region_labels([slices[key] for key in keys], notes)
    ids = distinct_stems(keys)
    sections = []
    for place, key in enumerate(keys):
        entry = slices[key]
        image = finder.find(entry.filename)
        masks = {labels[name]: finder.find(region.filename) for name, region in entry.regions.items()}
        sections.append(
            Section(
                id=ids[key],
                image=image,
                mask=masks.pop(None, None),
                labels={str(label): mask for label, mask in masks.items()},
                pixel_size_um=entry.pixel_size_um or None,
                mri_slice=None if first_slice is None else first_slice + (entry.slice_number or place + 1) - 1,
                flip=bool(entry.flip),
                rotation_deg=0.0 - (entry.clockwise_deg or 0),
            )
        )

    def volumes(*keys: str) -> dict[str, VolumeSource]:
        typed = {key.removeprefix("fixed-").lower(): (study.model_extra or {}).get(key) for key in keys}
        return {name: VolumeSource(path=finder.find(str(each))) for name, each in typed.items() if each}

    case = Case(
        id=study.id or None,
        mri=mri,
        gland=gland,
        mri_labels=volumes("fixed-landmarks1", "fixed-landmarks2", "fixed-landmarks3", "CG-segmentation"),
        mri_series=volumes("ADC", "DWI"),
        sections=sections,
    )
    return ImportedStudy(case, finder.missing, notes)


def _parse(path: Path, shape: type[Parsed]) -> Parsed:
    try:
        content: Any = json.loads(path.read_bytes())
        if isinstance(content, dict) and isinstance(studies := content.get("studies"), dict):
            raise InputError(f"{path} is a list of studies. Give one of them: {', '.join(map(str, studies.values()))}.")
        return TypeAdapter(shape).validate_python(content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Keep the study's files together.") from error
    except ValidationError as error:
        faults = (f'"{".".join(map(str, each["loc"]))}": {each["msg"]}' for each in error.errors())
        raise InputError(f"{path} is not as RadPathFusion writes it. Mend {'; '.join(faults)}.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path} {json_fault(error)}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.") from error


@dataclass
class _FileFinder:
    folder: Path
    missing: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def find(self, typed: str) -> Path:
        """The file meant, though the study has left its computer or its volumes have been converted."""
        named = locate_file(Path(typed), self.folder)
        if named.exists():
            return named
        places = [named]
        if (windows := PureWindowsPath(typed)).anchor:
            # The name alone is not enough: studies repeat names such as mask.tiff from folder to folder.
            places += [self.folder.joinpath(*windows.parts[start:]) for start in range(1, len(windows.parts) - 1)]
        for place in places:
            stem = _VOLUME_ENDING.sub("", place.name)
            alike = [each for each in place.parent.glob("*") if _VOLUME_ENDING.sub("", each.name) == stem]
            if place.exists() or len(alike) == 1:
                found = place if place.exists() else alike[0]
                self.notes.append(f"{typed} was not found, so {found} takes its place.")
                return found
        self.missing.append(named)
        return named


def _first_gland_slice(mri: VolumeSource, gland: VolumeSource, notes: list[str]) -> int | None:
    try:
        grid = read_image(mri).grid
        slices = np.flatnonzero(read_mask(gland, grid).any(axis=(1, 2)))
        if not len(slices) or np.abs(grid.direction[2]).argmax() != 2:
            raise InputError("The gland is empty, or its slices are not axial.")
    except InputError as error:
        notes.append(f"The sections' slices are left to be estimated. {error}")
        return None
    if min(grid.direction[0, 0], grid.direction[1, 1]) < 0.5:
        notes.append(
            "The MRI's axes are stored mirrored or turned. If the study was run with discard_orientation, "
            "its flips and rotations mean something else: check each section's side."
        )
    return int(slices[0])


def _region_labels(slices: list[_Slice], notes: list[str]) -> dict[str, str | None]:
    """The label for each region's key, and None for the gland's."""
    regions: dict[str, _Region] = {}
    for entry in slices:
        regions |= {key: region for key, region in entry.regions.items() if key not in regions}
    labels: dict[str, str | None] = {}
    numbers = {key: int(re.sub(r"\D", "", key) or -1) for key in regions}
    # Region 0 is the gland in the tool's own files, and stays so if an editor has reordered the keys.
    for key, region in sorted(regions.items(), key=lambda entry: numbers[entry[0]] != 0):
        if not labels:
            labels[key] = None
            notes.append(f"{key} is taken as the gland.")
            continue
        label = CANCER if plain_role(region.note or "") == CANCER else _REGION_LABELS.get(numbers[key])
        if label and label not in labels.values():
            labels[key] = label
            notes.append(f"{key} is taken as {label}.")
        else:
            labels[key] = key
            notes.append(f'{key} is carried under that name. If it is cancer, say so under "classes".')
    return labels
