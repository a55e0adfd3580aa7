"""Text, long lists and rare categories are used where they tell of the labels, and only there."""

import json
import uuid
from pathlib import Path

import numpy as np
import pytest
from cli_support import read_csv, shared, write_csv

QUICK = ("--epochs", 40, "--threads", 1, "--no-baselines", "--no-label-inputs", "--width", 16)
ROWS = 600
SCRIPTS = {
    "latin": "abdeiklmnorstu",
    "cyrillic": [chr(code) for code in range(0x410, 0x450)],
    "chinese": [chr(code) for code in range(0x4E00, 0x5200)],
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def words(random, count, letters=SCRIPTS["latin"]):
    return ["".join(random.choice(list(letters), 5)) for _ in range(count)]


def prose(random, labels, letters=SCRIPTS["latin"], blank=" "):
    """Five words that say nothing, and one of the three of the row's class."""
    common, telling = words(random, 50, letters), words(random, 6, letters)
    return [
        blank.join([*random.choice(common, 5), telling[3 * label + random.integers(3)]])
        for label in labels
    ]


def idle_columns(random, rows=ROWS):
    first, last, tags = words(random, 40), words(random, 200), words(random, 200)
    return {
        "name": [f"{random.choice(first)} {random.choice(last)}" for _ in range(rows)],
        "token": [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(rows)],
        "tags": ["|".join(random.choice(tags, 3)) for _ in range(rows)],
    }


def write(path, **columns):
    Path(path).parent.mkdir(exist_ok=True)
    write_csv(path, [tuple(columns), *zip(*columns.values(), strict=True)])


def write_graph(folder, edges=None, edge_columns=None, **columns):
    rows = len(next(iter(columns.values())))
    edges = np.random.default_rng(1).integers(rows, size=(2, rows)) if edges is None else edges
    write(f"{folder}/nodes.csv", id=range(rows), **columns)
    write(f"{folder}/edges.csv", source=edges[0], target=edges[1], **(edge_columns or {}))
    return folder


def kinds(cugat, *words, key="columns"):
    return {column["name"]: column["kind"] for column in cugat.json("info", *words)[key]}


@pytest.mark.parametrize("script", SCRIPTS)
def test_text_is_learned_and_read_again_in_new_tables(cugat, random, script):
    labels = random.integers(2, size=ROWS + 100)
    text = prose(random, labels, SCRIPTS[script], "" if script == "chinese" else " ")
    write_graph("data", label=labels[:ROWS], about=text[:ROWS])
    assert "'about': text, " in cugat("info", "data").stdout
    assert cugat.json("train", "data", *QUICK, "--save", "model")["test_metric_mean"] > 0.95
    cugat(
        "predict", "--model", "model", write_graph("new", about=text[ROWS:]), "--output", "new.csv"
    )
    predicted = [int(row["class"]) for row in read_csv("new.csv")]
    assert np.mean(predicted == labels[ROWS:]) > 0.9


def test_names_and_ids_that_carry_nothing_change_no_bit(cugat, random):
    x = random.normal(size=ROWS)
    columns = {"label": (x + random.normal(size=ROWS) > 0).astype(int), "x": x}
    write_graph("plain", **columns)
    write_graph("named", **columns, **idle_columns(random))
    cugat("convert", "named", "arrays")
    cugat("train", "plain", *QUICK, "--save", "plain.model")
    cugat("train", "named", *QUICK, "--save", "named.model")
    outputs = set()
    for model, data in ("plain", "plain"), ("named", "named"), ("named", "arrays"):
        printed = cugat("predict", "--model", f"{model}.model", data, "--output", "out.csv")
        assert "not that of training" not in printed.stderr
        outputs.add(Path("out.csv").read_text())
    assert len(outputs) == 1
    assert kinds(cugat, "named", "--column", "name=text")["name"] == "text"


@pytest.mark.parametrize("told", [(0, 1), (1, 0)], ids=["of_the_stored", "of_the_new"])
def test_a_folder_that_is_split_anew_keeps_what_its_own_training_labels_choose(cugat, random, told):
    """The text tells only the labels that one of two splits trains on, and the other holds out."""
    labels = random.integers(2, size=ROWS)
    write_graph("data", label=labels, x=labels)
    parts = []
    for seed in told:
        cugat("convert", "data", "arrays", "--split-seed", seed)
        parts.append(np.load("arrays/split.npy"))
    telling = (parts[0] == 1) & (parts[1] != 1)  # 1 is training.
    text = np.where(telling, prose(random, labels), prose(random, random.permutation(labels)))
    write_graph("data", label=labels, about=text)
    cugat("convert", "data", "arrays")
    for data in "data", "arrays":
        found = [kinds(cugat, data, "--split-seed", seed)["about"] for seed in told]
        assert found == ["text", "ignored"]


@pytest.mark.parametrize("table", ["counties", "airports"])
def test_the_names_of_places_add_nothing_to_their_numbers_and_neighbours(cugat, table):
    assert kinds(cugat, shared(f"tables/{table}"))["name"] == "ignored"


def test_held_out_labels_have_no_say_in_what_is_kept(cugat, random):
    labels, trains = random.integers(2, size=ROWS), np.arange(ROWS) < ROWS / 3
    text = prose(random, labels)
    split = np.where(trains, "train", "test")
    noise = random.integers(2, size=ROWS)
    write_graph("a", label=np.where(trains, labels, noise), split=split, about=text)
    write_graph("b", label=np.where(trains, noise, labels), split=split, about=text)
    write_graph("c", about=text)
    assert kinds(cugat, "b")["about"] == "ignored"
    terms = [cugat.json("info", data)["columns"][-1]["features"] for data in "ac"]
    assert terms[0] == terms[1] != []


def test_numbers_beside_text_keep_their_recipe_and_stay_sparse(cugat, random):
    labels, x = random.integers(2, size=ROWS), random.normal(size=ROWS)
    write_graph("data", label=labels + x, x=1000 * x, about=prose(random, labels))
    mixed = cugat.json("train", "data", *QUICK, "--epochs", 100)
    alone = cugat.json("train", "data", *QUICK, "--ignore-column", "about")
    assert mixed["recipe"] | {"epochs": 40} == alone["recipe"]
    assert mixed["test_metric_mean"] > 0.93 > 0.85 > alone["test_metric_mean"]

    cugat("train", "data", "--preset", "cora", "--epochs", 1, "--save", "paper")
    header = Path("paper").read_bytes()
    header = json.loads(header[8 : 8 + int.from_bytes(header[:8], "little")])
    model = json.loads(header["__metadata__"]["cugat_model"])
    assert model["normalization"] == "standard" and np.count_nonzero(model["mean"]) == 1


def test_rare_categories_are_kept_if_they_tell(cugat, random):
    shops, label_of = random.permutation(2400) % 300, random.integers(2, size=300)
    named = [f"shop{shop}" for shop in shops]
    write_graph("data", label=label_of[shops], shop=named, noise=random.permutation(named))
    columns = {c["name"]: c["features"] for c in cugat.json("info", "data")["columns"]}
    assert (len(columns["shop"]), len(columns["noise"])) == (300, 129)
    assert cugat.json("train", "data", *QUICK)["test_metric_mean"] > 0.95


def test_text_may_tell_of_a_neighbour_or_lie_on_the_edges(cugat, random):
    labels = random.integers(2, size=ROWS)
    edges = np.arange(ROWS).reshape(2, -1)
    of_partner = prose(random, np.roll(labels, ROWS // 2))
    assert kinds(cugat, write_graph("a", edges, label=labels, t=of_partner))["t"] == "text"

    edges = random.integers(ROWS, size=(2, 2 * ROWS))
    columns = {"memo": prose(random, labels[edges[1]]), "chat": prose(random, edges[1] % 2)}
    found = kinds(cugat, write_graph("b", edges, columns, label=labels), key="edge_columns")
    assert found == {"memo": "text", "chat": "ignored"}


def test_text_of_graphs(cugat, random):
    labels = random.integers(2, size=200)
    graphs = np.arange(ROWS) // 3
    write_graph(
        "data", [range(0, ROWS, 3), range(1, ROWS, 3)], graph=graphs, **idle_columns(random)
    )
    own = {"about": prose(random, labels), "title": idle_columns(random, 200)["name"]}
    write("data/graphs.csv", graph=range(200), label=labels, **own)
    found = kinds(cugat, "data") | kinds(cugat, "data", key="graph_columns")
    assert [found[name] for name in ("about", "title", "name")] == ["text", "ignored", "ignored"]
    assert cugat.json("train", "data", *QUICK, "--batch-size", 16)["test_metric_mean"] > 0.9


def test_text_of_links(cugat, random):
    clubs, sources = np.arange(ROWS) % 2, random.integers(ROWS, size=5 * ROWS)
    edges = [sources, (sources + 2 * random.integers(1, ROWS // 2, size=5 * ROWS)) % ROWS]
    write_graph("data", edges, about=prose(random, clubs), **idle_columns(random))
    found = kinds(cugat, "data", "--task", "links")
    assert [found[name] for name in ("about", "name", "token")] == ["text", "ignored", "ignored"]


def test_text_of_related_tables_is_of_the_training_period(cugat, random):
    """Each week's label follows from the customer's last review."""
    weeks, customers = np.divmod(np.arange(ROWS), 40)
    labels = random.integers(2, size=ROWS)
    days = np.datetime64("2024-01-01") + 7 * weeks
    text = [
        f"{t} {'novelty' * int(w > 12)}" for t, w in zip(prose(random, labels), weeks, strict=True)
    ]
    write("db/customers.csv", customer_id=range(40), name=idle_columns(random, 40)["name"])
    idle = idle_columns(random)["name"]
    write("db/reviews.csv", customer_id=customers, date=days, body=text, clerk=idle)
    write("db/churn.csv", customer_id=customers, date=days + 2, label=labels)
    printed = cugat("info", "db").stdout
    assert "'body': text, " in printed and "'clerk': ignored" in printed
    options = ("--epochs", 40, "--threads", 1, "--no-baselines", "--fanout", "1,1", "--save", "m")
    assert cugat.json("train", "db", *options)["test_metric_mean"] > 0.95
    assert b"body:term=" in Path("m").read_bytes() and b"novelty" not in Path("m").read_bytes()
