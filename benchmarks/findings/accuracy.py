"""The findings of a study beside the planted truth, beside picai_eval, and on the labelled case."""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.findings.labelled_case import register_labelled_case
from benchmarks.tables import print_table
from prosregnet import lesion_table, run_study
from prosregnet.findings.tables import CaseFindings
from prosregnet.phantoms.planted import Ball, random_lesions, slanted_levels, write_planted
from prosregnet.results.rule import OverlapRule

_FINDINGS = ("detected", "missed", "false positive", "not sampled")


def counts_in(study: Path) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    with (study / "lesions.csv").open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            if (row["source"], row["finding"]) != ("mri", "detected"):
                counts.setdefault(row["case"], Counter())[row["finding"]] += 1
    return counts


def planted(scratch: Path, options: argparse.Namespace) -> None:
    blocks = slanted_levels((-10, -5.5, -1, 3.5, 8))
    truths = {f"p{seed}": random_lesions(seed)[2] for seed in range(options.cases)}
    rows = [["Planted", *(sum(truths.values(), Counter())[each] for each in _FINDINGS), ""]]
    for name, off_mm, levels in (("Exact", 0, None), ("2 mm off", 2, None), ("2 mm off, slanted halves", 2, blocks)):
        for seed, case in enumerate(truths):
            shift_mm = off_mm * np.cos(seed), off_mm * np.sin(seed)
            lesions = random_lesions(seed)[:2]
            write_planted(scratch / name / case, *lesions, shift_mm=shift_mm, levels=levels, halved=bool(levels))
        counts = counts_in(run_study(scratch / name, scratch / "study").report_path.parent)
        right = sum(counts.get(case, Counter()) == truth for case, truth in truths.items())
        rows.append([name, *(sum(counts.values(), Counter())[each] for each in _FINDINGS), f"{right} of {len(truths)}"])
    print_table(["Registration", *_FINDINGS, "Patients with every count right"], rows)


def beside_picai_eval(scratch: Path, options: argparse.Namespace) -> None:
    """Each MRI lesion lies up to 14 mm from its focus, so that many pairs are close calls."""
    generator, results, rows = np.random.default_rng(0), [], []
    for number in range(options.cases):
        foci, lesions = [], []
        for side in (-1, 1):
            radius_mm, apart_mm = generator.uniform(3.2, 4.5), generator.uniform(0, 14)
            foci.append(Ball((10 * side, -apart_mm / 2, generator.uniform(-3, 0)), radius_mm))
            lesions.append(Ball((10 * side, apart_mm / 2, generator.uniform(-3, 0)), generator.uniform(3.2, 4.5)))
        results.append(write_planted(scratch / "cohort" / f"p{number}", foci, lesions))
    for tolerance_mm in (0, 3):
        for result in results:
            result.update_verdicts(lambda same: same, rule=OverlapRule(tolerance_mm=tolerance_mm))
        study = run_study(scratch / "cohort", scratch / "study")
        ours = counts_in(scratch / "study")
        command = [options.peer, Path(__file__).with_name("picai_worker.py"), scratch / "cohort", str(tolerance_mm)]
        theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
        figures = [
            study.statistics["lesion", each, "All"].value for each in ("sensitivity", "positive predictive value")
        ]
        same = sum(ours[case] == Counter(counts) for case, counts in theirs["cases"].items())
        both = zip(figures, (theirs["sensitivity"], theirs["precision"]), strict=True)
        rows.append([tolerance_mm, *(f"{value:.3f}" for pair in both for value in pair), f"{same} of {len(results)}"])
    print_table(["Tolerance, mm", "Sensitivity", "picai_eval", "PPV", "picai_eval", "Patients with equal counts"], rows)


def labelled_case(scratch: Path, options: argparse.Namespace) -> None:
    result = register_labelled_case(scratch / "result")
    keys = "lesion", "finding", "side", "zone", "matches"
    print_table(
        [*keys, "mL"], [[*map(row.get, keys), f"{row['volume_mm3'] / 1000:.2f}"] for row in lesion_table(result)]
    )
    folded = CaseFindings.read(result)
    print(f"Folded away: {len(folded.small_foci_mm3)} foci, {folded.small_mri_lesions} specks of the MRI's mask.")


def main() -> None:
    parts = {"planted": planted, "picai": beside_picai_eval, "labelled": labelled_case}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--peer", default="python", help="a Python that has picai_eval")
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch), options)


if __name__ == "__main__":
    main()
