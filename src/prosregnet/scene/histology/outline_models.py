"""The MRI's and the sections' outlines as smooth lines. Segments would be drawn as the steps of the MRI's voxels."""

from collections.abc import Iterable
from typing import Any

import shapely
import slicer

from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.solids import Outlined, solid_of
from prosregnet.histology.case.labels import CANCER, SAMPLED
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.draft import fingerprint
from prosregnet.scene.histology.session import Session
from prosregnet.scene.state import Node
from prosregnet.scene.surfaces import joined, set_surface, sheets, slab_triangles, slabs, smooth_surface, without_steps

_ON_MRI, _ON_SECTIONS = "line-mri-", "line-section-"
_CLOSE_FIT = 0.1
"""The pass band at which smoothing takes off the voxels' steps, and leaves a small lesion its size."""


class OutlineModels:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._drawn_from: dict[str, str] = {}
        self._walls: dict[int, tuple[Region, Array]] = {}
        """By the identity of each region on screen, which is held so that no other can take it."""

    def on_mri(self) -> list[Node | None]:
        return list(map(self._session.state.node, self._session.state.roles(_ON_MRI)))

    def on_sections(self) -> list[Node | None]:
        return list(map(self._session.state.node, self._session.state.roles(_ON_SECTIONS)))

    def solids(self) -> list[Node | None]:
        """The gland, the MRI's lesion, and cancer as it was outlined and as it is interpolated. Made on demand."""
        session, mri = self._session, mri_nodes.require(self._session.mri)
        roles = []
        for slot, opacity in ((mri_nodes.GLAND, 0.12), ("label-cancer", 0.5)):
            if slot in mri.masks and mri.masks[slot].any():
                roles.append(role := f"specimen-{slot}")
                if self._is_behind(role, mri.fingerprints[slot]):
                    surface = smooth_surface(Volume(mri.masks[slot], mri.stack.grid), _CLOSE_FIT)
                    self.draw(role, slot, surface, mri_nodes.colour_of(slot, session.draft), opacity=opacity)
        assessed = []
        for section in session.draft.sections:
            record, level = session.record_of(section), session.registered_level(section)
            if record and level and record.assessed and session.is_registered(section):
                outlines = session.drawing.outlines_of(section)
                kept = not session.verdict_of(section).rejects
                assessed += [Outlined(level, outlines.get(CANCER, shapely.Polygon()), outlines[SAMPLED])] * kept
        if any(not each.label.is_empty for each in assessed):
            roles += ["specimen-measured", "specimen-interpolated"]
            source = fingerprint(*((each.level.height_mm, each.label.wkb) for each in assessed))
            if self._is_behind(roles[-1], source):
                colour, (solid, _) = label_colours([CANCER])[CANCER], solid_of(assessed, mri.gland, mri.stack.grid)
                self.draw(roles[-2], "Cancer", sheets((each.level, each.label) for each in assessed), colour, bold=True)
                surface = smooth_surface(Volume(solid, mri.stack.grid), _CLOSE_FIT)
                self.draw(roles[-1], "Interpolated cancer", surface, colour, opacity=0.35)
        return list(map(session.state.node, roles))

    def update(self) -> None:
        """Only what has changed is drawn again."""
        state, wanted = self._session.state, {*self._draw_on_mri(), *self._draw_on_sections()}
        for role in {*state.roles(_ON_MRI), *state.roles(_ON_SECTIONS)} - wanted:
            state.remove_node(role)

    def _draw_on_mri(self) -> Iterable[str]:
        mri, draft = self._session.mri, self._session.draft
        for slot, mask in mri.masks.items() if mri else ():
            assert mri is not None
            role, pixel_mm = _ON_MRI + slot, mri.stack.pixel_mm.min()
            if mask.any() and self._is_behind(role, f"{mri.fingerprints[slot]} {draft.cutting is None}"):
                if draft.cutting:  # A plane at a slant would cut the slices' walls into dashes.
                    surface = smooth_surface(Volume(mask, mri.stack.grid), _CLOSE_FIT)
                else:
                    levels = [Level.of_slice(mri.stack, index) for index in range(mri.stack.count)]
                    regions = [(each, without_steps(each.region_of(mask, mri.stack.grid), pixel_mm)) for each in levels]
                    surface = slabs(regions, capped=False)
                name = f"MRI {mri_nodes.title_of(slot, draft)}"
                self.draw(role, name, surface, mri_nodes.colour_of(slot, draft), bold=slot == "label-cancer")
            if mask.any():
                yield role

    def _draw_on_sections(self) -> Iterable[str]:
        """One model a label, since each model slows every step through the views."""
        session, earlier = self._session, self._walls
        colours = label_colours(session.result.record.labels) if session.result else {}
        placed = [(session.registered_level(each), each) for each in session.draft.sections]
        kept = [
            (level, session.drawing.outlines_of(each))
            for level, each in placed
            if level and not session.verdict_of(each).rejects
        ]
        self._walls = {}
        for number, (name, colour) in enumerate(colours.items()):
            regions = [(level, each[name]) for level, each in kept if name != SAMPLED and each.get(name)]
            for level, region in regions:
                key = id(region)
                self._walls[key] = earlier.get(key) or (region, slab_triangles(level, region, capped=False))
            if regions:
                role, keys = f"{_ON_SECTIONS}{number}", [id(region) for _, region in regions]
                if self._is_behind(role, f"{name} {keys}"):
                    walls = joined(self._walls[key][1] for key in keys)
                    self.draw(role, f"Histology {name}", walls, colour, bold=name == CANCER)
                yield role

    def _is_behind(self, role: str, source: str) -> bool:
        earlier, self._drawn_from[role] = self._drawn_from.get(role), source
        return earlier != source or self._session.state.node(role) is None

    def draw(self, role: str, name: str, surface: Any, colour: str, *, bold: bool = False, opacity: float = 1) -> Node:
        """`opacity` is for the 3D view."""
        node = self._session.state.own_node(role, "vtkMRMLModelNode", f"{name} outline", hidden=True)
        node.SetName(f"{name} outline")
        set_surface(node, surface)
        display = node.GetDisplayNode()
        with slicer.util.NodeModify(display):
            display.SetColor(*rgb_fractions(colour))
            display.SetSliceIntersectionThickness(3 if bold else 2)
            display.SetVisibility2D(True)
            display.SetOpacity(opacity)
            display.SetAmbient(0.35)
            display.SetBackfaceColorHSVOffset(0, 0, 0)
        return node
