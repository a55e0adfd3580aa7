"""Importances, --explain, and the warnings about a deciding column and a low test."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from cli_support import interrupt_when, read_csv, write_shapes
from tables_support import Shop, day, write_tables

TRAIN = ("--epochs", 60, "--depth", 2, "--no-baselines", "--no-label-inputs", "--threads", 1)
UNTRAINED = ("--epochs", 0, "--depth", 1, "--no-label-inputs", "--threads", 1)
PARTS = ("train", "train", "train", "val", "test")


def patients(count=500, seed=0, contacts=3):
    """A patient is ill who is old, or who has met a carrier. Only some of the others are that."""
    random = np.random.default_rng(seed)
    nodes, edges = [], []
    for patient in range(count):
        met = [f"c{patient}_{contact}" for contact in range(contacts)]
        carriers = [name for name in met if random.random() < 0.1]
        for name in (f"p{patient}", *met):
            row = {"id": name, "age": int(random.integers(20, 80))}
            row |= {"town": random.choice(["Ayr", "Ely", "Rye"]), "carrier": int(name in carriers)}
            row |= {"height": round(random.normal(170, 9), 1), "label": "", "split": ""}
            nodes.append(row)
        own = nodes[-1 - contacts]
        own["label"] = "ill" if own["age"] >= 62 or carriers else "well"
        own["split"] = PARTS[patient % 5]
        edges += [
            {"source": name, "target": own["id"], "hours": round(random.random(), 2)}
            for name in met
        ]
    return {"nodes": nodes, "edges": edges}


def names(rows):
    return [row["name"] for row in rows]


def explain(cugat, data, model, item):
    result = cugat.json("predict", data, "--model", model, "--explain", item, "--threads", 1)
    (explanation,) = result["explanations"]
    return explanation


def predicted(cugat, tables, model, column, **key):
    cugat("predict", write_tables("changed", tables), "--model", model, "--output", "rows.csv")
    (row,) = (row for row in read_csv("rows.csv") if key.items() <= row.items())
    return float(row[column])


def without_node(tables, name):
    return {
        "nodes": [row for row in tables["nodes"] if row["id"] != name],
        "edges": [row for row in tables["edges"] if name not in (row["source"], row["target"])],
    }


def warnings_of(cugat, tables, *words):
    result = cugat.json("train", write_tables("data", tables), *UNTRAINED, *words)
    return [warning for warning in result["warnings"] if "all but decides" in warning]


@pytest.fixture(scope="module")
def ward(cugat, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    data, model = write_tables(folder / "data", patients()), folder / "model"
    return data, model, cugat.json("train", data, *TRAIN, "--save", model)


def cases(tables):
    """The test's patients, each with its age and the carriers that it has met."""
    carriers = [row["id"] for row in tables["nodes"] if row["carrier"]]
    return [
        (row["id"], row["age"], [c for c in carriers if c.startswith(f"c{row['id'][1:]}_")])
        for row in tables["nodes"]
        if row["split"] == "test"
    ]


def test_the_importances_put_the_causes_first(ward):
    _, _, result = ward
    importances = result["importances"]
    assert (importances["metric"], importances["items"]) == ("roc_auc", 100)
    inputs = importances["inputs"]
    assert set(names(inputs[:3])) == {"age", "carrier", "edges"}
    assert set(names(inputs[3:])) == {"town", "height", "edges.hours"}
    assert all(each["drop"] > 0.1 and each["loss"] > 0 for each in inputs[:3])
    assert all(abs(each["drop"]) < 0.02 for each in inputs[3:])
    assert result["warnings"] == []


