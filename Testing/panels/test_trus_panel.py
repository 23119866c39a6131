import json
import re

import numpy as np
import pytest

from support.rig import Rig, wait_until, words_in  # isort: skip

import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.io.transforms.itk import read_transform
from prosregnet.io.volumes.segmentations import read_segments
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.scene import markups, segments, transforms, volumes
from prosregnet.scene.frames import lps_from_ras, ras_from_lps, vtk_matrix
from prosregnet.scene.trus import panes
from prosregnet.scene.trus.demo import load_phantom
from prosregnet.trus.pose import PointPairs
from prosregnet.trus.registration import register_pair
from prosregnet.trus.working.contour import contour_of, distances_at
from support.fusion import fusion_phantom, phantom_landmarks, phantom_pair, phantom_scans, true_error_mm


@pytest.fixture
def rig():
    """The phantom, chosen by hand and registered."""
    with Rig("MRTRUSRegistration") as rig:
        nodes, ui = load_phantom(slicer.mrmlScene, fusion_phantom()), rig.ui
        ui.mrGlandSelector.setCurrentNode(nodes["mr_gland"])
        ui.mrSelector.setCurrentNode(nodes["mr"])
        ui.trusSelector.setCurrentNode(nodes["trus"])
        ui.targetsSelector.setCurrentNode(nodes["targets"])
        ui.mrLandmarksSelector.setCurrentNode(nodes["mr_landmarks"])
        ui.trusLandmarksSelector.setCurrentNode(nodes["trus_landmarks"])
        rig.click(ui.registerButton)
        yield rig


def pose(rig):
    return transforms.fixed_to_moving_lps(rig.panel.presenter.inputs.transform)


def seen_on_trus(rig, point_mr):
    """Where Slicer itself samples the ultrasound for a point of the MR."""
    return lps_from_ras(transform_from_world(rig).TransformPoint(ras_from_lps(point_mr)))


def transform_from_world(rig):
    chain = vtk.vtkGeneralTransform()
    rig.ui.trusSelector.currentNode().GetParentTransformNode().GetTransformFromWorld(chain)
    return chain


def shown_mm(rig):
    return float(rig.ui.estimateLabel.text.split("Estimate")[1].split()[0])


def kept(rig):
    table = rig.ui.posesTable
    return [[table.item(row, column).text() for column in range(4)] for row in range(table.rowCount)]


def slide(rig, slider, *values):
    for value in values:
        slider.value = value
    rig.wait()


def test_self_test():
    with Rig("MRTRUSRegistration") as rig:
        assert not rig.ui.registerButton.enabled
        rig.run_self_test()


def test_the_panel_gives_the_cores_pose_and_measures_it(rig):
    assert pose(rig) == pytest.approx(register_pair(phantom_pair()).pose.affine, abs=0.01)
    assert re.fullmatch(r"Measured \S+ mm · good\nEstimate \S+ to \S+ mm", rig.ui.estimateLabel.text)
    misses_mm = phantom_landmarks().misses_mm(Transform(pose(rig)))
    assert f"mean {misses_mm.mean():.1f} mm (1: {misses_mm[0]:.1f}, 2:" in rig.ui.landmarksLabel.text
    green = rig.ui.estimateLabel.styleSheet
    rig.ui.trusLandmarksSelector.setCurrentNode(None)
    rig.wait()
    assert rig.ui.estimateLabel.text.startswith("Not verified") and rig.ui.estimateLabel.styleSheet != green


def test_a_slider_moves_the_ultrasound_left_and_stale_estimates_are_dropped(rig, monkeypatch):
    monkeypatch.setattr("prosregnet.scene.trus.poses._GESTURE_PAUSE_S", 600)
    trus, live = rig.ui.trusSelector.currentNode(), rig.panel.presenter.live
    registered, before, answers = pose(rig), volumes.grid_of_node(trus).origin_lps, len(live.trace_mm)

    slide(rig, rig.ui.shiftLSlider, *range(1, 16))

    assert volumes.grid_of_node(trus).origin_lps - before == pytest.approx([15, 0, 0])
    assert 12 < shown_mm(rig) < 18
    assert "poor" in rig.ui.estimateLabel.text
    assert len(live.trace_mm) - answers in (1, 2)  # The last, and the first unless the worker was still warming up.
    rig.click(rig.ui.undoButton)
    assert pose(rig) == pytest.approx(registered)
    assert rig.ui.shiftLSlider.value == 0
    rig.click(rig.ui.redoButton)
    rig.click(rig.ui.refineButton)
    assert volumes.grid_of_node(trus).origin_lps - before == pytest.approx([15, 0, 0], abs=3)


