"""What the module is working on, and how a saved scene keeps it."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import slicer

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.stain_names import stain_in
from prosregnet.scene.state import SceneState
from prosregnet.scene.volumes import SCALAR
from prosregnet.worker.messages.restain import PlacedSlide


class Stage(StrEnum):
    UNALIGNED = "unaligned"
    CHECKED = "checked"
    EDITED = "edited"


@dataclass(frozen=True)
class SlideFile:
    path: str
    size: tuple[int, int]
    pixel_size_um: float | None
    channels: list[str] = field(default_factory=list)

    def stands_for(self, earlier: "SlideFile") -> bool:
        """Whether this is the same file, perhaps found again after it was moved."""
        old, new = Path(earlier.path), Path(self.path)
        return self.size == earlier.size and (old == new or (old.name == new.name and not old.exists()))


@dataclass(frozen=True)
class Alignment:
    """Where the moving slide lies, and what is known of that."""

    transform: SlideTransform = field(default_factory=SlideTransform.of)
    stage: Stage = Stage.UNALIGNED
    summary: str = "Not aligned yet."
    review: list[str] = field(default_factory=list)
    search_options: dict[str, Any] | None = None
    """Set if a search alone gave this, so that an export can repeat it and keep all its doubts."""

    @classmethod
    def centred(cls, fixed: SlideFile, moving: SlideFile) -> Self:
        scale = max(moving.size) / max(fixed.size)
        if fixed.pixel_size_um and moving.pixel_size_um:
            scale = fixed.pixel_size_um / moving.pixel_size_um
        offset = (np.subtract(moving.size, 1) - scale * np.subtract(fixed.size, 1)) / 2
        return cls(SlideTransform(affine_from(scale * np.eye(2), offset)))


@dataclass
class SlidePairing:
    """The slides, how each lies on the fixed one, and the outlines to carry. Keys are "fixed", "moving", "moving2"…"""

    slides: dict[str, SlideFile] = field(default_factory=dict)
    alignments: dict[str, Alignment] = field(default_factory=dict)
    """Of each moving slide, once there is a fixed one."""
    selected: str = "moving"
    """The slide that a person adjusts."""
    channel: str | None = None
    annotations: str | None = None
    annotations_on: str = "moving"
    class_colours: dict[str, str] = field(default_factory=dict)

    @property
    def moving_keys(self) -> list[str]:
        return [key for key in self.slides if key != "fixed"]

    @property
    def alignment(self) -> Alignment:
        return self.alignments.get(self.selected, Alignment())

    @property
    def channels(self) -> list[str]:
        return list(dict.fromkeys(name for slide in self.slides.values() for name in slide.channels))

    @property
    def review(self) -> list[str]:
        return [
            f"{self.title_of(key)}: {reason}" if len(self.alignments) > 1 else reason
            for key, alignment in self.alignments.items()
            for reason in alignment.review
        ]

    def unused_key(self) -> str:
        return next(key for n in count(1) if (key := f"moving{n}" if n > 1 else "moving") not in self.slides)

    def title_of(self, key: str) -> str:
        """Without the file's name, which may be a patient's."""
        if key == "fixed" or len(self.moving_keys) < 2:
            return "Fixed" if key == "fixed" else "Moving"
        fixed_name = Path(self.slides["fixed"].path).name if "fixed" in self.slides else ""
        stain = stain_in(Path(self.slides[key].path).name, fixed_name)
        return f"Slide {self.moving_keys.index(key) + 1}{f' ({stain})' if stain else ''}"

    def placed(self, key: str) -> PlacedSlide:
        return PlacedSlide(self.slides[key].path, self.alignments.get(key, Alignment()).transform)

    def save(self, state: SceneState) -> None:
        placements, unused = {}, set(state.roles("deformation"))
        for key, alignment in self.alignments.items():
            transform = alignment.transform.as_values()
            if (displacements := transform.pop("displacements", None)) is not None:  # Too many for the scene's text.
                node = state.own_node(_deformation_role(key), SCALAR, "Slide deformation", hidden=True)
                slicer.util.updateVolumeFromArray(node, np.ascontiguousarray(np.moveaxis(displacements, 2, 0)))
                unused.discard(_deformation_role(key))
            placements[key] = vars(alignment) | {"transform": transform}
        for role in unused:
            state.remove_node(role)
        slides = {key: asdict(slide) for key, slide in self.slides.items()}
        state.write(vars(self) | {"slides": slides, "alignments": placements})

    @classmethod
    def load(cls, state: SceneState) -> Self:
        saved = state.read()
        if not saved:
            return cls()
        if only := saved.pop("placement", None):  # Scenes of the first release have one moving slide.
            saved["alignments"] = {"moving": only} if len(saved["slides"]) == 2 else {}
        for key, values in saved["alignments"].items():
            if (node := state.node(_deformation_role(key))) is not None:
                values["transform"]["displacements"] = np.moveaxis(slicer.util.arrayFromVolume(node), 0, 2).copy()
            values |= {"transform": SlideTransform.from_values(values["transform"]), "stage": Stage(values["stage"])}
        slides = {key: SlideFile(**slide | {"size": tuple(slide["size"])}) for key, slide in saved["slides"].items()}
        alignments = {key: Alignment(**values) for key, values in saved["alignments"].items()}
        saved.update(slides=slides, alignments=alignments)
        return cls(**saved)


def _deformation_role(key: str) -> str:
    return key.replace("moving", "deformation")
