"""Each section in the scene: a small copy of its slide, and its outlines as segments.

Sections lie far above the patient, where no MRI view cuts them. One transform stands the chosen one upright, as an
axial MRI is viewed, so flipping and turning resample nothing and the view's side letters hold for it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import slicer

from prosregnet.geometry.affine import Array, Mask, affine_from, resized_to_original
from prosregnet.histology.case.labels import CANCER, GLAND, role_of
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.io.palette import GREY, label_colours, rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import segments, transforms, volumes
from prosregnet.scene.histology.draft import Draft, DraftSection, Outline, fingerprint
from prosregnet.scene.state import Node, SceneState
from prosregnet.worker.messages.histology_inputs import OutlineKind, SectionRead

CENTRE_LPS = np.array([0.0, 0.0, 3000.0])
SPAN_MM = 60.0
"""A slide's longer side is shown this long whatever its pixel size, which is often unknown or wrong."""

_TITLES = {"mask": "Tissue", "exclude": "Torn border"}


def orientation_of(section: DraftSection) -> Orientation:
    """What a fragment leaves open is as it was assembled."""
    entry, lie = section.entry, section.lie or Orientation()
    flip = lie.flip if entry.flip is None else entry.flip
    return Orientation(flip, lie.rotation_deg if entry.rotation_deg is None else entry.rotation_deg)


def section_to_view(section: DraftSection) -> Array:
    """From the pixels of the section's file to the left and posterior coordinates at which it is shown."""
    matrix: Array = orientation_of(section).section_to_upright @ _section_to_node(section)
    return matrix


def _section_to_node(section: DraftSection) -> Array:
    scale = SPAN_MM / max(section.size)
    return affine_from(np.eye(2) * scale, -scale * (np.array(section.size) - 1) / 2)


@dataclass(frozen=True, eq=False)
class Edit:
    """An outline that was drawn, changed or deleted in the scene."""

    kind: OutlineKind
    name: str
    mask: Mask


