"""Making a case file from another tool's study."""

from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.histology.case.file import write_case
from prosregnet.histology.case.radpathfusion import ImportedStudy, import_study
from prosregnet.io.files import staged_file


def import_radpathfusion(study: str | Path, case: str | Path) -> ImportedStudy:
    """Write the case file `case` for a Slicer-RadPathFusion study. The answer lists the files that cannot be found.

    >>> prosregnet.import_radpathfusion("study/study.json", "imported.json").case.section_ids
    ['s01']
    """
    imported, case = import_study(Path(study)), Path(case)
    with staged_file(case) as draft:
        write_case(imported.case, draft)
        if case.exists() and case.read_bytes() != draft.read_bytes():
            raise InputError(f"{case} exists, and may hold your edits. Delete it, or give another name.")
    return imported
