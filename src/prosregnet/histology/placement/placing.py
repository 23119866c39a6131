"""Each section's level and orientation: as the case states them, or estimated; and how far to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.placement import doubts
from prosregnet.histology.placement.comparison import Comparer, View
from prosregnet.histology.placement.examination import Examination, Examined
from prosregnet.histology.placement.exchanges import Exchange, best_exchanges
from prosregnet.histology.placement.extent import PLAIN_GAIN, completed
from prosregnet.histology.placement.ink import InkReading, read_ink
from prosregnet.histology.placement.judge import Judge, load_judge
from prosregnet.histology.placement.judgement import Cause, Opinion, best_rival
from prosregnet.histology.placement.orientation import CLEARLY
from prosregnet.histology.placement.placement import (
    AGAINST_THE_INK,
    NO_ONE_CONFIRMED_SIDE,
    Placement,
    unconfirmed_slice,
)
from prosregnet.histology.placement.sides import SideWeights
from prosregnet.progress import Progress, silent
from prosregnet.results.reasons import SIDE_UNCONFIRMED, Reason
from prosregnet.threads import unshared_products

_MOST_FLIP_CONFIDENCE = 0.99
_PLAINLY_SOUND = 0.7
# The log odds for other levels up to which the stated ones still pass. Chosen by cross-validation.
_TIED = 0.5
# Log odds that the ink adds.
_INK_ODDS = 6.0
# The log odds against all of a case's sides at once that are worth a look. One sound training case in 26 has more.
_ALL_MIRRORED = 1.0


@dataclass(frozen=True)
class _Side:
    taken: int
    """Which of its stance's two views a section takes."""
    odds: float
    """The log odds for it from the MRI and the neighbouring sections."""
    own_odds: float
    """From the MRI alone."""
    is_stated: bool
    ink: InkReading | None

    @property
    def ink_odds(self) -> float:
        return 0 if self.ink is None else _INK_ODDS if self.ink.side == self.taken else -_INK_ODDS

    @property
    def is_inked(self) -> bool:
        """One colour alone could be a pen's, so it settles nothing that the fit leans against."""
        return self.ink is not None and self.ink_odds > 0 and (self.ink.by_both_inks or self.odds > 0)

    @property
    def is_guess(self) -> bool:
        return not (self.is_stated or self.is_inked)

    @property
    def confidence(self) -> float:
        if self.ink and self.is_guess:
            return 0.5
        return float(np.clip(expit(self.odds + self.ink_odds), 1 - _MOST_FLIP_CONFIDENCE, _MOST_FLIP_CONFIDENCE))

    def unconfirmed(self, confidence: float) -> Reason:
        if self.is_stated:
            return NO_ONE_CONFIRMED_SIDE
        text = f"Left and right are a guess ({confidence:.0%} confidence). Check them by the ink, and state the flip."
        if self.ink and self.is_guess:
            text = "Left and right follow one ink alone, and the MRI suits the other side better. State the flip."
        return Reason(code=SIDE_UNCONFIRMED, text=text)


def place_sections(
    inputs: CaseInputs, device: str = "auto", progress: Progress = silent, weights: Path | None = None
) -> list[Placement]:
    """`weights` are those of the default method, which does the comparing whichever method registers."""
    return placed_by(load_judge(device, weights), inputs, progress)


@unshared_products()
def placed_by(judge: Judge, inputs: CaseInputs, progress: Progress = silent) -> list[Placement]:
    examined = Examination(inputs, judge.comparer(), progress)
    scales = judge.scales[inputs.mri.gland_source]
    sides = _sides(examined, scales.sides)
    case = examined.first_look([each.taken for each in sides])
    opinions = scales.judgement.opinions(case)
    is_plain = all(map(_is_plainly_sound, case, opinions)) and best_rival(case).lead < 0
    if not is_plain or None in inputs.stated_slices or examined.may_lie_further_off(case):
        progress(0.8, "Looking closer at the sections")
        case = examined.closer_look(case)
    case_mirrored = _seem_mirrored(case, sides)
    stated = [each for each, index in zip(case, inputs.stated_slices, strict=True) if index is not None]
    exchanges = best_exchanges([each for each in stated if each.has_picture], examined.comparer)
    return [
        _placement(
            examined, number, case, side, opinion, exchanges.get(case[number], Exchange()), case_mirrored=case_mirrored
        )
        for number, (side, opinion) in enumerate(zip(sides, opinions, strict=True))
    ]


def _seem_mirrored(case: Sequence[Examined], sides: Sequence[_Side]) -> bool:
    """One habit in the laboratory mirrors every section, and then weak signs add up."""
    known = [(each, side) for each, side in zip(case, sides, strict=True) if not side.is_guess]
    lead = sum(each.fit.score - each.mirrored.score for each, _ in known)
    # A flip that is both stated and inked has two witnesses, and textures alone do not outweigh them.
    odds = sum(side.own_odds for each, side in known if each.has_picture and not (side.is_stated and side.is_inked))
    return lead < -CLEARLY * doubts.noise_of(case[0]) or odds < -_ALL_MIRRORED


