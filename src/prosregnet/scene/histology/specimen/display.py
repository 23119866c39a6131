"""What the views show of the specimen as a whole: its planes from the side and in 3D, and a section's pieces."""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import SlicePlane
from prosregnet.geometry.slant import Slant
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.io.palette import GREY, ORANGE
from prosregnet.scene import markups, volumes
from prosregnet.scene.handles import Handles
from prosregnet.scene.histology import mri_nodes, panes
from prosregnet.scene.histology.outline_models import OutlineModels
from prosregnet.scene.histology.section_nodes import CENTRE_LPS, SPAN_MM
from prosregnet.scene.histology.session import Session
from prosregnet.scene.histology.specimen.fragments import Fragments
from prosregnet.scene.histology.specimen.planes import Planes
from prosregnet.scene.state import Node
from prosregnet.scene.status import errors_shown
from prosregnet.scene.surfaces import sheets
from prosregnet.scene.views.content import Content
from prosregnet.scene.views.layouts import Pane

ASSEMBLY, PIECE_HANDLES, PLANE_HANDLES = "specimen-assembly", "specimen-piece-handles", "specimen-plane-handles"
_ASSEMBLY_PX, _ASSEMBLY_MM = 900, 1.4 * SPAN_MM
_ZOOM_MARGIN = 1.25


