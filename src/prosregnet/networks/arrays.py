"""Arrays that are NumPy's on the processor and torch's on a GPU, so that one code serves both.

Such code keeps to what the two libraries spell alike. The rest is here.
"""

import sys
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array

DeviceArray: TypeAlias = Any


def library_of(array: DeviceArray) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def device_of(array: DeviceArray) -> str:
    return "cpu" if isinstance(array, np.ndarray) else str(array.device.type)


def sent(values: ArrayLike, device: str, kind: type = np.float32) -> DeviceArray:
    array: Array = np.ascontiguousarray(values, kind)
    if device == "cpu":
        return array
    import torch

    return torch.from_numpy(array).to(device)


def fetched(array: DeviceArray) -> Array:
    return array if isinstance(array, np.ndarray) else np.asarray(array.cpu().numpy())


def zeros_beside(array: DeviceArray, *shape: int) -> DeviceArray:
    return np.zeros(shape, array.dtype) if isinstance(array, np.ndarray) else array.new_zeros(shape)


def whole_numbers(array: DeviceArray) -> DeviceArray:
    return array.astype(int) if isinstance(array, np.ndarray) else array.long()


def transposed(matrices: DeviceArray) -> DeviceArray:
    return matrices.swapaxes(-1, -2)


def solved(matrices: DeviceArray, columns: DeviceArray) -> DeviceArray:
    """For a batch of positive definite matrices. Checking that they are would make each step wait for a GPU."""
    if not isinstance(matrices, np.ndarray):
        return library_of(matrices).linalg.solve_ex(matrices, columns).result
    # NumPy's solver takes four times as long.
    answers = [cv2.solve(*each, flags=cv2.DECOMP_CHOLESKY) for each in zip(matrices, columns, strict=True)]
    if not all(is_solved for is_solved, _ in answers):
        raise np.linalg.LinAlgError("A matrix is not positive definite.")
    return np.stack([solution for _, solution in answers])
