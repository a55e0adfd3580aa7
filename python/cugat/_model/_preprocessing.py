"""From raw features, edges and labels to a saved model's inputs, as docs/model.md defines them."""

import functools
from typing import Any

import torch
from torch import Tensor

from cugat._model._link_graph import LinkGraph
from cugat._ops._attention import Graph
from cugat._ops._indices import MAX_INDICES

MAX_DEVIATIONS = 5
_MAX_NORMAL_SCORE = 3


class ModelGraph(Graph):
    """The edges attended over, the raw edges, and each node's degree before any further hops."""

    given: Tensor
    degrees: Tensor
    batch: Tensor | None

    @functools.cached_property
    def links(self) -> LinkGraph:
        return LinkGraph(self.given, self.num_targets)


def degrees_of(edges: Tensor, nodes: int) -> Tensor:
    """The number of each node's sources other than itself."""
    return edges[1, edges[0] != edges[1]].bincount(minlength=nodes)


def _pattern(edges: Tensor, nodes: int) -> Tensor:
    """A sparse matrix with an entry for each different edge."""
    ones = torch.ones(edges.size(1), device=edges.device)
    return torch.sparse_coo_tensor(edges, ones, (nodes, nodes), check_invariants=False).coalesce()


def _all_pairs(nodes: Tensor, batch: Tensor | None) -> Tensor:
    members = [nodes] if batch is None else [nodes[batch == graph] for graph in torch.unique(batch)]
    if (count := sum(len(part) ** 2 for part in members)) > MAX_INDICES:
        raise ValueError(f"global attention needs {count} edges; the most is {MAX_INDICES}")
    return torch.cat([torch.cartesian_prod(part, part).T for part in members], dim=1)


def model_graph(
    description: dict[str, Any], edge_index: Tensor, num_nodes: int, batch: Tensor | None
) -> ModelGraph:
    given = Graph(edge_index, num_nodes).edge_index
    nodes = torch.arange(num_nodes, device=given.device)
    one_way = _pattern(torch.cat([given, nodes.expand(2, -1)], dim=1), num_nodes)
    one_hop = one_way
    if not description["directed"] or description["edges"]["directions"]:
        one_hop = _pattern(torch.cat([one_way.indices(), given.flip(0)], dim=1), num_nodes)
    reached, hops = one_hop.indices(), description["hops"]
    if hops == "all":
        reached = _all_pairs(nodes, batch)
    elif hops == 1 and not description["self_loops"]:
        reached = reached[:, reached[0] != reached[1]]
    else:
        for _ in range(hops - 1):
            before, reached = reached, (_pattern(reached, num_nodes) @ one_hop).coalesce().indices()
            if reached.size(1) == before.size(1):
                break
    graph = ModelGraph(reached, num_nodes)
    graph.given, graph.batch = given, batch
    sources = one_way if description["directed"] else one_hop
    graph.degrees = degrees_of(sources.indices(), num_nodes)
    return graph


def ranked_features(description: dict[str, Any]) -> list[int]:
    """The features that give a second input."""
    if description["normalization"] != "ranks":
        return []
    return [feature for feature, knots in enumerate(description["quantiles"]) if knots]


def _normal_scores(x: Tensor, knots: Tensor) -> Tensor:
    """Places x, [features, nodes], among [features, knots] that stand for evenly spaced scores."""
    last = knots.size(1) - 1
    below = torch.searchsorted(knots, x)  # How many knots are less than x.
    not_above = torch.searchsorted(knots, x, right=True)
    low, high = knots.gather(1, (below - 1).clamp(min=0)), knots.gather(1, below.clamp(max=last))
    between = below - 1 + (x - low) / (high - low).masked_fill(high == low, 1)
    place = torch.where(not_above > below, (below + not_above - 1) / 2, between)
    place = place.masked_fill(not_above == 0, 0).masked_fill(below > last, last)
    return (2 * place / last - 1) * _MAX_NORMAL_SCORE


