"""The models that `--ensemble` saves. docs/trust.md describes them."""

from typing import Any

import torch
from torch import Tensor, nn

from cugat._model import Model
from cugat._model._table_model import TableModel


class Ensemble(Model):
    """The mean of several models. Its own stages are the first's, and `members` has the others."""

    def __init__(self, description: dict[str, Any]) -> None:
        super().__init__(description)
        if self.level == "links":
            raise ValueError("a model of links cannot be an ensemble")
        alone = description | {"members": 1}
        self.members = nn.ModuleDict(
            {str(member): model_class(alone)(alone) for member in range(1, description["members"])}
        )

    def _keep_metadata(self, metadata: dict[str, str]) -> None:
        super()._keep_metadata(metadata)
        for member in self.members.values():
            assert isinstance(member, Model)
            member._keep_metadata(metadata)

    def forward(self, *args: Any, **kwargs: Any) -> Tensor:
        """Takes what each member does. Calibration is linear, so each may apply it by itself."""
        first = super().forward(*args, **kwargs)
        others = [member(*args, **kwargs) for member in self.members.values()]
        return torch.stack([first, *others]).mean(0)


class TableEnsemble(Ensemble, TableModel):
    """The same, of related tables."""


def model_class(description: dict[str, Any]) -> type[Model]:
    if description.get("members", 1) > 1:
        return TableEnsemble if "schema" in description else Ensemble
    return TableModel if "schema" in description else Model
