"""Trains on sampled subgraphs with DistributedDataParallel: NCCL on GPUs, gloo without them.

    torchrun --standalone --nproc-per-node 2 examples/distributed.py

Every process holds the whole generated graph on its device, and the loader deals it a share of
each step's seeds. Without torchrun, one process with `--batch-size 256` takes the same steps.
"""

import argparse
import os

import torch
from torch import Tensor, distributed
from torch.nn.functional import cross_entropy, elu
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.data import Data
from torch_geometric.utils import trim_to_layer

from cugat import NeighborLoader
from cugat.nn import GATConv

NODES, DEGREE, FEATURES, CLASSES = 10_000, 20, 32, 5
HELD_OUT = 2_000  # The first nodes are for testing.
FANOUT = [10, 10]


def generate() -> Data:
    """Features say little about a node's class, but most of its neighbours share the class."""
    generator = torch.Generator().manual_seed(0)
    nodes = torch.arange(NODES)
    labels = nodes % CLASSES
    features = torch.randn(NODES, FEATURES, generator=generator)
    features[nodes, labels] += 1
    targets = nodes.repeat_interleave(DEGREE)
    anyone = torch.randint(NODES, targets.shape, generator=generator)
    classmate = anyone - anyone % CLASSES + labels[targets]
    alike = torch.rand(targets.shape, generator=generator) < 0.7
    edge_index = torch.stack([torch.where(alike, classmate, anyone), targets])
    return Data(features, edge_index, y=labels, train_mask=nodes >= HELD_OUT)


class GAT(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = GATConv(FEATURES, 8, heads=4)
        self.output = GATConv(32, CLASSES)

    def forward(self, x: Tensor, edge_index: Tensor, nodes: list[int], edges: list[int]) -> Tensor:
        """The seeds' logits. `nodes` and `edges` count what each hop added to the batch."""
        x = elu(self.hidden(x, edge_index))
        x, edge_index, _ = trim_to_layer(1, nodes, edges, x, edge_index)
        logits: Tensor = self.output(x, edge_index)
        return logits[: nodes[0]]


def predict(model: torch.nn.Module, batch: Data) -> tuple[Tensor, Tensor]:
    """The logits and the labels of the batch's seeds."""
    logits = model(batch.x, batch.edge_index, batch.num_sampled_nodes, batch.num_sampled_edges)
    return logits, batch.y[: batch.batch_size]


@torch.no_grad()
def accuracy(model: GAT, data: Data) -> float:
    loader = NeighborLoader(data, FANOUT, ~data.train_mask, batch_size=1024, distributed=False)
    results = (predict(model.eval(), batch) for batch in loader)
    return sum(int((logits.argmax(1) == labels).sum()) for logits, labels in results) / HELD_OUT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batch-size", type=int, default=128, help="seeds for each process")
    parser.add_argument("--cpu", action="store_true", help="use gloo even if there are GPUs")
    args = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available() and not args.cpu:
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if launched := distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")

    torch.manual_seed(0)
    data, network = generate().to(device), GAT().to(device)
    model = DistributedDataParallel(network) if launched else network
    loader = NeighborLoader(data, FANOUT, data.train_mask, batch_size=args.batch_size, shuffle=True)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(args.epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.autograd.backward(cross_entropy(*predict(model, batch)))
            optimizer.step()

    if not launched or distributed.get_rank() == 0:
        print(f"test accuracy {accuracy(network, data):.3f}")
    if launched:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
