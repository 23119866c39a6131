"""Step 1 of the form: the MRI."""

from functools import partial

from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import say, set_items
from prosregnet.scene.histology.mri_nodes import SLOT_TITLES, is_mask
from prosregnet.scene.histology.presenters.mri import MriPresenter
from prosregnet.scene.histology.session import Session


class MriPart:
    def __init__(self, panel: Panel, session: Session, presenter: MriPresenter) -> None:
        ui = self._ui = panel.ui
        self._session, self._presenter = session, presenter
        self._selectors = {
            "t2": ui.t2Selector,
            "gland": ui.glandSelector,
            "label-cancer": ui.lesionSelector,
            "label-urethra": ui.urethraSelector,
            "label-landmarks": ui.landmarksSelector,
            "series-adc": ui.adcSelector,
            "series-dwi": ui.dwiSelector,
            "series-other": ui.otherSeriesSelector,
        }
        for slot, selector in self._selectors.items():
            panel.on(selector.currentNodeChanged, partial(self._chosen, slot))
            if is_mask(slot):
                panel.on(selector.currentSegmentChanged, partial(self._chosen, slot))
        set_items(ui.slotCombo, list(SLOT_TITLES.values()))
        panel.on(ui.caseIdEdit.editingFinished, self._named)
        panel.on(ui.editGlandButton.clicked, presenter.edit_gland)
        panel.on(ui.loadFileButton.clicked, partial(self._load, folder=False))
        panel.on(ui.loadDicomButton.clicked, partial(self._load, folder=True))
        panel.on(ui.findGlandButton.clicked, self._find_gland)

    def show(self) -> None:
        ui, draft = self._ui, self._session.draft
        ui.caseIdEdit.text = draft.id
        for slot, selector in self._selectors.items():
            selector.setCurrentNode(self._session.state.node(slot))
            if is_mask(slot) and slot in draft.mri:
                selector.setCurrentSegmentID(draft.mri[slot].segment_id)
        say(ui.notesLabel, "\n".join(draft.opening_notes))
        ui.findGlandButton.enabled = ui.editGlandButton.enabled = self._session.mri is not None
        carried = [*(chosen.name for slot, chosen in draft.mri.items() if slot not in SLOT_TITLES), *draft.other_keys]
        say(ui.carriedLabel, f"Also from the case file: {', '.join(carried)}" if carried else "")

    def _chosen(self, slot: str) -> None:
        selector = self._selectors[slot]
        node = selector.currentNode()
        self._presenter.choose(slot, node, selector.currentSegmentID() if node and is_mask(slot) else "")

    def _find_gland(self) -> None:
        mri = self._session.mri
        if not (mri and mri.gland.any()) or dialogs.confirm("Use a found outline in place of the present gland?"):
            self._presenter.find_gland()

    def _named(self) -> None:
        self._session.draft.id = self._ui.caseIdEdit.text.strip()
        self._session.changed()

    def _load(self, *, folder: bool) -> None:
        slot = list(SLOT_TITLES)[self._ui.slotCombo.currentIndex]
        title = f"Load: {SLOT_TITLES[slot]}"
        kinds = "Volumes (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.dcm);;All files (*)"
        if path := dialogs.ask_folder(title) if folder else dialogs.ask_file(title, kinds):
            self._presenter.load(slot, path)
