"""Running the command line, and making and reading its files."""

import contextlib
import csv
import json
import os
import pty
import re
import signal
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


def interrupt_when(program, pattern, number, *words):
    """Sends the signal once the terminal shows `pattern`. Returns the status and the output."""
    terminal, line = pty.openpty()
    with contextlib.ExitStack() as stack:
        stack.callback(os.close, terminal)
        # A shell's background job ignores SIGINT, and would pass that on.
        inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGINT, inherited)
        process = stack.enter_context(program.start(*words, stderr=line))
        stack.callback(process.kill)
        os.close(line)
        shown = b""
        while not re.search(pattern.encode(), shown):
            shown += os.read(terminal, 4096)
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    return process.returncode, output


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


def write_shapes(folder, labels=None, names=None, extra=()):
    """Rings and paths of 4 to 8 nodes, with a table of graphs. `extra` are more graphs' sizes."""
    sizes = [4 + graph % 5 for graph in range(40)] + list(extra)
    names = names or [f"g{graph}" for graph in range(len(sizes))]
    labels = labels or {"label": lambda graph: ("path", "ring")[graph % 2]}
    nodes, edges = [("id", "graph", "atom")], [("source", "target", "bond")]
    for graph, size in enumerate(sizes):
        ids = [f"n{graph}_{node}" for node in range(size)]
        nodes += [(name, names[graph], "CNO"[node % 3]) for node, name in enumerate(ids)]
        ends = [*ids[1:], ids[0]] if graph % 2 and size > 2 else ids[1:]
        edges += [(ids[node], end, ("single", "double")[node % 2]) for node, end in enumerate(ends)]
    graphs = [
        (
            name,
            ("train", "train", "val", "test")[graph // 2 % 4],
            *(f(graph) for f in labels.values()),
        )
        for graph, name in enumerate(names)
    ]
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    write_csv(folder / "nodes.csv", nodes)
    write_csv(folder / "edges.csv", edges)
    write_csv(folder / "graphs.csv", [("graph", "split", *labels), *graphs])
    return folder


def write_clubs(path, ids=None):
    """A bare edge list of 80 nodes, in which half the pairs within each 10 are linked."""
    ids = ids or [f"p{node}" for node in range(80)]
    random = np.random.default_rng(0)
    pairs = [(i, j) for i in range(80) for j in range(i // 10 * 10, i)]
    edges = [(ids[i], ids[j]) for i, j in pairs if i == j + 1 or random.random() < 0.5]
    write_csv(path, [("source", "target"), *edges])
    return path


def assert_resumes(program, data, *recipe):
    """A run that stops and goes on, with no recipe typed again, ends as one that never stopped."""
    train = ("train", data, "--no-baselines")
    whole = program.json(*train, *recipe, "--epochs", 4, "--save", "whole")
    program(*train, *recipe, "--epochs", 2, "--checkpoint", "state")
    again = ("train", data, "--no-baselines", "--epochs", 4, "--resume", "state")
    resumed = program.json(*again, "--save", "resumed")
    assert resumed["recipe"] == whole["recipe"]
    assert resumed["runs"][0]["history"] == whole["runs"][0]["history"]
    assert Path("resumed").read_bytes() == Path("whole").read_bytes()
