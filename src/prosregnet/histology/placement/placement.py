"""Where and which way up a section lies, and taking that from the case alone. Nothing here runs a network."""

from dataclasses import dataclass

from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.histology.inputs.preparation import Orientation, Pair, prepare_level, prepare_section
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.placement.ink import read_ink
from prosregnet.results.reasons import AGAINST_INK, SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, Reason

AGAINST_THE_INK = Reason(
    code=AGAINST_INK,
    text="The ink says that it is mirrored. Check the flip and the ink's colours: cancer may be on the wrong side. "
    'If both are right, choose "Side is right" in the report or at the tumour board.',
)
NO_ONE_CONFIRMED_SIDE = Reason(code=SIDE_UNCONFIRMED, text="No one has confirmed which side is the patient's right.")


@dataclass(frozen=True, eq=False)
class Placement:
    level: Level
    orientation: Orientation
    pair: Pair
    estimated: list[str]
    flip_confidence: float | None
    reasons: list[Reason]
    side_confirmed: bool = False
    """By a person, or by the ink."""
    soundness: float | None = None
    """The probability that it holds no mistake, and lies on the right side. None, if it was not examined."""
    is_verified: bool = False
    """Whether a comparison that can tell bears out its level."""

    @property
    def centre_lps(self) -> Array:
        return _centre_lps(self.level, self.pair)


def states_everything(inputs: CaseInputs) -> bool:
    entries = (each.entry for each in inputs.sections)
    return None not in inputs.stated_slices and all(None not in (each.flip, each.rotation_deg) for each in entries)


def placed_as_stated(inputs: CaseInputs) -> list[Placement]:
    """For a case that `states_everything`. Only the ink can contradict it."""
    placements = []
    for section, index in zip(inputs.sections, inputs.stated_slices, strict=True):
        entry = section.entry
        assert index is not None and entry.flip is not None and entry.rotation_deg is not None
        level, stated = inputs.levels[index], Orientation(entry.flip, entry.rotation_deg)
        pair = Pair(prepare_section(section, stated), prepare_level(inputs.mri, level))
        inked = read_ink(section, inputs.case.ink, [stated, stated.mirrored])
        reasons = [AGAINST_THE_INK] if inked and inked.side else []
        reasons += [] if entry.side_confirmed else [NO_ONE_CONFIRMED_SIDE]
        reasons += [] if entry.slice_confirmed else [unconfirmed_slice(inputs, level, pair)]
        placements.append(Placement(level, stated, pair, [], None, reasons, entry.side_confirmed))
    return placements


def unconfirmed_slice(inputs: CaseInputs, level: Level, pair: Pair) -> Reason:
    index = inputs.mri.stack.index_at(_centre_lps(level, pair))
    text = f"Its pairing with slice {index} is a guess. Check it, and state or confirm the slice."
    return Reason(code=SLICE_UNCONFIRMED, text=text)


def _centre_lps(level: Level, pair: Pair) -> Array:
    return level.plane.to_lps(pair.mri.to_frame[:2, 2])
