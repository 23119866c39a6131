"""`prosregnet study` on copies of a real result, with and without the findings that a registration stores."""

import argparse
import json
import os
import resource
import shutil
import tempfile
from pathlib import Path

from benchmarks.commands import cost_of
from benchmarks.findings.labelled_case import register_labelled_case
from benchmarks.tables import print_table
from prosregnet.findings.tables import FINDINGS_FILE
from prosregnet.results.folder import RESULT_FILE


def write_copies(result: Path, cohort: Path, count: int, *left_out: str) -> None:
    record = json.loads((result / RESULT_FILE).read_bytes())
    for number in range(count):
        ignore = shutil.ignore_patterns(RESULT_FILE, *left_out)
        copy = shutil.copytree(result, cohort / f"p{number}", ignore=ignore, copy_function=os.link)
        (copy / RESULT_FILE).write_text(json.dumps(record | {"id": copy.name}), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--result", type=Path, help="the result to copy (default: the labelled case's)")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        result = scratch / "result"
        shutil.copytree(options.result, result) if options.result else register_labelled_case(result)
        for name, count, left_out in (("As registered", 500, ()), (f"Without {FINDINGS_FILE}", 50, (FINDINGS_FILE,))):
            write_copies(result, scratch / name, count, *left_out)
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            cost = cost_of("study", scratch / name, "--out", scratch / "study", "--include-flagged")
            busy_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            rows.append([name, count, f"{busy_s:.1f}", f"{cost.seconds:.1f}", f"{cost.peak_gb:.2f}"])
    print_table(["Results", "Count", "Processor seconds", "Wall seconds", "Peak, GB"], rows)


if __name__ == "__main__":
    main()
