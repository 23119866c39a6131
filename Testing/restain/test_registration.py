import json

import cv2
import numpy as np
import pytest

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.restaining import placement, printed_label, rescanned, restained
from prosregnet.restain.matching.views import SlideView
from prosregnet.restain.registration import align_slides
from support.slide_pairs import POINTS, SIZE, bent, saved, section, unbend


def align_files(fixed, moving, **options):
    with open_slide(fixed) as first, open_slide(moving) as second:
        return align_slides(first, second, **options)


@pytest.fixture
def align(tmp_path):
    def align_to_he(moving, fixed=None, **options):
        fixed = section()[0] if fixed is None else fixed
        return align_files(saved(tmp_path / "fixed.png", fixed), saved(tmp_path / "moving.png", moving), **options)

    return align_to_he


def median_error_px(alignment, fixed_points, moving_points):
    return np.median(np.linalg.norm(alignment.transform.moving_to_fixed(moving_points) - fixed_points, axis=1))


@pytest.mark.parametrize(
    ("stain", "angle_deg", "scale", "mirrored"),
    [
        ("ihc", 0.4, 1.0, False),
        ("ihc", 180, 1.0, True),
        ("haematoxylin", 251, 0.55, False),
        ("fluorescence", 77, 1.6, True),
    ],
)
def test_any_angle_scale_side_and_stain_is_found(align, stain, angle_deg, scale, mirrored):
    matrix, size = placement(SIZE, angle_deg, scale, mirrored=mirrored)
    picture = restained(section()[0], stain, np.random.default_rng(0))
    alignment = align(rescanned(picture, matrix, size, on_black=stain == "fluorescence"))

    assert alignment.review == []
    assert alignment.transform.mirrored == mirrored
    assert median_error_px(alignment, POINTS, apply_affine(matrix, POINTS)) < 0.3


@pytest.mark.parametrize("matcher", ["ecc", "sift", "sift-enhanced"])
def test_the_other_matchers_align_too(align, matcher):
    matrix, size = placement(SIZE, 33)
    alignment = align(rescanned(section()[1], matrix, size), matcher=matcher)

    assert median_error_px(alignment, POINTS, apply_affine(matrix, POINTS)) < 0.5


def test_a_scan_of_part_of_the_section_is_found(align):
    alignment = align(section()[1][100:500, 300:750])

    assert alignment.review == []
    assert median_error_px(alignment, POINTS, POINTS - (300, 100)) < 0.5


def test_a_bent_section_needs_the_deformation_and_says_so(align):
    affine, deformable = (align(bent(section()[1]), deformable=deformable) for deformable in (False, True))

    assert "Try the deformable alignment" in " ".join(affine.review)
    assert deformable.review == []
    assert (
        median_error_px(deformable, unbend(POINTS), POINTS) < 0.6 < 3 < median_error_px(affine, unbend(POINTS), POINTS)
    )
    assert deformable.transform.field.steepest_slope() < 1


def test_another_patients_section_is_not_aligned(align):
    alignment = align(section(seed=1)[1])

    assert not alignment.is_aligned
    assert "different tissue" in alignment.review[0]


@pytest.mark.parametrize("shade", [0, 128, 243])
def test_a_blank_slide_is_not_aligned(align, shade):
    noise = np.random.default_rng(0).normal(shade, 1.5, (600, 800, 3))
    alignment = align(np.clip(noise, 0, 255).astype(np.uint8))

    assert not alignment.is_aligned
    assert "No tissue was found on the moving slide" in alignment.review[0]


def test_tissue_that_fits_both_ways_round_is_flagged(align):
    he, ihc = (np.hstack([picture[:, :400], picture[:, 399::-1]]) for picture in section()[:2])

    assert "The mirror image fits too" in " ".join(align(ihc, he).review)


def test_a_second_copy_on_either_slide_is_flagged_and_a_control_tissue_is_not(align):
    he, ihc = section()[:2]

    assert "more than once" in " ".join(align(np.hstack([ihc, bent(ihc)[::-1, ::-1]])).review)
    assert "more than once" in " ".join(align(ihc, np.vstack([he, he])).review)
    assert align(np.hstack([ihc, section(seed=1)[1]])).review == []


