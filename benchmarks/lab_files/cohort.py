"""`prosregnet cohort` with all its outputs, beside elastix estimating alone, and with ten times the cases."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from benchmarks.wholemount.cases import patient_folders, read_patient
from benchmarks.wholemount.peers import peer_seconds
from prosregnet.histology.case.file import read_case, write_case

_PEER_STRIDE = 3
"""elastix runs a fixed number of iterations, so every third section tells its time."""


def beside_elastix(scratch: Path) -> None:
    folders = patient_folders("validation")
    pairs = [pair for folder in folders for pair in read_patient(folder).pairs]
    command = "cohort", folders[0].parent, "--out", scratch / "results"
    first, again = cost_of(*command), cost_of(*command)
    elastix_s = peer_seconds("elastix", pairs[::_PEER_STRIDE]) * len(pairs)
    costs = {"cohort, with start-up and all outputs": first, "The same command again": again}
    rows = [[name, f"{cost.processor_seconds:.1f}", f"{cost.peak_gb:.2f}"] for name, cost in costs.items()]
    header = [f"{len(folders)} patients, {len(pairs)} sections", "Processor seconds", "Peak, GB"]
    print_table(header, [*rows, ["elastix, estimating alone", f"{elastix_s:.1f}", ""]])
    print(f"The cohort takes {first.processor_seconds / elastix_s:.2f} of elastix's time.")


def scaling(scratch: Path) -> None:
    """No patient comes twice, since the second time would take over the first one's work."""
    cases = [read_case(folder / "case.json") for split in ("validation", "train") for folder in patient_folders(split)]
    rows = []
    for count in (3, 30):
        for number, case in enumerate(cases[:count]):
            write_case(case, scratch / f"cases-{count}" / str(number) / "case.json")
        cost = cost_of("cohort", scratch / f"cases-{count}", "--out", scratch / f"results-{count}")
        sections = sum(len(case.sections) for case in cases[:count])
        rows.append([count, sections, f"{cost.processor_seconds:.1f}", f"{cost.peak_gb:.2f}"])
    print_table(["Cases", "Sections", "Processor seconds", "Peak, GB"], rows)


def main() -> None:
    parts = {"elastix": beside_elastix, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
