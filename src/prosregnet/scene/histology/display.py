"""The module's views: the section beside its slice and, once registered, the warped section and the overlay."""

import numpy as np

from prosregnet.io.palette import UNCERTAINTY_TOP_MM
from prosregnet.scene import views
from prosregnet.scene.histology import mri_nodes, result_nodes, section_nodes, wording
from prosregnet.scene.histology.mri_nodes import MriSurvey
from prosregnet.scene.histology.session import Session
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node
from prosregnet.scene.views import Pane, SliceView

SECTION = Pane("ProsRegNetSection", "Slide", group=31)
MRI = Pane("ProsRegNetMri", "MRI", group=32)
WARPED = Pane("ProsRegNetWarped", "Warped", group=32)
OVERLAY = Pane("ProsRegNetOverlay", "Overlay", group=32)
PATIENT_PANES = (MRI, WARPED, OVERLAY)

_PAIRING_LAYOUT, _REVIEW_LAYOUT = 7310, 7311
_ALONE_LAYOUTS = {SECTION: 7312, MRI: 7313}
_ZOOM_MARGIN = 1.45


def show_alone(pane: Pane) -> None:
    """For drawing in. Segment Editor puts its source volume into every view on screen."""
    views.show_layout(_ALONE_LAYOUTS[pane], [[pane]])


def is_on_screen() -> bool:
    """False once the user has chosen one of Slicer's own layouts."""
    return views.layout_on_screen() in (_PAIRING_LAYOUT, _REVIEW_LAYOUT)


def slice_in_view(mri: MriSurvey) -> int:
    return mri.stack.index_at(SliceView(MRI).centre_lps)