def test_guide_pairs_steer_at_once_and_let_go_when_they_are_removed(rig):
    ui, marks, unguided = rig.ui, phantom_landmarks(), pose(rig)
    for on_mr, on_trus in zip(marks.mr_lps[1:], marks.trus_lps[1:], strict=True):
        rig.click(ui.placeMrGuideButton)
        rig.place(on_mr)
        rig.click(ui.placeTrusGuideButton)
        rig.place(Transform(pose(rig)).moving_to_fixed(on_trus))
        rig.wait()
    guide, guided = PointPairs(marks.mr_lps[1:], marks.trus_lps[1:]), pose(rig)

    rig.drag(ui.mrGuideSelector.currentNode(), 0, marks.mr_lps[1] + np.array([6, 0, 0]))
    rig.wait()

    assert guided == pytest.approx(register_pair(phantom_pair(), guide=guide).pose.affine, abs=0.01)
    assert (apply_affine(guided, marks.mr_lps[1]) - apply_affine(pose(rig), marks.mr_lps[1]))[0] > 2
    assert "Miss when left out" in ui.guideLabel.text
    for selector in (ui.mrGuideSelector, ui.trusGuideSelector):
        selector.currentNode().RemoveAllControlPoints()
    rig.wait()
    assert pose(rig) == pytest.approx(unguided, abs=1e-6)


def test_the_found_contour_counts_as_given_once_it_is_nudged_or_edited(rig):
    ui, inputs, unaided = rig.ui, rig.panel.presenter.inputs, pose(rig)
    surface = contour_of(phantom_pair().trus_mask()).surface_lps
    click = surface[surface[:, 0].argmax()] + np.array([5, 0, 0])
    rig.click(ui.editGlandButton)
    rig.enter()
    assert ui.trusGlandSelector.currentNode() is None

    rig.click(ui.nudgeButton)
    rig.place(Transform(unaided).moving_to_fixed(click))
    rig.wait()

    nudged = contour_of(inputs.scans().trus_gland)
    assert distances_at(nudged.distance_mm, click[None])[0] == pytest.approx(0, abs=1)
    assert "counts as given" in ui.contourLabel.text and pose(rig) != pytest.approx(unaided, abs=0.05)
    ui.trusGlandSelector.setCurrentNode(None)
    rig.wait()
    assert pose(rig) == pytest.approx(unaided, abs=1e-6)
    rig.click(ui.editGlandButton)
    found = inputs["found_gland"]
    segments.set_segment(found, "gland", read_volume(fusion_phantom().trus_gland), ())
    rig.enter()
    assert ui.trusGlandSelector.currentNode() is found
    assert true_error_mm(Transform(pose(rig))) < true_error_mm(Transform(unaided))


def test_find_gland_outlines_the_mr_and_keeps_the_users_own(rig):
    own, true = rig.ui.mrGlandSelector.currentNode(), phantom_scans().mr_gland.array > 0

    rig.click(rig.ui.findGlandButton)

    found = rig.panel.presenter.inputs.scans().mr_gland.array
    assert rig.ui.mrGlandSelector.currentNode() is not own and own.GetScene()
    assert 0.75 < 2 * (found & true).sum() / (found.sum() + true.sum()) < 1


def test_the_elastic_stage_is_drawn_saved_and_exported_as_the_core_finds_it(rig, tmp_path):
    ui, tumour_mr = rig.ui, fusion_phantom().tumour_lps
    elastic = register_pair(phantom_pair()).transform(deformable=True)
    rig.click(ui.elasticCheck)
    rig.click(ui.confirmCheck)
    rig.save_and_reopen(tmp_path / "scene.mrb")

    rig.click(ui.exportButton, tmp_path)

    folder, expected = tmp_path / "ultrasound-space", elastic.fixed_to_moving(tumour_mr)
    assert np.linalg.norm(expected - apply_affine(pose(rig), tumour_mr)) > 0.3
    assert seen_on_trus(rig, tumour_mr) == pytest.approx(expected, abs=0.01)
    assert read_transform(folder / "transform.h5", 3).fixed_to_moving(tumour_mr) == pytest.approx(expected, abs=0.01)
    name, *place, margin, _ = (folder / "targets.csv").read_text().splitlines()[1].split(",")
    assert list(map(float, place)) == pytest.approx(expected, abs=0.01)
    assert f"{name}: {margin} mm" in ui.marginsLabel.text
    slide(rig, ui.shiftLSlider, 4)
    assert seen_on_trus(rig, tumour_mr + np.array([4, 0, 0])) == pytest.approx(expected, abs=0.01)
    rig.click(ui.elasticCheck)
    assert seen_on_trus(rig, tumour_mr) == pytest.approx(apply_affine(pose(rig), tumour_mr))


