"""Loads the native trainer. Run as a script, this is the `cugat` command.

It imports nothing from the package, so that the command starts without torch.
"""

import contextlib
import ctypes
import functools
import importlib.util
import json
import os
import runpy
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# As CugatChemistry in python/trainer/python_featurizer.h.
_Send = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p)
Chemistry = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p, _Send)


def _find(package: str, pattern: str) -> list[Path]:
    """A package may span several folders: an editable install does, and so do NVIDIA's wheels."""
    spec = importlib.util.find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    return [file for folder in folders for file in sorted(Path(folder).glob(pattern))]


def _load_nvidia_wheels(cuda_major: str) -> None:
    """Loads pip's cuBLAS and cuSPARSE, if it has them, so the trainer and torch share a copy.

    The loader takes a library that is already in the process before it searches for another.
    """
    for name in "cublas", "cusparse":
        folder = name if cuda_major == "12" else "cu" + cuda_major
        for file in _find("nvidia", f"{folder}/lib/lib{name}.so.*")[:1]:
            with contextlib.suppress(OSError):  # The toolkit's copy may still serve.
                ctypes.CDLL(str(file))


def _load_condas_cxx_runtime() -> None:
    """A process has one libstdc++, and the wheel's may be too old for conda's packages."""
    for prefix in Path(sys.prefix), Path(sys.base_prefix):
        if (prefix / "conda-meta").is_dir() and (prefix / "lib/libstdc++.so.6").exists():
            ctypes.CDLL(str(prefix / "lib/libstdc++.so.6"))


@functools.cache
def load() -> ctypes.CDLL:
    """libcugat_trainer.so, or an ImportError that says how to get it."""
    (facts,) = _find("cugat", "_build.py")
    trainer = facts.with_name("libcugat_trainer.so")
    if not trainer.exists():
        raise ImportError(
            "this cugat was built with CUGAT_TRAINER=OFF, and has only the PyTorch layers. Repeat "
            "the pip install without that, and with --force-reinstall --no-deps --no-cache-dir"
        )
    _load_condas_cxx_runtime()
    if cuda_major := runpy.run_path(str(facts))["CUDA_MAJOR"]:
        _load_nvidia_wheels(cuda_major)
    try:
        return ctypes.CDLL(str(trainer))
    except OSError as error:
        remedy = "install the system package that has this library, or build cugat on this machine"
        if str(error).startswith(("libcublas", "libcusparse", "libnvJitLink")):
            remedy = f"pip install 'cuda-toolkit[cublas,cusparse,nvjitlink]=={cuda_major}.*'"
        raise ImportError(f"cannot load cugat's trainer: {error}; {remedy}") from error


def c_strings(texts: Sequence[str]) -> Any:
    """An array of them that ends in a null."""
    words = [os.fsencode(word) for word in texts]
    if any(b"\0" in word for word in words):
        raise ValueError("an option or a path holds a null character")
    return (ctypes.c_char_p * (len(words) + 1))(*words)


@functools.cache
def _chemistry_functions() -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).with_name("_chemistry.py")))


def _call_chemistry(function: bytes, argument: bytes, reply: int, send: Any) -> None:
    try:
        answer = _chemistry_functions()[function.decode()](argument.decode(errors="replace"))
    except ImportError as error:
        remedy = f"molecules need RDKit ({error}): pip install rdkit"
        answer = json.dumps({"error": remedy, "missing_module": True})
    except Exception as error:  # It cannot pass through C.
        answer = json.dumps({"error": str(error) or repr(error)})
    send(reply, answer.encode())


chemistry = Chemistry(_call_chemistry)


def main() -> int:
    # Python's handler would hold a Ctrl-C back until the native call returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        library = load()
    except ImportError as error:
        print(f"cugat: error: {error}", file=sys.stderr)
        return 1
    return int(library.cugat_main(len(sys.argv), c_strings(sys.argv), chemistry))


if __name__ == "__main__":
    sys.exit(main())
