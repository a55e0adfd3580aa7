"""Has a build of the release at commit 1496718 write fixtures-1496718/.

    python tests/release/make_fixtures_1496718.py BUILD_OF_THAT_RELEASE

The fixtures stand for files that users hold. Never make them again with a later build.
"""

import csv
import gzip
import importlib
import json
import pickle
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
from release_interface import describe_interface

RELEASE = "1496718"
FIXTURES = Path(__file__).resolve().with_name(f"fixtures-{RELEASE}")
NODES = 60

SMALL = "--depth 2 --width 8 --heads 2 --lr 0.03 --no-baselines"
# Each is the data, then the options that follow SMALL.
MODELS = {
    "general": "people",
    "regression": "people --label-column income --column owed=number",
    "gatv2": "people --attention gatv2",
    "dot": "people --attention dot",
    "directed": "people --directed",
    "directed-const": "people --directed --attention const",
    "label-inputs": "people --label-inputs --split-seed 4",
    "node-vectors": "people --node-vectors --no-edge-features",
    "folds": "people --folds 3 --split-index 1 --label-inputs",
    "featureless": "bare",
    "featureless-directed": "bare --directed",
    "featureless-paper": "bare --hidden 4 --heads 2,1",
    "graphs": "shapes --pooling attention",
    "links": "follows.csv --task links",
    "links-directed": "follows.csv --task links --directed",
    "links-header": "proteins.txt --task links",
    "two-sided": "ratings.csv --task links",
    "two-sided-disjoint": "purchases.csv --task links",
    "from-folder": "people-converted --label-inputs",
}
CHECKPOINTS = {
    "whole-graph": "people --seed 3",
    "directed": "bare --directed",
    "fold": "people --folds 4 --split-index 2",
    "graphs": "shapes --batch-size 8",
    "links": "follows.csv --task links",
    "two-sided": "ratings.csv --task links",
    "sampled": "people --fanout 3,2 --batch-size 8",
    "from-folder": "bare-converted",
}
# Each folder's data and options, and a model that is to read it.
FOLDERS = {
    "people-converted": ("people", "general"),
    "bare-converted": ("bare", "featureless"),
    "shapes-converted": ("shapes", "graphs"),
    "ratings-converted": ("ratings.csv --task links", "two-sided"),
}
FIRST_EPOCHS, LAST_EPOCH = 4, 8


def write_table(path, rows, **dialect):
    path = FIXTURES / "data" / path
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n", **dialect).writerows(rows)


def make_people(random):
    """No split, ids out of order, and cells of every kind."""
    ids = [f"n{node}" for node in random.permutation(NODES)]
    cafe = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    rows = [("id", "label", "income", "member", "salt", "place", "lap", "owed", "notes")]
    for node, name in enumerate(ids):
        rows.append(
            (
                name,
                ("red", "green", "blue", "Na")[3 if node % 20 == 7 else node % 3],
                "" if node % 11 == 5 else round(node % 3 + random.normal(3, 0.5), 2),
                ("yes", "no", "", "no")[node % 4],
                ("Na", "K", "NA", "Ca", "Null")[node % 5],
                (*cafe, "bar")[node % 3],
                f"1:{20 + node % 7}.{100 + node}",
                f"{node}.50" + ("-" if node % 2 else ""),
                "" if node % 6 == 0 else f"note {name}",
            )
        )
    write_table("people/nodes.csv", rows)
    pairs = [(node, node + 3) for node in range(NODES - 4)]
    pairs += [*random.integers(NODES - 1, size=(20, 2)).tolist(), (0, 3), (0, 3), (4, 1), (5, 5)]
    edges = [
        (ids[i], ids[j], "" if (i + j) % 9 == 0 else round(random.normal(), 2), "xy"[i % 2])
        for i, j in pairs
    ]
    write_table("people/edges.csv", [("source", "target", "amount", "kind"), *edges])
    write_table("bare/nodes.csv", [row[:2] for row in rows])
    write_table("bare/edges.csv", [("source", "target"), *(edge[:2] for edge in edges)])


def make_shapes(random):
    """Rings and paths with no features of the nodes, many of them equal."""
    edges, graphs = [("graph", "source", "target")], [("graph", "label", "solvent")]
    for graph in random.permutation(40).tolist():
        size = 3 + graph % 5
        graphs.append((f"g{graph}", ("path", "ring")[graph % 2], ("oil", "water")[graph % 3 > 0]))
        edges += [(f"g{graph}", node, (node + 1) % size) for node in range(size - 1 + graph % 2)]
    write_table("shapes/edges.csv", edges)
    write_table("shapes/graphs.csv", graphs)


