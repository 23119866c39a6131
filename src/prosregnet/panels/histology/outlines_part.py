"""Step 2 of the form: a section's outlines and files, and the roles of the annotation classes."""

from functools import partial
from typing import Any

import qt

from prosregnet.histology.case.model import Role
from prosregnet.panels import dialogs
from prosregnet.panels.dialogs import ANNOTATION_FILES, SLIDE_FILES
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import fit_height, set_items
from prosregnet.scene.histology.presenters.outlines import PARTS, OutlinesPresenter
from prosregnet.scene.histology.session import Session

_MASK_FILES = "Masks (*.png *.tif *.tiff *.jpg *.jpeg);;All files (*)"
_ROLES: dict[Role | None, str] = {
    None: "⚠ No role: not counted as cancer",
    "cancer": "Cancer",
    "gland": "Gland outline",
    "urethra": "Urethra",
    "benign": "Benign",
    "ignore": "Ignore",
}


class OutlinesPart:
    def __init__(self, panel: Panel, session: Session, presenter: OutlinesPresenter) -> None:
        ui = self._ui = panel.ui
        self._panel, self._session = panel, session
        self._presenter = presenter
        self._role_combos: dict[str, Any] = {}
        set_items(ui.partCombo, [part.title for part in PARTS])
        panel.on(ui.partCombo.currentIndexChanged, lambda: presenter.look_at(PARTS[ui.partCombo.currentIndex]))
        panel.on(ui.loadPartButton.clicked, self._load)
        panel.on(ui.drawPartButton.clicked, lambda: presenter.draw(PARTS[ui.partCombo.currentIndex]))
        panel.on(ui.unloadPartButton.clicked, lambda: presenter.unload(presenter.files()[ui.fileCombo.currentIndex][0]))
        panel.on(ui.pixelSizeSpin.valueChanged, lambda: presenter.set_pixel_size(ui.pixelSizeSpin.value))

    def show(self) -> None:
        ui, section = self._ui, self._session.current
        if self._session.draft.view.tissue != (PARTS[ui.partCombo.currentIndex].key == "mask"):  # Another case opened.
            ui.partCombo.currentIndex = [part.key == "mask" for part in PARTS].index(self._session.draft.view.tissue)
        ui.drawPartButton.enabled = PARTS[ui.partCombo.currentIndex].can_be_drawn
        set_items(ui.fileCombo, [f"{part.title}: {path.name}" for part, path in self._presenter.files()])
        ui.pixelSizeSpin.value = (section.entry.pixel_size_um if section else None) or 0.0
        classes = self._presenter.classes()
        if list(classes) != list(self._role_combos):
            self._list_classes(list(classes))
        for name, role in classes.items():
            self._role_combos[name].currentIndex = list(_ROLES).index(role)
        ui.classTable.visible = bool(classes)

    def _list_classes(self, names: list[str]) -> None:
        table = self._ui.classTable
        table.rowCount = 0
        table.rowCount = len(names)
        self._role_combos = {name: qt.QComboBox() for name in names}
        for row, (name, combo) in enumerate(self._role_combos.items()):
            set_items(combo, list(_ROLES.values()))
            self._panel.on(combo.currentIndexChanged, partial(self._role_chosen, name))
            table.setItem(row, 0, qt.QTableWidgetItem(name))
            table.setCellWidget(row, 1, combo)
        table.setColumnWidth(0, 170)
        fit_height(table, 6)

    def _role_chosen(self, name: str) -> None:
        self._presenter.set_role(name, list(_ROLES)[self._role_combos[name].currentIndex])

    def _load(self) -> None:
        part = PARTS[self._ui.partCombo.currentIndex]
        kinds = {"annotations": ANNOTATION_FILES, "stains": SLIDE_FILES, "image": SLIDE_FILES}
        path = dialogs.ask_file(
            f"{part.title} of {self._session.chosen_section().id}", kinds.get(part.key, _MASK_FILES)
        )
        if path and part.key == "stains":
            self._presenter.load(part, path, dialogs.ask_file("The outlines drawn on that slide", ANNOTATION_FILES))
        elif path:
            self._presenter.load(part, path)
