import csv
import json
import math
import shutil
from functools import partial

import numpy as np
import pytest
import SimpleITK as sitk

import prosregnet
from prosregnet.api.trus import score_trus
from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.landmark_pairs import LANDMARK_COLUMNS, read_landmark_pairs
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.transforms.itk import write_transform
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from prosregnet.report.trus import write_trus_report
from prosregnet.trus.working.contour import contour_of
from support.browser import chromium, opened
from support.command import run_prosregnet
from support.fusion import fusion_phantom, true_error_mm


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    phantom, out = fusion_phantom(), tmp_path_factory.mktemp("trus") / "result"
    return prosregnet.register_trus(
        phantom.mr, phantom.trus, out, mr_gland=phantom.mr_gland, landmarks=phantom.landmarks
    )


@pytest.fixture(scope="module")
def elastic(tmp_path_factory):
    """From the command line, with a lesion mask, cores and guide pairs."""
    phantom, folder = fusion_phantom(), tmp_path_factory.mktemp("elastic")
    grid = read_volume(phantom.mr).grid
    voxels = apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))
    write_volume(Volume(np.linalg.norm(voxels - phantom.tumour_lps, axis=-1) < 6, grid), folder / "lesion.nii.gz")
    core = ",".join(map(str, apply_affine(phantom.mr_to_trus, phantom.tumour_lps)))
    (folder / "cores.csv").write_text(f"Name,L,P,S\n</script>1,{core}\n")
    given = {"mr": phantom.mr, "trus": phantom.trus, "mr-gland": phantom.mr_gland, "guide": phantom.landmarks}
    given |= {"targets": folder / "lesion.nii.gz", "cores": folder / "cores.csv", "out": folder / "case-7"}
    run = run_prosregnet("trus", "register", "--deformable", *(f"--{key}={path}" for key, path in given.items()))
    assert run.returncode == 0, run.stderr
    return prosregnet.load_result(folder / "case-7")


