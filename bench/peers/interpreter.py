"""Calls a function of these scripts in another Python, which may have another release of torch.

The arguments and the result may hold tensors, numbers, text, lists and dictionaries.
"""

import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from common.inputs import ROOT, BenchError, SkipError

PACKAGES = {"torch": "torch", "torch_geometric": "PyG", "pyg_lib": "pyg-lib", "dgl": "DGL"}


def call(python: str, module: str, function: str, **arguments: Any) -> tuple[Any, dict[str, str]]:
    """The result, and the versions of the libraries that the call used."""
    threads = {"OMP_NUM_THREADS": str(torch.get_num_threads()), "DGLBACKEND": "pytorch"}
    path = os.pathsep.join(filter(None, [str(ROOT / "bench"), os.environ.get("PYTHONPATH")]))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "exchange.pt")
        torch.save(arguments, file)
        done = subprocess.run(
            [python, "-m", __name__, module, function, file],
            capture_output=True,
            text=True,
            env=os.environ | threads | {"PYTHONPATH": path},
        )
        if done.returncode != 0:
            lines = done.stderr.strip().splitlines()
            raise BenchError(lines[-1] if lines else f"{python} ended with {done.returncode}")
        reply = torch.load(file, weights_only=True)
    if "skipped" in reply:
        raise SkipError(reply["skipped"])
    return reply["result"], reply["versions"]


def need(module: str, option: str) -> None:
    """Skips the row unless this Python has the module."""
    if importlib.util.find_spec(module) is None:
        raise SkipError(f"needs {PACKAGES[module]}: see {option}")


def _serve(module: str, function: str, file: str) -> None:
    os.environ["CONDA_PREFIX"] = sys.prefix  # conda-forge's torch.compile finds its headers by it.
    arguments = torch.load(file, weights_only=True)
    try:
        result = getattr(importlib.import_module(module), function)(**arguments)
    except SkipError as error:
        torch.save({"skipped": str(error)}, file)
        return
    loaded = {title: sys.modules[name] for name, title in PACKAGES.items() if name in sys.modules}
    versions = {title: str(package.__version__) for title, package in loaded.items()}
    torch.save({"result": result, "versions": versions}, file)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
