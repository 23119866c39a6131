import json

import numpy as np
import pytest
import shapely
import SimpleITK as sitk
from PIL import Image

import prosregnet
from prosregnet import InputError
from prosregnet.geometry.affine import apply_affine, fit_affine
from prosregnet.geometry.outlines import moved_by, region_of
from prosregnet.histology.case.file import parse_case
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.io.annotations.drawing import write_qupath_geojson
from prosregnet.phantoms.quarters import QUARTERS
from prosregnet.phantoms.restaining import placement, rescanned, restained
from prosregnet.phantoms.specimen import write_specimen
from support.cases import label_points_lps

ONE_LEVEL = {"blocks": [1], "first_mm": 0, "quartered": [1], "lean_deg": (0, 0), "side_px": 400}


class Quartered:
    def __init__(self, folder, **options):
        self.specimen, self.folder = write_specimen(folder, **ONE_LEVEL | options), folder
        self.entries = json.loads(self.specimen.case_path.read_text())
        self.section = self.entries["sections"][0]
        self.fragments = self.section["fragments"]

    @property
    def case(self):
        return parse_case(self.entries, self.folder)

    def register(self):
        return prosregnet.register(self.case, self.folder / "out")


def codes_of(section):
    return {reason.code for reason in section.reasons}


@pytest.mark.parametrize(("seed", "axes"), [(0, "LPS"), (1, "RAI"), (2, "PSR")])
def test_cancer_in_each_quarter_lands_in_that_quarter(seed, axes, tmp_path):
    made = Quartered(tmp_path, seed=seed)
    for path in tmp_path.glob("*.nii.gz"):
        sitk.WriteImage(sitk.DICOMOrient(sitk.ReadImage(path), axes), path)
    true_lps = {}
    for fragment in made.fragments:
        xy, lps = (each.mean(axis=0) for each in made.specimen.pairs[fragment["id"]])
        rows, columns = np.indices(Image.open(tmp_path / fragment["image"]).size[::-1])
        Image.fromarray(np.hypot(columns - xy[0], rows - xy[1]) < 15).save(tmp_path / f"{fragment['id']}-spot.png")
        fragment["labels"] = {fragment["position"]: f"{fragment['id']}-spot.png"}
        made.entries["classes"] = dict.fromkeys(QUARTERS, "cancer")
        true_lps[fragment["position"]] = lps
        if seed:
            del fragment["flip"]
    made.fragments.reverse()
    result = made.register()
    assert made.specimen.error_mm(result) < 1.2
    for position, lps in true_lps.items():
        assert label_points_lps(result.label_paths[position]).mean(axis=0)[:2] == pytest.approx(lps[:2], abs=1.5)
        assert (lps[0] > 0) == position.startswith("left")
    assert {each.record.section for each in result.sections} == {"s01"}


def test_halves_are_assembled(tmp_path):
    made = Quartered(tmp_path, positions=["right", "left"])
    assert made.specimen.error_mm(made.register()) < 1.2


def test_a_missing_quarter_stays_missing_and_unassessed(tmp_path):
    made = Quartered(tmp_path, positions=QUARTERS[1:])
    result = made.register()
    assert made.specimen.error_mm(result) < 1.5
    sampled = label_points_lps(result.label_paths["sampled"])
    assert not ((sampled[:, 0] < -5) & (sampled[:, 1] < -5)).any()


def test_proposed_positions_keep_the_side_under_review(tmp_path):
    made = Quartered(tmp_path)
    stated = [fragment.pop("position") for fragment in made.fragments]
    result = made.register()
    assert [each.record.position for each in result.sections] == stated
    assert all("side-unconfirmed" in codes_of(each) and not each.side_is_certain for each in result.sections)


def test_a_lone_left_quarter_given_as_a_section_stays_on_the_left(tmp_path):
    made = Quartered(tmp_path, positions=["left-posterior"])
    (piece,) = made.section.pop("fragments")
    xy, lps = made.specimen.pairs[piece["id"]]

    upright = Orientation.nearest(fit_affine(xy, lps[:, :2]))
    made.section.update(image=piece["image"], labels=piece["labels"], **vars(upright))
    result = made.register()
    assert "lone-piece" in codes_of(result.section("s01"))
    assert np.linalg.norm(result.section("s01").transform.section_to_mri(xy) - lps, axis=1).mean() < 3
    assert label_points_lps(result.label_paths["cancer"])[:, 0].min() > 0


