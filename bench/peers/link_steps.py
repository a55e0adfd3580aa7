"""The training step of cugat's ranker of links, in PyG and PyTorch, at cugat's sizes."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from peers.link_model import Links, Ranker

GROUP = 5  # The first link of each is reserved for the scorer.
QUERIES, OTHERS, NEGATIVES = 128, 512, 1088
SOFTMAX_SCALE, NOISE = 8, 256
BLOCK_RATE, SCORER_RATE = 0.05, 2.5


class Training:
    def __init__(
        self, model: Ranker, ends: Tensor, items: int, recipe: dict[str, Any], compiled: bool
    ) -> None:
        """`ends` is [2, links]: each training link's user and item."""
        self.model, self.device = model, ends.device
        self.vectors = torch.compile(model) if compiled else model
        self.keys = (ends[0] * items + ends[1]).sort().values
        by_user = torch.stack([self.keys // items, self.keys % items])
        self.item_order = by_user[1].argsort(stable=True)
        self.links = Links(model.users, items, by_user, by_user.flip(0)[:, self.item_order])

        # The last few links, which fill no group, are never hidden.
        shuffled = torch.randperm(len(self.keys), device=self.device)
        self.groups = shuffled[: len(shuffled) // GROUP * GROUP].view(-1, GROUP)
        self.hidden_groups = round(recipe["hidden_links"] * len(self.groups))

        rate = recipe["lr"]
        slow = [*model.blocks.parameters(), *model.head.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": model.encoder.parameters()},
            {"params": slow, "lr": BLOCK_RATE * rate},
            {"params": model.scorer.parameters(), "lr": SCORER_RATE * rate, "weight_decay": 0},
        ]
        decay = recipe["weight_decay"]
        self.optimizer = torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)
        self.parameters = [parameter.detach() for parameter in model.parameters()]
        self.averages, self.steps = [each.clone() for each in self.parameters], 0

    def _draw(self, below: int, count: int) -> Tensor:
        return torch.randint(below, (count,), device=self.device)

    def _vector_loss(self, visible: Links, vectors: tuple[Tensor, Tensor], ends: Tensor) -> Tensor:
        """A user's softmax is taken once, however many of its links are hidden."""
        users, items = vectors
        negatives = torch.randperm(len(items), device=self.device)[:NEGATIVES]
        rows, counts = torch.unique(ends[0], return_counts=True)
        logits = SOFTMAX_SCALE * users.index_select(0, rows) @ items.index_select(0, negatives).T

        def slots(chosen: Tensor, size: int, of: Tensor) -> Tensor:
            table = torch.full((size,), -1, device=self.device)
            table[chosen] = torch.arange(len(chosen), device=self.device)
            return table.index_select(0, of)

        with torch.no_grad():  # These terms have no gradient, so autograd need not know of them.
            column = slots(negatives, len(items), visible.by_user[1])
            found = (column >= 0).nonzero().flatten()
            row, column = slots(rows, len(users), visible.by_user[0, found]), column[found]
            logits[row[row >= 0], column[row >= 0]] = -math.inf
        spread = (logits.logsumexp(1) - math.log(len(negatives))) @ counts.float()
        linked = (users.index_select(0, ends[0]) * items.index_select(0, ends[1])).sum()
        loss: Tensor = (spread - SOFTMAX_SCALE * linked) / ends.shape[1]
        return loss

    def _scorer_loss(
        self, visible: Links, vectors: tuple[Tensor, Tensor], reserved: Tensor
    ) -> Tensor:
        sizes, count = (visible.users, visible.items), len(reserved)
        ends, drawn = self.links.by_user[:, reserved], self._draw(count, OTHERS // 2)
        nodes, chances = [], []
        for end, size, half in zip(ends, sizes, (QUERIES // 2, OTHERS // 2), strict=True):
            nodes.append(torch.cat([end[drawn[:half]], self._draw(size, half)]))
            chances.append((torch.bincount(end, minlength=size)[nodes[-1]] / count + 1 / size) / 2)
        users, items = nodes
        scores = self.model.scores(visible, vectors, users, items)

        keys = users[None] * visible.items + items[:, None]
        entries = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        is_link = self.keys[entries] == keys
        is_reserved = torch.zeros_like(self.keys, dtype=torch.bool).index_fill_(0, reserved, True)
        wanted = is_link & is_reserved[entries]
        has_link = torch.bincount(visible.by_item[0], minlength=visible.items)[items] > 0
        as_link, as_noise = wanted / count, 1 / math.prod(sizes)
        draws = QUERIES * OTHERS * torch.outer(chances[1], chances[0])
        draws += QUERIES / 2 * (as_link + as_noise)
        weights = (as_link + ~is_link * NOISE * as_noise) / draws * has_link[:, None]
        return functional.binary_cross_entropy_with_logits(
            scores - math.log(NOISE), wanted.float(), weights, reduction="sum"
        )

    def losses(self) -> tuple[Tensor, Tensor]:
        """Of the vectors and of the scorer, on newly hidden links."""
        links, order = self.links, torch.randperm(len(self.groups), device=self.device)
        hidden = self.groups[order[: self.hidden_groups]]
        shown = torch.ones_like(self.keys, dtype=torch.bool).index_fill_(0, hidden.flatten(), False)
        by_user, by_item = links.by_user[:, shown], links.by_item[:, shown[self.item_order]]
        visible = Links(links.users, links.items, by_user, by_item)
        vectors = self.vectors(visible.edge_index())
        return (
            self._vector_loss(visible, vectors, links.by_user[:, hidden[:, 1:].flatten()]),
            self._scorer_loss(visible, vectors, hidden[:, 0]),
        )

    def step(self) -> Tensor:
        self.model.train()
        self.optimizer.zero_grad()
        loss = torch.add(*self.losses())
        torch.autograd.backward(loss)
        self.optimizer.step()
        self.steps += 1
        torch._foreach_lerp_(self.averages, self.parameters, min(5 / self.steps, 1))
        return loss.detach()