class SectionNodes:
    def __init__(self, state: SceneState) -> None:
        self._state = state
        self._fingerprints: dict[tuple[int, str], tuple[int, str]] = {}

    def picture_node(self, section: DraftSection) -> Node | None:
        return self._state.node(f"picture-{section.key}")

    def outlines_node(self, section: DraftSection) -> Node | None:
        return self._state.node(f"outlines-{section.key}")

    def picture(self, section: DraftSection) -> Array | None:
        node = self.picture_node(section)
        return slicer.util.arrayFromVolume(node)[0] if node else None

    def stand_upright(self, section: DraftSection) -> None:
        upright = np.eye(3)
        upright[:2, :2] = orientation_of(section).section_to_upright[:2, :2]
        upright[2, 2] = np.linalg.det(upright)  # A flip turns the slide over, as a hand would.
        node, matrix = self._upright_node(), np.linalg.inv(affine_from(upright, CENTRE_LPS))
        if not np.allclose(transforms.fixed_to_moving_lps(node), matrix):  # Every section would be cut anew.
            transforms.set_fixed_to_moving_lps(node, matrix)

    def style_outlines(self, section: DraftSection, draft: Draft) -> None:
        """Show or hide the tissue's outline, and colour each class by the role that it has now."""
        node = self.outlines_node(section)
        for segment_id, outline in section.outlines.items():
            if node and (segment := node.GetSegmentation().GetSegment(segment_id)):
                segment.SetColor(*_colour_of(outline, draft))
                if outline.kind == "mask":
                    node.GetDisplayNode().SetSegmentVisibility(segment_id, draft.view.tissue)

    def load(self, section: DraftSection, read: SectionRead, draft: Draft, replaced: tuple[str, str] | None) -> None:
        """Show what the worker read. Edits in the scene stay, unless the picture or that very outline was replaced."""
        picture_fingerprint = fingerprint(read.picture, list(read.size))
        edits = self.edits(section) if picture_fingerprint == section.picture_fingerprint else []
        section.size, section.picture_fingerprint = read.size, picture_fingerprint
        section.stain_classes = read.stain_classes

        self.remove(section)
        node = self._state.own_node(f"picture-{section.key}", volumes.COLOUR, f"Section {section.id}")
        volumes.update_volume_node(node, self._as_volume(section, read.picture))
        outlines = self._state.own_node(f"outlines-{section.key}", segments.SEGMENTATION, f"{section.id} outlines")
        for each in (node, outlines):
            each.SetAndObserveTransformNodeID(self._upright_node().GetID())
        segments.show_outlines(outlines)
        section.outlines = {}
        for outline in read.outlines:
            self._add(section, outline.kind, outline.name, outline.mask, draft)
        for edit in edits:
            if replaced not in ((edit.kind, edit.name), (edit.kind, "")):
                segment_id = self.segment_for(section, edit.kind, edit.name, draft)
                segments.set_segment(outlines, segment_id, self._as_volume(section, edit.mask), ())

    def remove(self, section: DraftSection) -> None:
        for role in ("picture", "outlines"):
            self._state.remove_node(f"{role}-{section.key}")

    def segment_for(self, section: DraftSection, kind: OutlineKind, name: str, draft: Draft) -> str:
        """The id of an outline's segment, which is added empty if there is none. Left empty, it counts as not given."""
        node, picture = self.outlines_node(section), self.picture(section)
        assert picture is not None
        for segment_id, outline in section.outlines.items():
            if (outline.kind, outline.name) == (kind, name):
                if segment_id not in segments.segment_ids(node):
                    self._draw(section, segment_id, np.zeros(picture.shape[:2], bool), draft)
                return segment_id
        return self._add(section, kind, name, np.zeros(picture.shape[:2], bool), draft)

    def current_outlines(self, section: DraftSection) -> dict[str, Outline]:
        """Each segment as it is now. One that the user added is a label of its name."""
        node = self.outlines_node(section)
        if node is None or self.picture_node(section) is None:
            return section.outlines
        now = {}
        for segment_id in dict.fromkeys([*section.outlines, *segments.segment_ids(node)]):
            loaded = section.outlines.get(segment_id)
            name = loaded.name if loaded else node.GetSegmentation().GetSegment(segment_id).GetName()
            content = self._fingerprint(section, segment_id)
            if loaded or content:
                now[segment_id] = Outline(kind=loaded.kind if loaded else "label", name=name, fingerprint=content)
        return now

    def edits(self, section: DraftSection) -> list[Edit]:
        return [
            Edit(outline.kind, outline.name, self._mask(section, segment_id))
            for segment_id, outline in self.current_outlines(section).items()
            if outline != section.outlines.get(segment_id)
        ]

    def _add(self, section: DraftSection, kind: OutlineKind, name: str, mask: Mask, draft: Draft) -> str:
        segment_id = f"outline-{len(section.outlines)}"
        section.outlines[segment_id] = Outline(kind=kind, name=name, fingerprint=_content(mask))
        self._draw(section, segment_id, mask, draft)
        return segment_id

    def _draw(self, section: DraftSection, segment_id: str, mask: Mask, draft: Draft) -> None:
        outline = section.outlines[segment_id]
        title = _TITLES.get(outline.kind, outline.name)
        volume = self._as_volume(section, mask)
        segments.set_segment(self.outlines_node(section), segment_id, volume, _colour_of(outline, draft), title)
        changed_at = segments.modified_time(self.outlines_node(section), segment_id)
        self._fingerprints[section.key, segment_id] = changed_at, _content(mask)

    def _mask(self, section: DraftSection, segment_id: str) -> Mask:
        node, grid = self.outlines_node(section), volumes.grid_of_node(self.picture_node(section))
        if segment_id not in segments.segment_ids(node):
            return np.zeros(grid.shape[1:], bool)
        mask: Mask = segments.mask_from_segment(node, segment_id, grid)[0]
        return mask

    def _fingerprint(self, section: DraftSection, segment_id: str) -> str:
        changed_at = segments.modified_time(self.outlines_node(section), segment_id)
        known = self._fingerprints.get((section.key, segment_id))
        if known is None or known[0] != changed_at:
            known = self._fingerprints[section.key, segment_id] = changed_at, _content(self._mask(section, segment_id))
        return known[1]

    def _as_volume(self, section: DraftSection, picture: Array) -> Volume:
        picture_to_section = resized_to_original(picture.shape[1::-1], section.size)
        return volumes.picture_volume(picture, _section_to_node(section) @ picture_to_section)

    def _upright_node(self) -> Node:
        return self._state.own_node("upright", transforms.LINEAR, "Section orientation")


def _colour_of(outline: Outline, draft: Draft) -> Sequence[float]:
    role = role_of(outline.name, draft.classes)
    label = GLAND if outline.kind == "mask" else str(role) if role in (CANCER, "urethra") else outline.name
    return rgb_fractions(GREY if outline.kind == "exclude" else label_colours([label])[label])


def _content(mask: Mask) -> str:
    """Empty for an empty mask."""
    return fingerprint(np.packbits(mask)) if mask.any() else ""