def make_links(random):
    pairs = [(i, j) for i in range(40) for j in range(i // 10 * 10, i) if random.random() < 0.6]
    pairs = [(j, i) if random.random() < 0.3 else (i, j) for i, j in random.permutation(pairs)]
    follows = [(f"p{i}", f"p{j}", (i + j) % 2) for i, j in [*pairs, pairs[0]]]
    write_table("follows.csv", [("source", "target", "mutual"), *follows])
    # The release takes this header for an edge.
    proteins = [("node1", "node2"), *(row[:2] for row in follows)]
    write_table("proteins.txt", proteins, delimiter=" ")
    likes = [
        (u, i) for u in range(20) for i in range(16) if random.random() < (0.6, 0.1)[(u ^ i) % 2]
    ]
    ratings = [(user, item, 1 + (user + item) % 5) for user, item in likes]
    write_table("ratings.csv", [("user_id", "item_id", "rating"), *ratings])
    write_table("purchases.csv", [("user_id", "item_id"), *((u, 100 + i) for u, i in likes)])


def pickle_objects(build):
    """What a user's torch.save of whole objects holds: every kind of stage, and both graphs."""
    sys.path.insert(0, str(build / "python"))
    cugat, torch = map(importlib.import_module, ("cugat", "torch"))
    names = "gatv2", "graphs", "label-inputs", "links", "featureless-paper"
    models = {name: cugat.load_model(FIXTURES / f"models/{name}.safetensors") for name in names}
    ring = torch.tensor([[0, 1, 2], [1, 2, 0]])
    graphs = cugat.Graph(ring, 3), models["gatv2"].graph(ring, 3)
    (FIXTURES / "objects.pickle.gz").write_bytes(gzip.compress(pickle.dumps((models, graphs))))


def main(build):
    def run(program, *words):
        command = [build / program, *map(str, words)]
        return subprocess.check_output(command, cwd=FIXTURES, text=True)

    def cugat(command, data, *words):
        device = ["--device=cpu"] if command in ("train", "predict") else []
        return json.loads(run("cugat", command, f"data/{data}", *device, "--json", *words))

    def train(options, *words):
        data, *own = options.split()
        usual = SMALL.split()[6:] if "--hidden" in own else SMALL.split()
        return data, cugat("train", data, *usual, *words, *own)

    def predict(data, model, stem):
        links = data.endswith((".csv", ".txt", "ratings-converted"))
        output = "--embeddings" if links else "--logits"
        result = cugat("predict", data, "--model", model, output, f"{stem}.npy")
        metrics = {k: v for k, v in result.items() if k.startswith(("train_", "val_", "test_"))}
        return {"data": data, "output": output, "metrics": metrics}

    check = [build / "cugat-bench", "--verify", "--filter=step/synthetic/loss", "--json"]
    commit = json.loads(subprocess.check_output(check))["commit"]
    if not commit.startswith(RELEASE):
        sys.exit(f"{build} is a build of {commit}, not of {RELEASE}")
    shutil.rmtree(FIXTURES, ignore_errors=True)
    random = np.random.default_rng(0)
    for make in make_people, make_shapes, make_links:
        make(random)
    for folder in "models", "checkpoints":
        (FIXTURES / folder).mkdir()
    (FIXTURES / ".gitattributes").write_text("*.npy binary\n*.safetensors binary\n")

    files, resumed, folders = {}, {}, {}
    for name, (options, model) in FOLDERS.items():
        data, *own = options.split()
        cugat("convert", data, f"data/{name}", *own)
        described = cugat("info", name)
        keys = ("level", "nodes", "edges_given", "edge_features", "class_sizes", "split")
        folders[name] = {"model": f"models/{model}", "info": {key: described[key] for key in keys}}
    for name, options in MODELS.items():
        stem = f"models/{name}"
        data, _ = train(options, "--epochs", 12, "--save", f"{stem}.safetensors")
        files[stem] = predict(data, f"{stem}.safetensors", stem)
    for name, options in CHECKPOINTS.items():
        stem = f"checkpoints/{name}"
        data, _ = train(options, "--epochs", FIRST_EPOCHS, "--checkpoint", f"{stem}.safetensors")
        files[stem] = predict(data, f"{stem}.safetensors", stem)
        again = ("--resume", f"{stem}.safetensors", "--epochs", LAST_EPOCH, "--save", "last")
        result = cugat("train", data, "--no-baselines", *again)
        predict(data, "last", f"{stem}-resumed")
        (FIXTURES / "last").unlink()
        (only,) = result["runs"]
        del only["seconds_per_epoch"]
        resumed[stem] = {"data": data, "recipe": result["recipe"], "run": only}

    pickle_objects(build)
    records = {"files": files, "resumed": resumed, "folders": folders}
    records["interface"] = describe_interface(run, FIXTURES.with_name("fixtures"))
    for name, record in records.items():  # One entry a line.
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        (FIXTURES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
