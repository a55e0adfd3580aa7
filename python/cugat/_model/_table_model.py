"""A saved model of related tables. docs/tables.md defines it."""

import functools
import json
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from cugat._model import Model, _missing, _preprocessing, _table_rows
from cugat._model._schema import schema_in
from cugat._model._table_layout import Direction, Layout
from cugat._model._table_stages import TableBlock, TableEncoder
from cugat._ops._indices import check_edge_index

EdgeType = tuple[str, str, str]
_DAY_SECONDS = 24 * 60 * 60


def _integers(name: str, values: Tensor, least: int, count: int) -> Tensor:
    if values.dim() != 1 or values.is_floating_point() or values.dtype == torch.bool:
        raise ValueError(f"{name} must be a vector of integers")
    if ((values.long() < least) | (values.long() >= count)).any():
        raise IndexError(f"{name} must hold integers from {least} to {count - 1}")
    return values.long()


def _times(name: str, times: Tensor | None, count: int) -> Tensor:
    if times is None or times.shape != (count,):
        raise ValueError(f"{name} must hold a time for each of the {count} rows")
    return times.detach().double().contiguous()


class TableModel(Model):
    """A `Model` whose inputs are by table and relation.

    Attributes:
        labelled: The table whose rows it predicts.
        table_features: For each table, the columns that its `x` must have, in order.
        table_ids: For each table that has any, the ids for which it has learned a vector.
        edge_types: For each relation, (the table that refers, its name, the table referred to).
    """

    def _add_stages(self) -> None:
        description = self._description
        schema, blocks = description["schema"], description["blocks"]
        self._tables = tables = schema["tables"]
        self.labelled: str = tables[schema["labelled"]]["name"]
        self.table_features = {each["name"]: list(each["feature_names"]) for each in tables}
        self.table_ids = {
            each["name"]: list(each["node_ids"]) for each in tables if each["node_ids"]
        }
        self.edge_types: list[EdgeType] = [
            (tables[each["from"]]["name"], each["name"], tables[each["to"]]["name"])
            for each in schema["relations"]
        ]
        if len(schema["fanout"]) not in (0, blocks["depth"]):
            raise ValueError("it has not a fan-out for each block")

        self._layout = layout = Layout(schema, blocks["depth"])
        heads, width = blocks["heads"], blocks["width"]
        self._stages = []
        self.tables = nn.ModuleDict(
            {
                str(table): TableEncoder(tables[table], len(layout.into[table]), heads * width)
                for table in sorted({each.table for each in layout.sets})
            }
        )
        if blocks["label_inputs"]:
            known = blocks["outputs"] * (1 if description["task"] == "classes" else 2)
            self.labels = nn.Linear(known, heads * width, bias=False)
        self.blocks = nn.ModuleList(
            TableBlock(description["attention"], heads, width, *layout.within(hops))
            for hops in reversed(range(blocks["depth"]))
        )
        self.norm = nn.LayerNorm(heads * width)
        self.head = nn.Linear(heads * width, blocks["outputs"])

    @functools.cached_property
    def _encoding(self) -> dict[str, Any]:
        return dict(json.loads(self._file_metadata.get("cugat_encoding") or "{}"))

    @property
    def _has_dates(self) -> bool:
        return self._encoding.get("time_scale") == "calendar"

    @property
    def schema(self) -> dict[str, Any] | None:
        """The tables' keys and times, as `cugat.fit` takes them."""
        return schema_in(self._encoding)

    def named_modules(self, *args: Any, **kwargs: Any) -> Any:
        """It has no probes for PyG's explainers."""
        return nn.Module.named_modules(self, *args, **kwargs)

    def inputs(self, tables: Any, **options: Any) -> dict[str, Any]:
        """The keywords of `forward`, read from any data that `predict` takes.

        The seeds are the labelled table's rows, in its order. All is on the model's device.
        """
        from cugat._fit import _database_tensors  # It needs pandas, which the model does not.

        device = self.head.weight.device
        with self._prepared(tables, None, None, options) as (file, data):
            return _database_tensors.read(file, data, self._tables, device)

    def forward(  # type: ignore[override]
        self,
        x_dict: Mapping[str, Tensor],
        edge_index_dict: Mapping[EdgeType, Tensor],
        *,
        nodes_dict: Mapping[str, Tensor] | None = None,
        time_dict: Mapping[str, Tensor] | None = None,
        seeds: Tensor | None = None,
        seed_time: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> Tensor:
        """Logits, [seeds, outputs], from all rows of the tables. It picks the trees itself.

        Args:
            x_dict: For each table [rows, features], with NaN for missing; or [rows, 0].
            edge_index_dict: [2, pairs] for each of `edge_types`. Reverse edges are implied.
            nodes_dict: For each table of `table_ids`, each row's place there, or -1.
            time_dict: [rows] for each table with times. Dates are seconds since 1970.
            seeds: The rows of the labelled table to predict. Without it, all.
            seed_time: [seeds], if there are times. Each sees the rows strictly before its time.
            labels: If the model reads known labels: as `Model` takes them, for the labelled table.
        """
        if labels is not None and not self._description["blocks"]["label_inputs"]:
            raise ValueError("this model was trained without label inputs, so it takes none")
        layout, fanout = self._layout, self._description["schema"]["fanout"]
        dated = any(table["dated"] for table in self._tables)
        if seed_time is not None and not dated:
            raise ValueError("this model was trained without times, so it takes no seed_time")
        read = sorted({each.table for each in layout.sets})
        directions = [direction for table in read for direction in layout.into[table]]
        needed = {*read, *(direction.source for direction in directions)}
        x = {table: self._features_of(table, x_dict) for table in needed}
        _missing.shield_masks(*x.values())
        times = {table: self._times_of(table, x[table], time_dict or {}) for table in needed}
        places = {table: self._places_of(table, x[table], nodes_dict or {}) for table in read}
        sources = {
            each: _table_rows.Sources(self._edges_of(each, edge_index_dict, x), times[each.source])
            for each in directions
        }

        labelled = x[layout.sets[0].table]
        if seeds is None:
            seeds = torch.arange(len(labelled), device=labelled.device)
        seeds = _integers("seeds", seeds, 0, len(labelled))
        if fanout:
            at = _times("seed_time", seed_time if dated else torch.zeros_like(seeds), len(seeds))
            if not at.isfinite().all():
                raise ValueError("each seed needs a finite time")
            taken = _table_rows.trees(layout, sources, fanout, seeds, at)
        else:
            taken = _table_rows.whole_database(layout, sources, times)

        h = []
        for (table, *_), rows, at in zip(layout.sets, taken.rows, taken.seed_times, strict=True):
            context = [
                sources[d].before(rows, at)[0].double().log1p() / 2 for d in layout.into[table]
            ]
            if self._tables[table]["dated"]:
                age = (at - times[table][rows]).clamp(min=0) / (
                    _DAY_SECONDS if self._has_dates else 1
                )
                context.append(age.log1p() / 2 - 2)
            own_x, own_places = x[table].index_select(0, rows), places[table]
            own_places = None if own_places is None else own_places[rows]
            encode = self.tables[str(table)]
            h.append(encode(own_x, own_places, torch.stack([*context, torch.ones_like(at)], 1)))
        if labels is not None:
            known = _preprocessing.label_inputs(self._description, labels, len(labelled))
            h[0] = h[0] + self.labels(known.to(h[0]))
        h = [rows.relu() for rows in h]
        for block in self.blocks:
            h = block(h, taken.graphs)
        return self._finished(self.head(self.norm(h[0] if fanout else h[0][seeds])))

    def _features_of(self, table: int, x_dict: Mapping[str, Tensor]) -> Tensor:
        name, count = self._tables[table]["name"], len(self._tables[table]["feature_names"])
        if (x := x_dict.get(name)) is None or x.shape[1:] != (count,):
            found = "it is missing" if x is None else f"it has {list(x.shape)}"
            raise ValueError(f"x_dict[{name!r}] must have shape [rows, {count}], and {found}")
        return x if x.layout == torch.strided else x.to_sparse()

    def _times_of(self, table: int, x: Tensor, time_dict: Mapping[str, Tensor]) -> Tensor:
        """A row of a table without times is always seen, and one with an unknown time never."""
        name = self._tables[table]["name"]
        if not self._tables[table]["dated"]:
            if name in time_dict:
                raise ValueError(f"the model takes {name!r} without times")
            return torch.full((len(x),), -math.inf, dtype=torch.float64, device=x.device)
        times = _times(f"time_dict[{name!r}]", time_dict.get(name), len(x))
        if self._has_dates:  # What is known only by its day is not known until that day is over.
            times = torch.where(
                times % _DAY_SECONDS == 0, (times + _DAY_SECONDS).nextafter(times), times
            )
        return times.masked_fill(times.isnan(), math.inf)

    def _places_of(self, table: int, x: Tensor, nodes_dict: Mapping[str, Tensor]) -> Tensor | None:
        name, count = self._tables[table]["name"], len(self._tables[table]["node_ids"])
        if count == 0:
            return None
        if (places := nodes_dict.get(name)) is None or places.shape != (len(x),):
            raise ValueError(
                f"nodes_dict[{name!r}] must give each row's place in table_ids[{name!r}], or -1"
            )
        return _integers(f"nodes_dict[{name!r}]", places, -1, count)

    def _edges_of(
        self, direction: Direction, given: Mapping[EdgeType, Tensor], x: dict[int, Tensor]
    ) -> Tensor:
        """As sources and targets."""
        index, reverse = divmod(direction.number, 2)
        first, name, second = kind = self.edge_types[index]
        # `fit` gives the table of an edge type all three names where one would not tell it apart.
        short = name.removeprefix(first + "__").removesuffix("__" + second)
        if (edges := given.get(kind, given.get((first, short, second)))) is None:
            raise ValueError(f"edge_index_dict has no {kind}")
        check_edge_index(edges)
        ends = zip(
            edges if reverse else edges.flip(0), (direction.source, direction.target), strict=True
        )
        label = f"edge_index_dict[{kind}]"
        return torch.stack([_integers(label, rows, 0, len(x[table])) for rows, table in ends])
