"""Joining the ProsRegNet module's verdicts with those that others have saved in a result since."""

from prosregnet.results.verdicts import Verdict, Verdicts


def merged_verdicts(ours: Verdicts, last_saved: Verdicts, theirs: Verdicts) -> Verdicts:
    def note(our_note: str, saved_note: str, their_note: str) -> str:
        if their_note == saved_note or their_note in our_note:
            return our_note
        return their_note if our_note in their_note or our_note == saved_note else f"{our_note}\n{their_note}"

    sections = {}
    for name in dict.fromkeys([*ours.sections, *theirs.sections]):
        our, saved, their = ours.of(name), last_saved.of(name), theirs.of(name)
        is_theirs = (our.verdict, our.side) == (saved.verdict, saved.side) != (their.verdict, their.side)
        judged = theirs.outdated().of(name) if is_theirs else our
        sections[name] = judged.model_copy(update={"note": note(our.note, saved.note, their.note)})
    kept = {name: each for name, each in sections.items() if each != Verdict()}
    return Verdicts(note=note(ours.note, last_saved.note, theirs.note), sections=kept)
