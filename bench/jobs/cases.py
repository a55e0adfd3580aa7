"""What the cases of workloads.py are given, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

# By name, a function that checks a contender's result and gives its figures.
Contenders = dict[str, Callable[[], dict[str, Any]]]


@dataclass
class Settings:
    device: str
    repeats: int
    scratch: Path  # Holds the generated data.
    pyg_python: str  # One that has pyg-lib.
    dgl_python: str
    eager_only: bool = False

    def pyg_peers(self) -> dict[str, bool]:
        """Whether each is compiled. On a GPU, scripts/gpu-check has no time to compile."""
        compiles = self.device == "cpu" and not self.eager_only
        return {"pyg": False} | ({"pyg compile": True} if compiles else {})

    def flags(self) -> tuple[object, ...]:
        """For cugat's programs."""
        return "--device", self.device, "--threads", torch.get_num_threads()
