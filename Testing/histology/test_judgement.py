"""The slips that people make must be named or mended, and must lower the confidence."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import shapely.affinity

from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.methods.interface import load_method
from prosregnet.histology.placement import doubts
from prosregnet.histology.placement.judge import load_judge
from prosregnet.histology.placement.judgement import Cause
from prosregnet.histology.placement.placing import place_sections
from prosregnet.histology.placement.sides import SideSigns
from prosregnet.training.histology.matching import mistakes
from support.cases import error_mm


def registered(inputs, **changes):
    inputs = replace(inputs, **changes)
    return register_sections(inputs, place_sections(inputs), load_method("best"))


def codes_of(sections):
    return [{reason.code for reason in each.record.reasons} for each in sections]


def assert_doubted(sections, code):
    assert all(code in each for each in codes_of(sections))
    assert max(each.record.confidence for each in sections) < 0.5
    assert min(each.record.expected_error_mm for each in sections) > 3


def test_sound_sections_raise_no_doubt_and_keep_their_stated_turn(phantom_result):
    for section in phantom_result.record.sections:
        assert (section.review, section.estimated, section.rotation_deg) == ([], [], 0)
        assert section.confidence > 0.8


def test_slices_two_off_are_named_with_the_way_to_move(inputs):
    sections = registered(inputs, stated_slices=[index + 2 for index in inputs.stated_slices])

    assert_doubted(sections, Cause.WRONG_SLICE)
    assert "two levels nearer the apex" in " ".join(sections[0].record.review)


@pytest.mark.parametrize("order", [(1, 0, 2, 3), (0, 3, 2, 1)])
def test_two_swapped_slides_are_named(order, real_data):
    inputs = read_inputs(read_case(real_data / "wholemount/train/p05"))
    stated = [inputs.stated_slices[each] for each in order]

    sections = registered(inputs, sections=inputs.sections[:4], stated_slices=stated)

    one, other = (each.record for number, each in enumerate(sections) if order[number] != number)
    assert f"It and {other.id} fit clearly better on each other's slices" in " ".join(one.review)
    assert f"It and {one.id} fit" in " ".join(other.review) and max(one.confidence, other.confidence) < 0.5


def test_a_slice_passes_only_where_no_other_fits_better(inputs, monkeypatch):
    monkeypatch.setattr(doubts, "_CLEARLY_OTHER_LEVELS", np.inf)
    monkeypatch.setattr(doubts, "likely_causes", lambda _: [])
    slices = inputs.stated_slices

    def verified(stated):
        return [each.record.examined for each in registered(inputs, stated_slices=stated)]

    assert verified(slices) == [True] * 3
    assert verified([index + 1 for index in slices]) == [False] * 3
    assert verified([slices[1], slices[0], slices[2]])[:2] == [False] * 2


def test_one_section_that_fits_the_next_slice_clearly_better_does_not_pass_among_sound_ones(real_data, monkeypatch):
    monkeypatch.setattr(doubts, "likely_causes", lambda _: [])
    inputs = read_inputs(read_case(real_data / "wholemount/train/p04"))
    sections, slices = inputs.sections, inputs.stated_slices

    found = registered(inputs, sections=[*sections[:3], *sections[4:]], stated_slices=[*slices[:2], *slices[3:]])

    assert [each.record.examined for each in found] == [True, True, False, True, True]


def test_a_stated_turn_that_is_30_degrees_off_is_mended(inputs, phantom):
    sections = registered(inputs, sections=[mistakes.restated(each, rotation_deg=30) for each in inputs.sections])

    assert [(abs(each.record.rotation_deg) < 10, each.record.estimated) for each in sections] == [
        (True, ["rotation_deg"])
    ] * 3
    assert np.mean(list(map(error_mm, sections, phantom.sections))) < 1


def test_a_missing_front_is_named_and_left_missing(inputs):
    sections = list(inputs.sections)
    sections[1] = mistakes.with_part_missing(sections[1], 0, 0.3)
    first, broken, last = registered(inputs, sections=sections)

    assert_doubted([broken], Cause.MISSING_PART)
    assert codes_of([first, last]) == [set(), set()]
    _, front, _, back = inputs.mri.gland_on(broken.level).bounds
    assert 0.15 < (broken.plane_outlines["sampled"].bounds[1] - front) / (back - front) < 0.4


@pytest.mark.parametrize(
    "change", [partial(mistakes.inner_zone, size=0.65), partial(mistakes.with_vesicles, size=0.18)]
)
def test_a_mask_that_is_not_the_gland_is_doubted(inputs, change):
    sections = registered(inputs, mri=mistakes.with_outlines(inputs.mri, change))

    assert sum(map(bool, codes_of(sections))) >= 2
    assert np.mean([each.record.confidence for each in sections]) < 0.5


def test_another_patients_sections_are_doubted(real_data):
    """On real cases, since phantoms differ from each other too little."""
    own, stranger = (read_inputs(read_case(real_data / "wholemount/train" / each)) for each in ("p05", "p09"))

    sections = registered(own, sections=stranger.sections)

    assert_doubted(sections, Cause.MISMATCH)
    assert all(0.25 < each.record.flip_confidence < 0.75 for each in sections)


@pytest.fixture(scope="module")
def on_found_gland(real_data):
    inputs = read_inputs(read_case(real_data / "wholemount/train/p05"))
    return replace(inputs, mri=mistakes.with_found_gland(inputs.mri))


def test_on_a_found_gland_a_sound_case_passes_and_a_mirrored_one_does_not(on_found_gland):
    assert not any(codes_of(registered(on_found_gland)))
    mirrored = registered(on_found_gland, sections=list(map(mistakes.mirrored, on_found_gland.sections)))
    assert all(Cause.MIRRORED in each for each in codes_of(mirrored))


@pytest.mark.parametrize("name", ["p09", "p10"])
def test_on_a_found_gland_another_patients_sections_are_doubted(name, on_found_gland, real_data):
    stranger = read_inputs(read_case(real_data / "wholemount/train" / name))

    sections = registered(on_found_gland, sections=stranger.sections)

    assert any(Cause.MISMATCH in each for each in codes_of(sections))
    assert max(each.record.confidence for each in sections) < 0.5


def test_textures_draw_a_section_back_from_a_found_outline_that_is_off(inputs, phantom):
    mri = mistakes.with_outlines(inputs.mri, lambda gland_mm: shapely.affinity.translate(gland_mm, 2, 0))

    given, found = (
        np.mean(list(map(error_mm, registered(inputs, mri=replace(mri, gland_source=each)), phantom.sections)))
        for each in ("given", "found")
    )

    assert found < 0.85 * given


def test_sure_neighbours_settle_the_side_of_a_section_that_leans_the_other_way():
    weights, own = load_judge().scales["given"].sides, np.array([[8.0, 0.1, 8], [-0.3, 0, 0], [8, 0.1, 8]])

    def middle_odds(accord):
        return weights.log_odds(SideSigns(own, np.ones(3, bool), np.full(2, accord)), np.zeros(3))[1]

    assert middle_odds(-0.2) < middle_odds(0) < 0 < middle_odds(0.2)


def test_a_guessed_side_is_less_sure_on_a_found_gland(inputs):
    unflipped = replace(inputs, sections=[mistakes.restated(inputs.sections[1], flip=None)], stated_slices=[7])

    (given,), (found,) = (
        place_sections(replace(unflipped, mri=replace(inputs.mri, gland_source=each))) for each in ("given", "found")
    )

    assert 0.5 < found.flip_confidence < given.flip_confidence
