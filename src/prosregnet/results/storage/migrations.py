"""Bringing the `result.json` of an earlier release to the present format, in memory."""

import json
from pathlib import Path
from typing import Any

from prosregnet.geometry.planes import AxialStack
from prosregnet.io.volumes.volume import read_volume
from prosregnet.results.reasons import MIRRORED, SIDE_UNCONFIRMED, SLICE_UNCONFIRMED

FORMAT = 2

_FORMAT_1_CODES = {
    "Left and right are a guess": SIDE_UNCONFIRMED,
    "No one has confirmed which side": SIDE_UNCONFIRMED,
    "Its pairing with slice": SLICE_UNCONFIRMED,
    "Its mirror image fits": MIRRORED,
    "Taken together, the sections fit better as their mirror": MIRRORED,
}


def migrated(record: dict[str, Any], folder: Path) -> dict[str, Any]:
    if record["format"] == 1:
        _from_format_1(record, folder)
    return record | {"format": FORMAT}


def _from_format_1(record: dict[str, Any], folder: Path) -> None:
    """Its reasons were bare sentences, and each section stood for one MRI slice."""
    record["reasons"] = _reasons(record["review"])
    if record["kind"] == "histology":
        record["case_reasons"] = _reasons(record["case_review"])
        thickness_mm = AxialStack(read_volume(folder / "mri" / "t2.nii.gz").grid).thickness_mm
        for section in record["sections"]:
            outlines = json.loads((folder / "outlines" / f"{Path(section['id']).name}.json").read_bytes())
            section["reasons"] = _reasons(section["review"], section["id"])
            section |= {"thickness_mm": thickness_mm, "assessed": "cancer" in outlines}


def _reasons(sentences: list[str], section: str | None = None) -> list[dict[str, str | None]]:
    codes = (
        next((code for start, code in _FORMAT_1_CODES.items() if text.startswith(start)), "other") for text in sentences
    )
    return [{"code": code, "text": text, "section": section} for code, text in zip(codes, sentences, strict=True)]
