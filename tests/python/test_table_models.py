"""A loaded model of related tables gives the library's logits on tensors, and trains further."""

import pickle

import numpy as np
import pytest
import torch
from frames import fit, pd
from related import make_hetero_data, make_tables
from safetensors.torch import load_file

import cugat

pytestmark = pytest.mark.filterwarnings("ignore:the model predicts one class")


def trained(data, **options):
    return fit(
        data,
        **{"epochs": 3, "width": 15, "heads": 3, "baselines": False, "report": False} | options,
    )


def assert_chances(logits, frame):
    expected = torch.tensor(frame.filter(like="p_").to_numpy())
    torch.testing.assert_close(logits.double().softmax(1).cpu(), expected, atol=1e-5, rtol=0)


def moved(inputs, device):
    return {
        name: {k: t.to(device) for k, t in each.items()}
        if isinstance(each, dict)
        else each.to(device)
        for name, each in inputs.items()
    }


@pytest.mark.parametrize("attention", ["learned", "gatv2", "dot"])
@pytest.mark.parametrize(
    ("dated", "sizes"),
    [(False, {"depth": 3}), (False, {"fanout": [3, 2]}), (True, {"fanout": [1, 3, 2, 2]})],
)
def test_forward_gives_the_native_logits(device, attention, dated, sizes):
    tables = make_tables(dated)
    result = trained(tables, attention=attention, **sizes)
    tables["products"].loc[0, "product_id"] = 1  # It has no vector, and orders name no product.
    tables["orders"]["product_id"] = tables["orders"]["product_id"].replace(0, 1)
    model = result.model
    inputs, expected = model.inputs(tables), result.predict(tables, verbose=False)
    assert (inputs["nodes_dict"]["products"] < 0).sum() == 1
    assert_chances(model.to(device)(**moved(inputs, device)), expected)


@pytest.mark.parametrize("beside_words", [[], ["price"]])
def test_regression_and_sparse_features(beside_words):
    tables = make_tables(dated=False)
    tables["orders"] = tables["orders"][["order_id", "customer_id", *beside_words]].copy()
    del tables["products"]
    customers = tables["customers"]
    customers["label"] = 1e6 + np.random.default_rng(0).normal(size=len(customers))
    tables["orders"]["words"] = [[f"w{n % 70}", f"v{n % 71}"] for n in range(200)]
    model = trained(tables, column={"orders.words": "list"}).model
    inputs = model.inputs(tables)
    assert inputs["x_dict"]["orders"].is_sparse
    expected = torch.tensor(model.predict(tables, verbose=False)[["predicted_label"]].to_numpy())
    values = model(**inputs)
    torch.testing.assert_close(values, expected, atol=1e-4, rtol=0)
    values.sum().backward()
    assert model.tables["1"].features.weight.grad.any()


def test_forward_takes_the_tensors_of_hetero_data():
    graph = make_hetero_data()
    graph["author", "cites", "paper"].edge_index = torch.randint(15, (2, 20))  # A shared name.
    result = trained(graph, depth=2)
    assert_chances(result.model(graph.x_dict, graph.edge_index_dict), result.predict())


def test_times_may_be_plain_numbers():
    graph = make_hetero_data(timed=True)
    graph["writes"].time = torch.randint(1970, 2020, (70,))
    result = trained(graph, fanout=[2, 2, 2])
    assert_chances(result.model(**result.model.inputs(graph)), result.predict())


def test_fine_tuning_and_saving(tmp_path):
    tables = make_tables()
    result = trained(tables, fanout=[1, 4, 2])
    result.save(tmp_path / "before.safetensors")
    model = cugat.load_model(tmp_path / "before.safetensors")
    assert isinstance(model, cugat.Model) and model.schema == result.schema
    assert model.state_dict().keys() == load_file(tmp_path / "before.safetensors").keys()
    assert (
        model.labelled == "churn"
        and ("orders", "orders.product_id", "products") in model.edge_types
    )

    inputs = model.inputs(tables)
    labels = torch.tensor(
        [model.class_names.index(str(each).lower()) for each in tables["churn"]["label"]]
    )
    price = inputs["x_dict"]["orders"].requires_grad_()
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(10):
        optimizer.zero_grad()
        losses.append(torch.nn.functional.cross_entropy(model(**inputs), labels))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.8 * losses[0]
    assert all(weight.grad.isfinite().all() for weight in model.parameters())
    assert price.grad.isfinite().all() and price.grad.any()

    model.save(tmp_path / "after.safetensors")
    again = cugat.load_model(tmp_path / "after.safetensors").predict(tables, verbose=False)
    pd.testing.assert_frame_equal(again, model.predict(tables, verbose=False))
    some = inputs | {name: inputs[name][5:9] for name in ("seeds", "seed_time")}
    assert_chances(pickle.loads(pickle.dumps(model))(**some), again[5:9])


def test_a_date_with_no_hour_is_not_seen_on_that_day():
    tables = make_tables()
    model = trained(tables).model
    inputs = model.inputs(tables)
    noon = inputs | {"seed_time": inputs["seed_time"] + 43200}
    midnights = {name: times // 86400 * 86400 for name, times in inputs["time_dict"].items()}
    assert torch.equal(model(**noon | {"time_dict": midnights}), model(**noon))


def test_wrong_inputs_are_refused():
    tables = make_tables()
    model = trained(tables, fanout=[1, 2, 2]).model
    inputs = model.inputs(tables)
    edges = {kind: each + 1000 for kind, each in inputs["edge_index_dict"].items()}
    for wrong, error, message in [
        (
            {"x_dict": inputs["x_dict"] | {"orders": torch.ones(200, 9)}},
            ValueError,
            "'orders'.*shape",
        ),
        ({"edge_index_dict": {}}, ValueError, "edge_index_dict has no"),
        ({"edge_index_dict": edges}, IndexError, "edge_index_dict"),
        ({"nodes_dict": None}, ValueError, "nodes_dict.'products'"),
        ({"time_dict": None}, ValueError, "time_dict"),
        ({"seed_time": None}, ValueError, "seed_time"),
        ({"seed_time": inputs["seed_time"] * torch.nan}, ValueError, "finite"),
        ({"seeds": inputs["seeds"] - 1}, IndexError, "seeds"),
    ]:
        with pytest.raises(error, match=message):
            model(**inputs | wrong)


def test_known_labels_reach_the_held_out_rows(device):
    tables = make_tables(False)
    customers = tables["customers"]
    customers["split"] = np.resize(["train", "train", "val", "test"], len(customers))
    result = trained(tables, label_inputs=True, depth=4)
    model, held_out = result.model, customers["split"] != "train"
    inputs = moved(model.inputs(tables), device)
    classes = customers["label"].astype(int)
    labels = torch.empty_like(inputs["seeds"])
    labels[inputs["seeds"]] = torch.tensor(classes.mask(held_out, -1).to_numpy(), device=device)
    logits = model.to(device)(**inputs, labels=labels)
    rows = torch.tensor(held_out.to_numpy())
    assert_chances(logits[rows], result.predict(tables, verbose=False)[held_out.to_numpy()])
    assert not torch.equal(logits[rows], model(**inputs)[rows])
