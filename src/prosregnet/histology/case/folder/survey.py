"""A patient's folder as a case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.histology.case.folder.contents import read_contents
from prosregnet.histology.case.folder.ledger import Ledger
from prosregnet.histology.case.folder.listing import CASE_FILE, Kind, files_below, kind_of
from prosregnet.histology.case.folder.masks import Masks, choose_masks
from prosregnet.histology.case.folder.names import patient_numbers, study_codes
from prosregnet.histology.case.folder.scans import choose_series, choose_t2
from prosregnet.histology.case.folder.sections import choose_sections
from prosregnet.histology.case.model import Case
from prosregnet.io.dicom.frames import MAX_FILES
from prosregnet.io.volumes.sources import VolumeSource, read_image

_MOST_LISTED_OF_A_FOLDER = 5


@dataclass(frozen=True)
class Survey:
    """`taken` and `left` are lines for the user. They hold file names, so they belong on no page."""

    case: Case
    taken: list[str]
    left: list[str]


def survey_folder(
    folder: Path, *, take: Sequence[str] = (), leave_out: Sequence[Path] = (), slides: Sequence[Path] = ()
) -> Survey:
    """Raises `InputError` wherever two things could be meant, naming them.

    `take` answers with those names. `slides` lists the sections from apex to base, and `leave_out` the files and
    folders to pass over; both may be relative to `folder`.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds one patient's MRI and slides.")
    folder = folder.resolve()
    ledger = Ledger(folder, take)
    files = _files(folder, [_inside(folder, path) for path in leave_out], ledger)
    stated = [_inside(folder, path) for path in slides]

    contents = read_contents(files[Kind.DICOM], files[Kind.VOLUME], ledger)
    masks, series = Masks(), {}
    if t2 := choose_t2(contents, ledger):
        with ledger.problems.about("T2"):
            voxels = read_image(t2.source)
            series, masks = choose_series(contents, t2, voxels, ledger), choose_masks(contents, voxels, ledger)
    pictures = [*files[Kind.PICTURE], *contents.slides]
    for path in dict.fromkeys(stated):
        if path not in pictures or stated.count(path) > 1:
            ledger.problems.add(f"--slide {ledger.name(path)} is not a slide, or is listed twice. Check the list.")
    sections = choose_sections(pictures, files[Kind.OUTLINES], stated, ledger)
    ledger.raise_any()
    assert t2 is not None

    entries = {"mri": t2.source, "gland": masks.gland, "zones": masks.zones, "mri_labels": masks.labels}
    case = Case.model_validate(
        entries | {"mri_series": {key: scan.source for key, scan in series.items()}, "sections": sections}
    )
    used = {path for _, path in case.named_files()}
    _refuse_several_patients(case, ledger)
    for file in contents.unreadable:
        ledger.leave(ledger.name(file), "it cannot be read")
    for file in (*pictures, *files[Kind.OUTLINES]):
        if file not in used:
            ledger.leave(ledger.name(file), "not of a section that was taken")
    _leave_others([file for file in files[Kind.OTHER] if file.name.casefold() != CASE_FILE], ledger)
    return Survey(case, ledger.taken, [f"{name}: {why}" for name, why in sorted(ledger.left.items())])


def t2_in(folder: Path) -> VolumeSource:
    """The only scan in a folder, or else its only axial T2."""
    ledger = Ledger(folder.resolve(), how_to_choose="Give its path, and `--series` if it has a series")
    files = _files(ledger.folder, [], ledger)
    contents = read_contents(files[Kind.DICOM], files[Kind.VOLUME], ledger)
    t2 = contents.scans[0] if len(contents.scans) == 1 else choose_t2(contents, ledger)
    ledger.raise_any()
    assert t2 is not None
    return t2.source


def _inside(folder: Path, typed: Path) -> Path:
    for path in (folder / typed, typed.absolute(), typed.absolute().parent.resolve() / typed.name):
        if path.exists() and path.is_relative_to(folder):
            return path
    raise InputError(f"{typed} is not in {folder}. Check the path.")


def _files(folder: Path, leave_out: list[Path], ledger: Ledger) -> dict[Kind, list[Path]]:
    for path in leave_out:
        ledger.leave(ledger.name(path), "as you asked")
    kept = (file for file in files_below(folder) if not any(file.is_relative_to(path) for path in leave_out))
    files = list(islice(kept, MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Give the folder of one patient.")
    by_kind = defaultdict(list)
    for file in files:
        by_kind[kind_of(file)].append(file)
    return by_kind


def _refuse_several_patients(case: Case, ledger: Ledger) -> None:
    paths = {role: Path(ledger.name(path)) for role, path in case.named_files()}
    apart = {*{number: path for path in paths.values() for number in patient_numbers(path)}.values()}
    codes = study_codes(paths["mri"])
    for path in paths.values():
        if len(apart) < 2 and any(
            codes.get(letters, number) != number for letters, number in study_codes(path).items()
        ):
            apart = {paths["mri"], path}
    if len(apart) > 1:
        raise InputError(
            f"By their names, {' and '.join(path.as_posix() for path in sorted(apart))} are of different patients. "
            "Give each patient a folder, or write the case file yourself."
        )


def _leave_others(files: list[Path], ledger: Ledger) -> None:
    counts = Counter(file.parent for file in files)
    for file in files:
        is_one_of_many = counts[file.parent] > _MOST_LISTED_OF_A_FOLDER
        name = f"{counts[file.parent]} files in {ledger.name(file.parent)}/" if is_one_of_many else ledger.name(file)
        ledger.leave(name, "not a scan, a slide or an outline")
