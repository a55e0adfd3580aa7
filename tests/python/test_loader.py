"""cugat.NeighborLoader in one process. test_distributed.py has several."""

import copy
import gc
from collections import Counter

import numpy as np
import pytest
import torch
import torch_geometric.nn
from layers import assert_close, each_kind, pair, random_edges
from torch_geometric import EdgeIndex
from torch_geometric.data import Data
from torch_geometric.loader.utils import filter_data
from torch_geometric.sampler.base import SubgraphType
from torch_geometric.utils import trim_to_layer

import cugat
from cugat import NeighborLoader
from cugat._ops import _native, _plans

NODES, EDGES = 60, 300
ISOLATED = NODES - 1  # No edge leads into it.


def graph(device="cpu", nodes=NODES, edges=EDGES, **attributes):
    """Has duplicate edges and self loops, and node 0 is a hub with both."""
    edge_index = random_edges(nodes, nodes, edges)
    edge_index[1, :30] = 0
    edge_index[0, :3] = torch.tensor([0, 1, 1])
    x, edge_attr, y = torch.randn(nodes, 4), torch.randn(edges, 2), torch.randint(3, (nodes,))
    return Data(x, edge_index, edge_attr, y, **attributes).to(device)


def star(leaves):
    edge_index = torch.stack([torch.arange(leaves), torch.zeros(leaves, dtype=torch.int64)])
    return Data(edge_index=edge_index, num_nodes=leaves)


def listed(batches, key="e_id"):
    return [batch[key].tolist() for batch in batches]


def check_sample(batch, data, fanout):
    """Each hop gives the rows of the hop before their share of distinct edges, and nothing else."""
    assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
    degrees = data.edge_index[1].bincount(minlength=data.num_nodes)[batch.n_id]
    rows = torch.arange(len(batch.n_id), device=degrees.device).split(batch.num_sampled_nodes)
    hops = batch.edge_index.split(batch.num_sampled_edges, dim=1) if fanout else []
    for most, before, added, (sources, targets) in zip(
        fanout, rows[:-1], rows[1:], hops, strict=True
    ):
        counts = degrees[before].clamp(max=most if most >= 0 else data.num_edges)
        assert torch.equal(targets, before.repeat_interleave(counts))
        assert set(added.tolist()) <= set(sources.tolist())
    pairs = torch.stack([batch.edge_index[1], batch.e_id])
    assert len(set(map(tuple, pairs.T.tolist()))) == len(batch.e_id)
    seeds, others = batch.n_id[: batch.batch_size].tolist(), batch.n_id[batch.batch_size :].tolist()
    assert len({*seeds, *others}) == len(set(seeds)) + len(others)


@pytest.mark.parametrize("fanout", [[3, 2], [-1, -1], [2, -1, 1], [0, 2], [2**40], []], ids=str)
def test_batches_are_samples_of_the_graph(device, fanout):
    data = graph(device)
    loader = NeighborLoader(data, fanout, batch_size=25)
    batches = list(loader)
    assert len(loader) == 3
    assert [batch.batch_size for batch in batches] == [25, 25, 10]
    for batch in batches:
        check_sample(batch, data, fanout)
        assert batch.n_id[: batch.batch_size].tolist() == batch.input_id.tolist()


def test_a_small_batch_of_a_large_graph(device):
    """Its nodes are numbered through a hash table, not one with a place for each."""
    data = graph(device, nodes=5000, edges=40_000)
    (batch,) = NeighborLoader(data, [4, 4], range(20), batch_size=20)
    check_sample(batch, data, [4, 4])


def draws_on(device):
    torch.manual_seed(0)
    return listed(NeighborLoader(graph(device), [3, 2], batch_size=25, shuffle=True))


@pytest.fixture
def cpu_draws():
    return draws_on("cpu")


def test_every_device_draws_the_same(cpu_draws, device):  # Fixtures are made in this order.
    assert draws_on(device) == cpu_draws


