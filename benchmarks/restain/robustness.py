"""How often hard pairs are aligned, and whether unrelated ones ever pass."""

import argparse
import sys
import tempfile
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table

from .accuracy import aligned
from .hard_pairs import SIDE_PX, hard_pairs, unrelated_pairs

_ALIGNED_PX = 0.01 * SIDE_PX


def print_hard(folder: Path, count: int, seed: int) -> None:
    outcomes = defaultdict(list)
    for pair in hard_pairs(folder, count, seed):
        alignment = aligned(pair.fixed, pair.moving, deformable=True)
        error_px = np.median(pair.errors_px(alignment.transform)) if alignment.is_aligned else np.inf
        print(f"{pair.name}: {error_px:.2f} px", *(each.code for each in alignment.reasons), file=sys.stderr)
        outcomes[pair.name.split(", ")[1]].append((error_px, bool(alignment.reasons)))
    rows = []
    for name, found in (outcomes | {"all": list(chain(*outcomes.values()))}).items():
        errors_px, doubted = map(np.array, zip(*found, strict=True))
        right = errors_px < _ALIGNED_PX
        counts = (int(each.sum()) for each in (right, right & doubted, ~right & ~doubted))
        rows.append([name, len(found), *counts, f"{np.median(errors_px):.2f}"])
    print_table(["Hard", "Pairs", "Aligned", "Of these, ask for review", "Wrong, and passed", "Median, px"], rows)


def print_unrelated(folder: Path, count: int, seed: int) -> None:
    outcomes: Counter[tuple[int, int]] = Counter()
    for number, pair in enumerate(unrelated_pairs(folder, count, seed)):
        alignment = aligned(*pair)
        print(f"Unrelated {number}:", *(each.code for each in alignment.reasons), file=sys.stderr)
        outcomes[number % 2, alignment.is_aligned + (not alignment.reasons)] += 1
    rows = [
        [name, *(outcomes[has_label, outcome] for outcome in range(3))]
        for has_label, name in enumerate(("Without labels", "With the same label"))
    ]
    print_table(["Unrelated", "No alignment found", "Aligned, asks for review", "Passed"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hard", type=int, default=100, help="how many pairs")
    parser.add_argument("--unrelated", type=int, default=100, help="how many pairs")
    parser.add_argument("--seed", type=int, default=19)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for count, part in ((options.hard, print_hard), (options.unrelated, print_unrelated)):
            if count:
                part(Path(folder), count, options.seed)


if __name__ == "__main__":
    main()
