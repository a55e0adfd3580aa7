#!/usr/bin/env python3
"""Test metrics over many seeds: against the paper's, and beside PyG and simpler methods.

See docs/benchmarks.md.
"""

import argparse
import functools
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.metrics
import torch
from common import databases, inputs, molecules, outcomes, records
from common.inputs import BenchError, MissingDataError
from links import outside, reported
from peers import peer_model, trees


@dataclass
class Trial:
    source: str
    seeds: int
    peer_seeds: int = 0
    epochs: int | None = None  # At most, for both; None leaves it to the early stop.
    flags: tuple[str, ...] = ("--preset", "cora")
    trees: bool = False
    by_accuracy: bool = False  # Even with two classes, as the published figures are.
    # For links: what scores the model from outside; or else the headline among cugat's own figures.
    judge: type[outside.Lists | outside.Pairs] | None = None
    link_metric: str = ""
    write: Callable[[Path], Path] | None = None  # Makes the data, in place of `source`.
    keywords: dict[str, Any] | None = (
        None  # For molecules: those of cugat.fit, in place of `flags`.
    )


# The limits are what PyG can do in about half an hour on two cores.
TRIALS = {
    "paper-cora": Trial("cora", 100, flags=()),
    "paper-citeseer": Trial("citeseer", 100, flags=()),
    "paper-cora-mask-per-head": Trial("cora", 100, flags=("--mask-per-head",)),
    "paper-citeseer-mask-per-head": Trial("citeseer", 100, flags=("--mask-per-head",)),
    "paper-pubmed": Trial("pubmed", 20, flags=()),
    "paper-cora-gcn": Trial("cora", 20, flags=("--attention", "gcn")),
    "cora": Trial("cora", 20, 5),
    "citeseer": Trial("citeseer", 20, 5),
    "cora-npz": Trial("npz/cora.npz", 20, 5, 200),
    "cora-linqs": Trial("linqs/cora.cites", 20, 5, 200),
    "texas": Trial("npz/texas.npz", 20, 10),
    "chameleon": Trial("npz/chameleon_directed.npz", 20, 3, 200),
    "minesweeper": Trial("npz/minesweeper.npz", 20, 3, 150),
    "tolokers": Trial("npz/tolokers.npz", 20, 3, 25),
}
# Each gets the rows general-NAME, with no option, and tuned-NAME. The last two take every split.
OWN_DATA = {
    "counties": "tables/counties",
    "airports": "tables/airports",
    "bitcoin": "tables/bitcoin",
    "tolokers": "npz/tolokers.npz",
    "minesweeper": "npz/minesweeper.npz",
    "cora-npz": "npz/cora.npz",
    "facebook": "../tasks/facebook",
    "texas": "npz/texas.npz",
    "chameleon-filtered": "npz/chameleon_filtered.npz",
}


def general_trials() -> dict[str, Trial]:
    trials = {}
    for index, (name, source) in enumerate(OWN_DATA.items()):
        every_split = index >= len(OWN_DATA) - 2
        flags = ("--split-index", "all") if every_split else ()
        seeds = 1 if every_split else 3
        trials[f"general-{name}"] = Trial(source, seeds, flags=flags, trees=index < 5)
        trials[f"tuned-{name}"] = Trial(source, 1, flags=(*flags, "--tune", "--no-baselines"))
    return trials


# Each is a row edges-NAME on the Bitcoin traders.
EDGE_FLAGS = {
    "none": ("--no-edge-features",),
    "rating": ("--ignore-column", "time"),
    "all": (),
    "directed-none": ("--directed", "--no-edge-features"),
    "directed-rating": ("--directed", "--ignore-column", "time"),
    "directed-all": ("--directed",),
    "bidirectional-all": ("--bidirectional",),
}

TRIALS |= general_trials()
TRIALS |= {
    f"edges-{name}": Trial(OWN_DATA["bitcoin"], 5, flags=(*flags, "--no-baselines"))
    for name, flags in EDGE_FLAGS.items()
}
TRIALS |= {
    "graphs-nci1": Trial("tu/NCI1.zip", 3, flags=("--no-baselines",), by_accuracy=True),
    "graphs-proteins": Trial(
        "tu/PROTEINS.zip", 3, flags=("--folds", "10", "--no-baselines"), by_accuracy=True
    ),
    "unsampled-tolokers": Trial(OWN_DATA["tolokers"], 1, flags=("--no-baselines",)),
    "sampled-tolokers": Trial(OWN_DATA["tolokers"], 1, flags=("--fanout", "10,10,10")),
}
# Each is a pair of rows, fp32-NAME and bf16-NAME, on the same seeds.
PRECISION_TRIALS = {
    "paper-cora": replace(TRIALS["paper-cora"], seeds=20),
    "counties": Trial(OWN_DATA["counties"], 5, flags=()),
    "minesweeper": Trial(OWN_DATA["minesweeper"], 3, flags=()),
    "tolokers": Trial(OWN_DATA["tolokers"], 3, flags=()),
}
TRIALS |= {
    f"{bits}-{name}": replace(trial, flags=(*trial.flags, "--precision", bits, "--no-baselines"))
    for name, trial in PRECISION_TRIALS.items()
    for bits in ("fp32", "bf16")
}