class Display:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._observers = Observers()
        self._panes: tuple[Pane, ...] = ()
        self._captioned_slice: int | None = None
        self._hidden_on_mri: list[Node] = []

    def release(self) -> None:
        """Leave the views to another module."""
        self._observers.clear()
        self._panes = ()
        self._hide_on_mri([])
        views.clear_marks()

    def update(self) -> None:
        session = self._session
        if session.mri is None and not session.draft.sections and not self._panes:
            return  # Nothing to show yet, so the user's own layout stays.
        panes = PATIENT_PANES if session.result else (MRI,)
        if panes != self._panes or (session.reframe and not is_on_screen()):
            self._lay_out(panes)
        self._show_section()
        self._show_patient()
        if session.reframe:
            self._frame()
        self._caption_patient()

    def _lay_out(self, panes: tuple[Pane, ...]) -> None:
        if len(panes) > 1:
            views.show_layout(_REVIEW_LAYOUT, [[SECTION, MRI], [WARPED, OVERLAY]])
        else:
            views.show_layout(_PAIRING_LAYOUT, [[SECTION, MRI]])
        views.link(panes)
        self._panes, self._session.reframe = panes, True
        self._observers.clear()
        self._observers.add(SliceView(MRI).node, "ModifiedEvent", self._scrolled)

    def _show_section(self) -> None:
        session, view, section = self._session, SliceView(SECTION), self._session.current
        for each in session.draft.sections:
            outlines = session.section_nodes.outlines_node(each)
            _show_in(outlines, [SECTION], each is section and session.draft.view.outlines)
            session.section_nodes.show_tissue(each, session.draft.view.tissue)
        if section is None:
            view.show(None)
            view.mark("No sections yet", sides=False)
            return
        session.section_nodes.stand_upright(section)
        view.show(session.section_nodes.picture_node(section))
        unconfirmed = not wording.is_side_confirmed(section)
        caption = f"{section.id} · {wording.SIDE_UNCONFIRMED}" if unconfirmed else section.id
        view.mark(caption, sides_unconfirmed=unconfirmed, warning=unconfirmed)

    def _show_patient(self) -> None:
        state, draft, settings = self._session.state, self._session.draft, self._session.draft.view
        series = state.node(settings.series_slot) or state.node(mri_nodes.T2)
        SliceView(MRI).show(series)
        masks = [node for slot in draft.mri if mri_nodes.is_mask(slot) and (node := state.node(slot))]
        self._hide_on_mri(masks if self._session.result and not settings.outlines else [])
        if self._session.result is None:
            return
        histology = state.node(result_nodes.HISTOLOGY)
        uncertainty = state.node(result_nodes.UNCERTAINTY) if settings.uncertainty else None
        SliceView(WARPED).show(histology)
        SliceView(OVERLAY).show(series, uncertainty or histology, settings.opacity)
        _show_in(state.node(result_nodes.LABELS), [WARPED, OVERLAY], settings.outlines)
        for section in draft.sections:
            _show_in(state.node(f"grid-{section.key}"), [WARPED, OVERLAY], settings.grid)

    def _hide_on_mri(self, segmentations: list[Node]) -> None:
        """These are the user's own nodes, so they are hidden no longer than the module is on screen."""
        displays = [node.GetDisplayNode() for node in segmentations if node.GetDisplayNode()]
        for each in [*self._hidden_on_mri, *displays]:
            each.SetVisibility2D(each not in displays)
        self._hidden_on_mri = displays

    def _frame(self) -> None:
        session, mri = self._session, self._session.mri
        SliceView(SECTION).look_at(
            section_nodes.CENTRE_LPS, right_lps=(1, 0, 0), down_lps=(0, 1, 0), span_mm=section_nodes.SPAN_MM
        )
        if mri is None:
            return
        index = session.slice_of(session.current) if session.current else None
        if index is None:  # Stay where the user has scrolled to, if that is in the gland.
            index = slice_in_view(mri)
            if not mri.gland_on(index).any():
                areas = mri.stack.view(mri.gland).sum(axis=(1, 2))
                index = int(np.argmax(areas)) if areas.any() else mri.stack.count // 2
        right_lps, down_lps = mri.stack.plane(index).plane_to_lps[:3, :2].T
        span_mm = mri.span_mm * (_ZOOM_MARGIN if mri.gland.any() else 1)
        for pane in self._panes:
            SliceView(pane).look_at(mri.centre_lps(index), right_lps=right_lps, down_lps=down_lps, span_mm=span_mm)

    def _slice_in_view(self) -> int | None:
        mri = self._session.mri
        return slice_in_view(mri) if mri else None

    def _scrolled(self) -> None:
        if self._slice_in_view() != self._captioned_slice:
            self._caption_patient()

    def _caption_patient(self) -> None:
        """Captions name the section on the slice in view, which after scrolling is not the chosen one."""
        session, draft = self._session, self._session.draft
        self._captioned_slice = index = self._slice_in_view()
        if index is None or session.mri is None:
            for pane in self._panes:
                SliceView(pane).mark("No T2 yet", sides=False)
            return
        paired = [section.id for section in draft.sections if session.slice_of(section) == index]
        slot = draft.view.series_slot if session.state.node(draft.view.series_slot) else mri_nodes.T2
        parts = [draft.id, mri_nodes.title_of(slot, draft), f"slice {session.slice_number(index)}", *paired]
        SliceView(MRI).mark(" · ".join(filter(None, parts)))
        if session.result is None:
            return
        caption, warning, unconfirmed = "No section here: cancer unknown", True, False
        for section in draft.sections:
            record = session.record_of(section)
            if record and session.mri.stack.index_at(record.mri_position_lps) == index:
                state, warning = wording.state_of(session, section)
                caption, unconfirmed = f"{section.id} · {state}", not wording.is_side_confirmed(section)
        SliceView(WARPED).mark(caption, sides_unconfirmed=unconfirmed, warning=warning)
        if draft.view.uncertainty and session.state.node(result_nodes.UNCERTAINTY):
            caption += f"\nExpected error: purple 0, yellow {UNCERTAINTY_TOP_MM:g} mm"
        SliceView(OVERLAY).mark(caption, sides_unconfirmed=unconfirmed, warning=warning)


def _show_in(node: Node | None, panes: list[Pane], visible: bool) -> None:
    if node is not None:
        views.show_only_in(node, panes)
        node.GetDisplayNode().SetVisibility(visible)
