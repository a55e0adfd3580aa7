"""Samples by type, by time or a subgraph for each seed, in torch's operations.

A Data is a graph whose one node type and one edge type are None.
"""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.sampler import HeteroSamplerOutput, NumNeighbors, SamplerOutput

from cugat._loader._draws import mix
from cugat._loader._inputs import check_seeds, checked_fanout, edges_of, nodes_of
from cugat._loader._node_sampler import KeyedSampler
from cugat._loader._relation import Relation
from cugat._loader._times import check_comparable, checked_times, find_times
from cugat._ops._indices import Extent


def _ends(edge_type: Any) -> tuple[Any, Any]:
    return (None, None) if edge_type is None else (edge_type[0], edge_type[-1])


class _Rows:
    """A sample's nodes of one type. Each is named by its subgraph * nodes + its node."""

    def __init__(self, seeds: Tensor) -> None:
        self.names, self.counts = seeds, [len(seeds)]

    def frontier(self) -> tuple[int, Tensor]:
        """The first of the rows that the last hop added, and their names."""
        first = len(self.names) - self.counts[-1]
        return first, self.names[first:]

    def add_hop(self, found: list[Tensor]) -> tuple[Tensor, ...]:
        """Gives each name's row. New names get theirs in the order of their appearance."""
        known, names = len(self.names), torch.cat([self.names, *found])
        if len(names) == known:
            self.counts.append(0)
            return tuple(found)
        places = torch.arange(len(names), device=names.device)
        distinct, inverse = torch.unique(names, return_inverse=True)
        firsts = distinct.scatter_reduce(0, inverse, places, "amin", include_self=False)[inverse]
        has_row = (firsts == places) | (places < known)  # A repeated seed keeps its own.
        self.names = names[has_row]
        self.counts.append(len(self.names) - known)
        rows = (has_row.cumsum(0) - 1)[firsts[known:]]
        return tuple(rows.split_with_sizes(list(map(len, found))))


