"""fit on related tables: DataFrames, Parquet, SQLite and HeteroData give what CSV files do."""

import json
import sqlite3
import subprocess

import numpy as np
import pytest
import torch
from frames import fit, history, pd
from related import make_hetero_data, make_tables, write_tables

pa = pytest.importorskip("pyarrow")
QUICK = {"epochs": 2, "width": 8, "heads": 2, "baselines": False, "report": False}

pytestmark = pytest.mark.filterwarnings("ignore:the model predicts one class")


def quick(data, **options):
    return fit(data, **QUICK | options)


@pytest.fixture(scope="module")
def dated():
    return quick(make_tables(), baselines=True, report=True)


def as_sqlite(tables, folder):
    with sqlite3.connect(folder / "shop.db") as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False)
    connection.close()
    return folder / "shop.db"


@pytest.mark.parametrize("has_dates", [False, True])
def test_every_form_gives_the_results_of_csv_files(tmp_path, has_dates):
    tables = make_tables(has_dates)
    expected = quick(write_tables(tables, tmp_path / "csv"))
    parquet = write_tables(tables, tmp_path / "parquet", "parquet")
    for data in (
        tables,
        tables | {"customers": tables["customers"].set_index("customer_id")},
        {name: pa.table(frame) for name, frame in tables.items()},
        {name: parquet / f"{name}.parquet" for name in tables},
        parquet,
        as_sqlite(tables, tmp_path),
    ):
        result = quick(data)
        assert history(result) == history(expected)
        assert result.schema == expected.schema
        assert np.array_equal(result.predict().iloc[:, 1:], expected.predict().iloc[:, 1:])


def test_predictions_have_the_callers_keys_and_dtypes(dated):
    questions, frame = make_tables()["churn"], dated.predict()
    pd.testing.assert_frame_equal(
        frame.index.to_frame(index=False), questions[["customer_id", "date"]].reset_index(drop=True)
    )
    assert frame["class"].dtype == bool
    assert dated.embeddings().index.equals(frame.index) and dated.embeddings().shape[1] == 8
    assert {"without_orders", "without_customers", "no_graph"} <= dated.baselines.keys()
    assert "orders.customer_id" in dated.report


def test_a_result_keeps_its_own_copy():
    tables = make_tables(dated=False)
    result = quick(tables)
    before = result.predict()
    tables["customers"].loc[:, "customer_id"] = "x"
    tables["orders"].loc[:, "price"] = 0.0
    pd.testing.assert_frame_equal(result.predict(), before)


def test_new_questions_and_a_later_dump(dated):
    tables, before = make_tables(), dated.predict()
    later = tables["orders"].assign(
        order_id=lambda o: o["order_id"] + 1000, date=pd.Timestamp("2024-06-01")
    )
    tables["orders"] = pd.concat([tables["orders"], later])
    pd.testing.assert_frame_equal(dated.predict(tables, verbose=False), before)

    dates = [before.index[0][1], pd.Timestamp("2024-06-01"), pd.Timestamp("2024-06-02")]
    asked = pd.DataFrame({"customer_id": before.index[0][0], "date": dates})
    now, then = (
        dated.predict(t | {"churn": asked}, verbose=False) for t in (tables, make_tables())
    )
    assert now.index.get_level_values("date").tolist() == dates
    assert now.iloc[0].equals(before.iloc[0])
    assert (now.iloc[:, -1] == then.iloc[:, -1]).tolist() == [True, True, False]


@pytest.mark.parametrize("has_dates", [False, True])
def test_outputs_are_those_of_the_command(tmp_path, cli, has_dates):
    tables = make_tables(has_dates)
    result, folder = quick(tables), write_tables(tables, tmp_path / "csv")
    result.save(model := tmp_path / "model.safetensors")
    words = [cli, "predict", folder, "--model", model, "--device", "cpu"]
    outputs = ["--output", tmp_path / "p.csv", "--attention", tmp_path / "a.csv"]
    subprocess.run([*words, *outputs], check=True, capture_output=True)
    written, frame = pd.read_csv(tmp_path / "p.csv"), result.predict().reset_index()
    assert list(frame.columns) == list(written.columns)
    assert np.allclose(frame.iloc[:, -1], written.iloc[:, -1], atol=1e-5)

    written, frame = pd.read_csv(tmp_path / "a.csv", dtype={"source": str}), result.attention()
    assert list(frame.columns) == list(written.columns)
    for column in "relation", "source_table", "target_table", "layer", "head":
        assert frame[column].tolist() == written[column].tolist()
    assert np.array_equal(frame["weight"], written["weight"].astype(np.float32))
    # The command knows an order by its line, as nothing refers to one.
    own = {"customers": str, "products": int, "orders": lambda line: int(line[5:]) + 998}
    named = zip(written["source_table"], written["source"], strict=True)
    assert frame["source"].tolist() == [own[table](text) for table, text in named]
    assert not has_dates or set(frame["id"]) == set(result.predict().index)
    assert (
        result.attention(folder, verbose=False)["source"].astype(str).tolist()
        == written["source"].tolist()
    )


