from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from prosregnet.errors import InputError
from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.gland.finding import find_gland
from prosregnet.io.volumes.sources import VolumeSource, read_image
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.results.gland import NOT_T2, ONE_ZONE, TOO_LARGE
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.finding.descent import descend, patch_points_lps
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import moved, perturbed
from prosregnet.trus.registration import build_metric, register_pair
from prosregnet.trus.scans import Scans
from prosregnet.trus.working.resolution import to_working_grid
from prosregnet.trus.working.sampling import as_tensor
from support.fusion import fusion_phantom, phantom_pair, phantom_scans, phantom_surface, true_error_mm, with_header

AXIAL_TURN = Rotation.from_euler("z", 90, degrees=True).as_matrix()


def pair_with(**changes):
    return ScanPair(replace(phantom_scans(), **changes), load_networks())


def start_at(error_mm, seed=0):
    return Transform(perturbed(fusion_phantom().mr_to_trus, phantom_surface(), error_mm, np.random.default_rng(seed)))


def stepped(pose, step, pivot=(0, 0, 0)):
    return Transform(moved(pose, step, np.array(pivot))[0])


def found(pair, *arguments, **options):
    return register_pair(pair, *arguments, **options).pose


def review_of(pair):
    return " ".join(assess(pair, found(pair)).review)


def codes_of(pair):
    return [reason.code for reason in assess(pair, found(pair)).reasons]


def test_no_start_is_needed_and_the_result_is_unflagged_but_not_verified():
    pose = found(phantom_pair())
    estimate = assess(phantom_pair(), pose)

    assert estimate.interval_mm[0] <= true_error_mm(pose) < 5
    assert (estimate.review, estimate.state) == ([], "not verified")
    assert (pose.affine == found(phantom_pair(), start_at(16)).affine).all()


def test_a_blurred_mrs_gland_is_found_without_a_contour():
    sharp = to_working_grid(phantom_scans().mr)
    pair = pair_with(mr=Volume(ndimage.gaussian_filter(sharp.array, 2.6), sharp.grid), mr_gland=None)

    assert true_error_mm(found(pair)) < 6
    assert np.linalg.norm(pair.surface_mr - pair.centre_mr, axis=1) == pytest.approx(20)


def test_a_clinical_mrs_gland_is_outlined_and_checked_by_the_gland_finder(real_data):
    mr = read_image(VolumeSource(path=real_data / "dicom" / "t2"))
    pair = pair_with(mr=mr, mr_gland=None)
    front = pair.mr_mask.array & (np.indices(mr.grid.shape)[1] < ndimage.center_of_mass(pair.mr_mask.array)[1])

    assert np.array_equal(pair.mr_mask.array, find_gland(mr).gland)
    assert ONE_ZONE in codes_of(pair_with(mr=mr, mr_gland=Volume(front, mr.grid)))


def test_an_ultrasound_contour_improves_the_result():
    pair = pair_with(trus_gland=read_volume(fusion_phantom().trus_gland))

    assert true_error_mm(found(pair)) < true_error_mm(found(phantom_pair()))


def test_the_two_channel_network_improves_a_poor_start():
    assert true_error_mm(found(phantom_pair(), start_at(16), MetricName.CNN, passes=1)) < 9


def test_storage_order_origin_obliquity_and_intensity_range_do_not_matter():
    trus = phantom_scans().trus
    stored_to_index = affine_from([[0, 0, -1], [0, 1, 0], [1, 0, 0]], [trus.grid.size[0] - 1, 0, 0])
    array = trus.array.transpose(2, 1, 0)[::-1] * 40.0 - 1000
    restored = Volume(array, VolumeGrid(array.shape[::-1], trus.grid.index_to_lps @ stored_to_index))
    tilt, offset = Rotation.from_rotvec([15, -10, 20], degrees=True).as_matrix(), [300, -200, 90]

    pose = found(pair_with(trus=with_header(restored, tilt, offset)))

    assert pose.affine == pytest.approx(affine_from(tilt, offset) @ found(phantom_pair()).affine, abs=0.1)


def test_the_estimate_follows_the_true_error():
    errors_mm = np.linspace(0, 20, 30)

    estimates_mm = [assess(phantom_pair(), start_at(error, seed)).error_mm for seed, error in enumerate(errors_mm)]

    assert np.corrcoef(errors_mm, estimates_mm)[0, 1] > 0.9


@pytest.mark.parametrize("name", [MetricName.CNN, MetricName.MI, MetricName.MIND])
def test_leaving_the_ultrasound_never_wins(name):
    true = fusion_phantom().mr_to_trus
    steps = np.concatenate([distance * np.eye(6)[:3] for distance in (-90, -55, 55, 90)])
    metric = build_metric(name, phantom_pair(), Transform(true))

    assert metric(as_tensor(moved(true, steps, np.zeros(3)))).min() > metric(as_tensor(true[None]))[0]


@pytest.mark.parametrize("name", [MetricName.MI, MetricName.MIND])
def test_the_classical_metrics_align_a_scan_with_its_inverted_copy(name):
    mr = phantom_scans().mr
    pair = pair_with(trus=Volume(np.where(np.indices(mr.array.shape)[0] < 2, 0, 1600 - mr.array), mr.grid))

    pose = found(pair, stepped(np.eye(4), [3, -2, 2, 4, 0, -4]), name, OptimizerName.BFGS)

    assert pose.affine == pytest.approx(np.eye(4), abs=0.6)


def test_little_overlap_is_said():
    estimate = assess(phantom_pair(), stepped(fusion_phantom().mr_to_trus, [0, 0, 42, 0, 0, 0]))

    assert estimate.error_mm > 20
    assert "little overlap" in estimate.doubts[0].text