def test_a_fragment_takes_corrections_and_points(tmp_path):
    made = Quartered(tmp_path)
    name = made.fragments[0]["id"]
    xy, lps = (each.mean(axis=0) for each in made.specimen.pairs[name])
    wanted = lps + np.array([1.5, 1, 0])
    made.fragments[0]["corrections"] = [{"section_xy": xy.tolist(), "mri_lps": wanted.tolist()}]
    result = made.register()
    (tmp_path / "in.csv").write_text(f"section,x,y\n{name},{xy[0]},{xy[1]}\n")
    prosregnet.map_points(result.folder, tmp_path / "in.csv", tmp_path / "out.csv", to="mri")
    mapped = np.genfromtxt(tmp_path / "out.csv", delimiter=",", skip_header=1)[3:6]
    assert mapped == pytest.approx(wanted, abs=0.05)


@pytest.mark.parametrize("on_a_stain", [False, True])
def test_fragments_on_one_slide_each_keep_their_own_outlines(tmp_path, on_a_stain):
    made = Quartered(tmp_path, positions=["right", "left"])
    slide, cancer, left = np.full((500, 1000, 3), 244, np.uint8), np.zeros((500, 1000), bool), 0
    for fragment in made.fragments:
        picture = np.array(Image.open(tmp_path / fragment["image"]))
        place, mask = np.s_[: len(picture), left : left + picture.shape[1]], np.zeros_like(cancer)
        slide[place], mask[place] = picture, picture.min(axis=2) < 225
        cancer[place] = Image.open(tmp_path / fragment["labels"]["cancer"])
        Image.fromarray(mask).save(tmp_path / f"{left}.png")
        fragment.update(image="slide.png", mask=f"{left}.png", labels={"cancer": "cancer.png"})
        left += picture.shape[1]
    Image.fromarray(slide).save(tmp_path / "slide.png")
    Image.fromarray(cancer).save(tmp_path / "cancer.png")
    if on_a_stain:
        matrix, size = placement(slide.shape[1::-1], 20, 1.0)
        stained = rescanned(restained(slide, "ihc", np.random.default_rng(0)), matrix, size)
        Image.fromarray(stained).save(tmp_path / "p63.png")
        write_qupath_geojson(tmp_path / "p63.geojson", {"Tumor": moved_by(matrix, region_of(cancer))})
        for fragment in made.fragments:
            fragment.update(labels={}, stains=[{"image": "p63.png", "annotations": "p63.geojson"}])
    right, left = made.register().sections
    assert right.outlines["cancer"].is_empty
    assert "misplaced-cancer" not in codes_of(right)
    assert left.outlines["cancer"].area > 60 and left.record.measures["cancer_dice"] > 0.6


def test_pieces_laid_by_hand_stay_where_they_were_laid(tmp_path):
    made = Quartered(tmp_path, positions=["right", "left"])
    for fragment, centre in zip(made.fragments, ([-11, 1], [12, -2]), strict=True):
        fragment.update(centre_mm=centre, rotation_deg=30)
    assembly = read_inputs(made.case).assemblies["s01"]
    centres = [shapely.get_coordinates(each.gland.centroid)[0] for each in assembly.fragments]
    laid = [apply_affine(*each) for each in zip(assembly.fragment_to_mm, centres, strict=True)]
    assert np.array(laid) == pytest.approx(np.array([[-11, 1], [12, -2]]))
    made.fragments[0]["centre_mm"] = [11, 0]
    with pytest.raises(InputError, match="does not lie right"):
        read_inputs(made.case)


def test_positions_that_overlap_and_repeated_ids_are_refused(tmp_path):
    made = Quartered(tmp_path, positions=["right", "left"])
    made.fragments[1]["position"] = "Anterior Right"
    with pytest.raises(InputError, match="cannot all lie at right, right-anterior"):
        read_inputs(made.case)
    made.fragments[1].update(position="left", id="S01")
    with pytest.raises(InputError, match="'S01' is repeated"):
        read_inputs(made.case)


def test_the_real_quadrants_meet(real_data, tmp_path):
    made = Quartered(tmp_path)
    files = dict(zip(QUARTERS, ("ul", "ur", "ll", "lr"), strict=True))
    made.section["fragments"] = [
        {"image": str(real_data / "quadrants" / f"{stem}.jpg"), "position": at, "flip": False}
        for at, stem in files.items()
    ]
    whole = read_inputs(made.case).assemblies["s01"].section
    assert "A seam stays" not in " ".join(reason.text for reason in whole.reasons)
    assert whole.tissue.area > 0.9 * whole.tissue.convex_hull.area
