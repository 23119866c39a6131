"""picai_eval on a cohort's label volumes. It runs in an environment of its own, and imports nothing of ours."""

import json
import sys
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from picai_eval.eval import evaluate_case
from picai_eval.metrics import Metrics
from scipy.ndimage import binary_dilation


def main(cohort: Path, tolerance_mm: float) -> None:
    def share_within(first: np.ndarray, second: np.ndarray) -> float:
        """Of either's voxels, those within the tolerance of a face of the other's."""
        steps = np.abs(np.moveaxis(np.indices((5, 11, 11)), 0, -1) - [2, 5, 5])
        reach = np.linalg.norm(np.maximum(steps - 0.5, 0) * spacing_mm[::-1], axis=-1) <= tolerance_mm
        return max(binary_dilation(b, reach)[a].mean() for a, b in ((first, second), (second, first)))

    lesions = {}
    for folder in sorted(cohort.iterdir()):
        images = [sitk.ReadImage(folder / each / "cancer.nii.gz") for each in ("mri/labels", "labels")]
        spacing_mm = images[0].GetSpacing()
        lesions[folder.name] = evaluate_case(*map(sitk.GetArrayFromImage, images), overlap_func=share_within)[0]
    kinds = {(1, True): "detected", (1, False): "missed", (0, True): "false positive"}
    cases = {name: [kinds[is_focus, bool(seen)] for is_focus, seen, _ in rows] for name, rows in lesions.items()}
    metrics = Metrics(lesions)
    # The last point of its curve is the empty detection, and the one before it holds every MRI lesion.
    print(json.dumps({"cases": cases, "sensitivity": metrics.recall[-2], "precision": metrics.precision[-2]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
