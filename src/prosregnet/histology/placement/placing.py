"""Each section's slice and orientation: as the case states them, or estimated, and checked against the mirror image."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.histology.inputs.preparation import Orientation, Pair, Square, prepare_level, prepare_section
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.fitting.comparison import Comparer, Comparison
from prosregnet.histology.methods.interface import load_method
from prosregnet.histology.placement.orientation import (
    best_other_turn,
    mirror_of,
    upright_by_outline,
    upright_by_texture,
)
from prosregnet.histology.placement.pairing import candidate_slices, pair_in_order
from prosregnet.progress import Progress, silent
from prosregnet.results.reasons import MIRRORED, SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, Reason, coded

# Log odds. A stated side is usually right, so the mirror must fit far better before anyone is troubled.
_CLEARLY_WORSE = -3.0
# Fits to different slices vary more than two fits to one.
_CLEARLY_WORSE_SLICES = -6.0
_MOST_FLIP_CONFIDENCE = 0.99
_SLICES_TO_STAND_BY = 3
# Sections on their side or upside down stay below this likeness, so above it no other turn is tried.
_PLAINLY_UPRIGHT = 0.58


@dataclass(frozen=True, eq=False)
class Placement:
    level: Level
    orientation: Orientation
    pair: Pair
    estimated: list[str]
    flip_confidence: float | None
    reasons: list[Reason]

    @property
    def centre_lps(self) -> Array:
        return self.level.plane.to_lps(self.pair.mri.to_frame[:2, 2])


@dataclass(frozen=True, eq=False)
class _MirrorTrial:
    """A section upright, and its mirror image, each (rows) compared with each candidate slice (columns)."""

    section: SectionInputs
    indices: list[int]
    orientations: list[Orientation]
    squares: list[Square]
    comparisons: list[list[Comparison]]

    @property
    def slice_scores(self) -> Array:
        rows = self.comparisons if self.section.entry.flip is None else self.comparisons[:1]
        scores: Array = np.max([[each.score for each in row] for row in rows], axis=0)
        return scores

    def advantage(self, index: int) -> float:
        """The log odds for the first orientation."""
        first, mirror = (row[self.indices.index(index)].score for row in self.comparisons)
        return first - mirror


def place_sections(
    inputs: CaseInputs, device: str = "auto", progress: Progress = silent, weights: Path | None = None
) -> list[Placement]:
    """`weights` are those of the default method, which does the comparing whichever method registers."""
    gland_slices = inputs.usable_levels
    candidates = candidate_slices(inputs.case.section_ids, inputs.stated_slices, gland_slices)
    from_other_end = _counted_from_other_end(inputs, gland_slices)
    levels = {index: inputs.levels[index] for index in sorted(set(from_other_end).union(*candidates))}
    slices = {index: prepare_level(inputs.mri, level) for index, level in levels.items()}
    method = load_method("best", device, weights)
    assert isinstance(method, Best)
    comparer = Comparer(method, slices)

    sides = []
    for number, (section, indices) in enumerate(zip(inputs.sections, candidates, strict=True)):
        progress(number / len(candidates), f"Orienting section {section.id}")
        sides.append(_try_mirror(section, indices, comparer))
    chosen = _pair(sides, gland_slices, slices)
    advantages = [each.advantage(index) for each, index in zip(sides, chosen, strict=True)]
    # One habit in the laboratory mirrors every section, and then weak signs add up.
    stated_advantage = sum(
        odds for each, odds in zip(sides, advantages, strict=True) if each.section.entry.flip is not None
    )
    placements = [
        _place(each, index, stated is None, levels[index], slices[index], comparer, stated_advantage < _CLEARLY_WORSE)
        for each, index, stated in zip(sides, chosen, inputs.stated_slices, strict=True)
    ]
    if from_other_end:
        _question_counting(placements, chosen, from_other_end, comparer)
    return placements


def _counted_from_other_end(inputs: CaseInputs, gland_slices: list[int]) -> list[int]:
    """The slices that were meant if a viewer numbered them the other way. None, unless each would hold gland."""
    last = inputs.mri.stack.count - 1
    stated = [section.entry.mri_slice for section in inputs.sections]
    others = [last - index for index in stated if index is not None and last - index in gland_slices]
    return others if len(others) == len(stated) and others != stated and not inputs.blocks else []


def _question_counting(
    placements: Sequence[Placement], chosen: Sequence[int], others: Sequence[int], comparer: Comparer
) -> None:
    pairs = list(zip(placements, chosen, others, strict=True))
    compared = [comparer.compare([each.pair.section], [index, other])[0] for each, index, other in pairs]
    if sum(stated.score - other.score for stated, other in compared) < _CLEARLY_WORSE_SLICES:
        for each, index, other in pairs:
            if other != index:
                text = (
                    f"The sections fit clearly better with the slices counted from the other end, this one on {other}. "
                    "Check the slice: cancer may be at the wrong level."
                )
                each.reasons.append(Reason(code="wrong-slice", text=text))


def _try_mirror(section: SectionInputs, indices: list[int], comparer: Comparer) -> _MirrorTrial:
    flip, rotation_deg = section.entry.flip, section.entry.rotation_deg
    if rotation_deg is not None:
        upright = Orientation(bool(flip), rotation_deg)
    elif section.thumbnail is not None:
        upright = upright_by_texture(section, comparer.method)
    else:
        spread = np.array_split(indices, min(len(indices), _SLICES_TO_STAND_BY))
        upright = upright_by_outline(section, comparer, [int(part[len(part) // 2]) for part in spread])
    if upright.flip != bool(flip):
        upright = mirror_of(upright)
    # The turn comes after the flip, so a stated turn with no flip is kept for both sides.
    other = Orientation(True, rotation_deg) if flip is None and rotation_deg is not None else mirror_of(upright)
    squares = [prepare_section(section, each) for each in (upright, other)]
    return _MirrorTrial(section, indices, [upright, other], squares, comparer.compare(squares, indices))


def _pair(sides: Sequence[_MirrorTrial], gland_slices: list[int], slices: dict[int, Square]) -> list[int]:
    if all(len(each.indices) == 1 for each in sides):
        return [each.indices[0] for each in sides]
    scores = np.full((len(sides), len(gland_slices)), -np.inf)
    for row, each in zip(scores, sides, strict=True):
        row[[gland_slices.index(index) for index in each.indices]] = each.slice_scores
    pixel_sizes = [each.section.pixel_size_um or 0 for each in sides]
    section_sizes = np.sqrt([each.section.gland.area for each in sides]) * (pixel_sizes if all(pixel_sizes) else 1)
    # A slice that no section can lie on was not prepared, and its size does not matter.
    slice_sizes = [
        slices[index].unit * slices[index].gland.area ** 0.5 if index in slices else 1 for index in gland_slices
    ]
    return [gland_slices[column] for column in pair_in_order(scores, section_sizes, np.array(slice_sizes))]


def _place(
    sides: _MirrorTrial, index: int, paired: bool, level: Level, mri: Square, comparer: Comparer, case_mirrored: bool
) -> Placement:
    entry, advantage = sides.section.entry, sides.advantage(index)
    side = int(entry.flip is None and advantage < 0)
    reasons = coded("turn", _turn_reasons(sides, side, index, comparer))
    # Left and right mean nothing until it is known which way is up.
    confidence = 0.5 if reasons else float(expit(-advantage if side else advantage))
    confidence = min(max(confidence, 1 - _MOST_FLIP_CONFIDENCE), _MOST_FLIP_CONFIDENCE)

    def doubt(code: str, text: str) -> None:
        reasons.append(Reason(code=code, text=text))

    if entry.flip is None:
        guess = f"Left and right are a guess ({confidence:.0%} confidence). Check them by the ink, and state the flip."
        doubt(SIDE_UNCONFIRMED, guess)
    elif not entry.side_confirmed:
        doubt(SIDE_UNCONFIRMED, "No one has confirmed which side is the patient's right.")
    if entry.flip is not None and advantage < _CLEARLY_WORSE:
        doubt(
            MIRRORED, "Its mirror image fits the MRI clearly better. Check the flip: cancer may be on the wrong side."
        )
    elif entry.flip is not None and case_mirrored and advantage < -_CLEARLY_WORSE:
        doubt(MIRRORED, "Taken together, the sections fit better as their mirror images. Check this one's flip too.")
    if paired or not entry.slice_confirmed:
        doubt(
            SLICE_UNCONFIRMED, f"Its pairing with slice {index} is a guess. Check it, and state or confirm the slice."
        )
    left_out = {"mri_slice": paired, "flip": entry.flip is None, "rotation_deg": entry.rotation_deg is None}
    estimated = [name for name, missing in left_out.items() if missing]
    return Placement(level, sides.orientations[side], Pair(sides.squares[side], mri), estimated, confidence, reasons)


def _turn_reasons(sides: _MirrorTrial, side: int, index: int, comparer: Comparer) -> list[str]:
    fitted = sides.comparisons[side][sides.indices.index(index)]
    if fitted.likeness < _PLAINLY_UPRIGHT:
        lead = fitted.score - best_other_turn(sides.section, sides.orientations[side], comparer, index)
        if lead < _CLEARLY_WORSE:
            return ["Turned another way, it fits the MRI clearly better. Check that its front is at the top."]
        if sides.section.entry.rotation_deg is None and lead < -_CLEARLY_WORSE:
            return ["Which way is up is a guess, as another turn fits nearly as well. State the rotation."]
    return []
