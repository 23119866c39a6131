"""`prosregnet cohort` with all its outputs, beside elastix estimating alone, and with ten times the cases."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.commands import cost_of
from benchmarks.wholemount.cases import patient_folders, read_patient
from benchmarks.wholemount.peers import run_peer
from prosregnet.histology.case_file import read_case, write_case


def beside_elastix(scratch: Path) -> None:
    folders = patient_folders("validation")
    pairs = [pair for folder in folders for pair in read_patient(folder).pairs]
    command = "cohort", folders[0].parent, "--out", scratch / "results"
    first, again = cost_of(*command), cost_of(*command)
    print(f"| {len(folders)} patients, {len(pairs)} sections | Seconds | Peak, GB |\n|---|---|---|")
    print(f"| cohort, with start-up and all outputs | {first.seconds:.1f} | {first.peak_gb:.2f} |")
    print(f"| The same command again | {again.seconds:.1f} | {again.peak_gb:.2f} |", flush=True)
    elastix_s = run_peer("elastix", pairs)[1] * len(pairs)
    print(f"| elastix, estimating alone | {elastix_s:.1f} | |")
    print(f"The cohort takes {first.seconds / elastix_s:.2f} of elastix's time.")


def scaling(scratch: Path) -> None:
    cases = [read_case(folder / "case.json") for folder in patient_folders("validation")[:3]]
    print("| Cases | Seconds | Peak, GB |\n|---|---|---|")
    for copies in (1, 10):
        for number, case in enumerate(cases * copies):
            write_case(case, scratch / f"cases-{copies}" / str(number) / "case.json")
        cost = cost_of("cohort", scratch / f"cases-{copies}", "--out", scratch / f"results-{copies}")
        print(f"| {len(cases) * copies} | {cost.seconds:.1f} | {cost.peak_gb:.2f} |", flush=True)


def main() -> None:
    parts = {"elastix": beside_elastix, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
