"""Graph attention networks: `fit` trains one on your tables, and the layers serve PyTorch.

`cugat.nn` has the drop-ins for PyTorch Geometric's layers, and `accelerate` puts them in a model.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from cugat import _migration
from cugat._accelerate import accelerate
from cugat._model import Model, load_model
from cugat._ops import _forking
from cugat._ops._attention import Graph, dot_attention, gat_attention, gatv2_attention
from cugat._ops._dropout import dropout

if TYPE_CHECKING:
    from cugat._fit import FitResult, fit
    from cugat._loader import NeighborLoader

__all__ = [
    "FitResult",
    "Graph",
    "Model",
    "NeighborLoader",
    "accelerate",
    "dot_attention",
    "dropout",
    "fit",
    "gat_attention",
    "gatv2_attention",
    "load_model",
]
if not TYPE_CHECKING and importlib.util.find_spec("torch_geometric") is None:
    __all__.remove("NeighborLoader")  # It derives from PyG's, and `import *` must not need that.

_forking.make_safe()
_migration.register_old_modules()


def __getattr__(name: str) -> Any:
    """What needs PyG or pandas is imported on first use."""
    if name == "nn":
        return importlib.import_module("cugat.nn")
    if name == "NeighborLoader":
        return importlib.import_module("cugat._loader").NeighborLoader
    if name in ("FitResult", "fit"):
        return getattr(importlib.import_module("cugat._fit"), name)
    raise AttributeError(f"module 'cugat' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
