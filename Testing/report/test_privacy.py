import pytest

from prosregnet.report.privacy import without_identifiers


@pytest.mark.parametrize(
    "text",
    [
        "Cannot read /data/John Smith/t2.nii.gz. Export it again.",
        r"Cannot read C:\Cases\Smith, John\slide 1.svs: it is empty.",
        r"\\pacs\export\Smith holds two series. Choose one.",
        "The series in /data/Jane Smith: a slice is missing.",
        "Smith_John.ome.tif has no tissue.",
        "See (cases/Smith/case.json).",
        "Series 1.2.840.113619.2.55 has a gap.",
    ],
)
def test_paths_file_names_and_dicom_identifiers_are_hidden(text):
    shown = without_identifiers(text)

    assert "[hidden]" in shown
    assert not any(word in shown for word in ("Smith", "John", "840"))


@pytest.mark.parametrize(
    "text", ["s01: Dice 0.91 is below 0.95.", "Gleason 3+4 / ISUP 2, left/right unsure, 2/6 cores", "Version 0.1.0"]
)
def test_ordinary_text_is_kept(text):
    assert without_identifiers(text) == text
