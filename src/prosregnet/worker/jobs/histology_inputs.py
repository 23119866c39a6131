"""Reading a histology case, or a part of one, into what the ProsRegNet module puts in the scene."""

from typing import Any

import numpy as np

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import resized_to_original
from prosregnet.geometry.outlines import Region, mask_of
from prosregnet.gland import finding
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.folder.ledger import Question
from prosregnet.histology.case.folder.listing import CASE_FILE
from prosregnet.histology.case.folder.survey import survey_folder
from prosregnet.histology.case.labels import PEN_OUTLINE
from prosregnet.histology.case.model import Case, Role, Section
from prosregnet.histology.case.radpathfusion import import_study
from prosregnet.histology.inputs.mri import read_mri
from prosregnet.histology.inputs.sections import read_section
from prosregnet.io.class_names import Spellings
from prosregnet.io.dicom.images import list_series
from prosregnet.io.dicom.segmentations import list_segments
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.volumes.segmentations import read_segments
from prosregnet.io.volumes.sources import VolumeSource, is_dicom, read_image, read_mask, read_series
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.progress import Progress, portion
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import histology_inputs as messages
from prosregnet.worker.messages.histology_inputs import (
    CaseRead,
    Choice,
    OutlineKind,
    OutlineMask,
    SectionRead,
    VoxelsRead,
)

_PICTURE_SIDE = 1024
_MASK_ONLY_GREY = 200
_MOST_LABELS = 255


@handles(messages.OpenDemo)
def open_demo(job: messages.OpenDemo, progress: Progress) -> CaseRead:
    progress(0, "Generating a phantom")
    return _read_whole(read_case(write_phantom(job.folder).case_path), [], portion(progress, 0.4, 1))


@handles(messages.OpenCase)
def open_case(job: messages.OpenCase, progress: Progress) -> CaseRead:
    return _read_whole(read_case(job.path), [], progress)


@handles(messages.OpenFolder)
def open_folder(job: messages.OpenFolder, progress: Progress) -> CaseRead | messages.Ambiguity:
    if (job.folder / CASE_FILE).is_file():
        return _read_whole(read_case(job.folder), [f"Opened the folder's {CASE_FILE}."], progress)
    try:
        survey = survey_folder(job.folder, take=job.take)
    except Question as question:
        first = question.choices[0]
        return messages.Ambiguity(first.role, first.names, first.details)
    notes = [*(f"Took {line}" for line in survey.taken), *(f"Left {line}" for line in survey.left)]
    return _read_whole(survey.case, notes, progress)


@handles(messages.OpenStudy)
def open_study(job: messages.OpenStudy, progress: Progress) -> CaseRead:
    study = import_study(job.path)
    if study.missing:
        raise InputError(*(f"Not found: {file}" for file in study.missing))
    return _read_whole(study.case, study.notes, progress)


@handles(messages.ListChoices)
def list_choices(job: messages.ListChoices, progress: Progress) -> list[Choice]:
    file, is_mask = job.path, job.is_mask
    picks: list[tuple[str, dict[str, Any]]] = []
    if not is_mask:
        picks = [(text, {"series": key}) for key, text in list_series(file).items()] if is_dicom(file) else []
        if not is_dicom(file) and (array := read_volume(file).array).ndim == 4:
            picks = [(f"Volume {number}", {"volume": number}) for number in range(array.shape[-1])]
    elif is_dicom(file):
        picks = [(name, {"value": [number]}) for number, name in list_segments(file).items()]
    elif names := [segment.name for segment in read_segments(file)[0]]:
        picks = [(name, {"segment": [name]}) for name in names]
    elif len(values := np.unique(read_volume(file).array)) <= _MOST_LABELS:
        picks = [(f"Label {value:g}", {"value": [int(value)]}) for value in values if value]
    if len(picks) < 2:
        return [Choice("", VolumeSource(path=file))]
    if is_mask:
        (key,) = picks[0][1]
        picks.append(("All of them, joined", {key: [pick[key][0] for _, pick in picks]}))
    return [Choice(text, VolumeSource(path=file, **pick)) for text, pick in picks]


@handles(messages.ReadT2)
def read_t2(job: messages.ReadT2, progress: Progress) -> Volume:
    return read_image(job.source)