def test_volumes_of_two_dicom_patients_are_said(rig):
    tree = slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(rig.scene)
    for name, selector in (("a", rig.ui.mrSelector), ("b", rig.ui.trusSelector)):
        patient = tree.CreateSubjectItem(tree.GetSceneItemID(), name)
        tree.SetItemAttribute(patient, "DICOM.PatientID", name)
        tree.CreateItem(patient, selector.currentNode())
        selector.currentNode().SetAttribute("DICOM.instanceUIDs", "1.2")

    rig.ui.mrGlandSelector.setCurrentNode(None)
    rig.wait()

    assert "different patients" in rig.ui.doubtsLabel.text


def test_handles_move_the_pose_but_cannot_scale_or_mirror_it(rig):
    node = rig.panel.presenter.inputs.transform
    rig.click(rig.ui.handlesCheck)
    dragged = pose(rig) @ affine_from(np.eye(3), [0, 10, 0])

    transforms.set_fixed_to_moving_lps(node, dragged)
    rig.wait()
    node.SetMatrixTransformToParent(vtk_matrix(np.diag([-1.0, 1, 1, 1])))
    rig.wait(error=True)

    assert node.GetDisplayNode().GetEditorVisibility()
    assert not node.GetDisplayNode().GetEditorScalingEnabled()
    assert pose(rig) == pytest.approx(dragged)
    assert shown_mm(rig) == pytest.approx(true_error_mm(Transform(dragged)), abs=2.5)


def test_cancel_leaves_the_pose(rig):
    slide(rig, rig.ui.shiftSSlider, 9)
    before = pose(rig)

    rig.click(rig.ui.registerButton, wait=False)
    rig.click(rig.panel.status.cancel_button)
    rig.click(rig.ui.keepButton)

    assert pose(rig) == pytest.approx(before)


def test_poses_are_kept_compared_and_saved_with_the_scene(rig, tmp_path):
    ui, registered = rig.ui, pose(rig)
    rig.click(ui.keepButton)
    ui.poseNameEdit.text = "<b>Automatic</b>"
    rig.click(ui.renameButton)
    slide(rig, ui.shiftPSlider, 10)
    rig.click(ui.compareButton)
    upper, lower = (rig.view_picture(row[0]).astype(int) for row in (panes.UPPER, panes.LOWER))
    rig.click(ui.confirmCheck)
    rig.click(ui.checkerboardCheck)
    moved, table = pose(rig), kept(rig)

    rig.save_and_reopen(tmp_path / "scene.mrb")

    assert np.abs(upper - lower).mean() > 3
    assert (table[0][0], table[0][3]) == ("<b>Automatic</b>", "10.0 mm")
    assert kept(rig) == table
    assert pose(rig) == pytest.approx(moved)
    assert ui.confirmCheck.checked and ui.checkerboardCheck.checked
    assert ui.mrGlandSelector.currentSegmentID() == "gland"
    rig.click(ui.restoreButton)
    assert pose(rig) == pytest.approx(registered)
    rig.click(ui.deleteButton, True)
    assert kept(rig) == []


def test_choosing_another_volume_for_a_moment_loses_nothing(rig):
    trus, registered = rig.ui.trusSelector.currentNode(), pose(rig)
    rig.click(rig.ui.keepButton)

    rig.ui.trusSelector.setCurrentNode(rig.ui.mrSelector.currentNode())
    rig.wait(error=True)
    assert rig.ui.trusSelector.currentNode() is trus
    rig.ui.trusSelector.setCurrentNode(None)
    assert trus.GetParentTransformNode() is None
    rig.ui.trusSelector.setCurrentNode(trus)
    rig.wait()

    assert pose(rig) == pytest.approx(registered)
    assert len(kept(rig)) == 1


def test_another_mr_does_not_inherit_the_last_patients_gland_and_targets(rig):
    ui, targets, landmarks = rig.ui, rig.ui.targetsSelector.currentNode(), rig.ui.trusLandmarksSelector.currentNode()

    ui.mrSelector.setCurrentNode(load_phantom(slicer.mrmlScene, fusion_phantom())["mr"])
    rig.wait()

    assert [each.currentNode() for each in (ui.mrGlandSelector, ui.targetsSelector)] == [None, None]
    assert ui.trusLandmarksSelector.currentNode() is landmarks and not targets.GetDisplayVisibility()
    ui.targetsSelector.setCurrentNode(targets)
    assert targets.GetDisplayVisibility()


def test_deleting_the_gland_never_passes_another_segment_off_as_it(rig):
    contours = rig.ui.mrGlandSelector.currentNode()
    contours.GetSegmentation().AddEmptySegment("lesion")

    contours.RemoveSegment("gland")
    rig.wait()

    assert rig.ui.mrGlandSelector.currentSegmentID() == rig.panel.presenter.inputs.segment_ids["mr_gland"] == ""


