from prosregnet.api.parts.slide_search import find_slide
from prosregnet.results.folder import describe_input


def test_a_slide_that_is_a_folder_is_found_again_but_not_its_namesake(tmp_path):
    for patient in ("own", "other"):
        (tmp_path / patient / "slide").mkdir(parents=True)
        (tmp_path / patient / "slide" / "level0.dcm").write_text(patient)
    registered = describe_input(tmp_path / "own" / "slide")
    assert find_slide(registered, [tmp_path / "own" / "slide"]) == tmp_path / "own" / "slide"

    (tmp_path / "own").rename(tmp_path / "moved")
    assert find_slide(registered, [tmp_path]) == tmp_path / "moved" / "slide"
    assert find_slide(registered, [tmp_path / "other"]) is None
