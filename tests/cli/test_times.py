"""What `cugat info` says of the times of links."""

import pytest
from cli_support import write_csv

LINKS = ("info", "edges.csv", "--task", "links")


@pytest.fixture(autouse=True)
def messages(in_empty_folder):
    rows = [(at, at + 1, f"2024-03-{at + 10} 08:30", at % 7) for at in range(20)]
    write_csv("edges.csv", [("source", "target", "sent", "size"), *rows])


def test_links_are_split_by_their_times(cugat):
    info = cugat.json(*LINKS)
    assert info["times"] == {
        "column": "sent",
        "dates": True,
        "first": 1710059400,
        "last": 1711701000,
    }
    assert info["split"] == {"train": 17, "val": 1, "test": 2}
    assert info["edge_features"] == 1
    assert cugat.json(*LINKS, "--no-edge-features")["times"] == info["times"]
    assert "'sent', from 2024-03-10 08:30:00 to 2024-03-29 08:30:00" in cugat(*LINKS).stdout


def test_the_option_names_or_disowns_the_column(cugat):
    assert cugat.json(*LINKS, "--time-column", "size")["times"]["last"] == 6
    info = cugat.json(*LINKS, "--time-column", "none")
    assert (info["times"], info["edge_features"]) == (None, 5)
    assert "'sent', 'size'" in cugat.error(*LINKS, "--time-column", "when")


def test_other_tasks_have_no_times(cugat):
    assert cugat.json("info", "edges.csv")["times"] is None
    assert "--task links" in cugat.run("info", "edges.csv", "--time-column", "sent").stderr
