import os
import re
import subprocess
from pathlib import Path

from cli_support import BUILD, ENVIRONMENT, ROOT, read_csv, shared

# Its numbered steps belong together.
SECTIONS = re.split(r"\n## (?!\d)", (ROOT / "docs/guide.md").read_text())


def follow(heading, *data):
    """Runs the commands of a section beside its data, and returns what they print."""
    for name in data:
        Path(Path(name).name).symlink_to(shared(name))
    (section,) = (section for section in SECTIONS if section.startswith(heading))
    commands = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    environment = {**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    return subprocess.check_output(
        ["bash", "-euc", commands], env=environment, text=True, timeout=300
    )


def figure(shown, topic, name):
    return float(re.search(rf"^{topic} .*?{re.escape(name)} ([\d.]+)", shown, re.MULTILINE)[1])


def test_from_tables_to_predictions():
    shown = follow("# From two tables", "tables/counties")
    assert figure(shown, "test", "R^2") > 0.77 > figure(shown, "no graph", "R^2")
    rows = read_csv("predictions.csv")
    assert list(rows[0]) == ["id", "predicted_label", "lower_label", "upper_label"]
    assert [row["id"] for row in rows] == [row["id"] for row in read_csv("counties/nodes.csv")]
    assert list(read_csv("attention.csv")[0]) == ["source", "target", "layer", "head", "weight"]
    assert "Predicted against actual" in Path("report.html").read_text()
    assert "Neighbourhood of 17031 (Cook" in Path("cook.html").read_text()


def test_whole_graphs():
    shown = follow("Whole graphs", "tu/MUTAG.zip")
    assert figure(shown, "test", "ROC-AUC") > 0.8
    assert (len(read_csv("molecules.csv")), len(read_csv("atoms.csv"))) == (188, 3371)
    assert "Areas show the pooling weights" in Path("mutag.html").read_text()


def test_missing_links():
    shown = follow("Missing links", "tables/counties")
    assert figure(shown, "test", "ROC-AUC") > 0.95
    assert figure(shown, "heuristic", "ROC-AUC") > 0.9
    assert figure(shown, "test", "Recall@20") > 0.95
    assert len(read_csv("suggestions.csv")) == 5 * 3112
    near, far = (float(row["score"]) for row in read_csv("scores.csv"))
    assert near > far


def test_related_tables():
    shown = follow("Related tables", "../tasks/relational/f1", "../tasks/relational/f1-questions")
    assert figure(shown, "test", "ROC-AUC") > 0.89
    assert figure(shown, "without +'drivers':", "ROC-AUC") == 0.5
    assert "time_col: date" in Path("schema.yaml").read_text()
    hamilton, schumacher = (float(row["p_1"]) for row in read_csv("answers.csv"))
    assert hamilton > 0.5 > 0.1 > schumacher
    assert {"results", "qualifying"} < {row["source_table"] for row in read_csv("seen.csv")}
    assert "Without each table" in Path("racing.html").read_text()


def test_large_graphs():
    shown = follow("Large graphs", "npz/tolokers.npz")
    assert figure(shown, "test", "ROC-AUC") > 0.7
    assert len(read_csv("workers.csv")) == 11_758
