"""cugat.NeighborLoader by type, by time, and with a subgraph for each seed."""

import os
import pickle
import random
import subprocess
from collections import Counter

import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NodeLoader
from torch_geometric.nn import HeteroConv, to_hetero

from cugat import NeighborLoader
from cugat.nn import GATConv

SIZES = {"customer": 7, "order": 40, "product": 5, "empty": 0}
BY, OF = ("order", "by", "customer"), ("product", "of", "order")
EDGES = {BY: 60, OF: 50, ("customer", "made", "order"): 45, ("order", "after", "order"): 30}
EDGES |= {("order", "has", "product"): 40, ("empty", "in", "order"): 0}
DAYS = 8  # So few that many times are equal.


# Runs in the Python that has pyg-lib. PyG leaves the order of a row with no times to its sort.
IN_PYG = """
import sys, torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import NeighborLoader
from torch_geometric.sampler import utils
utils.index_sort = lambda targets, max_value=None: targets.sort(stable=True)
answers = []
for fields, options in torch.load(sys.argv[1]):
    data = (Data if "x" in fields else HeteroData).from_dict(fields)
    answers.append([batch.to_dict() for batch in NeighborLoader(data, **options)])
torch.save(answers, sys.argv[1])
"""


def shop(level="node", typed=True):
    """Products have no times, nor have the edges from them."""
    data = HeteroData()
    for kind, size in SIZES.items():
        data[kind].x = torch.randn(size, 3)
        if level == "node" and kind != "product":
            data[kind].time = torch.randint(DAYS, (size,))
    for kind, count in EDGES.items():
        ends = [torch.randint(max(SIZES[end], 1), (count,)) for end in kind[::2]]
        data[kind].edge_index, data[kind].edge_attr = torch.stack(ends), torch.randn(count, 2)
        if level == "edge" and kind != OF:
            data[kind].time = torch.randint(DAYS, (count,))
    return data if typed else Data(**data["order"], **data["order", "order"])


def stores(data):
    return {store._key: store for store in (*data.node_stores, *data.edge_stores)}


def random_case(seed, drawn):
    """A graph and the loader's arguments. Unless `drawn`, they leave nothing to chance."""
    choice = random.Random(seed).choice
    torch.manual_seed(seed)
    level, typed = ("node", "edge", None)[seed % 3], seed % 4 > 0
    data, hops = shop(level, typed), choice([1, 2, 3])
    strategy = choice(["uniform", "last"]) if drawn else "last"

    def fanout(kind):
        is_timed = level and kind != OF
        return [choice([-1, 0, 1, 2, 3] if drawn or is_timed else [-1, -1, 0]) for _ in range(hops)]

    disjoint = level is None and (not typed or choice([False, True]))
    kind = choice(["customer", "order"]) if typed else "order"
    seeds = torch.randperm(SIZES[kind])[:6]
    seeds = seeds[torch.randint(6, (9,))] if level or disjoint else seeds
    options = {"num_neighbors": {each: fanout(each) for each in EDGES} if typed else fanout(None)}
    options |= {"input_nodes": (kind, seeds) if typed else seeds, "batch_size": 4}
    if level == "edge" or (level and choice([False, True])):
        options["input_time"] = torch.randint(-1, DAYS + 1, seeds.shape)
    options |= {"time_attr": level and "time", "temporal_strategy": strategy}
    return data, options | {"disjoint": disjoint}


def visible_edges(data, kind, target, until):
    """Their columns from the earliest to the latest, and whether they have times."""
    own, of_sources = stores(data)[kind], stores(data)[kind and kind[0]]
    sources, targets = own.edge_index.tolist()
    columns = [column for column, each in enumerate(targets) if each == target]
    if "time" in of_sources and of_sources.is_node_attr("time"):
        times = of_sources.time[sources].tolist()
    elif "time" in own:
        times = own.time.tolist()
    else:
        return columns, False
    return sorted((each for each in columns if times[each] <= until), key=times.__getitem__), True


