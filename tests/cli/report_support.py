"""Reading the page of --report."""

import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


class Page(HTMLParser):
    """Parses a report, and checks that it is well formed, inert and self-contained."""

    TAGS = "html head meta title style body header main footer section div h1 h2 p b i br span"
    TAGS += " table thead tbody tr th td svg g path circle text tspan"

    def __init__(self, path):
        super().__init__()
        self.builder, self.open = ElementTree.TreeBuilder(), []
        source = Path(path).read_text(encoding="utf-8")
        assert not re.search(r"\b(nan|inf)\b|url\(|@import", source)
        self.feed(source)
        assert not self.open
        self.root = self.builder.close()
        self.text = "".join(self.root.find("body").itertext())

    def handle_starttag(self, tag, attrs):
        assert tag in self.TAGS.split()
        assert not any(re.fullmatch(r"on.*|src|.*href", name) for name, _ in attrs)
        self.builder.start(tag, dict(attrs))
        self.open.append(tag)
        if tag in ("meta", "br"):
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.builder.end(tag)

    def handle_data(self, data):
        self.builder.data(data)

    def titles(self):
        return [card.findtext("h2") for card in self.root.iter("section")]

    def warnings(self):
        return ["".join(line.itertext()) for line in self.root.findall("body/p")]

    def card(self, title):
        return next(card for card in self.root.iter("section") if title in card.findtext("h2"))


def report(cugat, *words):
    cugat(*words, "--report", "page.html")
    return Page("page.html")


def table(card):
    rows = card.findall("table/tbody/tr")
    return {
        row.find("th").get("title"): [int(cell.text) for cell in row.iter("td")] for row in rows
    }


def rows_of(card):
    """The text of each row's cells, by its heading."""
    return [
        (row[0].get("title", row[0].text), [cell.text for cell in row.iter("td")])
        for row in card.findall("table/tbody/tr")
    ]


def curves_of(card):
    """Each curve's points, in a plot of one share against another."""
    grid = [path.get("d") for path in card.findall("svg/path[@class='grid']")]
    corners = np.array([re.match(r"M(\S+) ([\d.]+)", line).groups() for line in grid], float)
    (left, top), (right, bottom) = corners.min(0), corners.max(0)
    return [
        (np.array(path.get("d")[1:].split(), float).reshape(-1, 2) - (left, bottom))
        / (right - left, top - bottom)
        for path in card.findall("svg/path[@class='curve']")
    ]


def legend_of(card):
    return [key.find("i").tail for key in card.findall("span[@class='key']")]
