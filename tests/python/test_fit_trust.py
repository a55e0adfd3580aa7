"""`fit`, its DataFrames and the PyTorch module agree on calibrated models and ensembles."""

import pickle

import numpy as np
import pytest
import torch
from frames import NODES, fit, make_frames, pd
from related import make_tables

import cugat

pytestmark = pytest.mark.filterwarnings("ignore:the model predicts one class")
QUICK = {"width": 16, "baselines": False, "report": False}


def numbers_alone(label):
    nodes, edges = make_frames()
    nodes = nodes[["id", "size", "count"]].assign(label=label(nodes))
    nodes["split"] = np.resize(["train", "val", "test"], NODES)
    ends = [pd.Index(nodes["id"]).get_indexer(edges[end]) for end in ("source", "target")]
    x = torch.tensor(nodes[["size", "count"]].to_numpy(np.float32))
    return nodes, edges, (x, torch.tensor(np.array(ends)))


@pytest.mark.parametrize("options", [{}, {"ensemble": 3}, {"class_weights": "balanced"}])
def test_the_loss_the_frame_and_the_module_agree(options, tmp_path):
    nodes, edges, tensors = numbers_alone(lambda nodes: (nodes["size"] > 0.6).astype(int))
    result = fit(nodes, edges, **QUICK, **options)
    frame, model = result.predict(), result.model
    assert model.calibration["scale"] == result.calibration["scale"] != 1
    chances = frame.filter(like="p_").to_numpy()
    np.testing.assert_allclose(model(*tensors).softmax(1).detach(), chances, atol=1e-5)
    test, labels = (nodes["split"] == "test").to_numpy(), nodes["label"].to_numpy()
    loss = -np.log(chances[np.arange(NODES), labels][test]).mean()
    assert loss == pytest.approx(result.metrics["test_loss"], rel=1e-5)
    accuracy = (frame["class"].to_numpy() == labels)[test].mean()
    assert accuracy == pytest.approx(result.metrics["test_metric"])

    model.save(tmp_path / "model")
    for copy in cugat.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert torch.equal(copy(*tensors), model(*tensors))
        pd.testing.assert_frame_equal(copy.predict(nodes, edges, verbose=False), frame)


def test_a_refitted_ensemble_of_a_regression_has_intervals():
    nodes, edges, tensors = numbers_alone(lambda nodes: 1e9 + nodes["size"])
    result = fit(nodes, edges, **QUICK, ensemble=2, refit=True, coverage=0.8)
    assert result.refitted and result.metrics["test_coverage"] > 0.5
    frame = result.predict()
    (half_width,) = result.model.calibration["half_widths"]
    values = result.model(*tensors).detach().numpy()
    expected = values + np.array([0, -half_width, half_width])
    assert list(frame) == ["predicted_label", "lower_label", "upper_label"]
    np.testing.assert_allclose(frame, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("dated", [False, True])
def test_an_ensemble_of_related_tables_is_a_module(dated):
    tables = make_tables(dated)
    result = fit(tables, **QUICK, ensemble=2, epochs=2)
    model = result.model
    chances = model(**model.inputs(tables)).softmax(1).detach()
    np.testing.assert_allclose(chances, result.predict().filter(like="p_"), atol=1e-5)