def test_attributes_are_sliced_as_pyg_slices_them(real_device):
    others = {
        "pos": torch.randn(NODES, 2, 3),
        "train_mask": torch.rand(NODES) < 0.5,
        "edge_weight": torch.rand(EDGES),
        "side_index": torch.randint(9, (3, NODES)),
        "class_weights": torch.rand(3),
        "title": "graph",
        "num_nodes": NODES,
    }
    data = graph(real_device, **others)
    before = data.clone()
    for batch in NeighborLoader(data, [3, 2], batch_size=25):
        expected = filter_data(data, batch.n_id, *batch.edge_index, batch.e_id).to_dict()
        added = {"n_id", "e_id", "input_id", "batch_size", "num_sampled_nodes", "num_sampled_edges"}
        assert set(batch.keys()) == {*expected, *added}
        assert batch.title == expected.pop("title")
        assert_close({key: batch[key] for key in expected}, expected, tolerance=0)
        assert batch.validate()
    assert set(data.keys()) == set(before.keys())
    assert torch.equal(data.edge_index, before.edge_index)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_slice_of_several_megabytes(dtype):
    data = graph()
    data.x = torch.randn(NODES, 40_000).to(dtype)
    (batch,) = NeighborLoader(data, [2], batch_size=NODES, shuffle=True)
    assert_close(batch.x, data.x[batch.n_id], tolerance=0)
    shift = torch.zeros(NODES, 1, dtype=dtype, requires_grad=True)
    batch.x.add_(shift)[:, 0].sum().backward()  # It may be written to, under autograd too.
    assert shift.grad.flatten().tolist() == [1] * NODES


def test_names_and_ids_of_the_users_own():
    names = [f"node {node}" for node in range(NODES)]
    data = graph(names=names, codes=np.array(names), n_id=torch.arange(NODES) + 100)
    (batch,) = NeighborLoader(data, [2], [7, 3], batch_size=2)
    assert batch.n_id[:2].tolist() == [107, 103]
    assert batch.names == list(batch.codes) == [names[node - 100] for node in batch.n_id]


@pytest.mark.parametrize(("order", "dtype"), [("C", "<f4"), ("F", "<f4"), ("C", ">f4")])
def test_mapped_features(tmp_path, order, dtype):
    data = graph()
    x = data.x
    np.save(tmp_path / "x.npy", np.asarray(x.numpy(), dtype, order))
    data.x = np.load(tmp_path / "x.npy", mmap_mode="r")
    for batch in NeighborLoader(data, [3], batch_size=25):
        assert torch.equal(batch.x, x[batch.n_id])
        assert batch.x.is_contiguous()
        batch.x.zero_()  # A view of the file could not be written to.


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_sparse_features(real_device, layout):
    data = graph(real_device)
    x = data.x.relu()
    data.x = x.to_sparse(layout=layout)
    for batch in NeighborLoader(data, [3], batch_size=25):
        assert batch.x.layout == layout
        assert torch.equal(batch.x.to_dense(), x[batch.n_id])


def test_gradients_reach_learned_features():
    data = graph()
    data.x = torch.nn.Parameter(data.x)
    (batch,) = NeighborLoader(data, [2], [4])
    batch.x.sum().backward()
    assert data.x.grad[:, 0].nonzero().flatten().tolist() == sorted(batch.n_id.tolist())


@pytest.mark.parametrize("form", [EdgeIndex, torch.Tensor.int, lambda e: e.T.contiguous().T])
def test_forms_of_edge_index(form):
    data = graph()
    expected = listed(NeighborLoader(data, [3, 2], batch_size=25, seed=0))
    data.edge_index = form(data.edge_index)
    assert listed(NeighborLoader(data, [3, 2], batch_size=25, seed=0)) == expected


@pytest.mark.parametrize("form", [torch.tensor, np.array, list])
def test_input_nodes_as_a_mask_and_as_indices(form):
    mask = [node in (4, 9, 30) for node in range(NODES)]
    for given, nodes, ids in (mask, [4, 9, 30], [4, 9, 30]), ([30, 4, 9], [30, 4, 9], [0, 1, 2]):
        (batch,) = NeighborLoader(graph(), [2], form(given), batch_size=5)
        assert (batch.n_id[:3].tolist(), batch.input_id.tolist()) == (nodes, ids)


@pytest.mark.parametrize(
    "nothing", [[], torch.zeros(NODES, dtype=torch.bool)], ids=["list", "mask"]
)
def test_no_seeds_give_no_batches(device, nothing):
    loader = NeighborLoader(graph(device), [2], nothing, shuffle=True)
    assert (len(loader), list(loader)) == (0, [])


@pytest.mark.parametrize("nodes", [0, 3])
def test_a_graph_without_edges(device, nodes):
    data = Data(torch.randn(nodes, 4), torch.empty(2, 0, dtype=torch.int64)).to(device)
    batches = list(NeighborLoader(data, [2, -1], batch_size=5))
    assert [batch.num_sampled_nodes for batch in batches] == ([[3, 0, 0]] if nodes else [])


