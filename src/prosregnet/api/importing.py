"""Making a case file from another tool's study."""

from pathlib import Path

from prosregnet.histology.case.file import write_new_case
from prosregnet.histology.case.radpathfusion import ImportedStudy, import_study


def import_radpathfusion(study: str | Path, case: str | Path) -> ImportedStudy:
    """Write the case file `case` for a Slicer-RadPathFusion study. The answer lists the files that cannot be found.

    >>> prosregnet.import_radpathfusion("study.json", "imported.json").case.section_ids
    ['slice1']
    """
    imported = import_study(Path(study))
    write_new_case(imported.case, Path(case))
    return imported