@handles(messages.ReadOntoT2)
def read_onto_t2(job: messages.ReadOntoT2, progress: Progress) -> VoxelsRead:
    if job.is_mask:
        return VoxelsRead(read_mask(job.source, job.grid, job.frame_of_reference), [])
    series = read_series(job.source, Volume(np.zeros(job.grid.shape, bool), job.grid, job.frame_of_reference))
    return VoxelsRead(series.volume.array, series.review)


@handles(messages.FindGland)
def find_gland(job: messages.FindGland, progress: Progress) -> VoxelsRead:
    found = finding.find_gland(job.t2)
    doubts = [reason.text for reason in found.reasons]
    if not found.gland.any():
        raise InputError(*doubts or ["No gland was found. Check that this is the axial T2, or draw the gland."])
    return VoxelsRead(found.gland, doubts)


@handles(messages.ReadSections)
def read_sections(job: messages.ReadSections, progress: Progress) -> list[SectionRead]:
    problems, answers = Problems(), []
    for number, entry in enumerate(job.entries):
        progress(number / len(job.entries), f"Reading section {entry.id}")
        with problems.about(f"Section {entry.id}"):
            answers.append(_read_section(entry, job.classes))
    problems.raise_any()
    return answers


def _read_whole(case: Case, notes: list[str], progress: Progress) -> CaseRead:
    progress(0, "Reading the MRI")
    problems = Problems()
    mri = read_mri(case, problems)
    sections = []
    for name, entry in zip(case.section_ids, case.sections, strict=True):
        entry.id = name
        with problems.about(f"Section {name}"):
            if mri and entry.mri_position_lps is None and (index := mri.stated_slice(entry)) is not None:
                centre_mm = mri.gland_on(mri.level(index)).centroid.coords[0]
                entry.mri_position_lps = tuple(mri.stack.plane(index).to_lps(centre_mm).tolist())
    with problems.about():
        entries = [piece.entry for piece in messages.pieces_of(case)]
        sections = read_sections(messages.ReadSections(entries, case.classes), portion(progress, 0.2, 1))
    problems.raise_any()
    assert mri is not None
    # `mri.labels` is joined by role; the module keeps each under the name that the case gives it.
    labels = {name: read_mask(source, mri.t2.grid) for name, source in case.mri_labels.items()}
    series = {name: each.volume.array for name, each in mri.series.items()}
    return CaseRead(case, mri.t2, mri.gland, labels, series, sections, notes, [each.text for each in mri.gland_reasons])


def _read_section(entry: Section, classes: dict[str, Role]) -> SectionRead:
    try:
        section = read_section(str(entry.id), entry, classes, Spellings())
    except InputError:
        if not entry.image or any((entry.mask, entry.annotations, entry.exclude, entry.labels, entry.stains)):
            raise
        # If the image itself is sound, its tissue was too faint to find, and the user can draw it.
        with open_slide(entry.image) as slide:
            picture = slide.thumbnail(_PICTURE_SIDE)
            blank = OutlineMask("mask", "", np.zeros(picture.shape[:2], bool))
            return SectionRead(picture, slide.size, [blank], [])

    reduction = max(1.0, max(section.size) / _PICTURE_SIDE)
    width, height = (max(1, round(side / reduction)) for side in section.size)
    if section.thumbnail is not None:
        height, width = section.thumbnail.shape[:2]

    def outline(kind: OutlineKind, name: str, region: Region) -> OutlineMask:
        mask = mask_of(region, (width, height), resized_to_original((width, height), section.size))
        return OutlineMask(kind, name, mask)

    outlines = [outline("mask", "", section.gland)]
    outlines += [] if section.excluded is None else [outline("exclude", "", section.excluded)]
    for number, (name, region) in enumerate(section.drawn):
        # An edit of a class is written back to its annotation file, which an outline in pen has not.
        is_label = number < len(entry.labels) or (name == PEN_OUTLINE and entry.annotations is None)
        if is_label or not region.is_empty:
            outlines.append(outline("label" if is_label else "class", name, region))
    silhouette = np.dstack([outlines[0].mask * np.uint8(_MASK_ONLY_GREY)] * 3)
    stain_classes = sorted({name for stain in section.stain_outlines for name in stain})
    picture = silhouette if section.thumbnail is None else section.thumbnail
    return SectionRead(picture, section.size, outlines, stain_classes)
