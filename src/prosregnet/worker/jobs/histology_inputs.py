"""Reading a histology case, or a part of one, into what the ProsRegNet module puts in the scene."""

from pathlib import Path
from typing import Any

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import resized_to_original
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.outlines import Region, mask_of
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Case, Section
from prosregnet.histology.case.radpathfusion import import_study
from prosregnet.histology.inputs.mri import read_mri
from prosregnet.histology.inputs.sections import read_section
from prosregnet.io.class_names import Spellings
from prosregnet.io.dicom.frames import read_frames
from prosregnet.io.dicom.images import list_series
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.volumes.segmentations import read_segments
from prosregnet.io.volumes.sources import VolumeSource, is_dicom, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.progress import Progress, portion

Answer = dict[str, Any]

_PICTURE_SIDE = 1024
_MASK_ONLY_GREY = 200
_MOST_LABELS = 255


def demo(folder: str, progress: Progress) -> Answer:
    progress(0, "Generating a phantom")
    return open_case(str(write_phantom(Path(folder)).case_path), portion(progress, 0.4, 1))


def open_case(path: str, progress: Progress) -> Answer:
    return _read_whole(read_case(Path(path)), progress)


def open_study(path: str, progress: Progress) -> Answer:
    """A RadPathFusion study, as a case."""
    study = import_study(Path(path))
    if study.missing:
        raise InputError(*(f"Not found: {file}" for file in study.missing))
    return _read_whole(study.case, progress) | {"notes": study.notes}


def choices(path: str, is_mask: bool) -> list[Answer]:
    """What a file or DICOM folder holds: for each a `text`, and the `source` that picks it."""
    file = Path(path)
    picks: list[tuple[str, Answer]] = []
    if not is_mask:
        picks = [(text, {"series": key}) for key, text in list_series(file).items()] if is_dicom(file) else []
    elif is_dicom(file):
        header = next((frame.header for frame in read_frames(file) if "SegmentSequence" in frame.header), None)
        segments = [each for each in header.SegmentSequence if each.SegmentNumber] if header else []
        picks = [(str(each.get("SegmentLabel", "")), {"value": [int(each.SegmentNumber)]}) for each in segments]
    elif names := [segment.name for segment in read_segments(file)[0]]:
        picks = [(name, {"segment": [name]}) for name in names]
    elif len(values := np.unique(read_volume(file).array)) <= _MOST_LABELS:
        picks = [(f"Label {value:g}", {"value": [int(value)]}) for value in values if value]
    if len(picks) < 2:
        return [{"text": "", "source": {"path": path}}]
    if is_mask:
        (key,) = picks[0][1]
        picks.append(("All of them, joined", {key: [pick[key][0] for _, pick in picks]}))
    return [{"text": text, "source": {"path": path, **pick}} for text, pick in picks]


def read_t2(source: Answer) -> Answer:
    return _t2_answer(read_image(VolumeSource.model_validate(source)))


def read_onto_t2(source: Answer, is_mask: bool, size: list[int], index_to_lps: Any, frame: str | None) -> Answer:
    """A mask or a further series, on the T2's grid."""
    given, grid = VolumeSource.model_validate(source), VolumeGrid(tuple(size), index_to_lps)
    if is_mask:
        return {"voxels": read_mask(given, grid, frame), "notes": []}
    series = read_series(given, Volume(np.zeros(grid.shape, bool), grid, frame))
    return {"voxels": series.volume.array, "notes": series.review}


def read_sections(entries: list[Answer], classes: Answer, progress: Progress) -> list[Answer]:
    problems, answers = Problems(), []
    for number, entry in enumerate(map(Section.model_validate, entries)):
        progress(number / len(entries), f"Reading section {entry.id}")
        with problems.about(f"Section {entry.id}"):
            answers.append(_read_section(entry, classes))
    problems.raise_any()
    return answers


def _read_whole(case: Case, progress: Progress) -> Answer:
    progress(0, "Reading the MRI")
    problems = Problems()
    mri = read_mri(case, problems)
    sections = []
    for name, entry in zip(case.section_ids, case.sections, strict=True):
        entry.id = name
        with problems.about(f"Section {name}"):
            if mri and (index := mri.stated_slice(entry)) is not None and entry.mri_position_lps is None:
                centre_mm = mri.gland_on(mri.level(index)).centroid.coords[0]
                entry.mri_position_lps = tuple(mri.stack.plane(index).to_lps(centre_mm).tolist())
    with problems.about():
        entries = [entry.model_dump() for entry in case.sections]
        sections = read_sections(entries, case.classes, portion(progress, 0.2, 1))
    problems.raise_any()
    assert mri is not None
    # `mri.labels` is joined by role; the module keeps each under the name that the case gives it.
    labels = {name: read_mask(source, mri.t2.grid) for name, source in case.mri_labels.items()}
    return {
        "case": case.model_dump(mode="json"),
        "t2": _t2_answer(mri.t2),
        "gland": mri.gland,
        "labels": labels,
        "series": {name: series.volume.array for name, series in mri.series.items()},
        "sections": sections,
        "notes": [],
    }


def _t2_answer(t2: Volume) -> Answer:
    return {
        "voxels": t2.array,
        "index_to_lps": t2.grid.index_to_lps,
        "frame": t2.frame_of_reference,
        "ascends": AxialStack(t2.grid).ascends,
    }


def _read_section(entry: Section, classes: Answer) -> Answer:
    try:
        section = read_section(str(entry.id), entry, classes, Spellings())
    except InputError:
        if not entry.image or any((entry.mask, entry.annotations, entry.exclude, entry.labels, entry.stains)):
            raise
        # If the image itself is sound, its tissue was too faint to find, and the user can draw it.
        with open_slide(entry.image) as slide:
            picture = slide.thumbnail(_PICTURE_SIDE)
            blank = {"kind": "mask", "name": "", "mask": np.zeros(picture.shape[:2], bool)}
            return {"picture": picture, "size": slide.size, "outlines": [blank], "stain_classes": []}

    reduction = max(1.0, max(section.size) / _PICTURE_SIDE)
    width, height = (max(1, round(side / reduction)) for side in section.size)
    if section.thumbnail is not None:
        height, width = section.thumbnail.shape[:2]

    def outline(kind: str, name: str, region: Region) -> Answer:
        mask = mask_of(region, (width, height), resized_to_original((width, height), section.size))
        return {"kind": kind, "name": name, "mask": mask}

    outlines = [outline("mask", "", section.gland)]
    outlines += [] if section.excluded is None else [outline("exclude", "", section.excluded)]
    for number, (name, region) in enumerate(section.drawn):
        outlines.append(outline("label" if number < len(entry.labels) else "class", name, region))
    silhouette = np.dstack([outlines[0]["mask"] * np.uint8(_MASK_ONLY_GREY)] * 3)
    return {
        "picture": silhouette if section.thumbnail is None else section.thumbnail,
        "size": section.size,
        "outlines": outlines,
        "stain_classes": sorted({name for stain in section.stain_outlines for name in stain}),
    }