def test_an_explanation_puts_the_cause_first(cugat, ward):
    data, model, _ = ward
    infected = [case for case in cases(patients()) if case[1] < 50 and len(case[2]) == 1]
    old = [case for case in cases(patients()) if case[1] > 70 and not case[2]]
    for patient, _, (carrier,) in infected[:3]:
        explanation = explain(cugat, data, model, patient)
        first = explanation["effects"][:2]
        assert (explanation["output"], explanation["untried"]) == ("ill", 0)
        assert {(each["name"], each["hops"]) for each in first} == {(carrier, 1), ("carrier", 1)}
        assert all(each["effect"] > 0.5 for each in first)
    for patient, age, _ in old[:3]:
        first = explain(cugat, data, model, patient)["effects"][0]
        assert (first["name"], first["value"], first["hops"]) == ("age", str(age), 0)
        assert first["effect"] > 0.5
    assert min(len(infected), len(old)) >= 3

    patient, _, (carrier,) = infected[0]
    shown = cugat("predict", data, "--model", model, "--explain", patient).stdout
    assert f"\nexplain   '{patient}': 'ill' has the probability " in shown
    assert f"  the neighbour '{carrier}'\n" in shown
    assert "no node has the id 'nobody'" in cugat.error(
        "predict", data, "--model", model, "--explain", "nobody"
    )


def test_a_hub_is_searched_for_its_one_carrier(cugat, ward):
    tables = patients(1, contacts=1000)
    for row in tables["nodes"]:
        row |= {"age": 30, "carrier": int(row["id"] == "c0_234"), "label": "", "split": ""}
    explanation = explain(cugat, write_tables("hub", tables), ward[1], "p0")
    neighbours = [each for each in explanation["effects"] if each["kind"] == "neighbour"]
    assert neighbours[0]["name"] == "c0_234"
    assert len(neighbours) + explanation["untried"] == 1000 and len(neighbours) < 500


def sparse_graph(count=150, seed=1):
    """The label is a number that neighbours share. Some nodes have none."""
    random = np.random.default_rng(seed)
    nodes = [
        {"id": f"n{n}", "x": round(random.normal(), 2), "label": n / 7, "split": PARTS[n % 5]}
        | ({"label": "", "split": ""} if n % 11 == 0 else {})
        for n in range(count)
    ]
    edges = [
        {"source": f"n{n}", "target": f"n{(n + step) % count}", "w": round(random.random(), 2)}
        for n in range(count)
        for step in random.choice([-3, -2, -1, 1, 2, 3], 2)
    ]
    return {"nodes": nodes, "edges": edges}


@pytest.mark.parametrize(
    "words",
    [
        ("--depth", 2, "--label-inputs"),
        ("--depth", 2, "--directed", "--no-label-inputs"),
        ("--depth", 2, "--bidirectional", "--node-vectors", "--no-label-inputs"),
        ("--preset", "gcn", "--hops", 2),
    ],
)
def test_an_effect_is_what_removing_the_neighbour_changes(cugat, words):
    tables = sparse_graph()
    data = write_tables("data", tables)
    cugat("train", data, *words, "--epochs", 10, "--no-baselines", "--save", "model")
    for node in "n20", "n22", "n24":  # For training, with no label, and for the test.
        explanation = explain(cugat, data, "model", node)
        neighbours = [each for each in explanation["effects"] if each["kind"] == "neighbour"]
        for each in neighbours[:1] + neighbours[-1:]:
            changed = without_node(tables, each["name"])
            after = predicted(cugat, changed, "model", "predicted_label", id=node)
            assert each["effect"] == pytest.approx(explanation["value"] - after, abs=1e-4)
    assert neighbours


def test_known_labels_are_among_the_reasons(cugat):
    tables = sparse_graph()
    data = write_tables("data", tables)
    words = ("--depth", 1, "--label-inputs", "--epochs", 100, "--no-baselines")
    result = cugat.json("train", data, *words, "--save", "model")
    assert set(names(result["importances"]["inputs"][:2])) == {"edges", "known labels"}

    explanation = explain(cugat, data, "model", "n24")
    labels = [each for each in explanation["effects"] if each["kind"] == "labels"]
    rows = {row["id"]: row for row in tables["nodes"]}
    assert {rows[name]["split"] for name in names(labels)} == {"train"}
    assert float(labels[0]["value"]) == pytest.approx(rows[labels[0]["name"]]["label"], 1e-5)
    rows[labels[0]["name"]] |= {"label": "", "split": ""}
    after = predicted(cugat, tables, "model", "predicted_label", id="n24")
    assert labels[0]["effect"] == pytest.approx(explanation["value"] - after, abs=1e-4)


