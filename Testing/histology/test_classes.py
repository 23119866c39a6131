import pytest
import shapely

from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.labels import labels_from, role_of
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.io.annotations.drawing import write_qupath_geojson
from support.cases import CaseCopy


def square(left):
    return shapely.box(left, 240, left + 10, 250)


def test_classes_that_differ_only_in_letter_case_or_spacing_are_one_label_in_all_sections(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(2))
    drawn = [
        {"Gleason 4": square(200), "gleason 4": square(220), "Gleason 3": square(240)},
        {"GLEASON  4": square(200)},
    ]
    for section, outlines in zip(case.sections, drawn, strict=True):
        section |= {"labels": {}, "annotations": f"{section['id']}.geojson"}
        write_qupath_geojson(case.folder / section["annotations"], outlines)
    case.entries["classes"] = {"gleason 4": "cancer", "Gleason 3": "cancer"}
    inputs = read_inputs(read_case(case.save()))
    first, second = (labels_from(section.drawn, inputs.case.classes) for section in inputs.sections)

    assert {name: region.area for name, region in first.items()} == pytest.approx(
        {"Gleason 4": 200, "Gleason 3": 100, "cancer": 300}
    )
    assert set(second) == {"Gleason 4", "cancer"}


def test_numbered_mri_lesions_are_all_cancer(phantom, tmp_path):
    case = CaseCopy(phantom, tmp_path / "case", slice(1))
    files = case.entries["mri_labels"]
    apart = read_inputs(read_case(case.save())).mri.labels
    case.entries["mri_labels"] = {"Lesion 1": files["cancer"], "lesion_2": files["urethra"]}
    labels = read_inputs(read_case(case.save())).mri.labels

    assert set(labels) == {"cancer", "Lesion 1", "lesion_2"}
    assert (labels["cancer"] == apart["cancer"] | apart["urethra"]).all()


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("Tumor: G4", "cancer"),
        ("CaP:3+4", "cancer"),
        ("Tumor: benign", None),
        ("Tumor: PIN", "benign"),
        ("G4", "cancer"),
        ("Tumor: Negative", "cancer"),
        ("Stroma: Negative", None),
        ("Reader 1: Tumor", "cancer"),
        ("Prostate: Tumor", "cancer"),
        ("Prostate: PZ", None),
        ("Benign: cribriform", None),
        ("Benign: BPH", "benign"),
    ],
)
def test_a_kind_of_cancer_is_cancer_unless_something_says_otherwise(name, role):
    assert role_of(name, {"CaP": "cancer", "tumor: pin": "benign"}) == role


def disc(radius, x=0):
    return shapely.Point(x, 0).buffer(radius)


@pytest.mark.parametrize(
    ("drawn", "cancer"),
    [
        ([("Tumor", disc(10)), ("Benign", disc(4))], disc(10) - disc(4)),
        ([("Tumor", disc(4)), ("Benign", disc(10))], disc(4)),
        ([("Tumor", disc(4)), ("Benign", disc(4))], disc(4)),
        ([("Tumor", disc(10)), ("Benign", disc(10, x=18))], disc(10)),
        ([("Tumor", disc(10)), ("Benign", disc(3, x=8))], disc(10) - disc(3, x=8)),
        ([("Tumor", disc(10)), ("Benign", disc(6)), ("Tumor", disc(2))], disc(10) - disc(6) | disc(2)),
        ([("Benign", disc(20)), ("Tumor", disc(10)), ("Benign", disc(4))], disc(10) - disc(4)),
        ([("G3", disc(9, -7)), ("G4", disc(9, 7)), ("Normal", disc(4))], (disc(9, -7) | disc(9, 7)) - disc(4)),
    ],
)
def test_a_benign_outline_is_a_hole_only_inside_cancer(drawn, cancer):
    assert (labels_from(drawn, {})["cancer"] ^ cancer).area < 1e-6
