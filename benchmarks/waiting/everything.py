"""Every step through the command line and Python, on usual inputs and on ones ten times their size."""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.commands import cost_of
from benchmarks.tables import print_table

ROOT = Path(__file__).parents[2]


def _in_worker(task: str, *arguments: object) -> object:
    """A command's peak memory starts from its parent's, so all imports stay in this other process."""
    import prosregnet
    from prosregnet.histology.inputs import slide_content
    from prosregnet.io import workings

    from . import steps

    if task == "inputs":
        steps.write_inputs(*arguments)
        return [(step.name, step.arguments, step.options.get("out")) for step in steps.STEPS]
    folder, number = arguments
    os.chdir(folder)
    step, seconds = steps.STEPS[number], 0.0
    for _ in range(2):
        _remove(step.options.get("out"))
        slide_content._reading.cache_clear()  # The timed run must do it all too.
        workings._recent.clear()
        began = time.perf_counter()
        getattr(prosregnet, step.function)(*step.paths, **step.options)
        seconds = time.perf_counter() - began
    return seconds


def _remove(out: str | None) -> None:
    if out:
        shutil.rmtree(out) if Path(out).is_dir() else Path(out).unlink(missing_ok=True)


def _opening_s(report: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")
        return time.perf_counter() - began


def figures(folder: Path, times: int, worker: ProcessPoolExecutor) -> dict[str, list[str]]:
    steps, rows = worker.submit(_in_worker, "inputs", folder, times).result(), {}
    os.chdir(folder)
    for number, (name, arguments, out) in enumerate(steps):
        warm_s = worker.submit(_in_worker, "step", folder, number).result()
        _remove(out)
        cost = cost_of(*arguments)
        rows[name] = [f"{warm_s:.2f}", f"{cost.seconds:.1f}", f"{cost.peak_gb:.2f}"]
        print(f"{name}, {times}×:", *rows[name], file=sys.stderr)
    return rows | {"Opening the report in Chromium": ["", f"{_opening_s(folder / 'result' / 'report.html'):.1f}", ""]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slicer", type=Path, help="an installed Slicer, in which to time the modules too")
    slicer = parser.parse_args().slicer
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, context) as worker:
        usual, large = (figures(Path(scratch, str(times)), times, worker) for times in (1, 10))
        os.chdir(ROOT)
    header = [f"{what}{size}" for size in ("", ", tenfold") for what in ("Python, s", "Command, s", "Peak, GB")]
    print_table(["Step", *header], ([name, *usual[name], *large[name]] for name in usual))
    if slicer:
        launch = ROOT / "Testing" / "desktop" / "launch.py"
        subprocess.run([sys.executable, launch, slicer, ROOT / "benchmarks" / "in_slicer.py"], check=True)


if __name__ == "__main__":
    main()
