import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUGAT_BUILD", ROOT / "build")).resolve()


def run(*command, status=0, cwd=None, **environment):
    """Each test names its data, so that nothing is ever downloaded."""
    settings = {"CUGAT_BUILD": BUILD, "OMP_NUM_THREADS": 1, **environment}
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **{name: str(value) for name, value in settings.items()}},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def emulated(name):
    if not (BUILD / f"{name}-emulated").exists():
        pytest.skip("the emulated device needs the CUDA toolkit's headers")
    return BUILD / f"{name}-emulated"


def shared_data():
    folder = Path(os.environ.get("CUGAT_DATA", ROOT.parent / "shared/data"))
    if not (folder / "planetoid/ind.cora.graph").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no data: set CUGAT_DATA")
    return folder.resolve()


def cases_of(done):
    return {case["name"]: case for case in json.loads(done.stdout)["cases"]}


def write_rings(folder):
    """Two rings of twelve nodes, one for each class, with a bag of words that tells them apart."""
    folder.mkdir()
    rows = ["id,label,split," + ",".join(f"w{word}" for word in range(24))]
    for node in range(24):
        words = (str(int(word in (node % 2, 2 + node % 21))) for word in range(24))
        rows.append(f"{node},{node % 2},{('train', 'val', 'test')[node // 8]}," + ",".join(words))
    (folder / "nodes.csv").write_text("\n".join(rows))
    edges = (f"{node},{(node + 2) % 24}" for node in range(24))
    (folder / "edges.csv").write_text("\n".join(["source,target", *edges]))
    return folder
