import os
import re
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build(root):
    folder = Path(os.environ.get("CUGAT_BUILD", root / "build")).resolve()
    if not (folder / "CMakeCache.txt").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{folder} holds no build")
    return folder


@pytest.fixture(scope="session")
def cmake_cache(build):
    text = (build / "CMakeCache.txt").read_text()
    return dict(re.findall(r"^(\w+):\w+=(.*)$", text, re.MULTILINE))
