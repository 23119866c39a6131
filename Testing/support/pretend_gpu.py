"""A GPU for a machine without one: it computes on the processor, and refuses what CUDA would refuse."""

import weakref

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

_CUDA, _CPU = torch.device("cuda"), torch.device("cpu")


class PretendGpu(TorchFunctionMode):
    """Within it, tensors may be sent to `cuda`. `copies_back` counts those that then return, each of which waits."""

    def __init__(self):
        super().__init__()
        self._storages = weakref.WeakSet()
        self.copies_back = self.convolutions = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name == "__get__":
            is_device = function.__self__ is torch._C.TensorBase.device
            return _CUDA if is_device and self._holds(args[0]) else function(*args)
        if name in ("to", "cpu"):
            return self._moved(function, args, kwargs)
        # CUDA accepts indices, and single numbers, from the processor.
        operands = (args[0], *args[2:]) if name in ("__getitem__", "__setitem__") else (args, kwargs)
        tensors = [each for each in tree_leaves(operands) if isinstance(each, torch.Tensor)]
        on_gpu = any(map(self._holds, tensors)) or _is_cuda(kwargs.get("device"))
        if name == "__getitem__" and not on_gpu and any(map(self._holds, tree_leaves(args[1]))):
            raise RuntimeError("Indices on the GPU were used on a tensor on the processor.")
        if on_gpu and name in ("numpy", "__array__"):
            raise TypeError("A tensor on the GPU was read by NumPy.")
        if on_gpu and any(isinstance(e, np.ndarray) for e in tree_leaves(operands)):
            raise TypeError(f"{name} was given a NumPy array beside a tensor on the GPU.")
        is_maths = not name.startswith(("_has", "__set__", "copy_"))
        if on_gpu and is_maths and any(each.ndim and not self._holds(each) for each in tensors):
            raise RuntimeError(f"{name} was given tensors on two devices.")
        self.convolutions += on_gpu and name in ("conv2d", "conv3d")
        self.copies_back += on_gpu and name in ("item", "tolist", "__float__", "__bool__")
        result = function(*args, **tree_map(_on_cpu, kwargs))
        if on_gpu:
            self._storages.update(e.untyped_storage() for e in tree_leaves(result) if isinstance(e, torch.Tensor))
        return result

    def _holds(self, value):
        return isinstance(value, torch.Tensor) and value.untyped_storage() in self._storages

    def _moved(self, function, args, kwargs):
        tensor, *targets = (*args, *kwargs.values())
        was_there = self._holds(tensor)
        places = [each for each in targets if isinstance(each, torch.device | torch.Tensor | str)]
        goes_there = any(_is_cuda(each) or self._holds(each) for each in places) if places else was_there
        goes_there &= function.__name__ == "to"
        result = function(*map(_on_cpu, args), **tree_map(_on_cpu, kwargs))
        if goes_there != was_there:
            result = result.clone()
            self.copies_back += was_there
        if goes_there:
            self._storages.add(result.untyped_storage())
        return result


def _is_cuda(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


def _on_cpu(value):
    return _CPU if _is_cuda(value) else value
