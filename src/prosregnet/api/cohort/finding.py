"""Finding a cohort's cases, and naming their results."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from prosregnet.errors import InputError
from prosregnet.results.cohort_summary import INDEX_FILE, SUMMARY_FILE
from prosregnet.results.folder import RESULT_FILE

CASE_FILE = "case.json"
STATE_FOLDER = ".cohort"


def find_cases(folder: Path) -> dict[str, Path]:
    """Each case file below `folder`, under the name of its result folder."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the cases.")
    files = list(_case_files(folder, ()))
    if not files:
        raise InputError(f"There is no {CASE_FILE} below {folder}. Give each case a folder with a file of that name.")
    places = [PurePosixPath(file.parent.relative_to(folder).as_posix()) for file in files]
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
