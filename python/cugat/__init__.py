"""Fused graph attention for PyTorch. `cugat.nn` has the drop-in for PyTorch Geometric."""

import importlib
from types import ModuleType

from cugat._attention import Graph, gat_attention
from cugat._model import Model, load_model

__all__ = ["Graph", "Model", "gat_attention", "load_model"]


def __getattr__(name: str) -> ModuleType:
    if name == "nn":  # Imported on first use, because it alone needs PyG.
        return importlib.import_module("cugat.nn")
    raise AttributeError(f"module 'cugat' has no attribute '{name}'")
