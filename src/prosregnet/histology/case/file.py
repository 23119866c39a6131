"""Reading and writing case files. A `Case` in memory holds absolute paths; the file holds relative ones."""

import difflib
import json
import os
import unicodedata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from prosregnet.errors import InputError
from prosregnet.histology.case.folder.listing import case_file_in
from prosregnet.histology.case.model import Case, Correction, Cutting, Fragment, Ink, Section, Stain
from prosregnet.io.files import staged_file
from prosregnet.io.json_faults import json_fault
from prosregnet.io.slides.label_pictures import MaskChoice
from prosregnet.io.typed_entries import without_repeats
from prosregnet.io.volumes.sources import VolumeSource

_MAX_FILE_BYTES = 10_000_000


def read_case(path: Path) -> Case:
    """`path` is a case file or a patient's folder. A folder's own `case.json` counts, where it has one."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        from prosregnet.histology.case.folder.survey import survey_folder  # It loads pydicom, which takes a while.

        file = case_file_in(path)
        return read_case(file) if file else survey_folder(path).case
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over 10 MB, too large for a case file. Give the case's JSON file.")
        entries = json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the case's JSON file.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path} {json_fault(error)}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}. Mend the file.") from error
    return parse_case(entries, path.absolute().parent, f"{path}: ")


def parse_case(entries: Mapping[str, Any], folder: Path, where: str = "") -> Case:
    """The case that a case file's keys and values describe, with paths relative to `folder`."""
    try:
        case = Case.model_validate(entries)
    except ValidationError as error:
        raise InputError(*(where + _explain(each) for each in error.errors())) from error
    return Case.model_validate(_with_paths(case.model_dump(exclude_unset=True), lambda each: locate_file(each, folder)))


def write_case(case: Case, path: Path) -> None:
    def relative(file: Path) -> str:
        same_drive = file.absolute().drive == path.absolute().drive
        return Path(os.path.relpath(file, path.parent) if same_drive else file).as_posix()

    entries = _with_paths(case.model_dump(exclude_defaults=True), relative)
    with staged_file(path) as staging:
        staging.write_text(json.dumps(entries, indent=1, ensure_ascii=False), encoding="utf-8")


def write_new_case(case: Case, path: Path) -> None:
    """Refuses to replace a file that says anything else."""
    with staged_file(path) as draft:
        write_case(case, draft)
        if path.exists() and path.read_bytes() != draft.read_bytes():
            raise InputError(f"{path} exists, and may hold your edits. Delete it, or give another name.")


def _with_paths(value: Any, change: Callable[[Path], object]) -> Any:
    if isinstance(value, dict):
        return {key: _with_paths(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_paths(each, change) for each in value]
    return change(value) if isinstance(value, Path) else value


def locate_file(typed: Path, folder: Path) -> Path:
    """The file that a typed path means on the systems that ignore letter case and the form of accents."""
    if any(character in str(typed) for character in "\0\b\f\n\r\t"):
        raise InputError(f"The path {str(typed)!r} has a single backslash. Write / or a doubled backslash.")
    path = folder / str(typed).replace("\\", "/")
    if os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if os.path.exists(found / part):  # noqa: PTH110
            found /= part
            continue
        alike = [each for each in found.glob("*") if _folded(each.name) == _folded(part)]
        if len(alike) != 1:
            return path
        found = alike[0]
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _explain(error: ErrorDetails) -> str:
    location = tuple(part for part in error["loc"] if part not in ("<path>", "<choice>"))  # The forms of a mask.
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if error["type"] == "missing":
        return f'"{place}" is missing. Add it.'
    if error["type"] == "model_type":
        return f'"{place or "the case"}" is not a set of keys and values. Write it in braces: {{"key": value}}.'
    if error["type"] == "too_long" and error["ctx"]["field_type"] == "List":
        return (
            f'"{place}" has {len(error["input"])} entries, and the limit is {error["ctx"]["max_length"]}. Give fewer.'
        )
    if error["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(str(location[-1]), _keys_beside(location), n=1, cutoff=0)[0]
        return f'"{place}" is not a known key. Did you mean "{nearest}"?'
    return f'"{place or "the case"}": {error["msg"].removeprefix("Value error, ")}.'


def _keys_beside(location: tuple[int | str, ...]) -> list[str]:
    if len(location) == 1:
        return list(Case.model_fields)
    lists: dict[str, type[BaseModel]] = {
        "sections": Section,
        "fragments": Fragment,
        "stains": Stain,
        "corrections": Correction,
    }
    if isinstance(location[-2], int):
        return list(lists[str(location[-3])].model_fields)
    parts: dict[object, type[BaseModel]] = {("cutting",): Cutting, ("ink",): Ink}
    return list(parts.get(location[:-1], MaskChoice if location[0] == "sections" else VolumeSource).model_fields)
