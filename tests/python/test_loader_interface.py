"""cugat.NeighborLoader serves the code that was written for PyG's loader."""

import copy
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import pytest
import torch
import torch_geometric.loader
from layers import assert_close, random_edges
from torch_geometric.data import Data
from torch_geometric.loader import ImbalancedSampler, NodeLoader, ZipLoader
from torch_geometric.nn.models import GAT

import cugat
from cugat import NeighborLoader

NODES = 30


@pytest.fixture
def graph():
    edges = random_edges(NODES, NODES, 400)
    return Data(torch.randn(NODES, 4), edges, torch.randn(400, 2), torch.arange(NODES) % 2)


def drawn(batches):
    return [batch.e_id.tolist() for batch in batches]


@pytest.mark.filterwarnings("ignore:Using 'NeighborSampler' without")
def test_the_attributes_are_pygs(graph):
    arguments, options = (graph, [3, 2], graph.y == 1), {"batch_size": 4, "drop_last": True}
    ours = NeighborLoader(*arguments, **options)
    theirs = torch_geometric.loader.NeighborLoader(*arguments, **options)
    assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    for name in "dataset", "batch_size", "drop_last", "filter_per_worker", "input_id":
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.data is graph and ours.input_nodes is theirs.input_nodes
    assert ours.node_sampler.num_neighbors == theirs.node_sampler.num_neighbors
    assert_close(vars(ours.input_data), vars(theirs.input_data))
    assert (len(ours), repr(ours)) == (len(theirs), repr(theirs))
    with ours.enable_cpu_affinity():
        assert [batch.batch_size for batch in ours] == [4, 4, 4]


@pytest.mark.parametrize("filter_per_worker", [True, False])
def test_a_call_draws_anew_and_leaves_the_epochs_alone(device, graph, filter_per_worker):
    options = {"batch_size": 2, "seed": 0, "filter_per_worker": filter_per_worker}
    loader, twin = (NeighborLoader(graph.to(device), [3], [7, 3, 9], **options) for _ in range(2))
    first, second = loader([2, 0]), loader(torch.tensor([2, 0]))
    assert (first.n_id[:2].tolist(), first.input_id.tolist()) == ([9, 7], [2, 0])
    assert drawn([first]) != drawn([second])
    assert drawn(loader) == drawn(twin)
    assert drawn([first]) == drawn([twin([2, 0])])
    assert isinstance(loader.collate_fn([0]), Data) == filter_per_worker
    assert (loader([]).batch_size, loader([]).x.shape) == (0, (0, 4))
    with pytest.raises(IndexError):
        loader([3])


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_call_sees_the_data_as_it_is_now(graph):
    loader = NeighborLoader(graph, [0])
    assert torch.equal(loader([5]).x[0], graph.x[5])
    graph.x = torch.ones(NODES, 1).to_sparse()
    assert loader([5]).x.to_dense().item() == 1
    graph.x.mul_(2)
    assert loader([5]).x.to_dense().item() == 2


def test_the_sampler_can_be_changed_and_lent(graph):
    loader = NeighborLoader(graph, [1])
    loader.node_sampler.num_neighbors = [2, 0]
    assert loader([0]).num_sampled_edges == [2, 0]
    (batch,) = NodeLoader(graph, loader.node_sampler, torch.tensor([4, 2]), batch_size=2)
    assert torch.equal(batch.n_id[batch.edge_index], graph.edge_index[:, batch.e_id])
    assert torch.equal(batch.edge_attr, graph.edge_attr[batch.e_id])
    with pytest.raises(IndexError, match="has 30, outside"):
        list(NodeLoader(graph, loader.node_sampler, torch.tensor([NODES])))


def test_a_copy_carries_on_from_the_same_epoch(device, graph):
    loader = NeighborLoader(graph.to(device), [3, 2], batch_size=12, shuffle=True)
    first = drawn(loader)
    twins = [copy.deepcopy(loader), pickle.loads(pickle.dumps(loader))]
    expected = drawn(loader)
    freed = weakref.ref(loader)
    del loader
    assert freed() is None
    assert drawn(twins[0]) == drawn(twins[1]) == expected != first


def test_sending_a_loader_to_another_process_leaves_it_whole(graph):
    loader = NeighborLoader(graph, [3, 2], batch_size=12)
    expected = drawn(copy.deepcopy(loader))
    sent = pickle.loads(ForkingPickler.dumps(loader))
    assert drawn(loader) == drawn(sent) == expected


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("filter_per_worker", [True, False])
def test_zip_loader(graph, workers, filter_per_worker):
    seeds = ([4, 5, 6], [9, 8, 7, 1])
    loaders = [NeighborLoader(graph, [3], nodes) for nodes in seeds]
    zipped = ZipLoader(loaders, filter_per_worker, batch_size=3, num_workers=workers)
    (first,), (second,) = list(zipped), list(zipped)
    for batch, nodes in zip(first, seeds, strict=True):
        assert batch.n_id[: batch.batch_size].tolist() == nodes[:3]
        assert torch.equal(batch.n_id[batch.edge_index], graph.edge_index[:, batch.e_id])
    assert drawn(first) != drawn(second)


@pytest.mark.parametrize("cache", [False, True])
def test_layer_wise_inference(graph, cache):
    model = GAT(4, 8, num_layers=2, heads=2).eval()
    expected = model(graph.x, graph.edge_index)
    loader = NeighborLoader(graph, [-1], batch_size=12)
    assert_close(cugat.accelerate(model).inference(loader, cache=cache), expected)


def test_samplers_give_the_order(graph):
    def seeds(**options):
        loader = NeighborLoader(graph, [2], range(10, 20), **options)
        found = [batch.n_id[: batch.batch_size].tolist() for batch in loader]
        assert len(loader) == len(found)
        return found

    assert seeds(sampler=[3, 3, 0], batch_size=2) == [[13, 13], [10]]
    assert seeds(batch_sampler=[[1], [9, 2]]) == [[11], [19, 12]]
    assert len(seeds(sampler=ImbalancedSampler(graph.y[10:20]), batch_size=4)) == 3


def test_an_epoch_passes_through_the_users_steps(graph):
    def reverse(sample):
        sample.row, sample.col = sample.col, sample.row
        return sample

    class Tagged(NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn(index), list(index)

        def filter_fn(self, out):
            return super().filter_fn(out).update({"tag": "filtered"})

    arguments, options = (graph, [3], [7, 3]), {"batch_size": 2, "seed": 0}
    (plain,) = NeighborLoader(*arguments, **options)
    options |= {"transform_sampler_output": reverse, "input_id": torch.tensor([70, 30])}
    ((batch, index),) = Tagged(*arguments, **options)
    assert (index, batch.tag, batch.input_id.tolist()) == ([0, 1], "filtered", [70, 30])
    assert torch.equal(batch.edge_index, plain.edge_index.flip(0))