def check_batch(batch, data, options):
    """Follows the batch's own draws hop by hop, and expects just the rows that they lead to."""
    typed, ours, whole = isinstance(data, HeteroData), stores(batch), stores(data)
    kind, seeds = options["input_nodes"] if typed else (None, options["input_nodes"])
    fanouts = options["num_neighbors"] if typed else {None: options["num_neighbors"]}
    chosen, disjoint = ours[kind].input_id.cpu(), options["disjoint"] or options["time_attr"]
    times = options.get("input_time", torch.zeros(len(seeds)))
    if options["time_attr"] and "input_time" not in options:
        times = whole[kind].time[seeds]
    assert ours[kind].batch_size == len(chosen)
    assert ("seed_time" in ours[kind]) == ("input_time" in options)
    assert "seed_time" not in ours[kind] or torch.equal(ours[kind].seed_time, times[chosen])

    rows = {store._key: [] for store in data.node_stores}
    rows[kind] = [(at if disjoint else 0, node) for at, node in enumerate(seeds[chosen].tolist())]
    counts = {each: [len(found)] for each, found in rows.items()}
    for hop in range(len(next(iter(fanouts.values())))):
        before = {each: len(found) for each, found in rows.items()}
        for edge_type, fanout in fanouts.items():
            source, target = edge_type[::2] if typed else (None, None)
            store = ours[edge_type]
            edges = torch.cat([store.edge_index, store.e_id[None]]).T
            edges, used = edges.split(store.num_sampled_edges)[hop].tolist(), 0
            for row in range(before[target] - counts[target][-1], before[target]):
                tree, node = rows[target][row]
                seen, is_timed = visible_edges(data, edge_type, node, times[chosen[tree]])
                count = len(seen) if fanout[hop] < 0 else min(fanout[hop], len(seen))
                taken, used = edges[used : used + count], used + count
                columns = [column for _, _, column in taken]
                assert len(set(columns) & set(seen)) == count
                if is_timed and options["temporal_strategy"] == "last":
                    assert columns == seen[len(seen) - count :]
                for first, second, column in taken:
                    name = (tree, int(whole[edge_type].edge_index[0, column]))
                    rows[source] += [name] * (name not in rows[source])
                    assert (first, second) == (rows[source].index(name), row)
            assert used == len(edges)
        for each, found in rows.items():
            counts[each].append(len(found) - before[each])

    for each, found in rows.items():
        assert ours[each].n_id.tolist() == [node for _, node in found]
        assert ours[each].num_sampled_nodes == counts[each]
        assert torch.equal(ours[each].x.cpu(), whole[each].x[ours[each].n_id.cpu()])
        assert ("batch" in ours[each]) == bool(disjoint)
        assert not disjoint or ours[each].batch.tolist() == [tree for tree, _ in found]
    for each in fanouts:
        assert torch.equal(ours[each].edge_attr.cpu(), whole[each].edge_attr[ours[each].e_id.cpu()])


def plain(batches):
    return [
        {
            (kind, name): value.tolist() if isinstance(value, torch.Tensor) else value
            for kind, store in stores(batch).items()
            for name, value in store.items()
        }
        for batch in batches
    ]


@pytest.mark.parametrize("seed", range(36))
def test_batches_follow_the_reference(real_device, seed):
    data, options = random_case(seed, drawn=True)
    batches = list(NeighborLoader(data.clone().to(real_device), **options, seed=seed))
    assert plain(batches) == plain(NeighborLoader(data, **options, seed=seed))
    for batch in batches:
        assert all(each.edge_index.device.type == real_device for each in batch.edge_stores)
        check_batch(batch, data, options)


