"""The histology results below a folder, as studies and exports take them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.io.class_names import class_key
from prosregnet.progress import Progress
from prosregnet.results.cohort_summary import STATE_FOLDER, CaseOutcome, Status, read_outcomes
from prosregnet.results.folder import RESULT_FILE, read_result_json
from prosregnet.results.histology import HistologyResult


def result_folders(folder: Path) -> list[Path]:
    """The histology results in a folder or below it. Damaged ones are listed too, so that no patient goes missing."""
    found, seen = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        # A result that is still being written lies in a hidden folder.
        folders[:] = [] if real in seen or RESULT_FILE in files else sorted(n for n in folders if not n.startswith("."))
        if real not in seen and RESULT_FILE in files and _may_be_histology(real):
            found.append(Path(parent))
        seen.add(real)
    if not found:
        raise InputError(f"{folder} holds no histology result. Choose a result folder, or a folder above several.")
    return found


def _may_be_histology(folder: Path) -> bool:
    try:
        return bool(read_result_json(folder).get("kind") == "histology")
    except InputError:
        return (folder / "histology.nrrd").exists()


@dataclass(frozen=True)
class Cohort:
    folders: dict[str, Path]
    """By the case's id."""
    failed: list[CaseOutcome]
    """The cases whose result is damaged, or that the last run did not register, whatever an earlier one left."""

    @classmethod
    def below(cls, top: Path) -> "Cohort":
        listed = {each.name: each for each in read_outcomes(top)}
        failed = {name: each for name, each in listed.items() if each.failed}
        found: dict[str, tuple[str, Path]] = {}
        for folder in result_folders(top):
            if (name := folder.relative_to(top).as_posix()) in failed:
                continue
            try:
                case_id = HistologyResult.load(folder).record.id
            except InputError as error:
                failed[name] = CaseOutcome(name, Status.BAD_INPUT, list(error.problems))
                continue
            if listed and name not in listed and (top / STATE_FOLDER / name).is_dir():
                failed[name] = CaseOutcome(
                    name, Status.BAD_INPUT, ["It is no longer among the cohort's cases."], case_id
                )
                continue
            if (other := found.setdefault(class_key(case_id), (case_id, folder))[1]) != folder:
                raise InputError(f'{other} and {folder} have the same id, {case_id}. Give each case its own "id".')
        return cls(dict(found.values()), list(failed.values()))

    def results(self, progress: Progress) -> Iterator[HistologyResult]:
        """One at a time. Each is spent once the next is asked for."""
        for number, folder in enumerate(self.folders.values()):
            progress(number / len(self.folders), f"Case {number + 1} of {len(self.folders)}")
            result = HistologyResult.load(folder)
            yield result
            result.sections.clear()  # They refer back to it, which would keep its volumes until a full collection.