def test_a_graph_is_explained_by_its_nodes(cugat):
    data = write_shapes(
        "data", {"label": lambda g: ("path", "ring")[g % 2], "batch": lambda g: g % 3}
    )
    result = cugat.json("train", data, "--epochs", 60, "--no-baselines", "--save", "model")
    inputs = result["importances"]["inputs"]
    assert inputs[0]["name"] == "edges"
    assert set(names(inputs)) == {"edges", "atom", "batch", "edges.bond"}

    explanation = explain(cugat, data, "model", "g7")
    effects = {each["name"]: each for each in explanation["effects"]}
    assert effects.keys() == {"atom", "batch", "edges.bond", *(f"n7_{n}" for n in range(6))}
    assert effects["batch"]["value"] == "1"
    tables = {name: read_csv(data / f"{name}.csv") for name in ("nodes", "edges", "graphs")}
    tables |= without_node(tables, "n7_2")
    after = predicted(cugat, tables, "model", "p_" + explanation["output"], graph="g7")
    assert effects["n7_2"]["effect"] == pytest.approx(explanation["value"] - after, abs=1e-5)


def complaints(seed=0, customers=300):
    """A customer leaves who has had a late order. There are orders after the question too."""
    random = np.random.default_rng(seed)
    tables = {"customers": [], "orders": [], "churn": []}
    for number in range(customers):
        name = f"c{number}"
        tables["customers"].append({"id": name, "age": int(random.integers(20, 80))})
        orders = [
            {"id": f"o{number}_{order}", "customer_id": name, "date": day(5 * order + number % 4)}
            | {"late": int(random.random() < 0.2), "total": round(random.uniform(1, 9), 2)}
            for order in range(5)
        ]
        tables["orders"] += orders
        left = any(order["late"] for order in orders[:3])
        tables["churn"].append(
            {"customer_id": name, "date": day(14), "label": int(left), "split": PARTS[number % 5]}
        )
    return tables


def test_related_rows_are_reasons_and_later_ones_never(cugat):
    tables = complaints()
    data = write_tables("data", tables)
    words = ("--epochs", 30, "--depth", 2, "--lr", 0.01, "--no-baselines", "--save", "model")
    result = cugat.json("train", data, *words)
    inputs = result["importances"]["inputs"]
    columns = [each for each in inputs if each["kind"] == "column"]
    assert names(columns)[0] == "orders.late"
    assert set(names(inputs[3:])) == {"orders.total", "customers.age"}
    assert "'orders.late' of the related rows alone" in result["warnings"][-1]

    orders = tables["orders"]
    first = next(
        n for n in range(20, len(orders), 25) if sum(o["late"] for o in orders[n : n + 3]) == 1
    )
    customer = orders[first]["customer_id"]
    late = next(n for n in range(first, first + 3) if orders[n]["late"])
    explanation = explain(cugat, data, "model", f"{customer},{day(14)}")
    rows = [each for each in explanation["effects"] if each["name"].startswith("orders:")]
    assert sorted(names(rows)) == sorted(f"orders:line {n + 2}" for n in range(first, first + 3))
    assert (rows[0]["name"], rows[0]["value"]) == (f"orders:line {late + 2}", orders[late]["date"])
    assert rows[0]["effect"] > 0.5

    for order in orders:
        if order["date"] >= day(14):
            order |= {"late": 1 - order["late"], "total": 100}
    assert explain(cugat, write_tables("later", tables), "model", explanation["id"]) == explanation