def test_batches_are_those_of_pyg_lib(tmp_path):
    python = os.environ.get("PYG_PYTHON") or pytest.skip("set PYG_PYTHON")
    cases = [random_case(seed, drawn=False) for seed in range(60)]
    file = tmp_path / "exchange"
    torch.save([(data.to_dict(), options) for data, options in cases], file)
    subprocess.run([python, "-c", IN_PYG, file], check=True)
    for (data, options), theirs in zip(cases, torch.load(file), strict=True):
        assert plain(NeighborLoader(data, **options)) == plain(map(type(data).from_dict, theirs))


def star(times):
    leaves = torch.arange(len(times))
    return Data(edge_index=torch.stack([leaves, leaves * 0]), time=times, num_nodes=len(times) + 1)


def leaves_of(times, until, most, **options):
    seeds = torch.zeros(len(until), dtype=torch.int64)
    options |= {"time_attr": "time", "batch_size": len(until)}
    (batch,) = NeighborLoader(star(times), [most], seeds, until, **options)
    return batch.e_id


@pytest.mark.parametrize(("most", "subsets"), [(1, 6), (3, 20), (5, 6)])
def test_every_subset_of_the_past_is_as_likely(most, subsets):
    drawn = leaves_of(torch.arange(9), torch.full((1000 * subsets,), 5), most).view(-1, most)
    counts = Counter(map(frozenset, drawn.tolist()))
    assert {len(each) for each in counts} == {most} and drawn.max() == 5
    assert len(counts) == subsets and all(abs(count - 1000) < 130 for count in counts.values())


@pytest.mark.parametrize("strategy", ["uniform", "last"])
def test_a_hubs_degree_costs_nothing(strategy):
    """Listing the hub's edges for each seed would take 160 GB."""
    until = torch.randint(10, 200_000, (100_000,))
    drawn = leaves_of(torch.arange(200_000), until, 2, temporal_strategy=strategy)
    assert (drawn.view(-1, 2) <= until[:, None]).all()


@pytest.mark.parametrize(
    "times", [2**62 + torch.arange(3), 1 + torch.arange(3).double() / 2**52], ids=["int", "float"]
)
def test_close_times_are_told_apart(times):
    assert leaves_of(times, times[1:2].tolist(), -1).tolist() == [0, 1]


def test_epochs_differ_and_repeat_from_the_seed():
    data, options = shop(), {"time_attr": "time", "batch_size": 16, "shuffle": True, "seed": 3}
    loader, twin = (NeighborLoader(data, [1, 1], "order", **options) for _ in range(2))
    first, copy = plain(loader), pickle.loads(pickle.dumps(loader))
    twin.set_epoch(1)
    assert plain(loader) == plain(twin) == plain(copy) != first


def test_a_repeated_seed_has_a_row_and_a_self_loop_of_its_own():
    data = HeteroData(node={"num_nodes": 2})
    data["node", "node"].edge_index = torch.tensor([[0, 1], [0, 0]])
    batch = NeighborLoader(data, [-1], ("node", [0, 0]))([0, 1])
    assert batch["node"].n_id.tolist() == [0, 0, 1]
    assert batch["node", "node"].edge_index.tolist() == [[0, 2, 1, 2], [0, 0, 1, 1]]


def test_masks_no_seeds_and_pygs_node_loader():
    data = shop()
    mask, times = torch.arange(7) % 3 == 0, torch.tensor([5, 6, 7])
    loader = NeighborLoader(data, [-1], ("customer", mask), times, time_attr="time", batch_size=3)
    (batch,) = loader
    assert batch["customer"].input_id.tolist() == [0, 3, 6]
    assert loader([])["order"].x.shape == (0, 3)
    lent = NodeLoader(data, loader.node_sampler, ("customer", mask), times, batch_size=3)
    assert plain(lent) == plain([batch])


class Layer(torch.nn.Module):
    def __init__(self, conv):
        super().__init__()
        self.conv = conv

    def forward(self, x, edge_index):
        return self.conv(x, edge_index)


