"""The files that an MR to ultrasound registration reads and writes."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.tables.markups import is_markups
from prosregnet.io.tables.points import LPS_COLUMNS, read_point_table
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask, read_ultrasound
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.results.reasons import Reason
from prosregnet.results.storage.edits import is_as_written
from prosregnet.results.trus import (
    CORES_ON_MR,
    MR_FILE,
    MR_GLAND_FILE,
    MR_TARGETS_FILE,
    TARGETS_ON_TRUS,
    TRUS_GLAND_FILE,
    TRUS_ON_MR_FILE,
    MarkedPoint,
    PointKind,
    TrusRecord,
    TrusResult,
    write_carried_points,
)
from prosregnet.trus.carrying import Marks, centres_of, is_within, onto_mr, onto_trus
from prosregnet.trus.pose import NO_PAIRS, PointPairs
from prosregnet.trus.scans import Scans

Source = str | Path | VolumeSource

MAX_MARKS = 1000
_TABLE_ENDINGS = (".csv", ".tsv", ".txt")
_NAME_HEADINGS = ("name", "label", "id")


def read_scans(
    mr: Source,
    trus: Source,
    mr_gland: Source | None = None,
    trus_gland: Source | None = None,
    *,
    axes_confirmed: bool = False,
) -> Scans:
    problems = Problems()
    volumes: dict[str, Volume] = {}
    for role, title, read, scan, gland in (
        ("mr", "MR", read_image, mr, mr_gland),
        ("trus", "Ultrasound", read_ultrasound, trus, trus_gland),
    ):
        with problems.about(title):
            volume = read(source_of(scan))
            volumes[role] = replace(volume, axes_are_stated=volume.axes_are_stated or axes_confirmed)
            if gland is not None:
                volumes[f"{role}_gland"] = _read_mask(source_of(gland), volume)
    problems.raise_any()
    return Scans(**volumes)


def source_of(given: Source) -> VolumeSource:
    """A path, or the JSON with which a case file chooses a series, a segment or values inside one."""
    try:
        if isinstance(given, str) and re.match(r"\s*\{.*path.*:", given, re.DOTALL):
            return VolumeSource.model_validate_json(given)
        return VolumeSource.model_validate(given)
    except ValidationError as error:
        raise InputError(
            f"{given!r} names no volume. Give a path, or JSON in single quotes: "
            + """'{"path": "a.nrrd", "value": 1}'."""
        ) from error


def unless_as_found(trus_gland: Source | None) -> Source | None:
    """A result's own contour, unedited, tells the networks nothing new, and must not narrow the estimate."""
    path = source_of(trus_gland).path if trus_gland else None
    if path and path.name == TRUS_GLAND_FILE and path.is_file() and is_as_written(path):
        return trus_gland if "trus_gland" in TrusRecord.read(path.parent).inputs else None
    return trus_gland


def read_pairs(path: str | Path | None, scans: Scans) -> PointPairs:
    if not path:
        return NO_PAIRS
    pairs = PointPairs(*read_landmark_pairs(Path(path)))
    for name, scan, points_lps in (("MR", scans.mr, pairs.mr_lps), ("ultrasound", scans.trus, pairs.trus_lps)):
        # A point at the very apex may lie just beyond the sweep.
        if not is_within(scan.grid, points_lps).any():
            raise InputError(f"{path} has no point within the {name}. Check that it is this patient's, and in LPS.")
    return pairs


def read_marks(given: Source | None, scan: Volume, name: str) -> Marks | None:
    """A table or Slicer list of points on this scan, or a mask."""
    if not given:
        return None
    source = source_of(given)
    if source.path.suffix.lower() in _TABLE_ENDINGS or is_markups(source.path):
        marks = _read_points(source.path, scan, name)
    else:
        marks = centres_of(_read_mask(source, scan), name)
    if not 0 < len(marks.names) <= MAX_MARKS:
        raise InputError(f"{source.path} marks {len(marks.names)} places. Give 1 to {MAX_MARKS}, or use map-points.")
    return marks


def write_scans(result: TrusResult, scans: Scans) -> None:
    """`scans` holds the contours that were used, whether given or found."""
    (result.folder / MR_FILE).parent.mkdir()
    on_mr = onto_mr(scans.trus, result.transform, scans.mr.grid)
    volumes = {MR_FILE: scans.mr, MR_GLAND_FILE: scans.mr_gland, TRUS_ON_MR_FILE: on_mr}
    for name, volume in (volumes | {TRUS_GLAND_FILE: scans.trus_gland}).items():
        if volume:
            write_volume(volume, result.folder / name)


def write_marks(result: TrusResult, scans: Scans, targets: Marks | None, cores: Marks | None) -> None:
    """Carry them over, and note them in the result's record."""
    folder, transform = result.folder, result.transform
    if targets:
        on_trus = transform.fixed_to_moving(targets.points_lps)
        _note_points(result, "target", targets.names, targets.points_lps, on_trus)
        if not is_within(scans.trus.grid, on_trus).all():
            text = "A target lies beyond the ultrasound. Check the pose, and that the sweep covers it."
            result.record.reasons.append(Reason(code="target-outside", text=text))
        if targets.mask:
            write_volume(targets.mask, folder / MR_TARGETS_FILE)
            write_volume(onto_trus(targets.mask, transform, scans.trus.grid), folder / f"{TARGETS_ON_TRUS}.nii.gz")
    if cores:
        _note_points(result, "core", cores.names, transform.moving_to_fixed(cores.points_lps), cores.points_lps)
        if cores.mask:
            write_volume(onto_mr(cores.mask, transform, scans.mr.grid), folder / f"{CORES_ON_MR}.nii.gz")
    for kind, stem, side in (("target", TARGETS_ON_TRUS, "trus_lps"), ("core", CORES_ON_MR, "mr_lps")):
        if points := [point for point in result.record.points if point.kind == kind]:
            names, places, margins_mm = ([getattr(each, key) for each in points] for key in ("name", side, "margin_mm"))
            write_carried_points(
                folder / f"{stem}.csv", names, np.array(places), np.array(margins_mm, float), result.record.state
            )


def _note_points(result: TrusResult, kind: PointKind, names: list[str], on_mr: Array, on_trus: Array) -> None:
    margins_mm = [None if np.isnan(each) else round(float(each), 1) for each in result.margins_mm(on_mr)]
    result.record.points += [
        MarkedPoint(kind=kind, name=name, mr_lps=tuple(mr), trus_lps=tuple(trus), margin_mm=margin_mm)
        for name, mr, trus, margin_mm in zip(names, on_mr, on_trus, margins_mm, strict=True)
    ]


def _read_mask(source: VolumeSource, scan: Volume) -> Volume:
    return Volume(read_mask(source, scan.grid, scan.frame_of_reference), scan.grid)


def _read_points(path: Path, scan: Volume, name: str) -> Marks:
    table = read_point_table(path, LPS_COLUMNS)
    points_lps, headings = table.points(LPS_COLUMNS), {heading.casefold() for heading in table.header}
    for row in np.flatnonzero(~is_within(scan.grid, points_lps))[:1]:
        raise table.error_at(int(row), "the point lies outside its scan. Check that it is this patient's, and in LPS.")
    typed = next((table.texts(heading) for heading in _NAME_HEADINGS if heading in headings), [""] * len(points_lps))
    return Marks([text or f"{name} {place + 1}" for place, text in enumerate(typed)], points_lps)
