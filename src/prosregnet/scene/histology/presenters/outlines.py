"""A section's further files, drawing on it, and what its annotation classes mean."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.histology.case.labels import CANCER, LANDMARKS, PEN_OUTLINE, URETHRA, role_of
from prosregnet.histology.case.model import Role, Section, Stain
from prosregnet.scene.histology.display import Display
from prosregnet.scene.histology.session import Question, Session
from prosregnet.worker.messages.histology_inputs import OutlineKind, ReadSections, SectionRead

_PEN_ROLES: dict[Role, str] = {"cancer": "Cancer", "ignore": "Something else: ignore it"}


@dataclass(frozen=True)
class Part:
    """Something that a section can have: a key of its entry and, for `labels` and `stains`, which one."""

    title: str
    key: str
    name: str = ""

    @property
    def outline_kind(self) -> OutlineKind | None:
        kinds: dict[str, OutlineKind] = {
            "mask": "mask",
            "exclude": "exclude",
            "labels": "label",
            "annotations": "class",
        }
        return kinds.get(self.key)

    @property
    def can_be_drawn(self) -> bool:
        return self.outline_kind not in (None, "class")


PARTS = (
    Part("Cancer mask", "labels", CANCER),
    Part("Annotations", "annotations"),
    Part("Tissue mask", "mask"),
    Part("Torn border", "exclude"),
    Part("Urethra mask", "labels", URETHRA),
    Part("Landmark mask", "labels", LANDMARKS),
    Part("Re-stained slide", "stains"),
    Part("Image", "image"),
)


class OutlinesPresenter:
    def __init__(self, session: Session, display: Display) -> None:
        self._session, self._display = session, display

    def files(self) -> list[tuple[Part, Path]]:
        """Those of the chosen section."""
        if self._session.current is None:
            return []
        entry = self._session.current.entry
        single = [part for part in PARTS[::-1] if part.key not in ("labels", "stains")]
        files = [(part, Path(path)) for part in single if (path := getattr(entry, part.key))]
        files += [(Part(f"Label {name}", "labels", name), Path(path)) for name, path in entry.labels.items()]
        return files + [(Part("Stain", "stains", str(place)), each.image) for place, each in enumerate(entry.stains)]

    def look_at(self, part: Part) -> None:
        self._session.draft.view.tissue = part.key == "mask"
        self._session.changed()

    def load(self, part: Part, path: Path, stain_annotations: Path | None = None) -> None:
        entry = self._session.chosen_section().entry.model_copy(deep=True)
        if part.key == "stains":
            entry.stains.append(Stain(image=path, annotations=stain_annotations))
        elif part.key == "labels":
            entry.labels[part.name] = path
        else:
            setattr(entry, part.key, path)
        self._read(entry, part)

    def unload(self, part: Part) -> None:
        entry = self._session.chosen_section().entry.model_copy(deep=True)
        if part.key == "stains":
            del entry.stains[int(part.name)]
        elif part.key == "labels":
            del entry.labels[part.name]
        else:
            setattr(entry, part.key, None)
        if entry.image is None and entry.mask is None:
            raise InputError("A section needs an image or a tissue mask. Load another, or remove the section.")
        self._read(entry, part)

    def draw(self, part: Part) -> None:
        session = self._session
        section = session.chosen_section()
        picture, outlines = session.section_nodes.picture_node(section), session.section_nodes.outlines_node(section)
        if picture is None or outlines is None:
            raise InputError(f"Section {section.id} was deleted from the scene. Load its image again.")
        assert part.outline_kind is not None
        segment_id = session.section_nodes.segment_for(section, part.outline_kind, part.name, session.draft)
        session.draft.view.outlines = True
        session.changed()
        self._display.draw_on_section(segment_id)

    def set_pixel_size(self, micrometres: float) -> None:
        self._session.chosen_section().entry.pixel_size_um = micrometres or None
        self._session.changed()

    def classes(self) -> dict[str, Role | None]:
        """The role of every class in the case, but for labels that are named after their role."""
        session, names = self._session, set(self._session.draft.classes)
        for section in session.draft.sections:
            names.update(section.stain_classes)
            for outline in session.section_nodes.current_outlines(section).values():
                if outline.kind == "class" or outline.name not in ("", CANCER, URETHRA, LANDMARKS):
                    names.add(outline.name)
        return {name: role_of(name, session.draft.classes) for name in sorted(names)}

    def set_role(self, name: str, role: Role | None) -> None:
        draft = self._session.draft
        draft.classes = {each: kept for each, kept in draft.classes.items() if each.casefold() != name.casefold()}
        if role:
            draft.classes[name] = role
        self._session.changed()

    def question_about_pen(self) -> Question | None:
        """It stays open while a proposed outline has no role."""
        if self.classes().get(PEN_OUTLINE, "ignore") is not None:
            return None
        return Question(
            "Look at the outline in pen on every section. What is it?",
            list(_PEN_ROLES.values()),
            lambda index: self.set_role(PEN_OUTLINE, list(_PEN_ROLES)[index]),
        )

    def _read(self, entry: Section, part: Part) -> None:
        """The section changes only once its new files have proved readable."""
        session = self._session
        section = session.chosen_section()

        def show(reads: list[SectionRead]) -> None:
            replaced = (part.outline_kind, part.name) if part.outline_kind else None
            earlier_picture = section.picture_fingerprint
            section.entry = entry
            session.section_nodes.load(section, reads[0], session.draft, replaced)
            if section.picture_fingerprint != earlier_picture:
                entry.side_confirmed, section.flip_confidence = False, None
            session.changed()

        session.jobs.run(ReadSections([entry], session.draft.classes), show, title="Reading")
