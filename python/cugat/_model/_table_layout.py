"""Which tables and relations a model reads at each hop, as docs/tables.md defines them."""

from typing import Any, NamedTuple

_MAX_PATHS = 4096


class Direction(NamedTuple):
    number: int
    target: int
    source: int
    most: int  # The most sources that a tree takes of one target.


class RowSet(NamedTuple):
    """The rows of a table at one hop. In trees, each path from the root has a set of its own."""

    table: int
    hop: int
    reached_by: int = -1  # The number of a direction.


class Bundle(NamedTuple):
    """The edges of one direction between two sets."""

    direction: Direction
    target: int
    source: int


class Layout:
    """`sets` are in the order of their hops, and `bundles` in that of their targets."""

    def __init__(self, schema: dict[str, Any], depth: int) -> None:
        tables, relations = schema["tables"], schema["relations"]
        self.into: list[list[Direction]] = [[] for _ in tables]
        for index, relation in enumerate(relations):
            for reverse, (own, other) in enumerate([("from", "to"), ("to", "from")]):
                ends, most = (relation[own], relation[other]), relation["most_of_" + own]
                if not tables[ends[1]]["questions"]:
                    self.into[ends[0]].append(Direction(2 * index + reverse, *ends, most))

        self.sets, self.bundles = [RowSet(schema["labelled"], 0)], list[Bundle]()
        for target, rows in enumerate(self.sets):  # It grows meanwhile.
            for direction in self.into[rows.table] if rows.hop < depth else []:
                index, reverse = divmod(direction.number, 2)
                source = len(self.sets)
                if not schema["fanout"]:
                    met = [each.table for each in self.sets]
                    source = [*met, direction.source].index(direction.source)
                elif (
                    not reverse and relations[index]["is_key"] and rows.reached_by == 2 * index + 1
                ):
                    continue
                if source == len(self.sets):
                    self.sets.append(RowSet(direction.source, rows.hop + 1, direction.number))
                self.bundles.append(Bundle(direction, target, source))
            if len(self.sets) > _MAX_PATHS:
                raise ValueError(f"its trees have more than {_MAX_PATHS} paths")

    def within(self, hops: int) -> tuple[list[RowSet], list[Bundle]]:
        """The sets so near to the labelled rows, and the bundles into those."""
        sets = [rows for rows in self.sets if rows.hop <= hops]
        return sets, [bundle for bundle in self.bundles if bundle.target < len(sets)]
