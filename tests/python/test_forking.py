"""A forked child works after its parent has used the threads."""

import multiprocessing

import pytest
import torch
from frames import fit, make_frames
from layers import assert_close, random_edges, results
from torch_geometric.data import Data

import cugat
import cugat.nn

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
SMALL = {"epochs": 2, "baselines": False, "report": False}


@pytest.fixture(autouse=True)
def _two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def assert_same_in_child(work):
    expected = work()

    def compare():
        assert_close(work(), expected, tolerance=0)

    child = multiprocessing.get_context("fork").Process(target=compare)
    child.start()
    child.join(30)
    status = child.exitcode  # None if it hangs.
    child.kill()
    assert status == 0
    compare()
    assert torch.get_num_threads() == 2


def test_predictions():
    nodes, edges = make_frames()
    result = fit(nodes, edges, **SMALL)
    model = result.model
    x, edge_index = torch.randn(5000, len(model.feature_names)), random_edges(5000, 5000, 9000)

    def work():
        frames = result.predict(), model.predict(nodes, edges, verbose=False)
        return [frame["p_big"].tolist() for frame in frames], model(x, edge_index)

    assert_same_in_child(work)


def test_training():
    frames = make_frames()
    assert_same_in_child(lambda: fit(*frames, **SMALL).predict()["p_big"].tolist())


def test_the_loader_and_the_layers():
    data = Data(torch.randn(5000, 16), random_edges(5000, 5000, 50_000))
    layer = cugat.nn.GATv2Conv(16, 8, heads=2)

    def work():
        (batch,) = cugat.NeighborLoader(data, [8], batch_size=5000, seed=0)
        return results(layer, batch.x, batch.edge_index)

    assert_same_in_child(work)
