import os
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


@pytest.fixture(
    scope="session", params=["cpu", "emulated", pytest.param("gpu", marks=pytest.mark.cuda)]
)
def each_device(request):
    binary = "cugat-emulated" if request.param == "emulated" else "cugat"
    program = Program(binary, "cpu" if request.param == "cpu" else "cuda")
    if request.param == "emulated" and not program.binary.exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    if request.param == "gpu" and not os.environ.get("CUGAT_REQUIRE_GPU"):
        tried = program.run("train", "synthetic", "--preset=cora", "--epochs=0")
        if "no usable GPU" in tried.stderr:
            pytest.skip("no GPU")
    return program