def rows_of(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def place_of(row):
    return [float(row[axis]) for axis in "lps"]


def test_the_found_contour_counts_as_given_only_once_edited_and_is_then_never_lost(result, tmp_path):
    phantom, folder = fusion_phantom(), shutil.copytree(result.folder, tmp_path / "result")
    contour = folder / "trus-gland.nii.gz"
    again = partial(prosregnet.register_trus, phantom.mr, phantom.trus, folder, mr_gland=phantom.mr_gland)
    assert "trus_gland" not in again(trus_gland=contour).record.inputs

    found = read_volume(contour)
    write_volume(Volume(np.roll(found.array, 2, axis=2), found.grid), contour)
    with pytest.raises(prosregnet.InputError, match="edited since it was written"):
        again()
    assert "trus_gland" in again(trus_gland=contour).record.inputs
    with pytest.raises(prosregnet.InputError, match="edited since it was written"):
        again()


def test_one_landmark_given_twice_verifies_nothing(tmp_path):
    phantom = fusion_phantom()
    header, first, *_ = phantom.landmarks.read_text().splitlines()
    (twice := tmp_path / "twice.csv").write_text("\n".join([header, first, first]))

    result = prosregnet.register_trus(
        phantom.mr, phantom.trus, tmp_path / "out", mr_gland=phantom.mr_gland, landmarks=twice
    )

    assert result.record.state == "not verified"


def test_targets_masks_and_cores_go_through_the_elastic_stage(elastic, tmp_path):
    phantom, folder = fusion_phantom(), elastic.folder
    (target,), (core,) = rows_of(folder / "targets-on-trus.csv"), rows_of(folder / "cores-on-mr.csv")
    point = [-20.0, 10.0, 5.0]
    (tmp_path / "in.csv").write_text("l,p,s\n-20,10,5\n")

    prosregnet.map_points(folder, tmp_path / "in.csv", tmp_path / "out.csv", to="trus")

    (mapped,) = rows_of(tmp_path / "out.csv")
    bent, rigid = (sitk.ReadTransform(str(folder / f"transform.{end}")).TransformPoint(point) for end in ("h5", "tfm"))
    assert place_of(mapped) == pytest.approx(bent, abs=1e-4) and math.dist(bent, rigid) > 0.2
    assert 3 < float(mapped["margin_mm"]) < 10
    assert math.dist(place_of(target), apply_affine(phantom.mr_to_trus, phantom.tumour_lps)) < 2
    assert math.dist(place_of(core), phantom.tumour_lps) < 2 < float(core["margin_mm"])
    carried = contour_of(read_volume(folder / "targets-on-trus.nii.gz"))
    assert carried.centre_lps == pytest.approx(place_of(target), abs=0.5)
    assert target["state"] == elastic.record.state == "passed"


def test_the_saved_contour_is_the_ultrasounds_gland(result):
    found, true = (
        read_volume(each).array > 0 for each in (result.folder / "trus-gland.nii.gz", fusion_phantom().trus_gland)
    )

    assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.8


def test_the_report_names_its_case_steps_through_slices_and_shows_a_point(elastic):
    with chromium() as browser, opened(browser, elastic.folder / "report.html") as page:
        outline = page.locator("path.trus_gland").first
        middle = outline.get_attribute("d")
        page.locator(".step").first.fill("14")
        stepped = outline.get_attribute("d")
        page.locator(".go").first.click()

        assert "case-7" in page.inner_text("h1") and "Measured" in page.inner_text(".badge")
        assert middle and stepped not in ("", middle)
        assert "Target 1" in page.locator("svg[data-plane]").first.text_content()
        assert "</script>1" in page.inner_text("#points")


def test_a_measured_error_over_7_mm_and_unstated_axes_ask_for_review(tmp_path):
    phantom, (on_mr, on_trus) = fusion_phantom(), read_landmark_pairs(fusion_phantom().landmarks)
    write_table(tmp_path / "marks.csv", LANDMARK_COLUMNS, np.hstack([on_mr + np.array([12, 0, 0]), on_trus]).tolist())
    voxels = read_volume(phantom.trus).array
    header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: {} {} {}\nspacings: 0.7 0.7 0.7\nencoding: raw\n\n"
    (tmp_path / "trus.nrrd").write_bytes(header.format(*voxels.shape[::-1]).encode() + voxels.tobytes())
    scans = {"mr": phantom.mr, "trus": tmp_path / "trus.nrrd", "mr_gland": phantom.mr_gland}

    unstated = prosregnet.register_trus(**scans, out=tmp_path / "a")
    confirmed = score_trus(**scans, transform=tmp_path / "a" / "transform.tfm", axes_confirmed=True)
    missed = score_trus(phantom.mr, phantom.trus, phantom.reference, landmarks=tmp_path / "marks.csv")

    assert [each.code for each in unstated.record.reasons] == ["ultrasound-axes"]
    assert (confirmed.state, missed.state) == ("not verified", "needs review")


def test_the_files_mean_what_itk_takes_them_to_mean(result):
    phantom = fusion_phantom()
    transform = sitk.ReadTransform(str(result.folder / "transform.tfm"))
    on_mr, on_trus = read_landmark_pairs(phantom.landmarks)

    errors_mm = np.linalg.norm([transform.TransformPoint(point.tolist()) for point in on_mr] - on_trus, axis=1)
    expected = sitk.Resample(sitk.ReadImage(phantom.trus), sitk.ReadImage(phantom.mr), transform)

    assert errors_mm.mean() == pytest.approx(result.record.measures["landmark_error_mm"])
    assert true_error_mm(result.transform) < 5
    written = sitk.GetArrayFromImage(sitk.ReadImage(result.folder / "trus-on-mr.nii.gz"))
    assert np.abs(written.astype(int) - sitk.GetArrayFromImage(expected)).mean() < 0.01


def test_a_moved_result_maps_points_both_ways_and_writes_its_report_again(result, tmp_path):
    moved = prosregnet.load_result(shutil.copytree(result.folder, tmp_path / "moved"))
    (moved.folder / "report.html").unlink()
    points = np.array([[12.0, 9, 0], [-5, 3, 8]])

    write_trus_report(moved)

    assert moved.map_points(moved.map_points(points, to="trus"), to="mr") == pytest.approx(points)
    assert (moved.folder / "report.html").read_bytes() == (result.folder / "report.html").read_bytes()
    with pytest.raises(prosregnet.InputError, match="trus or mr"):
        moved.map_points(points, to="section")


def test_the_report_gives_the_estimate_and_blends(result):
    with chromium() as browser, opened(browser, result.folder / "report.html") as page:
        page.locator("#blend").fill("0.25")

        assert f"to {result.record.measures['estimated_tre_high_mm']:.1f} mm" in page.inner_text("#estimate")
        assert "expected value" not in page.inner_text("#estimate")
        assert "not the needle's error" in page.inner_text("#estimate")
        assert page.locator(".over").first.evaluate("image => getComputedStyle(image).opacity") == "0.25"
        assert str(fusion_phantom().mr.parent) not in page.content()


def test_score_prints_the_registrations_own_estimate(result):
    phantom = fusion_phantom()
    scans = ["--mr", phantom.mr, "--trus", phantom.trus, "--mr-gland", phantom.mr_gland]

    run = run_prosregnet("trus", "score", *scans, "--transform", result.folder / "transform.tfm")

    assert run.returncode == 0
    assert float(run.stdout) == pytest.approx(result.record.measures["estimated_tre_mm"], abs=0.01)


def test_zones_are_joined_on_the_command_line_as_the_refusal_says(result, tmp_path):
    phantom, gland = fusion_phantom(), read_volume(fusion_phantom().mr_gland)
    zones = gland.array.astype(np.uint8)
    zones[len(zones) // 2 :] *= 2
    write_volume(Volume(zones, gland.grid), tmp_path / "zones.nii.gz")
    score = [
        "trus",
        "score",
        "--mr",
        phantom.mr,
        "--trus",
        phantom.trus,
        "--transform",
        result.folder / "transform.tfm",
    ]

    run = run_prosregnet(*score, "--mr-gland", json.dumps({"path": str(tmp_path / "zones.nii.gz"), "value": [1, 2]}))

    assert float(run.stdout) == pytest.approx(result.record.measures["estimated_tre_mm"], abs=0.01)
    for typed, words in ((tmp_path / "zones.nii.gz", '"value": 1'), ("{path: a, value: 1}", "quotes"), ("", "a path")):
        with pytest.raises(prosregnet.InputError, match=words):
            score_trus(phantom.mr, phantom.trus, result.folder / "transform.tfm", mr_gland=typed)


def test_a_doubtful_registration_is_written_and_exits_3(tmp_path):
    phantom = fusion_phantom()

    run = run_prosregnet("trus", "register", "--mr", phantom.trus, "--trus", phantom.mr, "--out", tmp_path)

    assert run.returncode == 3
    assert "swapped" in run.stderr
    assert prosregnet.load_result(tmp_path).record.review


def test_all_bad_inputs_are_named_at_once_and_nothing_is_written(tmp_path):
    write_transform(Transform(affine_from(np.diag([-1, 1, 1]))), tmp_path / "mirror.tfm")

    with pytest.raises(prosregnet.InputError, match=r"(?s)absent\.nrrd does not exist.*mirror\.tfm scales, mirrors"):
        prosregnet.register_trus(
            fusion_phantom().mr, tmp_path / "absent.nrrd", tmp_path / "out", initial=tmp_path / "mirror.tfm"
        )
    assert not (tmp_path / "out").exists()


def test_real_pairs_are_registered_and_a_poor_pose_scores_worse(real_data, tmp_path):
    errors_mm = []
    for folder in sorted((real_data / "mr-trus" / "validation").iterdir())[::3]:
        mr, trus, gland = (folder / f"{name}.nii.gz" for name in ("mr", "trus", "mr_gland"))
        found = prosregnet.register_trus(mr, trus, tmp_path / "out", mr_gland=gland, landmarks=folder / "landmarks.csv")
        errors_mm.append(found.record.measures["landmark_error_mm"])
    write_transform(Transform(found.mr_to_trus @ affine_from(np.eye(3), [12, 0, 0])), tmp_path / "poor.tfm")

    assert np.mean(errors_mm) < 7
    assert 10 < score_trus(mr, trus, tmp_path / "poor.tfm", mr_gland=gland).error_mm < 16
