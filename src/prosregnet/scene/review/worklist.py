"""The patients of a board."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.results.histology import HistologyResult
from prosregnet.results.reasons import State
from prosregnet.results.showing.badges import badge_of


@dataclass(frozen=True)
class Entry:
    """A row of the worklist. It shows the case's pseudonym and never its folder, whose name may be the patient's."""

    folder: Path
    case_id: str
    progress: str
    needs_review: bool


def entry_for(folder: Path) -> Entry:
    try:
        result = HistologyResult.load(folder)
    except InputError:
        return Entry(folder, "?", "Cannot be opened", needs_review=True)
    kinds = Counter(badge_of(section).kind for section in result.sections)
    judged = sum(
        bool(each.verdict.verdict or each.rejected) and not each.verdict.out_of_date for each in result.sections
    )
    progress = f"{judged} of {len(result.sections)} judged"
    if kinds["review"]:
        progress += f", {kinds['review']} to check"
    return Entry(folder, result.record.id, progress, result.record.state == State.NEEDS_REVIEW)
