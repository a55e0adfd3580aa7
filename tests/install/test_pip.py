"""Each way to pip-install the package, used from outside the checkout. None needs a network."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile

import pytest

pytestmark = pytest.mark.packaging

USE = """
import cugat, torch
from cugat._ops import _native
values = torch.tensor([1.0, 2.0, 4.0]).view(3, 1, 1).requires_grad_()
graph, scores = cugat.Graph(torch.tensor([[0, 0, 1], [1, 2, 2]]), 3), torch.zeros(3, 1)
output = cugat.gat_attention(graph, values, scores, scores)
output.sum().backward()
print(cugat.__file__, output.flatten().tolist(), values.grad.flatten().tolist(), sep="\\n")
print(_native.library._name)
"""
FIT = """
import cugat
try:
    print(len(cugat.fit("synthetic", epochs=1, device="cpu", verbose=False).predict()))
except ImportError as error:
    print(error)
"""
NO_TOOLKIT = b"this build was made without the CUDA toolkit"


def pip(command, *arguments, absent=(), defines=None, environment=None):
    defines = {f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ["GTest", *absent]} | (
        defines or {}
    )
    settings = [f"--config-settings=cmake.define.{key}={value}" for key, value in defines.items()]
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run(
        [sys.executable, "-m", "pip", command, *offline, *settings, *arguments],
        env=os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"} | (environment or {}),
        check=True,
    )


def run(site, *arguments):
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=site.parent,
        env=environment,
        capture_output=True,
        text=True,
    )


def use(site):
    """Runs the package that is installed in `site`, and returns its native library's bytes."""
    used = run(site, "-c", USE)
    library = site / "cugat/libcugat_binding.so"
    expected = [f"{site}/cugat/__init__.py", "[0.0, 1.0, 1.5]", "[1.5, 0.5, 0.0]", str(library)]
    assert used.stdout.splitlines() == expected, used.stderr
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
        assert re.match(r"ld-linux|lib(c|m|dl|rt|pthread|gcc_s|gomp)\.so", needed)
    return library.read_bytes()


@pytest.fixture(scope="module")
def wheel(root, build, cmake_cache, tmp_path_factory):
    """With the main build's flags, so that under scripts/test its objects are in ccache.

    ccache hashes the sources' path relative to the build folder, so this one is a sibling."""
    folder = tmp_path_factory.mktemp("wheel")
    names = ["CUGAT_CUDA", "CUGAT_NATIVE", "CUGAT_WERROR", "CMAKE_CXX_COMPILER"]
    with tempfile.TemporaryDirectory(prefix="build-wheel-", dir=build.parent) as sibling:
        pip(
            *("wheel", root, "--wheel-dir", folder, f"--config-settings=build-dir={sibling}"),
            defines={name: cmake_cache[name] for name in names},
            environment={"CCACHE_BASEDIR": sibling},
        )
    (built,) = folder.glob("cugat-*-py3-none-linux_*.whl")
    return built


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip") / "site"
    pip("install", wheel, "--target", folder)
    return folder


def test_the_installed_package(site, cmake_cache):
    assert (NO_TOOLKIT in use(site)) == ("CMAKE_CUDA_FLAGS" not in cmake_cache)
    fitted = run(site, "-c", FIT)
    assert fitted.stdout == "1000\n", fitted.stderr


def test_the_command(site):
    command = site / "bin/cugat"
    assert os.access(command, os.X_OK) and command.read_text().startswith("#!/")
    info = run(site, "-X", "importtime", command, "info", "synthetic")
    assert info.returncode == 0 and "1000 in 1 graph" in info.stdout
    assert "ctypes" in info.stderr and not re.search("torch|numpy", info.stderr)
    wrong = run(site, command, "train", "--epochs", "many")
    assert wrong.returncode == 2 and wrong.stderr.startswith("cugat: error: --epochs needs")


def test_the_libraries_export_only_their_c_interface(site):
    for name in "binding", "trainer":
        library = site / f"cugat/libcugat_{name}.so"
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
        assert symbols and all(symbol.startswith("cugat_") for symbol in symbols.split())


def test_cublas_and_cusparse_from_pip_wheels(site, cmake_cache, tmp_path):
    if "CMAKE_CUDA_FLAGS" not in cmake_cache:
        pytest.skip("the build has no CUDA back end")
    shutil.copytree(site / "cugat", tmp_path / "site/cugat")
    subprocess.run(
        ["patchelf", "--remove-rpath", tmp_path / "site/cugat/libcugat_trainer.so"], check=True
    )
    code = "import runpy; runpy.run_path('site/cugat/_library.py')['load']();"
    maps = run(tmp_path / "site", "-c", code + "print(open('/proc/self/maps').read())")
    loaded = set(re.findall(r"\S*libcu(?:blas|sparse)\.so\S*", maps.stdout))
    assert len(loaded) == 2 and all("/site-packages/nvidia/" in file for file in loaded), (
        maps.stderr
    )


def test_what_the_wheel_holds(root, wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    package = root / "python/cugat"
    sources = {str(path.relative_to(package)) for path in package.rglob("*.py")}
    built = {"py.typed", "_build.py", "libcugat_binding.so", "libcugat_trainer.so"}
    command = f"cugat-{wheel.name.split('-')[1]}.data/scripts/cugat"
    assert files == {f"cugat/{name}" for name in sources | built} | {command}


def test_git_url_with_nothing_but_a_compiler(root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("not a git checkout")
    site = tmp_path / "site"
    absent = ["CUDAToolkit", "CLI11", "fmt"]
    unoptimised = "--config-settings=cmake.build-type=None"  # This test is about packaging.
    address = f"git+{root.as_uri()}"
    pip(
        "install",
        address,
        "--target",
        site,
        unoptimised,
        absent=absent,
        defines={"CUGAT_NATIVE": "ON"},
    )
    assert NO_TOOLKIT in use(site)
    advice = "sudo apt-get install libcli11-dev libfmt-dev)"
    assert advice in run(site, "-c", FIT).stdout
    command = run(site, site / "bin/cugat", "--version")
    assert command.returncode == 1 and advice in command.stderr


def test_pip_looks_for_all_that_the_trainer_requires(root):
    """Or the install would fail where one is absent, and not leave the trainer out."""
    lists = "".join(file.read_text() for file in (root / "host").rglob("CMakeLists.txt"))
    required = set(re.findall(r"find_(?:package|path|library)\(([\w-]+)", lists))
    looked_for = (root / "python/trainer/Requirements.cmake").read_text()
    assert required - set(re.findall(r"[\w-]+", looked_for)) == {
        "OpenMP"
    }  # The layers need it too.
