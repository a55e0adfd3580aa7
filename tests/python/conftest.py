"""Finds the package, and runs tests on the CPU, the emulated device and a real GPU.

The package is $CUGAT_BUILD/python/cugat if that exists, or else the installed one.
"""

import ctypes
import os
import sys
from pathlib import Path

import pytest
import torch

BUILD = Path(os.environ.get("CUGAT_BUILD", Path(__file__).parents[2] / "build")).resolve()
if (BUILD / "python/cugat").is_dir():
    sys.path.insert(0, str(BUILD / "python"))
    paths = [str(BUILD / "python"), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

from cugat import _library  # noqa: E402
from cugat._ops import _native, _plans  # noqa: E402

CUDA = pytest.param("cuda", marks=pytest.mark.cuda)


def pytest_configure(config):  # The GPU bundle has no pyproject.toml.
    config.addinivalue_line("markers", "cuda: needs a real GPU")


def skip_or_fail(reason, strict_if=("CI", "CUGAT_REQUIRE_GPU")):
    (pytest.fail if any(map(os.environ.get, strict_if)) else pytest.skip)(reason)


def required(path):
    if not path.exists():
        skip_or_fail(f"{path} is missing")
    return path


def emulated(library):
    twin = BUILD / f"python/libcugat_{library}_emulated.so"
    if not twin.exists():
        skip_or_fail(f"{twin} is missing; it needs the CUDA toolkit's headers", strict_if=["CI"])
    return ctypes.CDLL(str(twin))


@pytest.fixture(autouse=True)
def _fresh(request):
    if request.node.get_closest_marker("cuda") and not torch.cuda.is_available():
        skip_or_fail("no GPU", strict_if=["CUGAT_REQUIRE_GPU"])
    torch.manual_seed(0)
    _plans._cache.clear()
    if fallback := sys.modules.get("cugat.nn._fallback"):  # Importing it would need PyG.
        fallback._said.clear()


@pytest.fixture(params=["cpu", "emulated", CUDA])
def device(request, monkeypatch):
    """Where to put tensors. The emulated device runs the CUDA kernels on CPU tensors."""
    if request.param != "emulated":
        return request.param
    monkeypatch.setenv("CUGAT_EMULATED_UNIFIED", "1")
    monkeypatch.setattr(_native, "library", emulated("binding"))
    monkeypatch.setattr(_native, "new_call", lambda device: _native.Call(cuda=True))
    return "cpu"


@pytest.fixture(params=["cpu", "emulated", CUDA])
def trainer_device(request, monkeypatch):
    """What to pass to fit as its `device`."""
    if request.param != "emulated":
        return request.param
    twin = emulated("trainer")
    monkeypatch.setattr(_library, "load", lambda: twin)
    return "cuda"


@pytest.fixture(params=["small", "large"])
def planner(request, monkeypatch):
    """Has a test's small graphs planned in each of the two ways."""
    if request.param == "large":
        monkeypatch.setattr(_native, "SMALL_GRAPH", -1)


@pytest.fixture(params=["cpu", CUDA])
def real_device(request):
    return request.param


@pytest.fixture
def data():
    if "CUGAT_DATA" not in os.environ:
        skip_or_fail("CUGAT_DATA is not set")
    return required(Path(os.environ["CUGAT_DATA"]))


@pytest.fixture
def reference(data):
    return required(data / "../reference")


@pytest.fixture
def cli():
    return required(BUILD / "cugat")


@pytest.fixture
def examples():
    return required(Path(__file__).parents[2] / "examples")
