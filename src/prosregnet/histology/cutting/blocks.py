"""The levels of a specimen that was cut into blocks: as the case states them, or found."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.geometry.slant import Slant
from prosregnet.histology.case.model import Case, Cutting, Section
from prosregnet.histology.cutting.likeness import Specimen
from prosregnet.histology.cutting.search import Stacking, StackSearch
from prosregnet.histology.inputs.mri import LEAST_GLAND_MM2, MriInputs
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.results.histology_record import CuttingRecord

_MOST_STATED_TILT_DEG = 45.0
_SPARE_BLOCKS = 2


@dataclass(frozen=True, eq=False)
class Blocks:
    record: CuttingRecord
    numbers: list[int]
    """Of each section's block, in the case's order."""
    is_found: list[bool]
    """Whether each section's plane is an estimate."""
    levels: list[Level]
    """From apex to base: the sections', and those of neighbouring blocks that have gland but no slide."""
    places: list[int]
    """Of each section in `levels`."""


def cut_blocks(
    case: Case, mri: MriInputs, sections: Sequence[SectionInputs], orientations: Sequence[Orientation | None]
) -> Blocks:
    """An orientation is None while it is unknown."""
    cutting = case.cutting
    assert cutting is not None
    numbers = _block_numbers(case)
    points = [_stated_point(mri, each) for each in case.sections]
    stacking, slant = _stacking(cutting, numbers, points), _stated_slant(cutting, mri)
    is_found = [slant is None or each is None for each in points]
    found: dict[str, object] = {}
    if slant is not None and not any(is_found):
        heights_mm = stacking.heights_mm(slant)
    else:
        specimen = Specimen.of(sections, orientations)
        search = StackSearch(mri, specimen, stacking)
        if slant is None:
            tilt = search.tilt()
            best, found = tilt.best, {"tilt_interval_deg": tilt.interval_deg, "settled": tilt.is_settled}
        else:
            best = search.at(slant.lean_deg)
        slant = best.slant
        heights_mm = np.where([each is None for each in points], best.heights_mm, stacking.heights_mm(slant))
        found["shrinkage"] = 1 - 1 / best.scale if best.scale and specimen.is_to_scale else None
        _check_fits(case, numbers, search.length_mm(slant))
    own = [slant.level(each, cutting.block_mm) for each in heights_mm]
    _check_levels(case, mri, own, is_found)
    spare = [slant.level(each, cutting.block_mm) for each in _spare_heights(heights_mm, cutting.block_mm)]
    levels = sorted([*own, *(each for each in spare if _has_gland(mri, each))], key=lambda level: level.height_mm)
    record = CuttingRecord.model_validate(
        {"block_mm": cutting.block_mm, "normal_lps": slant.normal_lps.tolist(), "tilt_deg": slant.tilt_deg}
        | {"found": any(is_found), **found}
    )
    return Blocks(record, numbers, is_found, levels, [levels.index(each) for each in own])


def _block_numbers(case: Case) -> list[int]:
    numbers = [0]
    for name, section in zip(case.section_ids, case.sections, strict=True):
        numbers.append(section.block or numbers[-1] + 1)
        if numbers[-1] in numbers[:-1]:
            raise InputError(f"Section {name} is in block {numbers[-1]}, as another is. Give each its own block.")
    return numbers[1:]


def _stated_point(mri: MriInputs, section: Section) -> Array | None:
    if section.mri_position_lps is not None:
        return np.array(section.mri_position_lps)
    if (index := mri.stated_slice(section)) is None:
        return None
    level = mri.level(index)
    return level.plane.to_lps(mri.gland_on(level).centroid.coords[0])


def _stated_slant(cutting: Cutting, mri: MriInputs) -> Slant | None:
    if cutting.normal_lps == "auto":
        return None
    slant = Slant.facing(mri.stack, cutting.normal_lps) if cutting.normal_lps else Slant(mri.stack, np.zeros(2))
    if slant.tilt_deg > _MOST_STATED_TILT_DEG:
        raise InputError(
            f"cutting.normal_lps leans {slant.tilt_deg:.0f}° from the MRI's axial slices, and the limit is "
            f"{_MOST_STATED_TILT_DEG:g}°. Give it in LPS, pointing from the apex to the base."
        )
    return slant


def _stacking(cutting: Cutting, numbers: list[int], points: list[Array | None]) -> Stacking:
    blocks = np.array(numbers, float)
    stated = np.flatnonzero([each is not None for each in points])
    play_mm = np.array([cutting.block_mm / 2 * (each is None) for each in points])
    if not stated.size:
        return Stacking(blocks * cutting.block_mm, None, play_mm)
    nearest = stated[np.abs(blocks[:, None] - blocks[stated]).argmin(axis=1)]
    return Stacking((blocks - blocks[nearest]) * cutting.block_mm, np.array([points[n] for n in nearest]), play_mm)


def _check_fits(case: Case, numbers: list[int], length_mm: float) -> None:
    assert case.cutting is not None
    if (span_mm := (max(numbers) - min(numbers)) * case.cutting.block_mm) > length_mm + case.cutting.block_mm / 2:
        raise InputError(
            f"Blocks {min(numbers)} to {max(numbers)} span {span_mm:g} mm, but the MRI's gland is {length_mm:.0f} mm "
            "long. Check block_mm, the block numbers and the gland, or leave out the end sections."
        )


def _check_levels(case: Case, mri: MriInputs, levels: list[Level], is_found: list[bool]) -> None:
    problems, named = Problems(), list(zip(case.section_ids, levels, strict=True))
    for (name, level), found in zip(named, is_found, strict=True):
        if not _has_gland(mri, level):
            what = "its block, and block_mm" if found else "its mri_position_lps, and normal_lps"
            problems.add(f"section {name}: its plane misses the MRI's gland, or nearly. Check {what}.")
    for (name, level), (other_name, other) in combinations(named, 2):
        if (apart_mm := abs(level.height_mm - other.height_mm)) < level.thickness_mm / 4:
            problems.add(
                f"Sections {name} and {other_name} lie {apart_mm:.1f} mm apart, well within a block. "
                "Give each its own plane, or list the pieces of one section as its fragments."
            )
    problems.raise_any()


def _has_gland(mri: MriInputs, level: Level) -> bool:
    return bool(mri.gland_on(level).area >= LEAST_GLAND_MM2)


def _spare_heights(heights_mm: Array, block_mm: float) -> list[float]:
    """Where a section would lie if its block were miscounted."""
    beyond_mm = block_mm * np.arange(1, _SPARE_BLOCKS + 1)
    spare = [*(heights_mm.min() - beyond_mm), *(heights_mm.max() + beyond_mm)]
    for low, high in pairwise(np.sort(heights_mm)):
        spare += np.linspace(low, high, round((high - low) / block_mm) + 1)[1:-1].tolist()
    return spare
