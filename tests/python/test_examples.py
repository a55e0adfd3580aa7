"""examples/cora.py. test_distributed.py has the other example."""

import runpy
import sys

import torch
import torch_geometric.nn
from layers import assert_close


def accuracy(output):
    return float(output.split("test accuracy")[1])


def test_cora_recipe(real_device, data, examples, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["cora.py", "--device", real_device])
    runpy.run_path(examples / "cora.py", run_name="__main__")
    assert accuracy(capsys.readouterr().out) >= 0.80


def test_cora_without_dropout_takes_pygs_steps(real_device, data, examples, monkeypatch):
    logits = []
    for swap_import in False, True:
        if swap_import:
            monkeypatch.setattr("cugat.nn.GATConv", torch_geometric.nn.GATConv)
        example = runpy.run_path(examples / "cora.py")
        cora = example["load_cora"]().to(real_device)
        assert cora.x.is_sparse
        if swap_import:
            cora.x = cora.x.to_dense()
        torch.manual_seed(0)
        model = example["GAT"](1433, 7, rate=0.0).to(real_device)
        assert type(model.layers[0]).__module__.startswith("cugat") != swap_import
        example["train"](model, cora, epochs=10)
        logits.append(model(cora.x, cora.edge_index))
    assert_close(*logits)
