"""The usual PyTorch Geometric recipe for a GAT on Cora, with three changes for speed.

GATConv and dropout are cugat's, and the word counts are kept sparse.

Reads $CUGAT_DATA/planetoid if that is set, and otherwise has PyG download Cora to ~/.cache/cugat.
"""

import argparse
import os
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, elu
from torch_geometric.data import Data
from torch_geometric.datasets import Planetoid
from torch_geometric.io import read_planetoid_data
from torch_geometric.transforms import NormalizeFeatures

from cugat import dropout
from cugat.nn import GATConv


class GAT(torch.nn.Module):
    def __init__(self, features: int, classes: int, rate: float = 0.6) -> None:
        super().__init__()
        self.rate = rate
        hidden = GATConv(features, 8, heads=8, dropout=rate)
        output = GATConv(64, classes, concat=False, dropout=rate)
        self.layers = torch.nn.ModuleList([hidden, output])  # `cugat predict` looks for this name.

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        x = elu(self.layers[0](dropout(x, self.rate, self.training), edge_index))
        logits: Tensor = self.layers[1](dropout(x, self.rate, self.training), edge_index)
        return logits


def load_cora() -> Data:
    if "CUGAT_DATA" in os.environ:
        data = read_planetoid_data(str(Path(os.environ["CUGAT_DATA"], "planetoid")), "cora")
    else:
        data = Planetoid(str(Path.home() / ".cache/cugat/pyg"), "Cora")[0]
    data = NormalizeFeatures()(data)
    data.x = data.x.to_sparse()  # One feature in 79 is not zero.
    return data


def train(model: GAT, data: Data, epochs: int) -> float:
    """Returns the test accuracy at the epoch with the best validation accuracy."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005, weight_decay=5e-4)
    best_validation = test = 0.0
    for _ in range(epochs):
        optimizer.zero_grad()
        logits = model.train()(data.x, data.edge_index)
        torch.autograd.backward(cross_entropy(logits[data.train_mask], data.y[data.train_mask]))
        optimizer.step()
        with torch.no_grad():
            right = (model.eval()(data.x, data.edge_index).argmax(1) == data.y).float()
        if (validation := right[data.val_mask].mean().item()) > best_validation:
            best_validation, test = validation, right[data.test_mask].mean().item()
    return test


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    data = load_cora().to(args.device)
    model = GAT(data.num_features, int(data.y.max()) + 1).to(args.device)
    print(f"test accuracy {train(model, data, args.epochs):.3f}")


if __name__ == "__main__":
    main()
