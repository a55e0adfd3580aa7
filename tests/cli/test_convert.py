"""Data that is stored as arrays."""

from pathlib import Path

import pytest
from cli_support import Graph, read_csv, snapshot, write_clubs, write_shapes


@pytest.mark.parametrize(
    ("write", "flags", "outputs"),
    [
        (Graph().write, [], []),
        (write_shapes, [], []),
        (write_clubs, ["--task", "links"], ["--top", 2]),
    ],
    ids=["nodes", "graphs", "links"],
)
def test_a_converted_folder_trains_and_predicts_as_its_tables(cugat, write, flags, outputs):
    assert cugat.json("convert", write("tables"), "arrays", *flags)["folder"] == "arrays"
    results = []
    for data in (["tables", *flags], ["arrays"]):
        (run,) = cugat.json("train", *data, "--epochs", 3, "--save", "model")["runs"]
        cugat("predict", "arrays", "--model", "model", *outputs, "--output", "out.csv")
        nonzeros = cugat.json("info", *data)["nonzeros"]
        results.append((run["history"], read_csv("out.csv"), nonzeros))
    assert results[0] == results[1]


def test_flags_may_name_the_tables(cugat, data):
    tables = ("--nodes", data / "nodes.csv", "--edges", data / "edges.csv")
    assert "arrays" in cugat("convert", *tables, "--ignore-column", "a", "arrays").stdout
    assert cugat.json("info", "arrays")["features"] == 3


def test_nothing_is_lost(cugat, model):
    Graph().write("tables")
    Path("file").write_text("an earlier result")
    cugat("convert", "tables", "arrays")
    before = snapshot()
    assert "tables" in cugat.error("convert", "tables", "tables")
    assert "file" in cugat.error("convert", "tables", "file")
    assert "absent" in cugat.error("convert", "absent", "arrays")
    for array in Path("arrays").iterdir():
        assert "overwrite" in cugat.error("predict", "arrays", "--model", model, "--logits", array)
    assert snapshot() == before
