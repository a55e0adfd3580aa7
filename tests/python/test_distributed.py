"""cugat.NeighborLoader under torchrun, and examples/distributed.py."""

import os
import runpy
import socket
import subprocess
import sys

import pytest
import torch
from layers import assert_close
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import HeteroConv

from cugat import NeighborLoader, nn
from cugat._loader._sharding import Sharding


def torchrun(ranks, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    launch = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    command = [sys.executable, *launch, *loopback, *arguments]
    return subprocess.check_output(command, env=environment, text=True, timeout=300)


def accuracy(output):
    return float(output.split("test accuracy")[1])


def ring():
    nodes = torch.arange(9)
    return Data(edge_index=torch.stack([nodes.roll(1), nodes]), num_nodes=9)


def run_example(path):
    """Returns the gradients of every step."""
    steps = []

    def record(optimizer, *_):
        steps.append([weight.grad.clone() for weight in optimizer.param_groups[0]["params"]])

    with register_optimizer_step_pre_hook(record):
        runpy.run_path(path, run_name="__main__")
    return steps


def train_on_dated_orders(batch_size, wrap=lambda model: model):
    """Returns the gradients of every step of an epoch."""
    torch.manual_seed(0)
    data, placed = HeteroData(), ("order", "by", "customer")
    data["customer"].x, data["order"].x = torch.randn(6, 3), torch.randn(90, 3)
    data["order"].time = torch.randint(20, (90,))
    data[placed].edge_index = torch.stack([torch.arange(90), torch.randint(6, (90,))])
    seeds, times, labels = torch.arange(24) % 6, torch.randint(20, (24,)), torch.randn(24, 1)
    model = wrap(HeteroConv({placed: nn.GATConv(3, 1, add_self_loops=False)}))
    options = {"time_attr": "time", "batch_size": batch_size, "shuffle": True, "seed": 0}
    steps = []
    for batch in NeighborLoader(data, [3], ("customer", seeds), times, **options):
        model.zero_grad()
        found = model(batch.x_dict, batch.edge_index_dict)["customer"]
        (found - labels[batch["customer"].input_id]).square().mean().backward()
        steps.append([weight.grad.clone() for weight in model.parameters()])
    return steps


def as_one_of_two_ranks(folder, example):
    """Starting the processes is the slow part, so one start serves several tests."""
    rank, found = int(os.environ["RANK"]), {}
    leave = torch.distributed.destroy_process_group
    torch.distributed.destroy_process_group = lambda: None
    sys.argv = [example, "--cpu"]
    found["gradients"] = run_example(example)

    found["dated"] = train_on_dated_orders(4, torch.nn.parallel.DistributedDataParallel)

    torch.manual_seed(rank)
    loader = NeighborLoader(ring(), [1], batch_size=2, shuffle=True)
    found["epochs"] = [[batch.input_id.tolist() for batch in loader] for _ in range(2)]
    found["alone"] = len(NeighborLoader(ring(), [1], batch_size=2, distributed=False))
    dated, found["refusals"] = ring().update({"time": torch.arange(9)}), []
    for node, time in (rank, 0), (0, rank):
        try:
            NeighborLoader(dated, [1], [node], torch.tensor([time]), time_attr="time")
        except ValueError as error:
            found["refusals"].append(str(error))
    torch.save(found, f"{folder}/{rank}.pt")
    leave()


@pytest.fixture
def two_ranks(examples, tmp_path_factory):
    """What each rank found, and what they printed."""
    folder = tmp_path_factory.getbasetemp()
    if not (printed := folder / "two_ranks.txt").exists():
        printed.write_text(torchrun(2, __file__, folder, examples / "distributed.py"))
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)], printed.read_text()


def test_two_ranks_match_one_process_with_the_doubled_batch(
    two_ranks, examples, monkeypatch, capsys
):
    ranks, printed = two_ranks
    monkeypatch.setattr(sys, "argv", ["distributed.py", "--cpu", "--batch-size=256"])
    expected = run_example(examples / "distributed.py")
    assert len(expected) == 64  # Two epochs, each with a short last step.
    for found in ranks:
        assert_close(found["gradients"], expected, tolerance=1e-6)
    assert accuracy(printed) == accuracy(capsys.readouterr().out) > 0.9


@pytest.mark.filterwarnings("ignore:There exist node types")
def test_two_ranks_match_one_process_on_types_and_times(two_ranks):
    expected = train_on_dated_orders(8)
    assert len(expected) == 3
    for found in two_ranks[0]:
        assert_close(found["dated"], expected, tolerance=1e-6)


def test_ranks_with_different_generators_share_out_each_epoch(two_ranks):
    (first, second), _ = two_ranks
    assert first["epochs"][0] != first["epochs"][1]
    for ours, theirs in zip(first["epochs"], second["epochs"], strict=True):
        assert [len(batch) for batch in ours] == [len(batch) for batch in theirs] == [2, 2, 1]
        assert sorted(seed for batch in ours + theirs[:2] for seed in batch) == list(range(9))
    assert first["alone"] == second["alone"] == 5


def test_seeds_that_were_already_split_by_rank_are_refused(two_ranks):
    for found in two_ranks[0]:
        assert ["differ in input_nodes, input_time" in each for each in found["refusals"]] == [1, 1]


def test_a_loader_made_before_the_process_group_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(RuntimeError, match="init_process_group first"):
        NeighborLoader(ring(), [1])
    assert len(NeighborLoader(ring(), [1], distributed=False)) == 9


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("items", [0, 1, 12, 13, 17])
def test_three_ranks_share_each_step_of_one_process(items, drop_last):
    steps = Sharding(items, 6, True, drop_last, rank=0, ranks=1).batches(seed=7)
    ranks = [
        Sharding(items, 2, True, drop_last, rank, ranks=3).batches(seed=7) for rank in range(3)
    ]
    taken = 0
    for step, *batches in zip(steps, *ranks, strict=True):
        assert min(map(len, batches)) >= max(1, len(step) // 3)
        assert sorted(torch.cat(batches[: len(step)]).tolist()) == sorted(step.tolist())
        taken += len(step)
    assert taken == (items - items % 6 if drop_last else items)


@pytest.mark.cuda
def test_distributed_example_on_nccl(examples):
    assert accuracy(torchrun(min(2, torch.cuda.device_count()), examples / "distributed.py")) > 0.9


if __name__ == "__main__":
    as_one_of_two_ranks(*sys.argv[1:])
