from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from prosregnet.api.histology import register
from prosregnet.api.segmenting import segment
from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.gland.checks import check_mask
from prosregnet.gland.finding import find_gland
from prosregnet.gland.stack import stack_grid
from prosregnet.histology.case.file import parse_case
from prosregnet.histology.inputs.mri import read_mri
from prosregnet.histology.mapping.measures import dice
from prosregnet.io.volumes.sources import VolumeSource, read_image, read_mask
from prosregnet.io.volumes.volume import Volume, read_volume, write_volume
from support.cases import CaseCopy


@pytest.fixture(scope="module")
def folder(phantom):
    return phantom.case_path.parent


@pytest.fixture(scope="module")
def t2(folder):
    return read_volume(folder / "t2.nii.gz")


@pytest.fixture(scope="module")
def gland(folder):
    return read_volume(folder / "gland.nii.gz").array > 0


@pytest.fixture(scope="module")
def found(t2):
    return find_gland(t2)


def codes(reasons):
    return {reason.code for reason in reasons}


def mri_of(folder, **keys):
    problems = Problems()
    case = parse_case({"mri": "t2.nii.gz", "sections": [{"image": "s01.png"}]} | keys, folder)
    mri = read_mri(case, problems, check_gland=True)
    problems.raise_any()
    return mri


@pytest.mark.parametrize("seed", range(8))
def test_the_stack_keeps_a_tilted_scans_planes_and_sides(seed):
    random = np.random.default_rng(seed)
    order, signs = random.permutation(3), random.choice([-1, 1], 3)
    axes = (Rotation.from_rotvec(random.uniform(-0.3, 0.3, 3)).as_matrix() * [0.5, 0.6, 3.3])[:, order] * signs
    grid = VolumeGrid(tuple(np.array([90, 80, 7])[order].tolist()), affine_from(axes, random.uniform(-50, 50, 3)))
    stack = stack_grid(grid)
    assert np.all(np.diag(stack.direction) > 0.85)
    corners = apply_affine(stack.lps_to_index @ grid.index_to_lps, [[0, 0, 0], np.array(grid.size) - 1])
    assert sorted(corners[:, 2]) == pytest.approx([0, 6], abs=1e-6)
    assert np.all((corners > -0.51) & (corners < np.array(stack.size) - 0.49))


def test_the_gland_is_found_with_its_peripheral_zone_behind(found, gland):
    assert dice(found.gland, gland) > 0.9
    assert not found.reasons
    assert np.array_equal(found.zones > 0, found.gland)
    assert np.nonzero(found.zones == 1)[1].mean() > np.nonzero(found.zones == 2)[1].mean() + 10


def test_axis_order_and_brightness_change_nothing(t2, found):
    last = np.array(t2.grid.size) - 1
    axes = -t2.grid.index_to_lps[:3, [2, 1, 0]]
    grid = VolumeGrid(t2.grid.size[::-1], affine_from(axes, apply_affine(t2.grid.index_to_lps, last)))
    other = find_gland(Volume(np.flip(t2.array).T * 1e-3 - 2, grid))
    assert dice(np.flip(other.gland.T), found.gland) > 0.995


def test_one_slice_is_enough(t2, gland):
    assert dice(find_gland(Volume(t2.array[7:8], replace(t2.grid, size=(160, 160, 1)))).gland, gland[7:8]) > 0.9


@pytest.mark.parametrize(
    ("axes", "code"),
    [
        ([[0.5, 0, 0], [0, 0, 0.6], [0, -0.5, 0]], "not-axial"),
        (np.diag([50, 50, 300]), "gland-not-found"),
    ],
)
def test_another_plane_or_scale_is_doubted(t2, axes, code):
    scan = Volume(t2.array, replace(t2.grid, index_to_lps=affine_from(np.array(axes))))
    assert code in codes(find_gland(scan).reasons)


def test_scans_that_are_no_t2_are_doubted_whoever_outlines_them(folder, t2, gland):
    noise = Volume(np.random.default_rng(0).random(t2.grid.shape), t2.grid)
    for scan in (noise, read_volume(folder / "adc.nii.gz")):
        assert codes(check_mask(gland, find_gland(scan))) == {"not-t2"}


