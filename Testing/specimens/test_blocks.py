import json

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

import prosregnet
from prosregnet import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.case.file import parse_case
from prosregnet.histology.cutting.doubts import slant_reasons, tilt_reasons
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from prosregnet.phantoms.anatomy import Anatomy
from prosregnet.phantoms.prostate import GRID
from prosregnet.phantoms.specimen import write_specimen
from prosregnet.results.verdicts import Verdict, Verdicts


@pytest.fixture(scope="module")
def specimen(tmp_path_factory):
    return write_specimen(tmp_path_factory.mktemp("specimen"), quartered=(), side_px=320)


@pytest.fixture(scope="module")
def result(specimen, tmp_path_factory):
    return prosregnet.register(specimen.case_path, tmp_path_factory.mktemp("result") / "out")


def entries_of(specimen, *, planes=True):
    entries = json.loads(specimen.case_path.read_text())
    if not planes:
        entries["cutting"]["normal_lps"] = "Auto"
        for section in entries["sections"]:
            del section["mri_position_lps"]
    return entries


def inputs_of(specimen, entries):
    return read_inputs(parse_case(entries, specimen.case_path.parent))


def mm_off_planes(specimen, inputs):
    levels = [inputs.levels[place] for place in inputs.stated_slices]
    misses = [
        each.plane.depth_mm(specimen.pairs[name][1]) for name, each in zip(inputs.case.section_ids, levels, strict=True)
    ]
    return np.abs(np.concatenate(misses)).mean()


def tumour_ml():
    lps = np.indices((40, 30, 50)).reshape(3, -1).T * 0.5 + [2, 2, -12]
    return (Anatomy(0).at(lps).tumour > 0.5).sum() * 0.5**3 / 1000


def test_stated_planes_are_taken_as_they_are(specimen, result):
    assert specimen.error_mm(result) < 0.8
    for entry, section in zip(entries_of(specimen)["sections"], result.sections, strict=True):
        assert section.plane.depth_mm(entry["mri_position_lps"]) == pytest.approx(0, abs=1e-6)
        assert (section.record.thickness_mm, section.record.block) == (4.5, entry["block"])
    assert result.record.review == []


def test_the_saved_transform_reaches_through_its_block(specimen, result):
    section, (_, lps) = result.section("s03"), specimen.pairs["s03"]
    above = lps[0] + 2 * section.plane.plane_to_lps[:3, 2]
    saved = sitk.ReadTransform(section.transform_path).TransformPoint(above.tolist())
    assert saved == pytest.approx([*section.transform.mri_to_section(above), 2], abs=0.01)


def test_labels_have_no_stripes(result):
    sampled = read_volume(result.label_paths["sampled"]).array
    filled = np.flatnonzero(sampled[:, 80, 80])
    assert len(filled) == np.ptp(filled) + 1 >= 9


def test_each_level_shows_its_own_section_unblended(result):
    for section in result.sections:
        picture, pixel_to_plane = section.slice_of(result.histology)
        area_mm2 = picture.any(axis=2).sum() * np.linalg.det(pixel_to_plane)
        assert area_mm2 == pytest.approx(section.outlines["sampled"].area, rel=0.02)


