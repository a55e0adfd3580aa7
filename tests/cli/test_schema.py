"""`info` and `--schema` for related tables, and the files that they must not lose."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from cli_support import read_csv, snapshot

TABLES = {
    "customers": "id,age\nann,34\nbob,51\neve,28\n",
    "orders": "customer_id,shop_id,date,total\nann,1,2024-01-05,3\nbob,1,2024-01-20,4\n",
    "churn": "customer_id,date,label\nann,2024-02-01,0\nbob,2024-02-01,1\n"
    "eve,2024-03-01,1\nann,2024-04-01,0\n",
}


@pytest.fixture
def shop():
    Path("shop").mkdir()
    for name, rows in TABLES.items():
        Path(f"shop/{name}.csv").write_text(rows)
    return Path("shop")


def test_info_prints_a_file_that_schema_takes_back(cugat, shop):
    printed = cugat("info", shop).stdout
    assert "fkeys: {customer_id: customers, shop_id: shop}\n    time_col: date\n" in printed
    assert "'orders': 2 rows, 1 feature, from 2024-01-05 to 2024-01-20" in printed
    (shop / "schema.yaml").write_text(printed)
    assert cugat("info", shop, "--schema", shop / "schema.yaml").stdout == printed

    info = cugat.json("info", shop)
    assert info["schema"]["tables"]["customers"] == {"pkey": "id", "fkeys": {}, "time_col": None}
    assert info["schema"]["tables"]["shop"] == {"from_keys": True}
    assert info["relations"]["orders.shop_id"] == {"from": "orders", "to": "shop", "pairs": 2}
    assert info["split"] == {"train": 2, "val": 1, "test": 1}


def test_info_needs_no_labels(cugat, shop):
    (shop / "churn.csv").unlink()
    result = cugat("info", shop)
    assert "time_col: date" in result.stdout
    assert "--label-column TABLE.COLUMN" in result.stderr
    assert cugat.json("info", shop, "--label-column", "customers.age")["labelled"] == 3


def test_a_doubt_shows_the_schema_that_settles_it(cugat, shop):
    (shop / "orders.csv").write_text(TABLES["orders"].replace("date", "updated_at"))
    result = cugat.run("info", shop)
    message, schema = result.stderr.split("\n", 1)
    assert (result.returncode, result.stdout) == (1, "")
    assert "'orders.updated_at' speaks of an update" in message
    Path("schema.yaml").write_text(schema)
    info = cugat.json("info", shop, "--schema", "schema.yaml")
    assert info["schema"]["tables"]["orders"]["time_col"] == "updated_at"


def test_predictions_beside_the_tables_are_no_table(cugat, shop):
    before = cugat("info", shop).stdout
    cugat("train", shop, "--epochs", 1, "--no-baselines", "--save", "model")
    for _ in range(2):
        outputs = ("--output", shop / "out.csv", "--attention", shop / "weights.csv")
        cugat("predict", shop, "--model", "model", *outputs)
    assert read_csv(shop / "out.csv")[2]["customer_id"] == "eve"
    assert cugat("info", shop).stdout == before


def test_no_input_is_overwritten_or_converted(cugat, shop):
    Path("schema.yaml").write_text("tables:\n")
    with contextlib.closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE customers (id, label)")
    before = snapshot()
    for data, file in (shop, shop / "orders.csv"), (shop, "schema.yaml"), ("shop.db", "shop.db"):
        error = cugat.error("train", data, "--schema", "schema.yaml", "--save", file)
        assert "would overwrite" in error
    assert "cannot be converted" in cugat.error("convert", shop, "arrays")
    assert snapshot() == before
