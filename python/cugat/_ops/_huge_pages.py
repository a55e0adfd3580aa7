"""Memory for a large array that is written once."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_LARGE = 4 << 20  # From this many bytes on, NumPy asks Linux for huge pages.
_ALIGNMENT = 256


def empty(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    """torch.empty, whose small pages can take twice as long to fault in as to fill."""
    size = math.prod(shape) * dtype.itemsize
    if device.type != "cpu" or size < _LARGE:
        return torch.empty(shape, dtype=dtype, device=device)
    block = np.empty(size + _ALIGNMENT, np.uint8)
    start = -block.ctypes.data % _ALIGNMENT
    return torch.from_numpy(block[start : start + size]).view(dtype).view(*shape)
