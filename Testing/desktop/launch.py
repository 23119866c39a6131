"""Starts Slicer once for each file of journeys, and again wherever a journey asks for a fresh start."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODULES = sorted(path.parent for path in HERE.parents[1].glob("*/*.py") if path.stem == path.parent.name)


def parse():
    parser = argparse.ArgumentParser(prog="scripts/test-in-slicer", description=__doc__)
    parser.add_argument("slicer", help="the Slicer executable, with the extension's packages installed")
    parser.add_argument("files", nargs="*", help="names of files in Testing/desktop/journeys, or paths (default: all)")
    parser.add_argument("-k", dest="word", default="", help="only the journeys with this in their name")
    parser.add_argument("--screen", default="1366x768", help="the screen's size (default: %(default)s)")
    parser.add_argument("--out", type=Path, help="keep pictures, logs and working files here")
    return parser.parse_args()


def run_file(path, options, out):
    """The number of journeys that failed."""
    folder, first, failed = Path(tempfile.mkdtemp(prefix=f"{path.stem}-", dir=out)), 0, 0
    command = [options.slicer, "--no-splash", "--disable-settings", "--ignore-slicerrc"]
    command += ["--python-script", HERE / "inside.py", "--additional-module-paths", *MODULES]
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        command = ["xvfb-run", "--auto-servernum", f"--server-args=-screen 0 {options.screen}x24", *command]
    while first is not None:
        report, log = folder / f"from-{first}.json", folder / f"from-{first}.log"
        order = {"file": path, "first": first, "word": options.word, "screen": options.screen}
        order |= {"out": out, "folder": folder, "report": report, "testing": HERE.parent}
        environment = os.environ | {"PROSREGNET_JOURNEYS": json.dumps(order, default=str)}
        with log.open("w") as output:
            subprocess.run(command, env=environment, stdout=output, stderr=subprocess.STDOUT, check=False)
        outcome = json.loads(report.read_text()) if report.exists() else {"journeys": {}}
        for name, (fault, remark) in outcome["journeys"].items():
            print("FAILED" if fault else "passed", f"{path.stem}: {name}", remark, fault and f"\n{fault}", flush=True)
            failed += bool(fault)
        if "next" not in outcome:
            print(f"FAILED {path.stem}: Slicer stopped. Its last output:\n{log.read_text(errors='replace')[-3000:]}")
            return failed + 1
        first = outcome["next"]
    return failed


def main():
    options = parse()
    known = {path.stem: path for path in sorted((HERE / "journeys").glob("*.py"))}
    names = options.files or list(known)
    known |= {name: Path(name).resolve() for name in names if Path(name).is_file()}
    if unknown := set(names) - known.keys():
        sys.exit(f"There are no journeys called {', '.join(unknown)}. Choose among {', '.join(known)}.")
    if not shutil.which(options.slicer):
        sys.exit(f"{options.slicer} is not an executable. Give the path of Slicer's launcher.")
    with tempfile.TemporaryDirectory() as temporary:
        out = (options.out or Path(temporary)).resolve()
        out.mkdir(parents=True, exist_ok=True)
        sys.exit(any([run_file(known[name], options, out) for name in names]))  # noqa: C419


if __name__ == "__main__":
    main()
