"""Estimating what a case leaves out, and questioning what it states. Above all, the side of the cancer."""

from dataclasses import replace

import numpy as np
import pytest

from prosregnet import InputError, register
from prosregnet.api.suggestions import suggest
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.placement.pairing import candidate_slices, pair_in_order
from prosregnet.histology.placement.placing import place_sections
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.prostate import write_phantom
from support.cases import CaseCopy, label_points_lps
from support.command import run_prosregnet

STORED = [Orientation(True, 115), Orientation(False, -160), Orientation(True, -20)]


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    return write_phantom(tmp_path_factory.mktemp("turned"), seed=3, slices=(4, 6, 8), orientations=STORED, side_px=500)


def without(case, *keys):
    for section in case.sections:
        for key in keys:
            del section[key]
    return case.save()


def angle_between(first_deg, second_deg):
    return abs((first_deg - second_deg + 180) % 360 - 180)


def test_slices_counted_from_the_wrong_end_are_questioned(phantom, phantom_result, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case")
    last = read_volume(case.folder / "t2.nii.gz").grid.size[2] - 1
    for section in case.sections:
        section["mri_slice"] = last - section["mri_slice"]
    result = register(case.save(), tmp_path / "out")

    assert f"from the other end, this one on {phantom.sections[0].mri_slice}." in result.record.sections[0].review[0]
    assert phantom_result.record.review == []


@pytest.mark.parametrize("step", [1, -1])
def test_sections_that_are_listed_from_the_base_are_questioned(step, real_data):
    inputs = read_inputs(read_case(real_data / "wholemount/train/p09"))
    placed = place_sections(replace(inputs, sections=inputs.sections[::step], stated_slices=[None] * 4))

    assert [any("opposite order" in reason.text for reason in each.reasons) for each in placed] == [step < 0] * 4


def test_all_three_are_estimated_and_stay_under_review(turned, tmp_path):
    case = without(CaseCopy(turned, tmp_path / "case"), "mri_slice", "flip", "rotation_deg")
    result = register(case, tmp_path / "out")

    for section, truth in zip(result.record.sections, turned.sections, strict=True):
        assert (section.mri_slice, section.flip) == (truth.mri_slice, truth.orientation.flip)
        assert angle_between(section.rotation_deg, truth.orientation.rotation_deg) < 15
        assert section.estimated == ["mri_slice", "flip", "rotation_deg"]
        assert not section.side_confirmed and not section.slice_confirmed
        assert 0.5 <= section.flip_confidence < 1
        assert {"Left and right", "Its pairing wi"} <= {reason[:14] for reason in section.review}
    assert label_points_lps(result.label_paths["cancer"])[:, 0].min() > 0


def test_a_stated_flip_is_kept_while_the_rotation_is_estimated(turned, tmp_path):
    case = CaseCopy(turned, tmp_path / "case", slice(0, 1))
    case.sections[0]["flip"] = False
    (found,) = suggest(without(case, "rotation_deg"))

    assert not found.flip
    assert angle_between(found.rotation_deg, -STORED[0].rotation_deg) < 15
    assert found.flip_confidence < 0.5


def test_a_mask_alone_is_stood_upright(turned, tmp_path):
    case = CaseCopy(turned, tmp_path / "case", slice(1, 2))
    inside = case.picture("s02.png")[..., 1] < 235
    case.sections[0]["mask"] = case.put_picture("gland.png", inside)
    (found,) = suggest(without(case, "image", "rotation_deg"))

    assert angle_between(found.rotation_deg, STORED[1].rotation_deg) < 15


@pytest.mark.parametrize(("wrong", "words"), [({"flip": True}, "mirror image"), ({"rotation_deg": 180}, "another way")])
def test_a_stated_orientation_that_puts_cancer_on_the_wrong_side_exits_3(phantom, tmp_path, wrong, words):
    case = CaseCopy(phantom, tmp_path / "case")
    for section in case.sections:
        section |= wrong
        del section["labels"]["urethra"]
    finished = run_prosregnet("register", case.save(), "--out", tmp_path / "out")

    assert finished.returncode == 3
    assert finished.stderr.count(words) == len(case.sections)


@pytest.mark.parametrize(("key", "words"), [("side_confirmed", "which side"), ("slice_confirmed", "pairing")])
def test_an_unconfirmed_statement_stays_under_review(phantom, tmp_path, key, words):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2))
    case.sections[0][key] = False

    assert [words in reason for reason in register(case.save(), tmp_path / "out").record.review] == [True]


def test_stated_slices_confine_their_neighbours_whichever_way_the_mri_is_stored():
    assert candidate_slices("abcd", [None, 7, None, None], [9, 8, 7, 6, 5, 4]) == [[9, 8], [7], [6, 5], [5, 4]]


@pytest.mark.parametrize(
    ("stated", "words"), [([3, None, 4], "only 0 are free"), ([4, None, 2], "nearer the apex"), ([None] * 6, "need 6")]
)
def test_sections_that_cannot_be_placed_in_order_are_refused(stated, words):
    with pytest.raises(InputError, match=words):
        candidate_slices("abcdef"[: len(stated)], stated, [1, 2, 3, 4, 5])


@pytest.mark.parametrize("seed", range(20))
def test_pairing_keeps_order_whatever_the_scores(seed):
    generator = np.random.default_rng(seed)
    rows = generator.integers(1, 7)
    columns = rows + generator.integers(0, 7)
    sizes = generator.uniform(20, 40, rows), generator.uniform(20, 40, columns)
    paired = pair_in_order(generator.normal(0, 20, (rows, columns)), *sizes)

    assert len(paired) == rows
    assert (np.diff(paired) > 0).all()


def test_sizes_at_an_unknown_scale_settle_a_pairing():
    slice_sizes = np.array([12, 20, 30, 36, 44, 37, 22.0])

    assert pair_in_order(np.zeros((3, 7)), 55 * slice_sizes[[1, 2, 4]], slice_sizes) == [1, 2, 4]
