"""Keeps a missing value out of the gradient of a mask that the caller has put on an input.

An explainer gives a model `x * mask`. Where `x` is NaN the model's gradient is 0, but the product's
backward pass multiplies that by `x`, and the mask's gradient is NaN.
"""

import contextlib
import re
from typing import Any

import torch
from torch import Tensor

# The steps that only move, select or convert values, by the start of their name in autograd.
_CARRIERS = re.compile(
    "Alias|Cat|Clone|Expand|Gather|Index|Permute|Reshape|Select|Slice|Split|Squeeze|Stack|TBackward"
    "|ToCopy|Transpose|Unbind|UnsafeView|Unsqueeze|View"
)


def _zeroed(factor: Tensor) -> Tensor:
    return factor.detach().masked_fill(factor.isnan(), 0)


def shield_masks(*inputs: Tensor | None) -> None:
    """Has the products that made these inputs take a NaN factor for 0 in the backward pass."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return
    steps: list[Any] = [
        x.grad_fn for x in inputs if x is not None and x.grad_fn is not None and x.isnan().any()
    ]
    seen = set(steps)
    while steps:
        step = steps.pop()
        if step.name() == "MulBackward0":
            for factor in step._raw_saved_self, step._raw_saved_other:
                # Torch refuses if the factor is not kept, or has hooks, as from an earlier call.
                with contextlib.suppress(RuntimeError):
                    factor.register_hooks(_zeroed, lambda zeroed: zeroed)
        elif not _CARRIERS.match(step.name()):
            continue
        earlier = {before for before, _ in step.next_functions if before is not None} - seen
        seen |= earlier
        steps += earlier
