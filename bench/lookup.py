#!/usr/bin/env python3
"""The dictionary look-up task of Brody et al. (2022), on cugat's layers.

See bench/results/accuracy.md.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import torch
from common import inputs, outcomes, records
from torch import Tensor, nn

LAYERS = ("GATConv", "GATv2Conv", "TransformerConv")
WIDTH = 128
BATCH = 32
RATE = 1e-3
DICTIONARIES = 10_000
TEST_SHARE = 0.2


def dictionaries(keys: int) -> tuple[Tensor, Tensor]:
    """Training and test sets with no dictionary in both. Row d, column k is key k's value."""
    drawn = torch.unique(torch.rand(DICTIONARIES, keys).argsort(dim=1), dim=0)
    drawn = drawn[torch.randperm(len(drawn))]
    tested = max(int(TEST_SHARE * len(drawn)), 1)
    return drawn[tested:], drawn[:tested]


class Reader(nn.Module):
    """One head, through which each query node hears every entry of its dictionary."""

    def __init__(self, layer: str, keys: int) -> None:
        import cugat.nn

        super().__init__()
        self.keys, self.values = nn.Embedding(keys, WIDTH), nn.Embedding(keys, WIDTH)
        options = {} if layer == "TransformerConv" else {"add_self_loops": False}
        self.conv = getattr(cugat.nn, layer)((WIDTH, WIDTH), WIDTH, heads=1, **options)
        self.head = nn.Linear(WIDTH, keys)

    def forward(self, batch: Tensor) -> Tensor:
        """[dictionaries, keys] values give [dictionaries * keys, keys] logits."""
        count, keys = batch.shape
        nodes = torch.arange(count * keys, device=batch.device).view(count, keys)
        ends = [nodes.unsqueeze(axis).expand(count, keys, keys) for axis in (1, 2)]
        queries = self.keys.weight.repeat(count, 1)
        entries = queries + self.values(batch.flatten())
        heard = self.conv((entries, queries), torch.stack(ends).flatten(1))
        logits: Tensor = self.head(heard.relu())
        return logits


@torch.no_grad()
def accuracy(model: Reader, batch: Tensor) -> float:
    return float((model(batch).argmax(1) == batch.flatten()).float().mean())


def train(layer: str, options: argparse.Namespace, seed: int) -> dict[str, float]:
    """The accuracies after the last step. Nothing is selected."""
    torch.manual_seed(seed)
    training, test = (part.to(options.device) for part in dictionaries(options.keys))
    model = Reader(layer, options.keys).to(options.device)
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    for _ in range(options.steps):
        batch = training[torch.randint(len(training), (BATCH,))]
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(model(batch), batch.flatten()))
        optimizer.step()
        schedule.step()
    return {"train": accuracy(model, training), "test": accuracy(model, test)}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--keys", type=int, default=10)
    add("--steps", type=int, default=2000)
    add("--seeds", type=int, default=5)
    add("--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu")
    add("--output", type=Path, help="write the record here, and leave the docs as they are")
    options = parser.parse_args()
    if options.keys < 2 or options.steps < 1 or options.seeds < 1:
        parser.error("--keys must be 2 or more, and --steps and --seeds 1 or more")
    return options


def main() -> int:
    options = parse()
    sys.path.insert(0, str(inputs.BUILD / "python"))
    record = inputs.new_record(options.device)
    for layer in LAYERS:
        runs = [train(layer, options, seed) for seed in range(options.seeds)]
        case: dict[str, Any] = {"name": layer, "keys": options.keys, "steps": options.steps}
        record["cases"].append(case | {"runs": runs})
        print(f"{layer:16}", *(f"{run['test']:.2%}" for run in runs), flush=True)
    path = options.output or records.default_path("lookup", record)
    records.write(path, record)
    return outcomes.finish(record, path, publish=options.output is None)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (inputs.BenchError, OSError) as failure:
        sys.exit(f"lookup.py: {failure}")
