"""The report in real Chromium. `opened` fails any test in which the page logs an error or makes a request."""

import io
import re

import numpy as np
import pytest
import shapely
from PIL import Image

from prosregnet import InputError, load_result
from prosregnet.api.report import write_reports
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.teaching import score_marks
from prosregnet.io.palette import SKY_BLUE, YELLOW
from prosregnet.phantoms.planted import Ball, write_planted
from prosregnet.report.histology import write_histology_report
from prosregnet.results.reasons import Reason, gathered
from prosregnet.results.rule import OverlapRule
from prosregnet.results.verdicts import Verdict, Verdicts
from support.board_case import FALSE_POSITIVE_LP, UNSAMPLED_SLICE, copy_of, pixels_of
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


def pixels_per_mm(page):
    [(_, _, width, height)], frame = view_boxes(page), page.locator(".current .mri").first.bounding_box()
    return min(frame["width"] / width, frame["height"] / height)


def fraction_at(page, plane_mm):
    """Where a view shows a point, as fractions of its width and height."""
    [(left, top, width, height)], frame = view_boxes(page), page.locator(".current .mri").first.bounding_box()
    offset_mm = np.subtract(plane_mm, (left + width / 2, top + height / 2))
    return 0.5 + offset_mm * pixels_per_mm(page) / (frame["width"], frame["height"])