@pytest.mark.parametrize("block_mm", [3, 6])
def test_a_tumours_volume_does_not_depend_on_the_blocks(block_mm, tmp_path):
    blocks = range(1, 24 // block_mm + 2)
    specimen = write_specimen(tmp_path, block_mm=block_mm, blocks=blocks, quartered=(), side_px=240)
    result = prosregnet.register(specimen.case_path, tmp_path / "out")
    (focus,) = (row for row in prosregnet.lesion_table(result.folder) if row["source"] == "histology")
    assert focus["volume_mm3"] / 1000 == pytest.approx(tumour_ml(), rel=0.15)
    continuous = read_volume(result.folder / "continuous" / "cancer.nii.gz").array
    assert continuous.sum() * GRID.spacing_mm.prod() / 1000 == pytest.approx(tumour_ml(), rel=0.2)


def test_nothing_is_interpolated_across_a_rejected_block(result):
    loaded = prosregnet.load_result(result.folder)
    lps = apply_affine(GRID.index_to_lps, np.moveaxis(np.indices(GRID.shape)[::-1], 0, -1))
    its_block = np.abs(loaded.section("s03").plane.depth_mm(lps)) < 3
    assert loaded.continuous_label()[0][its_block].any()
    loaded.verdicts = Verdicts(sections={"s03": Verdict(verdict="rejected")})
    solid, source = loaded.continuous_label()
    assert not solid[its_block].any()
    assert not source[its_block].any()
    assert set(np.unique(source)) == {0, 1, 2}


def test_found_planes_are_close_ask_for_review_and_can_be_confirmed(specimen, tmp_path):
    entries = entries_of(specimen, planes=False)
    del entries["sections"][2]
    for section in entries["sections"]:
        del section["rotation_deg"]
    case = parse_case(entries, specimen.case_path.parent)
    found = prosregnet.register(case, tmp_path / "out")
    low, high = found.record.cutting.tilt_interval_deg
    assert 3 < low < 15.8 < high < 28
    assert all("slice-unconfirmed" in {reason.code for reason in each.reasons} for each in found.sections)
    assert not any(each.record.slice_confirmed for each in found.sections)
    prosregnet.confirm(found.folder, tmp_path / "confirmed.json")
    again = read_inputs(parse_case(json.loads((tmp_path / "confirmed.json").read_text()), tmp_path))
    assert not again.blocks.record.found
    assert all(again.levels[n].is_same(each.level) for n, each in zip(again.stated_slices, found.sections, strict=True))
    assert mm_off_planes(specimen, again) < 1


def test_planes_are_found_however_the_mri_is_stored(specimen, tmp_path):
    entries = entries_of(specimen, planes=False) | {"mri_labels": {}}
    for key, name in (("mri", "t2"), ("gland", "gland")):
        image = sitk.ReadImage(specimen.case_path.with_name(f"{name}.nii.gz"))
        entries[key] = str(tmp_path / f"{key}.nrrd")
        sitk.WriteImage(sitk.DICOMOrient(image, "AIR"), entries[key])
    assert mm_off_planes(specimen, inputs_of(specimen, entries)) < 0.8


def test_a_round_gland_does_not_settle_the_tilt(specimen, tmp_path):
    lps = apply_affine(GRID.index_to_lps, np.moveaxis(np.indices(GRID.shape)[::-1], 0, -1))
    write_volume(Volume(np.linalg.norm(lps, axis=-1) < 20, GRID), tmp_path / "ball.nii.gz")
    entries = entries_of(specimen, planes=False) | {"gland": str(tmp_path / "ball.nii.gz")}

    for section, height_mm in zip(entries["sections"], np.arange(-11.5, 12, 4.5), strict=True):
        disc = np.hypot(*(np.indices((240, 240)) - 120)) / 5 < np.sqrt(400 - height_mm**2)
        Image.fromarray(disc).save(tmp_path / f"{section['id']}.png")
        section.update(image=None, labels={}, mask=str(tmp_path / f"{section['id']}.png"))
    cutting = inputs_of(specimen, entries).blocks.record
    assert cutting.tilt_deg < 4
    assert [each.code for each in tilt_reasons(cutting)] == ["tilt-unsettled"]


@pytest.mark.parametrize(("lean_deg", "codes"), [((0, 20), ["slanted"]), ((0, 0), [])])
def test_stated_slices_that_fit_better_at_a_slant_are_told_so(lean_deg, codes, tmp_path):
    specimen = write_specimen(tmp_path, lean_deg=lean_deg, quartered=(), side_px=240)
    entries = entries_of(specimen) | {"cutting": None}
    for section in entries["sections"]:
        del section["block"]
    inputs = inputs_of(specimen, entries)
    centres = np.array([inputs.levels[each].plane.to_lps([40, 40]) for each in inputs.stated_slices])
    assert [each.code for each in slant_reasons(inputs, inputs.stated_orientations, centres)] == codes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case["cutting"].update(normal_lps=[0, 0, 0]), "no direction"),
        (lambda case: case["cutting"].update(normal_lps=[1, 0, 0]), "leans 90°"),
        (lambda case: case.pop("cutting"), 'needs "cutting"'),
        (lambda case: case["sections"][1].update(block=1), "in block 1, as another is"),
        (lambda case: case["sections"][1].update(mri_position_lps=[0, 0, 70]), "s02: its plane misses"),
        (lambda case: case["sections"][1].update(mri_position_lps=case["sections"][0]["mri_position_lps"]), "apart"),
        (lambda case: case["sections"][1].update(block=30, mri_position_lps=None), "span 130.5 mm"),
    ],
)
def test_impossible_blocks_are_refused_by_name(specimen, change, message):
    entries = entries_of(specimen)
    entries["sections"] = entries["sections"][:2]
    change(entries)
    with pytest.raises(InputError, match=message):
        inputs_of(specimen, entries)
