import pytest

from prosregnet.api.deep_zoom import _find_slide
from prosregnet.errors import InputError
from prosregnet.results.folder import describe_input


def test_a_slide_that_is_a_folder_is_found_again_but_not_its_namesake(tmp_path):
    for patient in ("own", "other"):
        (tmp_path / patient / "slide").mkdir(parents=True)
        (tmp_path / patient / "slide" / "level0.dcm").write_text(patient)
    registered = describe_input(tmp_path / "own" / "slide")
    assert _find_slide(registered, []) == tmp_path / "own" / "slide"

    (tmp_path / "own").rename(tmp_path / "moved")
    assert _find_slide(registered, [tmp_path]) == tmp_path / "moved" / "slide"
    with pytest.raises(InputError, match="moved or changed"):
        _find_slide(registered, [tmp_path / "other"])