@each_kind
@pytest.mark.parametrize("seeds", [[5, 0, ISOLATED], [0, 7, 0, ISOLATED, 1, 7, 0], [ISOLATED] * 2])
def test_all_neighbours_give_the_whole_graphs_outputs(device, kind, seeds):
    data = graph(device)
    (batch,) = NeighborLoader(data, [-1, -1], seeds, batch_size=9)
    check_sample(batch, data, [-1, -1])
    assert batch.n_id[: batch.batch_size].tolist() == seeds
    ours, theirs = pair(4, 2, heads=2, edge_dim=2, kind=kind, device=device)

    def twice(layer, on):
        return layer(layer(on.x, on.edge_index, on.edge_attr), on.edge_index, on.edge_attr)

    for layer in ours, theirs:
        assert_close(twice(layer, batch)[: len(seeds)], twice(theirs, data)[seeds])


def test_a_repeated_seed_repeats_its_draw(device):
    data = graph(device)
    (batch,) = NeighborLoader(data, [3, 2], [0, 4, 0], batch_size=3)
    check_sample(batch, data, [3, 2])
    first, again = (batch.e_id[batch.edge_index[1] == row] for row in (0, 2))
    assert torch.equal(first, again)


def test_a_run_repeats_and_epochs_differ():
    data = graph()

    def epochs(**options):
        loader = NeighborLoader(data, [3, 2], batch_size=25, shuffle=True, **options)
        return loader, [listed(loader) for _ in range(3)]

    loader, run = epochs(seed=1)
    assert run[0] != run[1] != run[2]
    assert epochs(seed=1)[1] == run != epochs(seed=2)[1]
    loader.set_epoch(1)
    assert [listed(loader), listed(loader)] == run[1:]

    torch.manual_seed(3)
    run = epochs()[1]
    assert epochs()[1] != run
    assert epochs(generator=torch.Generator().manual_seed(3))[1] == run


def test_shuffling_and_dropping():
    loader = NeighborLoader(graph(), [2], batch_size=25, shuffle=True)
    first, second = (torch.cat([batch.input_id for batch in loader]).tolist() for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(NODES))
    loader = NeighborLoader(graph(), [2], batch_size=25, drop_last=True)
    assert (len(loader), [batch.batch_size for batch in loader]) == (2, [25, 25])


def test_a_nodes_draw_depends_on_neither_its_batch_nor_its_hop(device):
    data, draws = graph(device), {}
    for size in 7, 60:
        for batch in NeighborLoader(data, [2, 2], batch_size=size, shuffle=True, seed=0):
            targets = batch.n_id[batch.edge_index[1]]
            for node in targets.unique().tolist():
                drawn = batch.e_id[targets == node].tolist()
                assert draws.setdefault(node, drawn) == drawn
    assert len(draws) > 50


def test_epochs_draw_a_hubs_edges_evenly():
    loader = NeighborLoader(star(10), [3], [0], seed=0)
    counts = Counter(edge for _ in range(300) for edge in listed(loader)[0])
    assert len(counts) == 10
    # Over its variance without replacement, this is chi-square with 9 degrees of freedom.
    assert sum((count - 90) ** 2 for count in counts.values()) / 70 < 27.9  # p = 0.001


@pytest.fixture
def built(monkeypatch):
    """The extent of every plan that the test builds."""
    extents = []

    def build(edge_index, extent):
        extents.append(extent)
        return _native.Plan(edge_index, extent)

    monkeypatch.setattr(_plans, "Plan", build)
    return extents


def seed_outputs(layer, batch, trim):
    x, edges = batch.x, batch.edge_index
    nodes, counts = batch.num_sampled_nodes, batch.num_sampled_edges
    for depth in range(2):
        if trim == "trim_to_layer":
            x, edges, _ = trim_to_layer(depth, nodes, counts, x, edges)
        if trim == "bipartite":
            x, edges = (x, x[: sum(nodes[: 2 - depth])]), edges[:, : sum(counts[: 2 - depth])]
        x = layer(x, edges)
    return x[: batch.batch_size]


@pytest.mark.parametrize("trim", [None, "trim_to_layer", "bipartite"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("GATConv", {}),
        ("GATConv", {"add_self_loops": False}),
        ("GATv2Conv", {}),
        ("TransformerConv", {}),
    ],
)
def test_layers_find_their_plans_made(device, built, kind, options, trim):
    ours, theirs = pair(4, 2, heads=2, kind=kind, device=device, **options)
    loader = NeighborLoader(graph(device, nodes=200, edges=900), [3, 2], range(24), batch_size=8)
    for step, batch in enumerate(loader):
        if step > 0:  # By now the loader makes only what these layers use.
            assert len(built) == (2 if trim else 1)
        built.clear()
        output = seed_outputs(ours, batch, trim)
        output.sum().backward()
        assert built == []
        assert_close(output, seed_outputs(theirs, batch, None))
    assert step == 2


