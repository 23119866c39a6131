"""From a patient's raw files to a result, by way of Slicer's DICOM database and of Open patient folder."""

import shutil

import highdicom
import slicer
from desktop.patients import ORIGINS_LPS, case_of
from DICOMLib import DICOMUtils

from prosregnet.io.volumes.volume import read_volume
from prosregnet.scene.histology.panes import MRI
from support.dicom import write_series


def _raw_folder(user):
    source, folder = case_of(user, "case-a").parent, user.folder / "raw"
    if not folder.exists():
        write_series(read_volume(source / "t2.nii.gz"), folder / "mri", WindowCenter=4500, WindowWidth=9000)
        for name in ("s01.png", "s01-cancer.png", "s02.png", "s02-cancer.png"):
            shutil.copy(source / name, folder)
    return folder


def a_t2_from_the_database_is_outlined_windowed_and_exported(user):
    folder = _raw_folder(user)
    with DICOMUtils.TemporaryDICOMDatabase(str(user.folder / "database")) as database:
        DICOMUtils.importDicom(str(folder / "mri"), database)
        (t2,) = map(slicer.mrmlScene.GetNodeByID, DICOMUtils.loadPatientByUID(database.patients()[0]))
        ui = user.open("ProsRegNet")
        ui.t2Selector.setCurrentNode(t2)
        user.assert_in_sight(ui.findGlandButton)

        user.click(ui.findGlandButton)

        assert t2.GetDisplayNode().GetWindowLevelMax() < 1500 and len(user.overlays(MRI)) == 1
        assert abs(user.aim(MRI).centre_lps - ORIGINS_LPS["case-a"]).max() < 7 and user.words(MRI)[:2] == ["R", "L"]
        user.click(ui.addSectionsButton, [folder / "s02.png"])
        user.click(ui.loadPartButton, folder / "s02-cancer.png")
        for button in (ui.sideBox, ui.useSliceButton, ui.registerButton, ui.acceptButton):
            user.click(button)
        user.click(ui.exportButton, user.folder / "labels")

    assert "cancer" in [each.SegmentLabel for each in highdicom.seg.segread(user.folder / "labels.dcm").SegmentSequence]


def a_patients_folder_needs_nothing_drawn_or_typed(user):
    ui = user.ui

    user.click(ui.openFolderButton, True, _raw_folder(user))
    user.picture("histology-folder")
    user.click(ui.registerButton)

    assert user.panel.session.result.record.gland_source == "found" and ui.sectionTable.rowCount == 2
    assert user.words(MRI)[2].endswith("s01") and ui.reviewLabel.visible
    user.assert_in_sight(ui.sideBox, ui.acceptButton, ui.saveResultButton)
    user.picture("histology-folder-registered")
