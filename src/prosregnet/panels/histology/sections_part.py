"""Step 2 of the form: the table of sections, and each one's orientation and slice."""

from functools import partial
from html import escape
from itertools import repeat
from typing import Any

import cv2
import numpy as np
import qt

from prosregnet.geometry.affine import affine_from, resized_to_original
from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import fill_table, fit_height, icon_of
from prosregnet.scene.histology import wording
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.presenters.sections import SectionsPresenter, fine_turn_deg
from prosregnet.scene.histology.section_nodes import SPAN_MM, orientation_of, section_to_view
from prosregnet.scene.histology.session import Session

_NAME_PX = 140
_ICON_PX, _ROW_PX, _PADDING_PX, _ROWS_SHOWN = 36, 38, 4, 4


class SectionsPart:
    def __init__(self, panel: Panel, session: Session, presenter: SectionsPresenter) -> None:
        ui = self._ui = panel.ui
        self._session, self._presenter = session, presenter
        self._icons: dict[tuple[object, ...], Any] = {}
        ui.sectionTable.verticalHeader().defaultSectionSize = _ROW_PX
        for signal, action in (
            (ui.sectionTable.itemSelectionChanged, lambda: presenter.select(ui.sectionTable.currentRow())),
            (ui.previousButton.clicked, lambda: presenter.select(session.draft.current - 1)),
            (ui.nextButton.clicked, lambda: presenter.select(session.draft.current + 1)),
            (ui.addSectionsButton.clicked, self._add),
            (ui.removeSectionButton.clicked, self._remove),
            (ui.moveUpButton.clicked, lambda: presenter.move(-1)),
            (ui.moveDownButton.clicked, lambda: presenter.move(1)),
            (ui.flipBox.toggled, lambda: presenter.set_flip(ui.flipBox.checked)),
            (ui.turnLeftButton.clicked, lambda: presenter.turn(90)),
            (ui.turnRightButton.clicked, lambda: presenter.turn(-90)),
            (ui.fineTurnSlider.valueChanged, lambda: presenter.set_fine_turn(ui.fineTurnSlider.value)),
            (ui.sideBox.toggled, lambda: presenter.confirm_side(ui.sideBox.checked)),
            (ui.useSliceButton.clicked, presenter.use_current_slice),
            (ui.suggestTurnButton.clicked, presenter.suggest_turn),
            (ui.suggestFlipButton.clicked, presenter.suggest_flip),
            (ui.suggestSlicesButton.clicked, presenter.suggest_slices),
        ):
            panel.on(signal, action)

    def show(self) -> None:
        ui, draft, section = self._ui, self._session.draft, self._session.current
        self._show_table()
        ui.sectionControls.enabled = ui.sectionRow.visible = ui.sideBox.visible = ui.removeSectionButton.enabled = (
            section is not None
        )
        ui.moveUpButton.enabled = ui.previousButton.enabled = draft.current > 0
        ui.moveDownButton.enabled = ui.nextButton.enabled = draft.current < len(draft.sections) - 1
        ui.currentLabel.text = f"{section.id}: {wording.headline(self._session, section)[0]}" if section else ""
        ui.flipBox.checked = section is not None and orientation_of(section).flip
        ui.suggestTurnButton.enabled = ui.suggestFlipButton.enabled = not (section and section.fragment_of)
        ui.sideBox.checked = section is not None and section.is_side_confirmed
        ui.fineTurnSlider.value = fine_turn_deg(section) if section else 0.0
        confidence = section.flip_confidence if section and not ui.sideBox.checked else None
        ui.flipConfidenceLabel.visible = confidence is not None
        ui.flipConfidenceLabel.text = f"If the slice and turn are right, so is this flip: {confidence or 0:.0%} likely."

    def _show_table(self) -> None:
        table, session = self._ui.sectionTable, self._session
        blocks = self._presenter.planes.block_numbers() if session.draft.cutting else repeat(None)
        fill_table(table, list(map(partial(wording.table_row, session), session.draft.sections, blocks)))
        table.horizontalHeaderItem(1).setText("Block" if session.draft.cutting else "Slice")
        icons, self._icons = self._icons, {}
        for row, section in enumerate(session.draft.sections):
            look = section.picture_fingerprint, orientation_of(section)
            self._icons[look] = icons[look] if look in icons else self._icon(section)
            table.item(row, 0).setIcon(self._icons[look])
            table.item(row, 0).setToolTip(escape(table.item(row, 0).text()))
        for column in range(1, 4):
            table.resizeColumnToContents(column)
            table.setColumnWidth(column, table.columnWidth(column) + _PADDING_PX)
        table.setColumnWidth(0, _NAME_PX)
        table.selectRow(session.draft.current)
        fit_height(table, _ROWS_SHOWN)

    def _icon(self, section: DraftSection) -> Any:
        picture = self._session.section_nodes.picture(section)
        if picture is None:
            return qt.QIcon()
        side = 2 * _ICON_PX
        small = cv2.resize(picture[::4, ::4], (side, side), interpolation=cv2.INTER_AREA)
        view_to_icon = affine_from(np.eye(2) * side / SPAN_MM, (side - 1) / 2)
        small_to_icon = view_to_icon @ section_to_view(section) @ resized_to_original((side, side), section.size)
        return icon_of(cv2.warpAffine(small, small_to_icon[:2], (side, side), borderValue=small[0, 0].tolist()))

    def _add(self) -> None:
        if images := dialogs.ask_files("Add sections", dialogs.SLIDE_FILES):
            self._presenter.add(images)

    def _remove(self) -> None:
        name = self._session.chosen_section().id
        if dialogs.confirm(f"Remove section {name}, with its drawn outlines and corrections? Its files stay on disk."):
            self._presenter.remove()
