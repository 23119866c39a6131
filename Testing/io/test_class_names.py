import pytest

from prosregnet.io.class_names import LesionName, NamedGrade, grade_of, lesion_name, plain_role, suggests_cancer


@pytest.mark.parametrize(
    ("names", "grade"),
    [
        (["Gleason 3", "gleason_3", "G3", "GP3", "Gleason pattern 3", "Gleason grade 3"], NamedGrade((3,))),
        (["pattern 4", "cribriform", "Gleason 4 cribriform", "G4 non-cribriform"], NamedGrade((4,))),
        (["4+3", "Gleason 4 + 3 = 7", "GS 7 (4+3)", "Gleason 7b", "GG3", "Tumor: 4+3"], NamedGrade((4, 3), 3)),
        (["GG2", "ISUP 2", "ISUP grade group 2", "Grade Group 2", "3+4 (GG2)", "G3+4"], NamedGrade((3, 4), 2)),
        (["Gleason 6", "3+3"], NamedGrade((3, 3), 1)),
        (["GG4", "Gleason 8"], NamedGrade((), 4)),
        (["5+3"], NamedGrade((5, 3), 4)),
        (["Tumour", "tumor 2", "PCa", "Prostate cancer", "Gleason 7"], None),
    ],
)
def test_the_usual_names_of_cancer_need_no_entry_and_give_their_grade(names, grade):
    assert {name: (plain_role(name), grade_of(name)) for name in names} == dict.fromkeys(names, ("cancer", grade))


@pytest.mark.parametrize(
    "name", ["no tumor", "Non-cancer", "cribriform hyperplasia", "ISUP 0", "Gleason 4?", "tumour bed", "G2"]
)
def test_a_name_that_may_not_be_cancer_has_no_role_but_is_suspected(name):
    assert (plain_role(name), suggests_cancer(name)) == (None, True)


@pytest.mark.parametrize("name", ["capsule", "BPH", "3", "left", "Layer 1"])
def test_other_names_are_not_suspected(name):
    assert (plain_role(name), suggests_cancer(name), lesion_name(name)) == (None, False, None)


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("PI-RADS 4", 4),
        ("pirads5", 5),
        ("Lesion 2 (PI-RADS v2.1: 3)", 3),
        ("left PZ, PIRADS_4", 4),
        ("lesion_2", None),
        ("Index lesion", None),
        ("Target 1", None),
        ("cancer", None),
    ],
)
def test_a_lesion_on_the_mri_is_known_by_its_name(name, score):
    assert lesion_name(name) == LesionName(score)
