"""Error and processor time on the real serial pairs, beside VALIS, DeeperHistReg and wsireg."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from prosregnet.geometry.affine import Array

from .accuracy import aligned
from .pairs import KnownPair, kidney_pair, lung_pair

_PEERS = ("valis", "deeperhistreg", "wsireg")


def ours(pairs: list[KnownPair]) -> Iterator[tuple[Array, float]]:
    for pair in pairs:
        began = time.process_time()
        errors_px = pair.errors_px(aligned(pair.fixed, pair.moving, deformable=True).transform)
        yield errors_px, time.process_time() - began


def theirs(python: Path, peer: str, pairs: list[KnownPair]) -> Iterator[tuple[Array, float]]:
    jobs = [
        {"fixed": str(each.fixed), "moving": str(each.moving), "moving_points": each.moving_points.tolist()}
        for each in pairs
    ]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "jobs.json")).write_text(json.dumps(jobs))
        command = [python, "-I", Path(__file__).with_name("run_peer.py"), peer, path]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0:
            for pair, job in zip(pairs, json.loads(path.read_text()), strict=True):
                yield np.linalg.norm(job["fixed_points"] - pair.fixed_points, axis=1), job["seconds"]


def _row(name: str, results: Iterator[tuple[Array, float]]) -> list[str]:
    cells = [cell for px, s in results for cell in (f"{np.median(px):.2f}", f"{px.mean():.2f}", f"{s:.1f}")]
    return [name, *(cells or ["failed"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has the peers")
    parser.add_argument("--only", nargs="+", choices=_PEERS, default=_PEERS)
    options, pairs = parser.parse_args(), [lung_pair(), kidney_pair()]
    runs = {"restain --deformable": ours(pairs)} | {peer: theirs(options.python, peer, pairs) for peer in options.only}
    header = [cell for pair in pairs for cell in (f"{pair.name}: median, px", "mean", "seconds")]
    print_table(["", *header], (_row(*run) for run in runs.items()))


if __name__ == "__main__":
    main()
