"""The programs in examples/."""

import os
import runpy
import socket
import subprocess
import sys

import pytest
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


def torchrun(ranks, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launch = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    command = [sys.executable, *launch, *loopback, *arguments]
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


# Runs the example, and saves each rank's averaged gradients as they stand before the first step.
RECORDER = """
import os, runpy, sys, torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

def record(optimizer, *_):
    if not optimizer.state:
        grads = [parameter.grad for parameter in optimizer.param_groups[0]["params"]]
        torch.save(grads, f"{folder}/{os.environ['RANK']}.pt")

folder = os.path.dirname(__file__)
register_optimizer_step_pre_hook(record)
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_two_gloo_ranks_match_one_process(examples, tmp_path):
    (tmp_path / "recorder.py").write_text(RECORDER)
    output = torchrun(2, tmp_path / "recorder.py", examples / "distributed.py", "--cpu")
    assert accuracy(output) > 0.9

    example = runpy.run_path(examples / "distributed.py")
    graph = example["generate"]()
    torch.manual_seed(0)
    model = example["GAT"]()
    shares = [example["loss_of_share"](model, graph, 0, rank, 2) for rank in range(2)]
    assert shares[0] != shares[1]
    expected = torch.autograd.grad(sum(shares) / 2, list(model.parameters()))
    for rank in range(2):
        assert_close(torch.load(tmp_path / f"{rank}.pt"), list(expected), tolerance=1e-6)


@pytest.mark.cuda
def test_distributed_example_on_nccl(examples):
    assert accuracy(torchrun(min(2, torch.cuda.device_count()), examples / "distributed.py")) > 0.9
