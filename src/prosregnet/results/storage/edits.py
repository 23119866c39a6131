"""The files of a result that people go on to edit, which a later run must not replace unasked."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.results.folder import checksum, read_result_json

_EDITABLE = ("gland.nii.gz", "zones.nii.gz", "trus-gland.nii.gz", "annotations.geojson", "*/annotations.geojson")


def editable_files(staging: Path, out: Path, inputs: Collection[Path]) -> dict[str, str]:
    """Their checksums. One that was edited in `out` and given back has none, as it is still the user's only copy."""
    names = (path.relative_to(staging).as_posix() for pattern in _EDITABLE for path in staging.glob(pattern))
    return {name: "" if _is_among(out / name, inputs) else checksum(staging / name) for name in names}


def check_no_edit_is_lost(out: Path, inputs: Collection[Path]) -> None:
    for name, written in _written_in(out).items():
        if (out / name).exists() and not _is_among(out / name, inputs) and checksum(out / name) != written:
            raise InputError(f"{out / name} was edited since it was written. Move it, or choose another folder.")


def is_as_written(path: Path) -> bool:
    return (written := _written_in(path.parent).get(path.name)) is not None and written == checksum(path)


def _written_in(folder: Path) -> dict[str, str]:
    with suppress(InputError):  # It may hold no result.
        return dict(read_result_json(folder).get("written", {}))
    return {}


def _is_among(path: Path, inputs: Collection[Path]) -> bool:
    return path.resolve() in {each.resolve() for each in inputs}
