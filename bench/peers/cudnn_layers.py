"""PyG's three attention layers with cuDNN's kernels in the middle."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MIN_VERSION = 92800
MIN_CAPABILITY = (8, 0)
FUNCTIONS = {"GATConv": "mha_gat", "GATv2Conv": "mha_gat_v2", "TransformerConv": "mha_simple"}


def obstacle(layer: str) -> str | None:
    """Why cuDNN cannot run this class of layer here, if it cannot."""
    function = FUNCTIONS[layer]
    try:
        cudnn = importlib.import_module("cudnn")
        version = cudnn.backend_version()
        has_function = hasattr(importlib.import_module("cudnn.gnn"), function)
    except (ImportError, OSError, RuntimeError) as error:
        return f"cudnn.gnn of nvidia-cudnn-frontend cannot be loaded: {error}"
    if not has_function:
        return f"this nvidia-cudnn-frontend has no {function}"
    if version < MIN_VERSION:
        return f"{function} needs cuDNN 9.28, and this is {version // 10000}.{version // 100 % 100}"
    if (capability := torch.cuda.get_device_capability()) < MIN_CAPABILITY:
        return "{} needs sm_80, and this GPU is sm_{}{}".format(function, *capability)
    return None


def forward(conv: Any, x: Tensor, edges: Tensor, attributes: Tensor | None) -> Callable[[], Tensor]:
    """`edges` are sorted by target. GATConv's `attributes` must be None."""
    from cudnn import gnn

    offsets = torch.searchsorted(edges[1], torch.arange(len(x) + 1, device=x.device))
    graph = gnn.CscGraph(offsets.int(), edges[0].int(), num_src_nodes=len(x))

    def options() -> dict[str, Any]:
        projected = None if attributes is None else conv.lin_edge(attributes)
        return {"num_heads": conv.heads, "edge_features": projected}

    def gat() -> Any:
        vectors = torch.cat([conv.att_src.flatten(), conv.att_dst.flatten()])
        return gnn.mha_gat(graph, conv.lin(x), vectors, **options()) + conv.bias

    def gatv2() -> Any:
        features = (conv.lin_l(x), conv.lin_r(x))
        return gnn.mha_gat_v2(graph, features, conv.att.flatten(), **options()) + conv.bias

    def transformer() -> Any:
        features = (conv.lin_key(x), conv.lin_query(x), conv.lin_value(x))
        return gnn.mha_simple(graph, *features, **options()) + conv.lin_skip(x)

    return {"GATConv": gat, "GATv2Conv": gatv2, "TransformerConv": transformer}[type(conv).__name__]
