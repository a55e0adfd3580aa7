"""The wheel of scripts/wheel, installed in a fresh environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from pip_support import NO_TOOLKIT, Environment

pytestmark = pytest.mark.packaging

# Runs some code, and then notes the libraries that it added to those of `before`.
WATCHED = """
import atexit, json, re, runpy, sys, {before}
def mapped():
    return set(re.findall(r"/\\S+\\.so[.\\d]*$", open("/proc/self/maps").read(), re.M))
earlier = mapped()
atexit.register(lambda: open("maps.json", "w").write(json.dumps(sorted(mapped() - earlier))))
{code}
"""
GLIBC = r"lib(c|m|dl|rt|pthread|resolv|gcc_s)\.so"
DRIVER = r"lib(cuda\.so|nvidia-)"


@pytest.fixture(scope="module")
def output(root, build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    variables = {
        "CUGAT_BUILD": str(build),
        "CCACHE_STATSLOG": str(folder / "ccache.log"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    script = root / "scripts/wheel"
    subprocess.run([script, "--as-built", folder], env=os.environ | variables, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(output):
    (built,) = output.glob("cugat-*-py3-none-manylinux_*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """With its requirements, which the tests' own packages must meet."""
    environment = Environment(tmp_path_factory.mktemp("environment"))
    done = environment.install(wheel)
    assert done.returncode == 0, done.stderr
    return environment


@pytest.fixture(scope="module")
def has_cuda(cmake_cache):
    return "CMAKE_CUDA_FLAGS" in cmake_cache


def libraries_added(installed, before, code):
    """The output of `code`, and the libraries that came with it."""
    done = installed.run(installed.python, "-c", WATCHED.format(before=before, code=code))
    assert done.returncode == 0, done.stderr
    added = [Path(path) for path in json.loads((installed.folder / "maps.json").read_text())]
    assert installed.site / "cugat/libcugat_trainer.so" in added
    return done.stdout, added


def assert_none_is_the_systems(installed, added):
    packages = {installed.site, installed.borrowed}
    for path in added:
        of_python = packages & set(path.parents) or path.parent.name == "lib-dynload"
        assert of_python or re.match(f"{GLIBC}|{DRIVER}", path.name), path


def test_it_is_built_from_the_compilers_cache(output, cmake_cache):
    if cmake_cache.get("CMAKE_CXX_COMPILER_LAUNCHER") != "ccache":
        pytest.skip("the build does not use ccache")
    results = re.findall(r"# (.*)\n((?:\w+\n)+)", (output / "ccache.log").read_text())
    ours = [result for result in results if re.search(r"\b(kernels|host|python)/", result[0])]
    assert len(ours) > 10
    assert [file for file, counters in ours if "cache_miss" in counters.split()] == []


def test_the_command_trains_with_none_of_the_systems_libraries(installed, has_cuda):
    arguments = [str(installed.command), "train", "synthetic", "--epochs", "30", "--json"]
    code = f"sys.argv = {arguments}; runpy.run_path(sys.argv[0], run_name='__main__')"
    # The interpreter's own modules have libraries of their own.
    printed, added = libraries_added(installed, "ctypes, json, pathlib, pkgutil, signal", code)
    assert_none_is_the_systems(installed, added)
    assert json.loads(printed)["runs"][0]["test_metric"] > 0.6
    ours = " ".join(path.name for path in added if path.parent == installed.site / "cugat.libs")
    assert all(f"lib{name}" in ours for name in ["curl", "csv", "gomp", "stdc++", "zip"])
    of_nvidia = " ".join(path.name for path in added if installed.borrowed in path.parents)
    assert ("libcublas." in of_nvidia, "libcusparse." in of_nvidia) == (has_cuda, has_cuda)
    assert "torch" not in of_nvidia and "multiarray" not in of_nvidia


def test_fit_trains_on_the_runtimes_that_torch_has_loaded(installed):
    code = """
import cugat
result = cugat.fit("synthetic", epochs=30, verbose=False)
print(len(result.predict()), result.metrics["test_metric"])"""
    printed, added = libraries_added(installed, "torch, pandas, pyarrow", code)
    assert_none_is_the_systems(installed, added)
    rows, accuracy = printed.split()
    assert int(rows) == 1000 and float(accuracy) > 0.6
    assert not [path for path in added if re.match(r"lib(gomp|stdc\+\+|cublas)", path.name)]


