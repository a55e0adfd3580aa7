"""pip's builds from source where libraries are absent. test_wheel.py has the whole package."""

import re

import pytest
from pip_support import NO_TOOLKIT, Environment

pytestmark = pytest.mark.packaging

ABSENT = {
    f"CMAKE_DISABLE_FIND_PACKAGE_{name}": "ON" for name in ["GTest", "CUDAToolkit", "CLI11", "fmt"]
}


def test_a_build_stops_and_names_all_that_it_lacks(root, tmp_path):
    environment = Environment(tmp_path)
    failed = environment.install("--no-deps", root, **ABSENT)
    assert failed.returncode != 0
    assert re.findall(r"^ +(\w+ >= [\d.]+)$", failed.stderr, re.M) == ["CLI11 >= 2.1", "fmt >= 8"]
    assert "sudo apt-get install libcli11-dev libfmt-dev\n" in failed.stderr
    assert "-C cmake.define.CUGAT_TRAINER=OFF" in failed.stderr
    assert not (environment.site / "cugat").exists()


def test_the_layers_alone_from_a_git_url(root, tmp_path):
    if not (root / ".git").exists():
        pytest.skip("not a git checkout")
    environment = Environment(tmp_path)
    unoptimised = "--config-settings=cmake.build-type=None"  # This test is about packaging.
    installed = environment.install(
        *("--no-deps", f"git+{root.as_uri()}", unoptimised),
        **ABSENT,
        CUGAT_NATIVE="ON",
        CUGAT_TRAINER="OFF",
    )
    assert installed.returncode == 0, installed.stderr
    assert NO_TOOLKIT in environment.use_the_layers()
    fitted = environment.run(environment.python, "-c", "import cugat; cugat.fit('synthetic')")
    assert "ImportError: this cugat was built with CUGAT_TRAINER=OFF" in fitted.stderr
    command = environment.run(environment.command, "--version")
    assert command.returncode == 1 and "CUGAT_TRAINER=OFF" in command.stderr


def test_one_list_has_all_that_the_trainer_requires(root):
    """Or an absent library would go without its Debian package, or scripts/run not install it."""
    lists = "".join(file.read_text() for file in (root / "host").rglob("CMakeLists.txt"))
    assert re.findall(r"find_(?:package|path|library)\(([\w-]+)", lists) == ["OpenMP"]
    package = r"[\w-]+-dev(?=[\s)])"
    required = set(re.findall(package, (root / "cmake/Requirements.cmake").read_text()))
    (installed,) = re.findall(r"build_packages=\([^)]*\)", (root / "scripts/common.sh").read_text())
    assert required == set(re.findall(package, installed))
    assert required == set(re.findall(package, (root / "docs/python.md").read_text("utf-8")))
