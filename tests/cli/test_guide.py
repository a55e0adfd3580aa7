import os
import re
import subprocess
from pathlib import Path

from cli_support import BUILD, ENVIRONMENT, ROOT, read_csv


def test_the_guides_commands_do_what_it_says():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL)
    environment = {**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-euc", "".join(blocks)], env=environment, check=True, timeout=300)

    classes = {row["id"]: row["class"] for row in read_csv("predictions.csv")}
    assert list(classes) == [row["id"] for row in read_csv("wiki/nodes.csv")]
    assert (classes["Stew"], classes["Pulsar"]) == ("cooking", "space")
    assert list(read_csv("attention.csv")[0]) == ["source", "target", "layer", "head", "weight"]
    assert "Confusion matrix" in Path("report.html").read_text()
    assert "Neighbourhood of Pulsar" in Path("pulsar.html").read_text()
