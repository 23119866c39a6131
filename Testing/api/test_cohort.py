import json
import shutil

import numpy as np
import pytest

from prosregnet import InputError, load_result
from prosregnet.api import histology
from prosregnet.api.cohort.finding import find_cases
from prosregnet.api.cohort.resuming import Fingerprint
from prosregnet.api.cohort.running import register_cohort
from prosregnet.api.report import write_report
from prosregnet.api.study import run_study
from prosregnet.histology.case.file import parse_case
from prosregnet.histology.methods import best
from prosregnet.histology.methods.interface import load_method
from prosregnet.io.volumes.volume import read_volume
from prosregnet.report.cohort import write_index
from prosregnet.results.cohort_summary import CaseOutcome, Status
from prosregnet.results.verdicts import Verdict, Verdicts
from support.browser import chromium, opened
from support.cohorts import add_case, summary_of
from support.command import run_prosregnet
from support.dicom import write_series


def test_a_bad_case_stops_no_other_and_ends_with_status_2(phantom, tmp_path):
    add_case(phantom, tmp_path / "cases" / "=bad", gland="absent.nii.gz")
    add_case(phantom, tmp_path / "cases" / "site é" / "good")

    run = run_prosregnet("cohort", tmp_path / "cases", "--out", tmp_path / "out")

    summary = summary_of(tmp_path / "out")
    assert run.returncode == 2
    assert "absent.nii.gz" in run.stderr and "Traceback" not in run.stderr
    assert (summary["'=bad"]["status"], summary["'=bad"]["dice"]) == ("bad input", "")
    dice = load_result(tmp_path / "out" / "site é" / "good").record.measures["dice"]
    assert float(summary["site é/good"]["dice"]) == pytest.approx(dice)


def test_a_change_to_a_file_that_is_read_beside_a_named_one_counts(phantom, tmp_path):
    case_file = add_case(phantom, tmp_path / "a")
    write_series(read_volume(case_file.with_name("t2.nii.gz")), tmp_path / "a" / "dicom")
    first, *_, last = sorted((tmp_path / "a" / "dicom").iterdir())
    (data := tmp_path / "a" / "slide" / "Data0000.dat").parent.mkdir()
    for each in (data, slide := tmp_path / "a" / "slide.mrxs"):
        each.write_text("old")
    case = parse_case({"mri": str(first), "sections": [{"image": str(slide)}]}, tmp_path)

    seen = [Fingerprint.of(case, "best").settings for _ in range(2)]
    for changed in (last, data):
        changed.write_bytes(changed.read_bytes() + b"00")
        seen.append(Fingerprint.of(case, "best").settings)

    assert seen[0] == seen[1] and len(set(seen)) == 3


def test_only_what_has_changed_is_done_again(phantom, tmp_path):
    case_file, out = add_case(phantom, tmp_path / "cases" / "a"), tmp_path / "cases" / "results"
    folder = case_file.parent

    def is_reused():
        (outcome,) = register_cohort(tmp_path / "cases", out)
        assert not outcome.failed
        return outcome.reused

    assert not is_reused()
    (folder / "s02.png").touch()
    case_file.write_text(json.dumps(json.loads(case_file.read_text()), indent=4))
    load_result(out / "a").save_verdicts(Verdicts(sections={"s02": Verdict(verdict="rejected")}))
    assert is_reused()
    assert summary_of(out)["a"]["rejected_sections"] == "1"
    shutil.copy(folder / "s03-cancer.png", folder / "s02-cancer.png")
    assert not is_reused()
    add_case(phantom, folder, classes={"urethra": "ignore"})
    assert not is_reused()
    (out / "a" / "workings.zip").unlink()
    assert is_reused()
    (out / "a" / "histology.nrrd").unlink()
    assert not is_reused()


def test_cases_that_run_together_share_one_model_and_land_as_they_do_alone(phantom, tmp_path, monkeypatch):
    loads, load = [], best.load
    monkeypatch.setattr(best, "load", lambda *arguments: loads.append(arguments) or load(*arguments))
    load_method.cache_clear()
    for name in "abc":
        add_case(phantom, tmp_path / "cases" / name)

    register_cohort(tmp_path / "cases", tmp_path / "out")

    assert len(loads) == 1
    (alone,) = histology.register(tmp_path / "cases" / "a" / "case.json", tmp_path / "alone").sections
    for name in "abc":
        (section,) = load_result(tmp_path / "out" / name).sections
        np.testing.assert_allclose(section.transform.affine, alone.transform.affine, atol=1e-3)


def test_a_case_that_has_left_the_cohort_is_left_out_of_its_study_by_name(phantom, tmp_path):
    cases, out = tmp_path / "cases", tmp_path / "out"
    for name in "ab":
        add_case(phantom, cases / name)
    register_cohort(cases, out)
    histology.register(add_case(phantom, tmp_path / "by-hand"), out / "by-hand")
    shutil.rmtree(cases / "b")

    register_cohort(cases, out)

    study = run_study(out, tmp_path / "study")
    assert (study.counted, study.left_out) == (
        ["a", "by-hand"],
        [("b", "b: It is no longer among the cohort's cases.")],
    )


