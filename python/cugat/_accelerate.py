"""Puts cugat's layers in a model that was built with PyG's."""

from typing import TypeVar

import torch

_Module = TypeVar("_Module", bound=torch.nn.Module)


def accelerate(model: _Module) -> _Module:
    """Turns each of PyG's GATConv, GATv2Conv and TransformerConv in `model` into cugat's.

    Only the layers' classes change. They stay the same objects, with the same parameters and hooks,
    so an optimiser carries on. A subclass of one of the three is left as it is, with a warning.

    Returns:
        `model`.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module, not {type(model).__name__}")
    from cugat.nn import GATConv, GATv2Conv, TransformerConv, _fallback  # These need PyG.
    from cugat.nn._fused_conv import FusedConv, change_class

    drop_ins = {ours._pyg_class: ours for ours in (GATConv, GATv2Conv, TransformerConv)}
    for module in model.modules():
        if type(module) in drop_ins:
            change_class(module, drop_ins[type(module)])
        elif not isinstance(module, FusedConv):
            for base in drop_ins:
                if isinstance(module, base):
                    name = base.__name__
                    reason = f"it derives from PyG's {name}, and not from cugat.nn.{name}"
                    _fallback.announce(module, reason)
    return model
