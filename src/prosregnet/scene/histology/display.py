"""What the module's views show."""

from dataclasses import replace

import numpy as np

from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import SlicePlane
from prosregnet.scene.histology import mri_nodes, panes, result_nodes, section_nodes, wording
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.outline_models import OutlineModels
from prosregnet.scene.histology.panes import MRI, OVERLAY, SECTION, WARPED
from prosregnet.scene.histology.session import ON_MRI, ON_SECTION, Session
from prosregnet.scene.histology.specimen.display import SpecimenDisplay
from prosregnet.scene.histology.specimen.fragments import Fragments
from prosregnet.scene.histology.specimen.planes import Planes
from prosregnet.scene.views.content import Content, SideLetters
from prosregnet.scene.views.layouts import Layout, Pane

_ZOOM_MARGIN = 1.3
_WAY_BACK = "\nWhen you are done, press the button at the top of the panel"


class Display:
    def __init__(self, session: Session, planes: Planes, fragments: Fragments) -> None:
        self._session, self._views = session, session.views
        self._models = OutlineModels(session)
        self._specimen = SpecimenDisplay(session, self._models, planes, fragments)
        self._followed: Level | None = None
        self._captioned: tuple[int | None, list[DraftSection]] = None, []
        self._framed_on: object = None
        self._views.on_moved = self._moved

    def redrawn(self) -> None:
        """Only a section's outlines have changed, which must be quick enough to follow a drag."""
        with self._session.bases.held():
            earlier = self._models.on_sections()
            self._models.update()
            if self._shows_specimen or self._session.draft.view.grid or self._models.on_sections() != earlier:
                self.update()

    def update(self) -> None:
        session = self._session
        self._models.update()
        if session.mri is None and not session.draft.sections:
            self._views.put_away()
            return
        if session.current:
            session.section_nodes.stand_upright(session.current)
            session.section_nodes.style_outlines(session.current, session.draft)
        if not self._views.already_show(self._layout, self._subject):  # There must be views to aim.
            self._state_views()
        if session.reframe:
            self._frame()
        self._follow_plane()
        self._state_views()

    def draw_gland(self) -> None:
        session = self._session
        content = Content(session.state.node(mri_nodes.T2), overlays=[session.state.node(mri_nodes.GLAND)])
        caption = " · ".join(filter(None, [session.draft.id, "T2"])) + _WAY_BACK
        segment_id = session.draft.mri[mri_nodes.GLAND].segment_id
        self._views.draw(panes.MRI_ALONE, replace(content, caption=caption), segment_id, self._subject)

    def draw_on_section(self, segment_id: str) -> None:
        content = self._on_slide()
        self._views.draw(
            panes.SECTION_ALONE, replace(content, caption=content.caption + _WAY_BACK), segment_id, self._subject
        )

    @property
    def _subject(self) -> object:
        return self._session.draft.t2_voxels

    @property
    def _shows_specimen(self) -> bool:
        return self._session.shows_specimen and self._session.mri is not None

    @property
    def _layout(self) -> Layout:
        return panes.SPECIMEN if self._shows_specimen else panes.REVIEW if self._session.result else panes.PAIRING

    @property
    def _in_patient(self) -> list[Pane]:
        return [MRI, WARPED, OVERLAY] if self._session.result and not self._shows_specimen else [MRI]

    def _follow_plane(self) -> None:
        """As the chosen section's plane is tilted or slid, the MRI is resampled on it at the user's zoom."""
        session = self._session
        level = session.level_of(session.current) if session.current and session.slant else None
        if level and session.mri and not (self._followed and level.is_same(self._followed)):
            self._views.look_at(self._in_patient, session.mri.centre_on(level), level.plane)
        self._followed = level

    def _state_views(self) -> None:
        session, settings, node = self._session, self._session.draft.view, self._session.state.node
        slot = settings.series_slot if node(settings.series_slot) else mri_nodes.T2
        on_mri = self._models.on_mri() if settings.outlines or session.result is None else []
        contents = {SECTION: self._on_slide(), MRI: Content(caption="No T2 yet", sides=SideLetters.NONE)}
        self._captioned = self._place_in_view()
        index, in_view = self._captioned
        if index is not None:
            place = "" if session.draft.cutting else f"slice {session.slice_number(index)}"
            parts = [session.draft.id, mri_nodes.title_of(slot, session.draft), place, *(each.cut for each in in_view)]
            caption = " · ".join(filter(None, dict.fromkeys(parts)))
            contents[MRI] = Content(node(slot), overlays=[*on_mri, node(ON_MRI)], caption=caption)
        if self._shows_specimen:
            contents |= self._specimen.contents(contents[SECTION])
        elif session.result is not None:
            overlays = [*on_mri, node(ON_MRI), *(self._models.on_sections() if settings.outlines else [])]
            for grid in filter(None, map(node, session.state.roles("grid-") if settings.grid else [])):
                grid.SetDisplayVisibility(True)
                overlays.append(grid)
            warped = replace(self._about_result(), background=node(result_nodes.HISTOLOGY), overlays=overlays)
            contents[WARPED] = warped
            contents[OVERLAY] = replace(
                warped, background=node(slot), foreground=warped.background, opacity=settings.opacity
            )
        self._views.show(self._layout, contents, self._subject)

    def _on_slide(self) -> Content:
        session, section = self._session, self._session.current
        if section is None:
            return Content(caption="No sections yet", sides=SideLetters.NONE)
        outlines = session.section_nodes.outlines_node(section) if session.draft.view.outlines else None
        if outlines:
            outlines.SetDisplayVisibility(True)
        is_confirmed = section.is_side_confirmed
        return Content(
            session.section_nodes.picture_node(section),
            overlays=[outlines, session.state.node(ON_SECTION)],
            caption=section.id if is_confirmed else f"{section.id} · {wording.SIDE_UNCONFIRMED}",
            warning=not is_confirmed,
            sides=SideLetters.of(session.is_side_certain(section)),
        )

    def _about_result(self) -> Content:
        """The caption names the sections on the level in view, which after scrolling is not the chosen one."""
        session = self._session
        shown = [each for each in session.draft.sections if session.is_in_view(session.registered_level(each))]
        if not shown:
            return Content(caption="No section here: cancer unknown", warning=True)
        headlines = [wording.headline(session, section) for section in shown]
        names = [section.cut if len(set(headlines)) == 1 else section.id for section in shown]
        return Content(
            caption="\n".join(
                dict.fromkeys(f"{name} · {words}" for name, (words, _) in zip(names, headlines, strict=True))
            ),
            warning=any(is_warning for _, is_warning in headlines),
            sides=SideLetters.of(all(map(session.is_side_certain, shown))),
        )

    def _place_in_view(self) -> tuple[int | None, list[DraftSection]]:
        session = self._session
        if session.mri is None or not self._views.are_laid_out:
            return None, []
        in_view = [section for section in session.draft.sections if session.is_in_view(session.level_of(section))]
        return session.slice_in_view(), in_view

    def _moved(self, pane: Pane) -> None:
        with self._session.bases.held():
            if self._place_in_view() != self._captioned:
                self._state_views()

    def _frame(self) -> None:
        session, mri = self._session, self._session.mri
        is_piece = session.current and session.current.fragment_of and not self._shows_specimen
        slide_mm = section_nodes.SPAN_MM * (_ZOOM_MARGIN if is_piece else 1)  # A piece may lie at any angle.
        self._views.look_at([SECTION], section_nodes.CENTRE_LPS, SlicePlane(np.eye(4)), slide_mm)
        if mri is None:
            return
        level = session.level_of(session.current) if session.current else None
        if level is None:  # Stay where the user has scrolled to, if that is in the gland.
            index = session.slice_in_view()
            if self._framed_on != (mri.t2_voxels, mri.gland.any()) or not mri.gland_on(index).any():
                areas = mri.stack.view(mri.gland).sum(axis=(1, 2))
                index = int(np.argmax(areas)) if areas.any() else mri.stack.count // 2
            level = Level.of_slice(mri.stack, index)
            if slant := session.slant:
                level = slant.level(float(mri.centre_on(level) @ slant.normal_lps), level.thickness_mm)
        self._framed_on = mri.t2_voxels, mri.gland.any()
        span_mm = mri.span_mm * (_ZOOM_MARGIN if mri.gland.any() else 1)
        self._views.look_at(self._in_patient, mri.centre_on(level), level.plane, span_mm)
        if self._shows_specimen:
            self._specimen.frame()
