"""Options as people type them."""

import re
import subprocess
import sys

import pytest
from cli_support import ROOT


def test_help_and_the_manual_name_the_same_flags(cugat):
    def flags(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", text))

    commands = ([], ["train"], ["predict"], ["info"], ["convert"], ["autotune"])
    helps = [cugat(*command, "--help").stdout for command in commands]
    assert flags("".join(helps)) == flags((ROOT / "docs/cli.md").read_text())


def test_the_manual_and_the_keywords_follow_the_table_of_options():
    subprocess.run([sys.executable, ROOT / "scripts/options.py", "--check"], check=True)


def test_every_flag_that_a_message_names_is_in_the_table():
    sources = "".join(path.read_text() for path in (ROOT / "host").rglob("*.cpp"))
    texts = " ".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', sources))
    named = set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*[a-z0-9](?![\w:-])", texts))
    assert len(named) > 40
    assert {flag for flag in named if flag not in (ROOT / "docs/cli.md").read_text()} == set()


def test_help_as_a_command(cugat):
    assert "--save" in cugat("help", "train").stdout


def test_version(cugat):
    assert re.fullmatch(r"cugat \d+\.\d+\.\d+\n", cugat("--version").stdout)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            ["--lr=1e-2", "--l2", ".001", "--patience", "010", "--hops", "ALL", "--normalize=Rows"],
            {"lr": 0.01, "l2": 0.001, "patience": 10, "hops": "all", "normalize": "rows"},
        ),
        (["--patience", "1e3", "--lr", "1", "--lr", "0.5"], {"patience": 1000, "lr": 0.5}),
        (["--hidden", "4, 6", "--heads", "2,3,2"], {"hidden": [4, 6], "heads": [2, 3, 2]}),
        (["--hidden", "4,4", "--residual"], {"heads": [8, 8, 1], "residual": True}),
        (["--heads", "2,2,1"], {"hidden": [8, 8]}),
        (["--preset", "cora", "--heads", "4"], {"hidden": [8], "heads": [4, 1]}),
        (["--heads", "8"], {"model": "general", "width": 64}),
        (["--heads", "3"], {"model": "general", "width": 66}),
        (["--hops", "2"], {"model": "general", "hops": 2}),
        (["--bidirectional"], {"directed": True, "bidirectional": True}),
        (["--hidden", "none"], {"hidden": [], "heads": [1]}),
        (
            ["--preset", "cora", "--attention-dropout", "0", "--dropout", "0.25"],
            {"input_dropout": 0.25, "attention_dropout": 0, "feature_dropout": 0.25},
        ),
        (["--dropout", "0.25"], {"dropout": 0.25, "input_dropout": 0, "feature_dropout": 0}),
        (
            ["--input-dropout=.1", "--feature-dropout=.2"],
            {"input_dropout": 0.1, "feature_dropout": 0.2},
        ),
        (["--undirected", "--directed"], {"directed": True}),
        (["--preset", "Pubmed"], {"heads": [8, 8], "lr": 0.01, "l2": 0.001}),
        (["--preset", "gcn"], {"attention": "gcn", "hidden": [16], "heads": [1, 1]}),
        (["--attention", "gcn"], {"attention": "gcn", "model": "general"}),
        (["--attention", "const"], {"attention": "const", "model": "general"}),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_flags_reach_the_recipe(cugat, data, words, expected):
    recipe = cugat.json("train", *words, data, "--epochs", 1)["recipe"]
    assert {key: recipe[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "train, predict, info, convert or autotune"),
        ("trian synthetic", "'trian'"),
        ("train", "DATA is missing"),
        ("train synthetic extra", "'extra'"),
        ("train synthetic --learning-rate 1", "'--learning-rate'"),
        ("train nodes.csv edges.csv", "--nodes and --edges"),
        ("train synthetic --heads 8 1", "commas"),
        ("train synthetic --output=out.csv", "cugat predict"),
        ("train synthetic --model m", "--save"),
        ("--json info synthetic", "follow the command"),
        ("train synthetic --epochs", "--epochs"),
        ("train synthetic --epochs -1", "'-1'"),
        ("train synthetic --epochs 2.5", "'2.5'"),
        ("train synthetic --epochs 99999999999", "'99999999999'"),
        ("train synthetic --runs 0", "--runs"),
        ("train synthetic --lr nan", "'nan'"),
        ("train synthetic --lr 0,01", "'0,01'"),
        ("train synthetic --dropout 1", "below 1"),
        ("train synthetic --device tpu", "auto|cuda|cpu"),
        ("train synthetic --hidden 8,,8", "--hidden"),
        ("train synthetic --hidden 8,8 --heads 8,1", "3 with --hidden 8,8"),
        ("train synthetic --hops 0", "--hops"),
        ("train synthetic --preset reddit", "'reddit'"),
        ("train synthetic --save --json", "--save needs a file name"),
        ("train synthetic --residual=false", "residual"),
        ("train synthetic --report-node 1", "--report"),
        ("train synthetic --fanout 10,0", "'10,0'"),
        ("train synthetic --fanout 10,,5", "--fanout"),
        ("train synthetic --folds 1", "--folds"),
        ("train synthetic --folds 3 --checkpoint c", "--split-index"),
        ("train synthetic --level graphs --task links", "--level cannot go with --task links"),
        ("train synthetic --level links", "nodes|graphs"),
        ("convert synthetic", "FOLDER is missing"),
        ("predict synthetic --model m --pairs p --top 3", "--pairs cannot go with --top"),
        ("predict synthetic --model m --top 0", "--top"),
        ("predict synthetic", "--model"),
        ("predict synthetic --model m --attention gcn", "names a file"),
    ],
)
def test_bad_usage(cugat, line, cause):
    assert cause in cugat.error(*line.split(), status=2)
