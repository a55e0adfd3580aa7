import pytest

pytest.register_assert_rewrite("cli_support", "report_support")

from cli_support import Graph, Program  # noqa: E402


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cugat():
    return Program("cugat", "cpu")


@pytest.fixture(scope="session")
def emulated():
    program = Program("cugat-emulated", "cuda")
    if not program.binary.exists():
        pytest.skip("cugat-emulated needs the CUDA toolkit's headers")
    return program


@pytest.fixture(params=["cugat", "emulated"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return Graph().write(tmp_path_factory.mktemp("colours"))


@pytest.fixture(scope="session")
def model(cugat, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "colours.safetensors"
    cugat("train", data, "--preset", "cora", "--epochs", 100, "--save", path)
    return path
