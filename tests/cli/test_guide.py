import os
import re
import subprocess
from pathlib import Path

from cli_support import BUILD, ENVIRONMENT, ROOT, read_csv, shared


def test_the_guides_commands_do_what_it_says():
    Path("counties").symlink_to(shared("tables/counties"))
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guide.md").read_text(), re.DOTALL)
    environment = {**ENVIRONMENT, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    shown = subprocess.check_output(
        ["bash", "-euc", "".join(blocks)], env=environment, text=True, timeout=300
    )

    with_graph, without = (
        float(re.search(rf"^{topic} .*?R\^2 ([\d.]+)", shown, re.MULTILINE)[1])
        for topic in ("test", "no graph")
    )
    assert with_graph > 0.77 > without
    rows = read_csv("predictions.csv")
    assert list(rows[0]) == ["id", "predicted_label"]
    assert [row["id"] for row in rows] == [row["id"] for row in read_csv("counties/nodes.csv")]
    assert list(read_csv("attention.csv")[0]) == ["source", "target", "layer", "head", "weight"]
    assert "Predicted against actual" in Path("report.html").read_text()
    assert "Neighbourhood of 17031" in Path("cook.html").read_text()