def test_wrong_masks_are_named(found, gland):
    vesicles = np.zeros_like(gland)
    vesicles[9:, 105:135, 45:115] = True
    a_few_slices = gland & (np.arange(15) // 3 == 2)[:, None, None]
    assert not check_mask(gland, found)
    assert not check_mask(a_few_slices, found)
    assert codes(check_mask(gland & (np.arange(160) < 85)[:, None], found)) == {"gland-one-zone"}
    assert codes(check_mask(gland | vesicles, found)) == {"gland-too-large"}
    assert codes(check_mask(np.roll(gland, 24, axis=2), found)) == {"gland-elsewhere"}


def test_a_case_says_where_its_gland_came_from(folder, t2, found, tmp_path):
    given, without = mri_of(folder, gland="gland.nii.gz"), mri_of(folder)
    assert (given.gland_source, without.gland_source) == ("given", "found")
    assert np.array_equal(given.zones > 0, given.gland)
    write_volume(Volume(found.gland, t2.grid), tmp_path / "unedited.nii.gz")
    assert mri_of(folder, gland=tmp_path / "unedited.nii.gz").gland_source == "found"
    touched_up = found.gland.copy()
    touched_up[tuple(np.argwhere(touched_up)[:100].T)] = False
    write_volume(Volume(touched_up, t2.grid), tmp_path / "touched-up.nii.gz")
    assert mri_of(folder, gland=tmp_path / "touched-up.nii.gz").gland_source == "found"
    write_volume(Volume(ndimage.binary_erosion(found.gland, iterations=4), t2.grid), tmp_path / "small.nii.gz")
    assert codes(mri_of(folder, gland=tmp_path / "small.nii.gz").reasons) == {"gland-one-zone"}


def test_given_zones_are_kept_and_their_numbers_checked(folder, t2, gland, tmp_path):
    zones = np.where((np.arange(160) < 92)[:, None], 1, 2).astype(np.uint8) * gland
    write_volume(Volume(zones, t2.grid), path := tmp_path / "zones.nii.gz")
    assert codes(mri_of(folder, zones=path).reasons) == {"zones-swapped"}
    mri = mri_of(folder, zones={"path": path, "value": [2, 1]})
    assert not mri.reasons
    assert np.array_equal(mri.gland, gland)
    assert np.array_equal(mri.zones == 1, zones == 2)


def test_segment_writes_its_files_and_keeps_an_edit(folder, t2, found, tmp_path):
    result = segment(folder, tmp_path / "out", device="cpu")
    assert result.gland.grid.matches(t2.grid)
    assert np.array_equal(result.zones.array, found.zones)
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert "Slice 7" in page
    assert str(folder) not in page
    write_volume(Volume(~found.gland, t2.grid), result.folder / "gland.nii.gz")
    with pytest.raises(InputError, match="was edited"):
        segment(folder, result.folder)


def test_a_real_wide_oblique_t2_is_outlined_and_its_adc_doubted(real_data):
    t2, adc = (read_image(VolumeSource(path=real_data / "dicom" / name)) for name in ("t2", "adc"))
    found = find_gland(t2)
    assert dice(found.gland, read_mask(VolumeSource(path=real_data / "dicom/gland.nii.gz"), t2.grid)) > 0.83
    assert not found.reasons
    assert "not-t2" in codes(find_gland(adc).reasons)


@pytest.mark.parametrize(("key", "code"), [("mri", "not-t2"), ("gland", "gland-one-zone")])
def test_register_asks_for_review_of_a_wrong_scan_or_mask(phantom, t2, gland, tmp_path, key, code):
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2))
    write_volume(Volume(gland & (np.arange(160) < 92)[:, None], t2.grid), case.folder / "front.nii.gz")
    case.entries[key] = {"mri": "adc.nii.gz", "gland": "front.nii.gz"}[key]
    assert code in codes(register(case.save(), tmp_path / "out").record.reasons)
