import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from scipy.spatial.transform import Rotation

from prosregnet.errors import InputError
from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.scene import markups, segments, transforms, volumes
from prosregnet.scene.state import SceneState
from support import slicer_app
from support.rig import words_in

# isort: split
from prosregnet.geometry.planes import SlicePlane
from prosregnet.panels.desktop import view_owner
from prosregnet.scene.views.content import Content
from prosregnet.scene.views.layouts import Layout, Pane
from prosregnet.scene.views.module_views import ModuleViews

PANE = Pane("BridgeTrial", "T", group=90)
SPOT_KJI = (2, 5, 21)


@pytest.fixture
def state():
    yield SceneState(slicer.mrmlScene, "Trial")
    slicer.mrmlScene.Clear()


def spot_volume(handedness=1):
    axes = Rotation.from_euler("xyz", [15, -8, 20], degrees=True).as_matrix() * [1.0, 1.5, 3.0 * handedness]
    array = np.zeros((7, 20, 30), np.uint8)
    array[SPOT_KJI] = 200
    return Volume(array, VolumeGrid((30, 20, 7), affine_from(axes, [12, -40, 7])))


def spot_lps(volume):
    return apply_affine(volume.grid.index_to_lps, np.argwhere(volume.array == volume.array.max())[:, ::-1]).mean(0)


@pytest.mark.parametrize("handedness", [1, -1])
def test_a_volume_lies_where_slicers_own_reader_puts_it(state, tmp_path, handedness):
    volume = spot_volume(handedness)
    write_volume(volume, tmp_path / "spot.nrrd")
    loaded = slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / "spot.nrrd"), "loaded")
    node = state.own_node("spot", volumes.SCALAR, "spot")

    volumes.update_volume_node(node, volume)

    assert volumes.grid_of_node(node).matches(volumes.grid_of_node(loaded))
    np.testing.assert_allclose(spot_lps(volumes.volume_from_node(node)), spot_lps(volume), atol=1e-6)


@pytest.mark.parametrize("bending", [False, True])
def test_parent_transforms_move_volumes_segments_and_points(state, bending):
    volume = spot_volume()
    shift_lps = volume.grid.index_to_lps[:3, :3] @ [-4, 3, 1]
    parent = state.own_node("parent", "vtkMRMLTransformNode", "parent")
    transforms.set_fixed_to_moving_lps(parent, affine_from(np.eye(3), -shift_lps))
    if bending:
        source, target, spline = vtk.vtkPoints(), vtk.vtkPoints(), vtk.vtkThinPlateSplineTransform()
        for corner in 100 * np.vstack([np.eye(3), -np.ones(3)]):
            source.InsertNextPoint(corner)
            target.InsertNextPoint(corner + shift_lps * [-1, -1, 1])
        spline.SetSourceLandmarks(source)
        spline.SetTargetLandmarks(target)
        parent.SetAndObserveTransformToParent(spline)
    image = state.own_node("image", volumes.SCALAR, "image")
    segmentation = state.own_node("segments", segments.SEGMENTATION, "segments")
    points = state.own_node("points", markups.POINTS, "points")
    volumes.update_volume_node(image, volume)
    segments.set_segment(segmentation, "spot", volume, (1, 0, 0))
    markups.set_points(points, spot_lps(volume)[None])

    for node in (image, segmentation, points):
        node.SetAndObserveTransformNodeID(parent.GetID())

    expected = spot_lps(volume) + shift_lps
    mask = segments.mask_from_segment(segmentation, "spot", volume.grid)
    np.testing.assert_allclose(spot_lps(volumes.volume_from_node(image)), expected, atol=1.5 if bending else 1e-6)
    np.testing.assert_allclose(spot_lps(Volume(mask, volume.grid)), expected, atol=1e-6)
    np.testing.assert_allclose(markups.points_lps(points), [expected], atol=1e-3)