def test_a_schema_is_a_dict_text_or_a_path(tmp_path, dated):
    assert dated.schema["tables"]["orders"] == {
        "pkey": "order_id",
        "fkeys": {"customer_id": "customers", "product_id": "products"},
        "time_col": "date",
    }
    assert history(quick(make_tables(), schema=dated.schema)) == history(dated)
    text = "tables:\n  orders:\n    fkeys: {customer_id: customers}\n  products: {ignore: true}\n"
    (tmp_path / "schema.yaml").write_text(text)
    result = quick(make_tables(), schema=text)
    assert result.schema["tables"]["products"] == {"ignore": True}
    assert history(result) != history(dated)
    for schema in (
        tmp_path / "schema.yaml",
        str(tmp_path / "schema.yaml"),
        result.schema,
        json.dumps(result.schema),
    ):
        assert history(quick(make_tables(), schema=schema)) == history(result)
    assert history(quick(write_tables(make_tables(), tmp_path / "csv"), schema=text)) == history(
        result
    )


def test_categories_vectors_and_labels_keep_their_meaning():
    tables = make_tables(dated=False)
    customers, orders = tables["customers"], tables["orders"]
    customers["zone"] = pd.Categorical(np.arange(len(customers)) % 2 + 10)
    customers["taste"] = customers["secret"] = list(np.random.default_rng(0).random((30, 2)))
    customers["grade"] = pd.Categorical(customers.pop("label") * 2.5)
    orders["product_id"] = orders["product_id"].astype("category")
    result = quick(tables, label="customers.grade", ignore_column="secret")
    features = set(result.model.table_features["customers"])
    assert {"zone=10", "zone=11", "taste_0", "taste_1"} <= features and "secret_0" not in features
    assert result.schema["tables"]["orders"]["fkeys"]["product_id"] == "products"
    assert result.task == "classes" and set(result.predict()["class"]) <= {0, 2.5}


def test_wrong_tables_are_refused(tmp_path, dated):
    tables = make_tables()
    with pytest.raises(TypeError, match="'orders' must be a pandas DataFrame"):
        quick(tables | {"orders": [1, 2]})
    with pytest.raises(TypeError, match="name must be text"):
        quick(tables | {3: tables["orders"]})
    with pytest.raises(RuntimeError, match="orders"):
        dated.predict({name: frame for name, frame in tables.items() if name != "orders"})
    write_tables({"churn": tables.pop("churn")}, tmp_path)
    with pytest.raises(ValueError, match="'churn' only as text"):
        quick(write_tables(tables, tmp_path, "parquet"))


def tables_of(graph):
    """A HeteroData's tables and schema, as one would write them by hand."""
    tables, schema = {}, {}
    for name, store in graph.node_items():
        columns = {"id": range(store.num_nodes)} | {
            f"x_{n}": x for n, x in enumerate(store.x.double().T)
        }
        tables[name] = pd.DataFrame(columns | ({"time": store.time} if "time" in store else {}))
        schema[name] = {"pkey": "id"}
    tables["paper"]["label"] = graph["paper"].y.numpy()
    tables["paper"]["split"] = np.repeat(["train", "train", "val", "test"], 10)
    for (source, name, target), store in graph.edge_items():
        columns = {"source": store.edge_index[0], "target": store.edge_index[1]}
        columns |= {key: store[key].double() for key in ("time", "edge_attr") if key in store}
        tables[name] = pd.DataFrame(columns)
        schema[name] = {"pkey": None, "fkeys": {"source": source, "target": target}}
        schema[name]["timeless"] = "time" in graph["paper"] and len(columns) == 2
    return tables, {"tables": schema}


