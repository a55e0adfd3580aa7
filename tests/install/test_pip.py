"""Each way to pip-install the package, used from outside the checkout. None needs a network."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

pytestmark = pytest.mark.packaging

USE = """
import cugat, torch
from cugat import _native
values = torch.tensor([1.0, 2.0, 4.0]).view(3, 1, 1).requires_grad_()
graph, scores = cugat.Graph(torch.tensor([[0, 0, 1], [1, 2, 2]]), 3), torch.zeros(3, 1)
output = cugat.gat_attention(graph, values, scores, scores)
output.sum().backward()
print(cugat.__file__, output.flatten().tolist(), values.grad.flatten().tolist(), sep="\\n")
print(_native.library._name)
"""
NO_TOOLKIT = b"this build was made without the CUDA toolkit"
# Searching for any of the command line's libraries would now be an error.
ABSENT = ["CLI11", "CURL", "FastFloat", "OpenSSL", "ZLIB", "fmt", "nlohmann_json", "GTest"]
# These tests are about packaging, so they build unoptimised and for one architecture.
QUICK = ["cmake.build-type=None", "cmake.define.CMAKE_CUDA_ARCHITECTURES=80-virtual"]


def pip(command, *arguments, absent=(), defines=None):
    defines = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in [*ABSENT, *absent]} | (
        defines or {}
    )
    chosen = [*QUICK, *(f"cmake.define.{key}={value}" for key, value in defines.items())]
    settings = [f"--config-settings={setting}" for setting in chosen]
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run(
        [sys.executable, "-m", "pip", command, *offline, *settings, *arguments],
        env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"},
        check=True,
    )


def use(site):
    """Runs the package that is installed in `site`, and returns its native library's bytes."""
    environment = os.environ | {"PYTHONPATH": str(site)}
    output = subprocess.check_output([sys.executable, "-c", USE], cwd=site.parent, env=environment)
    library = site / "cugat/libcugat_binding.so"
    expected = [f"{site}/cugat/__init__.py", "[0.0, 1.0, 1.5]", "[1.5, 0.5, 0.0]", str(library)]
    assert output.decode().splitlines() == expected
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
        assert re.match(r"ld-linux|lib(c|m|dl|rt|pthread|gcc_s|gomp)\.so", needed)
    return library.read_bytes()


@pytest.fixture(scope="module")
def like_main_build(cmake_cache):
    return {name: cmake_cache[name] for name in ["CUGAT_CUDA", "CMAKE_CXX_COMPILER"]}


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    return f"--config-settings=build-dir={tmp_path_factory.mktemp('pip-build')}"


def test_install_from_the_checkout(root, cmake_cache, like_main_build, shared_folder, tmp_path):
    pip("install", root, "--target", tmp_path / "site", shared_folder, defines=like_main_build)
    assert (NO_TOOLKIT in use(tmp_path / "site")) == ("CMAKE_CUDA_FLAGS" not in cmake_cache)


def test_wheel(root, like_main_build, shared_folder, tmp_path):
    pip("wheel", root, "--wheel-dir", tmp_path, shared_folder, defines=like_main_build)
    (wheel,) = tmp_path.glob("cugat-*-py3-none-linux_*.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    sources = {f"cugat/{path.name}" for path in (root / "python/cugat").glob("*.py")}
    assert files == sources | {"cugat/py.typed", "cugat/libcugat_binding.so"}
    pip("install", wheel, "--target", tmp_path / "site")
    use(tmp_path / "site")


def test_git_url_without_the_toolkit(root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    pip("install", f"git+{root.as_uri()}", "--target", site, absent=["CUDAToolkit"])
    assert NO_TOOLKIT in use(site)
