"""Links among related tables, and triples, from their files to a prediction."""

from pathlib import Path

from cli_support import read_csv, write_csv

QUICK = ("--epochs", 2, "--no-baselines")


def test_links_of_related_tables_are_listed_from_a_later_dump(cugat):
    Path("films").mkdir()
    movies = [("movieId", "genres"), *((film, ("a|b", "b|c")[film % 2]) for film in range(13))]
    ratings = [("userId", "movieId", "timestamp")]
    ratings += [(at % 11, at % 13, 1_700_000_000 + at) for at in range(80)]
    write_csv("films/movies.csv", movies)
    write_csv("films/ratings.csv", ratings)
    trained = cugat("train", "films", "--task", "links", *QUICK, "--save", "model")
    assert "took the rows of 'ratings' as the links" in trained.stderr
    assert "gave the nodes 3 features from the other tables" in trained.stderr

    write_csv("films/movies.csv", [*movies, (13, "c|d")])
    write_csv("films/ratings.csv", [*ratings, (11, 13, 1_800_000_000)])
    cugat("predict", "films", "--model", "model", "--top", 2, "--output", "top.csv")
    assert {row["node"] for row in read_csv("top.csv")} == {f"user:{user}" for user in range(12)}


def test_the_relations_of_triples_tell_the_labels(cugat):
    """Only the relation of a node's one triple shows its class."""
    Path("graph").mkdir()
    kinds = ("likes", "hates")
    nodes = [(f"n{node}", kinds[node % 2]) for node in range(60)]
    write_csv("graph/nodes.csv", [("id", "label"), *nodes, ("hub", "")])
    triples = [(node, kind, "hub") for node, kind in nodes]
    write_csv("graph/edges.csv", [("head", "relation", "tail"), *triples])
    assert set(cugat.json("info", "graph")["relations"]) == set(kinds)
    cugat("train", "graph", "--epochs", 30, "--no-baselines", "--save", "model")
    cugat("predict", "graph", "--model", "model", "--output", "classes.csv")
    assert [(row["id"], row["class"]) for row in read_csv("classes.csv")][:60] == nodes