def test_condas_cxx_runtime_comes_before_the_wheels(installed):
    own = installed.folder / "lib/libstdc++.so.6"
    (installed.folder / "conda-meta").mkdir()
    shutil.copy(installed.site / "cugat.libs" / own.name, own)
    code = f"runpy.run_path('{installed.site}/cugat/_library.py')['load']()"
    try:
        added = libraries_added(installed, "ctypes", code)[1]
    finally:
        own.unlink()
    assert [path for path in added if path.name == own.name] == [own]


def test_the_layers(installed, has_cuda):
    assert (NO_TOOLKIT in installed.use_the_layers()) != has_cuda


def test_the_command_by_itself(installed):
    info = installed.run(installed.command, "info", "synthetic")
    assert info.returncode == 0 and "1000 in 1 graph" in info.stdout
    imports = installed.run(installed.python, "-X", "importtime", installed.command, "--version")
    assert "ctypes" in imports.stderr and not re.search("torch|numpy", imports.stderr)
    wrong = installed.run(installed.command, "train", "--epochs", "many")
    assert wrong.returncode == 2 and wrong.stderr.startswith("cugat: error: --epochs needs")


def test_each_library_finds_the_others_in_the_wheel(installed):
    """Also those that the interpreter had loaded before the runs above."""
    for module in "binding", "trainer":
        library = installed.site / f"cugat/libcugat_{module}.so"
        listing = subprocess.check_output(["ldd", library], text=True)
        for name, path in re.findall(r"(\S+) => (\S+)", listing):
            inside = Path(path).resolve().parent == installed.site / "cugat.libs"
            assert inside or re.match(f"{GLIBC}|libcublas|libcusparse|libnvJitLink", name), name
        paths = subprocess.check_output(["patchelf", "--print-rpath", library], text=True)
        assert paths == "$ORIGIN/../cugat.libs\n"


def test_the_libraries_export_only_their_c_interface(installed):
    for name in "binding", "trainer":
        library = installed.site / f"cugat/libcugat_{name}.so"
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", library], text=True)
        assert symbols and all(symbol.startswith("cugat_") for symbol in symbols.split())


def test_what_the_wheel_holds(root, wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
    files = {name for name in names if not re.match(r"[^/]+\.(dist-info|libs)/", name)}
    package = root / "python/cugat"
    sources = {str(path.relative_to(package)) for path in package.rglob("*.py")}
    built = {"py.typed", "_build.py", "libcugat_binding.so", "libcugat_trainer.so"}
    command = f"cugat-{wheel.name.split('-')[1]}.data/scripts/cugat"
    assert files == {f"cugat/{name}" for name in sources | built} | {command}
    assert not [name for name in names if re.search("libcu(blas|sparse|da)|libnv", name)]


def test_it_requires_nvidias_wheels_after_torch(installed, has_cuda):
    (metadata,) = installed.site.glob("cugat-*.dist-info/METADATA")
    text = metadata.read_text("utf-8")
    first, *others = re.findall(r"^Requires-Dist: (?:nvidia-|(?=torch>))([a-z]+)", text, re.M)
    assert first == "torch"
    assert sorted(others) == (["cublas", "cusparse", "nvjitlink"] if has_cuda else [])


def test_each_library_has_its_notice(installed, has_cuda):
    (notices,) = installed.site.glob("cugat-*.dist-info/licenses")
    packages = re.findall(r"^([a-z]\S+) \S+=\S+$", (notices / "README.txt").read_text(), re.M)
    for package in packages:
        assert "copyright" in (notices / f"{package}.txt").read_text("utf-8").lower()
    covered = subprocess.check_output(["dpkg-query", "--listfiles", *packages], text=True)
    for library in (installed.site / "cugat.libs").iterdir():
        assert "/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name) + "\n" in covered
    assert (notices / "common-licenses/LGPL-2.1").exists()
    assert not has_cuda or "Duane Merrill" in (notices / "nvidia.txt").read_text()
