"""A tumour board: findings, teaching, verdicts from a report, a study and exports, with two patients."""

import json

import numpy as np
import qt
from desktop.patients import result_of

from prosregnet.io.palette import SKY_BLUE, YELLOW, rgb_fractions
from prosregnet.panels import dialogs
from prosregnet.phantoms.planted import Ball, slanted_levels, write_planted
from prosregnet.results.histology import HistologyResult
from prosregnet.scene.review import panes


def count_of(user, pane, colour):
    return int((np.abs(user.pixels(pane) - 255 * np.array(rgb_fractions(colour))).max(axis=-1) < 12).sum())


def cells(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount)]


def the_findings_show_with_their_sectors(user):
    result_of(user, "case-a")
    ui = user.open("TumorBoardReview")

    user.click(ui.addButton, result_of(user, "case-b").parent)

    assert cells(ui.lesionTable, 2) == ["Detected", "Cancer confirmed"]
    assert count_of(user, panes.T2, YELLOW) > 50 and count_of(user, panes.T2, SKY_BLUE) > 50
    user.assert_in_sight(ui.acceptButton, ui.wrongSideButton, ui.lesionTable)
    user.picture("tumour-board")
    user.turn_to(ui.sectorPicture)
    assert ui.sectorPicture.pixmap.width() > 300
    user.picture("board-sectors")


def a_changed_rule_stays_with_its_own_result(user):
    user.turn_to(user.ui.toleranceSpin)
    user.ui.toleranceSpin.value = 4.5
    user.wait()
    user.click(user.ui.nextPatientButton)

    assert user.ui.toleranceSpin.value == 3
    assert HistologyResult.load(user.folder / "board" / "case-a").record.rule.tolerance_mm == 4.5


def teaching_hides_the_pathology_until_it_is_marked(user):
    ui, presenter = user.ui, user.panel.presenter
    user.click(ui.teachButton)
    user.click(ui.previousPatientButton)
    assert not ui.lesionTable.visible and count_of(user, panes.T2, YELLOW) + count_of(user, panes.T2, SKY_BLUE) == 0

    focus = presenter.patient.findings[0].lesion
    user.press(qt.Qt.Key_M)
    user.click_in(panes.T2, presenter.place.cut.plane.to_lps(presenter.place.cut.plane.from_lps(focus.centre_lps)))
    user.picture("board-question")
    user.click(ui.revealButton)

    assert "found 1 of 1" in ui.scoreLabel.text and count_of(user, panes.OVERLAY, YELLOW) > 50
    assert all(presenter.place.cut.level.holds(user.aim(pane).centre_lps) for pane in panes.SLICES)
    user.picture("board-answer")
    user.click(ui.teachButton)


def a_reports_verdicts_reach_their_own_patient(user):
    record = HistologyResult.load(user.folder / "board" / "case-b").record
    saved = {"kind": "prosregnet-verdicts", "case": "case-b", "registration": record.registration_id}
    saved["sections"] = {"s01": {"was": {}, "now": {"verdict": "rejected"}}}
    (path := user.folder / "case-b.verdicts.json").write_text(json.dumps(saved))

    user.click(user.ui.verdictsButton, [path])

    assert [text.removeprefix("⚠ ")[:6] for text in cells(user.ui.worklistTable, 1)] == ["0 of 3", "1 of 3"]


def slanted_fragments_are_scrolled_block_by_block(user):
    foci = [Ball((12, 8, 0), 5, "Gleason 4+3"), Ball((-12, -7, 0), 4, "Gleason 3+3"), Ball((3, 11, 0), 2.6)]
    lesions = [Ball((12, 8, 0), 4.5, "PI-RADS 4"), Ball((-12, 8, 0), 4, "PI-RADS 3")]
    result = write_planted(user.folder / "board" / "case-c", foci, lesions, levels=slanted_levels(), halved=True)
    user.click(user.ui.addButton, result.folder)
    for _ in range(2):
        user.click(user.ui.nextPatientButton)
    user.assert_in_sight(user.ui.fragmentCombo, user.ui.wrongSideButton, user.ui.nextPatientButton)
    user.picture("board-slanted")
    presenter = user.panel.presenter
    seen = [presenter.place.cut.level.height_mm]

    for _ in range(2):
        user.wheel(panes.T2, 1)
        seen.append(presenter.place.cut.level.height_mm)

    assert np.allclose(np.abs(np.diff(seen)), 4.5, atol=0.01), seen
    assert all(abs(presenter.place.cut.plane.depth_mm(user.aim(pane).centre_lps)) < 0.01 for pane in panes.SLICES)
    assert all(user.aim(pane).faces(presenter.place.cut.plane) for pane in panes.SLICES)


def a_study_and_a_training_set_are_written(user):
    ui, opened, browse = user.ui, [], dialogs.open_in_browser
    for name in ("study", "Dataset101_Board"):
        (user.folder / name).mkdir()
    user.click(ui.flaggedBox)
    dialogs.open_in_browser = opened.append
    try:
        user.click(ui.studyButton, user.folder / "board", user.folder / "study")
    finally:
        dialogs.open_in_browser = browse
    assert opened == [user.folder / "study" / "report.html"] and "3 counted" in ui.outputText.plainText

    user.choose(ui.formatCombo, "Training set for nnU-Net")
    user.click(ui.exportCohortButton, user.folder / "board", user.folder / "Dataset101_Board")

    assert len(list((user.folder / "Dataset101_Board" / "labelsTr").iterdir())) == 3
    user.turn_to(ui.outputText)
    user.picture("board-exports")