@pytest.mark.parametrize("timed", [False, True])
def test_hetero_data_gives_the_results_of_its_tables(tmp_path, timed):
    graph = make_hetero_data(timed)
    if timed:
        graph["writes"].time, graph["writes"].edge_attr = (
            torch.randint(1970, 2020, (70,)),
            torch.randn(70),
        )
    tables, schema = tables_of(graph)
    expected = quick(write_tables(tables, tmp_path), schema=schema, depth=2)
    graph["author"].y = torch.arange(15)  # No label is an input.
    result = quick(graph, label="paper.y", depth=2)
    assert history(result) == history(expected) and result.schema == expected.schema
    pd.testing.assert_frame_equal(result.predict(graph, verbose=False), expected.predict())
    with pytest.raises(ValueError, match=r"label='paper\.y' chooses one"):
        quick(graph)


def test_a_dated_node_sees_its_edges_that_have_no_time():
    graph = make_hetero_data(True)
    result = quick(graph, depth=2)
    assert result.schema["tables"]["writes"]["timeless"] and not result.warnings
    seen = result.attention()
    assert ((seen.relation == "writes") & (seen.target_table == "paper")).any()


def test_reverse_edge_types_are_not_doubled():
    transforms = pytest.importorskip("torch_geometric.transforms")
    graph = make_hetero_data()
    expected, both_ways = quick(graph), transforms.ToUndirected(merge=False)(graph.clone())
    assert len(both_ways.edge_types) == 4
    result = quick(both_ways)
    assert history(result) == history(expected)
    pd.testing.assert_frame_equal(result.predict(both_ways, verbose=False), expected.predict())

    graph["paper", "by", "author"].edge_index = graph["writes"].edge_index.flip(0, 1)
    assert history(quick(graph)) == history(expected)
    both_ways["writes"].edge_index = both_ways["writes"].edge_index[:, 1:]
    with pytest.raises(ValueError, match="is not the reverse of"):
        quick(both_ways)


def test_a_model_remembers_the_attribute_of_the_times():
    graph = make_hetero_data(timed=True)
    expected = quick(graph).predict()
    graph["paper"].year = graph["paper"].pop("time")
    result = quick(graph, time_column="year")
    pd.testing.assert_frame_equal(result.predict(graph, verbose=False), expected)


def test_links_take_the_other_tables_as_context(tmp_path):
    tables, options = (
        make_tables(),
        {"task": "links", "epochs": 2, "baselines": False, "report": False},
    )
    del tables["churn"]
    tables["orders"] = tables["orders"].dropna(subset="product_id")
    result, expected = fit(tables, **options), fit(write_tables(tables, tmp_path), **options)
    assert history(result) == history(expected)
    assert "customers.income" in result.model.feature_names
    best = result.predict(top=2, top_for=["c3", "c4"])
    assert best["node"].tolist() == ["c3", "c3", "c4", "c4"]
    assert set(best["neighbour"]) <= set(tables["products"]["product_id"])
    pd.testing.assert_frame_equal(best, expected.predict(top=2, top_for=["c3", "c4"]))
    scores = result.model.predict(tables, pairs=best, verbose=False)
    assert np.allclose(scores["score"], best["score"], atol=1e-5)


def test_links_of_one_edge_type():
    graph, kind = make_hetero_data(), ("author", "writes", "paper")
    graph[kind].edge_weight = torch.arange(70) % 2
    graph["paper", "rev_writes", "author"].edge_index = graph[kind].edge_index.flip(0)
    result = fit(graph, task="links", link_table=kind, epochs=2, baselines=False, report=False)
    assert "rev_writes" not in result.schema["tables"]
    authors, papers = graph[kind].edge_index.tolist()
    best = result.predict(graph, top=40, verbose=False)
    assert set(best["node"]) == set(authors) and set(best["neighbour"]) == set(papers)
    suggested = zip(best["node"], best["neighbour"], strict=True)
    assert set(zip(authors, papers, strict=True)).isdisjoint(suggested)
    cited = fit(graph, task="links", link_table="cites", epochs=2, baselines=False, report=False)
    assert set(cited.embeddings().index) == set(graph["cites"].edge_index.flatten().tolist())


def test_wrong_hetero_data_is_refused():
    graph = make_hetero_data()
    with pytest.raises(TypeError, match="takes no schema"):
        quick(graph, schema={"tables": {}})
    with pytest.raises(ValueError, match="no times called 'year'"):
        quick(graph, time_column="year")
    graph["writes"].edge_index[0, 0] = 15
    with pytest.raises(ValueError, match=r"writes.*outside the 15"):
        quick(graph)
