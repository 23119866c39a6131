"""elastix on each folder's two contours, in the peers' environment: `python elastix_worker.py FOLDER...`.

It matches the contours' distance maps by mean squares from their centres, rigidly and then with a B-spline of 20 mm.
Each line gives the landmark error and the CPU seconds.
"""

import sys
import time
from pathlib import Path

import itk
import numpy as np

_CLIPPED_MM = 8


def nearness(path: Path) -> "itk.Image":
    mask = itk.imread(str(path), itk.UC)
    distance = itk.signed_maurer_distance_map_image_filter(mask, use_image_spacing=True, squared_distance=False)
    image = itk.image_from_array(_CLIPPED_MM - np.clip(itk.array_from_image(distance), -_CLIPPED_MM, _CLIPPED_MM))
    image.CopyInformation(mask)
    return image


def main(folder: Path) -> None:
    fixed, moving = (nearness(folder / f"{name}_gland.nii.gz") for name in ("mr", "trus"))
    parameters = itk.ParameterObject.New()
    for stage in ("rigid", "bspline"):
        settings = parameters.GetDefaultParameterMap(stage, 2, 20.0)
        settings["Metric"] = ["AdvancedMeanSquares", *settings["Metric"][1:]]
        settings["AutomaticTransformInitialization"] = ["true"]
        settings["AutomaticTransformInitializationMethod"] = ["CenterOfGravity"]
        settings["MaximumNumberOfIterations"], settings["NumberOfSpatialSamples"] = ["100"], ["1024"]
        settings["WriteResultImage"] = ["false"]
        parameters.AddParameterMap(settings)
    method = itk.ElastixRegistrationMethod.New(fixed, moving, parameter_object=parameters, log_to_console=False)
    began = time.process_time()
    method.Update()
    seconds = time.process_time() - began
    pairs = np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1, ndmin=2)
    transform = method.GetCombinationTransform()
    found = [list(transform.TransformPoint(point.tolist())) for point in pairs[:, :3]]
    print(np.linalg.norm(found - pairs[:, 3:], axis=1).mean(), seconds)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(Path(name))