def _is_plainly_sound(found: Examined, opinion: Opinion | None) -> bool:
    is_upright = found.view.section.entry.rotation_deg is not None and found.compass_lead > 0
    return is_upright and opinion is not None and opinion.soundness >= _PLAINLY_SOUND


def _sides(examined: Examination, weights: SideWeights) -> list[_Side]:
    ink, order = examined.inputs.case.ink, examined.apex_first
    stated = np.array([each.section.entry.flip is not None for each in examined.stances])
    inks = [read_ink(each.section, ink, each.orientations) for each in examined.stances]
    known = CLEARLY * stated + [_INK_ODDS * (1 - 2 * each.side) if each else 0 for each in inks]
    signs, odds = examined.side_signs(), np.empty((len(order), 2))
    odds[order] = np.column_stack([weights.log_odds(signs, known[order]), weights.own_log_odds(signs)])
    sides = []
    for is_stated, reading, (for_first, own) in zip(stated.tolist(), inks, odds.tolist(), strict=True):
        taken = 0 if is_stated else reading.side if reading else int(for_first < 0)
        sign = -1 if taken else 1
        sides.append(_Side(taken, sign * for_first, sign * own, is_stated, reading))
    return sides


def _placement(
    examined: Examination,
    number: int,
    case: Sequence[Examined],
    side: _Side,
    opinion: Opinion | None,
    exchange: Exchange,
    *,
    case_mirrored: bool,
) -> Placement:
    found, inputs = case[number], examined.inputs
    entry, paired = found.view.section.entry, inputs.stated_slices[number] is None
    turn_reasons = doubts.turn_reasons(found)
    level_reasons = doubts.order_reasons(case) if paired else doubts.level_reasons(found, case)
    reasons = [*turn_reasons, *(level_reasons or doubts.exchange_reasons(found, exchange))]
    if side.ink_odds < 0:
        reasons.append(AGAINST_THE_INK)
    elif not side.is_guess:
        reasons += doubts.mirror_reasons(found, side.odds, case_mirrored, by_ink=not side.is_stated)

    view, soundness = found.view, 1.0
    if opinion:
        opinion = opinion if side.is_stated and not side.is_inked else opinion.without(Cause.MIRRORED)
        view, judged = _judged(found, case, opinion, examined.comparer)
        reasons[:0] = [each for each in judged if each.code not in {known.code for known in reasons}]
        soundness = opinion.soundness

    # Left and right mean nothing until it is known which way is up, and the MRI says nothing of a stranger's.
    void = 1 if turn_reasons else opinion.causes[Cause.MISMATCH] if opinion and not side.is_inked else 0
    confidence = side.confidence + void * (0.5 - side.confidence)
    side_confirmed = (side.is_inked and not turn_reasons) or (side.is_stated and entry.side_confirmed)
    if not side_confirmed:
        reasons.append(side.unconfirmed(confidence))
        soundness *= confidence
    pair = examined.comparer.pair(view, found.cut)
    if paired or not entry.slice_confirmed:
        reasons.append(unconfirmed_slice(inputs, found.cut.level, pair))
    turned = entry.rotation_deg is None or examined.stances[number] is not examined.first_stances[number]
    left_out = {"mri_slice": paired, "flip": entry.flip is None, "rotation_deg": turned}
    estimated = [name for name, missing in left_out.items() if missing]
    # On a found gland, or without a picture, the comparison would seldom have told a wrong slice.
    can_tell = inputs.mri.gland_source == "given" and found.has_picture
    stack_holds = max(best_rival(case).lead * len(case), exchange.lead) < _TIED
    # A small section at the apex or base often suits its larger neighbour's level by chance.
    strays = number in examined.apex_first[1:-1] and best_rival([found]).lead > CLEARLY
    is_verified = can_tell and stack_holds and not strays
    return Placement(
        found.cut.level, view.orientation, pair, estimated, confidence, reasons, side_confirmed, soundness, is_verified
    )


def _judged(
    found: Examined, case: Sequence[Examined], opinion: Opinion, comparer: Comparer
) -> tuple[View, list[Reason]]:
    """The view to register, and a reason for each likely cause."""
    causes = doubts.likely_causes(opinion)
    view = found.view
    if Cause.MISSING_PART in causes:
        view = _mended(found, comparer, 0, 0)
    elif not causes:
        view = _mended(found, comparer, PLAIN_GAIN, 2 * CLEARLY * doubts.noise_of(found))
        causes = [] if view is found.view else [Cause.MISSING_PART]
    pooled = [each for each in case if each.has_picture] if opinion.of_whole_case else [found]
    left_missing = None if view is found.view else found.extent.missing.side
    return view, [doubts.judged_reason(each, pooled, left_missing) for each in causes]


def _mended(found: Examined, comparer: Comparer, least_gain: float, least_lead: float) -> View:
    """With its missing part left missing, if the boxes then agree better by a gain, and the fit by log odds."""
    if found.extent.missing_gain <= least_gain:
        return found.view
    whole = completed(found.view, found.cut, found.extent.missing, comparer)
    (fit,) = comparer.compare([(whole, found.cut)])
    return whole if fit.agreement > found.fit.agreement + least_lead else found.view
