"""Related tables, through their files: the future reaches nothing, and the options work."""

import collections
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_resumes, read_csv, read_tensors
from report_support import report
from tables_support import Shop, day, telltale, without, write_sqlite, write_tables

ONE_THREAD = ("--threads", 1)
SMALL = (*ONE_THREAD, "--width", 16)
QUICK = (*SMALL, "--epochs", 2, "--no-baselines")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop().write(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def trained(cugat, shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shop.safetensors"
    return path, cugat.json("train", shop, *SMALL, "--epochs", 3, "--save", path)


def answers(cugat, data, model="model"):
    """The bits of the logits and of the last hidden layer, by each question's cells."""
    files = ("--output", "out.csv", "--logits", "logits.npy", "--embeddings", "hidden.npy")
    cugat("predict", data, "--model", model, *ONE_THREAD, *files)
    values = np.hstack([np.load("logits.npy"), np.load("hidden.npy")])
    assert np.isfinite(values).all()
    found = collections.defaultdict(set)
    for row, own in zip(read_csv("out.csv"), values, strict=True):
        found[row["customer_id"], row["date"]].add(own.tobytes())
    return found


@pytest.mark.parametrize(
    ("seed", "options"),
    [
        (0, ()),
        (1, ()),
        (2, ("--attention", "dot", "--fanout", "3,3,2,2")),
        (3, ("--attention", "gatv2", "--fanout", "all,all,2")),
    ],
)
def test_no_row_at_or_after_a_question_changes_a_bit_of_its_answer(cugat, seed, options):
    shop = Shop(seed, offers=seed % 2)
    cugat("train", shop.write(), *QUICK, *options, "--save", "model")
    before = answers(cugat, "shop")
    assert len(set.union(*before.values())) > len(before) / 2

    questions = sorted(shop.tables["churn"], key=lambda row: row["date"])
    for asked in questions[140:20:-30]:  # From the test period back into that of training.
        time = asked["date"]
        asked["label"] = {"no": "yes", "yes": "no"}[asked["label"]]
        shop.rewrite_from(
            time, lambda row, asked=asked, time=time: row is asked or row["date"] < time
        )
        after = answers(cugat, shop.write())
        earlier = [key for key in before if key[1] < time]
        assert len(earlier) > 20
        assert all(before[key] <= after[key] for key in [*earlier, (asked["customer_id"], time)])
        assert any(before[key].isdisjoint(after[key]) for key in before if key in after)


WAYS = ["one hop", "two hops", "a count", "an inherited time", "their existence"]
# With 300 customers to test, chance has a deviation of 0.034.
CHANCE = pytest.approx(0.5, abs=0.11)


def score_of_telltale(cugat, way, shift):
    data = write_tables("data", telltale(way, shift))
    fanout = ("--fanout", "2,2") if way == "a count" else ()
    train = ("train", data, *SMALL, "--epochs", 25, "--lr", 0.01, "--no-baselines", *fanout)
    return cugat.json(*train)["runs"][0]["test_roc_auc"]


@pytest.mark.parametrize("way", WAYS)
def test_a_label_that_shows_from_its_own_day_on_is_not_learned(cugat, way):
    assert score_of_telltale(cugat, way, lambda random: random.choice([0, 0, 0, 1, 5])) == CHANCE
    assert score_of_telltale(cugat, way, lambda random: -1) > 0.95


def test_the_labels_of_other_questions_are_no_input_on_any_day(cugat):
    assert score_of_telltale(cugat, "their labels", lambda random: random.integers(-1, 2)) == CHANCE


@pytest.mark.parametrize("seed", [0, 1])
def test_no_row_after_validation_changes_a_bit_of_the_model(cugat, seed):
    shop, last = Shop(seed, offers=seed % 2), day(80, 12)
    asked = [row for row in shop.tables["churn"] if row["date"] < last]

    def train(name):
        # The file's order settles that of two questions with the same keys and time.
        shop.tables["churn"] = asked + [row for row in shop.tables["churn"] if row["date"] >= last]
        for row in shop.tables["churn"]:
            held_out = "val" if row["date"] < last else "test"
            row["split"] = "train" if row["date"] < day(60) else held_out
        run = cugat.json("train", shop.write(), *QUICK, "--save", name)["runs"][0]
        weights = {key: tensor.tobytes() for key, tensor in read_tensors(name).items()}
        return weights, run["history"], run["test_loss"]

    before = train("before")
    shop.rewrite_from(last, lambda row: row["date"] < last, new_customers=0)
    after = train("after")
    assert after[:2] == before[:2]
    assert after[2] != before[2]


def test_predict_repeats_the_scores_of_train(cugat, shop, trained):
    model, result = trained
    scores = {key: value for key, value in result["runs"][0].items() if key.startswith("test_")}
    assert len(scores) == 6
    for data in shop, write_sqlite("shop.db", Shop().tables):
        again = cugat.json("predict", data, "--model", model, *ONE_THREAD)
        assert {key: again[key] for key in scores} == scores


def test_a_later_dump_answers_for_new_rows_with_or_without_labels(cugat, trained):
    shop, model = Shop(), trained[0]
    old = shop.tables["churn"][0]["customer_id"]
    shop.tables["customers"].append({"id": "new", "age": 500, "town": "gold"})
    keys = [(customer, day(number)) for customer in (old, "new") for number in (120, 140)]
    shop.tables["churn"] += [{"customer_id": key, "date": date, "label": ""} for key, date in keys]
    before = answers(cugat, shop.write(), model)
    score = cugat.json("predict", "shop", "--model", model, *ONE_THREAD)["test_loss"]
    assert score == trained[1]["runs"][0]["test_loss"]

    order = {"id": "next", "customer_id": "new", "date": day(130), "shop_id": "far"}
    shop.tables["orders"].append({**order, "total": 3, "tags": "odd|gift"})
    shop.tables["churn"] = without(shop.tables["churn"][-4:], "label")
    after = answers(cugat, shop.write(), model)
    assert list(after) == keys
    assert [after[key] == before[key] for key in keys] == [True, True, True, False]


def test_the_outputs_name_rows_by_their_tables_and_keys(cugat, shop, trained):
    files = ("--output", "out.csv", "--attention", "weights.csv")
    cugat("predict", shop, "--model", trained[0], *ONE_THREAD, *files)
    rows, source = read_csv("out.csv"), Shop()
    assert list(rows[0]) == ["customer_id", "date", "class", "p_no", "p_yes"]
    assert without(rows, "class", "p_no", "p_yes") == without(source.tables["churn"], "label")
    assert all(float(row["p_" + row["class"]]) >= 0.5 for row in rows)

    edges = read_csv("weights.csv")
    header = "id,relation,source_table,source,target_table,target,layer,head,weight"
    assert ",".join(edges[0]) == header
    orders = {row["id"]: row for row in source.tables["orders"]}
    sums = collections.Counter()
    for edge in edges:
        if (edge["source_table"], edge["target_table"]) == ("orders", "customers"):
            order, (customer, time) = orders[edge["source"]], edge["id"].split("@")
            assert edge["relation"] == "orders.customer_id"
            assert order["customer_id"] == edge["target"] == customer
            assert order["date"][:10] <= time[:10]
            sums[edge["id"], edge["layer"], edge["head"]] += float(edge["weight"])
    assert len(sums) > 400
    assert list(sums.values()) == pytest.approx([1] * len(sums), abs=1e-5)


def test_the_scores_and_the_report_show_which_tables_count(cugat):
    name, tables = "<b>&\"x'", telltale("one hop", lambda random: -1)
    tables[name] = tables.pop("orders")
    tables["visits"] = [{**row, "total": 1} for row in without(tables[name], "id")]
    train = ("train", write_tables("data", tables), *SMALL, "--epochs", 25, "--lr", 0.01)
    baselines = cugat.json(*train)["baselines"]
    scores = {key: value["test_roc_auc"] for key, value in baselines.items()}
    assert scores.pop("without_visits") > 0.95
    others = ("no_graph", "constant", "without_customers", f"without_{name}")
    assert scores == dict.fromkeys(others, CHANCE)

    page = report(cugat, *train)
    rows = page.card("Without each table").findall("table/tbody/tr")
    shown = {row.find("th").text: float(row.find("td").text) for row in rows}
    assert list(shown)[-1] == "visits"
    expected = {key: baselines[f"without_{key}"]["test_roc_auc"] for key in shown}
    assert set(shown) == {"customers", "visits", name}
    assert shown == pytest.approx(expected, abs=1e-3)
    rows = page.card("Attention by relation").findall("table/tbody/tr")
    assert {tuple(cell.text for cell in row[:3]) for row in rows} == {
        ("churn.customer_id", "churn", "1.0"),
        ("visits.customer_id", "customers", "2.0"),
        (f"{name}.customer_id", "customers", "2.0"),
    }


@pytest.mark.parametrize("dated", [True, False])
def test_a_run_resumes(cugat, dated):
    assert_resumes(cugat, (Shop() if dated else Shop().undated()).write(), *SMALL)


def test_init_starts_from_the_model(cugat, shop, trained):
    model, result = trained
    train = ("train", shop, *ONE_THREAD, "--no-baselines", "--init", model)
    assert (
        cugat.json(*train, "--epochs", 0)["runs"][0]["test_loss"] == result["runs"][0]["test_loss"]
    )
    cugat(*train, "--epochs", 2, "--save", "further")
    first, further = read_tensors(model), read_tensors("further")
    assert first.keys() == further.keys()
    assert 0 < np.abs(further["head.weight"] - first["head.weight"]).max() < 0.05


def test_several_runs_are_those_of_their_seeds(cugat, shop):
    runs = cugat.json("train", shop, *QUICK, "--runs", 2)["runs"]
    alone = cugat.json("train", shop, *QUICK, "--seed", 1)["runs"][0]
    assert runs[0]["history"] != runs[1]["history"] == alone["history"]


def test_tuning_saves_the_model_that_it_scores(cugat, shop):
    result = cugat.json("train", shop, *QUICK, "--tune", "--save", "model")
    again = cugat.json("predict", shop, "--model", "model", *ONE_THREAD)
    assert again["test_loss"] == result["runs"][0]["test_loss"]


@pytest.mark.parametrize(
    ("task", "labels", "columns"),
    [
        ("regression", lambda y: {"label": 100.5 + 20 * y}, ["predicted_label"]),
        (
            "multilabel",
            lambda y: {"label_a": y, "label_b": 1 - y, "label_c": y},
            ["p_label_a", "p_label_b", "p_label_c"],
        ),
    ],
)
def test_other_labels_are_learned(cugat, task, labels, columns):
    tables = telltale("one hop", lambda random: -1)
    truth = [labels(row.pop("label")) for row in tables["churn"]]
    tables["churn"] = [{**row, **own} for row, own in zip(tables["churn"], truth, strict=True)]
    train = ("train", write_tables("data", tables), *SMALL, "--epochs", 25, "--lr", 0.01)
    assert cugat.json(*train, "--no-baselines", "--save", "model")["task"] == task
    cugat("predict", "data", "--model", "model", *ONE_THREAD, "--output", "out.csv")
    predicted = np.array([[float(row[key]) for key in columns] for row in read_csv("out.csv")])
    expected = np.array([list(own.values()) for own in truth])
    assert np.abs(predicted - expected)[300:].mean() < 0.2 * expected.std()


def test_undated_tables_take_trees_only_with_a_fanout(cugat):
    data = Shop().undated().write()
    for options, first in ((), "relation"), (("--fanout", "2,2"), "id"):
        result = cugat.json("train", data, *QUICK, *options, "--save", "model")
        again = cugat.json("predict", data, "--model", "model", *ONE_THREAD, "--attention", "a.csv")
        assert again["test_loss"] == result["runs"][0]["test_loss"]
        assert Path("a.csv").read_text().startswith(first + ",")
    edges = [edge for edge in read_csv("a.csv") if edge["source_table"] == "orders"]
    rows = collections.Counter((edge["id"], edge["layer"], edge["head"]) for edge in edges)
    assert set(rows.values()) == {2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--label-inputs", "--label-inputs needs the whole database in each step"),
        ("--node-vectors", "--node-vectors is for one graph"),
        ("--directed", "--directed is for one graph"),
        ("--hops 2", "--hops is for one graph"),
        ("--attention gcn", "--attention gcn is for one graph"),
        ("--normalize rows", "--normalize rows is for one graph"),
        ("--report page.html --report-node c1", "--report-node is for one graph"),
        ("--preset cora", "related tables need a general model"),
        ("--folds 3", "a fold would train on its own future"),
        ("--fanout all,all,all,all,all,all,all,all,all,all", "lower --fanout or --depth"),
    ],
)
def test_options_that_do_not_suit_tables_are_refused(cugat, shop, options, message):
    assert message in cugat.error("train", shop, *ONE_THREAD, "--epochs", 1, *options.split())
