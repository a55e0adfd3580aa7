"""bench/workloads.py at tiny sizes. A peer that is timed has given cugat's test loss."""

import sys

import numpy as np
import pytest
from bench_support import BUILD, ROOT, emulated, run

torch = pytest.importorskip("torch")
pytest.importorskip("torch_geometric")
sys.path.insert(0, str(ROOT / "bench"))

import generated  # noqa: E402
import locality  # noqa: E402
import publish  # noqa: E402
import workloads  # noqa: E402
from common import inputs  # noqa: E402
from jobs import cases, command_cases, epoch_cases  # noqa: E402
from pages import targets  # noqa: E402
from peers import interpreter, peer_epochs  # noqa: E402


@pytest.fixture
def timed(record_of, monkeypatch):
    """Runs the script, and gives the rows that it timed."""
    monkeypatch.setattr(epoch_cases, "COMMAND_SECONDS", 0)
    monkeypatch.setattr(command_cases, "TOGETHER_EPOCHS", 3)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)

    def call(*arguments):
        status, record = record_of(workloads, *arguments, "--repeats", 1)
        assert status == 0, record["cases"]
        rows = [case for case in record["cases"] if "seconds" in case]
        return {(case["name"].split("/")[0], case["contender"]): case for case in rows}

    yield call
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def small_graph(tmp_path_factory):
    """It has labels enough for the recipe that the peers follow."""
    shape = generated.Shape(1000, 3000, 800, 100, 100)
    return generated.folder_of(shape, tmp_path_factory.mktemp("graphs"))


def test_a_generated_graph_has_its_shape_whatever_the_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(generated, "CHUNK", 9000)
    folder = generated.folder_of(generated.Shape(10_000, 40_000, 30, 20, 10), tmp_path)
    edges, labels, split = (np.load(folder / f"{n}.npy") for n in ("edge_index", "labels", "split"))
    assert len({frozenset(edge) for edge in edges.T.tolist() if edge[0] != edge[1]}) == 40_000
    assert np.bincount(edges.ravel()).max() > 50 * 8
    assert (labels[edges[0]] == labels[edges[1]]).mean() > 0.6
    assert np.bincount(split).tolist() == [9940, 30, 20, 10]


def test_the_generator_refuses_what_it_cannot_write(tmp_path):
    script = (sys.executable, ROOT / "bench/generated.py")
    assert "too few" in run(*script, tmp_path / "new", "--nodes", 50, status=1).stderr
    assert "exists" in run(*script, tmp_path, "--nodes", 500, status=1).stderr


def test_the_commands_are_measured_and_published(timed, rings, tmp_path):
    rows = timed("products:500", "top:200", "step:200", "load:2000", f"together:{rings}")
    assert list(rows) == [
        *(("products", "train"), ("products", "predict"), ("top", "predict")),
        *(("step", "1x"), ("step", "10x")),
        *(("load", "cugat"), ("load", "pandas"), ("load", "pandas pyarrow")),
        *(("together", "alone"), ("together", "two at once")),
    ]
    assert rows["products", "train"]["accuracy"] == rows["products", "predict"]["accuracy"]
    assert "| top/200 | predict |" in publish.sections(tmp_path)["workloads"]
    assert {row[-1] for row in targets.rows(tmp_path)} == {"not measured"}  # They are too small.


def test_a_peak_is_the_programs_own():
    ballast = np.ones(300_000_000, np.uint8)
    _, figures = command_cases.watched("info", "synthetic")
    assert 1e6 < figures["peak_bytes"] < ballast.nbytes


def test_pyg_trains_our_model_on_batches_of_graphs(timed, tmp_path):
    random = np.random.default_rng(0)
    graph_ids = np.arange(200).repeat(random.integers(1, 7, 200))
    linked = np.flatnonzero(np.diff(graph_ids) == 0)
    arrays = {"graph_ids": graph_ids, "edge_index": np.stack([linked, linked + 1])}
    arrays |= {"features": random.random((len(graph_ids), 3)), "labels": np.arange(200) % 2}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    rows = timed(f"graphs:{tmp_path}")
    assert list(rows) == [("graphs", "cugat"), ("graphs", "pyg")]
    assert rows["graphs", "pyg"]["workers"] in (0, 1)