def test_a_stopped_cohort_leaves_no_summary_of_an_earlier_run(phantom, tmp_path):
    cases, out = tmp_path / "cases", tmp_path / "out"
    for name in "abc":
        add_case(phantom, cases / name)
    register_cohort(cases, out)
    add_case(phantom, cases / "c", mri_series={})

    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        register_cohort(cases, out, progress=stop)

    assert [row["status"] for row in summary_of(out).values()] == ["ok", "ok", "error"]
    assert "The cohort was stopped." in (out / "index.html").read_text(encoding="utf-8")


def test_a_fault_in_one_case_is_recorded(phantom, tmp_path, monkeypatch):
    def run_out_of_memory(*_, **__):
        raise MemoryError("too large")

    add_case(phantom, tmp_path / "cases" / "a")
    monkeypatch.setattr(histology, "register", run_out_of_memory)

    register_cohort(tmp_path / "cases", tmp_path / "out")

    assert summary_of(tmp_path / "out")["a"]["status"] == "error"
    assert "MemoryError: too large" in summary_of(tmp_path / "out")["a"]["message"]


def test_no_result_lies_inside_another_and_links_do_not_loop(tmp_path):
    for name in ("case.json", "a/case.json", "a/case/Case.JSON", "summary.csv/case.json", ".trash/case.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "loop").symlink_to(tmp_path)

    found = {name: path.relative_to(tmp_path).as_posix() for name, path in find_cases(tmp_path).items()}

    assert found == {
        "case": "case.json",
        "a/case_": "a/case.json",
        "a/case": "a/case/Case.JSON",
        "summary.csv_": "summary.csv/case.json",
    }


def test_a_folder_with_the_users_own_summary_is_left_alone(tmp_path):
    for name in ("cases/case.json", "out/summary.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("mine")

    with pytest.raises(InputError, match="no cohort wrote"):
        register_cohort(tmp_path / "cases", tmp_path / "out")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


def test_the_index_puts_doubtful_cases_first_and_keeps_names_as_text(tmp_path):
    outcomes = [
        CaseOutcome("a #1?", Status.OK, [], "<b>fine</b>", measures={"dice": 0.99}),
        CaseOutcome("b", Status.OK, [], "poorer", measures={"dice": 0.95}),
        CaseOutcome("c", Status.REVIEW, ["s01: Check it."], "doubtful", measures={"dice": 0.98}),
        CaseOutcome("Smith", Status.BAD_INPUT, ["/cases/Smith/t2.nii.gz does not exist."]),
    ]
    write_index(outcomes, tmp_path / "index.html")

    with chromium() as browser, opened(browser, tmp_path / "index.html") as page:
        assert page.locator("tbody th").all_inner_texts() == ["No id", "doubtful", "poorer", "<b>fine</b>"]
        assert page.locator("tbody a").last.evaluate("a => a.href") == (tmp_path / "a #1?" / "report.html").as_uri()
        assert "Smith" not in page.content()
        page.set_viewport_size({"width": 600, "height": 900})
        assert page.locator(".card").last.evaluate("card => card.scrollWidth <= card.clientWidth")


def test_the_summary_and_index_follow_verdicts_and_name_no_patient(phantom, tmp_path):
    cases, out = tmp_path / "cases", tmp_path / "out"
    for name in "ab":
        unsided = json.loads(phantom.case_path.read_text())["sections"][1] | {"flip": None}
        add_case(phantom, cases / name, sections=[unsided])
    add_case(phantom, cases / "Smith, J. MRN4455", id="c", mri="Smith t2")
    register_cohort(cases, out)
    assert [row["status"] for row in summary_of(out).values()] == ["bad input", "review", "review"]

    (out / "a" / "verdicts.json").write_text('{"sections": {"s02": {"verdict": "rejected"}}}')
    register_cohort(cases, out)
    (out / "b" / "verdicts.json").write_text('{"sections": {"s02": {"verdict": "accepted", "side": "confirmed"}}}')
    write_report(out / "b")

    assert [(row["status"], row["state"]) for row in summary_of(out).values()][1:] == [
        ("rejected", "rejected"),
        ("ok", "accepted"),
    ]
    assert not read_volume(out / "a" / "labels" / "cancer.nii.gz").array.any()
    with chromium() as browser:
        page = browser.new_page(offline=True)
        page.goto((out / "index.html").as_uri())
        assert page.locator("tbody .badge").all_inner_texts() == ["✕ Bad input", "✕ Rejected", "✓ Accepted"]
        assert "Smith" not in page.content()
        page.click("tbody a")
        page.click("#teach")
        page.click("text=Next")
        page.wait_for_url("**/b/report.html#teach")
        assert not page.is_visible("#lesions")
        page.click("text=All patients")
        page.wait_for_selector("#cases")


def test_two_cases_with_one_id_are_refused(phantom, tmp_path):
    for name, case_id in (("a", "P1"), ("b", "p1")):
        add_case(phantom, tmp_path / "cases" / name, id=case_id)

    first, second = register_cohort(tmp_path / "cases", tmp_path / "out")

    assert first.status is second.status is Status.BAD_INPUT and "also that of b" in first.messages[0]
