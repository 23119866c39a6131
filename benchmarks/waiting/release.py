"""The everyday steps beside another checkout, such as the last release, taken in turns on real patients."""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from PIL import Image

from benchmarks.commands import cost_of
from benchmarks.tables import print_table

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("PROSREGNET_DATA", ROOT.parent / "shared" / "data")) / "wholemount" / "validation"
_ROUNDS = 5
# Warmed on another patient, since what has been read once is not read again.
_WARM = """
import sys, timeit, prosregnet
other, case, out = sys.argv[1:]
prosregnet.register(other, out + "-other")
print(timeit.timeit(lambda: prosregnet.register(case, out), number=1))
"""


@contextmanager
def one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def in_turns(checkouts: list[Path], measure: Callable[[Path], float], rounds: int = _ROUNDS) -> list[str]:
    seconds: dict[Path, list[float]] = {each: [] for each in checkouts}
    for checkout in checkouts * rounds:
        with tempfile.TemporaryDirectory() as out, mock.patch.dict(os.environ, PYTHONPATH=str(checkout / "src")):
            seconds[checkout].append(measure(Path(out, "out")))
    ours, theirs = (statistics.median(seconds[each]) for each in checkouts)
    return [f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]


def _again_s(patient: Path) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(patient, Path(scratch, "patient"), copy_function=shutil.copyfile)
        command, seconds = ("register", copy / "case.json", "--out", Path(scratch, "out")), []
        cost_of(*command)
        for slide in sorted(copy.glob("sections/*"))[:_ROUNDS]:
            Image.open(slide).point(lambda value: value * 0.98).save(slide, quality=95)
            seconds.append(cost_of(*command).seconds)
    return statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout, which must run on the same libraries")
    checkouts = [ROOT, parser.parse_args().other.resolve()]
    for checkout in checkouts:  # As installing does.
        compileall.compile_dir(checkout / "src", quiet=1)
    patient = next(each for each in sorted(DATA.iterdir()) if len([*each.glob("sections/*")]) == 6)
    other = next(each for each in sorted(DATA.iterdir()) if each != patient)

    def warm(out: Path) -> float:
        return float(
            subprocess.check_output([sys.executable, "-c", _WARM, other / "case.json", patient / "case.json", out])
        )

    def command(out: Path) -> float:
        return cost_of("register", patient / "case.json", "--out", out).seconds

    def rows() -> Iterator[list[str]]:
        yield ["Six stated sections, warm", *in_turns(checkouts, warm)]
        yield ["The same, whole command", *in_turns(checkouts, command)]
        with one_core_busy():
            yield ["Six stated sections, warm, with one core busy", *in_turns(checkouts, warm, 1)]
            yield ["The same, whole command", *in_turns(checkouts, command, 1)]
        yield [
            "Nine patients as a cohort",
            *in_turns(checkouts, lambda out: cost_of("cohort", DATA, "--out", out).seconds),
        ]

    print_table(["Step", "Seconds", "The other checkout", "Ratio"], rows())
    with tempfile.TemporaryDirectory() as scratch:
        raw = shutil.copytree(
            patient, Path(scratch, "raw"), ignore=shutil.ignore_patterns("*.json", "gland.*", "*.csv")
        )
        cost = cost_of("register", raw, "--out", Path(scratch, "out"))
    print(f"With one section changed, the command takes {_again_s(patient):.1f} s.")
    print(f"As a raw folder, with nothing stated, takes {cost.seconds:.1f} s and {cost.peak_gb:.2f} GB.")


if __name__ == "__main__":
    main()