def test_a_matrix_means_what_slicers_reader_makes_of_the_same_itk_file(state, tmp_path):
    itk = sitk.Euler3DTransform((0, 0, 0), 0.1, -0.3, 0.5, (4, -7, 2))
    sitk.WriteTransform(itk, str(tmp_path / "pose.tfm"))

    node = slicer_app.load_transform(tmp_path / "pose.tfm")

    mapped = apply_affine(transforms.fixed_to_moving_lps(node), [3, 5, 8])
    np.testing.assert_allclose(mapped, itk.TransformPoint((3, 5, 8)), atol=1e-6)


def test_state_and_overlapping_segments_survive_a_saved_scene_and_can_be_replaced(state, tmp_path):
    volume, values = spot_volume(-1), {"note": 'a "quoted" <b> & ü\n100%', "turns": [1.5]}
    state.write(values)
    node = state.own_node("segments", segments.SEGMENTATION, "segments")
    for name, mask in {"spot": volume.array, "rest": volume.array == 0, "all": volume.array >= 0}.items():
        segments.set_segment(node, name, Volume(mask, volume.grid), (1, 0, 0))
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    assert (state.read(), state.node("segments")) == ({}, None)

    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"))
    node = state.node("segments")
    segments.set_segment(node, "rest", volume, (1, 0, 0))

    assert state.read() == values
    counts = [segments.mask_from_segment(node, name, volume.grid).sum() for name in segments.segment_ids(node)]
    assert counts == [1, 1, volume.array.size]


def test_editing_a_segment_in_place_spares_those_that_share_its_layer(state):
    spot = spot_volume()
    node = state.own_node("segments", segments.SEGMENTATION, "segments")
    for name, mask in (("around", spot.array == 0), ("spot", spot.array > 0)):
        segments.set_segment(node, name, Volume(mask, spot.grid), (1, 1, 0))
    node.GetSegmentation().CollapseBinaryLabelmaps()
    assert node.GetSegmentation().GetNumberOfLayers() == 1

    with segments.editing(node, "around", spot.grid) as voxels:
        voxels[:] = 0

    assert not segments.mask_from_segment(node, "around", spot.grid).any()
    np.testing.assert_array_equal(segments.mask_from_segment(node, "spot", spot.grid), spot.array > 0)


def test_a_scene_from_a_later_release_is_refused(state):
    state.write({})
    slicer.mrmlScene.GetSingletonNode("Trial", "vtkMRMLScriptedModuleNode").SetParameter("state", '{"format": 2}')

    with pytest.raises(InputError, match="newer"):
        state.read()


@pytest.mark.parametrize(("towards_left", "letters"), [(1, ["R", "L"]), (-1, ["L", "R"])])
def test_the_side_letters_agree_with_where_the_view_draws_the_patients_left(state, towards_left, letters):
    picture = np.zeros((10, 10, 3), np.uint8)
    picture[:, 5:, 1] = 255
    node = state.own_node("picture", volumes.COLOUR, "picture")
    volumes.update_volume_node(node, volumes.picture_volume(picture, np.eye(3)))
    views = ModuleViews(view_owner())
    views.take()
    views.show(Layout(990, ((PANE,),)), {PANE: Content(node, caption="Costs $5 | or $6")}, subject=None)

    views.look_at([PANE], (4.5, 4.5, 0), SlicePlane(np.diag([towards_left, 1, towards_left, 1])), span_mm=10)

    drawn, words = slicer_app.layout_manager.sliceWidget(PANE.tag).as_picture(), words_in(PANE)
    views.give_back()
    assert words[:2] == letters
    assert drawn[200, 240 + 100 * towards_left].tolist() == [0, 255, 0]
    assert drawn[200, 240 - 100 * towards_left].tolist() == [0, 0, 0]
    np.testing.assert_allclose(views.aim(PANE).centre_lps, (4.5, 4.5, 0), atol=0.05)
