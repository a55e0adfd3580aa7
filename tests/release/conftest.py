import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "cli"))
pytest.register_assert_rewrite("release_support")

from cli_support import Program  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cpu():
    return Program("cugat", "cpu")


@pytest.fixture(params=[("cugat", "cpu"), ("cugat-emulated", "cuda")], ids=["cpu", "emulated"])
def either(request):
    program = Program(*request.param)
    if program.device == "cuda" and not program.binary.exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    return program