def test_half_a_sweep_is_said():
    trus = phantom_scans().trus
    array = trus.array[: len(trus.array) // 2]
    half = Volume(array, VolumeGrid(array.shape[::-1], trus.grid.index_to_lps))

    assert "miss part of the gland" in review_of(pair_with(trus=half))


def test_a_turned_ultrasound_is_flagged_until_the_start_turns_it_back():
    pair = pair_with(trus=with_header(phantom_scans().trus, AXIAL_TURN))
    unaided = assess(pair, found(pair))

    pose = found(pair, Transform(affine_from(AXIAL_TURN) @ start_at(8).affine))

    assert unaided.error_mm > 10
    assert "upright" in " ".join(unaided.review)
    assert true_error_mm(Transform(affine_from(AXIAL_TURN.T) @ pose.affine)) < 5
    assert assess(pair, pose).review == []


def test_an_ultrasound_stored_end_for_end_is_flagged():
    pair = pair_with(trus=with_header(phantom_scans().trus, np.diag([1, 1, -1])))

    estimate = assess(pair, found(pair))

    assert estimate.error_mm > 10
    assert "apex and base" in estimate.doubts[0].text


def test_a_half_turn_that_swaps_left_and_right_reads_badly():
    pose = stepped(found(phantom_pair()).affine, [0, 0, 0, 0, 180, 0], phantom_pair().centre_mr)

    assert assess(phantom_pair(), pose).error_mm > 20


@pytest.mark.parametrize(
    ("scale", "words"), [(1 / 0.7, "exactly 1 mm"), (0.7, "mL on the MR"), (1.3, "mL on the MR"), (2, "rectal probe")]
)
def test_a_wrong_spacing_is_said(scale, words):
    assert words in review_of(pair_with(trus=with_header(phantom_scans().trus, scale * np.eye(3))))


def test_a_gland_of_the_same_volume_but_another_shape_is_said_and_widens_the_estimate():
    pair = pair_with(trus=with_header(phantom_scans().trus, np.diag([0.8, 1.25, 1])))

    narrower, deeper, _ = pair.gland_sizes()[1] - phantom_pair().gland_sizes()[1]

    assert narrower < -0.05 < 0.05 < deeper
    assert "one patient" in review_of(pair)
    assert assess(pair, found(pair)).error_mm > assess(phantom_pair(), found(phantom_pair())).error_mm


def test_a_true_spacing_of_1_mm_raises_no_doubt(tmp_path):
    phantom = write_fusion_phantom(tmp_path, seed=1, trus_spacing_mm=1.0)

    assert review_of(pair_with(trus=read_volume(phantom.trus))) == ""


@pytest.mark.parametrize("miss_mm", [(5, 0, 0), (0, -5, 0), (0, 0, 5), (0, 0, -5)])
def test_the_pose_regressor_returns_towards_one_place(miss_mm):
    pair, radius_mm = phantom_pair(), phantom_pair().gland.radius_mm
    gland = pair.sample_mr_distance(as_tensor(patch_points_lps(pair.gland.to_mr, radius_mm)), "border") / radius_mm
    settled = pair.votes().centres_mm[:, 2]

    view = affine_from(np.eye(3), settled + miss_mm)
    centre, _ = descend(pair.networks.trus_pose, pair.sample_trus, view, radius_mm, gland)

    assert np.linalg.norm(centre - settled) < 2.5


def test_a_lost_slice_spacing_is_said():
    assert "between slices" in review_of(pair_with(trus=with_header(phantom_scans().trus, np.diag([1, 1, 1 / 0.7]))))


@pytest.mark.parametrize("code", [ONE_ZONE, TOO_LARGE, NOT_T2])
def test_a_wrong_mr_mask_is_said(code):
    gland, grid = phantom_scans().mr_gland.array > 0, phantom_scans().mr.grid
    lps = apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))
    vesicles = np.linalg.norm((np.abs(lps) - [13, 17, 22]) / [13, 8, 10], axis=-1) < 1
    masks = {
        ONE_ZONE: gland & (np.linalg.norm((lps - [0, -5, 2]) / [17, 11, 16], axis=-1) < 1),
        TOO_LARGE: gland | vesicles & (lps[..., 1:] > 0).all(axis=-1),
        NOT_T2: np.roll(gland, 12, axis=2),  # What lies within it is no prostate.
    }

    assert code in codes_of(pair_with(mr_gland=Volume(masks[code], grid)))


def test_two_patients_files_and_unstated_axes_are_said():
    pair, scans = copy(phantom_pair()), phantom_scans()
    trus = replace(scans.trus, patient="b", axes_are_stated=False)

    pair.scans = replace(scans, mr=replace(scans.mr, patient="a"), trus=trus)

    assert codes_of(pair) == ["patients-differ", "ultrasound-axes"]


def test_swapped_scans_and_noise_are_flagged():
    scans = phantom_scans()
    noise = Volume(np.random.default_rng(0).random(scans.trus.grid.shape), scans.trus.grid)

    assert "swapped" in review_of(ScanPair(Scans(scans.trus, scans.mr), load_networks()))
    assert "does not look like" in review_of(pair_with(trus=noise))


def test_empty_scans_absurd_spacings_and_lesion_masks_are_refused():
    scans = phantom_scans()
    lesion = np.zeros(scans.mr.grid.shape, bool)
    lesion[12:14, 90:100, 90:100] = True

    with pytest.raises(InputError, match="ultrasound is empty"):
        pair_with(trus=Volume(np.full(scans.trus.grid.shape, 7), scans.trus.grid))
    with pytest.raises(InputError, match="true spacing"):
        pair_with(trus=with_header(scans.trus, 4 * np.eye(3)))
    with pytest.raises(InputError, match="whole gland"):
        pair_with(mr_gland=Volume(lesion, scans.mr.grid))
