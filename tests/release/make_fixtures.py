"""Has a build of release 0.1.0 (commit d68c4c9) write fixtures/.

    python tests/release/make_fixtures.py BUILD_OF_THAT_RELEASE

The fixtures stand for files that users hold. Never make them again with a later build.
"""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from release_interface import describe_interface
from safetensors.numpy import save_file

FIXTURES = Path(__file__).resolve().parent / "fixtures"
RELEASE = "d68c4c9"
NODES = 36

# Each is the data, then the options that follow `--preset cora --hidden 4 --heads 2,1 --lr 0.05`.
MODELS = {
    "learned": "classes --normalize standard",
    "const": "classes --attention const --normalize none",
    "gcn": "words --preset gcn --heads 1,1 --normalize rows",
    "no-hidden-layer": "words --hidden none --heads 3 --normalize rows",
    "two-classes": "two-classes --normalize standard",
    "multilabel": "multilabel --heads 2,3 --normalize standard",
    "regression": "regression --heads 2,2 --normalize standard",
    "identity-residual": "classes --hidden 4,4 --heads 1,2,1 --residual --normalize standard",
    "projected-residual": "classes --hidden 4,3 --heads 2,2,2 --residual --normalize rows",
    "two-hops": "classes --hops 2 --normalize standard",
    "all-hops": "graphs --hops all --normalize standard",
    "directed": "classes --directed --normalize none",
    "several-graphs": "graphs --batch-graphs 2 --normalize standard",
}
CHECKPOINTS = {
    "classes": "classes --seed 3 --normalize standard",
    "regression": "regression --heads 2,2 --dropout 0.1 --normalize standard",
    "batches": "graphs --preset ppi --hidden 4,3 --heads 2,2,2 --lr 0.01",
    "large-offset": "large-offset --normalize standard",
    # Its patience is partly used up at the checkpoint, and runs out after it.
    "early-stop": "words --preset gcn --heads 1,1 --lr 0.5 --patience 4 --epochs 4",
}
FIRST_EPOCHS, LAST_EPOCH = 8, 16


