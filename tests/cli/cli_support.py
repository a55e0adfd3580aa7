"""Running the command line, and making and reading its files."""

import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CUGAT_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("CUGAT_DATA", ROOT.parent / "shared/data")).resolve()

# With no HOME there is no cache, so a name that is not in CUGAT_DATA is never downloaded.
ENVIRONMENT = {
    **{key: value for key, value in os.environ.items() if key not in ("HOME", "XDG_CACHE_HOME")},
    "CUGAT_DATA": str(DATA),
    "OMP_WAIT_POLICY": "passive",
}


def shared(name):
    path = DATA / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is missing")
    return path


class Program:
    """One binary. `device` is what it runs on unless a test says otherwise."""

    def __init__(self, binary, device):
        self.binary, self.device = BUILD / binary, device

    def command(self, words):
        words = [str(word) for word in words]
        if words[:1] in (["train"], ["predict"]):
            words[1:1] = ["--device", self.device]
        return [self.binary, *words]

    def run(self, *words, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        env = {**ENVIRONMENT, **(env or {})}
        return subprocess.run(self.command(words), env=env, text=True, timeout=300, **options)

    def start(self, *words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        env = {**ENVIRONMENT, "TERM": "xterm"}
        return subprocess.Popen(self.command(words), env=env, text=True, **options)

    def __call__(self, *words, **options):
        result = self.run(*words, **options)
        assert result.returncode == 0, result.stderr
        return result

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout, parse_constant=pytest.fail)

    def error(self, *words, status=1, **options):
        """The one line with which the command fails."""
        result = self.run(*words, **options)
        assert result.returncode == status, result.stderr
        assert not result.stdout
        assert result.stderr.count("cugat: error: ") == 1
        line = result.stderr.splitlines()[-1]
        assert line.startswith("cugat: error: ")
        return line


def write_csv(path, rows, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_tensors(path):
    raw = Path(path).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    return {
        name: np.frombuffer(raw[start:][slice(*entry["data_offsets"])], "<f4").reshape(
            entry["shape"]
        )
        for name, entry in json.loads(raw[8:start]).items()
        if name != "__metadata__"
    }


def relative_error(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    return np.linalg.norm(np.subtract(actual, expected)) / np.linalg.norm(expected)


def snapshot(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


class Graph:
    """Three communities that the features and the edges both reveal. Its edges are directed."""

    def __init__(self, nodes=60, seed=0):
        random = np.random.default_rng(seed)
        self.ids = [f"n{node}" for node in random.permutation(nodes)]
        self.classes = np.arange(nodes) % 3
        self.features = (2 * np.eye(4)[self.classes] + random.normal(3, 0.5, (nodes, 4))).round(3)
        self.edges = [(i, (i + step) % nodes) for i in range(nodes) for step in (3, 6)]
        self.edges += [(0, 1), (1, 2)]
        self.split = [("train", "train", "val", "test")[node // 3 % 4] for node in range(nodes)]
        self.columns = {
            "label": [("red", "green", "blue")[label] for label in self.classes],
            "split": self.split,
            **dict(zip("abcd", self.features.T.tolist(), strict=True)),
        }

    def without(self, *names):
        for name in names:
            del self.columns[name]
        return self

    def multilabel(self):
        self.without("label")
        self.columns["label_warm"] = (self.classes == 0).astype(int).tolist()
        self.columns["label_bright"] = (self.classes != 2).astype(int).tolist()
        return self

    def regression(self):
        self.columns["label"] = (self.classes + self.features[:, 3] / 10).tolist()
        return self

    def write(self, folder, **dialect):
        folder = Path(folder)
        folder.mkdir(exist_ok=True)
        rows = zip(self.ids, *self.columns.values(), strict=True)
        write_csv(folder / "nodes.csv", [("id", *self.columns), *rows], **dialect)
        edges = [(self.ids[source], self.ids[target]) for source, target in self.edges]
        write_csv(folder / "edges.csv", [("source", "target"), *edges], **dialect)
        return folder
