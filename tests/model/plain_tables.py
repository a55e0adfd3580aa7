"""The model of docs/tables.md in float64, one row at a time, from the raw rows of small tables."""

import csv
import functools
import math
import random
from collections import namedtuple
from datetime import datetime, timedelta

import numpy as np
import torch
from torch.nn import functional

START = datetime(2024, 1, 1)
WORDS = 150  # More than a table that is projected as a dense matrix may have.
KEYS = {
    "asked": {"user": "users"},
    "follows": {"user": "users", "tag": "tags"},
    "items": {"tag": "tags"},
    "orders": {"buyer": "users", "seller": "users", "item": "items"},
    "tags": {},
    "users": {"boss": "users"},
}

# `sources` gives, for each target's row, the rows that it reads.
Direction = namedtuple("Direction", "number relation target source is_key sources")


def make_tables(dated):
    """Each table's rows. `users` refers to itself, and `orders` twice to it. Some keys are null.

    `items` is wide and sparse, `tags` has only ids, and `follows` only pairs, one of them twice.
    With times, the labels are questions, asked at the very times of some orders.
    """
    draw = random.Random(3)
    key = lambda prefix, count: "" if draw.random() < 0.15 else f"{prefix}{draw.randrange(count)}"  # noqa: E731
    number = lambda: "" if draw.random() < 0.15 else draw.randrange(-200, 900) / 64  # noqa: E731
    tables = {
        "users": [{"id": f"u{n}", "boss": key("u", 12), "size": number()} for n in range(12)],
        "tags": [{"id": f"t{n}"} for n in range(5)],  # The last is used by no row.
        "follows": [{"user": f"u{draw.randrange(10)}", "tag": f"t{n % 4}"} for n in range(9)],
        "items": [
            {
                "id": f"i{n}",
                "tag": key("t", 4),
                "words": "|".join(f"w{(25 * n + k) % WORDS}" for k in range(75)),
            }
            for n in range(6)
        ],
        "orders": [
            {
                "id": f"o{n}",
                "buyer": key("u", 11),
                "seller": key("u", 4),
                "item": key("i", 6),
                "price": number(),
            }
            for n in range(40)
        ],
    }
    tables["follows"].append(tables["follows"][0])
    labelled = tables["users"]
    if dated:
        hours = draw.sample([hour for hour in range(2000) if hour % 24], 40)
        for order, hour in zip(tables["orders"], hours, strict=True):
            order["time"] = START + timedelta(hours=hour)
        asked = sorted(draw.sample(tables["orders"], 12), key=lambda order: order["time"])
        labelled = tables["asked"] = [
            {"id": f"q{n}", "user": order["buyer"], "time": order["time"]}
            for n, order in enumerate(asked)
        ]
    for n, row in enumerate(labelled):
        row |= {"label": n % 3, "split": "train" if n < 8 else ["val", "test"][n // 10]}
    return dict(sorted(tables.items()))


def write_tables(tables, folder):
    """Returns the schema."""
    schema = {}
    for name, rows in tables.items():
        with open(folder / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
        pkey, time = (column if column in rows[0] else None for column in ("id", "time"))
        schema[name] = {"pkey": pkey, "fkeys": KEYS[name], "time_col": time}
    return {"tables": schema}


def directions_of(tables):
    def row_of(table, key):
        return [row["id"] for row in tables[table]].index(key)

    pairs = [(row_of("users", r["user"]), row_of("tags", r["tag"])) for r in tables["follows"]]
    relations = {"follows": ("users", "tags", pairs)}
    for table in tables.keys() - {"follows"}:
        for column, to in KEYS[table].items():
            pairs = [(n, row_of(to, r[column])) for n, r in enumerate(tables[table]) if r[column]]
            relations[f"{table}.{column}"] = table, to, pairs
    directions = []
    for index, (name, (first, second, pairs)) in enumerate(sorted(relations.items())):
        for reverse, (target, source) in enumerate([(first, second), (second, first)]):
            sources = [
                [pair[1 - reverse] for pair in pairs if pair[reverse] == row]
                for row in range(len(tables[target]))
            ]
            directions.append(
                Direction(2 * index + reverse, name, target, source, name != "follows", sources)
            )
    return [direction for direction in directions if direction.source != "asked"]


def scaled(row, table):
    """x, by what the model measured of the table."""
    values = []
    for name in table["feature_names"]:
        column, _, word = name.partition("=")
        cell = row[column]
        values.append(word in cell.split("|") if word else math.nan if cell == "" else cell)
    values = np.array(values, float) - np.array(table["feature_offsets"] or 0)
    x = list(((values - table["mean"]) / table["deviation"]).clip(-5, 5))
    scores = np.linspace(-3, 3, 97)
    for value, knots in zip(values, table["quantiles"] or [[]] * len(values), strict=True):
        if knots:
            x.append(
                scores[np.equal(knots, value)].mean()
                if value in knots
                else np.interp(value, knots, scores)
            )
    x += [math.isnan(values[flag]) for flag in table["missing_flags"]]
    x += [row["id"] == known for known in table["node_ids"]]
    return torch.tensor(np.array(x, float)).nan_to_num()


def in_bf16(x, forward=True, backward=True):
    """Rounds the values on the way forward, and their gradient on the way back."""
    y = x + (x.bfloat16().double() - x).detach() * forward
    if backward and y.requires_grad:
        y.register_hook(lambda gradient: gradient.bfloat16().double())
    return y


class Reference:
    """A node is a table, a row, and in a tree its path: a direction and a parent for each hop.

    With `narrow`, it rounds where attention keeps 16 bits. With `narrow_head`, it also rounds the
    operands of the head's products, as the emulated cuBLAS does.
    """

    def __init__(self, tables, description, weights, fanout, narrow=False, narrow_head=False):
        self.tables, self.w, self.fanout = tables, weights, fanout
        self.narrow, self.narrow_head = narrow, narrow_head
        self.attention, blocks = description["attention"], description["blocks"]
        self.depth, self.heads = blocks["depth"], blocks["heads"]
        self.names = [name for name in tables if name != "follows"]
        readings = dict(zip(self.names, description["schema"]["tables"], strict=True))
        self.x = {name: [scaled(row, readings[name]) for row in tables[name]] for name in readings}
        self.directions = directions_of(tables)
        self.shown = set()  # The labelled rows whose labels are inputs.
        self.labelled = "asked" if "asked" in tables else "users"
        rows = tables[self.labelled]
        self.training_end = [row.get("time") for row in rows if row["split"] == "train"][-1]

    def visible(self, direction, row, time):
        """Oldest first."""
        rows, sources = self.tables[direction.source], direction.sources[row]
        if "time" not in rows[0]:
            return sources
        return sorted((j for j in sources if rows[j]["time"] < time), key=lambda j: rows[j]["time"])

    @functools.cache  # noqa: B019
    def most(self, number):
        (direction,) = [each for each in self.directions if each.number == number]
        rows = range(len(direction.sources))
        return max(1, *(len(self.visible(direction, row, self.training_end)) for row in rows))

    def sources(self, direction, row, path, time):
        visible = self.visible(direction, row, time)
        if not self.fanout:
            return visible
        if direction.is_key and direction.number % 2 == 0 and path[-1:] == (direction.number + 1,):
            return []
        most = min(self.fanout[len(path)], self.most(direction.number))
        assert len(visible) <= most or "time" in self.tables[direction.source][0], "order unknown"
        return visible[-most:]

    def encode(self, table, row, time):
        into = [direction for direction in self.directions if direction.target == table]
        c = [math.log1p(len(self.visible(direction, row, time))) / 2 for direction in into]
        if own := self.tables[table][row].get("time"):
            c.append(math.log1p((time - own) / timedelta(days=1)) / 2 - 2)
        name, x = f"tables.{self.names.index(table)}", self.x[table][row]
        h = self.w[f"{name}.context.weight"] @ x.new_tensor([*c, 1])
        if table == self.labelled and row in self.shown:
            h = h + self.w["labels.weight"][:, row % 3]
        return (h + self.w[f"{name}.features.weight"] @ x if len(x) else h).relu()

    def norm(self, name, h):
        return functional.layer_norm(h, h.shape, self.w[f"{name}.weight"], self.w[f"{name}.bias"])

    @functools.cache  # noqa: B019
    def project(self, name, row):
        product = self.w[name] @ row
        return (in_bf16(product) if self.narrow else product).unflatten(-1, (self.heads, -1))

    def attend(self, block, number, target, sources):
        """The weights, [sources, heads], and their sum of the messages."""

        def project(matrix, rows):
            return torch.stack([self.project(f"{name}.{matrix}.weight", row) for row in rows])

        name = f"blocks.{block}.directions.{number}"
        if self.attention == "learned":
            values = project("lin", sources)
            sums = (
                torch.stack(sources) @ self.w[f"{name}.att_src"]
                + target @ self.w[f"{name}.att_dst"]
            )
            scores = functional.leaky_relu(sums, 0.2)
        elif self.attention == "gatv2":
            values = project("lin_l", sources)
            mixed = functional.leaky_relu(values + project("lin_r", [target]), 0.2)
            scores = (self.w[f"blocks.{block}.att"] * mixed).sum(2)
        else:
            values = project("lin_value", sources)
            products = project("lin_query", [target]) * project("lin_key", sources)
            scores = products.sum(2) / math.sqrt(values.size(2))
        weights = scores.softmax(0)
        gathered = (weights.unsqueeze(2) * values).sum(0).flatten()
        return weights, in_bf16(gathered, forward=False) if self.narrow else gathered

    def logits(self, items, record=None):
        """`record` is called with (item, block, direction, target, sources, weights)."""

        @functools.cache
        def state(blocks, table, row, path, item):
            time = None if item is None else self.tables[self.labelled][item].get("time")
            if blocks == 0:
                return self.encode(table, row, time)
            block = blocks - 1
            own = normal(block, table, row, path, item)
            total = self.w[f"blocks.{block}.tables.{self.names.index(table)}.weight"] @ own
            for d in self.directions:
                if d.target == table and (rows := self.sources(d, row, path[::2], time)):
                    further = (*path, d.number, row) if self.fanout else ()
                    sources = [normal(block, d.source, j, further, item) for j in rows]
                    weights, gathered = self.attend(block, d.number, own, sources)
                    total = total + gathered
                    if record:
                        record(item, block, d, row, rows, weights)
            return state(block, table, row, path, item) + total.relu()

        @functools.cache
        def normal(block, *node):
            return self.norm(f"blocks.{block}.norm", state(block, *node))

        roots = [(self.labelled, item, (), item if self.fanout else None) for item in items]
        h = torch.stack([self.norm("norm", state(self.depth, *root)) for root in roots])
        if not self.narrow_head:
            return functional.linear(h, self.w["head.weight"], self.w["head.bias"])
        rows, weight = (in_bf16(each, backward=False) for each in (h, self.w["head.weight"]))
        return in_bf16(rows @ weight.T, forward=False) + self.w["head.bias"]