def scale_features(description: dict[str, Any], x: Tensor) -> Tensor:
    """A missing value is NaN in `x`. In the result it is 0, with a 1 in its flag if it has one."""
    scaled = _scaled(description, x)
    if flags := description.get("missing_flags"):
        return torch.cat([scaled, x[:, flags].isnan().to(scaled)], dim=1)
    return scaled


def _scaled(description: dict[str, Any], x: Tensor) -> Tensor:
    kind = description["normalization"]
    missing = x.isnan()
    x = x.masked_fill(missing, 0)
    if kind == "none":
        return x
    x = x.double()  # As the command line does: a sum or a difference may cancel.
    if kind == "rows":
        sums = x.sum(1, keepdim=True)
        return x / sums.masked_fill(sums == 0, 1)

    if description["feature_offsets"]:
        x = x - x.new_tensor(description["feature_offsets"])
    mean, deviation = x.new_tensor(description["mean"]), x.new_tensor(description["deviation"])
    if len(mean) == 0:
        # No NaN and no root of 0 may arise, as either would spread through the gradient.
        counts = (~missing).sum(0).clamp(min=1)
        mean = x.masked_fill(missing, 0).sum(0) / counts
        variance = (x - mean).masked_fill(missing, 0).square().sum(0) / counts
        deviation = variance.masked_fill(variance == 0, 1).sqrt()
    standard = ((x - mean) / deviation.masked_fill(deviation == 0, 1)).masked_fill(missing, 0)
    if kind == "standard":
        return standard

    inputs = [standard.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)]
    if ranked := ranked_features(description):
        # Both are rounded as the command line holds them, so that a value meets its own knot.
        knots = x.new_tensor([description["quantiles"][feature] for feature in ranked])
        scores = _normal_scores(
            x[:, ranked].T.contiguous().float().double(), knots.float().double()
        )
        inputs.append(scores.T.masked_fill(missing[:, ranked], 0))
    return torch.cat(inputs, dim=1)


def vector_places(description: dict[str, Any], nodes: Tensor | None, x: Tensor) -> Tensor | None:
    """Which of the model's own vectors each row has, or -1. None if the model has no such."""
    count = len(description["node_ids"])
    if count == 0:
        if nodes is not None:
            raise ValueError("this model has no vector for each node, so it takes no nodes")
        return None
    if nodes is None:
        if len(x) != count:
            raise ValueError(
                f"this model has a vector for each of its {count} node_ids, and x has {len(x)} "
                "rows; nodes= must give each row's place among them, or -1"
            )
        return torch.arange(count, device=x.device)
    wrong = nodes.shape != (len(x),) or nodes.is_floating_point()
    if wrong or ((nodes.long() < -1) | (nodes.long() >= count)).any():
        raise ValueError(f"nodes must hold {len(x)} integers from -1 (unknown) to {count - 1}")
    return nodes.long()


def edge_times(edge_time: Tensor, edges: int) -> Tensor:
    """A copy that keeps their order exactly. Nothing else of them counts."""
    if edge_time.shape != (edges,):
        raise ValueError(f"edge_time must have shape [{edges}], not {list(edge_time.shape)}")
    if not edge_time.isfinite().all():
        raise ValueError("edge_time must hold a finite number for each edge")
    dtype = torch.float64 if edge_time.is_floating_point() else torch.int64
    return edge_time.detach().to(dtype, copy=True)


def label_inputs(description: dict[str, Any], labels: Tensor, nodes: int) -> Tensor:
    outputs = description["blocks"]["outputs"]
    shape = (nodes,) if description["task"] == "classes" else (nodes, outputs)
    if labels.shape != shape:
        raise ValueError(f"labels must have shape {list(shape)}, not {list(labels.shape)}")
    if description["task"] == "classes":
        if labels.is_floating_point() or ((labels.long() < -1) | (labels >= outputs)).any():
            raise ValueError(f"labels must be integers from -1 (unknown) to {outputs - 1}")
        return labels.unsqueeze(1) == torch.arange(outputs, device=labels.device)
    values = labels.double()
    if description["target_offsets"]:
        values = values - values.new_tensor(description["target_offsets"])
    missing = values.isnan()
    return torch.cat([values.masked_fill(missing, 0), ~missing], dim=1)
