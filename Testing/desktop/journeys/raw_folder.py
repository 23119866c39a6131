"""From two patients' raw folders to saved results, with nothing drawn or typed. One's tumours are dotted in pen."""

import cv2
import numpy as np
import shapely
from desktop.patients import ORIGINS_LPS, raw_folder_of
from PIL import Image

from prosregnet import load_result
from prosregnet.geometry.outlines import region_of, trace
from prosregnet.io.palette import YELLOW
from prosregnet.phantoms.glass import PENS
from prosregnet.scene.histology.panes import MRI, OVERLAY, SECTION
from support.board_case import pixels_of
from support.cases import label_points_lps


def _dotted_in_pen(folder):
    for mask in folder.glob("*-cancer.png"):
        slide = mask.with_name(mask.name.replace("-cancer", ""))
        picture, tumour = np.array(Image.open(slide)), region_of(np.array(Image.open(mask)))
        for point in trace(shapely.convex_hull(tumour), round(tumour.length / 16))[0]:
            cv2.circle(picture, np.rint(point).astype(int).tolist(), 4, PENS["green"], cv2.FILLED)
        Image.fromarray(picture).save(slide)
        mask.unlink()
    return folder


def _confirm_and_save(user, name):
    ui, out = user.ui, user.folder / "results" / name
    for row in range(ui.sectionTable.rowCount):
        ui.sectionTable.selectRow(row)
        user.click(ui.sideBox)
        user.click(ui.acceptButton)
    out.mkdir(parents=True)
    user.click(ui.saveResultButton, out)
    user.picture(f"folder-saved-{name}")

    result = load_result(out)
    assert (result.record.gland_source, result.record.state) == ("found", "accepted"), result.record.review
    from_middle_mm = label_points_lps(result.label_paths["cancer"]).mean(axis=0) - ORIGINS_LPS[name]
    assert 5 < from_middle_mm[0] < 20 and abs(from_middle_mm[2]) < 10, from_middle_mm


def a_folder_is_opened_and_registered(user):
    ui = user.open("ProsRegNet")

    user.click(ui.openFolderButton, raw_folder_of(user, "case-a"))
    user.picture("folder-opened")
    user.click(ui.registerButton)

    user.picture("folder-registered")
    assert ui.sectionTable.rowCount == 2 and user.words(MRI)[2].endswith("s01") and ui.reviewLabel.visible
    user.assert_in_sight(ui.sideBox, ui.acceptButton, ui.saveResultButton)


def it_is_confirmed_and_saved(user):
    _confirm_and_save(user, "case-a")


def the_next_patients_pen_is_proposed_and_is_not_cancer(user):
    ui = user.ui

    user.click(ui.openFolderButton, True, _dotted_in_pen(raw_folder_of(user, "case-b")))
    user.picture("pen-opened")
    user.click(ui.registerButton)

    user.picture("pen-proposed")
    assert abs(user.aim(MRI).centre_lps - ORIGINS_LPS["case-b"]).max() < 10
    assert "ringed in pen" in ui.reviewLabel.text and not len(pixels_of(YELLOW, user.pixels(OVERLAY), tolerance=12))


def the_pen_is_confirmed_as_cancer(user):
    ui = user.ui

    user.assert_in_sight(ui.choiceCombo, ui.useChoiceButton, ui.registerButton)
    user.choose(ui.choiceCombo, "Cancer")
    user.click(ui.useChoiceButton)
    assert not ui.questionRow.visible and ui.currentLabel.text.endswith("register again")
    user.click(ui.registerButton)

    user.picture("pen-confirmed")
    _confirm_and_save(user, "case-b")
    assert "pen" not in ui.reviewLabel.text
    for pane in (SECTION, OVERLAY):
        assert len(pixels_of(YELLOW, user.pixels(pane), tolerance=12)) > 50, pane


def both_stand_at_the_board(user):
    ui = user.open("TumorBoardReview")

    user.click(ui.addButton, user.folder / "results")
    user.click(ui.nextPatientButton)

    user.picture("folder-board")
    assert len({entry.folder for entry in user.panel.presenter.worklist}) == 2
    assert (
        abs(user.panel.presenter.patient.middle_of(user.panel.presenter.place.cut) - ORIGINS_LPS["case-b"]).max() < 10
    )
