import pytest

pytest.register_assert_rewrite("bench_support")

from bench_support import write_rings  # noqa: E402


@pytest.fixture(scope="session")
def rings(tmp_path_factory):
    return write_rings(tmp_path_factory.mktemp("data") / "rings")