def place_in(page, view, x, y):
    frame = page.locator(f".current {view}").first.bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def touch(page, *paths):
    """Move a finger along each path, from its start to its end."""
    session = page.context.new_cdp_session(page)
    for step, share in enumerate(np.linspace(0, 1, 5)):
        places = [np.add(start, share * np.subtract(end, start)) for start, end in paths]
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def saved_file(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return path


def table(page):
    rows = page.locator("#lesions tbody tr:visible").all()
    return {row.locator("th").inner_text().strip(): row.locator(".badge").inner_text() for row in rows}


def test_the_tumour_is_drawn_on_the_patients_left_in_every_view(page, phantom, board_result):
    section = board_result.section("s02")
    page.click("nav >> text=s02")
    true_x, true_y = fraction_at(page, section.plane.from_lps(phantom.tumour_centre_lps))

    for view in (".mri", "[data-series]", ".histology", ".overlay"):
        outline = pixels_of(YELLOW, picture(page, view))
        posterior = outline[outline[:, 1] > 0.6]
        assert posterior.mean(axis=0) == pytest.approx((true_x, true_y), abs=0.04)
        assert posterior[:, 0].min() > 0.5
        assert page.locator(f".current {view} .side.last").first.inner_text() == "L"
    row, column = (np.array([true_y, true_x]) * (t2 := picture(page, ".mri")).shape[:2]).astype(int)
    assert t2[row, column].mean() < 0.6 * t2[row, -column].mean()


def test_zoom_crosshair_and_scale_bar_are_linked(page):
    [home] = view_boxes(page)
    frame = page.locator(".current .histology").bounding_box()
    pointed_mm = home[0] + home[2] / 2 + frame["width"] / 4 / pixels_per_mm(page), home[1] + home[3] / 2
    page.mouse.move(frame["x"] + 0.75 * frame["width"], frame["y"] + 0.5 * frame["height"])
    page.mouse.wheel(0, -500)
    page.wait_for_selector(".current .scale:text-is('2 mm')")

    assert fraction_at(page, pointed_mm) == pytest.approx((0.75, 0.5), abs=0.01)
    for view in page.locator(".current .view").all():
        frame, mark = view.bounding_box(), view.locator(".crosshair").bounding_box()
        assert mark["x"] + mark["width"] / 2 == pytest.approx(frame["x"] + 0.75 * frame["width"], abs=1.5)
        assert view.locator(".scale").bounding_box()["width"] == pytest.approx(2 * pixels_per_mm(page), abs=1)
    page.keyboard.press("0")
    assert view_boxes(page) == {home}


def test_arrow_keys_step_from_apex_to_base(page):
    page.click("nav >> text=s01")
    titles = []
    for key in ["ArrowLeft", *["ArrowRight"] * 4]:
        page.keyboard.press(key)
        titles.append(page.inner_text(".level.current h2"))

    assert [int(title.split()[-1]) for title in titles] == [5, 7, 8, UNSAMPLED_SLICE, UNSAMPLED_SLICE]
    assert "histology is unknown" in page.inner_text(".level.current")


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
    assert left.mean() > 0.15 and not right[:, 2:].any()

    page.keyboard.press("s")
    page.locator("#blend").fill("0")
    assert not is_pink(picture(page, ".overlay")).any()


def test_a_click_on_a_lesion_goes_to_it(page, board_result):
    missed = compare_with_mri(board_result)[1]
    page.click("nav >> text=s01")

    page.click("#lesions td:has-text('Missed')")

    assert page.inner_text(".level.current h2").split()[1] in missed.lesion.section_ids
    assert fraction_at(page, missed.key_point_mm) == pytest.approx((0.5, 0.5), abs=0.01)


def test_the_page_applies_a_changed_rule_as_the_core_does(browser, tmp_path):
    result = write_planted(tmp_path / "a", [Ball((8, 0, 0), 3)], [Ball((8, 6.5, 0), 3), Ball((-8, 0, 7), 4)])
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
    note = "</script><img src=x onerror=alert(1)> {{ 1 + 1 }} Pattern 3 /4 cribriform, see a.png"
    result.record.id = "<b>case</b>"
    result.section("s02").record.reasons = [Reason(code="mirrored", text="Mirrored?", section="s02")]
    result.record.write(result.folder)
    result.save_verdicts(Verdicts(note=note, sections={"s01": Verdict(verdict="rejected", note=note)}))

    with rewritten(browser, result) as page:
        assert (page.inner_text("h1"), page.input_value("#case-note")) == ("<b>case</b>", note)
        page.click("nav >> text=s01")
        assert page.locator(".current .flag").all_inner_texts() == ["✕ Rejected"] * 4
        assert page.input_value(".current textarea") == note
        assert table(page)["M2"] == "Not sampled"
        page.click("nav >> text=s02")
        assert page.locator(".current .overlay .side").all_inner_texts() == ["R?", "L?"]
        assert "Left posterior (side unconfirmed)" in page.inner_text("#lesions")


def test_a_reason_that_sections_share_is_said_once():
    reasons = [Reason(code="turn", text="Turned?", section=name) for name in ("s01", "s02")]
    assert gathered([Reason(code="series", text="Moved?"), *reasons]) == ["Moved?", "s01, s02: Turned?"]


def test_fingers_pinch_pan_and_swipe_on_an_upright_tablet(browser, board_result):
    with opened(browser, board_result.folder / "report.html", 820, 1180, has_touch=True, is_mobile=True) as page:
        [(left, top, width, height)], middle = view_boxes(page), place_in(page, ".mri", 0.5, 0.5)
        touch(page, *((np.add(middle, (30 * sign, 0)), np.add(middle, (90 * sign, 0))) for sign in (-1, 1)))
        [pinched] = view_boxes(page)
        assert pinched[2] == pytest.approx(width / 3, rel=0.02)
        assert fraction_at(page, (left + width / 2, top + height / 2)) == pytest.approx((0.5, 0.5), abs=0.02)

        page.tap("text=Swipe")
        touch(page, (place_in(page, ".overlay", 0.5, 0.6), place_in(page, ".overlay", 0.8, 0.6)))
        assert (page.input_value("#blend"), view_boxes(page)) == ("80", {pinched})
        page.wait_for_timeout(1000)  # Chromium takes a tap that follows a flick for the wish to stop it.
        page.tap("#zoom-in")
        page.wait_for_function("() => camera.zoom > 4")
        assert view_boxes(page).pop()[2] < pinched[2]

        page.locator("#lesions .counted tr").last.tap()
        assert 0 <= page.locator(".level.current .mri").first.bounding_box()["y"] < 300


def test_no_box_traps_the_keys_and_the_mri_can_be_brightened(page):
    page.click("nav >> text=s01")
    page.click("#least-overlap")
    page.keyboard.press("ArrowRight")
    page.fill(".current textarea", "so")
    page.keyboard.press("ArrowRight")
    assert "s02" in page.inner_text(".level.current h2")
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowRight")
    assert "s03" in page.inner_text(".level.current h2")

    before = picture(page, ".mri").mean()
    page.locator("#light").fill("80")
    assert picture(page, ".mri").mean() > before + 30


def test_verdicts_survive_a_reload_and_go_only_to_their_own_registration(browser, result, phantom_result, tmp_path):
    with opened(browser, result.folder / "report.html") as page:
        page.fill("#reviewer", "Dr Ö")
        page.fill("#least-sampled", "70")
        for name, words in (("s01", "This side is wrong"), ("s02", "Accept")):
            page.click(f"nav >> text={name}")
            page.click(f".judging.current button:has-text('{words}')")
        page.fill(".current textarea", "Pattern 3 /4")
        page.reload()
        page.click("nav >> text=s02")
        assert page.locator(".judging.current [aria-pressed=true]").all_inner_texts() == ["✓ Accept"]
        path = saved_file(page, tmp_path / "saved.json")
        result.save_verdicts(Verdicts(sections={"s02": Verdict(note="Meanwhile"), "s03": Verdict(verdict="accepted")}))

        with pytest.raises(InputError, match="another registration"):
            write_reports(phantom_result.folder, verdicts=[path])
        run = run_prosregnet("report", result.folder, "--verdicts", path, "--verdicts", path)

        taken = load_result(result.folder)
        assert run.returncode == 0 and taken.record.rule.least_sampled_percent == 70
        assert taken.verdicts.of("s02") == Verdict(verdict="accepted", note="Meanwhile\nPattern 3 /4", reviewer="Dr Ö")
        assert (taken.record.rejected, taken.record.accepted) == (["s01"], ["s02", "s03"])
        page.reload()
        assert page.is_disabled("#save") and "Partly rejected" in page.inner_text(".masthead")

    taken.save_verdicts(taken.verdicts.changed("s02", verdict="rejected", reviewer="Another"))
    assert "Another has judged s02" in write_reports(result.folder, verdicts=[path]).problems[0]


def test_teaching_hides_the_answer_and_then_scores_as_the_core_does(page, board_result, phantom):
    marks = {"s02": phantom.tumour_centre_lps, "s01": (*FALSE_POSITIVE_LP, -6), "s03": (25, -20, 3)}
    page.keyboard.press("t")

    shown = np.asarray(Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB"), int)
    assert not (is_pink(shown).any() or len(pixels_of(YELLOW, shown)))
    assert not re.search(r"F1|Missed|MRI 11|Cancer Dice", page.inner_text("body"))
    for name, lps in marks.items():
        page.click(f"nav >> text={name}")
        page.mouse.click(*place_in(page, ".mri", *fraction_at(page, board_result.section(name).plane.from_lps(lps))))
    page.click("#reveal")

    expected = score_marks(board_result, compare_with_mri(board_result), np.array([*marks.values()]))
    assert page.inner_text("#score") == str(expected) and (expected.benign, expected.unknown) == (1, 1)
    assert "you missed it" in page.inner_text("[data-id=F2]") and page.is_visible(".current .histology")


def test_names_cover_no_lesion_and_no_other_name(browser, tmp_path):
    crowd = [Ball((x, y, 0), 2.8) for x in (-14, -7, 0, 7, 14) for y in (-4, 4)]
    result = write_planted(tmp_path / "a", crowd, crowd[::2])

    with rewritten(browser, result) as page:
        page.click("nav >> text=s04")
        boxes = page.eval_on_selector_all(
            ".level.current .tag",
            # Measured large, since a font of two pixels has its sizes rounded up.
            """tags => tags.map(tag => {
                const scale = parseFloat(getComputedStyle(tag).fontSize) / 100;
                tag.style.fontSize = "100px";
                const [b, x, y] = [tag.getBBox(), Number(tag.getAttribute("x")), Number(tag.getAttribute("y"))];
                return [0, 1].flatMap(k => [x + scale * (b.x + k * b.width - x), y + scale * (b.y + k * b.height - y)]);
            })""",
        )

    names, cancer = shapely.box(*np.transpose(boxes)), result.section("s04").outlines["cancer"]
    assert len(names) == 15 and not shapely.intersects(cancer, names).any()
    assert shapely.union_all(names).area == pytest.approx(shapely.area(names).sum())


def test_printing_shows_every_slice_whole_and_the_rule_in_force(page):
    page.fill("#least-overlap", "25")
    page.click("#lesions td:has-text('Missed')")

    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 3
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.locator(".level:visible").count() == 4
    assert page.locator("button:visible, input:visible").count() == 0
    assert all(title.startswith("phantom · ") for title in page.locator(".level h2").all_inner_texts())
    assert "at least 25%" in page.inner_text("#lesions .rule")
    assert len({each.get_attribute("viewBox") for each in page.locator(".plane").all()}) == 1


def test_the_file_is_small_and_names_no_patient(result):
    write_histology_report(result)

    html = (result.folder / "report.html").read_text(encoding="utf-8")
    assert len(html) < 10e6 * len(result.sections) / 6
    assert not re.search(r"Doe|pytest|\.nii|\.png|10008|https?:", re.sub(r"base64,[^\"]*", "", html))


def test_the_command_writes_what_it_can_and_names_what_it_cannot(result, tmp_path):
    (result.folder / "report.html").unlink()

    run = run_prosregnet("report", tmp_path / "absent", result.folder, "--least-overlap", 30)

    assert run.returncode == 2 and "absent has no result.json" in run.stderr and "Traceback" not in run.stderr
    assert 'value="30"' in (result.folder / "report.html").read_text(encoding="utf-8")
