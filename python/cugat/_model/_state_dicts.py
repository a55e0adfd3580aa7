"""Reads the state_dict of a PyG model, as host/model/file/state_dict.cpp does."""

import re

import torch
from torch import Tensor

_OLDER = {"lin_src.weight": "lin.weight", "lin_l.weight": "lin.weight"}
_OLDER |= {"att_l": "att_src", "att_r": "att_dst"}
_TARGET_MAPS = ("lin_dst.weight", "lin_r.weight")
_OTHER_LAYERS = {
    "att": "is of a GATv2Conv",
    "lin_key.weight": "is of a TransformerConv",
    "att_edge": "reads edge features",
}


def _refuse_other_models(tensors: dict[str, Tensor]) -> None:
    for name in tensors:
        if (match := re.fullmatch(r"\w+\.\d+\.(.+)", name)) and match[1] in _OTHER_LAYERS:
            raise ValueError(
                f"{name} {_OTHER_LAYERS[match[1]]}, and a bare state_dict can hold only GATConv "
                "layers without edge features"
            )
    if any(name.startswith("convs.0.") for name in tensors):
        raise ValueError(
            "its layers are in convs, as in torch_geometric.nn.models.GAT, whose activation (ReLU "
            "by default) a state_dict does not record. cugat would apply ELU; if the model does "
            "too, rename convs to layers"
        )


def with_present_names(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Earlier releases of PyG saved one projection under two names, and named others otherwise."""
    _refuse_other_models(tensors)
    renamed: dict[str, Tensor] = {}
    for name, tensor in tensors.items():
        present = name
        if match := re.fullmatch(r"(layers\.\d+\.)(.+)", name):
            layer, part = match.groups()
            present = layer + ("lin.weight" if part in _TARGET_MAPS else _OLDER.get(part, part))
        if present in renamed and not torch.equal(renamed[present], tensor):
            raise ValueError(
                f"it has two different tensors for {present}, as a layer does that projects "
                "sources and targets apart; cugat's has one projection"
            )
        renamed[present] = tensor
    return renamed
