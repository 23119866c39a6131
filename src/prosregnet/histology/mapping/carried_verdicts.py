"""Carrying verdicts and notes over to a new registration."""

from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.verdicts import Verdicts


def is_same_case(earlier: HistologyRecord, later: HistologyRecord) -> bool:
    """An id alone proves nothing, since it is often left unchanged in a copied case file."""
    return earlier.mri_checksum == later.mri_checksum or (earlier.id == later.id and bool(_new_ids(earlier, later)))


def carried_verdicts(verdicts: Verdicts, earlier: HistologyRecord, later: HistologyRecord) -> Verdicts:
    """Each verdict follows its section's picture, since default ids shift when a section is added or removed."""
    new_ids = _new_ids(earlier, later)
    # A section that was scanned again keeps its id.
    new_ids |= {each.id: each.id for each in later.sections if each.id not in {*new_ids, *new_ids.values()}}
    kept = verdicts.outdated().retired([name for name in verdicts.sections if name not in new_ids])
    return Verdicts(note=kept.note, sections={new_ids[name]: judged for name, judged in kept.sections.items()})


def _new_ids(earlier: HistologyRecord, later: HistologyRecord) -> dict[str, str]:
    """The later id of each earlier section whose picture is still in the case."""
    new_ids: dict[str, str] = {}
    for keys in (("image", "mask"), ("image",)):  # Only their masks tell two sections on one slide apart.
        before, after = _checksums(earlier, keys), _checksums(later, keys)
        alike = [(old, new) for old in before for new in after if before[old] == after[new] and any(before[old])]
        for old, new in sorted(alike, key=lambda pair: pair[0] != pair[1]):
            if old not in new_ids and new not in new_ids.values():
                new_ids[old] = new
    return new_ids


def _checksums(record: HistologyRecord, keys: tuple[str, ...]) -> dict[str, list[str | None]]:
    checksums = {name: each.sha256 for name, each in record.inputs.items()}
    return {section.id: [checksums.get(f"{section.id}.{key}") for key in keys] for section in record.sections}
