"""How a section stands, in the words that the table, the captions and the panel share."""

from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM
from prosregnet.results.measure_names import measures_line
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.session import Session

SIDE_UNCONFIRMED = "Side unconfirmed"


def is_side_confirmed(section: DraftSection) -> bool:
    return section.entry.side_confirmed and section.entry.flip is not None


def table_row(session: Session, section: DraftSection) -> list[str]:
    """Its name, slice, flip, rotation and state. A question mark follows a guess."""
    entry, index = section.entry, session.slice_of(section)
    state, is_warning = state_of(session, section)
    return [
        section.id,
        "auto" if index is None else f"{session.slice_number(index)}{'' if entry.slice_confirmed else '?'}",
        "auto" if entry.flip is None else f"{'yes' if entry.flip else 'no'}{'' if entry.side_confirmed else '?'}",
        "auto" if entry.rotation_deg is None else f"{round(entry.rotation_deg)}°",
        f"⚠ {state}" if is_warning else state,
    ]


def state_of(session: Session, section: DraftSection) -> tuple[str, bool]:
    """A few words, and whether they are a warning. The most pressing matter wins."""
    verdict, record = session.verdict_of(section), session.record_of(section)
    if verdict.verdict == "rejected":
        return "Rejected (out of date)" if verdict.out_of_date else "Rejected", True
    if record and not session.is_registered(section):
        return "Changed: register again", True
    if not is_side_confirmed(section):
        return SIDE_UNCONFIRMED, True
    if session.has_stale_corrections(section):
        return "Corrections out of date", True
    if verdict.verdict:
        return "Accepted (out of date)" if verdict.out_of_date else "Accepted", verdict.out_of_date
    if record is None:
        return "Ready", False
    return ("Needs review", True) if review_reasons(session, section) else ("Registered", False)


def measures_text(session: Session, section: DraftSection) -> str:
    record = session.record_of(section)
    if record is None or not session.is_registered(section):
        return ""
    lines = [measures_line(record.measures)]
    if record.confidence is not None and record.expected_error_mm is not None:
        lines.append(
            f"Confidence: {record.confidence:.0%} of the gland within {CLOSE_ENOUGH_MM:g} mm; "
            f"expected error {record.expected_error_mm:.1f} mm."
        )
    if session.valid_corrections(section) != section.registered_corrections:
        lines.append("Measured before your latest corrections. Register or save to measure again.")
    return "\n".join(lines)


def review_reasons(session: Session, section: DraftSection) -> list[str]:
    record = session.record_of(section)
    if record is None or session.result is None:
        return []
    if not session.is_registered(section):
        return ["This section, its slice or the gland has changed. The views show the earlier result: press Register."]
    reasons = [*session.result.record.case_review, *record.review]
    if record.side_confirmed and not is_side_confirmed(section):
        reasons.append("No one has confirmed which side is the patient's right.")
    newly_confirmed = (is_side_confirmed(section) and not record.side_confirmed) or (
        section.entry.slice_confirmed and not record.slice_confirmed
    )
    if reasons and newly_confirmed:
        reasons.append("These reasons are from before your confirmation. Register or save to renew them.")
    return reasons