LINKS, TASKS = ("--task", "links"), "../tasks"
TRIALS |= {
    f"links-{name}": Trial(f"{TASKS}/links/{name}.csv", 3, judge=outside.Pairs)
    for name in ("usair", "yeast", "pb", "power")
}
TRIALS |= {
    f"links-{name}": Trial(f"{TASKS}/links/{name}.csv.gz", seeds, judge=outside.Lists)
    for name, seeds in {"movielens": 3, "lastfm": 3, "gowalla": 1}.items()
}
TRIALS |= {
    f"timed-{name}": Trial(source, 3, flags=LINKS, link_metric=outside.Lists.metric)
    for name, source in {
        "movielens": f"{TASKS}/relational/movielens/ratings.csv",
        "collegemsg": f"{TASKS}/links/CollegeMsg.txt",
        # Without its table of nodes, whose counts of ratings include those of the future.
        "bitcoin": "tables/bitcoin/edges.csv",
    }.items()
}
TRIALS |= {
    name: Trial("cora", 3, flags=(*LINKS, *flags), link_metric="ROC-AUC")
    for name, flags in {"links-cora": (), "links-cora-dot": ("--decoder", "dot")}.items()
}
TRIALS["related-dblp"] = Trial(f"{databases.RELATIONAL}/dblp", 3, flags=("--no-baselines",))
TRIALS |= {
    f"related-{questions}{suffix}": Trial(
        "",
        3,
        flags=("--no-baselines",),
        write=functools.partial(databases.formula_1, questions, before_year=year),
    )
    for suffix, year in {"": None, "-2010": 2010}.items()
    for questions in ("dnf", "top3")
}
TRIALS["related-movielens"] = replace(
    TRIALS["timed-movielens"], source=f"{databases.RELATIONAL}/movielens"
)
TRIALS |= {
    f"molecules-{name}{suffix}": Trial(f"{TASKS}/molecules/{name}.csv", 3, keywords=keywords)
    for name in ("esol", "lipophilicity", "bbbp")
    for suffix, keywords in {"": {}, "-ensemble": {"ensemble": 5}}.items()
    if name != "bbbp" or not suffix
}


def complete_linqs(cites: Path, folder: Path) -> str:
    """Gives cora.cites its .content partner, from the npz file with the same ids."""
    with np.load(inputs.locate("npz/cora.npz")) as file:
        parts = (file["attr_data"], file["attr_indices"], file["attr_indptr"])
        features = scipy.sparse.csr_array(parts, shape=file["attr_shape"]).toarray()
        names = file["class_names"][file["labels"]]
        table = np.column_stack([file["node_names"], features.astype(int).astype("U1"), names])
    np.savetxt(folder / "cora.content", table, fmt="%s", delimiter="\t")
    (folder / "cora.cites").symlink_to(cites.resolve())
    return str(folder)


def summary(values: list[float]) -> dict[str, Any]:
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return {"seeds": len(values), "mean": statistics.mean(values), "deviation": deviation}


def figures_entry(
    trial: Trial, metric: str, seeds: list[outside.Figures], facts: dict[str, Any]
) -> dict[str, Any]:
    figures = {name: summary([each[name] for each in seeds]) for name in seeds[0]}
    entry = {"metric": metric, "most_epochs": trial.epochs, "cugat": figures[metric]}
    return entry | {"figures": figures} | facts


