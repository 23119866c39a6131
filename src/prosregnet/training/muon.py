"""An optimiser that gets small convolutional networks much further than Adam in the same few minutes."""

from typing import Any

import torch
from torch import Tensor, nn


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum (Jordan et al. 2024) for convolution kernels, and AdamW for all else."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        kernels = [parameter for parameter in network.parameters() if parameter.ndim > 2]
        others = [parameter for parameter in network.parameters() if parameter.ndim <= 2]
        super().__init__([{"params": kernels, "weight_decay": weight_decay}, {"params": others, "weight_decay": 0.0}])

    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        with torch.no_grad():
            for kernel in group["params"]:
                state = self.state[kernel]
                state.setdefault("step", torch.zeros(()))  # AdamW expects one when it loads a checkpoint
                momentum = state.setdefault("momentum", torch.zeros_like(kernel)).lerp_(kernel.grad, 0.1)
                direction = _orthogonalised(kernel.grad.lerp(momentum, 0.9).flatten(1))
                scale = 0.2 * max(direction.shape) ** 0.5  # the size of Adam's step, so that one rate serves both
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(direction.reshape(kernel.shape), alpha=group["lr"] * scale)
                kernel.grad = None  # so that AdamW passes it over
        return super().step(closure)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps, which bring every singular value near to 1."""
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
