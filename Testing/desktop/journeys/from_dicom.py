"""From a T2 in Slicer's DICOM database to a DICOM SEG."""

import highdicom
import slicer
from desktop.patients import ORIGINS_LPS, raw_folder_of
from DICOMLib import DICOMUtils

from prosregnet.scene.histology.panes import MRI, OVERLAY


def a_t2_from_the_database_is_outlined_windowed_and_exported(user):
    folder = raw_folder_of(user, "case-a", tilt_deg=12)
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


def the_scene_opens_again_with_its_tilted_views(user):
    assert slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeRed").GetOrientation() != "Axial"
    user.save_scene("oblique.mrb")
    user.close_scene()

    user.load_scene("oblique.mrb", "ProsRegNet")

    assert user.words(OVERLAY)[2] == "s01 · Accepted"