def run_trial(trial: Trial, device: str, folder: Path) -> dict[str, Any]:
    source = str(trial.write(folder / "tables")) if trial.write else inputs.locate(trial.source)
    if source.endswith("cora.cites") and not Path(source).with_suffix(".content").exists():
        source = complete_linqs(Path(source), folder)
    limit = ["--epochs", trial.epochs] if trial.epochs else []
    if trial.keywords is not None:
        options: dict[str, Any] = trial.keywords | {"device": device, "epochs": trial.epochs}
        # The members of an ensemble take consecutive seeds, which no two runs may share.
        step = options.get("ensemble", 1)
        seeds = [molecules.figures(source, run * step, options) for run in range(trial.seeds)]
        return figures_entry(trial, next(iter(seeds[0])), seeds, {})
    if trial.judge:
        test = trial.judge(source)
        return figures_entry(
            trial, test.metric, *outside.run(test, trial.seeds, limit, device, folder)
        )
    ours = inputs.run_json(
        "cugat",
        *("train", source, "--device", device, "--runs", trial.seeds),
        *(*trial.flags, *limit),
    )
    if trial.link_metric:
        return figures_entry(trial, trial.link_metric, *reported.read(ours))
    # With two classes the accuracy can be that of always guessing the larger.
    by_roc_auc = "test_roc_auc" in ours["runs"][0] and not trial.by_accuracy
    key = "test_roc_auc" if by_roc_auc else "test_metric"
    metric = "ROC-AUC" if key == "test_roc_auc" else {"r2": "R^2"}.get(ours["metric"], "accuracy")
    entry: dict[str, Any] = {
        "metric": metric,
        "most_epochs": trial.epochs,
        "cugat": summary([run[key] for run in ours["runs"]]),
        "validation": summary([run[key.replace("test", "val")] for run in ours["runs"]]),
        "directed": ours["recipe"]["directed"],
        "bidirectional": ours["recipe"].get("bidirectional", False),
        "label_inputs": ours["recipe"].get("label_inputs", False),
        "edge_features": ours["edge_feature_names"],
    }
    if "baselines" in ours:
        for name in {"no_graph", "no_labels"} & ours["baselines"].keys():
            entry[name] = ours["baselines"][name][key]
    for name in ("calibration_error", "coverage"):
        if f"test_{name}" in ours["runs"][0]:
            entry[name] = summary([run[f"test_{name}"] for run in ours["runs"]])
    if "tuning" in ours:
        entry["chosen"] = [each["recipe"] for each in ours["tuning"] if each["chosen"]]
    if trial.trees:
        tables = Path(source) if ours["edge_feature_names"] else None
        entry["trees"] = trees.score(inputs.load(source, "cpu"), metric, tables)
    if trial.peer_seeds == 0:
        return entry

    data = inputs.load(source, device, ours["recipe"]["normalize"])
    labels = data.labels[data.test].cpu()
    scores = []
    for seed in range(trial.peer_seeds):
        logits = peer_model.train(data, ours["recipe"], seed)[data.test].cpu()
        if key == "test_roc_auc":
            scores.append(float(sklearn.metrics.roc_auc_score(labels, logits[:, 1] - logits[:, 0])))
        else:
            scores.append(float((logits.argmax(1) == labels).double().mean()))
    return {**entry, "pyg": summary(scores)}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sets", nargs="*", metavar="SET", help=f"of {', '.join(TRIALS)} [all]")
    add("--seeds", type=inputs.count, help="for cugat, in place of each set's own number")
    add("--peer-seeds", type=inputs.count, help="the same for PyG")
    add("--epochs", type=inputs.count, help="at most this many, for both")
    add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    add("--output", type=Path, help="write the record here, and leave the docs as they are")
    options = parser.parse_args()
    if unknown := [name for name in options.sets if name not in TRIALS]:
        parser.error(f"there is no set {unknown[0]}; choose from {', '.join(TRIALS)}")
    return options


def main() -> None:
    options = parse()
    record = inputs.new_record(options.device)
    # A run of some sets gets a file of its own, so that it does not replace the others.
    path = options.output or records.default_path("-".join(["accuracy", *options.sets]), record)
    for name in options.sets or TRIALS:
        trial = TRIALS[name]
        trial = replace(
            trial,
            seeds=options.seeds or trial.seeds,
            peer_seeds=trial.peer_seeds and (options.peer_seeds or trial.peer_seeds),
            epochs=options.epochs or trial.epochs,
        )
        try:
            with tempfile.TemporaryDirectory() as folder:
                entry = run_trial(trial, options.device, Path(folder))
        except MissingDataError as error:
            print(f"{name:28} skipped: {error}")
            continue
        means = (f"{who} {entry[who]['mean']:.4f}" for who in ("cugat", "pyg") if who in entry)
        print(f"{name:28} {entry['metric']:9}", *means, flush=True)
        record["cases"].append({"name": name, **entry})
        records.write(path, record)
    if not record["cases"]:
        raise BenchError("none of the sets was found: set CUGAT_DATA")
    outcomes.finish(record, path, publish=options.output is None)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as failure:
        sys.exit(f"accuracy.py: {failure}")