def test_the_target_is_drawn_on_the_ultrasound_whose_sides_are_in_doubt_until_confirmed(rig):
    rig.ui.trusLandmarksSelector.setCurrentNode(None)  # One of each list lies on the target.
    rig.ui.mrLandmarksSelector.setCurrentNode(None)
    rig.click(rig.ui.nextTargetButton)
    pictures = [rig.view_picture(pane).astype(int) for pane in panes.LOWER]

    for picture in pictures:
        red, green, blue = picture[picture.shape[0] // 2, picture.shape[1] // 2]
        assert min(red, green) > blue + 60
    assert words_in(panes.LOWER[0])[:2] == ["R?", "L?"]
    rig.click(rig.ui.confirmCheck)
    assert words_in(panes.LOWER[0])[:2] == ["R", "L"]


def test_a_quarter_turn_takes_back_the_confirmation(rig):
    assert not rig.ui.exportButton.enabled
    rig.click(rig.ui.confirmCheck)
    slide(rig, rig.ui.turnSSlider, 5)
    assert rig.ui.exportButton.enabled

    rig.click(rig.ui.quarterSButton)

    assert not rig.ui.exportButton.enabled and not rig.ui.confirmCheck.checked
    assert shown_mm(rig) > 15


def test_an_edit_in_another_module_is_picked_up(rig):
    slicer.util.selectModule("SegmentEditor")
    rig.ui.trusSelector.currentNode().SetSpacing(1, 1, 1)

    rig.enter()

    assert "exactly 1 mm" in rig.ui.doubtsLabel.text
    assert "Do not trust" in rig.ui.estimateLabel.text


def test_a_hardened_pose_is_not_applied_twice(rig):
    rig.ui.trusSelector.currentNode().HardenTransform()

    rig.click(rig.ui.refineButton, error=True)

    assert "changed in another module" in rig.error


def test_exports_lie_in_ultrasound_space_on_the_tumours_side(rig, tmp_path):
    grid, tumour_mr = phantom_scans().mr.grid, fusion_phantom().tumour_lps
    voxels = apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))
    lesion = Volume(np.linalg.norm(voxels - tumour_mr, axis=-1) < 7, grid)
    segments.set_segment(rig.ui.mrGlandSelector.currentNode(), "lesion", lesion, (1, 0, 0), "../PI-RADS 4")
    rig.click(rig.ui.confirmCheck)
    tumour_trus = apply_affine(pose(rig), tumour_mr)

    rig.click(rig.ui.exportButton, tmp_path)
    rig.click(rig.ui.exportButton, tmp_path)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["ultrasound-space", "ultrasound-space-2"]
    folder = tmp_path / "ultrasound-space"
    (targets,) = json.loads((folder / "targets.mrk.json").read_text())["markups"]
    assert (targets["coordinateSystem"], targets["controlPoints"][0]["label"]) == ("LPS", "Tumour")
    assert targets["controlPoints"][0]["position"] == pytest.approx(tumour_trus)
    (_, exported), exported_grid = read_segments(folder / "contours.seg.nrrd")
    assert contour_of(Volume(exported.mask, exported_grid)).centre_lps == pytest.approx(tumour_trus, abs=0.7)
    reader = vtk.vtkSTLReader()
    reader.SetFileName(str(next(folder.glob("2 *PI-RADS 4.stl"))))
    reader.Update()
    assert vtk_to_numpy(reader.GetOutput().GetPoints().GetData()).mean(axis=0) == pytest.approx(tumour_trus, abs=1)
    assert "SPACE=LPS" in reader.GetHeader()


def test_cores_go_back_to_the_mr_and_a_poor_pose_needs_a_second_word(rig):
    rig.click(rig.ui.placeCoreButton)
    rig.place([10, 8, 2])
    rig.click(rig.ui.confirmCheck)
    slide(rig, rig.ui.shiftLSlider, 12)

    rig.click(rig.ui.mapCoresButton, False)
    assert rig.scene.GetFirstNodeByName("Cores on MR") is None
    rig.click(rig.ui.mapCoresButton, True)
    rig.click(rig.ui.undoButton)

    assert markups.points_lps(rig.scene.GetFirstNodeByName("Cores on MR"))[0] == pytest.approx([22, 8, 2])


def test_removing_a_scan_ends_the_estimate(rig):
    rig.scene.RemoveNode(rig.ui.mrSelector.currentNode())
    wait_until(lambda: not rig.ui.registerButton.enabled, 5)

    assert "Choose" in rig.ui.estimateLabel.text
