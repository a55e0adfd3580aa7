import json
import os
import sys

import pytest

pytest.register_assert_rewrite("bench_support")

from bench_support import write_rings  # noqa: E402


@pytest.fixture(scope="session")
def rings(tmp_path_factory):
    return write_rings(tmp_path_factory.mktemp("data") / "rings")


@pytest.fixture
def record_of(tmp_path, monkeypatch):
    def call(script, *arguments):
        path = tmp_path / f"{script.__name__}-test.json"
        words = ["script", *arguments, "--device", "cpu", "--output", path]
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        monkeypatch.setattr(sys, "path", [*sys.path])
        return script.main(), json.loads(path.read_text())

    return call


@pytest.fixture
def python_with():
    """The peers that need a Python of their own are optional, in CI too."""
    return lambda variable: os.environ.get(variable) or pytest.skip(f"set {variable}")