def write_table(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_data(name, columns, edges):
    folder = FIXTURES / "data" / name
    folder.mkdir(parents=True)
    rows = zip((f"n{node}" for node in range(NODES)), *columns.values(), strict=True)
    write_table(folder / "nodes.csv", [("id", *columns), *rows])
    write_table(
        folder / "edges.csv", [("source", "target"), *(map("n{}".format, e) for e in edges)]
    )


def make_data():
    random = np.random.default_rng(0)
    nodes = np.arange(NODES)
    kinds = nodes % 3
    parts = np.array(["train", "train", "val", "test"])
    split = {"split": parts[nodes // 3 % 4]}
    label = {"label": np.array(["red", "green", "blue"])[kinds]}
    dense = (2 * np.eye(4)[kinds] + random.normal(3, 0.5, (NODES, 4))).round(2)
    features = {f"x_{name}": column for name, column in zip("abcd", dense.T, strict=True)}
    # With a repeated edge, a loop, and a last node that has no edge.
    edges = [(node, node + 3) for node in range(NODES - 4)]
    edges += [*random.integers(NODES - 1, size=(14, 2)).tolist(), (0, 3), (5, 5)]
    write_data("classes", label | split | features, edges)
    # Float32 rounds this column to multiples of 128.
    seconds = {"x_seconds": 1_700_000_000 + (900 * dense[:, 0]).round().astype(int)}
    write_data("large-offset", label | split | features | seconds, edges)
    write_data("two-classes", {"label": kinds % 2} | split | features, edges)

    words = np.zeros((NODES, 20), int)  # Sparse enough for the CSR projection, with an empty row.
    words[nodes, random.integers(20, size=NODES)] = 1
    words[nodes, np.where(random.random(NODES) < 0.7, kinds, 3)] = 2
    words[7] = 0
    write_data("words", label | split | {f"x_{i}": words[:, i] for i in range(20)}, edges)

    labels = {"label_warm": (kinds == 0).astype(int), "label_bright": (kinds != 2).astype(int)}
    write_data("multilabel", labels | split | features, edges)

    targets = {
        "label_price": (250_000 + 20_000 * (kinds + dense[:, 3])).round(1) + 0.5,
        "label_level": (-70 + (dense[:, 0] - dense[:, 1]) / 20).round(3),
    }
    write_data("regression", targets | split | features, edges)

    graph = nodes // 6
    by_graph = {"graph": graph, "split": parts[[0, 0, 2, 0, 3, 0]][graph]}
    within = [(source, target) for source, target in edges if graph[source] == graph[target]]
    write_data("graphs", labels | by_graph | features, within)


def make_state_dict(path):
    """As PyG saves two GATConvs: no metadata, and one bias and residual for the averaged heads."""
    shapes = {
        "0.lin.weight": (6, 4),
        "0.att_src": (1, 2, 3),
        "0.att_dst": (1, 2, 3),
        "0.bias": (6,),
        "1.lin.weight": (6, 6),
        "1.att_src": (1, 2, 3),
        "1.att_dst": (1, 2, 3),
        "1.bias": (3,),
        "1.res.weight": (3, 6),
    }
    random = np.random.default_rng(1)
    tensors = {f"layers.{n}": random.normal(size=s).astype("f4") for n, s in shapes.items()}
    save_file(tensors, path)


def main(build):
    def run(program, *words):
        command = [build / program, *map(str, words)]
        return subprocess.check_output(command, cwd=FIXTURES, text=True)

    def cugat(command, data, *words):
        return json.loads(run("cugat", command, f"data/{data}", "--device=cpu", "--json", *words))

    def train(options, *words):
        data, *own = options.split()
        usual = ("--preset=cora", "--hidden=4", "--heads=2,1", "--lr=0.05")
        return data, cugat("train", data, *usual, *words, *own)

    def predict(data, model, logits):
        result = cugat("predict", data, "--model", model, "--logits", logits)
        parts = ("train_", "val_", "test_")
        return {"data": data, "metrics": {k: v for k, v in result.items() if k.startswith(parts)}}

    check = [build / "cugat-bench", "--verify", "--filter=step/synthetic/loss", "--json"]
    commit = json.loads(subprocess.check_output(check))["commit"]
    if not commit.startswith(RELEASE):
        sys.exit(f"{build} is a build of {commit}, not of {RELEASE}")
    shutil.rmtree(FIXTURES, ignore_errors=True)
    make_data()
    (FIXTURES / "models").mkdir()
    (FIXTURES / "checkpoints").mkdir()
    (FIXTURES / ".gitattributes").write_text("*.npy binary\n*.safetensors binary\n")

    files, resumed = {}, {}
    for name, options in MODELS.items():
        stem = f"models/{name}"
        data, _ = train(options, "--epochs", 20, "--save", f"{stem}.safetensors")
        files[stem] = predict(data, f"{stem}.safetensors", f"{stem}.npy")
    stem = "models/pyg-state-dict"
    make_state_dict(FIXTURES / f"{stem}.safetensors")
    files[stem] = predict("classes", f"{stem}.safetensors", f"{stem}.npy")

    for name, options in CHECKPOINTS.items():
        stem = f"checkpoints/{name}"
        data, _ = train(options, "--epochs", FIRST_EPOCHS, "--checkpoint", f"{stem}.safetensors")
        files[stem] = predict(data, f"{stem}.safetensors", f"{stem}.npy")
        again = ("--resume", f"{stem}.safetensors", "--epochs", LAST_EPOCH, "--save", "last")
        result = cugat("train", data, *again)
        predict(data, "last", f"{stem}-resumed.npy")
        (FIXTURES / "last").unlink()
        (only,) = result["runs"]
        del only["seconds_per_epoch"]
        resumed[stem] = {"data": data, "recipe": result["recipe"], "run": only}

    presets = {}
    for name in ("cora", "citeseer", "pubmed", "ppi", "gcn"):
        presets[name] = cugat("train", "classes", "--preset", name, "--epochs", 0)["recipe"]

    records = {"files": files, "resumed": resumed, "presets": presets}
    records["interface"] = describe_interface(run, FIXTURES)
    for name, record in records.items():  # One entry a line.
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        (FIXTURES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
