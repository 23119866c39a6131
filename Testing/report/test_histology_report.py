"""The report in real Chromium. `opened` fails any test in which the page logs an error or makes a request."""

import io
import re

import numpy as np
import pytest
from PIL import Image

from prosregnet.findings.detection import OverlapRule, compare_with_mri
from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.io.palette import SKY_BLUE, YELLOW
from prosregnet.io.volumes.volume import Volume
from prosregnet.report.histology import write_histology_report
from prosregnet.results.verdicts import Verdict, Verdicts
from support.board_case import UNSAMPLED_SLICE, copy_of, pixels_of
from support.browser import chromium, opened
from support.command import run_prosregnet


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, board_result):
    with opened(browser, board_result.folder / "report.html") as shown:
        yield shown


@pytest.fixture
def result(board_result, tmp_path):
    return copy_of(board_result, tmp_path / "Doe_Jane")


def rewritten(browser, result):
    write_histology_report(result)
    return opened(browser, result.folder / "report.html")


def picture(page, view):
    return np.asarray(Image.open(io.BytesIO(page.locator(f".current {view}").first.screenshot())).convert("RGB"), int)


def is_pink(pixels):
    return pixels[..., 0] - pixels[..., 1] > 20


def view_boxes(page):
    return {tuple(map(float, each.get_attribute("viewBox").split())) for each in page.locator(".current .plane").all()}


def table(page):
    rows = page.locator("#lesions tbody tr:visible").all()
    return {row.locator("th").inner_text().strip(): row.locator(".badge").inner_text() for row in rows}


def test_the_tumour_is_drawn_on_the_patients_left_in_every_view(page, phantom, board_result):
    section = board_result.section("s02")
    page.click("nav >> text=s02")
    [(left, top, size, _)] = view_boxes(page)
    true_x, true_y = (section.plane.from_lps(phantom.tumour_centre_lps) - (left, top)) / size

    for view in (".mri", "[data-series]", ".histology", ".overlay"):
        outline = pixels_of(YELLOW, picture(page, view))
        posterior = outline[outline[:, 1] > 0.55]
        assert posterior.mean(axis=0) == pytest.approx((true_x, true_y), abs=0.04)
        assert posterior[:, 0].min() > 0.5
        assert page.locator(f".current {view} .side.last").first.inner_text() == "L"
    row, column = (np.array([true_y, true_x]) * len(t2 := picture(page, ".mri"))).astype(int)
    assert t2[row, column].mean() < 0.6 * t2[row, -column].mean()


def test_zoom_crosshair_and_scale_bar_are_linked(page):
    [home] = view_boxes(page)
    frame = page.locator(".current .histology").bounding_box()
    page.mouse.move(frame["x"] + 0.75 * frame["width"], frame["y"] + 0.5 * frame["height"])
    page.mouse.wheel(0, -500)
    page.wait_for_selector(".current .scale:text-is('2 mm')")

    [(left, _, size, _)] = view_boxes(page)
    assert left + 0.75 * size == pytest.approx(home[0] + 0.75 * home[2], abs=0.2)
    for view in page.locator(".current .view").all():
        frame, mark = view.bounding_box(), view.locator(".crosshair").bounding_box()
        assert mark["x"] + mark["width"] / 2 == pytest.approx(frame["x"] + 0.75 * frame["width"], abs=1.5)
        assert view.locator(".scale").bounding_box()["width"] == pytest.approx(2 / size * frame["width"], abs=1)
    page.keyboard.press("0")
    assert view_boxes(page) == {home}


def test_arrow_keys_step_from_apex_to_base(page):
    page.click("nav >> text=s01")
    titles = []
    for key in ["ArrowLeft", *["ArrowRight"] * 4]:
        page.keyboard.press(key)
        titles.append(page.inner_text(".current h2"))

    assert [int(title.split()[-1]) for title in titles] == [5, 7, 8, UNSAMPLED_SLICE, UNSAMPLED_SLICE]
    assert "histology is unknown" in page.inner_text(".current")


def test_outlines_and_grid_can_be_toggled(page):
    plain = picture(page, ".histology")
    page.keyboard.press("g")
    assert 0.02 < (np.abs(picture(page, ".histology") - plain).max(axis=-1) > 40).mean() < 0.2

    page.uncheck("#legend >> text=MRI lesion")
    t2 = picture(page, ".mri")
    assert len(pixels_of(YELLOW, t2)) > 100 and len(pixels_of(SKY_BLUE, t2)) == 0
    page.keyboard.press("o")
    assert len(pixels_of(YELLOW, picture(page, ".mri"))) == 0


def test_opacity_and_swipe_uncover_the_mri(page):
    page.keyboard.press("o")
    page.keyboard.press("s")
    left, right = np.array_split(is_pink(picture(page, ".overlay")), 2, axis=1)
    assert left.mean() > 0.2 and not right[:, 2:].any()

    page.keyboard.press("s")
    page.locator("#blend").fill("0")
    assert not is_pink(picture(page, ".overlay")).any()


