"""What the module is working on, and how a saved scene keeps it."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
import slicer

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.scene.state import SceneState
from prosregnet.scene.volumes import SCALAR
from prosregnet.worker.messages.restain import SlideRole


class Stage(StrEnum):
    UNALIGNED = "unaligned"
    CHECKED = "checked"
    EDITED = "edited"


@dataclass(frozen=True)
class SlideFile:
    path: str
    size: tuple[int, int]
    pixel_size_um: float | None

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
    """The two slides by role, how they are aligned, and the outlines to carry between them."""

    slides: dict[str, SlideFile] = field(default_factory=dict)
    alignment: Alignment = field(default_factory=Alignment)
    annotations: str | None = None
    annotations_on: SlideRole = "moving"
    class_colours: dict[str, str] = field(default_factory=dict)

    def save(self, state: SceneState) -> None:
        transform = self.alignment.transform.as_values()
        if (displacements := transform.pop("displacements", None)) is None:
            state.remove_node("deformation")
        else:  # Too many numbers for the scene's text.
            node = state.own_node("deformation", SCALAR, "Slide deformation", hidden=True)
            slicer.util.updateVolumeFromArray(node, np.ascontiguousarray(np.moveaxis(displacements, 2, 0)))
        slides = {role: asdict(slide) for role, slide in self.slides.items()}
        state.write(
            {
                "slides": slides,
                "placement": vars(self.alignment) | {"transform": transform},
                "annotations": self.annotations,
                "annotations_on": self.annotations_on,
                "class_colours": self.class_colours,
            }
        )

    @classmethod
    def load(cls, state: SceneState) -> Self:
        saved = state.read()
        if not saved:
            return cls()
        alignment, node = saved.pop("placement"), state.node("deformation")
        if node is not None:
            alignment["transform"]["displacements"] = np.moveaxis(slicer.util.arrayFromVolume(node), 0, 2).copy()
        alignment |= {
            "transform": SlideTransform.from_values(alignment["transform"]),
            "stage": Stage(alignment["stage"]),
        }
        slides = {role: SlideFile(**slide | {"size": tuple(slide["size"])}) for role, slide in saved["slides"].items()}
        saved |= {"slides": slides, "alignment": Alignment(**alignment)}
        return cls(**saved)
