"""The draft as a case for the worker. What exists only in the scene goes along, to be written to files first."""

from pathlib import Path
from typing import Any

import numpy as np

from prosregnet.errors import InputError
from prosregnet.histology.case.model import Case, Picture, Section
from prosregnet.io.file_names import safe_stem
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.draft import DraftSection, fingerprint
from prosregnet.scene.histology.mri_nodes import GLAND, T2
from prosregnet.scene.histology.session import Session
from prosregnet.worker.messages.histology import AnnotationFile, MaskFile, SceneCase, SceneFiles, VolumeFile
from prosregnet.worker.messages.histology_assembly import Assemble

EDITED_KEYS = {"id", "mri", "gland", "mri_labels", "mri_series", "classes", "cutting", "sections"}


def case_request(session: Session, folder: Path) -> SceneCase:
    """Files in `folder` are named by content, so none replaces a different one."""
    session.survey_mri()
    mri, draft = mri_nodes.require(session.mri, gland=True), session.draft
    session.chosen_section()
    files: SceneFiles = []
    sources = {}
    for slot, content in mri.fingerprints.items():
        if content == draft.mri[slot].found:  # Found again, it brings its zones and its doubts into the result.
            continue
        if source := mri_nodes.unchanged_source(draft.mri[slot], content):
            sources[slot] = source.model_dump(mode="json", exclude_none=True)
            continue
        volume = mri_nodes.read_slot(session.state, draft, slot, mri.stack.grid)
        assert volume is not None
        path = folder / f"{slot}-{content}.nrrd"
        files.append(VolumeFile(path, volume))
        sources[slot] = {"path": str(path)}

    sections = [_with_edits(session, section, folder, files) for section in draft.sections]
    if any(file.path == Path(sources[T2]["path"]) for file in files):
        for entry in sections:  # Its number was that of another file.
            entry.mri_slice = None
    case = draft.other_keys | {
        "id": draft.id or None,
        "mri": sources[T2],
        "gland": sources.get(GLAND),
        "mri_labels": {draft.mri[slot].name: each for slot, each in sources.items() if slot.startswith("label-")},
        "mri_series": {draft.mri[slot].name: each for slot, each in sources.items() if slot.startswith("series-")},
        "classes": draft.classes,
        "cutting": draft.cutting and draft.cutting.model_dump(),
        "sections": _joined(draft.sections, sections),
    }
    return SceneCase(Case.model_validate(case), files)


def assembly_request(session: Session, pieces: list[DraftSection]) -> Assemble:
    files: SceneFiles = []
    folder = session.jobs.new_folder()
    entries = [_with_edits(session, piece, folder, files) for piece in pieces]
    return Assemble(Section.model_validate(_joined(pieces, entries)[0]), entries, session.draft.classes, files)


def _joined(pieces: list[DraftSection], entries: list[Section]) -> list[dict[str, Any]]:
    """With each section's fragments together again."""
    sections: dict[str, dict[str, Any]] = {}
    for piece, entry in zip(pieces, entries, strict=True):
        keys = entry.model_dump(mode="json", exclude_defaults=True)
        if piece.fragment_of is None:
            sections[piece.id] = keys
            continue
        fragment = {key: keys.pop(key) for key in Picture.model_fields if key in keys}
        whole = sections.setdefault(piece.fragment_of, {"id": piece.fragment_of, "fragments": []})
        whole |= keys
        whole["fragments"].append(fragment | {"position": piece.position, "centre_mm": piece.centre_mm})
    return list(sections.values())


def _with_edits(session: Session, section: DraftSection, folder: Path, files: SceneFiles) -> Section:
    entry = section.entry.model_copy(deep=True)
    entry.corrections = session.valid_corrections(section)
    edits = session.section_nodes.edits(section)
    drawn: dict[tuple[str, str], Any] = {}
    for edit in edits:  # Segments of one name make one label.
        drawn[edit.kind, edit.name] = edit.mask | drawn.get((edit.kind, edit.name), False)

    for (kind, name), mask in drawn.items():
        if kind == "class":
            continue
        if kind == "mask" and not mask.any():
            raise InputError(f"Section {section.id} has no tissue. Draw it, or load a tissue mask.")
        path = folder / f"{safe_stem(f'{section.id}-{name or kind}')}-{fingerprint(np.packbits(mask))}.png"
        # Without an image, the mask's own size is the frame of the section's corrections.
        size = section.size if kind == "mask" and not entry.image else mask.shape[::-1]
        files.append(MaskFile(path, mask, size))
        if kind == "label":
            entry.labels[name] = path
        else:
            setattr(entry, kind, path)

    if edited := {name: mask for (kind, name), mask in drawn.items() if kind == "class"}:
        content = fingerprint(str(entry.annotations), *edited, *edited.values())
        path = folder / f"{safe_stem(section.id)}-outlines-{content}.geojson"
        assert entry.annotations is not None
        files.append(AnnotationFile(path, entry.annotations, entry.image, edited, section.size))
        entry.annotations = path
    return entry
