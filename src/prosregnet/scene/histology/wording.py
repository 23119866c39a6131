"""How a section stands, in the words that the table, the captions and the panel share."""

from pathlib import Path

from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM
from prosregnet.results.reasons import State
from prosregnet.results.showing.measure_names import measures_line
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.session import Session

SIDE_UNCONFIRMED = "Side unconfirmed"


def table_row(session: Session, section: DraftSection, block: int | None) -> list[str]:
    """Its name and file, slice or block, flip, rotation and state. A question mark follows a guess."""
    entry, index = section.entry, session.slice_of(section)
    state, is_warning = headline(session, section)
    file = entry.image or entry.mask
    place = "auto" if index is None else f"{block or session.slice_number(index)}{'' if entry.slice_confirmed else '?'}"
    return [
        f"{section.id}\n{Path(file).name}" if file else section.id,
        place,
        "auto" if entry.flip is None else f"{'yes' if entry.flip else 'no'}{'' if entry.side_confirmed else '?'}",
        "auto" if entry.rotation_deg is None else f"{round(entry.rotation_deg)}°",
        f"⚠ {state}" if is_warning else state,
    ]


def headline(session: Session, section: DraftSection) -> tuple[str, bool]:
    """A few words, and whether they are a warning. What has changed since the registration comes before its state."""
    verdict, record = session.verdict_of(section), session.record_of(section)
    if verdict.rejects:
        return "Rejected (out of date)" if verdict.out_of_date else "Rejected", True
    if record and not session.is_registered(section):
        return "Changed: register again", True
    if not section.is_side_confirmed:
        return SIDE_UNCONFIRMED, True
    if session.has_stale_corrections(section):
        return "Corrections out of date", True
    if verdict.out_of_date:
        return "Accepted (out of date)", True
    if record is None:
        return "Ready", False
    state = record.state_with(verdict, session.reasons_of(section))
    return "Registered" if state == State.PASSED else state.capitalize(), not state.is_usable


def measures_text(session: Session, section: DraftSection) -> str:
    record = session.record_of(section)
    if record is None or not session.is_registered(section):
        return ""
    lines = [measures_line(record.measures)]
    if record.confidence is not None and record.expected_error_mm is not None:
        lines.append(
            f"Confidence: {record.confidence:.0%} of the gland within {CLOSE_ENOUGH_MM:g} mm; "
            f"typical error about {record.expected_error_mm:.1f} mm."
        )
    if session.valid_corrections(section) != section.registered_corrections:
        lines.append("Measured before your latest corrections. Register or save to measure again.")
    return "\n".join(lines)


def tilt_text(session: Session) -> str:
    found, slant = session.result and session.result.record.cutting, session.slant
    if slant is None or session.draft.cutting is None or session.draft.cutting.normal_lps == "auto":
        return "The tilt is not known yet. Register or Find planes estimates it."
    if found and found.tilt_interval_deg and found.normal_lps == session.draft.cutting.normal_lps:
        return f"Estimated tilt {found.tilt_deg:.0f}°, probably from {{:.0f}}° to {{:.0f}}°.".format(
            *found.tilt_interval_deg
        )
    return f"Tilted {slant.tilt_deg:.0f}° from the MRI's slices."


def review_reasons(session: Session, section: DraftSection) -> list[str]:
    if (record := session.record_of(section)) is None or session.result is None:
        return []
    if not session.is_registered(section):
        return ["This section, its slice or the gland has changed. The views show the earlier result: press Register."]
    reasons = session.reasons_of(section)
    if record.state_with(session.verdict_of(section), reasons) == State.NOT_VERIFIED:
        return [session.result.record.why_not_verified]
    return [reason.text for reason in reasons]
