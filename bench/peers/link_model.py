"""cugat's ranker of links between two sides in PyG and PyTorch, as docs/links.md specifies it.

It loads a model file of a graph with no features and no times. Users come before items.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.polynomial import Chebyshev, Polynomial
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv

from peers import peer_model

COSINE_SCALE = 4
RIDGE = 0.1


@dataclass
class Links:
    """Each list of [2, links] is sorted by its first row, as a CSR matrix needs."""

    users: int
    items: int
    by_user: Tensor  # The user, and the item.
    by_item: Tensor  # The item, and the user.

    def edge_index(self) -> Tensor:
        """Both ways, sorted by target."""
        (user, item), (other_item, other_user) = self.by_user, self.by_item
        sources = torch.cat([item + self.users, other_user])
        return torch.stack([sources, torch.cat([user, other_item + self.users])])


def ridge_filter(terms: int) -> Tensor:
    """Row j - 1 has the coefficients of f_j."""
    rows = np.zeros((terms, terms), np.float32)
    for turns in range(1, terms + 1):
        chebyshev = Chebyshev.basis(turns)
        residual = chebyshev(Polynomial([1, -2])) / chebyshev(1 + 2 * RIDGE)
        rows[turns - 1, :turns] = ((1 + RIDGE) * (1 - residual) // Polynomial([RIDGE, 1])).coef
    return torch.from_numpy(rows)


def _walk_matrix(ends: Tensor, degrees: Tensor, own: Tensor, other: Tensor) -> Tensor:
    offsets = functional.pad(degrees.cumsum(0), (1, 0)).int()
    weights = own.index_select(0, ends[0]) * other.index_select(0, ends[1])
    size = (len(own), len(other))
    return torch.sparse_csr_tensor(offsets, ends[1].int(), weights, size, check_invariants=False)


def graph_features(links: Links, users: Tensor, items: Tensor, weights: Tensor) -> Tensor:
    """[items, users, features]: both degrees and the filtered walks, for every pair of the two."""
    counts = (
        torch.bincount(links.by_user[0], minlength=links.users),
        torch.bincount(links.by_item[0], minlength=links.items),
    )
    of_users, of_items = (each.float() for each in counts)
    size = links.by_user.shape[1]
    shift = 2 * size / (of_users.count_nonzero() + of_items.count_nonzero())
    user_scale, item_scale = (of_users + shift).rsqrt(), (of_items + shift).rsqrt()
    norm = (of_users * user_scale).norm() * (of_items * item_scale).norm()
    to_users = _walk_matrix(links.by_user, counts[0], user_scale * size / norm, item_scale)
    to_items = _walk_matrix(links.by_item, counts[1], item_scale * size / norm, user_scale)

    # The first step is a copy of each user's row.
    lengths, offsets = counts[0][users], to_users.crow_indices()
    columns = torch.repeat_interleave(lengths)
    entries = (offsets[users] - lengths.cumsum(0) + lengths)[columns]
    entries += torch.arange(len(columns), device=users.device)
    walks = of_items.new_zeros(links.items, len(users))
    walks[links.by_user[1, entries], columns] = to_users.values()[entries]
    arrived = []
    for _ in weights:
        walks = to_items @ (to_users @ walks)
        arrived.append(walks[items])

    leading = torch.outer(
        (of_items.clamp(min=1) * item_scale)[items], (of_users.clamp(min=1) * user_scale)[users]
    )
    filtered = torch.stack(arrived, 2) @ weights.T * (norm / leading)[..., None]
    degrees = of_users[users].expand_as(leading), of_items[items, None].expand_as(leading)
    return torch.cat([torch.stack(degrees, 2), filtered], 2)


class _Block(nn.Module):
    """GATConv with `residual=True`, and cugat's bias in each score."""

    def __init__(self, heads: int, width: int) -> None:
        super().__init__()
        columns, self.conv = heads * width, [GATConv(1, 1)]  # In a list, to hide its parameters.
        self.lin, self.res = (nn.Linear(columns, columns, bias=False) for _ in range(2))
        self.att_src, self.att_dst = (nn.Parameter(torch.zeros(1, heads, width)) for _ in range(2))
        self.att_src_bias, self.att_dst_bias = (nn.Parameter(torch.zeros(heads)) for _ in range(2))
        self.bias = nn.Parameter(torch.zeros(columns))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        values = self.lin(x).view(-1, *self.att_src.shape[1:])
        source = (values * self.att_src).sum(2) + self.att_src_bias
        target = (values * self.att_dst).sum(2) + self.att_dst_bias
        attended = peer_model.attend(self.conv[0], edges, values, source, target)
        return attended.flatten(1) + functional.linear(x, self.res.weight, self.bias)


class Ranker(nn.Module):
    """`ids` has the number of each node among the model file's."""

    def __init__(self, tensors: dict[str, Tensor], ids: Tensor, users: int, rate: float) -> None:
        super().__init__()
        self.users, self.rate = users, rate
        _, heads, width = tensors["blocks.0.att_src"].shape
        hidden, features = tensors["scorer.hidden.weight"].shape
        depth = sum(name.endswith(".lin.weight") for name in tensors)
        self.blocks = nn.ModuleList(_Block(heads, width) for _ in range(depth))
        self.head = nn.Linear(heads * width, len(tensors["head.bias"]))
        layers = {"hidden": nn.Linear(features, hidden), "head": nn.Linear(hidden, 1)}
        self.scorer = nn.ModuleDict(layers)
        self.load_state_dict({n: t for n, t in tensors.items() if not n.startswith("encoder.")})
        # The encoder's inputs are the constant 1 and the node's id, so it is a table.
        weight = tensors["encoder.weight"].T
        self.encoder = nn.ParameterDict(
            {"table": weight[1 + ids], "bias": weight[0] + tensors["encoder.bias"]}
        )
        self.filter = nn.Buffer(ridge_filter(features - 3))

    def forward(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        """The users' vectors as sources, and the items' as targets."""
        x = self.encoder["table"] + self.encoder["bias"]
        x = functional.dropout(x, self.rate, self.training)
        for block in self.blocks:
            x = block(x, edges)
        sides = x.split([self.users, len(x) - self.users])
        parts = zip(sides, self.head.weight.chunk(2), self.head.bias.chunk(2), strict=True)
        users, items = (functional.normalize(functional.linear(*part)) for part in parts)
        return users, items

    def scores(
        self, links: Links, vectors: tuple[Tensor, Tensor], users: Tensor, items: Tensor
    ) -> Tensor:
        """[items, users]. No gradient reaches the vectors."""
        with torch.no_grad():
            cosines = COSINE_SCALE * vectors[1][items] @ vectors[0][users].T
            rest = graph_features(links, users, items, self.filter)
            features = torch.cat([cosines[..., None], rest], 2).asinh() / 2
        scores: Tensor = self.scorer["head"](self.scorer["hidden"](features).relu())
        return scores.squeeze(2)
