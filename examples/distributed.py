"""Trains on sampled blocks with DistributedDataParallel: NCCL on GPUs, gloo without them.

    torchrun --standalone --nproc-per-node 2 examples/distributed.py

Every process holds the whole generated graph on the CPU, and samples blocks for its own share of
each batch. PyG's NeighborLoader can take the place of `sample_blocks`.
"""

import argparse
import os
from typing import NamedTuple

import torch
from torch import Tensor, distributed
from torch.nn.functional import cross_entropy, elu
from torch.nn.parallel import DistributedDataParallel

from cugat.nn import GATConv

NODES, DEGREE, FEATURES, CLASSES = 20_000, 20, 32, 5
HELD_OUT = 2_000  # The first nodes are for testing.


class Communities(NamedTuple):
    features: Tensor
    labels: Tensor
    neighbours: Tensor  # [nodes, DEGREE]: the sources of each node's edges.


class Block(NamedTuple):
    edge_index: Tensor
    targets: int  # They are the first of the sources.


def generate() -> Communities:
    """Features say little about a node's class, but most of its neighbours share the class."""
    generator = torch.Generator().manual_seed(0)
    labels = torch.arange(NODES) % CLASSES
    features = torch.randn(NODES, FEATURES, generator=generator)
    features[torch.arange(NODES), labels] += 1
    anyone = torch.randint(NODES, (NODES, DEGREE), generator=generator)
    classmate = anyone - anyone % CLASSES + labels.unsqueeze(1)
    alike = torch.rand(NODES, DEGREE, generator=generator) < 0.7
    return Communities(features, labels, torch.where(alike, classmate, anyone))


def sample_blocks(
    neighbours: Tensor, nodes: Tensor, generator: torch.Generator, fanout: int = 10
) -> tuple[Tensor, list[Block]]:
    """The nodes whose features are needed, and a block for each of two layers."""
    blocks: list[Block] = []
    for _ in range(2):
        targets = len(nodes)
        picks = torch.randint(DEGREE, (targets, fanout), generator=generator)
        sources = neighbours[nodes].gather(1, picks).flatten()
        nodes = torch.cat([nodes, torch.unique(sources[~torch.isin(sources, nodes)])])
        position = torch.empty(NODES, dtype=torch.int64)
        position[nodes] = torch.arange(len(nodes))
        edges = torch.stack([position[sources], torch.arange(targets).repeat_interleave(fanout)])
        blocks.insert(0, Block(edges, targets))
    return nodes, blocks


class GAT(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = GATConv(FEATURES, 8, heads=4)
        self.output = GATConv(32, CLASSES)

    def forward(self, x: Tensor, blocks: list[Block]) -> Tensor:
        first, second = blocks
        x = elu(self.hidden((x, x[: first.targets]), first.edge_index))
        logits: Tensor = self.output((x, x[: second.targets]), second.edge_index)
        return logits


def predict(
    model: torch.nn.Module, graph: Communities, nodes: Tensor, generator: torch.Generator
) -> Tensor:
    device = next(model.parameters()).device
    inputs, blocks = sample_blocks(graph.neighbours, nodes, generator)
    blocks = [Block(block.edge_index.to(device), block.targets) for block in blocks]
    logits: Tensor = model(graph.features[inputs].to(device), blocks)
    return logits


def loss_of_share(
    model: torch.nn.Module, graph: Communities, step: int, rank: int, ranks: int
) -> Tensor:
    """All ranks draw the same batch, and each takes an equal share."""
    batch = torch.randperm(NODES - HELD_OUT, generator=torch.Generator().manual_seed(step))
    nodes = HELD_OUT + batch[rank : 128 * ranks : ranks]
    logits = predict(model, graph, nodes, torch.Generator().manual_seed(step * ranks + rank))
    return cross_entropy(logits, graph.labels[nodes].to(logits.device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--cpu", action="store_true", help="use gloo even if there are GPUs")
    args = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available() and not args.cpu:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    graph = generate()
    torch.manual_seed(0)
    model = DistributedDataParallel(GAT().to(device))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(args.steps):
        optimizer.zero_grad()
        torch.autograd.backward(loss_of_share(model, graph, step, rank, ranks))
        optimizer.step()

    if rank == 0:
        with torch.no_grad():
            logits = predict(model.module.eval(), graph, torch.arange(HELD_OUT), torch.Generator())
        right = logits.argmax(1).cpu() == graph.labels[:HELD_OUT]
        print(f"test accuracy {right.float().mean():.3f}")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
