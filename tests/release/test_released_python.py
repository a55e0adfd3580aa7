"""The Python package still opens the release's files, and has the release's interface."""

import gzip
import pickle
import runpy
import sys
from pathlib import Path

import pytest
import torch
from cli_support import BUILD, read_csv, read_tensors
from release_support import FIXTURES, RELEASES, assert_logits, metadata_of, record

if (BUILD / "python/cugat").is_dir():
    sys.path.insert(0, str(BUILD / "python"))

import cugat

FILES = record("files")


def read_graph(folder):
    nodes, edges = read_csv(folder / "nodes.csv"), read_csv(folder / "edges.csv")
    x = [[float(cell) for name, cell in node.items() if name.startswith("x_")] for node in nodes]
    edge_index = [[int(edge[end][1:]) for edge in edges] for end in ("source", "target")]
    batch = [int(node.get("graph", 0)) for node in nodes]
    return map(torch.tensor, (x, edge_index, batch))


@pytest.mark.parametrize("stem", FILES)
def test_load_model_gives_the_releases_logits(stem):
    path = FIXTURES / f"{stem}.safetensors"
    model = cugat.load_model(path)
    x, edge_index, batch = read_graph(FIXTURES / "data" / FILES[stem]["data"])
    assert_logits(
        model(x, model.graph(edge_index, len(x), batch)).detach().numpy(), FIXTURES / stem, 1e-5
    )
    description = metadata_of(path).get("cugat_model", {})
    assert model.class_names == description.get("class_names", [])
    assert model.feature_names == description.get("feature_names", [])
    assert set(model.state_dict()) >= {n for n in read_tensors(path) if n.startswith("layers.")}


@pytest.mark.filterwarnings("ignore:there is no edge_attr")
def test_pickled_models_and_graphs_still_load():
    release = RELEASES[1]
    models, graphs = pickle.loads(gzip.decompress((release / "objects.pickle.gz").read_bytes()))
    ring = torch.tensor([[0, 1, 2], [1, 2, 0]])
    assert torch.equal(graphs[0].edge_index, ring)
    x = torch.randn(3, len(models["gatv2"].feature_names))
    assert torch.equal(models["gatv2"](x, graphs[1]), models["gatv2"](x, ring))
    for name, model in models.items():
        fresh = cugat.load_model(release / f"models/{name}.safetensors")
        x = torch.randn(3, len(fresh.feature_names))
        nodes = torch.arange(3) if fresh.node_ids else None
        assert torch.equal(model(x, ring, nodes=nodes), fresh(x, ring, nodes=nodes))


def test_a_program_that_uses_the_whole_python_interface():
    program = runpy.run_path(str(Path(__file__).with_name("whole_api.py")))
    assert program["main"](FIXTURES) == "ok"
