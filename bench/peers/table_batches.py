"""Batches for the model of related tables: the whole database, or trees by PyG's sampler."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import HeteroData
from torch_geometric.loader import NeighborLoader

from peers.peer_model import SparseFeatures
from peers.table_model import Batch, EdgeType, Rows

# Of a table with so few non-zero features, the whole database's batch holds only those.
SPARSE_SHARE = 1 / 8


class Database:
    """`data` is that of jobs/table_cases.py. Its tables' rows are in the order of their times."""

    def __init__(self, data: dict[str, Any], schema: dict[str, Any], depth: int, device: str):
        self.data, self.labelled, self.device = data, str(schema["labelled"]), device
        self.tables = {
            str(number): table | {key: table[key].to(device) for key in ("x", "times", "places")}
            for number, table in enumerate(data["tables"])
        }
        self.edges: dict[EdgeType, Tensor] = {}  # By target, and then by source.
        self.keys: dict[EdgeType, Tensor] = {}
        most, keyed = {}, set()
        for number, relation in enumerate(schema["relations"]):
            for reverse, (target, source) in enumerate([("from", "to"), ("to", "from")]):
                if schema["tables"][relation[source]]["questions"]:
                    continue
                kind = (str(relation[source]), str(2 * number + reverse), str(relation[target]))
                pairs, size = data["relations"][number], self.size(kind[0])
                keys = (pairs[target] * size + pairs[source]).sort().values
                self.edges[kind] = torch.stack([keys % size, keys // size])
                self.keys[kind], most[kind] = keys.to(device), relation[f"most_of_{target}"]
                keyed |= {kind} if relation["is_key"] and not reverse else set()

        # For each hop, the directions that it takes. A tree follows no key back to its parent.
        self.hops: list[list[EdgeType]] = []
        arrivals, trees = {(self.labelled, -1)}, bool(schema["fanout"])
        for _ in range(depth):
            self.hops.append(
                [
                    kind
                    for kind in self.edges
                    if any(
                        table == kind[2]
                        and not (trees and kind in keyed and by == int(kind[1]) + 1)
                        for table, by in arrivals
                    )
                ]
            )
            arrivals = {(kind[0], int(kind[1])) for kind in self.hops[-1]}
        self.fanouts = {
            kind: [
                min(limit, most[kind]) * (kind in hop)
                for limit, hop in zip(schema["fanout"], self.hops, strict=False)
            ]
            for kind in self.edges
        }

    def size(self, table: str) -> int:
        return len(self.tables[table]["x"])

    def within(self, hops: int) -> tuple[list[EdgeType], list[str]]:
        """The directions and the tables that so many first hops reach."""
        kinds = list(dict.fromkeys(kind for hop in self.hops[:hops] for kind in hop))
        return kinds, list(dict.fromkeys([self.labelled, *(kind[0] for kind in kinds)]))

    def seen(self, times: Tensor) -> dict[str, Tensor]:
        """How many of each dated table's first rows are strictly before each of the times."""
        dated = {name: table["times"] for name, table in self.tables.items() if len(table["times"])}
        return {name: torch.searchsorted(own, times) for name, own in dated.items()}

    def rows(
        self, name: str, nodes: Tensor, trees: Tensor, times: Tensor, seen: dict[str, Tensor]
    ) -> Rows:
        """`trees` has each node's place in `times`, and in the arrays of `seen`."""
        table, context = self.tables[name], []
        for kind, keys in self.keys.items():
            if kind[2] == name:
                first = nodes * self.size(kind[0])
                end = first + (seen[kind[0]][trees] if kind[0] in seen else self.size(kind[0]))
                counts = torch.searchsorted(keys, end) - torch.searchsorted(keys, first)
                context.append(counts.log1p() / 2)
        if name in seen:
            ages = (times[trees] - table["times"][nodes]).clamp(min=0) / self.data["age_unit"]
            context.append(ages.float().log1p() / 2 - 2)
        return Rows(
            table["x"].index_select(0, nodes) if table["x"].shape[1] else None,
            torch.stack([*context, torch.ones(len(nodes), device=self.device)], dim=1),
            table["places"][nodes] if len(table["places"]) else None,
        )

    def whole(self, items: Tensor) -> list[Batch]:
        rows, layers, depth = {}, [], len(self.hops)
        for name in self.within(depth)[1]:
            nodes = torch.arange(self.size(name), device=self.device)
            rows[name] = own = self.rows(name, nodes, nodes, nodes, {})
            x = own.features
            if isinstance(x, Tensor) and x.count_nonzero() < SPARSE_SHARE * x.numel():
                own.features = SparseFeatures(x)
        for hops in range(depth, 0, -1):
            edges = {kind: self.edges[kind].to(self.device) for kind in self.within(hops)[0]}
            layers.append((edges, {name: self.size(name) for name in self.within(hops - 1)[1]}))
        scored, labels = (self.data[key][items].to(self.device) for key in ("item_rows", "labels"))
        return [Batch(rows, layers, scored, labels)]


class Trees:
    """PyG takes the last rows up to a seed's time, in whole numbers.

    So a row's time is its rank among all times, and a seed's is that of the latest earlier time.
    """

    def __init__(self, database: Database, items: Tensor, **options: Any) -> None:
        self.database, data, graph = database, database.data, HeteroData()
        self.labels, self.times = data["labels"][items], data["item_times"][items]
        ranked = torch.unique(torch.cat([table["times"] for table in data["tables"]]))
        kinds, names = database.within(len(database.hops))
        for name in names:
            times, size = database.tables[name]["times"].cpu(), database.size(name)
            graph[name].time = (
                torch.searchsorted(ranked, times) if len(times) else torch.full((size,), -1)
            )
            graph[name].num_nodes = size
        for kind in kinds:
            graph[kind].edge_index = database.edges[kind]
        self.loader = NeighborLoader(
            graph,
            {kind: database.fanouts[kind] for kind in kinds},
            (database.labelled, data["item_rows"][items]),
            torch.searchsorted(ranked, self.times) - 1,
            time_attr="time",
            temporal_strategy="last",
            is_sorted=True,
            **options,
        )

    def __iter__(self) -> Iterator[Batch]:
        return map(self._batch, self.loader)

    def _batch(self, sample: Any) -> Batch:
        database, device = self.database, self.database.device
        chosen = sample[database.labelled].input_id
        sample, times = sample.to(device, non_blocking=True), self.times[chosen].to(device)
        seen, layers = database.seen(times), []
        rows = {
            name: database.rows(name, store.n_id, store.batch, times, seen)
            for name, store in sample.node_items()
        }
        for hops in range(len(database.hops), 0, -1):  # As trim_to_layer, and one hop more.
            edges = {
                kind: sample[kind].edge_index[:, : sum(sample[kind].num_sampled_edges[:hops])]
                for kind in database.within(hops)[0]
            }
            names = database.within(hops - 1)[1]
            layers.append((edges, {n: sum(sample[n].num_sampled_nodes[:hops]) for n in names}))
        scored = torch.arange(len(chosen), device=device)
        return Batch(rows, layers, scored, self.labels[chosen].to(device))
