"""What an examination and its judgement give a person to check, in words."""

from collections.abc import Sequence

from prosregnet.histology.placement.examination import FROM_OTHER_END, IN_OPPOSITE_ORDER, Examined
from prosregnet.histology.placement.exchanges import Exchange
from prosregnet.histology.placement.judgement import Cause, Opinion, best_rival
from prosregnet.histology.placement.orientation import CLEARLY
from prosregnet.results.reasons import Reason

# The sum of the sections' leads. Sound cases of the training patients stay below the first.
_CLEARLY_OTHER_LEVELS, _CLEARLY_BY_OUTLINE = 4.0, 6.0
_OPPOSITE_ORDER = 1.0
_NOISE_OF_FOUND_GLAND = 2.5
_WORTH_NAMING = 0.1
# Between the kinship of sound sections and the best that a stranger's reach on any level.
_AKIN = 0.12
_WRONG_SIDE = "cancer may be on the wrong side."
_WRONG_LEVEL = "Check the slice: cancer may be at the wrong level."
_SENTENCES = {
    Cause.MIRRORED: f"It seems to be mirrored. Check the flip: {_WRONG_SIDE}",
    Cause.MISMATCH: "It is unlike the MRI in what sets this gland apart. "
    "Check that it is this patient's, and on its slice.",
    Cause.WRONG_SLICE: f"It seems to belong on another slice. {_WRONG_LEVEL}",
    Cause.TURN: "It seems to be turned against the MRI. Check its rotation.",
    Cause.MISSING_PART: "Part of the section seems to be missing. Check it, and mark the gap with exclude.",
    Cause.WRONG_OUTLINE: "The section's outline and the MRI's seem to enclose different things. "
    "Check that each is the whole gland and nothing more.",
}


def noise_of(found: Examined) -> float:
    """How many times larger a lead must be to count. A found outline's errors favour some fits by chance."""
    return _NOISE_OF_FOUND_GLAND if found.cut.mri.gland_source == "found" else 1


def turn_reasons(found: Examined) -> list[Reason]:
    is_close = found.far_turn_lead < CLEARLY or (found.has_picture and found.compass_lead < 0)
    if found.far_turn_lead < -CLEARLY:
        text = "Turned another way, it fits the MRI clearly better. Check that its front is at the top."
    elif is_close and found.view.section.entry.rotation_deg is None:
        text = "Which way is up is a guess, as another turn fits nearly as well. State the rotation."
    else:
        return []
    return [Reason(code=Cause.TURN, text=text)]


def mirror_reasons(found: Examined, odds_with_neighbours: float, case_mirrored: bool, *, by_ink: bool) -> list[Reason]:
    """For a side that was stated, or read from the ink. They hold whatever the judgement makes of the section."""
    lead, check = found.fit.score - found.mirrored.score, "the ink's colours" if by_ink else "the flip"
    if lead < -CLEARLY * noise_of(found):
        text = f"Its mirror image fits the MRI clearly better. Check {check}: {_WRONG_SIDE}"
    elif case_mirrored and lead < CLEARLY:
        text = f"Taken together, the sections fit better as their mirror images. Check {check} for this one too."
    elif odds_with_neighbours < -CLEARLY:
        text = f"Its mirror image suits the MRI and the sections beside it better. Check {check}: {_WRONG_SIDE}"
    else:
        return []
    return [Reason(code=Cause.MIRRORED, text=text)]


def level_reasons(found: Examined, case: Sequence[Examined]) -> list[Reason]:
    """Where all the sections together fit clearly better elsewhere, whatever the judgement makes of them."""
    for name in [FROM_OTHER_END, *([best_rival(case).name] if found.has_picture and len(case) > 1 else [])]:
        fits = [(each.fit, each.elsewhere[name][1]) for each in case if name in each.elsewhere]
        lead = sum(
            other.agreement - own.agreement if found.has_picture else other.score - own.score for own, other in fits
        )
        index, fit = found.elsewhere.get(name, (None, found.fit))
        if (
            lead / noise_of(found) > (_CLEARLY_OTHER_LEVELS if found.has_picture else _CLEARLY_BY_OUTLINE)
            and fit is not found.fit
        ):
            where = f"{name}, this one on {index}" if name == FROM_OTHER_END else name
            return [Reason(code=Cause.WRONG_SLICE, text=f"The sections fit clearly better {where}. {_WRONG_LEVEL}")]
    return []


def exchange_reasons(found: Examined, exchange: Exchange) -> list[Reason]:
    text = (
        f"It and {exchange.partner} fit clearly better on each other's slices. Check that the slides are not swapped."
    )
    is_clear = exchange.lead / noise_of(found) > _CLEARLY_OTHER_LEVELS
    return [Reason(code=Cause.WRONG_SLICE, text=text)] if is_clear else []


def order_reasons(case: Sequence[Examined]) -> list[Reason]:
    """Estimated levels were chosen to suit the listed order, so even a slight lead of the other one counts."""
    lead = sum(each.elsewhere.get(IN_OPPOSITE_ORDER, (0, each.fit))[1].agreement - each.fit.agreement for each in case)
    text = (
        "The sections fit better in the opposite order, so cancer may be at the wrong end of the gland. "
        "Check that they are listed from apex to base."
    )
    return [Reason(code=Cause.WRONG_SLICE, text=text)] if lead > _OPPOSITE_ORDER else []


def likely_causes(opinion: Opinion) -> list[Cause]:
    """None, if the section is more likely sound."""
    if opinion.soundness >= 0.5:
        return []
    causes = opinion.causes
    first, second, *_ = sorted(causes, key=causes.__getitem__, reverse=True)
    # Confirming the side withdraws its reason, which must not take another doubt with it.
    return [first, second] if first == Cause.MIRRORED and causes[second] > _WORTH_NAMING else [first]


def judged_reason(cause: Cause, pooled: Sequence[Examined], left_missing: str | None) -> Reason:
    """`pooled` are the sections that share the mistake, and `left_missing` names a part that the fit leaves out."""
    text = _SENTENCES[cause]
    rival = best_rival(pooled)
    # The judgement saw only the next levels, so sections that lie further off look to it like a stranger's.
    is_elsewhere = cause == Cause.WRONG_SLICE or (cause == Cause.MISMATCH and rival.kinship > _AKIN)
    if is_elsewhere and rival.lead > 0:
        cause = Cause.WRONG_SLICE
        text = f"{'The sections fit' if len(pooled) > 1 else 'It fits'} better {rival.name}. {_WRONG_LEVEL}"
    elif cause == Cause.MISSING_PART and left_missing:
        text = (
            f"Its {left_missing} seems to be missing, and was left missing. Check that the rest lies where it should."
        )
    return Reason(code=cause, text=text)