def test_pyg_trains_our_model_on_one_graph_and_another_is_refused(small_graph, monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    settings = cases.Settings("cpu", 1, small_graph, "", "")
    problem = epoch_cases.problem(str(small_graph), (), settings)
    assert peer_epochs.measure("pyg", **problem, device="cpu", repeats=1)["seconds"] > 0
    problem["data"]["edges"] = problem["data"]["edges"][:, ::2]
    with pytest.raises(inputs.BenchError, match="its test loss is"):
        peer_epochs.measure("pyg", **problem, device="cpu", repeats=1)


def test_the_optional_peers_train_our_model(timed, small_graph, python_with):
    pythons = ("--pyg-python", python_with("PYG_PYTHON"), "--dgl-python", python_with("DGL_PYTHON"))
    rows = timed("sampled:1000", f"full:{small_graph}", *pythons)
    assert [contender for _, contender in rows] == [
        *("cugat", "pyg", "dgl", "dgl graphbolt"),
        *("cugat", "pyg", "dgl"),
    ]
    assert "pyg-lib" in rows["sampled", "pyg"]["versions"]


def test_a_peer_that_is_not_installed_is_skipped(monkeypatch):
    monkeypatch.setitem(interpreter.PACKAGES, "absent_peer", "Absent")
    with pytest.raises(inputs.SkipError, match="needs Absent: see --flag"):
        interpreter.need("absent_peer", "--flag")


def test_an_ordered_graph_is_the_shuffled_one_class_by_class(tmp_path):
    degrees = []
    for ordered in False, True:
        folder = tmp_path / str(ordered)
        generated.write(generated.Shape(2000, 10_000), folder, ordered)
        labels, edges = np.load(folder / "labels.npy"), np.load(folder / "edge_index.npy")
        assert (np.diff(labels) >= 0).all() == ordered
        assert (labels[edges[0]] == labels[edges[1]]).mean() > 0.5
        degrees.append(sorted(np.bincount(edges.ravel(), minlength=2000)))
    assert degrees[0] == degrees[1]


def test_the_numberings_are_timed_and_published(record_of, tmp_path):
    status, record = record_of(locality, "--nodes", 500, "--repeats", 1)
    assert status == 0
    assert [case["seconds"] > 0 for case in record["cases"]] == [True] * 5
    (tmp_path / "locality-test.json").rename(tmp_path / "numbering-test.json")
    assert "| GATConv | shuffled, planned by clusters |" in publish.sections(tmp_path)["numbering"]


def test_the_cache_model_sees_what_renumbering_gains(record_of, tmp_path):
    emulated("cugat-bench")
    (tmp_path / "likes.csv").write_text("user,item,split\n0,0,train\n0,1,val\n1,1,test\n")
    name = "powerlaw:200000:2000000:500-communities"
    graphs = (name, f"{name}-shuffled", tmp_path / "likes.csv")
    _, record = record_of(locality, "--cache-model", *graphs)
    ordered, large, links = record["cases"]
    assert "renumbered" not in ordered
    lost = ordered["given"]["hits"] - large["given"]["hits"]
    assert large["renumbered"]["hits"] - large["given"]["hits"] > 0.8 * lost > 0.1
    assert large["given"]["bytes"] > large["renumbered"]["bytes"] > large["given"]["least_bytes"]
    assert (links["nodes"], links["edges"], links["generated"]) == (4, 10, False)
    (tmp_path / "locality-test.json").rename(tmp_path / "cache-test.json")
    table = publish.sections(tmp_path)["cache"]
    assert table.startswith("**A model, not a measurement**")
    assert "not renumbered" in table.splitlines()[-1]
