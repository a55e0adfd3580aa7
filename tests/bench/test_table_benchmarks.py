"""The data, the peer and the pages of the benchmarks of related tables, at tiny sizes."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from bench_support import BUILD, ROOT, shared_data

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
sys.path.insert(0, str(ROOT / "bench"))

import accuracy  # noqa: E402
import pandas as pd  # noqa: E402
import publish  # noqa: E402
import workloads  # noqa: E402
from common import databases, inputs, records  # noqa: E402
from jobs import cases, epoch_cases, table_cases  # noqa: E402
from pages import targets  # noqa: E402
from peers import table_epochs  # noqa: E402


def read(folder):
    return {file.stem: pd.read_csv(file) for file in folder.iterdir()}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return databases.shop(10_000, tmp_path_factory.mktemp("shop"))


@pytest.fixture
def undated(shop, tmp_path):
    """Its customers are labelled, and its products have no features, so they get vectors."""
    tables, folder = read(shop), tmp_path / "undated"
    folder.mkdir()
    customers, orders = tables["customers"], tables["orders"][:1500]
    customers.assign(label=customers.age % 3).to_csv(folder / "customers.csv", index=False)
    orders.drop(columns="date").to_csv(folder / "orders.csv", index=False)
    tables["products"][["product_id"]].to_csv(folder / "products.csv", index=False)
    return folder


def test_the_shop_has_its_rows_and_its_labels_are_the_next_orders(shop):
    tables = read(shop)
    sizes = {name: len(rows) for name, rows in tables.items()}
    assert sizes == {"orders": 9450, "customers": 400, "products": 50, "questions": 100}
    pairs = tables["questions"].reset_index().merge(tables["orders"], on="customer_id")
    days = (pd.to_datetime(pairs.date_y) - pd.to_datetime(pairs.date_x)).dt.days
    ordered = sorted(set(pairs["index"][days.between(0, databases.HORIZON - 1)]))
    assert np.flatnonzero(tables["questions"].label).tolist() == ordered
    assert 20 < len(ordered) < 80


def test_formula_1_before_2010_loses_just_the_later_races_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "DATA", shared_data())
    if not (inputs.DATA / databases.RELATIONAL).exists():
        pytest.skip("the related tables are not beside CUGAT_DATA")
    whole, early = (read(databases.formula_1("top3", tmp_path / str(y), y)) for y in (None, 2010))
    kept = whole["races"].raceId[whole["races"].date < "2010"]
    assert len(early) == 10 and 0 < len(kept) < len(whole["races"])
    for name, rows in whole.items():
        expected = rows[rows.raceId.isin(kept)] if "raceId" in rows else rows
        assert early[name].iloc[:, 0].tolist() == expected.iloc[:, 0].tolist()


@pytest.mark.filterwarnings("ignore:There exist node types")
def test_pyg_trains_our_model_of_tables_and_another_is_refused(undated, monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    problem = table_cases.problem(str(undated), cases.Settings("cpu", 1, undated, "", ""))
    run = {"compiled": False, "device": "cpu", "repeats": 1}
    assert table_epochs.measure(**problem, **run)["seconds"] > 0
    problem["data"]["relations"][0]["to"] = problem["data"]["relations"][0]["to"].roll(1)
    with pytest.raises(inputs.BenchError, match="its test loss is"):
        table_epochs.measure(**problem, **run)


def test_pyg_samples_our_trees(record_of, shop, python_with, monkeypatch):
    monkeypatch.setattr(epoch_cases, "COMMAND_SECONDS", 0)
    python = ("--pyg-python", python_with("PYG_PYTHON"))
    _, record = record_of(workloads, f"dated:{shop}", *python, "--eager-only", "--repeats", 1)
    assert [case["status"] for case in record["cases"]] == ["verified"] * 2, record["cases"]


def test_a_large_databases_figures_meet_their_targets(record_of, tmp_path):
    status, record = record_of(workloads, "shop:20000", "--repeats", 1)
    assert status == 0, record["cases"]
    tenth, load, train = record["cases"]
    for case in record["cases"]:
        case["name"] = targets.SHOP
    load["seconds"] = 13 * tenth["seconds"]
    records.write(tmp_path / "workloads-test.json", record)
    sections = publish.sections(tmp_path)
    assert f"| under 6 GB | {records.scaled(train['peak_bytes'], 'B')} |" in sections["targets"]
    assert "rows: time | at most 12 x | 13.0 x |" in sections["missed"]


def test_accuracy_is_published_beside_its_target(record_of, shop, tmp_path, monkeypatch):
    trial = replace(accuracy.TRIALS["related-dnf"], write=lambda _: shop)
    monkeypatch.setitem(accuracy.TRIALS, "related-dnf", trial)
    _, record = record_of(accuracy, "related-dnf", "--seeds", 1, "--epochs", 1)
    assert publish.sections(tmp_path)["related"] == "Not measured.\n"  # It was cut short.
    (case,) = record["cases"]
    case["most_epochs"], case["cugat"]["mean"] = None, 0.8
    records.write(tmp_path / "accuracy-test.json", record)
    sections = publish.sections(tmp_path)
    assert "| f1, dnf | ROC-AUC | 80.00 (1) |" in sections["related"]
    assert "| Related tables of f1, dnf: ROC-AUC | 83% | 80.00% |" in sections["missed"]