class SpecimenDisplay:
    def __init__(self, session: Session, models: OutlineModels, planes: Planes, fragments: Fragments) -> None:
        self._session, self._models, self._planes, self._fragments = session, models, planes, fragments
        self._piece_handles = Handles(session.state, PIECE_HANDLES, self._piece_dragged)
        self._plane_handles = Handles(session.state, PLANE_HANDLES, self._plane_dragged)
        self._composed: object = None

    def contents(self, on_slide: Content) -> dict[Pane, Content]:
        session = self._session
        solids, planes = self._models.solids(), self._plane_models()
        handles = [self._show_plane_handles()] if session.slant and session.current else []
        caption = "Drag the points to slide and tilt the planes" if handles else "The sections' planes"
        return {
            panes.SECTION: self._assembly(on_slide),
            panes.SIDE: Content(
                session.state.node(mri_nodes.T2), overlays=[*solids, *planes, *handles], caption=caption
            ),
            panes.SOLID: Content(overlays=[*solids, *planes, self._side_letters()]),
        }

    def frame(self) -> None:
        mri, views = mri_nodes.require(self._session.mri), self._session.views
        _, back, up = mri.stack.plane(0).plane_to_lps[:3, :3].T
        from_the_left = SlicePlane(affine_from(np.column_stack([back, -up, np.cross(back, -up)])))
        views.look_at([panes.SIDE], mri.middle_lps, from_the_left, _ZOOM_MARGIN * mri.span_mm)
        views.look_from(panes.SOLID, mri.middle_lps, mri.span_mm * np.array([1.3, -1.9, 0.7]))

    def _assembly(self, on_slide: Content) -> Content:
        session, chosen, cutouts = self._session, self._session.current, self._fragments.cutouts
        pieces = session.pieces_with(chosen) if chosen and chosen.fragment_of else []
        laid = [(each.lie, cutouts[each.id]) for each in pieces if each.lie and each.id in cutouts]
        if chosen is None or not laid or len(laid) < len(pieces):
            return on_slide
        canvas_to_mm = affine_from(np.eye(2) * _ASSEMBLY_MM / _ASSEMBLY_PX, -_ASSEMBLY_MM / 2)
        if laid != self._composed or session.state.node(ASSEMBLY) is None:
            self._composed, canvas = laid, np.zeros((_ASSEMBLY_PX, _ASSEMBLY_PX, 3), np.uint8)
            for lie, cutout in laid:
                to_mm = affine_from(Orientation(lie.flip, lie.rotation_deg).section_to_upright[:2, :2], lie.centre_mm)
                to_canvas = np.linalg.inv(canvas_to_mm) @ to_mm @ cutout.pixel_to_mm
                np.maximum(canvas, cv2.warpAffine(cutout.picture, to_canvas[:2], canvas.shape[:2]), out=canvas)
            to_lps = affine_from(np.diag([*np.diag(canvas_to_mm)[:2], 1]), [*canvas_to_mm[:2, 2], CENTRE_LPS[2]])
            node = session.state.own_node(ASSEMBLY, volumes.COLOUR, "Assembled section", hidden=True)
            volumes.update_volume_node(node, volumes.picture_volume(canvas, to_lps))
        places = CENTRE_LPS + np.pad([lie.centre_mm for lie, _ in laid], ((0, 0), (0, 1)))
        handles = self._piece_handles.show(places, [each.id if each is chosen else "" for each in pieces])
        caption = on_slide.caption.replace(chosen.id, chosen.cut, 1)
        return replace(on_slide, background=session.state.node(ASSEMBLY), overlays=[handles], caption=caption)

    def _side_letters(self) -> Node:
        session, mri = self._session, mri_nodes.require(self._session.mri)
        doubt = "" if all(map(session.is_side_certain, session.draft.sections)) else "?"
        node = session.state.own_node("specimen-sides", markups.POINTS, "Patient's sides", hidden=True)
        across = np.outer([-0.7, 0.7], [mri.span_mm, 0, 0])
        markups.write_words(node, mri.middle_lps + across, [f"R{doubt}", f"L{doubt}"])
        return node

    def _plane_models(self) -> list[Node]:
        session, mri = self._session, mri_nodes.require(self._session.mri)
        chosen = session.level_of(session.current) if session.current else None
        levels = [level for level in map(session.level_of, session.draft.sections) if level]
        others = {round(level.height_mm, 2): level for level in levels if not (chosen and level.is_same(chosen))}

        def model(name: str, shown: list[Level], colour: str, opacity: float) -> Node:
            discs = [
                (each, shapely.Point(each.plane.from_lps(mri.middle_lps)).buffer(0.62 * mri.span_mm)) for each in shown
            ]
            return self._models.draw(f"specimen-{name}", name, sheets(discs), colour, opacity=opacity)

        return [
            model("planes", [*others.values()], GREY, 0.07),
            model("plane", [chosen] if chosen else [], ORANGE, 0.25),
        ]

    def _show_plane_handles(self) -> Node:
        middle, forwards = self._trace()
        return self._plane_handles.show(np.array([middle, middle + forwards]), ["Slide", "Tilt"])

    def _trace(self) -> tuple[Array, Array]:
        """In the sagittal view: the middle of the stack, and from there along its planes to the front of the gland."""
        mri, slant = mri_nodes.require(self._session.mri), self._session.slant
        assert slant is not None
        left, _, up = mri.stack.plane(0).plane_to_lps[:3, :3].T
        forwards = np.cross(left, slant.normal_lps)
        middle = mri.middle_lps + up * self._planes.middle_mm / (up @ slant.normal_lps)
        return middle, 0.55 * mri.span_mm * forwards / np.linalg.norm(forwards)

    def _plane_dragged(self, index: int, lps: Array, is_final: bool) -> None:
        mri, slant = self._session.mri, self._session.slant
        if mri is None or slant is None or self._session.jobs.busy:
            return
        if index == 0:
            lean_deg, middle_mm = slant.lean_deg, float((lps - mri.middle_lps) @ slant.normal_lps)
        else:
            axes, middle = mri.stack.plane(0).plane_to_lps[:3, :3], self._trace()[0]
            (_, back, up), normal = (lps - middle) @ axes, slant.normal_lps @ axes
            normal[1] = normal[2] * up / max(-back, 1.0)
            slant = Slant.facing(mri.stack, axes @ normal)
            lean_deg, middle_mm = slant.lean_deg, float((middle - mri.middle_lps) @ slant.normal_lps)
        with errors_shown(self._session.status):
            self._planes.move(lean_deg, middle_mm)

    def _piece_dragged(self, index: int, lps: Array, is_final: bool) -> None:
        session = self._session
        if not session.jobs.busy:
            with errors_shown(session.status):
                self._fragments.drag(session.pieces_with(session.chosen_section())[index], lps[:2], is_final=is_final)
