"""`cmake --install` and `cpack`, used from outside the tree after being moved."""

import shutil
import subprocess
import tarfile
import zipfile

import pytest

pytestmark = pytest.mark.packaging


def run(*command, cwd=None):
    return subprocess.check_output(command, cwd=cwd, text=True)


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_only_the_product_is_installed(prefix, root, build):
    assert [path.name for path in (prefix / "bin").iterdir()] == ["cugat"]
    headers = [
        sorted(path.name for path in (top / "include/cugat").iterdir()) for top in (prefix, root)
    ]
    assert headers[0] == headers[1]
    assert not list(prefix.rglob("*emulat*"))
    for file in prefix.rglob("*.cmake"):
        assert str(root) not in file.read_text()
        assert str(build) not in file.read_text()


def test_an_outside_program(prefix, root, tmp_path):
    source = shutil.copytree(root / "examples/library", tmp_path / "source")
    run("cmake", "-S", source, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path, "--parallel", "2")
    assert run(tmp_path / "attend").split() == ["0", "1", "1.5"]

    accuracy = float(run(tmp_path / "train", cwd=tmp_path).removeprefix("test accuracy"))
    assert accuracy > 0.6
    predict = [prefix / "bin/cugat", "predict", "synthetic", "--model", "model.safetensors"]
    assert f"{100 * accuracy:.1f}" in run(*predict, cwd=tmp_path)

    failed = subprocess.run([tmp_path / "train", "absent"], cwd=tmp_path, capture_output=True)
    assert failed.returncode == 1
    assert b"absent" in failed.stderr


def test_the_readme_shows_that_program(root):
    program = (root / "examples/library/train.cpp").read_text()
    assert f"```cpp\n{program}```" in (root / "README.md").read_text("utf-8")


def test_each_header_stands_alone_without_cuda(prefix, cmake_cache):
    compiler = [cmake_cache["CMAKE_CXX_COMPILER"], "-std=c++20", "-fsyntax-only", "-xc++"]
    run(*compiler, f"-I{prefix}/include", *(prefix / "include/cugat").iterdir())


def test_the_library_hides_its_cuda_runtime(prefix):
    (library,) = prefix.rglob("libcugat.so")
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert any("load_dataset" in symbol for symbol in symbols)
    assert not [symbol for symbol in symbols if symbol.startswith(("cuda", "__cuda"))]


def test_archives(build, prefix, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path)
    (tar,), (zipped,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.zip")
    with tarfile.open(tar) as archive:
        archive.extractall(tmp_path, filter="data")
    unpacked = tmp_path / zipped.stem
    installed = {str(path.relative_to(prefix)) for path in prefix.rglob("*")}
    assert {str(path.relative_to(unpacked)) for path in unpacked.rglob("*")} == installed
    with zipfile.ZipFile(zipped) as archive:
        assert {name.partition("/")[2].rstrip("/") for name in archive.namelist()} >= installed
    assert run(unpacked / "bin/cugat", "--version") == run(build / "cugat", "--version")