@pytest.mark.parametrize("wrapper", ["to_hetero", "HeteroConv"])
def test_a_model_learns_the_latest_order_and_not_the_next(real_device, wrapper):
    data, orders = HeteroData(), torch.arange(1200)
    data["customer"].x, data["order"].x = torch.ones(40, 1), torch.randn(1200, 1).sign()
    data["order"].time, owners = orders // 40, orders % 40
    data[BY].edge_index = torch.stack([orders, owners])
    data["customer", "made", "order"].edge_index = data[BY].edge_index.flip(0)
    labels, data = data["order"].x[:, 0], data.to(real_device)

    def accuracy(times):
        convs = {kind: GATConv(1, 1, add_self_loops=False) for kind in data.edge_types}
        model = HeteroConv(convs)
        model = to_hetero(Layer(convs[BY]), data.metadata()) if wrapper == "to_hetero" else model
        optimizer, right = torch.optim.Adam(model.to(real_device).parameters(), 0.5), 0
        options = {"time_attr": "time", "temporal_strategy": "last", "batch_size": 60}
        loader = NeighborLoader(data, [1], ("customer", owners), times, **options, shuffle=True)
        for step, batch in enumerate(loader):
            found = model(batch.x_dict, batch.edge_index_dict)["customer"][:60, 0]
            margins = found * labels[batch["customer"].input_id].to(real_device)
            right += int((margins > 0).sum()) * (step >= 10)
            optimizer.zero_grad()
            torch.nn.functional.softplus(-margins).mean().backward()
            optimizer.step()
        return right / 600

    assert accuracy(orders // 40) == 1
    assert 0.4 < accuracy(orders // 40 - 1) < 0.6


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"input_nodes": None}, ValueError, "the types are 'customer', 'order'"),
        ({"input_nodes": "orders"}, ValueError, "must be a node type"),
        ({"input_nodes": ("customer", [7])}, IndexError, "has 7, outside"),
        ({"input_nodes": "product"}, ValueError, "give input_time"),
        ({"input_time": torch.arange(40)}, ValueError, r"each seed, must have shape \[7\]"),
        ({"input_time": torch.zeros(7)}, TypeError, "some are floats"),
        ({"input_time": torch.full((7,), torch.nan)}, ValueError, "NaN"),
        ({"temporal_strategy": "latest"}, ValueError, "'uniform' or 'last'"),
        ({"num_neighbors": {BY: [1]}}, ValueError, "Missing number of neighbors"),
        ({"num_neighbors": dict.fromkeys(EDGES, (-2,))}, ValueError, "not -2"),
        ({"num_neighbors": 5}, TypeError, "an integer for each hop"),
        ({"data": HeteroData()}, ValueError, "one type of edge"),
    ],
)
def test_arguments_are_refused(arguments, error, words):
    usual = {"data": shop(), "num_neighbors": [2], "input_nodes": "customer", "time_attr": "time"}
    with pytest.raises(error, match=words):
        NeighborLoader(**usual | arguments)


@pytest.mark.parametrize(
    ("kind", "name", "value", "error", "words"),
    [
        (BY, "time", torch.arange(60), ValueError, "both nodes and edges"),
        ("order", "time", torch.arange(39), ValueError, r"'order'\].time must have shape \[40\]"),
        ("order", "time", torch.zeros(40), TypeError, "some are floats"),
        (BY, "edge_index", torch.tensor([[0], [7]]), IndexError, "target index 7"),
        (
            ("shop", "order"),
            "edge_index",
            torch.zeros(2, 1).long(),
            ValueError,
            "'shop'.*num_nodes",
        ),
        (("order", "product"), "adj_t", torch.eye(1), ValueError, "no adj_t"),
    ],
)
def test_graphs_are_refused(kind, name, value, error, words):
    data = shop()
    data[kind][name] = value
    with pytest.raises(error, match=words):
        NeighborLoader(data, [2], "customer", time_attr="time")