def test_pygs_model_trims_and_finds_its_plans(planner, built):
    model = cugat.accelerate(torch_geometric.nn.models.GAT(4, 8, num_layers=3, heads=2))
    for batch in NeighborLoader(graph(nodes=200, edges=900), [3, 2, 2], range(16), batch_size=8):
        built.clear()
        trimmed = model(
            batch.x,
            batch.edge_index,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        assert_close(trimmed[:8], model(batch.x, batch.edge_index)[:8])
        assert built == []


def reverse_order(batch):
    batch.edge_index = batch.edge_index.flip(1)
    return batch


def both_ways(batch):
    return Data(batch.x, torch.cat([batch.edge_index, batch.edge_index.flip(0)], dim=1))


@pytest.mark.parametrize("transform", [reverse_order, both_ways, copy.deepcopy])
def test_the_plan_is_for_what_the_transform_returns(built, transform):
    ours, theirs = pair(4, 2)
    for batch in list(NeighborLoader(graph(), [3, 2], range(9), batch_size=3, transform=transform)):
        built.clear()
        assert_close(ours(batch.x, batch.edge_index), theirs(batch.x, batch.edge_index))
        assert built == []


def test_a_transform_may_return_anything():
    loader = NeighborLoader(graph(), [2], batch_size=25, transform=lambda batch: batch.batch_size)
    assert list(loader) == [25, 25, 10]


def test_plans_are_freed_with_their_batches():
    gc.collect()
    before = len(_plans._plans)
    batches = list(NeighborLoader(graph(), [3, 2], batch_size=25))
    assert len(_plans._plans) > before
    batches.clear()
    assert (len(_plans._plans), len(_plans._cache)) == (before, 0)


def test_pygs_defaults_and_worker_options_change_nothing():
    data = graph()
    options = {"num_workers": 4, "persistent_workers": True, "pin_memory": True, "is_sorted": False}
    options |= {"replace": False, "subgraph_type": SubgraphType.directional, "time_attr": None}
    loaders = [NeighborLoader(data, [2], batch_size=25, seed=0, **more) for more in ({}, options)]
    assert listed(loaders[0]) == listed(loaders[1])


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"data": ()}, TypeError, "a Data or a HeteroData, not a tuple"),
        ({"data": Data(torch.ones(3, 2))}, ValueError, "data.edge_index"),
        ({"data": Data(torch.ones(3, 2), torch.tensor([[0], [3]]))}, IndexError, "target index 3"),
        ({"data": star(2000), "num_neighbors": [1500]}, ValueError, "from 0 to 1024"),
        ({"num_neighbors": 5}, TypeError, "an integer for each hop"),
        ({"num_neighbors": [2, -2]}, ValueError, "-1 for all, not -2"),
        ({"input_nodes": [3, NODES]}, IndexError, "has 60, outside"),
        ({"input_nodes": [-1]}, IndexError, "has -1, outside"),
        ({"input_nodes": [0.5]}, TypeError, "hold integers"),
        ({"input_nodes": [True]}, ValueError, "mask of 1 nodes"),
        ({"input_nodes": torch.ones(NODES, 2).bool()}, ValueError, "one dimension"),
        ({"batch_size": 0}, ValueError, "at least 1"),
        ({"replace": True}, ValueError, "with replacement"),
        ({"input_nodes": "paper"}, ValueError, "a Data has no types"),
        ({"subgraph_type": "induced"}, ValueError, "leave out subgraph_type"),
        ({"time_attr": "time"}, ValueError, "neither nodes nor edges have 'time'"),
        ({"input_time": torch.zeros(NODES)}, ValueError, "needs time_attr"),
        ({"weight_attr": "edge_weight"}, ValueError, "by weight"),
        ({"sampler": range(3), "shuffle": True}, ValueError, "exclusive with shuffle"),
        ({"input_id": torch.arange(3)}, ValueError, r"input_id must have shape \[60\]"),
        ({"shufle": True}, TypeError, "'shufle'"),
    ],
)
def test_refusals(arguments, error, words):
    with pytest.raises(error, match=words):
        NeighborLoader(**{"data": graph(), "num_neighbors": [2]} | arguments)


@pytest.mark.cuda
def test_sampling_on_a_side_stream_with_features_on_the_host():
    data = graph()
    expected = list(NeighborLoader(data, [3, 2], batch_size=25, seed=0))
    with torch.cuda.stream(torch.cuda.Stream()):
        data.edge_index = data.edge_index.cuda()
        batches = list(NeighborLoader(data, [3, 2], batch_size=25, seed=0))
        assert all(batch.edge_index.is_cuda for batch in batches)
        assert listed(batches) == listed(expected)
        assert listed(batches, "x") == listed(expected, "x")