def test_a_click_on_a_lesion_goes_to_it(page, board_result):
    missed = compare_with_mri(board_result)[1]
    page.click("nav >> text=s01")

    page.click("#lesions td:has-text('Missed')")

    [(left, top, size, _)] = view_boxes(page)
    assert page.get_attribute(".current", "data-slice") == str(missed.key_slice)
    assert (left + size / 2, top + size / 2) == pytest.approx(missed.key_point_mm, abs=0.05)


def test_the_page_applies_a_changed_rule_as_the_core_does(browser, result):
    section = result.section("s01")
    section.outlines["sampled"] = section.outlines["sampled"].buffer(-5)
    for each in result.sections:
        each.outlines["cancer"] = each.outlines["cancer"].buffer(-1.5).boundary.buffer(1.5)
    findings, seen = compare_with_mri(result), set()

    with rewritten(browser, result) as page:
        for overlap, sampled in [(10, 1), (10, 100), (100, 1)]:
            page.fill("#least-overlap", str(overlap))
            page.fill("#least-sampled", str(sampled))
            expected = {f.lesion.id: status for f in findings if (status := f.status(OverlapRule(overlap, sampled)))}
            assert table(page) == expected
            seen.add(tuple(expected.items()))
    assert len(seen) == 3


def test_doubts_verdicts_and_notes_are_shown_and_text_stays_text(browser, result):
    note = "</script><img src=x onerror=alert(1)> {{ 1 + 1 }}"
    result.record.id = "<b>case</b>"
    result.section("s02").record.side_confirmed = False
    result.save_verdicts(Verdicts(note=note, sections={"s01": Verdict(verdict="rejected", note=note)}))

    with rewritten(browser, result) as page:
        assert (page.inner_text("h1"), page.inner_text("#notes p")) == ("<b>case</b>", note)
        page.click("nav >> text=s01")
        assert page.locator(".current .flag").all_inner_texts() == ["✕ Rejected"] * 4
        assert note in page.inner_text(".current header")
        assert table(page)["M2"] == "Not sampled"
        page.click("nav >> text=s02")
        assert page.locator(".current .overlay .side").all_inner_texts() == ["R?", "L?"]
        assert "Left posterior (side unconfirmed)" in page.inner_text("#lesions")


def test_the_uncertainty_map_lies_where_the_error_is(browser, result):
    grid = result.t2.grid
    left_mm = apply_affine(grid.index_to_lps[:2, [0, 1, 3]][[0, 1, 1]], pixel_centres(*grid.size[:2]))[..., 0]
    result.uncertainty = Volume(np.broadcast_to(np.where(left_mm > 0, 9.0, 0.1), grid.shape), grid)

    with rewritten(browser, result) as page:
        page.keyboard.press("o")
        page.keyboard.press("u")
        shown = picture(page, ".overlay")
        assert page.is_visible("#uncertainty-key")

    yellowish = np.argwhere(shown[..., 1] - shown[..., 2] > 60)[:, 1] / len(shown)
    assert len(yellowish) > 5000 and yellowish.min() > 0.47


def test_printing_shows_every_slice_whole_and_the_rule_in_force(page):
    page.fill("#least-overlap", "25")
    page.click("#lesions td:has-text('Missed')")

    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".slice:visible").count() == 4
    assert page.locator("button:visible, input:visible").count() == 0
    assert all(title.startswith("phantom · ") for title in page.locator(".slice h2").all_inner_texts())
    assert "at least 25%" in page.inner_text("#lesions .rule")
    assert len({each.get_attribute("viewBox") for each in page.locator(".plane").all()}) == 1


def test_the_file_is_small_and_names_no_patient(result):
    result.record.case_review = [f"Cannot read {result.folder / 'Doe.dcm'} of series 1.2.840.10008.5.1.4."]
    result.save_verdicts(Verdicts(note=r"See C:\Slides\Doe Jane\1.svs"))

    write_histology_report(result)

    html = (result.folder / "report.html").read_text(encoding="utf-8")
    assert len(html) < 10e6 * len(result.sections) / 6
    assert not re.search(r"Doe|pytest|\.nii|\.png|10008|https?:", re.sub(r"base64,[^\"]*", "", html))


def test_the_command_writes_what_it_can_and_names_what_it_cannot(result, tmp_path):
    (result.folder / "report.html").unlink()

    run = run_prosregnet("report", tmp_path / "absent", result.folder, "--least-overlap", 30)

    assert run.returncode == 2 and "absent has no result.json" in run.stderr and "Traceback" not in run.stderr
    assert 'value="30"' in (result.folder / "report.html").read_text(encoding="utf-8")
