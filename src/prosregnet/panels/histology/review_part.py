"""The Review tab: looking at the result, and correcting it."""

from prosregnet.histology.case.labels import SAMPLED
from prosregnet.io.palette import label_colours
from prosregnet.panels.panel import Panel
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.widgets import legend_html, say, set_items
from prosregnet.scene.histology import mri_nodes, wording
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.presenters.corrections import CorrectionsPresenter
from prosregnet.scene.histology.session import Session


class ReviewPart:
    def __init__(self, panel: Panel, session: Session, corrections: CorrectionsPresenter) -> None:
        ui = self._ui = panel.ui
        self._session, self._corrections = session, corrections
        self._series_slots: list[str] = []
        ui.reviewLabel.styleSheet = WARNING_STYLE
        for box in (ui.outlinesBox, ui.gridBox):
            panel.on(box.toggled, self._view_changed)
        panel.on(ui.opacitySlider.valueChanged, self._view_changed)
        panel.on(ui.seriesCombo.currentIndexChanged, self._view_changed)
        panel.on(ui.addCorrectionButton.clicked, corrections.add)
        panel.on(ui.undoButton.clicked, corrections.undo)
        panel.on(ui.resetButton.clicked, corrections.reset)
        panel.on(ui.keepCorrectionsButton.clicked, corrections.keep)

    def show(self) -> None:
        ui, session, section = self._ui, self._session, self._session.current
        if section is None:
            return
        self._show_corrections(section)
        if session.result is None:
            return
        draft, view = session.draft, session.draft.view
        self._series_slots = [slot for slot in draft.mri if not mri_nodes.is_mask(slot) and session.state.node(slot)]
        set_items(ui.seriesCombo, [mri_nodes.title_of(slot, draft) for slot in self._series_slots])
        if view.series_slot in self._series_slots:
            ui.seriesCombo.currentIndex = self._series_slots.index(view.series_slot)
        ui.opacitySlider.value = 100 * view.opacity
        ui.outlinesBox.checked, ui.gridBox.checked = view.outlines, view.grid
        on_sections = label_colours(session.result.record.labels)
        on_sections.pop(SAMPLED, None)
        masks = session.mri.masks if session.mri else {}
        on_mri = {mri_nodes.title_of(slot, draft).lower(): mri_nodes.colour_of(slot, draft) for slot in masks}
        ui.legendLabel.text = f"Histology: {legend_html(on_sections)}<br>MRI: {legend_html(on_mri)}"
        ui.measuresLabel.text = wording.measures_text(session, section)
        say(ui.reviewLabel, "\n".join(f"• {reason}" for reason in wording.review_reasons(session, section)))

    def _show_corrections(self, section: DraftSection) -> None:
        ui, count = self._ui, len(section.entry.corrections)
        is_stale = self._session.has_stale_corrections(section)
        ui.addCorrectionButton.enabled = self._corrections.can_correct
        ui.undoButton.enabled, ui.resetButton.enabled = bool(section.earlier_corrections), count > 0
        ui.keepCorrectionsButton.visible = is_stale
        ui.correctionsLabel.styleSheet = WARNING_STYLE if is_stale else ""
        text = (
            "These corrections are out of date and bend nothing: the image, flip, tissue, slice or gland has changed."
            if is_stale
            else f"Point pairs: {count}. Drag either point to adjust a pair, or delete one to remove it."
        )
        say(ui.correctionsLabel, text if count else "")

    def _view_changed(self) -> None:
        ui, view = self._ui, self._session.draft.view
        view.opacity, view.outlines = ui.opacitySlider.value / 100, ui.outlinesBox.checked
        view.grid = ui.gridBox.checked
        view.series_slot = self._series_slots[ui.seriesCombo.currentIndex] if self._series_slots else mri_nodes.T2
        self._session.changed()