@pytest.mark.parametrize("style", range(4))
def test_a_printed_label_is_no_tissue(tmp_path, style):
    with open_slide(saved(tmp_path / "labelled.png", printed_label(section()[0], style))) as slide:
        assert SlideView(slide).tissue_points[:, 0].max() < SIZE[0]


def test_the_same_label_does_not_align_two_patients(align):
    assert not align(printed_label(section(seed=1)[1]), printed_label(section()[0])).is_aligned


def test_the_same_control_tissue_does_not_pass_two_patients(align):
    control = cv2.resize(section(seed=2)[1], (500, 600), interpolation=cv2.INTER_AREA)
    alignment = align(np.hstack([section(seed=1)[1], control]), np.hstack([section()[1], control]))

    assert "unmatched-pieces" in [reason.code for reason in alignment.reasons]


@pytest.mark.parametrize("offset", [0, SIZE[0]])
def test_of_two_copies_the_annotated_one_is_taken(align, offset):
    points = POINTS + np.array([offset, 0])
    alignment = align(np.hstack([section()[1]] * 2), annotated={"moving": points})

    assert alignment.review == []
    assert np.abs(alignment.transform.fixed_to_moving(POINTS) - points).max() < 0.5


def test_pen_marks_on_one_slide_do_not_move_it(align):
    matrix, size = placement(SIZE, 290)
    marked = cv2.ellipse(section()[1].copy(), (480, 330), (170, 130), 0, 0, 360, (20, 110, 60), 14)
    alignment = align(rescanned(marked, matrix, size))

    assert median_error_px(alignment, POINTS, apply_affine(matrix, POINTS)) < 0.3


def test_a_rough_start_is_refined_or_if_kept_is_doubted(align):
    start = SlideTransform(affine_from(np.eye(2), (14, -9)))
    refined, kept = (align(section()[1], start=start, refine=refine) for refine in (True, False))

    assert median_error_px(refined, POINTS, POINTS) < 0.3
    assert kept.transform is start
    assert kept.review


@pytest.mark.parametrize(
    ("folder", "name"), [("restain-bladder", "dapi.png"), ("four-scanners", "nanozoomer-s210.ndpi")]
)
def test_real_scans_agree_with_their_reference(real_data, folder, name):
    folder = real_data / "slides" / "pairs" / folder
    reference = json.loads((folder / "reference-affine.json").read_text())
    alignment = align_files(folder / reference["fixed"], folder / name)
    with open_slide(folder / name) as slide:
        points = POINTS / SIZE * slide.size

    assert alignment.review == []
    assert (
        median_error_px(
            alignment, apply_affine(np.array([*reference["moving_to_fixed"][name], [0, 0, 1]]), points), points
        )
        < 2
    )


def test_real_serial_sections_align_better_than_any_affine(real_data):
    folder = real_data / "slides" / "pairs" / "rat-kidney"
    alignment = align_files(folder / "he.jpg", folder / "pancytokeratin.jpg", deformable=True)
    landmarks = (np.loadtxt(folder / name, delimiter=",", skiprows=1) for name in ("he.csv", "pancytokeratin.csv"))

    assert median_error_px(alignment, *landmarks) <= 3.05


def test_distant_pale_sections_that_fill_the_field_align_at_an_angle(real_data, tmp_path):
    folder = real_data / "slides" / "pairs" / "lung-serial"
    with open_slide(folder / "cc10.jpg") as slide:
        matrix, size = placement(slide.size, 118, mirrored=True)
        turned = saved(tmp_path / "cc10.png", rescanned(slide.thumbnail(1000), matrix, size))
    alignment = align_files(folder / "he.jpg", turned, deformable=True)
    fixed, moving = (np.loadtxt(folder / name, delimiter=",", skiprows=1) for name in ("he.csv", "cc10.csv"))

    assert alignment.review == []
    assert median_error_px(alignment, fixed, apply_affine(matrix, moving)) < 7
    assert alignment.transform.field.size_changes().min() > 0
