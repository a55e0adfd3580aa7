"""Tables as they are exported: what info says of them, and what a model remembers."""

import os
import pty
from pathlib import Path

import pytest
from cli_support import Graph, read_csv, shared, write_csv


def export():
    graph = Graph()
    graph.columns["name"] = [f"Person {node}" for node in range(60)]
    graph.columns["town"] = [("Oslo", "Rome", "")[node % 7 % 3] for node in range(60)]
    graph.columns["joined"] = [f"2024-03-{node % 28 + 1:02}" for node in range(60)]
    graph.columns["paid"] = [f"${1000 + 37 * node:,}.50" for node in range(60)]
    return graph


def kinds(info):
    return {column["name"]: column["kind"] for column in info["columns"]}


def test_info_shows_what_each_column_became(cugat):
    folder = export().write("data")
    columns = {column.pop("name"): column for column in cugat.json("info", folder)["columns"]}
    assert columns["name"] == {"kind": "ignored", "features": [], "reason": "names or free text"}
    assert columns["town"] == {
        "kind": "category",
        "features": ["town=Oslo", "town=Rome"],
        "missing": 17,
    }
    assert columns["joined"]["features"] == ["joined:days", "joined:month", "joined:weekday"]
    assert columns["paid"] == {"kind": "number", "features": ["paid"], "missing": 0}
    assert "'town': category, 2 values, 17 missing" in cugat("info", folder, "--threads", 2).stdout


def test_options_override_the_reading(cugat):
    folder = export().write("data")
    chosen = kinds(cugat.json("info", folder, "--column", "joined=category", "--column=A=ignore"))
    assert (chosen["joined"], chosen["a"]) == ("category", "ignored")
    assert "NAME=number|category|date|ignore|text|list|vector" in cugat.error(
        "info", ".", "--column=a", status=2
    )

    Path("data/nodes.csv").write_text("id;x;day;label\np;1.250;01/02/2024;None\nq;2;;-\nr;3;;a\n")
    Path("data/edges.csv").write_text("source;target\np;q\nq;s\n")
    words = ["info", folder]
    for advice, option in (
        ("--missing", ["--missing=-"]),
        ("--decimal", ["--decimal", "comma"]),
        ("--date-order", ["--date-order", "dmy"]),
        ("--unknown-nodes", ["--unknown-nodes", "add"]),
    ):
        assert advice in cugat.error(*words)
        words += option
    info = cugat.json(*words)
    assert (info["nodes"], info["class_names"]) == (4, ["None", "a"])
    words[2:3] = ["--missing", ""]
    assert cugat.json(*words)["class_names"] == ["-", "None", "a"]


def test_predict_uses_the_columns_and_the_split_of_training(cugat):
    graph = export().without("split")
    graph.columns["user"], graph.columns["colour"] = graph.ids, graph.columns.pop("label")
    graph.write("data")
    rows = zip(range(60), *graph.columns.values(), strict=True)
    write_csv("data/nodes.csv", [("id", *graph.columns), *rows])
    options = ["--id-column=user", "--label-column=colour", "--split-seed=3", "--ignore-column=d"]
    trained = cugat.json("train", "data", *options, "--epochs", 5, "--save", "model")["runs"][0]

    result = cugat.json("predict", "data", "--model", "model", "--output", "out.csv")
    assert result["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-5)
    assert [row["id"] for row in read_csv("out.csv")] == graph.ids
    continued = cugat.json("train", "data", "--init", "model", "--epochs", 0)["runs"][0]
    assert continued["test_loss"] == pytest.approx(trained["test_loss"], rel=1e-5)

    other = cugat.json("predict", "data", "--model", "model", "--split-seed", 0)
    assert other["test_loss"] is None and other["train_loss"] != result["train_loss"]
    assert any("no part is scored as held out" in warning for warning in other["warnings"])


def test_predict_takes_what_training_never_saw(cugat):
    cugat("train", export().write("data"), "--epochs", 5, "--save", "model")
    graph = export()
    graph.columns["town"][0], graph.columns["label"][1] = "Lima", "mauve"
    graph.columns["extra"] = range(60)
    notes = "\n".join(cugat.json("predict", graph.write("new"), "--model", "model")["notes"])
    assert all(word in notes for word in ("'Lima'", "'mauve'", "'extra'"))
    cugat("predict", graph.without("label", "split").write("new"), "--model", "model")
    assert "lacks: 'town'" in cugat.error(
        "predict", graph.without("town").write("new"), "--model=model"
    )


@pytest.mark.parametrize(
    ("name", "task", "nodes", "expected"),
    [
        (
            "counties",
            "regression",
            3112,
            {"name": "ignored", "state": "category", "income": "number"},
        ),
        ("airports", "classes", 3214, {"daylight_rule": "category", "utc_offset": "number"}),
        ("bitcoin", "classes", 5881, {"joined": "date"}),
    ],
)
def test_a_real_table_loads_with_no_option(cugat, name, task, nodes, expected):
    info = cugat.json("info", shared(f"tables/{name}"))
    assert (info["task"], info["nodes"]) == (task, nodes)
    assert expected.items() <= kinds(info).items()


def test_a_terminal_is_shown_escape_codes(cugat, model):
    graph = Graph(12)
    graph.ids[0] = "a\x1b[2J\x9b1m"
    words = ("predict", graph.write("data"), "--model", model, "--output", "-")
    assert graph.ids[0] in cugat(*words).stdout
    reader, terminal = pty.openpty()
    with os.fdopen(reader, "rb", buffering=0) as screen, os.fdopen(terminal, "wb") as output:
        cugat(*words, stdout=output)
        shown = b""
        while shown.count(b"\n") < 13:
            shown += screen.read(4096)
    assert rb"a\x1b[2J\x9b1m," in shown
    assert b"\x1b" not in shown
