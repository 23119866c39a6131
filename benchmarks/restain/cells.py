"""Time and memory to carry a slide's worth of QuPath cells, and a table of their centroids."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.phantoms.slide_pair import write_slide_pair
from prosregnet.results.restain import RestainResult

_VERTICES, _MEASUREMENTS = 16, 20


def write_cells(objects: Path, table: Path, centres: np.ndarray) -> None:
    """Each has an outline, a nucleus, a class and its measurements."""
    angles = np.linspace(0, 2 * np.pi, _VERTICES + 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]).round(2)
    measurements = {f"Cell: Measure {n}": round(0.1234 * n, 4) for n in range(_MEASUREMENTS)}
    properties = json.dumps({"objectType": "cell", "classification": {"name": "Tumor"}, "measurements": measurements})
    polygon = '{"type":"Polygon","coordinates":[[' + ",".join(["[%.2f,%.2f]"] * len(ring)) + "]]}"
    cell = f'{{"type":"Feature","id":"%d","geometry":{polygon},"nucleusGeometry":{polygon},"properties":{properties}}}'
    rings, values = np.concatenate([4 * ring, 2 * ring]), "\t".join(map(str, measurements.values()))
    with objects.open("w") as stream, table.open("w") as rows:
        stream.write('{"type":"FeatureCollection","features":[')
        rows.write("\t".join(["Object ID", "Centroid X px", "Centroid Y px", *measurements]) + "\n")
        for number, centre in enumerate(centres):
            stream.write("," * (number > 0) + cell % (number, *(centre + rings).ravel().tolist()))
            rows.write(f"{number}\t{centre[0]:.2f}\t{centre[1]:.2f}\t{values}\n")
        stream.write("]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500_000)
    count = parser.parse_args().count
    with tempfile.TemporaryDirectory() as name:
        pair = write_slide_pair(folder := Path(name))
        objects, table, out = folder / "cells.geojson", folder / "cells.tsv", folder / "out"
        middle = np.append(pair.landmarks.mean(axis=0), 1) @ pair.fixed_to_moving[:2].T
        write_cells(objects, table, middle + np.random.default_rng(0).uniform(-250, 250, (count, 2)))
        costs = {
            f"restain, {objects.stat().st_size / 1e6:.0f} MB of GeoJSON": cost_of(
                "restain", pair.fixed_path, pair.moving_path, "--out", out, "--annotations", objects
            ),
            "map-points": cost_of("map-points", out, table, folder / "mapped.csv", "--to", "fixed"),
        }
        assert RestainResult.load(out).record.objects == count
    rows = [[name, f"{each.processor_seconds:.1f}", f"{each.peak_gb:.2f}"] for name, each in costs.items()]
    print_table([f"{count:,} cells", "Processor seconds", "Peak, GB"], rows)


if __name__ == "__main__":
    main()