class TypedSampler(KeyedSampler):
    """Its samples are those of PyG's NeighborSampler on pyg-lib, but for the random draws."""

    def __init__(
        self, data: Any, num_neighbors: Any, disjoint: bool, time_attr: str | None, strategy: str
    ) -> None:
        super().__init__()
        self.disjoint, self.temporal_strategy = disjoint or time_attr is not None, strategy
        self._sizes, edges = nodes_of(data), edges_of(data)
        self._node_times, edge_times = find_times(data, time_attr)
        self._is_temporal = time_attr is not None
        devices = {edge_index.device for edge_index in edges.values()}
        if len(devices) > 1:
            names = " and ".join(sorted(map(str, devices)))
            raise ValueError(f"every edge_index must be on one device, not on {names}")
        self._device = devices.pop()
        self._relations: dict[Any, Relation] = {}
        for kind, edge_index in edges.items():
            source, target = _ends(kind)
            extent = Extent(self._sizes[source], self._sizes[target], None)
            times = self._node_times.get(source, edge_times.get(kind))
            self._relations[kind] = Relation(edge_index, extent, times, not edge_times)
        self.num_neighbors = num_neighbors

    @property
    def num_neighbors(self) -> Any:
        return self._num_neighbors

    @num_neighbors.setter
    def num_neighbors(self, counts: Any) -> None:
        if None in self._relations or not isinstance(counts, dict | NumNeighbors):
            counts = checked_fanout(counts)
        given = counts if isinstance(counts, NumNeighbors) else NumNeighbors(counts)
        kinds = list(self._relations)
        by_type = {None: given.values} if None in kinds else given.get_values(kinds)
        self._fanouts = [checked_fanout(by_type[kind]) for kind in kinds]
        self._num_neighbors = given

    def seed_times(self, index: Any) -> Tensor | None:
        """`index` is PyG's NodeSamplerInput."""
        if not self._is_temporal:
            return None
        if index.time is None:
            if (own := self._node_times.get(index.input_type)) is None:
                raise ValueError("the seeds have no time_attr of their own, so give input_time")
            return own[index.node.to(own.device)].to(self._device)
        times = checked_times(index.time, len(index.node), "input_time")
        others = (each.times for each in self._relations.values())
        check_comparable([times, *(each for each in others if each is not None)])
        return times.to(self._device)

    def sample_from_nodes(self, index: Any, key: int | None = None) -> Any:
        """`index` is PyG's NodeSamplerInput. Without a `key`, each call draws anew."""
        check_seeds(index.node, self._sizes[index.input_type])
        seeds, times = index.node.to(self._device, torch.int64), self.seed_times(index)
        # A subgraph's draws do not depend on its batch, nor so on the number of ranks.
        keys = seeds.new_full((1,), (self._next_key() if key is None else key) % 2**63)
        if self.disjoint:
            subgraphs = torch.arange(len(seeds), device=self._device)
            keys = mix(keys, subgraphs if index.input_id is None else index.input_id.to(seeds))
            seeds = subgraphs * self._sizes[index.input_type] + seeds
        none = seeds.new_empty(0)
        rows = {kind: _Rows(seeds if kind == index.input_type else none) for kind in self._sizes}
        hops = [self._hop(rows, fanout, times, keys) for fanout in zip(*self._fanouts, strict=True)]

        parts = {kind: [hop[kind] for hop in hops] for kind in self._relations}
        edges = {kind: torch.cat([none.view(3, 0), *each], dim=1) for kind, each in parts.items()}
        named = {kind: self._split(kind, each.names) for kind, each in rows.items()}
        fields: dict[str, dict[Any, Any]] = {
            "node": {kind: nodes for kind, (_, nodes) in named.items()},
            "row": {kind: each[0] for kind, each in edges.items()},
            "col": {kind: each[1] for kind, each in edges.items()},
            "edge": {kind: each[2] for kind, each in edges.items()},
            "num_sampled_nodes": {kind: each.counts for kind, each in rows.items()},
            "num_sampled_edges": {kind: [hop.size(1) for hop in parts[kind]] for kind in parts},
        }
        if self.disjoint:
            fields["batch"] = {kind: subgraph for kind, (subgraph, _) in named.items()}
        metadata = (index.input_id, index.time)
        if None in self._sizes:
            plain = {name: each[None] for name, each in fields.items()}
            return SamplerOutput(**plain, metadata=metadata)
        return HeteroSamplerOutput(**fields, metadata=metadata)

    def _split(self, node_type: Any, names: Tensor) -> tuple[Tensor, Tensor]:
        size = max(self._sizes[node_type], 1)
        return names // size, names % size

    def _hop(
        self, rows: dict[Any, _Rows], fanout: tuple[int, ...], times: Tensor | None, keys: Tensor
    ) -> dict[Any, Tensor]:
        """Adds a hop's rows. By type, gives [3, edges]: source rows, target rows and columns."""
        found: dict[Any, dict[Any, tuple[Tensor, Tensor, Tensor]]] = {kind: {} for kind in rows}
        edges = dict.fromkeys(self._relations, keys.new_empty(3, 0))
        for number, (kind, relation) in enumerate(self._relations.items()):
            source, target = _ends(kind)
            first, names = rows[target].frontier()
            if len(names) == 0 or fanout[number] == 0:
                continue
            subgraphs, nodes = self._split(target, names)
            sources, places, columns = relation.sample(
                nodes,
                None if times is None else times[subgraphs],
                fanout[number],
                self.temporal_strategy == "last",
                mix(mix(keys, number)[subgraphs], nodes),
            )
            sources += subgraphs[places] * self._sizes[source]
            found[source][kind] = (sources, first + places, columns)
        for source, by_type in found.items():
            own = rows[source]
            added = own.add_hop([names for names, _, _ in by_type.values()])
            for (kind, (names, targets, columns)), sources in zip(
                by_type.items(), added, strict=True
            ):
                if source == _ends(kind)[1]:  # A repeated seed's self loop stays in its own row.
                    sources = torch.where(names == own.names[targets], targets, sources)
                edges[kind] = torch.stack([sources, targets, columns])
        return edges
