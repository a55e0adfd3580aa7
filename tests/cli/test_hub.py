"""A neighbourhood that is too large is refused before it is built."""

from cli_support import Graph


def test_two_hops_around_a_huge_hub_are_refused(cugat, model):
    # Only odd nodes are leaves, so a sample of evenly spaced rows can miss them all.
    graph = Graph(200_000)
    graph.edges = [(leaf, 77) for leaf in range(1, 200_000, 2)]
    folder = graph.write("star")
    for words in (["info"], ["predict", "--model", model], ["train"]):
        line = cugat.error(*words, folder, "--hops", 2)
        assert "the 2-hop neighbourhood, with about 10000000000 edges" in line
