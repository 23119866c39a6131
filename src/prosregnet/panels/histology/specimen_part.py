"""The Specimen tab: blocks and their slant, and a section's fragments."""

from typing import get_args

from prosregnet.histology.case.labels import CANCER
from prosregnet.histology.case.model import Position
from prosregnet.io.palette import ORANGE, SKY_BLUE, label_colours
from prosregnet.panels.panel import Panel
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.widgets import legend_html, say, set_items
from prosregnet.scene.histology import wording
from prosregnet.scene.histology.presenters.sections import SectionsPresenter, fine_turn_deg
from prosregnet.scene.histology.section_nodes import orientation_of
from prosregnet.scene.histology.session import Session

_POSITIONS: list[Position | None] = [None, *get_args(Position)]
_LEGEND = {
    "this plane": ORANGE,
    "MRI lesion": SKY_BLUE,
    "cancer: solid on a section, translucent where interpolated": label_colours([CANCER])[CANCER],
}


class SpecimenPart:
    def __init__(self, panel: Panel, session: Session, sections: SectionsPresenter) -> None:
        ui = self._ui = panel.ui
        self._session, self._planes, self._fragments = session, sections.planes, sections.fragments
        planes, fragments = self._planes, self._fragments
        set_items(ui.positionCombo, [(each or "auto").capitalize() for each in _POSITIONS])
        ui.assemblyLabel.styleSheet, ui.solidsLabel.text = WARNING_STYLE, legend_html(_LEGEND)
        for slider in (ui.leanLeftSlider, ui.leanBackSlider, ui.heightSlider):
            panel.on(slider.valueChanged, self._move_planes)
        for signal, action in (
            (ui.blockSizeSpin.valueChanged, lambda: planes.set_block_mm(ui.blockSizeSpin.value)),
            (ui.blockSpin.valueChanged, lambda: planes.set_block(ui.blockSpin.value)),
            (ui.findPlanesButton.clicked, sections.suggest_planes),
            (ui.planesBox.toggled, lambda: planes.confirm(ui.planesBox.checked)),
            (ui.joinButton.clicked, fragments.join),
            (ui.separateButton.clicked, fragments.separate),
            (ui.refitButton.clicked, fragments.refit),
            (ui.positionCombo.currentIndexChanged, lambda: fragments.set_position(self._chosen_position)),
            (ui.pieceFlipBox.toggled, lambda: fragments.flip(ui.pieceFlipBox.checked)),
            (ui.pieceTurnButton.clicked, lambda: sections.turn(90)),
            (ui.pieceTurnSlider.valueChanged, lambda: sections.set_fine_turn(ui.pieceTurnSlider.value)),
        ):
            panel.on(signal, action)

    def show(self) -> None:
        ui, session, section = self._ui, self._session, self._session.current
        if not session.shows_specimen or section is None:
            return
        ui.blockSizeSpin.value = session.draft.cutting.block_mm if session.draft.cutting else 0
        ui.planeControls.visible = ui.blockSpin.enabled = session.slant is not None
        if session.slant:
            ui.blockSpin.value = self._planes.block_numbers()[session.draft.current]
            ui.leanLeftSlider.value, ui.leanBackSlider.value = session.slant.lean_deg.tolist()
            ui.heightSlider.value = self._planes.middle_mm
            ui.planesBox.enabled = self._planes.are_placed
            ui.planesBox.checked = ui.planesBox.enabled and all(s.entry.slice_confirmed for s in session.draft.sections)
            say(ui.tiltLabel, wording.tilt_text(session))
        ui.pieceControls.visible = ui.separateButton.enabled = ui.refitButton.enabled = bool(section.fragment_of)
        ui.positionCombo.currentIndex = _POSITIONS.index(section.position)
        ui.pieceFlipBox.checked, ui.pieceTurnSlider.value = orientation_of(section).flip, fine_turn_deg(section)
        say(ui.assemblyLabel, "\n".join(self._fragments.doubts.get(section.fragment_of or "", [])))

    @property
    def _chosen_position(self) -> Position | None:
        return _POSITIONS[int(self._ui.positionCombo.currentIndex)]

    def _move_planes(self) -> None:
        ui = self._ui
        self._planes.move([ui.leanLeftSlider.value, ui.leanBackSlider.value], ui.heightSlider.value)