def test_a_tree_without_a_row_takes_the_next(cugat):
    tables = Shop().tables
    data = write_tables("data", tables)
    cugat("train", data, "--fanout", "2,2,2", "--epochs", 1, "--no-baselines", "--save", "model")
    question = max(tables["churn"], key=lambda row: row["date"])
    key = {"customer_id": question["customer_id"], "date": question["date"]}
    explanation = explain(cugat, data, "model", ",".join(key.values()))
    first = next(each for each in explanation["effects"] if each["name"].startswith("orders:"))
    order = first["name"].removeprefix("orders:")
    tables["orders"] = [row for row in tables["orders"] if row["id"] != order]
    tables["items"] = [row for row in tables["items"] if row["order_id"] != order]
    after = predicted(cugat, tables, "model", "p_" + explanation["output"], **key)
    assert first["effect"] == pytest.approx(explanation["value"] - after, abs=1e-5)
    assert abs(first["effect"]) > 1e-4


def test_undated_tables_are_explained_by_labels_too(cugat):
    members = [
        {"id": f"m{n}", "club_id": f"k{n // 10}", "label": n // 10 + n % 3, "split": PARTS[n % 5]}
        | {"active": n % 2}  # With no feature they would be questions, which no row sees.
        for n in range(400)
    ]
    tables = {"members": members[::-1], "clubs": [{"id": f"k{n}", "fee": 5} for n in range(40)]}
    data = write_tables("data", tables)
    words = ("--task", "regression", "--label-inputs", "--epochs", 60, "--no-baselines")
    inputs = cugat.json("train", data, *words, "--save", "model")["importances"]["inputs"]
    assert set(names(inputs[:2])) == {"known labels", "members.club_id"}

    explanation = explain(cugat, data, "model", "m14")
    labels = [each for each in explanation["effects"] if each["kind"] == "labels"]
    assert set(names(labels)) == {f"members:m{n}" for n in (10, 11, 12, 15, 16, 17)}
    member = members[int(labels[0]["name"].removeprefix("members:m"))]
    assert labels[0]["value"] == str(member["label"])
    member |= {"label": "", "split": ""}
    after = predicted(cugat, tables, "model", "predicted_label", id="m14")
    assert labels[0]["effect"] == pytest.approx(explanation["value"] - after, abs=1e-4)


def wide_table(columns):
    random = np.random.default_rng(0)
    cells = random.integers(2, size=(500, columns))
    nodes = [
        {"id": n, "label": "ny"[row[77]], "split": PARTS[n % 5]}
        | {f"x{column}": cell for column, cell in enumerate(row)}
        for n, row in enumerate(cells.tolist())
    ]
    return {"nodes": nodes, "edges": [{"source": 0, "target": 1}]}


def test_many_columns_are_narrowed_down(cugat):
    result = cugat.json("train", write_tables("data", wide_table(400)), *TRAIN)
    inputs = names(result["importances"]["inputs"])
    assert inputs[0] == "x77" and len(inputs) < 200
    sizes = [int(n.split("(")[1].split()[0]) if "(" in n else 1 for n in inputs if n != "edges"]
    assert sum(sizes) == 400


def test_a_trial_has_importances_only_if_asked(cugat, data):
    assert "importances" not in cugat.json("train", data, "--epochs", 3)
    assert "importances" not in cugat.json("train", data, "--epochs", 30, "--no-importances")
    shown = cugat("train", data, "--epochs", 3, "--importances").stdout
    assert "\nimportant the accuracy lost on 15 validation nodes " in shown
    assert all(f"%  '{column}'\n" in shown for column in "abcd")


def test_links_are_judged_by_the_columns_of_their_ends(cugat):
    random = np.random.default_rng(0)
    nodes = [{"id": n, "club": f"k{n % 8}", "noise": round(random.normal(), 2)} for n in range(400)]
    edges = [
        {"source": n, "target": (n + 8 * int(random.integers(1, 50))) % 400}
        for n in [*range(400)] * 2
    ]
    words = ("--task", "links", "--decoder", "dot", "--no-node-vectors", "--epochs", 40)
    data = write_tables("data", {"nodes": nodes, "edges": edges})
    club, noise = cugat.json("train", data, *words, "--save", "model")["importances"]["inputs"]
    assert (club["name"], noise["name"]) == ("club", "noise") and club["drop"] > 0.1
    assert "--explain" in cugat.error("predict", data, "--model", "model", "--explain", 1, status=2)


def test_an_interruption_of_the_importances_keeps_the_model(cugat):
    data = write_tables("data", wide_table(1000))
    words = ("train", data, "--epochs", 1, "--no-baselines", "--importances", "--save", "model")
    status, output = interrupt_when(cugat, "importances ", signal.SIGINT, *words, "--json")
    result = json.loads(output)
    assert status == 128 + signal.SIGINT and Path("model").exists()
    assert "there are no importances: interrupted" in result["notes"]
    assert result["runs"][0]["finished"]


@pytest.mark.parametrize(
    "leak",
    [
        lambda ill, random: round(ill * 5 + random.random(), 3),
        lambda ill, random: random.choice(["ward", "bed"] if ill else ["home", "work"]),
        lambda ill, random: round(random.random(), 3) if ill else "",
        lambda ill, random: int(ill != (random.random() < 0.01)),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(cugat, leak):
    tables, random = patients(), np.random.default_rng(0)
    for row in tables["nodes"]:
        row["leak"] = leak(row["label"] == "ill", random)
    (warning,) = warnings_of(cugat, tables)
    assert warning.startswith("the column 'leak' alone all but decides the label: ")
    for row in tables["nodes"]:  # The test's labels play no part.
        if row["split"] == "test":
            row["label"] = "ill"
    assert warnings_of(cugat, tables) == [warning]


def test_so_is_one_of_a_neighbour_or_of_a_number(cugat):
    tables = patients()
    ill = {row["id"] for row in tables["nodes"] if row["label"] == "ill"}
    for row in tables["nodes"]:
        row["nurse"] = int(row["id"].endswith("_1") and f"p{row['id'][1:-2]}" in ill)
    (warning,) = warnings_of(cugat, tables)
    assert warning.startswith("the column 'nurse' of the neighbours alone ")

    tables = patients()
    for row in tables["nodes"]:
        row["label"] = row["label"] and np.exp(row["height"] / 10)
    (warning,) = warnings_of(cugat, tables)
    assert warning.startswith("the column 'height' alone ")


def test_ids_and_a_rare_class_raise_no_alarm(cugat):
    tables, random = patients(), np.random.default_rng(0)
    for number, row in enumerate(tables["nodes"]):
        row |= {"serial": int(random.integers(10**6)), "code": f"k{number}"}
    assert warnings_of(cugat, tables, "--column", "code=category") == []
    tables = patients(4000, contacts=1)
    for row in tables["nodes"]:
        row["label"] = row["label"] and ("ill" if random.random() < 0.03 else "well")
    assert warnings_of(cugat, tables) == []


@pytest.mark.parametrize(("shifted", "warned"), [(100, True), (4, False)])
def test_a_test_far_below_the_validation_is_warned_of(cugat, shifted, warned):
    tables = patients()
    for row in [row for row in tables["nodes"] if row["split"] == "test"][:shifted]:
        row["age"] = 100 - row["age"]
    result = cugat.json("train", write_tables("data", tables), *TRAIN, "--no-importances")
    (run,) = result["runs"]
    assert run["test_metric"] < run["val_metric"]
    assert any("the test is far below" in warning for warning in result["warnings"]) == warned


def test_text_and_lists_are_each_one_column(cugat):
    tables, random = patients(contacts=1), np.random.default_rng(0)
    words = ["slept", "well", "asked", "for", "tea", "walked", "the", "garden", "read", "letters"]
    for row in tables["nodes"]:
        said = [*random.choice(words, 6), *["fever"] * (row["label"] == "ill")]
        row |= {"remarks": " ".join(said), "diet": "|".join(random.choice(words[:5], 2, False))}
    kinds = ("--column", "remarks=text", "--column", "diet=list", "--importances")
    result = cugat.json("train", write_tables("data", tables), *UNTRAINED, *kinds)
    plain = {"age", "town", "carrier", "height", "edges", "edges.hours"}
    assert set(names(result["importances"]["inputs"])) == plain | {"remarks", "diet"}
    assert result["warnings"][-1].startswith("the column 'remarks' alone ")
