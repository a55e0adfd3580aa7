"""PyG's epochs of the model of related tables: on the whole database, or on trees by time."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from peers import interpreter
from peers.table_batches import Database, Trees
from peers.table_model import Batch, TableModel
from peers.training import Training


class _Training(Training):
    def __init__(self, data: dict[str, Any], model: dict[str, Any], device: str, compiled: bool):
        self.data, self.device, self.recipe = data, device, model["recipe"]
        self.has_loader = bool(model["schema"]["fanout"])
        if self.has_loader:
            interpreter.need("pyg_lib", "--pyg-python")
        self.database = Database(data, model["schema"], self.recipe["depth"], device)
        kinds = list(self.database.edges)
        self.model = TableModel(model["schema"], model["tensors"], self.recipe, kinds).to(device)
        compiler = functools.partial(torch.compile, dynamic=self.has_loader)
        self.forward = compiler(self.model) if compiled else self.model
        trained = [each for each in self.model.parameters() if each.requires_grad and each.numel()]
        decay = self.recipe["weight_decay"]
        self.optimizer = torch.optim.AdamW(
            trained, self.recipe["lr"], weight_decay=decay, fused=True
        )

    def batches(self, part: str, **options: Any) -> Any:
        if self.has_loader:
            options = {"batch_size": self.recipe["batch_size"]} | options
            return Trees(self.database, self.data[part], **options)
        return self.database.whole(self.data[part])

    def losses(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self.forward(batch), batch.labels, reduction="none")


def measure(
    data: dict[str, Any], model: dict[str, Any], compiled: bool, device: str, repeats: int
) -> dict[str, Any]:
    return _Training(data, model, device, compiled).measure(model["test_loss"], repeats)
