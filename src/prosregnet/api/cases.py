"""Writing case files, so that nobody has to type them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal

from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.histology.case.confirming import confirmed_case
from prosregnet.histology.case.file import parse_case, read_case, write_case, write_new_case
from prosregnet.histology.case.folder.listing import CASE_FILE, case_file_in, files_below
from prosregnet.histology.case.folder.patients import patient_folders
from prosregnet.histology.case.folder.survey import Survey, survey_folder
from prosregnet.histology.case.labels import PEN_OUTLINE, role_of
from prosregnet.histology.case.model import Case
from prosregnet.io.class_names import class_key
from prosregnet.io.dicom.frames import MAX_FILES
from prosregnet.results.folder import checksum
from prosregnet.results.histology import HistologyResult

_SLIDE_ROLES = (".image", ".mask")


@dataclass(frozen=True)
class WrittenCase(Survey):
    path: Path


def new_case(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    take: Sequence[str] = (),
    leave_out: Sequence[str | Path] = (),
    slides: Sequence[str | Path] = (),
    right_ink: str | None = None,
    left_ink: str | None = None,
) -> WrittenCase:
    """Write a case file from what lies in one patient's folder: to `out`, or to `case.json` in the folder.

    Where two things could be meant, `InputError` names them. Answer with those names in `take`, with the files and
    folders to pass over in `leave_out`, or with the sections from apex to base in `slides`. The inks are the
    colours in which the laboratory marks the patient's sides.

    >>> prosregnet.new_case("patient", "new.json", leave_out=["gland.nii.gz"]).taken[:2]
    ['T2: t2.nii.gz', 'ADC: adc.nii.gz']
    """
    folder = Path(folder)
    survey = survey_folder(folder, take=take, leave_out=[*map(Path, leave_out)], slides=[*map(Path, slides)])
    ink = {"ink": {"right": right_ink, "left": left_ink}} if right_ink or left_ink else {}
    case = parse_case(survey.case.model_dump(exclude_unset=True) | ink, folder)
    path = Path(out) if out else case_file_in(folder) or folder / CASE_FILE
    _write_where_it_belongs(case, path)
    return WrittenCase(case, survey.taken, survey.left, path)


def confirm(result: str | Path, out: str | Path, *, pen: Literal["cancer", "ignore"] | None = None) -> WrittenCase:
    """Write a result's case with its estimated slices, flips and turns stated, once a person has checked them.

    `out` may be the case file that was registered. A section that was rejected keeps its estimates open.
    `pen` says what the areas are that were ringed in pen on the slides.

    >>> prosregnet.confirm("result", "confirmed.json").taken[0]
    's01: slice 5, not flipped, turned 0°'
    """
    loaded, out = load_result(result), Path(out)
    if not isinstance(loaded, HistologyResult):
        raise InputError(f"{result} is not a histology result, so it has no estimates to confirm. Check the folder.")
    registered = _registered_case(loaded)
    case, taken, left = confirmed_case(registered, loaded.record, loaded.verdicts)
    if pen:
        classes = {name: role for name, role in case.classes.items() if class_key(name) != PEN_OUTLINE}
        case = parse_case(case.model_dump(exclude_unset=True) | {"classes": classes | {PEN_OUTLINE: pen}}, out.parent)
        taken.append(f"What is ringed in pen: {pen}")
    elif PEN_OUTLINE in loaded.record.labels and not role_of(PEN_OUTLINE, case.classes):
        left.append("What is ringed in pen: say what it is with --pen cancer or --pen ignore")
    if out.is_file() and _same_entries(out, registered):
        write_case(case, out)
    else:
        _write_where_it_belongs(case, out)
    return WrittenCase(case, taken, left, out)


def _write_where_it_belongs(case: Case, path: Path) -> None:
    """A folder's case file is read in place of all else there, so it would pass one patient off as another."""
    if path.name.casefold() == CASE_FILE and _is_another_patients(folder := path.absolute().parent, case):
        raise InputError(
            f"{folder} holds an MRI and slides of its own, and none of this case's slides. "
            "Write the case file into its own patient's folder, or give it another name."
        )
    write_new_case(case, path)


def _is_another_patients(folder: Path, case: Case) -> bool:
    slides = {file.resolve() for role, file in case.named_files() if role.endswith(_SLIDE_ROLES)}
    with suppress(InputError):  # A folder that is new, or cannot be listed, would not be read as a patient's.
        files = [each.resolve() for each in islice(files_below(folder), MAX_FILES + 1)]
        holds_them = not slides.isdisjoint([*files, *(each.parent for each in files)])
        return len(files) <= MAX_FILES and not holds_them and patient_folders(folder, set()) == [folder]
    return False


def _registered_case(result: HistologyResult) -> Case:
    """What was checked holds only for the files that were registered."""
    record = result.record
    if record.case is None and "case" not in record.inputs:
        raise InputError(f"{result.folder} does not hold its case. Register it again, then confirm.")
    roles = [
        role
        for role, each in record.inputs.items()
        if role.endswith(_SLIDE_ROLES)
        or (role == "case" and not record.case)
        or (role == "mri" and not Path(each.path).is_dir())  # A folder of DICOM may have gained the result itself.
    ]
    for path, sha256 in ((Path(record.inputs[role].path), record.inputs[role].sha256) for role in roles):
        if not path.exists() or checksum(path) != sha256:
            raise InputError(f"{path} has moved or changed since it was registered. Register again, then confirm.")
    return Case.model_validate(record.case) if record.case else read_case(Path(record.inputs["case"].path))


def _same_entries(file: Path, case: Case) -> bool:
    def plain(case: Case) -> str:
        return json.dumps(case.model_dump(), default=lambda path: str(path.resolve()))

    try:
        return plain(read_case(file)) == plain(case)
    except InputError:
        return False
