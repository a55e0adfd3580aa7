"""Long work shows its rate and the time left, and Ctrl-C ends it at once."""

import json
import signal
from pathlib import Path

from cli_support import Graph, interrupt_when

LEFT = r"\d+ (s|min|h) left"


def test_reading(cugat):
    block = "".join(f"{node},{node * 7 % 1000}\n" for node in range(1000))
    Path("edges.csv").write_text("source,target\n" + block * 15_000)
    shown = rf"reading edges.csv \[[# ]+\] +\d+% [\d.]+ MB/s, {LEFT}"
    status, _ = interrupt_when(cugat, shown, signal.SIGINT, "convert", "edges.csv", "arrays")
    assert status == -signal.SIGINT
    assert not Path("arrays").exists()


def test_within_an_epoch(cugat):
    slow = ("--fanout", 4, "--batch-size", 1, "--width", 256, "--threads", 1)
    words = ("train", Graph(12_000).write("data"), *slow, "--save", "model", "--json")
    shown = rf"epoch 1, step \d+/6000, [\d.]+ steps/s, {LEFT}"
    status, output = interrupt_when(cugat, shown, signal.SIGINT, *words)
    assert status == 128 + signal.SIGINT
    assert json.loads(output)["runs"][0]["epochs"] <= 1
    assert Path("model").exists()


def test_predicting(cugat):
    Graph().write("small")
    cugat(
        "train", "small", "--task", "links", "--no-node-vectors", "--epochs", 1, "--save", "model"
    )
    words = ("predict", Graph(60_000).write("large"), "--model", "model", "--threads", 1)
    shown = rf"predicting \[[# ]+\] +\d+% [\d.]+%/s, {LEFT}"
    status, _ = interrupt_when(cugat, shown, signal.SIGINT, *words, "--top=1", "--output=out.csv")
    assert status == -signal.SIGINT
    assert not Path("out.csv").exists()
