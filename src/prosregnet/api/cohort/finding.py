"""Finding a cohort's cases, and naming their results."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from prosregnet.errors import InputError
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.folder.listing import CASE_FILE
from prosregnet.histology.case.folder.patients import patient_folders
from prosregnet.results.cohort_summary import INDEX_FILE, SUMMARY_FILE
from prosregnet.results.folder import RESULT_FILE


def find_cases(folder: Path) -> dict[str, Path]:
    """Each case file and each patient's raw folder below `folder`, under the name of its result folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the cases.")
    files = list(_case_files(folder, ()))
    raw = _raw_folders(folder, files)
    homes, files = [*(file.parent for file in files), *raw], files + raw
    if not files:
        raise InputError(
            f"There is no {CASE_FILE} below {folder}, and no folder with both an MRI and slides. "
            "Give each patient a folder."
        )
    places = [PurePosixPath(home.relative_to(folder).as_posix()) for home in homes]
    above_others = {PurePosixPath(), *(parent for place in places for parent in place.parents)}
    taken = {SUMMARY_FILE, INDEX_FILE, *(str(place).casefold() for place in above_others)}
    cases = {}
    # One result cannot hold another, so a case that lies above others gets a folder beside them.
    for place, file in sorted(zip(places, files, strict=True), key=lambda pair: pair[0] in above_others):
        name = str(place / "case" if place in above_others else place)
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        cases[name] = file
    return dict(sorted(cases.items()))


def _raw_folders(folder: Path, case_files: list[Path]) -> list[Path]:
    """A folder that a case file lies in, or takes files from, is not a patient of its own."""
    raw = patient_folders(folder, {file.parent.resolve() for file in case_files})
    spoken_for = {parent for file in case_files for parent in file.resolve().parents}
    for file in case_files if raw else []:
        with suppress(InputError):  # Its own line in the summary will say what is wrong with it.
            named = [path.resolve() for _, path in read_case(file).named_files()]
            spoken_for.update(named, *(path.parents for path in named))
    return [each for each in raw if each.resolve() not in spoken_for]


def _case_files(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Follows links, as cohorts are often put together from them, but passes over results and hidden folders."""
    real = folder.resolve()
    try:
        entries = [] if real in ancestors else sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot look into {folder}: {error.strerror}. Move it, or allow reading it.") from error
    if {RESULT_FILE, "transforms"} <= {entry.name for entry in entries}:
        return
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith("."):
            yield from _case_files(entry, (*ancestors, real))
        elif entry.name.casefold() == CASE_FILE:
            yield entry
