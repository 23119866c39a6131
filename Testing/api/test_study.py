import csv
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest
from scipy.stats import bootstrap

from prosregnet import InputError, load_result
from prosregnet.api.exports.exporting import export_result
from prosregnet.api.report import write_reports
from prosregnet.api.study import run_study
from prosregnet.io.volumes.volume import read_volume
from prosregnet.phantoms.planted import Ball, random_lesions, write_planted
from prosregnet.results.reasons import Reason
from prosregnet.results.verdicts import Verdict, Verdicts
from support.browser import chromium, opened
from support.command import run_prosregnet

SEEDS = range(6)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Each registration is 2 mm off, in a direction of its own."""
    folder = tmp_path_factory.mktemp("planted")
    for seed in SEEDS:
        write_planted(folder / f"p{seed}", *random_lesions(seed)[:2], shift_mm=(2 * np.cos(seed), 2 * np.sin(seed)))
    return folder


@pytest.fixture
def mixed(planted, tmp_path):
    """p0 is sound, p1 flagged, p2 flagged and accepted, p3 rejected, p4 not assessed and p5 damaged."""
    folder = shutil.copytree(planted, tmp_path / "Doe_Jane")
    flagged, accepted, rejected, unassessed = (load_result(folder / f"p{seed}") for seed in range(1, 5))
    for result in (flagged, accepted):
        result.record.sections[3].reasons = [Reason(code="mirrored", text="It looks <mirrored>.", section="s04")]
    for section in unassessed.record.sections:
        section.assessed = False
    for result, verdict in ((flagged, None), (accepted, "accepted"), (rejected, "rejected"), (unassessed, None)):
        result.record.write(result.folder)
        Verdicts(sections={each.id: Verdict(verdict=verdict) for each in result.sections}).write(result.folder)
    (folder / "p5" / "result.json").write_text("{")
    return folder


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_every_count_is_the_truth_and_intervals_resample_patients(planted, tmp_path):
    truths = [random_lesions(seed)[2] for seed in SEEDS]
    total = sum(truths, Counter())

    study = run_study(planted, tmp_path)

    lesions = rows_of(tmp_path / "lesions.csv")
    for seed, truth in zip(SEEDS, truths, strict=True):
        own = Counter((row["source"], row["finding"]) for row in lesions if row["case"] == f"p{seed}")
        assert own.pop(("mri", "detected"), 0) == truth["detected"]
        assert {finding: count for (_, finding), count in own.items()} == truth
    assert len(total) == 4 and len(rows_of(tmp_path / "sectors.csv")) == 38 * len(SEEDS)
    sensitivity, ppv = (
        study.statistics["lesion", each, "All"] for each in ("sensitivity", "positive predictive value")
    )
    assert (sensitivity.hits, sensitivity.total) == (total["detected"], total["detected"] + total["missed"])
    assert (ppv.hits, ppv.total) == (total["detected"], total["detected"] + total["false positive"])
    assert study.statistics["patient", "sensitivity", "All"].hits == sum("detected" in each for each in truths)
    counts = [[each["detected"] for each in truths], [each["detected"] + each["missed"] for each in truths]]
    peer = bootstrap(
        counts,
        lambda hits, all: hits.sum() / all.sum(),
        paired=True,
        method="percentile",
        n_resamples=3000,
        random_state=0,
    )
    assert (sensitivity.low, sensitivity.high) == pytest.approx(peer.confidence_interval, abs=0.05)
    missed = sum((row["finding"], row["significant"]) == ("missed", "yes") for row in lesions)
    assert study.report_path.read_text(encoding="utf-8").count('class="exhibit"') == missed > 0
    assert all(each.high - each.low > 0.1 for each in study.statistics.values())


def test_nothing_doubtful_counts_silently(mixed, tmp_path):
    run = run_prosregnet("study", mixed, "--out", tmp_path / "study")

    patients = {row["case"]: row for row in rows_of(tmp_path / "study" / "patients.csv")}
    assert run.returncode == 0 and "2 counted, 4 left out" in run.stdout
    assert [name for name, row in patients.items() if row["counted"] == "yes"] == ["p0", "p2"]
    assert (patients["p4"]["foci"], patients["p4"]["unassessed_sections"]) == ("", "6")
    flagged = {
        (row["counted"], row["review"]) for row in rows_of(tmp_path / "study/lesions.csv") if row["case"] == "p1"
    }
    assert flagged == {("no", "s04: It looks <mirrored>.")}
    with chromium() as browser, opened(browser, tmp_path / "study" / "report.html") as page:
        assert "1 case left out. Flagged for review, and not accepted: p1" in page.inner_text("#left-out")
        assert page.locator(".plot").count() == 2
        assert "Doe" not in re.sub(r"base64,[^\"]*", "", page.content())
    assert run_study(mixed, tmp_path / "study", include_flagged=True).counted == ["p0", "p1", "p2"]


def test_one_stored_rule_serves_the_report_the_table_and_the_study(tmp_path):
    folder = write_planted(tmp_path / "all" / "a", [Ball((8, 0, 0), 3)], [Ball((8, 6.5, 0), 3)]).folder

    write_reports(tmp_path / "all", rule={"tolerance_mm": 0})
    write_reports(folder)

    assert 'data-status="MISSED"' in (folder / "report.html").read_text(encoding="utf-8")
    assert rows_of(export_result(folder, tmp_path / "foci.csv", format="foci").files[0])[0]["on_mri"] == "Missed"
    assert run_study(tmp_path / "all", tmp_path / "study").statistics["lesion", "sensitivity", "All"].hits == 0


def test_a_study_refuses_a_shared_id_and_leaves_a_users_table_alone(planted, tmp_path):
    for name in "ab":
        shutil.copytree(planted / "p0", tmp_path / "twice" / name)
    (tmp_path / "patients.csv").write_text("mine")

    with pytest.raises(InputError, match="same id, p0"):
        run_study(tmp_path / "twice", tmp_path / "study")
    with pytest.raises(InputError, match="no study wrote"):
        run_study(planted, tmp_path)


def test_the_training_set_holds_only_what_is_known(mixed, tmp_path):
    out = tmp_path / "Dataset101_Prostate"
    load_result(mixed / "p0").save_verdicts(Verdicts(sections={"s04": Verdict(verdict="rejected")}))

    exported = export_result(mixed, out, format="nnunet")

    dataset, names = (
        json.loads((out / "dataset.json").read_bytes()),
        {r["case"]: r["pseudonym"] for r in rows_of(exported.files[1])},
    )
    assert list(names) == ["p0", "p2"] and sum("left out" in note for note in exported.notes) == 4
    assert (dataset["numTraining"], dataset["channel_names"]) == (2, {"0": "T2", "1": "ADC"})
    assert list(dataset["labels"].values()) == list(range(8)) and dataset["labels"]["ignore"] == 7
    assert {path.name for path in (out / "imagesTr").iterdir()} == {
        f"{n}_000{c}.nii.gz" for n in names.values() for c in "01"
    }
    labels, result = read_volume(out / "labelsTr" / f"{names['p0']}.nii.gz").array, load_result(mixed / "p0")
    assert np.flatnonzero((labels != 7).any(axis=(1, 2))).tolist() == [4, 5, 6, 8, 9]
    assert np.array_equal((labels > 0) & (labels < 7), result.label_mask("cancer"))
    groups = {"3+3": 1, "3+4": 2, "4+3": 3, "4+4": 4, "4+5": 5}
    assert set(np.unique(labels)) == {0, 7, *(groups[ball.name[-3:]] for ball in random_lesions(0)[0][1:])}
    with pytest.raises(InputError, match="other cases"):
        export_result(mixed / "p0", out, format="nnunet")
    export_result(mixed, out, format="nnunet", include_flagged=True)
    assert "needs review" in (out / "dataset.json").read_text() and len(list((out / "labelsTr").iterdir())) == 3


def test_a_cohorts_exports_keep_patients_apart_and_carry_their_doubts(mixed, tmp_path):
    foci = rows_of(export_result(mixed, tmp_path / "all", format="foci").files[0])
    export_result(mixed, tmp_path / "all", format="geojson")

    assert {(row["case"], row["state"]) for row in foci} == {
        ("p0", "passed"),
        ("p1", "needs review"),
        ("p2", "accepted"),
    }
    doubted = {
        (row["side_confirmed"], row["review"]) for row in foci if row["case"] == "p1" and "s04" in row["sections"]
    }
    assert doubted == {("no", "s04: It looks <mirrored>.")}
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == ["foci.csv", "p0", "p1", "p2", "p4"]
    assert "It looks <mirrored>." in (tmp_path / "all" / "p1" / "s04.from-mri.geojson").read_text()
    for format, out in (("geojson", "all/p1"), ("foci", "all/p1"), ("foci", "all")):
        with pytest.raises(InputError, match="an export of another case"):
            export_result(mixed / "p0", tmp_path / out, format=format)
